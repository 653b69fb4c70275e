"""A heat map of a distance matrix, with similar accessions side by side."""

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.heat_map import heat_map
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.distances import TITLES, pair_values


def figures(run: Run, tables: Tables) -> style.Figures:
    rows = tables("distance_matrices").sort("position")
    pairs = pair_values(rows, "distances", 0)
    yield "heatmap", heat_map(rows["accession"], pairs, pairs, 0, TITLES[rows["metric"][0]], style.FALLING)
