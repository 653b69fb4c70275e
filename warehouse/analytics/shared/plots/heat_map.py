"""A heat map of a matrix of accessions, with similar accessions side by side."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name

MAX_LABELS, MAX_CELLS = 80, 1500
TAIL = 0.001  # share of pairs at each end that get the extreme colour, so outliers do not flatten the scale


def label_matrix(axes: Axes, columns: list[str], rows: list[str], size: float, rotation: int = 90) -> None:
    """Name the columns and rows of a heat map, and remove its tick marks and frame."""
    axes.set_xticks(range(len(columns)), columns, rotation=rotation)
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, labelsize=size)
    axes.spines[:].set_visible(False)


def heat_map(names: pl.Series, pairs: Any, distances: Any, diagonal: Any, label: str, colours: str) -> Figure:
    """Draw `pairs` in the order of a UPGMA tree of `distances`. Both are upper triangles, row by row."""
    known = pairs[~np.isnan(pairs)]
    order = hierarchy.leaves_list(hierarchy.linkage(np.nan_to_num(distances, nan=known.max()), "average"))
    square = squareform(pairs, checks=False)
    np.fill_diagonal(square, diagonal)
    n, step = len(names), -(-len(names) // MAX_CELLS)
    shown = order[::step]
    low, high = np.quantile(known, [TAIL, 1 - TAIL])
    figure = Figure(figsize=(style.PAGE_INCHES, 6.4), layout="compressed")
    axes = figure.subplots()
    palette = colormaps[colours].with_extremes(bad=style.MISSING)
    image = axes.imshow(square[np.ix_(shown, shown)], palette, vmin=low, vmax=high, interpolation="nearest")
    figure.colorbar(image, label=label, shrink=0.6, extend="both")
    title = f"{label} between {n:,} accessions\nIn the order of a UPGMA tree."
    if step > 1:
        title += f" One accession in {step} is drawn."
    axes.set_title(f"{title} Grey: unknown." if len(known) < len(pairs) else title)
    labels = [short_name(name) for name in names.gather(order)] if n <= MAX_LABELS else []
    label_matrix(axes, labels, labels, min(7, 310 / min(n, MAX_LABELS)))
    return figure
