"""Encodes the opaque (rows, columns, RGBA) pixels of a plot as a PNG.

A chart has a few hundred colours, most of them shades at the edges of marks. With a palette it is encoded
several times as fast as in RGB, and into a smaller file.
"""

import io
from typing import Any

import numpy as np
from PIL import Image

from warehouse.genetics.arrays import Bytes

MAX_COLOUR_ERROR = 8  # of 255, in any channel of any pixel
MAX_COLOURS = 8000  # more are never that close to a palette


def png_of(pixels: Bytes, dpi: float) -> bytes:
    """Use a palette only if it changes no colour visibly."""
    if image := _with_palette(pixels, is_strict=True):
        return _encoded(image, compress_level=2, dpi=(dpi, dpi))
    return true_colour_png_of(pixels, dpi)


def true_colour_png_of(pixels: Bytes, dpi: float) -> bytes:
    return _encoded(_rgb(pixels), compress_level=1, dpi=(dpi, dpi))


def small_png_of(pixels: Bytes, factor: int) -> bytes:
    """Shrink the pixels by a whole factor, and always use a palette."""
    size = pixels.shape[1], pixels.shape[0]
    small = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1).reduce(factor)
    return _encoded(_with_palette(np.asarray(small), is_strict=False))


def _with_palette(pixels: Bytes, *, is_strict: bool) -> Any:
    """Choosing a palette is slow, so it sees each colour once. Most pixels equal the one before."""
    colours = pixels.view(np.uint32).ravel()
    starts = np.r_[0, 1 + np.flatnonzero(colours[1:] != colours[:-1])]
    distinct = np.unique(of_runs := colours[starts])
    if is_strict and len(distinct) > MAX_COLOURS:
        return None
    exact = _rgb(distinct.view(np.uint8).reshape(1, -1, 4))
    chosen = exact.quantize(256, Image.Quantize.MAXCOVERAGE)
    if is_strict and np.abs(np.asarray(chosen.convert("RGB"), int) - exact).max() > MAX_COLOUR_ERROR:
        return None
    numbers = np.asarray(chosen)[0, np.searchsorted(distinct, of_runs)]
    image = Image.fromarray(
        np.repeat(numbers, np.diff(starts, append=len(colours))).reshape(pixels.shape[:2])
    )
    image.putpalette(chosen.getpalette() or [])
    return image


def _rgb(pixels: Bytes) -> Image.Image:
    return Image.frombytes("RGB", (pixels.shape[1], pixels.shape[0]), pixels, "raw", "RGBX")


def _encoded(image: Image.Image, **options: Any) -> bytes:
    image.save(png := io.BytesIO(), "png", **options)
    return png.getvalue()
