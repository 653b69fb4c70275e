"""A heat map of relationships."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from warehouse.analytics.diversity.kinship.text import TITLES
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.heat_map import heat_map
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.distances import pair_values


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    rows = tables("kinship_matrices").sort("position")
    pairs, diagonal = pair_values(rows, "kinships", 1), rows["kinships"].list.first().to_numpy()
    title = TITLES[rows["metric"][0]]
    yield "heatmap", heat_map(rows["accession"], pairs, pairs.max() - pairs, diagonal, title, style.RISING)
