"""Trees with their bootstrap support, and a heat map of percent identity."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Wedge
from scipy.cluster.hierarchy import fcluster, linkage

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
        method, title = nodes["method"][0], f"{kind_of(nodes)}\n{_name(run)}: {subject(tables)}"
        tree = branches.tree_of(nodes.rename({"label": "accession"}), "group_name")
        lengths = nodes["branch_length"].fill_null(0).to_numpy().clip(min=0)
        if lengths.any():
            yield method, branches.finish(_with_support(tree, lengths, nodes), tree, title, heading)
            yield f"{method}-unrooted", branches.finish(_with_pies(tree, lengths), tree, title, heading)
    yield "identity", _identity(run, tables)


def _name(run: Run) -> str:
    """Name the gene or protein too, as a study calls its results `alleles` or `family`."""
    query = run.options["gene"] or run.options["protein"]
    return f"{query} ({run.name})" if query and query not in run.name else run.name


def _with_pies(tree: branches.Tree, lengths: Floats) -> Figure:
    """Draw the tree unrooted. Tips that would hide each other become one pie, with their number."""
    figure = unrooted(tree, lengths)
    axes = figure.axes[0]
    tips = np.asarray(axes.collections[-1].get_offsets())
    width = np.ptp(tips, axis=0).max()
    distinct, which = np.unique(tips, axis=0, return_inverse=True)
    places = fcluster(linkage(distinct), width / 500, "distance")[which]
    sizes = np.bincount(places)
    for place in np.flatnonzero(sizes > 1):
        members = np.flatnonzero(places == place)
        (x, y), radius = tips[members[0]], 0.045 * width * np.sqrt(len(members) / max(sizes.max(), 20))
        colours, counts = np.unique(tree.colours[members], return_counts=True)
        ends = 360 * np.cumsum([0, *counts]) / len(members)
        for colour, start, end in zip(colours, ends, ends[1:], strict=False):
            axes.add_patch(Wedge((x, y), radius, start, end, color=colour, lw=0, zorder=4))
        axes.text(x, y + 1.1 * radius, f"{len(members):,}", size=6, ha="center", va="bottom", zorder=5)
    axes.autoscale_view()
    return figure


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
    axes.set_title(f"Percent identity of {n:,} distinct sequences: {_name(run)}\nIn the order of their tree.")
    names = [short_name(name) + (f" (+{copies[name] - 1:,})" if copies[name] > 1 else "") for name in place]
    names = names if n <= MAX_LABELS else []
    label_matrix(axes, names, names, min(7, 310 / min(n, MAX_LABELS)))
    for (row, column), value in np.ndenumerate(square if n <= MAX_NUMBERED else square[:0]):
        colour = "black" if value > (low + 100) / 2 else "white"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", size=min(7, 90 / n), color=colour)
    return figure
