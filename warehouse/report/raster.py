"""Draws a figure once, for both its PNG file and its smaller copy in the report.

Text is most of the work, and a study's plots repeat their names and numbers. So a renderer, which is
matplotlib's interface to a backend, measures and draws each text once in a process.
"""

# mypy: allow-untyped-calls

import functools
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg, get_hinting_flag
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from warehouse.analytics.shared.plots.style import styled
from warehouse.execution.parallel import keep_freed_memory
from warehouse.genetics.arrays import Bytes

MAX_TEXTS = 1000  # that are remembered


def pixels_of(figure: Figure, dpi: float | None = None) -> Bytes:
    """Return the (rows, columns, RGBA) pixels of a figure. `savefig` would draw it twice."""
    keep_freed_memory()
    with styled():
        figure.set_dpi(dpi or matplotlib.rcParams["savefig.dpi"])
        renderer = Canvas(figure).get_renderer()
        figure.draw(renderer)
    return np.asarray(renderer.buffer_rgba())


class Canvas(FigureCanvasAgg):
    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self.renderer = Renderer(*self.get_width_height(physical=True), figure.dpi)

    def get_renderer(self) -> Any:
        return self.renderer


class Renderer(RendererAgg):
    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        return _extent(s, prop.copy(), ismath, self.dpi)

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        """Put a level or upright text at the nearest pixel. `y` counts from the top."""
        if ismath or angle not in (0, 90):
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        ink, start, descent = _ink(s, prop.copy(), self.dpi)
        left, bottom = (descent - len(ink), start) if angle else (start, -descent)
        ink = (np.rot90(ink) if angle else ink)[::-1]
        *colour, opacity = gc.get_rgb()
        image = np.full((*ink.shape, 4), np.round(np.multiply([*colour, 0], 255)), np.uint8)
        image[..., 3] = ink if opacity == 1 else np.round(ink * opacity)
        if image.size:
            self.draw_image(gc, round(x) + left, round(self.height - y) + bottom, image)


@functools.lru_cache(MAX_TEXTS)
def _extent(text: str, font: FontProperties, is_math: Any, dpi: float) -> Any:
    return RendererAgg(1, 1, dpi).get_text_width_height_descent(text, font, is_math)


@functools.lru_cache(MAX_TEXTS)
def _ink(text: str, font: FontProperties, dpi: float) -> tuple[Bytes, int, int]:
    """Return how far a text covers each pixel, and the pixels before its first column and below its line."""
    face = get_font(findfont(font))
    face.clear()
    face.set_size(font.get_size_in_points(), dpi)
    face.set_text(text, flags=get_hinting_flag())
    face.draw_glyphs_to_bitmap()
    ink = face.get_image().copy()
    below = len(ink) - round((face.get_width_height()[1] - face.get_descent()) / 64) - 1
    return ink, round(face.get_bitmap_offset()[0] / 64), below
