"""Draws the branches of a tree, upright or in a circle, coloured by the groups of its leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.trees import layout

MAX_LABELS = 250
SWEEP = np.radians(345)  # the rest of the circle holds the scale
MAX_NAMED_TIPS = 40


@dataclass(frozen=True)
class Tree:
    parents: Indices
    names: list[str]
    colours: Any  # one per node: the colour of its leaves' group, if they all have the same
    legend: dict[str, str]

    @property
    def line_width(self) -> float:
        return float(np.clip(11 / np.sqrt(len(self.names)), 0.3, 1.1))


def tree_of(nodes: pl.DataFrame, column: str, prefix: str = "") -> Tree:
    """Build a tree from rows in node order. The largest groups in `column` each get a colour."""
    parents, leaves = nodes["parent"].fill_null(0).to_numpy() - 1, nodes.drop_nulls("accession")
    sizes = leaves[column].drop_nulls().value_counts(name="n").sort("n", column, descending=[True, False])
    top = sizes.head(len(style.LINES)).sort(pl.col(column).cast(pl.Int64, strict=False), column)
    index = {group: at for at, group in enumerate(top[column])}
    labels = np.array([index.get(group, -1) for group in leaves[column]])
    legend = {f"{prefix}{short_name(str(g))} ({n:,})": style.LINES[index[g]] for g, n in top.rows()}
    if legend and (rest := (labels < 0).sum()):
        legend[f"Others ({rest:,})"] = style.NEUTRAL
    palette = np.array([*style.LINES, style.NEUTRAL if legend else style.INK])
    colours = palette[layout.shared_labels(parents, labels)]
    return Tree(parents, [short_name(name) for name in leaves["accession"]], colours, legend)


def finish(figure: Figure, tree: Tree, title: str, heading: str | None = None) -> Figure:
    figure.suptitle(title, size=9)
    if tree.legend:
        handles = [Line2D([], [], color=colour, lw=3) for colour in tree.legend.values()]
        columns = min(6, max(2, 110 // (8 + max(map(len, tree.legend)))))
        figure.legend(handles, tree.legend, loc="outside lower center", ncols=columns, title=heading)
    return figure


def draw_lines(axes: Axes, tree: Tree, lines: Any) -> None:
    """Draw a line for each node but the last."""
    axes.add_collection(LineCollection(lines, colors=tree.colours[:-1], lw=tree.line_width, capstyle="round"))
    axes.autoscale_view()


def draw_elbows(axes: Axes, tree: Tree, order: list[int], x: Floats, *, upright: bool = False) -> None:
    y, up = layout.places(tree.parents, order), tree.parents[:-1]
    corners = np.array([[x[:-1], y[:-1]], [x[up], y[:-1]], [x[up], y[up]]]).transpose(2, 0, 1)
    draw_lines(axes, tree, corners[..., ::-1] if upright else corners)
    axes.set(**({"xlim": (-0.5, len(order) - 0.5)} if upright else {"ylim": (len(order) - 0.5, -0.5)}))


def page(n: int) -> tuple[Figure, float]:
    """Return a figure with room for n leaves, and their font size, which is 0 if there are too many."""
    inches = 8.0 if n > MAX_LABELS else float(np.clip(0.16 * n, 2, max(8, 0.07 * n)))
    figure = Figure(figsize=(style.PAGE_INCHES, inches + 1.4), layout="constrained")
    return figure, 0 if n > MAX_LABELS else min(7, 64 * inches / n)


def name_leaves(axes: Axes, tree: Tree, order: list[int], font: float, side: str) -> None:
    """Write the names beside the axes, on the left or right."""
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    x, align = (1.01, "left") if side == "right" else (-0.01, "right")
    where = axes.get_yaxis_transform()
    for y, leaf in enumerate(order if font else []):
        name, colour = tree.names[leaf], tree.colours[leaf]
        axes.text(x, y, name, size=font, color=colour, ha=align, va="center", transform=where)


def radial_name(axes: Axes, tree: Tree, leaf: int, at: complex, angle: float, font: float) -> None:
    is_left = np.cos(angle) < 0
    text_style: dict[str, Any] = {"rotation": np.degrees(angle) + 180 * is_left, "rotation_mode": "anchor"}
    text_style |= {"ha": "right" if is_left else "left", "va": "center", "color": tree.colours[leaf]}
    axes.text(at.real, at.imag, f"  {tree.names[leaf]}  ", size=font, **text_style)


def circle(tree: Tree, radii: Floats, ticks: dict[float, str]) -> Figure:
    """Draw the nodes at these radii, of at most 1, with a scale of labelled radii."""
    n, order = len(tree.names), layout.leaf_order(tree.parents)
    angles = np.pi / 2 - (2 * np.pi - SWEEP) / 2 - SWEEP * (layout.places(tree.parents, order) + 0.5) / n
    lines = []
    for node, up in enumerate(tree.parents[:-1]):
        arc = np.linspace(angles[node], angles[up], 2 + int(40 * abs(angles[node] - angles[up])))
        points = np.r_[radii[node] * np.exp(1j * angles[node]), radii[up] * np.exp(1j * arc)]
        lines.append(np.column_stack([points.real, points.imag]))
    figure, axes = style.single_plot(style.PAGE_INCHES, 7.9)
    draw_lines(axes, tree, lines)
    font, reach = min(7, 900 / n), 1.06
    if n <= MAX_LABELS:
        reach = 1.03 / (1 - min(0.5, 0.66 * font * max(map(len, tree.names)) / 245))
        for leaf, angle in enumerate(angles[:n]):
            radial_name(axes, tree, leaf, np.exp(1j * angle), angle, font)
    elif tree.legend:
        ends = np.stack([np.cos(angles[:n]), np.sin(angles[:n])], axis=1)[:, None] * [[1.015], [1.05]]
        axes.add_collection(LineCollection(list(ends), colors=tree.colours[:n], lw=1500 / n))
    for radius, label in ticks.items():
        axes.text(0, radius, label, size=6, ha="center", va="center", color=style.GREY)
    axes.set(aspect="equal", xlim=(-reach, reach), ylim=(-reach, reach))
    axes.set_axis_off()
    return figure


def unrooted(tree: Tree, lengths: Floats) -> Figure:
    """Felsenstein's equal-angle layout: each leaf has the same share of the circle."""
    n = len(tree.names)
    slots = np.argsort(layout.leaf_order(tree.parents)).astype(float)
    angles = 2 * np.pi * layout.leaf_means(tree.parents, slots)[1] / n
    points = layout.depths(tree.parents, lengths * np.exp(1j * angles))
    xy = np.column_stack([points.real, points.imag])
    figure, axes = style.single_plot(style.PAGE_INCHES, 7.4)
    draw_lines(axes, tree, np.stack([xy[:-1], xy[tree.parents[:-1]]], axis=1))
    axes.scatter(xy[:n, 0], xy[:n, 1], s=8 * tree.line_width, c=tree.colours[:n], linewidths=0, zorder=3)
    for leaf in range(n if n <= MAX_NAMED_TIPS else 0):
        radial_name(axes, tree, leaf, points[leaf], angles[leaf], 6)
    axes.margins(0.2 if n <= MAX_NAMED_TIPS else 0.04)
    axes.set_aspect("equal", "datalim")
    bar = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, np.ptp(xy, axis=0).max())[1]
    left, where = xy[:, 0].min(), axes.get_xaxis_transform()
    axes.plot([left, left + bar], [0.005, 0.005], color="black", lw=1, transform=where)
    axes.text(left + bar / 2, 0.012, f"{bar:g}", ha="center", size=7, transform=where)
    axes.set_axis_off()
    return figure


def phylogram(tree: Tree, lengths: Floats) -> Figure:
    order, depths = layout.leaf_order(tree.parents), layout.depths(tree.parents, lengths).real
    figure, font = page(len(order))
    axes = figure.subplots()
    draw_elbows(axes, tree, order, depths)
    if font:
        axes.hlines(range(len(order)), depths[order], depths.max(), style.GRID, lw=0.3, zorder=0)
    axes.set_xlim(-0.01 * depths.max(), depths.max())
    axes.set_xlabel("Distance from the last join (the tree is unrooted)")
    name_leaves(axes, tree, order, font, "right")
    return figure
