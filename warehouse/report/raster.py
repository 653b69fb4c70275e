"""Draws a figure once, for both its PNG file and its smaller copy in the report."""

import io

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from warehouse.analytics.shared.plots.style import styled
from warehouse.execution.parallel import keep_freed_memory
from warehouse.genetics.arrays import Bytes


def pixels_of(figure: Figure, dpi: float | None = None) -> Bytes:
    """Return the (rows, columns, RGBA) pixels of a figure. `savefig` would draw it twice."""
    keep_freed_memory()
    with styled():
        figure.set_dpi(dpi or matplotlib.rcParams["savefig.dpi"])
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]


def png_of(pixels: Bytes, dpi: float) -> bytes:
    """Encode opaque pixels, with the quickest compression."""
    Image.fromarray(pixels).convert("RGB").save(png := io.BytesIO(), "png", compress_level=1, dpi=(dpi, dpi))
    return png.getvalue()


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
