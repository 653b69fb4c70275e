"""Writes a query's result as a table, CSV, JSON or Parquet."""

import codecs
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from warehouse.errors import UsageError
from warehouse.project import SETTINGS
from warehouse.report.text import table
from warehouse.store.catalog import identifier
from warehouse.store.manifest import PUBLIC_CATALOG, STORE

MOST_TABLE_ROWS = 1000
BY_ENDING = {".csv": "csv", ".json": "json", ".parquet": "parquet"}
FORMULA_START = r"^([=+\-@\t\r])"


def choose_format(root: Path, chosen: str | None, output: Path | None) -> str:
    if output is None:
        if chosen == "parquet" and sys.stdout.isatty():
            raise UsageError("Parquet cannot be shown on a terminal.", fix="Give --output FILE.parquet.")
        return chosen or "table"
    target = output.resolve()
    if target.is_relative_to(root / STORE) or target in (root / SETTINGS, root / PUBLIC_CATALOG):
        raise UsageError(f"{output} is part of the warehouse.", fix="Write the result elsewhere.")
    if not chosen and output.suffix.lower() not in BY_ENDING:
        raise UsageError(f"The format of {output} is unclear.", fix="Give --format.")
    return chosen or BY_ENDING[output.suffix.lower()]


def write(relation: duckdb.DuckDBPyRelation, form: str, output: Path | None) -> None:
    """The whole result goes to a temporary file first, so a query that fails leaves no half of one."""
    with tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        path = Path(scratch) / "result"
        if form == "table":
            path.write_text(_table(relation, None if output else MOST_TABLE_ROWS) + "\n", encoding="utf-8")
        elif form == "parquet":
            relation.write_parquet(str(path), compression="zstd")
        elif form == "json":
            _write_json(relation, path)
        else:
            (_defused(relation) if form == "spreadsheet" else relation).write_csv(str(path))
        with path.open("rb") as result, output.open("wb") if output else sys.stdout.buffer as target:
            target.write(codecs.BOM_UTF8 if form == "spreadsheet" else b"")
            shutil.copyfileobj(result, target)


def _table(relation: duckdb.DuckDBPyRelation, most: int | None) -> str:
    # Python needs no further library for DuckDB's own spelling of dates, lists and the like.
    kept = ("double", "float", "decimal", "boolean")
    columns = [
        f"#{index}" if kind.id in kept or "int" in kind.id.removeprefix("interval") else f"#{index}::varchar"
        for index, kind in enumerate(relation.types, 1)
    ]
    shown = relation.project(", ".join(columns))
    rows = (shown if most is None else shown.limit(most + 1)).fetchall()
    text = table(relation.columns, rows[:most], digits=7, null="NULL")
    if most is not None and len(rows) > most:
        text += f"\n(the first {most:,} rows; --format csv gives all)"
    return text


def _write_json(relation: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Write an array of objects. JSON has no NaN or infinity, so those become null."""
    fields = [
        f"{f'case when isfinite(#{i}) then #{i} end' if kind.id in ('double', 'float') else f'#{i}'} as {identifier(name)}"
        for i, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1)
    ]
    objects = relation.project(", ".join(fields)).set_alias("result").project("to_json(result)")
    objects.write_csv(str(path), header=False, quotechar="", escapechar="", sep="\x01")
    lines = path.rename(path.with_suffix(".lines"))
    with lines.open("rb") as source, path.open("wb") as target:
        target.write(b"[")
        for index, line in enumerate(source):
            target.write((b",\n" if index else b"\n") + line.rstrip())
        target.write(b"\n]\n")


def _defused(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    columns = []
    for index, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        value = (
            f"regexp_replace(#{index}, '{FORMULA_START}', '''\\1')" if kind.id == "varchar" else f"#{index}"
        )
        columns.append(f"{value} as {identifier(chr(39) + name if name[0] in '=+-@' else name)}")
    return relation.project(", ".join(columns))
