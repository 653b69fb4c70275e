"""Writes query results as the sheets of an Excel workbook, with text typed as text."""

import math
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from shutil import copyfileobj
from typing import Any, BinaryIO

import xlsxwriter
from duckdb import DuckDBPyRelation as Relation
from xlsxwriter.exceptions import FileCreateError

from warehouse.errors import DataError
from warehouse.export.columns import NUMBER_TYPE, distinct_names

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
MAX_NAME_CHARACTERS = 31
MAX_WHOLE_NUMBER = 10**15 - 1  # Excel keeps 15 digits
FIRST_YEAR = 1901  # Excel has no dates before 1900, and miscounts that year's days
STYLES = {"text": "@", "date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}
USE_CSV = "Write CSV instead, or select less."


def write_workbook(sheets: Mapping[str, Relation], file: BinaryIO) -> None:
    for name, relation in sheets.items():
        if len(relation.columns) > MAX_COLUMNS:
            raise DataError(f"{name} has more columns than Excel's limit of {MAX_COLUMNS:,}.", fix=USE_CSV)
        if len(relation.limit(MAX_ROWS + 1)) > MAX_ROWS:
            raise DataError(f"{name} has more rows than Excel's limit of {MAX_ROWS:,}.", fix=USE_CSV)
    with tempfile.TemporaryDirectory(prefix="warehouse-") as scratch:
        path = Path(scratch) / "result.xlsx"
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(path, options) as book:
                for title, relation in zip(_titles(list(sheets)), sheets.values(), strict=True):
                    _write_sheet(book, title, relation)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as of a full disk
        with path.open("rb") as result:
            copyfileobj(result, file)


def _titles(names: list[str]) -> list[str]:
    """Return distinct sheet names that Excel allows."""
    allowed = [
        re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", name)[:MAX_NAME_CHARACTERS] or "sheet" for name in names
    ]
    return distinct_names(["history", *allowed], 2, MAX_NAME_CHARACTERS - 4)[1:]  # Excel reserves history


def _write_sheet(book: Any, title: str, relation: Relation) -> None:
    sheet = book.add_worksheet(title)
    kinds = [_kind(column.id) for column in relation.types]
    styles = [book.add_format({"num_format": STYLES[kind]}) if kind in STYLES else None for kind in kinds]
    heading = book.add_format({"bold": True, "num_format": STYLES["text"]})
    for column, name in enumerate(relation.columns):
        width = min(40, max(len(name) + 4, 20 if styles[column] else 12))
        sheet.set_column(column, column, width, styles[column])  # cells that the user fills in stay text too
        _write_text(sheet, 0, column, name, heading)
    selected = (f"#{i}::varchar" if kind == "text" else f"#{i}" for i, kind in enumerate(kinds, 1))
    row = 0
    for row, values in enumerate(relation.project(", ".join(selected)).iter_rows(), 1):
        for column, value in enumerate(values):
            if value is not None:
                _write_cell(sheet, row, column, value, kinds[column], styles[column])
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row, len(kinds) - 1)


def _kind(type_id: str) -> str:
    if NUMBER_TYPE.fullmatch(type_id):
        return "number"
    return type_id if type_id in ("boolean", "date", "timestamp") else "text"


def _write_cell(sheet: Any, row: int, column: int, value: Any, kind: str, style: Any) -> None:
    if kind == "boolean":
        sheet.write_boolean(row, column, value)
    elif kind == "number" and (
        math.isfinite(value) if isinstance(value, float) else abs(value) <= MAX_WHOLE_NUMBER
    ):
        sheet.write_number(row, column, value)
    elif getattr(value, "year", 0) >= FIRST_YEAR:
        sheet.write_datetime(row, column, value, style)
    else:
        _write_text(sheet, row, column, str(value), style)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > MAX_CHARACTERS:
        problem = f"{sheet.name}, row {row + 1}: a cell exceeds Excel's {MAX_CHARACTERS:,} characters."
        raise DataError(problem, fix=USE_CSV)
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)
