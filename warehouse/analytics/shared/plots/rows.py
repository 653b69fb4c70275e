"""Charts with a named row for each item, such as an accession or a trial.

A study draws several for each trait. Their margins are computed from the names, and the names are plain
texts, because an automatic layout of tick labels takes longer than all the rest of such a chart.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from warehouse.analytics.shared.plots import style

# In inches. BELOW holds the numbers and one line of the label of the x axis.
EDGE, TICK, GAP, BELOW, LINE, TITLE_LINE = 0.05, 0.1, 0.15, 0.41, 0.135, 0.15
BAR, COLOUR_BAR, MIN_PANEL = 0.13, 1.05, 0.5
MAX_NAME_SHARE = 0.6  # of the figure's width


def row_chart(
    inches: tuple[float, float],
    title: str,
    names: Sequence[Sequence[str]],
    *,
    above: float = 0.0,
    below: float = BELOW,
    left: float = EDGE,
    right: float = GAP,
    size: float = 7,
    weight: str = "normal",
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a panel for each list of names. The first name is at y = 0, at the top.

    `above`, `below`, `left` and `right` are the inches to keep free around the panels and their names.
    A panel with no names has the rows of the first.
    """
    around = below + above + title_inches(title)
    width, height = inches[0], max(inches[1], around + MIN_PANEL)
    figure, tall = Figure(figsize=(width, height)), height - around
    figure.suptitle(title, x=0.01, y=1 - EDGE / height, ha="left", size=9, weight=weight)
    margins = np.array([text_inches(part, size) for part in names])
    shrunk = min(1, MAX_NAME_SHARE * width / (margins.sum() or 1))
    margins = shrunk * margins + TICK + [left, *[GAP] * (len(names) - 1)]
    wide, panels = (width - right - margins.sum()) / len(names), []
    for index, part in enumerate(names):
        start = margins[: index + 1].sum() + index * wide
        axes = figure.add_axes((start / width, below / height, wide / width, tall / height))
        axes.set_yticks([])
        axes.set_ylim(len(part or names[0]) - 0.3, -0.7)
        _name_rows(axes, part, size * shrunk)
        panels.append(axes)
    return figure, panels


def colour_bar(axes: Axes, colours: ScalarMappable, label: str, share: float, **options: Any) -> None:
    """Add a bar of this share of the panel's height. It needs COLOUR_BAR inches on the right."""
    figure, box = axes.figure, axes.get_position()
    inch, height = figure.dpi / figure.bbox.width, share * box.height
    place = box.x1 + GAP * inch, box.y0 + (box.height - height) / 2, BAR * inch, height
    figure.colorbar(colours, figure.add_axes(place), label=label, **options)


def title_inches(title: str) -> float:
    return 2 * EDGE + TITLE_LINE * (1 + title.count("\n"))


def text_inches(texts: Iterable[str], size: float) -> float:
    """Return the width of the widest text, in a font of this many points."""
    return max((sum(map(_advance, text)) for text in texts), default=0.0) * size / 72


@functools.cache
def _advance(character: str) -> float:
    """Return the room that a character takes between two others, in units of the font's size."""
    font = FontProperties(size=1)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return float(with_it - without)


def _name_rows(axes: Axes, names: Sequence[str], size: float) -> None:
    on_edge, places = axes.get_yaxis_transform(), np.arange(len(names))
    # The marker 0 is a tick to the left.
    marks = Line2D(0 * places, places, ls="", marker=0, ms=3.5, mew=0.6, color=style.BLACK)
    axes.add_artist(marks).set(transform=on_edge, clip_on=False)
    beside = on_edge + ScaledTranslation(-TICK, 0, axes.figure.dpi_scale_trans)
    for place, name in enumerate(names):
        axes.text(0, place, name, transform=beside, size=size, ha="right", va="center_baseline")
