"""Writes a query's result as a table, CSV, JSON or Parquet."""

import codecs
import re
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from duckdb import DuckDBPyRelation as Relation

from warehouse.cli.console import say
from warehouse.cli.target import check_target, replacing
from warehouse.errors import UsageError
from warehouse.report.text import printable, table
from warehouse.store.catalog import identifier

MOST_TABLE_ROWS = 1000
BY_ENDING = {".csv": "csv", ".json": "json", ".parquet": "parquet"}
FORMULA_START = r"^([=+\-@\t\r])"
NUMBER_TYPE = re.compile(r"double|float|decimal|u?(integer|(tiny|small|big|huge)int)")
TEXT_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]|\\.)*")|-?(?:NaN|Infinity)')


def choose_format(root: Path, chosen: str | None, output: Path | None) -> str:
    if output is None:
        if chosen == "parquet" and sys.stdout.isatty():
            raise UsageError("Parquet cannot be shown on a terminal.", fix="Give --output FILE.parquet.")
        return chosen or "table"
    check_target(root, output)
    if not chosen and output.suffix.lower() not in BY_ENDING:
        raise UsageError(f"The format of {output} is unclear.", fix="Give --format.")
    return chosen or BY_ENDING[output.suffix.lower()]


def write(relation: Relation, form: str, output: Path | None) -> None:
    """The whole result goes to a temporary file first, so a query that fails leaves no half of one."""
    is_cut = False
    with tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        path = Path(scratch) / "result"
        if form == "table":
            is_cut = _write_table(relation, path, None if output else MOST_TABLE_ROWS)
        elif form == "parquet":
            relation.write_parquet(str(path), compression="zstd")
        elif form == "json":
            _write_json(relation, path)
        else:
            (_defused(relation) if form == "spreadsheet" else relation).write_csv(str(path))
        with (
            path.open("rb") as result,
            replacing(output) if output else nullcontext(sys.stdout.buffer) as target,
        ):
            target.write(codecs.BOM_UTF8 if form == "spreadsheet" else b"")
            shutil.copyfileobj(result, target)
            target.flush()
    if is_cut:
        say(f"These are the first {MOST_TABLE_ROWS:,} rows; --format csv gives all.")


def _write_table(relation: Relation, path: Path, most: int | None) -> bool:
    """Write up to `most` rows, and return whether there are more."""
    # Python needs no further library for DuckDB's own spelling of dates, lists and the like.
    columns = [
        f"#{index}" if NUMBER_TYPE.fullmatch(kind.id) else f"#{index}::varchar"
        for index, kind in enumerate(relation.types, 1)
    ]
    shown = relation.project(", ".join(columns))
    rows = (shown if most is None else shown.limit(most + 1)).fetchall()
    if relation.columns == ["explain_key", "explain_value"]:
        text = "\n".join(printable(line) for _, plan in rows for line in str(plan).splitlines())
    else:
        text = table(relation.columns, rows[:most], digits=7, null="NULL")
    path.write_text(text + "\n", encoding="utf-8")
    return most is not None and len(rows) > most


def _write_json(relation: Relation, path: Path) -> None:
    """Write an array of objects. JSON has no NaN or infinity, so those become null."""
    keys = map(identifier, _distinct(relation.columns))
    fields = ", ".join(f"{key} := #{index}" for index, key in enumerate(keys, 1))
    lines = path.with_suffix(".lines")
    objects = relation.project(f"to_json(struct_pack({fields}))")
    objects.write_csv(str(lines), header=False, quotechar="", escapechar="", sep="\x01")
    with lines.open("rb") as source, path.open("wb") as target:
        target.write(b"[")
        for index, line in enumerate(source):
            if b"NaN" in line or b"Infinity" in line:
                line = TEXT_OR_NOT_FINITE.sub(lambda match: match[1] or b"null", line)
            target.write((b",\n" if index else b"\n") + line.rstrip())
        target.write(b"\n]\n")


def _distinct(names: list[str]) -> list[str]:
    """Number repeated names as DuckDB does in CSV and Parquet: a, a_1, a_2."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name, 0
        while free.lower() in taken:
            number += 1
            free = f"{name}_{number}"
        taken[free.lower()] = free
    return list(taken.values())


def _defused(relation: Relation) -> Relation:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    columns = []
    for index, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        value = f"#{index}"
        if kind.id in ("varchar", "enum"):
            value = f"regexp_replace({value}::varchar, '{FORMULA_START}', '''\\1')"
        heading = re.sub(FORMULA_START, r"'\1", name)
        columns.append(f"{value} as {identifier(heading)}")
    return relation.project(", ".join(columns))
