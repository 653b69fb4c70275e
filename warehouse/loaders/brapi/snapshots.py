"""Reads and replaces snapshot files. The same records give the same bytes."""

import csv
import hashlib
import io
import os
import re
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from warehouse.errors import InputError, count
from warehouse.loaders.brapi.records import Row
from warehouse.loaders.shared.table.roles import is_treatment

DESIGN = ("studyYear", "locationName", "replicate", "blockNumber", "rowNumber", "colNumber")


def file_name(study_id: str) -> str:
    """Name a study's file by its id alone, so that a renamed study replaces its earlier snapshot."""
    if re.fullmatch(r"[a-z0-9_-]{1,60}", study_id):
        return f"{study_id}.csv"
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", study_id)[:40]
    return f"{readable}.{hashlib.sha256(study_id.encode(errors='replace')).hexdigest()[:12]}.csv"


def read(path: Path) -> list[Row]:
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, restval=""))
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is damaged ({error}).", fix="Delete it; the next pull writes it.") from None


def write(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> bool:
    """Replace the file atomically unless it already holds these rows. Return whether it changed."""
    table = io.StringIO()
    writer = csv.DictWriter(table, columns, extrasaction="ignore", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    content = table.getvalue().encode(errors="replace")
    if path.exists() and path.read_bytes() == content:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    pending = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with pending.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)
    return True


def check_no_loss(path: Path, rows: list[Row], n_averaged: int) -> None:
    """Refuse a study that has lost most of its values or part of its design, as after a server fault.

    `n_averaged` counts the study's values that are in `rows` only as means.
    """
    earlier = read(path)
    fix = f"The earlier data is kept. If the change is meant, delete {path} and ingest again."
    before, now = _count_values(earlier), _count_values(rows) + n_averaged
    if 2 * now < before:
        if not now:
            fix = "The earlier data is kept. If it was withdrawn, take its load back with `warehouse undo`."
        raise InputError(f"the server has {count(now, 'observation')}, where it had {before:,}.", fix=fix)
    for column in DESIGN:
        if any(row.get(column) for row in earlier) and not any(row.get(column) for row in rows):
            raise InputError(f"the server no longer gives any {column}.", fix=fix)


def _count_values(rows: list[Row]) -> int:
    measured = (row for row in rows if not is_treatment(row.get("observationVariableName", "")))
    return sum(len(row["value"].split("|")) for row in measured if row.get("value"))
