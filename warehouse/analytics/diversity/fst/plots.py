"""Fst between pairs of groups, and along the genome."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.diversity.fst.text import overall
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import MIDDLE, along_genome, short, track
from warehouse.analytics.shared.plots.heat_map import label_matrix
from warehouse.analytics.shared.plots.labels import in_natural_order
from warehouse.analytics.shared.text import Run, Tables, window_size

MAX_NUMBERED = 16  # with more groups, the cells have no room for numbers


def figures(run: Run, tables: Tables) -> style.Figures:
    by, pairs = short(run.options["by"]), tables("fst_summary").drop_nulls("group_1")
    yield "genome", genome(by, tables)
    if len(pairs) > 1:
        yield "pairs", heat_map(by, pairs)


def heat_map(by: str, pairs: pl.DataFrame) -> Figure:
    names = in_natural_order({*pairs["group_1"], *pairs["group_2"]})
    n = len(names) - 1
    values = np.full((n, n), np.nan)
    for first, second, fst in pairs.select("group_1", "group_2", "weighted_fst").rows():
        values[names.index(second) - 1, names.index(first)] = fst
    inches = min(3 + 0.35 * n, style.PAGE_INCHES)
    figure, axes = style.single_plot(inches, 0.88 * inches)
    top = max(np.nan_to_num(values).max(), 0.01)
    image = axes.imshow(values, cmap=style.SHADES, vmin=0, vmax=top)
    if n < MAX_NUMBERED:
        for row, column in np.argwhere(np.isfinite(values)):
            fst = values[row, column]
            ink = "white" if fst > 0.6 * top else "black"
            axes.text(column, row, f"{fst:.3f}", ha="center", va="center", color=ink, size=8 - n / 6)
    labels = [short(name) for name in names]
    rotation = 90 if max(map(len, labels)) > 3 or n > 20 else 0
    label_matrix(axes, labels[:-1], labels[1:], min(8, 330 / n), rotation)
    figure.colorbar(image, shrink=0.6, label="Weighted Fst")
    return style.titled(figure, f"Fst between groups by {by}")


def genome(by: str, tables: Tables) -> Figure:
    total, sizes = overall(tables)
    windows = tables("fst_windows")
    figure = Figure(figsize=(style.PAGE_INCHES, 4.2 if len(windows) else 2.6), layout="constrained")
    panels = figure.subplots(2 if len(windows) else 1, sharex=True, squeeze=False)[:, 0]
    snps = tables("fst_snps").select("chrom", "pos", "fst")
    middles = windows.select("chrom", "weighted_fst", pos=MIDDLE)
    placed = along_genome(panels[-1], pl.concat([snps, middles], how="diagonal_relaxed"))
    track(panels[0], placed, "fst", "Fst of a SNP")
    if len(windows):
        track(panels[1], placed, "weighted_fst", f"Weighted Fst in {window_size(windows)}")
    for axes in panels:
        line = axes.axhline(total["weighted_fst"], color=style.VERMILION, linewidth=0.8)
    label = f"Whole genome: {total['weighted_fst']:.3f}"
    panels[0].legend([line], [label], loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    panels[0].set_title(f"Fst along the genome, by {by}\n{sizes}")
    return figure
