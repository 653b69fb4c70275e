"""Prints a query's result, or writes it to the file that --output names."""

import sys
from pathlib import Path
from typing import BinaryIO

from duckdb import DuckDBPyRelation as Relation

from warehouse.cli.console import Console, say
from warehouse.errors import UsageError
from warehouse.export.columns import NUMBER_TYPE
from warehouse.export.tables import write_file, write_sheets
from warehouse.export.target import check_target, replacing
from warehouse.loaders.shared.paths import plain_name
from warehouse.notes import warning
from warehouse.text.table import printable, table

MAX_TABLE_ROWS = 1000
BINARY = {"parquet": "Parquet", "xlsx": "A workbook"}


def choose_format(root: Path, chosen: str | None, output: Path | None) -> str:
    if output is None:
        if chosen in BINARY and sys.stdout.isatty():
            problem = f"{BINARY[chosen]} cannot be shown on a terminal."
            raise UsageError(problem, fix=f"Give --output FILE.{chosen}.")
        return chosen or "table"
    from warehouse.export.options import format_for

    check_target(root, output)
    if chosen == "table" and plain_name(output) != output:
        text = f"A table is not compressed, even in a {output.suffix} file."
        Console().report([warning("table_not_compressed", text)])
    return chosen if chosen == "table" else format_for("tables", output, chosen)


def write(relation: Relation, form: str, output: Path | None) -> None:
    if output and form == "table":
        with replacing(output) as file:
            _write_aligned(relation, file, None)
    elif output:
        write_file({"query": relation}, form, output)
    elif form == "table":
        is_cut = _write_aligned(relation, sys.stdout.buffer, MAX_TABLE_ROWS)
        sys.stdout.buffer.flush()
        if is_cut:
            say(f"These are the first {MAX_TABLE_ROWS:,} rows; --format csv gives all.")
    else:
        write_sheets({"query": relation}, form, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _write_aligned(relation: Relation, file: BinaryIO, max_rows: int | None) -> bool:
    """Write up to `max_rows` rows, and return whether there are more."""
    # Let DuckDB format dates, lists and the like, so that Python needs no other library for them.
    columns = [
        f"#{index}" if NUMBER_TYPE.fullmatch(kind.id) else f"#{index}::varchar"
        for index, kind in enumerate(relation.types, 1)
    ]
    shown = relation.project(", ".join(columns))
    rows = (shown if max_rows is None else shown.limit(max_rows + 1)).fetchall()
    if relation.columns == ["explain_key", "explain_value"]:
        text = "\n".join(printable(line) for _, plan in rows for line in str(plan).splitlines())
    else:
        text = table(relation.columns, rows[:max_rows], digits=7, null="NULL")
    file.write(f"{text}\n".encode())
    return max_rows is not None and len(rows) > max_rows
