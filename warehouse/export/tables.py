"""Writes a query's result as CSV, TSV, JSON, Parquet or Excel."""

import codecs
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from duckdb import DuckDBPyRelation as Relation

from warehouse.export.columns import distinct_names
from warehouse.export.target import replacing
from warehouse.loaders.shared.paths import plain_name
from warehouse.store.catalog import identifier

BY_ENDING = {".csv": "csv", ".tsv": "tsv", ".json": "json", ".parquet": "parquet", ".xlsx": "xlsx"}
PIECE_BYTES = 2**22
FORMULA_START = r"^([=+\-@\t\r])"
TEXT_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]|\\.)*")|-?(?:NaN|Infinity)')


def write_file(sheets: Mapping[str, Relation], form: str, output: Path) -> None:
    """Write one table, or several to a workbook. A name that ends in .gz or .bgz is written as BGZF."""
    with replacing(output) as file:
        if plain_name(output) == output:
            write_sheets(sheets, form, file)
            return
        from warehouse.export.bgzf import write_text

        with tempfile.TemporaryFile() as plain:
            write_sheets(sheets, form, plain)
            plain.seek(0)
            write_text(output, file, b"", bytes, iter(lambda: plain.read(PIECE_BYTES), b""))


def write_sheets(sheets: Mapping[str, Relation], form: str, file: BinaryIO) -> None:
    """Write through a temporary file, so that a query that fails leaves no partial result."""
    if form == "xlsx":
        from warehouse.export.workbook import write_workbook

        write_workbook(sheets, file)
        return
    (relation,) = sheets.values()
    with tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        path = Path(scratch) / "result"
        if form == "parquet":
            relation.write_parquet(str(path), compression="zstd")
        elif form == "json":
            _write_json(relation, path)
        else:
            shown = _escape_formulas(relation) if form == "spreadsheet" else relation
            shown.write_csv(str(path), sep="\t" if form == "tsv" else ",")
        with path.open("rb") as result:
            file.write(codecs.BOM_UTF8 if form == "spreadsheet" else b"")
            shutil.copyfileobj(result, file)


def _write_json(relation: Relation, path: Path) -> None:
    """Write an array of objects. JSON has no NaN or infinity, so those become null."""
    keys = map(identifier, distinct_names(relation.columns, first_suffix=1))  # as DuckDB does in CSV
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


def _escape_formulas(relation: Relation) -> Relation:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    columns = []
    for index, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        value = f"#{index}"
        if kind.id in ("varchar", "enum"):
            value = f"regexp_replace({value}::varchar, '{FORMULA_START}', '''\\1')"
        heading = re.sub(FORMULA_START, r"'\1", name)
        columns.append(f"{value} as {identifier(heading)}")
    return relation.project(", ".join(columns))
