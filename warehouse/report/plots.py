"""Draws and saves the plots of stored results, through the `plots.py` of their analysis.

Each such module has `figures(run, tables)`, which yields (kind, figure). The kind goes into the file name.
"""

import hashlib
import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.analytics import declaration_of, import_part
from warehouse.analytics.shared.text import Tables
from warehouse.execution.stamps import digest
from warehouse.report.texts import run_of
from warehouse.store.integrity import check_reads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTS = "plots"
PREVIEWS = ".previews"  # a folder in it
FORMATS = ("png", "pdf", "svg")
WINDOWS_DEVICE = re.compile(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")  # not a file, whatever its ending


def has_plots(analysis: str) -> bool:
    return declaration_of(analysis).has_plots


def figures_of(record: Mapping[str, Any], tables: Tables) -> "Iterator[tuple[str, Figure]]":
    """Yield (kind, figure) for a row of `runs`. The kind is safe to use in a file name."""
    from warehouse.analytics.shared.plots.style import keeping_style, styled

    module = import_part(record["analysis"], "plots")
    figures = iter(module.figures(run_of(record), tables))
    while True:
        with styled():  # leave the style before yielding, so that the caller's settings stay in force
            found = next(figures, None)
        if found is None:
            return
        yield _file_name(found[0], "A-Za-z0-9_-"), keeping_style(found[1])


def path_of(folder: Path, record: Mapping[str, Any], kind: str, ending: str) -> Path:
    stem = _stem(folder, record["analysis"], record["trait"], record["name"])
    return stem.with_name(f"{stem.name}.{kind}.{ending}")


def distinct_in_case(path: Path) -> Path:
    """Add a hash to a plot's kind if macOS and Windows would take its name for that of another file."""
    names, folded = {found.name for found in path.parent.glob("*")}, path.name.casefold()
    marked = path.with_stem(f"{path.stem}_{digest(path.name)[:6]}")
    is_taken = path.name not in names and any(name.casefold() == folded for name in names)
    return marked if is_taken or marked.name in names else path


def encode(figure: "Figure", ending: str, dpi: int | None = None) -> bytes:
    """Return the content of a figure's file. The figure must not be used afterwards."""
    if ending == "png":
        from warehouse.report import png, raster

        return png.true_colour_png_of(raster.pixels_of(figure, dpi), figure.dpi)
    figure.savefig(content := io.BytesIO(), format=ending, dpi=dpi)
    return content.getvalue()


def save(content: bytes, path: Path) -> Path:
    check_reads()
    path.parent.mkdir(parents=True, exist_ok=True)
    pending = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        pending.write_bytes(content)
        return pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)


def files_of(root: Path, analysis: str, trait: str, name: str) -> list[Path]:
    """Return the plots of a result that are in the warehouse's folder."""
    stem = _stem(root / PLOTS, analysis, trait, name)
    pattern = re.compile(rf"{re.escape(stem.name)}\.[\w-]+\.({'|'.join(FORMATS)})")
    return [path for path in stem.parent.glob("*") if pattern.fullmatch(path.name)]


def previews_path(root: Path, analysis: str, trait: str, name: str) -> Path:
    return root / PLOTS / PREVIEWS / f"{analysis}.{digest([trait, name])[:16]}.zip"


def remove_plots(root: Path, analysis: str, trait: str, name: str) -> set[str]:
    """Delete the plots of a superseded result, and return their file formats."""
    paths = files_of(root, analysis, trait, name)
    for path in [previews_path(root, analysis, trait, name), *paths]:
        path.unlink(missing_ok=True)
    return {path.suffix[1:] for path in paths}


def _stem(folder: Path, analysis: str, trait: str, name: str) -> Path:
    parts = [trait] if trait and name == "default" else filter(None, [trait, name])
    return folder / analysis / "--".join(_file_name(part, r"\w.") for part in parts)


def _file_name(text: str, allowed: str) -> str:
    """Return a safe file name. If characters were replaced, a hash keeps the name unique."""
    safe = WINDOWS_DEVICE.sub(r"\1_", re.sub(f"[^{allowed}]+", "-", text).strip("-.")[:40])
    return safe if safe == text else f"{safe}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
