"""Charts of a mixed model with structures: correlations, factors, and the residuals of a field."""

import textwrap
from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.trials import short
from warehouse.genetics.arrays import Floats

MAX_FIELDS, MAX_LABELS, MAX_NUMBERED, MAX_NAMED = 4, 80, 12, 8
MAX_LAG, MIN_PAIRS = 20, 30


def model_figures(
    trait: str, parameters: pl.DataFrame, residuals: pl.DataFrame
) -> Iterator[tuple[str, Figure]]:
    terms = parameters.partition_by("term", maintain_order=True)
    correlated = [rows for rows in terms if rows.filter(parameter="correlation")["level_2"].count() > 1]
    for index, rows in enumerate(correlated):
        yield numbered("correlations", index), correlation_map(trait, rows)
    for index, rows in enumerate(rows for rows in terms if "loading" in rows["parameter"]):
        yield numbered("explained", index), shares_explained(trait, rows)
    fields = residuals.sort("trial", "part").partition_by("trial", "part")
    for plots in sorted(fields, key=len, reverse=True)[:MAX_FIELDS]:
        trial = plots["trial"][0]
        part = f"-{plots['part'][0]}" if residuals.filter(trial=trial)["part"].n_unique() > 1 else ""
        yield f"residuals-{trial}{part}", field_diagnostics(f"{trait} in {trial}{part}", plots)


def numbered(kind: str, index: int) -> str:
    return f"{kind}-{index + 1}" if index else kind


def correlation_map(trait: str, parameters: pl.DataFrame) -> Figure:
    """Draw one term's correlations, with similar levels side by side."""
    names = parameters.filter(parameter="variance")["level_1"]
    places, n = {name: place for place, name in enumerate(names)}, len(names)
    matrix = np.eye(n)
    for first, second, value in (
        parameters.filter(parameter="correlation").select("level_1", "level_2", "estimate").rows()
    ):
        matrix[places[first], places[second]] = matrix[places[second], places[first]] = (
            np.nan if value is None else value
        )
    order = hierarchy.leaves_list(
        hierarchy.linkage(squareform(1 - np.nan_to_num(matrix), checks=False), "average")
    )
    matrix, side = matrix[np.ix_(order, order)], min(style.PAGE_INCHES, 3.6 + 0.2 * n)
    figure = Figure(figsize=(side, side - 0.5), layout="compressed")
    axes = figure.subplots()
    image = axes.imshow(matrix, colormaps[style.DIVERGING].with_extremes(bad=style.MISSING), vmin=-1, vmax=1)
    figure.colorbar(image, label="Correlation", shrink=0.7)
    if n <= MAX_NUMBERED:
        for (row, column), value in np.ndenumerate(matrix):
            text, colour = (
                "" if np.isnan(value) else f"{value:.2f}",
                "white" if abs(value) > 0.6 else style.INK,
            )
            axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
    labels = short(names.gather(order)) if n <= MAX_LABELS else []
    axes.set_xticks(range(len(labels)), labels, rotation=90)
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(length=0, labelsize=min(7, 310 / min(n, MAX_LABELS)))
    axes.spines[:].set_visible(False)
    unknown = "\nGrey: a level has no variance." if np.isnan(matrix).any() else ""
    axes.set_title(f"{textwrap.fill(trait, 50)}\nCorrelations of {parameters['term'][0]}{unknown}")
    return figure


