"""Opens a text file, or a sheet of a workbook as CSV text."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, TextIO, cast

from charset_normalizer import from_bytes

from warehouse.errors import InputError
from warehouse.loaders.shared.delimited import SEPARATORS, detect_separator, split_line
from warehouse.loaders.shared.headers import OF_PLOTS, key
from warehouse.loaders.shared.limits import (
    LINE_FIX,
    MAX_HELD_BYTES,
    MAX_HELD_ROWS,
    MAX_TABLE_LINE_BYTES,
    check_empty_lines,
    in_units,
    past_limit,
)
from warehouse.loaders.shared.paths import plain_name
from warehouse.loaders.shared.row_names import has_row_numbers

if TYPE_CHECKING:
    from warehouse.loaders.shared.workbook import Page

HEADER_WITHIN = 50  # lines
PADDING = SEPARATORS + ' "\r'  # the characters of an empty row
MAX_COMPRESSION_RATIO = 1032  # the highest ratio that deflate can reach
TOP_CHARACTERS = 2**18
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ENCODING_WITHIN = 2**23  # bytes
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip file, and the older format of .xls
BAD_CELL = f"a quote is never closed, or a cell is past the limit of {csv.field_size_limit():,} characters"


def is_workbook(path: Path) -> bool:
    """The content decides, because programs write text as .xls, and people rename workbooks."""
    with path.open("rb") as file:
        return file.read(4) in WORKBOOK_STARTS and path.suffix.lower() != ".zip"


@contextmanager
def open_text(path: Path, sheet: str | None = None) -> Iterator[TextIO]:
    """A sheet is opened as CSV, with row n on line n. By default it is the sheet that most resembles data."""
    if is_workbook(path):
        from warehouse.loaders.shared.workbook import read_pages

        yield max(read_pages(path, sheet), key=_likeness_to_data).open()
        return
    refusal = InputError(
        f"{path} is not text in UTF-8, UTF-16 or Windows-1252.",
        fix='Save it as UTF-8 (in Excel: "CSV UTF-8").',
    )
    with _open_bytes(path) as data:
        start = data.read(ENCODING_WITHIN)
        if len(start) == ENCODING_WITHIN:
            start = start.rstrip(bytes(range(128, 256)))  # do not end within a character
        # Samples of size 0 turn off the test for natural language, which tables of codes and numbers fail.
        match = from_bytes(start, cp_isolation=ENCODINGS, chunk_size=0, preemptive_behaviour=False).best()
        if match is None:
            raise refusal
        data.seek(0)
        try:
            yield io.TextIOWrapper(data, match.encoding.replace("utf_8", "utf-8-sig"), newline="")
        except UnicodeError:
            raise refusal from None


@contextmanager
def _open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_find_export(path, archive)) as member:
                yield member
            return
        with (open if plain_name(path) == path else gzip.open)(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error):
        packing = "zip" if path.suffix.lower() == ".zip" else "gzip"
        fix = "Copy or download the file again."
        raise InputError(f"{path} is cut off, damaged or not {packing}.", fix=fix) from None


def bounded_lines(path: Path, file: TextIO, max_bytes: int = MAX_TABLE_LINE_BYTES) -> Iterator[str]:
    """Yield the lines of an open file, and refuse one that is longer than the limit."""
    last_filled, empty = 0, PADDING + "\n"
    for number, line in enumerate(iter(lambda: file.readline(max_bytes + 1), ""), 1):
        if len(line) > max_bytes:
            raise past_limit(f"{path}, line {number}", "the line", in_units(max_bytes), LINE_FIX)
        if "\0" in line:
            fix = "Save it as UTF-8 text (a table as CSV), or copy it again."
            raise InputError(f"{path}, line {number}: the line holds NUL bytes.", fix=fix)
        if line[0] not in empty or line.lstrip(empty):
            last_filled = number
        elif not number % 1000:
            check_empty_lines(f"{path}, line {last_filled + 1}", number - last_filled)
        yield line


def held_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file whose content will be held in memory."""
    check_size(path)
    with open_text(path) as file:
        yield from bounded_lines(path, file)


def check_size(path: Path, max_rows: int = MAX_HELD_ROWS, limit: str = "") -> None:
    """Refuse a file that is too large to hold in memory. `limit` describes `max_rows` in the error."""
    is_packed = plain_name(path) != path or path.suffix.lower() == ".zip"
    largest = path.stat().st_size * (MAX_COMPRESSION_RATIO if is_packed else 1)
    if largest <= max_rows or is_workbook(path):
        return
    import numpy as np

    size, n_rows, last = 0 if is_packed else path.stat().st_size, 0, b"\n"
    line_feeds, padding = bytes.maketrans(b"\r", b"\n"), PADDING.rstrip("\r").encode()
    with _open_bytes(path) as file:
        while size <= MAX_HELD_BYTES and (piece := file.read(2**20)):
            size += len(piece) * is_packed
            if b"\n" in piece or b"\r" in piece:
                text = last + piece.translate(line_feeds, padding)
                is_end, last = np.frombuffer(text, np.uint8) == ord("\n"), text[-1:]
                n_rows += int(np.count_nonzero(is_end[:-1] > is_end[1:]))
            if n_rows > max_rows:
                raise past_limit(path, "the file", limit or f"{max_rows:,} rows")
    if size > MAX_HELD_BYTES:
        raise past_limit(path, "the file", f"{in_units(MAX_HELD_BYTES)} unpacked")


def _likeness_to_data(page: "Page") -> tuple[bool, bool, int]:
    top = csv.reader(page.text[:TOP_CHARACTERS].splitlines()[:HEADER_WITHIN])
    headers = ([key(cell) for cell in row if cell] for row in top)
    has_ids = any(
        len(names) > 1 and any(map(OF_PLOTS.fullmatch, set(names) - {"value"})) for names in headers
    )
    return not page.is_notes, has_ids, page.n_cells


def _find_export(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Return the export in Field Book's zip file.

    The database form is preferred, as it has repeated measures.
    """
    members = [m for m in archive.infolist() if not m.flag_bits & 1 and not m.filename.startswith("__MACOSX")]
    for ending in ("_database.csv", "_table.csv"):
        if len(found := [member for member in members if member.filename.endswith(ending)]) == 1:
            return found[0]
        if found:
            break
    raise InputError(f"{path} is not Field Book's export of one field.", fix="Unpack it first.")


def top_rows(path: Path, sheet: str | None) -> list[list[str]]:
    """Return the trimmed cells of a file's first lines, without R's row numbers."""
    with open_text(path, sheet) as file:
        lines = file.read(TOP_CHARACTERS).splitlines()[:HEADER_WITHIN]
    separator = "," if is_workbook(path) else detect_separator(lines)
    rows = [split_line(line, separator) for line in lines]
    is_numbered = len(lines) > 1 and has_row_numbers(lines[0], lines[1:], separator)
    return [rows[0], *(row[1:] for row in rows[1:])] if is_numbered else rows
