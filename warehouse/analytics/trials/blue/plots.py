"""The accessions' means with their intervals, and a map of accessions by environments."""

from collections.abc import Iterator

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.rows import (
    COLOUR_BAR,
    EDGE,
    GAP,
    TICK,
    colour_bar,
    row_chart,
    text_inches,
)
from warehouse.analytics.shared.plots.trials import (
    MAX_ACCESSIONS,
    MAX_ENVIRONMENTS,
    ROW_INCHES,
    means,
    short,
)
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.rankings import better_of, end_of, with_checks_marked


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    blues, better = (
        with_checks_marked(tables("blues").drop_nulls("blue"), tables),
        better_of(tables, run.trait),
    )
    across, within = blues.filter(pl.col("environment").is_null()), blues.drop_nulls("environment")
    transform = tables("blue_summary")["transform"][0]
    label = f"{transform}({run.trait})" if transform else run.trait
    if len(across):
        yield "means", means(label, across, better)
    if within["environment"].n_unique() > 1:
        yield "environments", environments(label, within, across, better)
    if len(parameters := tables("blue_parameters")):
        from warehouse.analytics.shared.plots.models import model_figures

        yield from model_figures(label, parameters, tables("blue_field_residuals"))


def environments(trait: str, within: pl.DataFrame, across: pl.DataFrame, better: str | None) -> Figure:
    """For a large network, show the most widely tested accessions and their most common environments."""
    cells = within.with_columns(deviation=pl.col("blue") - pl.mean("blue").over("environment"))
    cells = _most_frequent(
        _most_frequent(cells, "accession", MAX_ACCESSIONS), "environment", MAX_ENVIRONMENTS
    )
    names = cells.select("accession").unique().join(across, "accession", "left")
    accessions = names.sort("blue", "accession", descending=[better != "lower", False], nulls_last=True)[
        "accession"
    ]
    places = cells["environment"].unique().sort()
    grid = np.full((len(accessions), len(places)), np.nan)
    rows, columns = (
        cells[labels.name].cast(pl.Enum(labels)).to_physical() for labels in (accessions, places)
    )
    grid[rows.to_numpy(), columns.to_numpy()] = cells["deviation"].to_numpy()

    title = f"{trait}: accessions by environment, the {end_of(better).lower()} overall first"
    whole = within["accession"].n_unique(), within["environment"].n_unique()
    if grid.shape != whole:
        title += (
            f"\nShown: {len(accessions)} widely tested of {whole[0]:,} accessions, "
            f"in {len(places)} of {whole[1]:,} environments"
        )
    is_crowded = len(places) * max(map(len, short(places))) > 70
    below = GAP + EDGE + (text_inches(short(places), 7) if is_crowded else TICK)
    inches = style.PAGE_INCHES, max(2.2, 1.2 + below) + ROW_INCHES * len(accessions)
    figure, (axes,) = row_chart(inches, title, [short(accessions)], below=below, right=COLOUR_BAR)
    colour_limit = float(np.nanquantile(np.abs(grid), 0.98)) or 1.0
    colours = matplotlib.colormaps[style.DIVERGING].with_extremes(bad=style.MISSING)
    edges = np.arange(len(places) + 1) - 0.5, np.arange(len(accessions) + 1) - 0.5
    image = axes.pcolormesh(
        *edges, grid, cmap=colours, vmin=-colour_limit, vmax=colour_limit, rasterized=True
    )
    axes.set_ylim(len(accessions) - 0.5, -0.5)
    axes.set_xticks(range(len(places)), short(places), fontsize=7, rotation=90 if is_crowded else 0)
    label = f"BLUE of {trait} minus its environment's average (grey: none)"
    label = label if len(accessions) > 15 else "BLUE minus the average"
    colour_bar(axes, image, label, min(1, 30 / len(accessions)), extend="both")
    return figure


def _most_frequent(cells: pl.DataFrame, column: str, limit: int) -> pl.DataFrame:
    counts = cells.group_by(column).len().sort("len", column, descending=[True, False])
    return cells.join(counts.head(limit), column, "semi")
