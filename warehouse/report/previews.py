"""Small copies of a result's plots, which a run keeps so that the report need not draw them again.

They are used only if their stamp still matches. It covers all that a plot is made from: the run's record,
whose tables never change; the current traits and checks, if the plot read them; and the installed code.
"""

import io
import json
import math
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.analytics.shared.text import Tables
from warehouse.execution.stamps import code_stamp, digest
from warehouse.genetics.arrays import Bytes
from warehouse.report.plots import previews_path
from warehouse.report.texts import CURRENT_TABLES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DPI, MAX_PIXELS = 160, 1800
INDEX = "index.json"
Record = Mapping[str, Any]  # a row of `stored.runs`


@dataclass(frozen=True)
class Preview:
    kind: str
    inches: list[float]  # width and height
    to_image: list[list[float]]  # the affine map from the first axes' data to fractions of the image
    png: bytes


def preview_of(kind: str, figure: "Figure", pixels: Bytes | None = None) -> Preview:
    """Shrink the pixels of a figure or, without them, draw it small."""
    from warehouse.report import png, raster

    inches = figure.get_size_inches().tolist()
    dpi, factor = min(MAX_DPI, MAX_PIXELS / max(inches)), 1
    if pixels is None:
        pixels = raster.pixels_of(figure, dpi)
    else:
        factor = math.ceil(figure.dpi / dpi)
    to_image = (figure.axes[0].transData + figure.transFigure.inverted()).get_affine().get_matrix()
    return Preview(kind, inches, to_image.tolist(), png.small_png_of(pixels, factor))


def pack(previews: list[Preview], record: Record, tables: Tables, views_read: Iterable[str]) -> bytes:
    """Return the content of a result's file of previews. It is a ZIP archive, which has checksums."""
    views = sorted(set(views_read).intersection(CURRENT_TABLES))
    figures = [[preview.kind, preview.inches, preview.to_image] for preview in previews]
    index = {"stamp": _stamp(record, tables, views), "views": views, "figures": figures}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(INDEX, json.dumps(index))
        for number, preview in enumerate(previews):
            archive.writestr(f"{number}.png", preview.png)
    return content.getvalue()


def kept_previews(root: Path, record: Record, tables: Tables) -> list[Preview] | None:
    """Return a run's previews, or None if they are missing, damaged or made from anything else."""
    path = previews_path(root, record["analysis"], record["trait"], record["name"])
    with suppress(OSError, LookupError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        index = json.loads(archive.read(INDEX))
        views = [view for view in CURRENT_TABLES if view in index["views"]]
        if index["stamp"] == _stamp(record, tables, sorted(views)):
            return [
                Preview(kind, inches, to_image, archive.read(f"{number}.png"))
                for number, (kind, inches, to_image) in enumerate(index["figures"])
            ]
    return None


def _stamp(record: Record, tables: Tables, views: list[str]) -> str:
    current = {view: sorted(map(ascii, tables(view).rows())) for view in views}
    return digest([record, current, code_stamp()])
