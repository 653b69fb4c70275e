"""A heat map of genomic relationships."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from warehouse.report.plots import style
from warehouse.report.plots.distance import heat_map
from warehouse.report.texts import Run, Tables
from warehouse.report.texts.distance import pair_values
from warehouse.report.texts.kinship import TITLES


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    rows = tables("kinship_matrices").sort("position")
    pairs, own = pair_values(rows, "kinships", 1), rows["kinships"].list.first().to_numpy()
    title = TITLES[rows["metric"][0]]
    yield "heatmap", heat_map(rows["accession"], pairs, pairs.max() - pairs, own, title, style.RISING)
