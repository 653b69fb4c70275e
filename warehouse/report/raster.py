"""Turns a figure into a PNG in less time than `savefig`, with the same layout.

`savefig` draws a figure twice, computes and measures the ticks of each axis about fifteen times, renders
each letter anew, and tries five filters on each row of the PNG. Here each of these is done once. The caches
replace private methods of matplotlib, and a test compares the pixels with those of `savefig`.
"""

# The Agg backend has no annotations.
# mypy: allow-untyped-calls, no-warn-return-any

import functools
import io
import struct
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from isal import isal_zlib
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from PIL import Image

from warehouse.analytics.shared.plots.style import styled
from warehouse.execution.parallel import keep_freed_memory
from warehouse.genetics.arrays import Bytes

INCHES_PER_METRE = 39.3701


class _Renderer(RendererAgg):
    """Measures and renders each text once for all the figures of a process."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        return _text_size(s, prop.copy(), ismath, self.dpi)

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if ismath:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        ink, left, bottom = _text_image(s, prop.copy(), angle, self.dpi)
        if ink.size:
            self._renderer.draw_text_image(ink, round(x) + left, round(y) + bottom, 0, gc)


@functools.lru_cache(8192)
def _text_size(text: str, font: FontProperties, is_math: bool, dpi: float) -> tuple[float, float, float]:
    return RendererAgg(1, 1, dpi).get_text_width_height_descent(text, font, is_math)


@functools.lru_cache(2048)
def _text_image(text: str, font: FontProperties, angle: float, dpi: float) -> tuple[Bytes, int, int]:
    """Return the opacity of a text's pixels, and their lower left corner relative to the text's origin."""
    length, margin = _text_size(text, font, False, dpi)[0], int(2 * font.get_size_in_points() * dpi / 72) + 2
    right, down = int(length * np.cos(np.radians(angle))), -int(length * np.sin(np.radians(angle)))
    x, y = margin - min(right, 0), margin - min(down, 0)
    renderer = RendererAgg(abs(right) + 2 * margin, abs(down) + 2 * margin, dpi)
    renderer.draw_text(renderer.new_gc(), x, y, text, font, angle)
    ink = Image.fromarray(np.asarray(renderer.buffer_rgba())[..., 3])
    left, top, end, bottom = ink.getbbox() or (0, 0, 0, 0)
    return np.array(ink)[top:bottom, left:end].copy(), left - x, bottom - y


class _Canvas(FigureCanvasAgg):
    def get_renderer(self) -> RendererAgg:
        if not hasattr(self, "renderer"):
            self.renderer = _Renderer(*self.get_width_height(), self.figure.dpi)
        return self.renderer


def _remember(artist: object, name: str, state: Callable[[], object]) -> None:
    """Make a method return its last result for as long as `state` returns the same."""
    method = getattr(artist, name)
    last: list[Any] = []  # the state, and the result

    def remembering(*arguments: Any, **options: Any) -> Any:
        if (now := state()) not in last[:1]:
            last[:] = now, method(*arguments, **options)
        return last[1]

    setattr(artist, name, remembering)


def _remember_ticks(axis: Axis) -> None:
    def state() -> object:
        assert axis.axes
        return axis.axes.bbox.get_points().tobytes(), axis.axes.viewLim.get_points().tobytes()

    _remember(axis, "_update_ticks", state)
    _remember(axis, "_get_ticklabel_bboxes", state)
    for tick in axis.get_major_ticks():
        _remember_size(tick.label1)


def _remember_size(text: Text) -> None:
    _remember(text, "_get_layout", text.get_text)


def pixels_of(figure: Figure, dpi: float | None = None) -> Bytes:
    """Return the (rows, columns, RGBA) pixels of a figure, which must not be changed or drawn afterwards."""
    keep_freed_memory()
    with styled():
        figure.set_dpi(dpi or matplotlib.rcParams["savefig.dpi"])
        renderer = _Canvas(figure).get_renderer()
        for axes in figure.axes:
            _remember_ticks(axes.xaxis)
            _remember_ticks(axes.yaxis)
        Figure.draw(figure, renderer)
    return np.asarray(renderer.buffer_rgba())


def png_of(pixels: Bytes, dpi: float) -> bytes:
    """Encode RGBA pixels, each row as its difference from the row above. Pillow takes ten times as long."""
    height, width, _ = pixels.shape
    rows, lines = pixels.reshape(height, -1), np.empty((height, 1 + 4 * width), np.uint8)
    lines[:, 0], lines[0, 1:] = 2, rows[0]  # 2 is the number of this filter
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    per_metre = round(dpi * INCHES_PER_METRE)
    chunks = [
        b"IHDR" + struct.pack(">II5B", width, height, 8, 6, 0, 0, 0),  # 8 bits for each of RGBA
        b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1),
        b"IDAT" + isal_zlib.compress(lines.data.cast("B"), 2),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", isal_zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def small_png_of(pixels: Bytes, factor: int) -> bytes:
    """Shrink opaque pixels by a whole factor, and encode them with at most 256 colours."""
    size = pixels.shape[1], pixels.shape[0]
    image = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1).reduce(factor)
    colours = np.frombuffer(image.tobytes(), np.uint32)
    # Choosing the palette is slow, so it sees each run of equal pixels only once.
    starts = np.flatnonzero(np.r_[True, colours[1:] != colours[:-1]])
    runs = Image.frombytes("RGB", (len(starts), 1), colours[starts].tobytes(), "raw", "RGBX")
    runs = runs.quantize(256, Image.Quantize.MAXCOVERAGE)
    numbers = np.repeat(np.asarray(runs)[0], np.diff(starts, append=len(colours)))
    small = Image.frombytes("P", image.size, numbers.tobytes())
    small.putpalette(runs.getpalette() or [])
    small.save(png := io.BytesIO(), "png")
    return png.getvalue()
