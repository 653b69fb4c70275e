"""Trees with their bootstrap support, and a heat map of percent identity."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.genes.phylogeny.text import kind_of, replicates, subject, trees
from warehouse.analytics.shared.plots import branches, style
from warehouse.analytics.shared.plots.branches import phylogram, unrooted
from warehouse.analytics.shared.plots.heat_map import label_matrix
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.analytics.shared.text import Run, Tables
from warehouse.genetics.arrays import Floats
from warehouse.stats.trees import layout

MIN_SUPPORT_SHOWN = 50  # percent
MAX_LABELS, MAX_NUMBERED = 80, 20


def figures(run: Run, tables: Tables) -> style.Figures:
    heading = run.options["by"] or run.options["variant"]
    for nodes in trees(tables):
        method, title = nodes["method"][0], f"{kind_of(nodes)}\n{run.name}: {subject(tables)}"
        tree = branches.tree_of(nodes.rename({"label": "accession"}), "group_name")
        lengths = nodes["branch_length"].fill_null(0).to_numpy().clip(min=0)
        if lengths.any():
            yield method, branches.finish(_with_support(tree, lengths, nodes), tree, title, heading)
            yield f"{method}-unrooted", branches.finish(unrooted(tree, lengths), tree, title, heading)
    yield "identity", _identity(run, tables)


def _with_support(tree: branches.Tree, lengths: Floats, nodes: pl.DataFrame) -> Figure:
    figure = phylogram(tree, lengths)
    axes, order = figure.axes[0], layout.leaf_order(tree.parents)
    x, y = layout.depths(tree.parents, lengths).real, layout.places(tree.parents, order)
    n, label = len(order), "Changes per site from the middle of the tree, which is not a root"
    size = 6 * tree.line_width
    axes.scatter(x[:n], y[:n], s=size, c=tree.colours[:n], linewidths=0, zorder=3, clip_on=False)
    support = nodes["support"].fill_null(0).to_numpy()
    for node in np.flatnonzero(support >= MIN_SUPPORT_SHOWN):
        where = {"xytext": (-1.5, 1), "textcoords": "offset points", "ha": "right", "va": "bottom"}
        axes.annotate(f"{int(support[node])}", (x[node], y[node]), size=6 if n < 60 else 4, **where)  # type: ignore[arg-type]
    if nodes["n_replicates"][0]:
        label += f"\nOn branches: percent of {replicates(nodes)}, where {MIN_SUPPORT_SHOWN} or more"
    axes.set(xlabel=label, xlim=(-0.03 * x.max(), x.max()))
    return figure


def _identity(run: Run, tables: Tables) -> Figure:
    """Draw the distinct sequences in the order of the neighbour-joining tree."""
    nodes, pairs = trees(tables)[0], tables("sequence_identities")
    copies = dict(tables("alignments")["same_as"].value_counts().rows())
    leaves = nodes["label"].gather(layout.leaf_order(nodes["parent"].fill_null(0).to_numpy() - 1))
    place = {label: at for at, label in enumerate(label for label in leaves if label in copies)}
    first, second = (pairs[column].replace_strict(place).to_numpy() for column in ("label_1", "label_2"))
    n, square = len(place), np.full((len(place), len(place)), 100.0)
    square[first, second] = square[second, first] = pairs["percent_identity"].to_numpy()
    figure = Figure(figsize=(style.PAGE_INCHES, 6.4), layout="compressed")
    axes, low = figure.subplots(), min(square.min(), 99.9)
    image = axes.imshow(square, style.RISING, vmin=low, vmax=100, interpolation="nearest")
    figure.colorbar(image, label="Identity (%)", shrink=0.6)
    axes.set_title(f"Percent identity of {n:,} distinct sequences: {run.name}\nIn the order of their tree.")
    names = [short_name(name) + (f" (+{copies[name] - 1:,})" if copies[name] > 1 else "") for name in place]
    names = names if n <= MAX_LABELS else []
    label_matrix(axes, names, names, min(7, 310 / min(n, MAX_LABELS)))
    for (row, column), value in np.ndenumerate(square if n <= MAX_NUMBERED else square[:0]):
        colour = "black" if value > (low + 100) / 2 else "white"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", size=min(7, 90 / n), color=colour)
    return figure
