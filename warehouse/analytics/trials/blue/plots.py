"""The accessions' means with their intervals, and a map of accessions by environments."""

from collections.abc import Iterator

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import biplot, style
from warehouse.report.texts import Run, Tables

MOST_ACCESSIONS, MOST_ENVIRONMENTS, LONGEST_NAME = 60, 40, 28
ROW_INCHES = 0.125
Z_95 = 1.959964


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    blues = tables("blues").drop_nulls("blue").sort("blue", "accession", descending=[True, False])
    across, within = blues.filter(pl.col("environment").is_null()), blues.drop_nulls("environment")
    if len(across):
        yield "means", means(run.trait, across)
    if within["environment"].n_unique() > 1:
        yield "environments", environments(run.trait, within, across)


def means(trait: str, ranked: pl.DataFrame, column: str = "blue", plural: str = "means") -> Figure:
    """Name every accession or, of many, those at both ends."""
    end = MOST_ACCESSIONS // 2
    parts = {"": ranked}
    if len(ranked) > MOST_ACCESSIONS:
        parts = {f"Highest {end}": ranked.head(end), f"Lowest {end}": ranked.tail(end)}
    rows = max(map(len, parts.values()))
    figure = Figure(figsize=(style.PAGE_INCHES, 1.3 + ROW_INCHES * rows), layout="constrained")
    average = float(ranked[column].to_numpy().mean())
    for index, (title, own) in enumerate(parts.items(), 1):
        axes = figure.add_subplot(1, len(parts), index)
        _intervals(axes, own, column)
        axes.axvline(average, color=style.GREY, linestyle=":", linewidth=0.7)
        axes.set(title=title, xlabel=f"{column.upper()} of {trait} (dotted: the average)")
    bars = "with 95% intervals" if ranked["se"].count() else "without an estimate of error"
    figure.suptitle(f"{trait}: {plural} of {len(ranked):,} accessions, {bars}", x=0.01, ha="left", fontsize=9)
    return figure


def _intervals(axes: Axes, rows: pl.DataFrame, column: str) -> None:
    places, blue, half = np.arange(len(rows)), rows[column].to_numpy(), Z_95 * rows["se"].to_numpy()
    axes.hlines(places, blue - half, blue + half, color=style.SKY, linewidth=1.2)
    axes.plot(blue, places, "o", color=style.BLUE, markersize=3)
    axes.set_yticks(places, _short(rows["accession"]), fontsize=7)
    axes.set_ylim(len(rows) - 0.3, -0.7)


def environments(trait: str, within: pl.DataFrame, across: pl.DataFrame) -> Figure:
    """Of a large network, show the accessions that were tested most widely, where most of them grew."""
    cells = within.with_columns(deviation=pl.col("blue") - pl.mean("blue").over("environment"))
    cells = _commonest(_commonest(cells, "accession", MOST_ACCESSIONS), "environment", MOST_ENVIRONMENTS)
    names = cells.select("accession").unique().join(across, "accession", "left")
    accessions = names.sort("blue", "accession", descending=[True, False], nulls_last=True)["accession"]
    places = cells["environment"].unique().sort()
    grid = np.full((len(accessions), len(places)), np.nan)
    rows, columns = (cells[own.name].cast(pl.Enum(own)).to_physical() for own in (accessions, places))
    grid[rows.to_numpy(), columns.to_numpy()] = cells["deviation"].to_numpy()

    figure = Figure(figsize=(style.PAGE_INCHES, 2.2 + ROW_INCHES * len(accessions)), layout="constrained")
    axes, reach = figure.add_subplot(), float(np.nanquantile(np.abs(grid), 0.98)) or 1.0
    colours = matplotlib.colormaps[style.DIVERGING].with_extremes(bad=style.MISSING)
    image = axes.imshow(grid, cmap=colours, vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest")
    axes.set_yticks(range(len(accessions)), _short(accessions), fontsize=7)
    is_crowded = len(places) * max(map(len, _short(places))) > 70
    axes.set_xticks(range(len(places)), _short(places), fontsize=7, rotation=90 * is_crowded)
    label = f"BLUE of {trait} less its environment's average (grey: none)"
    figure.colorbar(image, label=label if len(accessions) > 15 else "BLUE less the average", extend="both")
    title = f"{trait}: accessions by environment, the highest overall first"
    whole = within["accession"].n_unique(), within["environment"].n_unique()
    if grid.shape != whole:
        title += (
            f"\nShown: {len(accessions)} widely tested of {whole[0]:,} accessions, "
            f"in {len(places)} of {whole[1]:,} environments"
        )
    figure.suptitle(title, x=0.01, ha="left", fontsize=9)
    return figure


def _commonest(cells: pl.DataFrame, column: str, most: int) -> pl.DataFrame:
    counts = cells.group_by(column).len().sort("len", column, descending=[True, False])
    return cells.join(counts.head(most), column, "semi")


def _short(names: pl.Series) -> list[str]:
    return [biplot.cut(name, LONGEST_NAME) for name in names]
