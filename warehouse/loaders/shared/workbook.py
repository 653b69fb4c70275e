"""Reads the sheets of a workbook as CSV text, with row n on line n."""

import csv
import datetime
import functools
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from warehouse.errors import InputError, suggestion
from warehouse.loaders.shared.limits import in_units, past_limit

MAX_CELLS = 20_000_000  # of a sheet, empty ones included
MAX_BYTES = 2**30  # unpacked
ALL_SHEETS = "*"
NOTES_NAME = re.compile(
    r"(?i)(^|[\W_])(examples?|template|read ?me|notes?|info|instructions?|metadata|legend|summary"
    r"|description|material list|l[ée]gende|r[ée]sum[ée]|resumo|resumen|notas|exemple|exemplo|ejemplo)"
    r"($|[\W_])"
)
FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^<>]* )??r="([A-Za-z]+)(\d+)"[^>]*(?<!/)>(?!</(?:\w+:)?c>)')
# Calamine returns both of these as empty cells, which would be read as "not measured".
ERROR_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>([^<]+)')
UNCALCULATED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]* t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


@dataclass(frozen=True)
class Page:
    name: str
    text: str
    n_cells: int
    n_merged: int  # merged ranges whose value was copied to each row

    @property
    def is_notes(self) -> bool:
        return bool(NOTES_NAME.search(self.name))

    def open(self) -> io.StringIO:
        return io.StringIO(self.text, newline="")


def read_pages(path: Path, sheet: str | None) -> list[Page]:
    """Return the named sheet or, without a name, every visible sheet that is not empty."""
    stat = path.stat()
    return _read_pages(path, None if sheet == ALL_SHEETS else sheet, (stat.st_size, stat.st_mtime_ns))


@functools.lru_cache(maxsize=2)
def _read_pages(path: Path, sheet: str | None, _version: tuple[int, int]) -> list[Page]:
    try:
        parts = _xml_parts(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            pages = [_page(path, book, name, parts.get(name)) for name in _sheet_names(path, book, sheet)]
    except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, KeyError):
        fix = "Copy it again, or save it again without a password."
        raise InputError(f"{path} is cut off, damaged, locked or no workbook.", fix=fix) from None
    if not (pages := [page for page in pages if page.n_cells]):
        problem = f"the sheet {sheet!r} is empty" if sheet else "every visible sheet is empty"
        raise InputError(f"{path}: {problem}.", fix="Name the sheet that holds the data with --sheet.")
    return pages


def _sheet_names(path: Path, book: CalamineWorkbook, sheet: str | None) -> list[str]:
    sheets = [metadata for metadata in book.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return [metadata.name for metadata in sheets if metadata.visible == SheetVisibleEnum.Visible]
    names = [metadata.name for metadata in sheets]
    alike = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
    if not alike:
        raise InputError(f"{path}: there is no sheet {sheet!r}.", fix=suggestion(sheet, names, "sheets"))
    return [sheet] if sheet in names else alike[:1]


def _xml_parts(path: Path) -> dict[str, str]:
    """Return the name of the zip member that holds each sheet of an .xlsx file."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise past_limit(
                path, "the workbook", f"{in_units(MAX_BYTES)} unpacked", "Save its sheets as CSV."
            )
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    targets = {link.get("Id"): "xl/" + re.sub(r"^/?(xl/)?", "", link.attrib["Target"]) for link in links}
    return {s.attrib["name"]: targets[v] for s in sheets for k, v in s.items() if k.endswith("}id")}


def _page(path: Path, book: CalamineWorkbook, name: str, part: str | None) -> Page:
    xml = b""
    if part:
        with zipfile.ZipFile(path) as archive:
            xml = archive.read(part)
    # Calamine allocates memory for every cell up to the last one, so find that cell first.
    letters, height = set(), 0
    for cell in FILLED_CELL.finditer(xml):
        letters.add(cell[1].upper())
        height = max(height, int(cell[2]))
    _check_size(path, name, height, max(map(_column_number, letters), default=0))
    with path.open("rb") as file:
        shows_merges = b"opendocument" not in file.read(100)
    sheet = book.get_sheet_by_name(name, load_merged_cells=shows_merges)
    _check_size(path, name, *(index + 1 for index in sheet.end or (0, 0)))
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    faults = [(*cell, b"#UNCALCULATED") for cell in UNCALCULATED.findall(xml)] if b"<f>" in xml else []
    for column, row, shown in faults + (ERROR_CELL.findall(xml) if b't="e"' in xml else []):
        _set_cell(rows, int(row) - 1, _column_number(column) - 1, shown.decode(errors="replace"))
    n_merged = 0
    for (top, left), (bottom, _) in (shows_merges and sheet.merged_cell_ranges) or ():
        if top < bottom and top < len(rows) and left < len(rows[top]) and rows[top][left]:
            n_merged += 1
            for row in filter(any, rows[top + 1 : bottom + 1]):
                row[left] = rows[top][left]
    text = io.StringIO(newline="")
    csv.writer(text).writerows(rows)
    return Page(name, text.getvalue(), sum(len(row) - row.count("") for row in rows), n_merged)


def _set_cell(rows: list[list[str]], row: int, column: int, text: str) -> None:
    width = len(rows[0]) if rows else 0
    rows.extend([""] * width for _ in range(len(rows), row + 1))
    for cells in rows if column >= width else ():
        cells.extend([""] * (column + 1 - width))
    rows[row][column] = text


def _check_size(path: Path, name: str, height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise InputError(
            f"{path}, sheet {name!r}: {height:,} rows by {width:,} columns are past the limit of "
            f"{MAX_CELLS:,} cells.",
            fix="Delete stray cells far from the table, or save the sheet as CSV.",
        )


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15G}"  # all the digits that a spreadsheet keeps
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)
