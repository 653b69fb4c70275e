"""Correlograms, with Pearson's correlation below the diagonal and Spearman's above."""

import textwrap
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.analytics.shared.plots.rows import (
    COLOUR_BAR,
    EDGE,
    GAP,
    TICK,
    colour_bar,
    row_chart,
    text_inches,
    title_inches,
)
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.trials.correlation.text import MAX_FDR, basis
from warehouse.genetics.arrays import Floats, Integers

MAX_VARIABLES, MAX_WITH_NUMBERS, MAX_IN_NAME_ORDER = 60, 15, 8
MAX_TRAITS = 12  # traits that get a figure of their environments
CAPTION_LINE = 0.12  # inches
STARS = (0.05, 0.01, 0.001)


def figures(run: Run, tables: Tables) -> style.Figures:
    rows = tables("correlations")
    if (pairs := rows.filter(kind="traits"))["pearson"].count():
        yield "traits", correlogram(pairs, "trait", "Correlations between traits")
    rows = rows.filter(kind="environments").drop_nulls("pearson")
    sizes = rows.group_by("trait_1").len().sort("len", "trait_1", descending=[True, False])
    for trait in sizes["trait_1"][:MAX_TRAITS]:
        title = f"Correlations of {trait} between environments"
        yield f"environments-{trait}", correlogram(rows.filter(trait_1=trait), "environment", title)


def correlogram(pairs: pl.DataFrame, noun: str, title: str) -> Figure:
    names, r, fdr = _matrices(pairs, noun)
    details = [f"On {basis(pairs)}. Pearson below the diagonal, Spearman above."]
    kept = np.arange(len(names))
    while len(kept) > MAX_VARIABLES:
        kept = np.delete(kept, np.isnan(r[0][np.ix_(kept, kept)]).sum(axis=1).argmax())
    if len(kept) < len(names):
        details.append(f"The {len(kept)} best linked of {len(names):,} {noun}s.")
    if len(kept) > MAX_IN_NAME_ORDER:
        kept = kept[_cluster_order(r[0][np.ix_(kept, kept)])]
    size, has_numbers = len(kept), len(kept) <= MAX_WITH_NUMBERS
    r, fdr = r[:, kept][..., kept], fdr[:, kept][..., kept]
    cells, rates = np.where(np.tri(size), r[0], r[1]), np.where(np.tri(size), fdr[0], fdr[1])
    details.append("FDR: * < 0.05, ** < 0.01, *** < 0.001." if has_numbers else f"A dot: FDR < {MAX_FDR}.")
    if np.isnan(cells).sum() > size:
        details[-1] += " Grey: no estimate."

    labels = [short_name(names[index]) for index in kept]
    font = 8 if has_numbers else min(7, 330 / size)
    figure, axes = _square(labels, font, 45 if has_numbers else 90, title, details)
    colours = colormaps[style.DIVERGING].with_extremes(bad=style.MISSING)
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, cells, cmap=colours, vmin=-1, vmax=1, edgecolors="white", lw=0.3)
    axes.fill_between(edges, edges, edges + 1, step="post", color="white", lw=0)  # the diagonal's cells
    axes.plot(edges[[0, -1]], edges[[0, -1]], color=style.GREY, linewidth=0.5)
    text_colours = np.where(np.abs(cells) > 0.6, "white", "black")
    if has_numbers:
        for i, j in zip(*np.nonzero(~np.isnan(cells)), strict=True):
            text = f"{cells[i, j]:z.2f}\n".replace("-", "−") + "*" * sum(rates[i, j] < p for p in STARS)
            axes.text(j, i + 0.1, text, ha="center", va="center", size=7, c=text_colours[i, j], linespacing=1)
    else:
        down, across = np.nonzero(rates < MAX_FDR)
        axes.scatter(across, down, 70 / size, text_colours[down, across].tolist(), linewidths=0)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    colour_bar(axes, mesh, "Correlation", 0.6, ticks=[-1, -0.5, 0, 0.5, 1])
    return figure


def _square(
    labels: list[str], font: float, slant: int, title: str, details: list[str]
) -> tuple[Figure, Axes]:
    """Return a figure with a square panel whose rows and columns have these labels."""
    side, longest = float(np.clip(0.45 * len(labels), 2.2, 5.6)), text_inches(labels, font)
    width, below = EDGE + longest + TICK + side + COLOUR_BAR, GAP + TICK + longest * np.sin(np.radians(slant))
    title = textwrap.fill(title, int(12 * width))
    caption = "\n".join(textwrap.fill(line, int(19 * side)) for line in details)
    above = TICK + CAPTION_LINE * (1 + caption.count("\n"))
    inches = width, below + side + above + title_inches(title)
    figure, (axes,) = row_chart(
        inches, title, [labels], above=above, below=below, right=COLOUR_BAR, size=font, weight="bold"
    )
    axes.set_title(caption, size=7, color=style.GREY)
    axes.lines[0].remove()  # the marks of the rows
    axes.set_axis_off()
    slanted: dict[str, Any] = {"ha": "right", "va": "center", "rotation": slant, "rotation_mode": "anchor"}
    for place, label in enumerate(labels):
        axes.text(place, -TICK / side, label, transform=axes.get_xaxis_transform(), size=font, **slanted)
    return figure, axes


def _matrices(pairs: pl.DataFrame, noun: str) -> tuple[list[str], Floats, Floats]:
    """Return the names, and the (Pearson or Spearman, names, names) correlations and their FDRs."""
    names = sorted({*pairs[f"{noun}_1"], *pairs[f"{noun}_2"]})
    i, j = (pairs[f"{noun}_{side}"].cast(pl.Enum(names)).to_physical().to_numpy() for side in (1, 2))
    matrices = np.full((4, len(names), len(names)), np.nan)
    values = pairs.select("pearson", "spearman", "pearson_fdr", "spearman_fdr").to_numpy().T
    matrices[:, i, j] = matrices[:, j, i] = values
    return names, matrices[:2], matrices[2:]


def _cluster_order(r: Floats) -> Integers:
    from scipy.cluster import hierarchy

    distances = 1 - np.nan_to_num(r[np.triu_indices(len(r), 1)])
    return np.asarray(hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True)))
