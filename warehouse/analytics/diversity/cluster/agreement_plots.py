"""How clusterings agree: a tanglegram of two, and a Venn diagram of two or three."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from warehouse.analytics.shared.plots import branches, style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.stats.trees.hierarchy import agree, renumbered
from warehouse.stats.trees.layout import leaf_order

UNTANGLING_ROUNDS = 3


def tanglegram(one: pl.DataFrame, other: pl.DataFrame, fit: dict[str, Any]) -> Figure:
    trees = [branches.tree_of(nodes, "cluster") for nodes in (one, other)]
    shared = one.join(other, "accession").sort("accession")
    leaves = [shared[column].to_numpy() - 1 for column in ("node", "node_right")]
    orders = [leaf_order(tree.parents) for tree in trees]

    def at(side: int) -> Any:
        return (np.argsort(orders[side])[leaves[side]] + 0.5) / len(orders[side])

    for side in [1, 0] * UNTANGLING_ROUNDS:
        towards = np.full(len(orders[side]), np.nan)
        towards[leaves[side]] = at(1 - side)
        orders[side] = leaf_order(trees[side].parents, towards)
    figure, font = branches.page(max(map(len, orders)))
    left, middle, right = figure.subplots(1, 3, width_ratios=[3, 2, 3])
    for axes, tree, order, nodes in zip((left, right), trees, orders, (one, other), strict=True):
        heights = nodes["height"].to_numpy()
        branches.draw_elbows(axes, tree, order, heights)
        branches.name_leaves(axes, tree, order, font, "right" if axes is left else "left")
        axes.set(xlim=(0, 1.02 * heights.max()), xlabel="Height of the merge")
        axes.set_title(short_name(nodes["clustering"][0]), loc="center")
    left.invert_xaxis()
    agrees = agree(shared["cluster"].to_numpy(), shared["cluster_right"].to_numpy())
    lines = np.array([[np.zeros(len(shared)), at(0)], [np.ones(len(shared)), at(1)]]).transpose(2, 0, 1)
    width = min(0.9, 8 / np.sqrt(len(shared))) / (2 if len(shared) > branches.MAX_LABELS else 1)
    middle.add_collection(LineCollection(list(lines[~agrees]), colors=style.PALE, lw=width))
    colours = trees[0].colours[leaves[0]][agrees]
    middle.add_collection(LineCollection(list(lines[agrees]), colors=colours, lw=width))
    middle.set(xlim=(0, 1), ylim=(1, 0))
    middle.set_axis_off()
    figures = {"adjusted Rand index": fit["adjusted_rand"], "tree correlation": fit["tree_correlation"]}
    title = f"{fit['n_agreeing']:,} of {len(shared):,} accessions in corresponding clusters (coloured lines)"
    details = "; ".join(f"{name} {value:z.2f}" for name, value in figures.items() if value is not None)
    figure.suptitle(f"{title}\n{details}", size=9)
    return figure


def venn(clusterings: list[pl.DataFrame]) -> Figure:
    """Draw a circle per clustering. An overlap counts the accessions on which those clusterings agree."""
    size = len(clusterings)
    shared = set.intersection(*(set(nodes["accession"].drop_nulls()) for nodes in clusterings))
    leaves = (nodes.filter(pl.col("accession").is_in(shared)).sort("accession") for nodes in clusterings)
    labels = [rows["cluster"].to_numpy() for rows in leaves]
    counts = regions(labels) if shared else {}
    centres = 0.55 * np.exp(1j * np.radians([180, 0] if size == 2 else [150, 30, 270]))
    figure, axes = style.single_plot(5, 3.8 if size == 2 else 5.2)
    for nodes, centre, colour in zip(clusterings, centres, style.LINES, strict=False):
        axes.add_patch(Circle((centre.real, centre.imag), 1, facecolor=f"{colour}33", edgecolor=colour))
        y = centre.imag + (-1.13 if centre.imag < -0.1 else 1.1)
        name = short_name(nodes["clustering"][0])
        axes.text(1.6 * centre.real, y, name, color=colour, ha="center", va="center", weight="bold")
    for members, n in counts.items():
        point = centres[list(members)].mean() * (1.9 if len(members) == 1 else 2.5)
        axes.text(point.real, point.imag, f"{n:,}\n{n / len(shared):.0%}", ha="center", va="center")
    axes.set(aspect="equal", xlim=(-1.7, 1.7), ylim=(-1.1 if size == 2 else -1.8, 1.55))
    axes.set_axis_off()
    figure.suptitle(f"Agreement on the clusters of {len(shared):,} accessions", size=9)
    subtitle = "Overlaps count accessions in corresponding clusters."
    axes.set_title(subtitle, size=7, color=style.GREY, loc="center")
    return figure


def regions(labels: list[Any]) -> dict[tuple[int, ...], int]:
    """Count the accessions in each region of the Venn diagram.

    Clusters are matched to those of the first clustering, because pairwise matchings could conflict.
    """
    paired = [labels[0], *(renumbered(other, labels[0]) for other in labels[1:])]
    indices = combinations(range(len(labels)), 2)
    pairs = {(i, j): (paired[i] == paired[j]) & (paired[i] >= 0) for i, j in indices}
    in_all = np.all(list(pairs.values()), axis=0)
    counts: dict[tuple[int, ...], int] = {pair: int((same & ~in_all).sum()) for pair, same in pairs.items()}
    counts[tuple(range(len(labels)))] = int(np.sum(in_all))
    for i in range(len(labels)):
        counts[i,] = len(labels[0]) - sum(n for key, n in counts.items() if i in key)
    return counts
