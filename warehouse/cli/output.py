"""Prints a query's result, or writes it to the file that --output names."""

import sys
from pathlib import Path
from typing import BinaryIO

from duckdb import DuckDBPyRelation as Relation

from warehouse.cli.console import say
from warehouse.errors import UsageError
from warehouse.export.column_types import NUMBER_TYPE
from warehouse.export.tables import write_file, write_table
from warehouse.export.target import check_target, replacing
from warehouse.loaders.shared.paths import plain_name
from warehouse.text.table import printable, table

MOST_TABLE_ROWS = 1000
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
        say(f"Warning: a table is not compressed, though its name ends in {output.suffix}.")
    return chosen if chosen == "table" else format_for("tables", output, chosen)


def write(relation: Relation, form: str, output: Path | None) -> None:
    if output and form == "table":
        with replacing(output) as file:
            _write_aligned(relation, file, None)
    elif output:
        write_file({"query": relation}, form, output)
    elif form == "table":
        is_cut = _write_aligned(relation, sys.stdout.buffer, MOST_TABLE_ROWS)
        sys.stdout.buffer.flush()
        if is_cut:
            say(f"These are the first {MOST_TABLE_ROWS:,} rows; --format csv gives all.")
    else:
        write_table(relation, form, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _write_aligned(relation: Relation, file: BinaryIO, most: int | None) -> bool:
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
    file.write(f"{text}\n".encode())
    return most is not None and len(rows) > most
