"""Draws and saves the plots of stored results, through the `plots.py` of their analysis.

Each such module has `figures(run, tables)`, which yields (kind, figure). The kind goes into the file name.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.analytics import declaration_of, import_part
from warehouse.report.texts import run_of, tables_of
from warehouse.store.catalog import Connection
from warehouse.store.inputs import rows_of_runs
from warehouse.store.integrity import check_reads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTS = "plots"
FORMATS = ("png", "pdf", "svg")
WINDOWS_DEVICE = re.compile(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")  # not a file, whatever its ending


def has_plots(analysis: str) -> bool:
    return declaration_of(analysis).has_plots


def figures_of(connection: Connection, record: Mapping[str, Any]) -> "Iterator[tuple[str, Figure]]":
    """Yield (kind, figure) for a row of `runs`. The kind is safe to use in a file name."""
    from warehouse.analytics.shared.plots.style import keeping_style, styled

    module = import_part(record["analysis"], "plots")
    figures = module.figures(run_of(record), tables_of(connection, [record["run_id"]]))
    while True:
        with styled():  # leave the style before yielding, so that the caller's settings stay in force
            found = next(figures, None)
        if found is None:
            return
        yield _file_name(found[0], "A-Za-z0-9_-"), keeping_style(found[1])


def draw(root: Path, connection: Connection, run_id: int, ending: str) -> list[Path]:
    record = rows_of_runs(connection, "stored.runs", [run_id]).row(0, named=True)
    return [
        save(figure, path_of(root / PLOTS, record, kind, ending))
        for kind, figure in figures_of(connection, record)
    ]


def path_of(folder: Path, record: Mapping[str, Any], kind: str, ending: str) -> Path:
    stem = _stem(folder, record["analysis"], record["trait"], record["name"])
    return stem.with_name(f"{stem.name}.{kind}.{ending}")


def save(figure: "Figure", path: Path, dpi: int | None = None) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    pending = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        figure.savefig(pending, dpi=dpi)
        check_reads()
        return pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)


def files_of(root: Path, analysis: str, trait: str, name: str) -> list[Path]:
    """Return the plots of a result that are in the warehouse's folder."""
    stem = _stem(root / PLOTS, analysis, trait, name)
    pattern = re.compile(rf"{re.escape(stem.name)}\.[\w-]+\.({'|'.join(FORMATS)})")
    return [path for path in stem.parent.glob("*") if pattern.fullmatch(path.name)]


def remove_plots(root: Path, analysis: str, trait: str, name: str) -> set[str]:
    """Delete the plots of a superseded result, and return their file formats."""
    paths = files_of(root, analysis, trait, name)
    for path in paths:
        path.unlink(missing_ok=True)
    return {path.suffix[1:] for path in paths}


def _stem(folder: Path, analysis: str, trait: str, name: str) -> Path:
    parts = [trait] if trait and name == "default" else filter(None, [trait, name])
    return folder / analysis / "--".join(_file_name(part, r"\w.") for part in parts)


def _file_name(text: str, allowed: str) -> str:
    """Return a safe file name. If characters were replaced, a hash keeps the name unique."""
    safe = WINDOWS_DEVICE.sub(r"\1_", re.sub(f"[^{allowed}]+", "-", text).strip("-.")[:40])
    return safe if safe == text else f"{safe}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
