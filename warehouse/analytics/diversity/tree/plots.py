"""A neighbour-joining tree, unrooted and as a list of names."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.diversity.tree.text import headline
from warehouse.analytics.shared.plots import branches, style
from warehouse.analytics.shared.plots.branches import Tree
from warehouse.report.texts import Run, Tables
from warehouse.stats.trees import layout
from warehouse.stats.trees.layout import Floats

MOST_NAMED_TIPS = 40


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    nodes = tables("tree_nodes").sort("node")
    tree, title = branches.tree_of(nodes, "group_name"), headline(tables)
    lengths = nodes["branch_length"].fill_null(0).to_numpy().clip(min=0)
    yield "unrooted", branches.finish(unrooted(tree, lengths), tree, title, run.options["by"])
    yield "phylogram", branches.finish(phylogram(tree, lengths), tree, title, run.options["by"])


def unrooted(tree: Tree, lengths: Floats) -> Figure:
    """Felsenstein's equal-angle layout: each leaf has the same share of the circle."""
    n = len(tree.names)
    slots = np.argsort(layout.leaf_order(tree.parents)).astype(float)
    angles = 2 * np.pi * layout.leaf_means(tree.parents, slots)[1] / n
    points = layout.depths(tree.parents, lengths * np.exp(1j * angles))
    xy = np.column_stack([points.real, points.imag])
    figure = Figure(figsize=(style.PAGE_INCHES, 7.4), layout="constrained")
    axes = figure.subplots()
    branches.draw_lines(axes, tree, np.stack([xy[:-1], xy[tree.parents[:-1]]], axis=1))
    axes.scatter(xy[:n, 0], xy[:n, 1], s=8 * tree.line_width, c=tree.colours[:n], linewidths=0, zorder=3)
    for leaf in range(n if n <= MOST_NAMED_TIPS else 0):
        branches.radial_name(axes, tree, leaf, points[leaf], angles[leaf], 6)
    axes.margins(0.2 if n <= MOST_NAMED_TIPS else 0.04)
    axes.set_aspect("equal", "datalim")
    bar = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, np.ptp(xy, axis=0).max())[1]
    left, where = xy[:, 0].min(), axes.get_xaxis_transform()
    axes.plot([left, left + bar], [0.005, 0.005], color="black", lw=1, transform=where)
    axes.text(left + bar / 2, 0.012, f"{bar:g}", ha="center", size=7, transform=where)
    axes.set_axis_off()
    return figure


def phylogram(tree: Tree, lengths: Floats) -> Figure:
    order, depths = layout.leaf_order(tree.parents), layout.depths(tree.parents, lengths).real
    figure, font = branches.page(len(order))
    axes = figure.subplots()
    branches.draw_elbows(axes, tree, order, depths)
    if font:
        axes.hlines(range(len(order)), depths[order], depths.max(), style.GRID, lw=0.3, zorder=0)
    axes.set(
        xlim=(-0.01 * depths.max(), depths.max()), xlabel="Distance from the last join, which is no root"
    )
    branches.name_leaves(axes, tree, order, font, "right")
    return figure
