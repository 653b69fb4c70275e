"""The bar plot of admixture proportions, and the cross-validation curve."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.diversity.ancestry.text import main_ancestries, size
from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.plots.labels import largest_groups
from warehouse.analytics.shared.text import Run, Tables
from warehouse.genetics.arrays import Floats

MAX_NAMED, MAX_GROUPS = 60, 30
LABELS_ACROSS = 55  # how many upright labels fit side by side


def figures(run: Run, tables: Tables) -> style.Figures:
    yield "bars", _bars(run, tables)
    if len(fits := tables("ancestry_fits").sort("k")) > 1:
        yield "cross-validation", _curve(fits)


def _bars(run: Run, tables: Tables) -> Figure:
    rows, by = tables("ancestries").sort("accession", "population"), run.options["by"]
    main = main_ancestries(rows).with_row_index()
    proportions, n = rows["proportion"].to_numpy().reshape(len(main), -1), len(main)
    blocks = _blocks(main.sort("population", "proportion", "accession", descending=[False, True, False]), by)
    order = pl.concat(block for _, block in blocks)
    tops = np.column_stack([np.zeros(n), proportions[order["index"].to_numpy()].cumsum(axis=1)])
    k = proportions.shape[1]
    height = 3 + (0.6 if by else 0) + (0.6 if n <= MAX_NAMED else 0)
    figure, axes = style.single_plot(style.PAGE_INCHES, height)
    for i in range(k):
        low, high = (np.append(tops[:, j], tops[-1, j]) for j in (i, i + 1))
        axes.fill_between(range(n + 1), low, high, step="post", color=style.MANY[i], lw=0, label=str(i + 1))
    edges = np.cumsum([0, *(len(block) for _, block in blocks)])
    if n <= MAX_NAMED:
        axes.vlines(np.arange(1, n), 0, 1, color="white", linewidth=0.5)
    axes.vlines(edges[1:-1], 0, 1, color="black", linewidth=0.6)
    names = [biplot.cut(name, 20) for name in order["accession"]] if n <= MAX_NAMED else []
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=90, size=6)
    if by:
        _name_blocks(axes, [name for name, _ in blocks], edges)
    sorting = f"{biplot.cut(by, 40)} and then " if by else ""
    axes.set(xlim=(0, n), ylim=(0, 1), ylabel="Ancestry proportion")
    axes.set_xlabel(f"Accessions, by {sorting}main ancestry")
    figure.suptitle(f"Ancestry from K = {k}, for {size(tables)}", size=9)
    figure.legend(loc="outside right center", title="Population", title_fontsize=7, ncols=-(-k // 15))
    return figure


def _blocks(main: pl.DataFrame, by: str | None) -> list[tuple[str, pl.DataFrame]]:
    if by is None:
        return [("", block) for block in main.partition_by("population")]
    groups = main["group_name"].drop_nulls()
    named = largest_groups(groups, MAX_GROUPS)
    blocks = [(name, main.filter(group_name=name)) for name in named]
    smaller = main.filter(~pl.col("group_name").is_in(named))
    blocks.append((f"{groups.n_unique() - len(named)} smaller groups", smaller))
    blocks.append(("no group", main.filter(pl.col("group_name").is_null())))
    return [(name, block) for name, block in blocks if len(block)]


def _name_blocks(axes: Axes, names: list[str], edges: Floats) -> None:
    """Write the names above, pushed apart where groups are narrow, each with a line to its group."""
    centres, gap = (edges[1:] + edges[:-1]) / 2 / edges[-1], 1 / LABELS_ACROSS
    steps = gap * np.arange(len(names))
    spots = np.minimum(np.maximum.accumulate(centres - steps), 1 - steps[-1]) + steps
    widths = np.diff(edges) / edges[-1]
    is_level = all(len(name) * gap * 0.7 < width for name, width in zip(names, widths, strict=True))
    place: dict[str, Any] = {"ha": "center", "va": "bottom", "rotation": 0 if is_level else 90}
    for name, centre, spot in zip(names, centres, spots, strict=True):
        axes.plot([centre, spot], [1, 1.05], c=style.GREY, lw=0.4, transform=axes.transAxes, clip_on=False)
        axes.text(spot, 1.06, biplot.cut(name, 20), transform=axes.transAxes, size=6.5, **place)


def _curve(fits: pl.DataFrame) -> Figure:
    figure, axes = style.single_plot(1.4 * style.COLUMN_INCHES, 3)
    chosen = fits.filter("is_chosen")
    axes.errorbar(fits["k"], fits["cv_error"], fits["cv_se"], color=style.BLUE, marker="o", ms=3, lw=0.9)
    ring: dict[str, Any] = {"markersize": 9, "fillstyle": "none", "color": style.VERMILION}
    axes.plot(chosen["k"], chosen["cv_error"], "o", label=f"chosen: K = {chosen['k'][0]}", **ring)
    axes.xaxis.set_major_locator(MaxNLocator(15, integer=True))
    axes.set(xlabel="Number of populations, K", ylabel="Mean squared error of masked calls")
    axes.set(title="Cross-validation of the number of populations", xlim=(0.5, len(fits) + 0.5))
    axes.legend()
    return figure
