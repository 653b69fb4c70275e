"""Helpers for plots of accessions and environments: a frame, points, and labels that never overlap."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from warehouse.analytics.shared.plots import style
from warehouse.genetics.arrays import Flags, Floats

Label = tuple[str, float, float, str]  # text, x, y and colour
HEIGHT, LEFT, BOTTOM, TOP, KEY = 6.0, 0.65, 0.5, 0.75, 2.0  # inches
SIZE = 6.5  # of labels, in points
ALL_NAMED, MAX_NAMED = 40, 12
LONG_NAME, KEY_LINES = 12, 44
BACKING = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.3}
DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]


def frame(title: str, details: str, key: list[str] | None = None) -> tuple[Figure, Axes]:
    """Return a figure with a title and a caption. `key` holds lines of text to show on its right."""
    wide = style.PAGE_INCHES
    figure = Figure(figsize=(wide, HEIGHT))
    width = wide - LEFT - (KEY if key else 0.2)
    axes = figure.add_axes((LEFT / wide, BOTTOM / HEIGHT, width / wide, 1 - (BOTTOM + TOP) / HEIGHT))
    figure.text(LEFT / wide, 1 - 0.22 / HEIGHT, cut(title, 85), size=9, weight="bold")
    details = textwrap.fill(details, 125)
    figure.text(LEFT / wide, 1 - 0.3 / HEIGHT, details, size=7, color=style.GREY, va="top")
    if key:
        if len(key) > KEY_LINES:
            key = [*key[: KEY_LINES - 1], "… the rest are in the result's view"]
        text = "\n".join(cut(line, 38) for line in key)
        axes.text(1.02, 1, text, transform=axes.transAxes, size=6, va="top", linespacing=1.25)
    return figure, axes


def cut(text: str, width: int) -> str:
    """Shorten a text in the middle, because names usually differ at their ends."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def in_unit(text: str, about: dict[str, Any]) -> str:
    return f"{cut(text, 70)} ({about['unit']})" if about["unit"] else cut(text, 70)


def split(scores: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the accessions and the environments of the core. Long names of environments get a number."""
    scores = scores.drop_nulls("mean")
    accessions, environments = (scores.drop_nulls(kind).sort(kind) for kind in ("accession", "environment"))
    is_long = pl.col("environment").str.len_chars().max() > LONG_NAME
    label = pl.when(is_long).then(pl.format("E{}", pl.int_range(1, pl.len() + 1))).otherwise("environment")
    is_numbered = pl.col("label") != pl.col("environment")
    entry = pl.when(is_numbered).then(pl.format("{}  {}", "label", "environment")).otherwise("environment")
    return accessions, environments.with_columns(label=label).with_columns(entry=entry)


def key_of(environments: pl.DataFrame) -> list[str]:
    return environments.filter(pl.col("entry") != pl.col("label"))["entry"].to_list()


def draw_accessions(axes: Axes, points: Floats, is_imputed: Flags) -> None:
    size, colour = (14, style.BLUE) if len(points) <= ALL_NAMED else (6, style.SKY)
    faces = np.where(is_imputed, "white", colour).tolist()
    x, y = points[:, 0], points[:, 1]
    axes.scatter(x, y, s=size, facecolors=faces, edgecolors=colour, linewidths=0.5, zorder=3)


def draw_environments(axes: Axes, points: Floats, *, rays: bool) -> None:
    for x, y in points if rays else ():
        axes.plot([0, x], [0, y], color=style.VERMILION, linewidth=0.5, alpha=0.5)
    axes.scatter(points[:, 0], points[:, 1], s=18, marker="^", color=style.VERMILION, linewidths=0, zorder=4)


def marks(about: dict[str, Any]) -> str:
    return "Dots are accessions" + (", open if partly imputed" if about["share_imputed"] else "")


def stretch(accessions: Floats, environments: Floats) -> tuple[Floats, str]:
    """Scale the environments to the accessions' range if the two differ much. Return a caption too."""
    ratio = np.linalg.norm(accessions, axis=1).max() / np.linalg.norm(environments, axis=1).max()
    if 2 / 3 < ratio < 1.5:
        return environments, ""
    factor = float(f"{ratio:.2g}")
    return environments * factor, f", with scores × {factor:g}"


def cross(axes: Axes, x: float = 0, y: float = 0) -> None:
    axes.axvline(x, color="0.8", linewidth=0.5, zorder=0)
    axes.axhline(y, color="0.8", linewidth=0.5, zorder=0)


def equal_limits(axes: Axes, points: Floats) -> None:
    """Fill the frame with the points, with the same scale on both axes."""
    low, high, size = points.min(axis=0), points.max(axis=0), np.array(axes.bbox.size)
    half = 0.6 * size * ((high - low) / size).max()
    xlim, ylim = np.column_stack([(low + high) / 2 - half, (low + high) / 2 + half])
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")


def labels_of(names: Iterable[str], points: Floats, colour: str) -> list[Label]:
    return [(name, x, y, colour) for name, (x, y) in zip(names, points, strict=True)]


def notable(names: pl.Series, points: Floats, interest: Floats) -> list[Label]:
    """Label the accessions in order of interest. If there are many, label only the first ones."""
    order = np.argsort(-interest, kind="stable")[: MAX_NAMED if len(names) > ALL_NAMED else None]
    return labels_of(names.gather(order), points[order], style.BLUE)


def place_labels(axes: Axes, labels: list[Label], points: Floats) -> None:
    """Put each label on a nearby free spot that hides few points. Skip a label that has no free spot."""
    scale, to_data = 72 / axes.figure.dpi, axes.transData.inverted()
    dots, bounds = axes.transData.transform(points) * scale, axes.bbox.get_points() * scale
    reach = np.repeat([3.5, 9, 17, 27], len(DIRECTIONS))
    ways = np.tile(DIRECTIONS, (4, 1))
    taken = np.empty((0, 4))  # centres and half sizes
    for name, x, y, colour in dict.fromkeys(labels):
        text, at = cut(name, 24), axes.transData.transform((x, y)) * scale
        width = text_to_path.get_text_width_height_descent(text, FontProperties(size=SIZE), ismath=False)[0]
        half = np.array([width / 2 + 1, SIZE / 2 + 0.7])
        near = ways / np.hypot(*ways.T)[:, None] * reach[:, None]
        centres = at + near + ways * half
        clashes = (np.abs(centres[:, None] - taken[:, :2]) < half + taken[:, 2:]).all(axis=2).any(axis=1)
        is_free = ~clashes & ((centres - half >= bounds[0]) & (centres + half <= bounds[1])).all(axis=1)
        if not is_free.any():
            continue
        hidden = (np.abs(centres[:, None] - dots) < half + 1.5).all(axis=2).sum(axis=1)
        best = np.where(is_free, reach + 8 * hidden, np.inf).argmin()
        taken = np.vstack([taken, [*centres[best], *half]])
        (tx, ty), end = to_data.transform(np.array([centres[best], at + near[best]]) / scale)
        axes.text(tx, ty, text, size=SIZE, color=colour, ha="center", va="center", zorder=5, bbox=BACKING)
        if colour == style.BLUE:  # A ring shows which dot the label belongs to.
            axes.plot(x, y, "o", ms=2.8, color=colour, fillstyle="none", mew=0.6, zorder=4)
        if reach[best] > reach[0]:
            axes.plot([x, end[0]], [y, end[1]], color=style.GREY, linewidth=0.3, scalex=False, scaley=False)


def freeze(axes: Axes, margin: float = 0.08) -> None:
    """Fix the axis limits, because the placing of labels depends on them."""
    axes.margins(margin)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