def shares_explained(trait: str, parameters: pl.DataFrame) -> Figure:
    """Draw the share of each level's variance that each factor explains."""
    levels = parameters.filter(parameter="variance")
    variances, places = levels["estimate"].to_numpy(), np.arange(len(levels))
    figure, axes = style.single_plot(5.4, 1.6 + 0.16 * min(len(levels), MAX_LABELS))
    left = np.zeros(len(levels))
    for index, factor in enumerate(
        parameters.filter(parameter="loading").partition_by("level_2", maintain_order=True)
    ):
        squares = factor["estimate"].to_numpy() ** 2
        shares = np.divide(squares, variances, out=np.zeros(len(levels)), where=variances > 0)
        label = f"{factor['level_2'][0].capitalize()}: {squares.sum() / (variances.sum() or 1):.0%}"
        axes.barh(places, shares, left=left, color=style.PALETTE[index % len(style.PALETTE)], label=label)
        left += shares
    axes.barh(places, (1 - left) * (variances > 0), left=left, color=style.PALE, label="Specific")
    if len(levels) <= MAX_LABELS:
        axes.set_yticks(places, short(levels["level_1"]), fontsize=7)
    axes.set(xlim=(0, 1), ylim=(len(levels) - 0.4, -0.6), xlabel="Share of the level's variance")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(f"{textwrap.fill(trait, 70)}\nVariance explained by {parameters['term'][0]}")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def performance_and_stability(trait: str, rows: pl.DataFrame, *, is_lower_better: bool) -> Figure:
    figure, axes = style.single_plot(5.4, 4.2)
    axes.scatter(rows["rmsd"], rows["performance"], s=9, color=style.SKY, linewidths=0)
    best = rows.sort("performance", "accession", descending=[not is_lower_better, False]).head(MAX_NAMED)
    axes.scatter(best["rmsd"], best["performance"], s=12, color=style.BLUE, linewidths=0)
    # The names form a column at the right, so that they never cover each other.
    heights = np.linspace(0.98, 0.72, MAX_NAMED) - (0.7 if is_lower_better else 0)
    best, line = (
        best.sort("performance", descending=True),
        {"arrowstyle": "-", "color": style.GRID, "linewidth": 0.6, "relpos": (0, 0.5)},
    )
    for name, x, y, height in zip(
        short(best["accession"]), best["rmsd"], best["performance"], heights, strict=False
    ):
        axes.annotate(
            name,
            (x, y),
            (1.02, height),
            textcoords="axes fraction",
            size=7,
            va="center",
            arrowprops=line,
            zorder=0,
        )
    axes.axhline(0, color=style.GREY, linestyle=":", linewidth=0.7)
    axes.set(xlim=0, xlabel="Root mean square deviation (lower is more stable)", ylabel="Overall performance")
    axes.set_title(f"{textwrap.fill(trait, 60)}\nPerformance and stability in {rows['term'][0]}")
    return figure


def variogram(grid: Floats) -> Floats:
    """Return half the mean squared difference by distance in rows and columns. NaN is an empty place."""
    height, width = grid.shape
    found = np.full((min(height, MAX_LAG + 1), min(width, MAX_LAG + 1)), np.nan)
    for down, right in np.ndindex(found.shape):
        pairs = [side[down:, right:] - side[: height - down, : width - right] for side in (grid, grid[::-1])]
        differences = np.array(pairs if down and right else pairs[0])
        if np.count_nonzero(~np.isnan(differences)) >= min(MIN_PAIRS, grid.size // 4):
            found[down, right] = np.nanmean(differences**2) / 2
    return found


def field_diagnostics(title: str, plots: pl.DataFrame) -> Figure:
    row, col = (plots[name].fill_null(1).to_numpy() for name in ("row", "col"))
    grid = np.full((np.ptp(row) + 1, np.ptp(col) + 1), np.nan)
    grid[row - row.min(), col - col.min()] = plots["residual"]
    figure = Figure(figsize=(style.PAGE_INCHES, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    limit = float(np.nanmax(np.abs(grid))) or 1.0
    extent = (col.min() - 0.5, col.max() + 0.5, row.min() - 0.5, row.max() + 0.5)
    colours = colormaps[style.DIVERGING].with_extremes(bad=style.PALE)
    image = left.imshow(grid, colours, vmin=-limit, vmax=limit, extent=extent, origin="lower", aspect="auto")
    figure.colorbar(image, label="Residual", aspect=30)
    left.set(title="Residuals, with the trend", xlabel="Column", ylabel="Row")
    colours = colormaps[style.RISING].with_extremes(bad=style.PALE)
    image = right.imshow(variogram(grid), colours, vmin=0, origin="lower", aspect="auto")
    figure.colorbar(image, label="Half the mean squared difference", aspect=30)
    right.set(title="Sample variogram", xlabel="Distance in columns", ylabel="Distance in rows")
    for axis in (left.xaxis, left.yaxis, right.xaxis, right.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.suptitle(f"{textwrap.fill(title, 100)}. Grey: no plot, or too few pairs.", size=9)
    return figure
