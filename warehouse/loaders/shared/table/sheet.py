"""Reads a CSV or TSV file, or a sheet of a workbook, as text cells, finding its header and separator."""

import csv
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.loaders.shared.delimited import detect_separator, split_line
from warehouse.loaders.shared.text import (
    BAD_CELL,
    HEADER_WITHIN,
    bounded_lines,
    check_size,
    is_workbook,
    open_text,
)
from warehouse.notes import Note, info
from warehouse.text.spelling import composed

MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Sheet:
    path: Path
    header_line: int
    separator: str
    cells: pl.DataFrame  # trimmed text under the file's own column names; null where empty
    lines: pl.Series  # the line on which each row starts
    name: str | None = None  # of a workbook's sheet
    title: str = ""  # the lines above the header
    notes: tuple[Note, ...] = ()

    def column(self, name: str) -> pl.Series:
        """Return a column's cells under a plain name, because polars treats `*` and `^a$` as patterns."""
        return self.cells.get_column(name).alias("cell")

    def error(self, line: int, problem: str, fix: str) -> InputError:
        return InputError(f"{where(self.path, self.name, line)}: {problem}.", fix=fix)

    def refuse(self, is_bad: pl.Series, problem: str, fix: str, cells: pl.Series | None = None) -> None:
        """Raise an error for the first bad row. Its value in `cells` replaces `{}` in the problem."""
        if len(bad := is_bad.fill_null(False).arg_true()):
            text = problem if cells is None else problem.replace("{}", repr(cells[bad[0]]))
            raise self.error(self.lines[bad[0]], text, fix)


Score = Callable[[list[str]], int]


def where(path: Path, sheet: str | None, line: int) -> str:
    return f"{path}, line {line}" if sheet is None else f"{path}, sheet {sheet!r}, row {line}"


def read_sheet(path: Path, score: Score, no_header_fix: str, sheet: str | None = None) -> Sheet:
    """Read a table whose header is a line that `score` rates above zero.

    From a workbook, read the named sheet, or else the only sheet with such a header.
    """
    names = sheets_with_header(path, score, sheet)
    if len(names) > 1:
        raise InputError(
            f"{path}: the data could be on the sheets {listing(map(repr, names), 12)}.",
            fix="Load each with --sheet NAME. If each is a trial, --sheet '*' loads them all.",
        )
    if not is_workbook(path):
        with open_text(path) as file:
            return read_table(path, None, bounded_lines(path, file), score, no_header_fix)
    from warehouse.loaders.shared.workbook import read_pages

    pages = read_pages(path, sheet)
    page = max(pages, key=lambda page: (page.name in names, not page.is_notes, page.n_cells))
    others = [repr(other.name) for other in pages if other is not page]
    text = f"Read the sheet {page.name!r}, and not {listing(others, 8)}."
    notes = [info("sheet_chosen", text)] if others else []
    if page.n_merged:
        text = f"Copied the value of {count(page.n_merged, 'merged range')} into each of its rows."
        notes.append(info("merged_cells", text))
    table = read_table(path, page.name, bounded_lines(path, page.open()), score, no_header_fix)
    return dataclasses.replace(table, notes=tuple(notes))


def sheets_with_header(path: Path, score: Score, sheet: str | None = None) -> list[str]:
    """Return the sheets that have a header and rows. Sheets of notes are used only if there are no others."""
    if not is_workbook(path):
        return []
    from warehouse.loaders.shared.workbook import read_pages

    found = []
    for page in read_pages(path, sheet):
        top = [names for line in itertools.islice(page.open(), HEADER_WITHIN + 1) if (names := _names(line))]
        if any(len(names) > 1 and score(names) for names in top[:-1]):
            found.append(page)
    return [page.name for page in [page for page in found if not page.is_notes] or found]


def read_table(path: Path, name: str | None, lines: Iterator[str], score: Score, no_header_fix: str) -> Sheet:
    """Like `read_sheet`, for the lines of the file or of its sheet `name`."""
    lines = map(composed, lines)
    top = list(itertools.islice(lines, HEADER_WITHIN))

    def rate(cells: list[str]) -> int:
        names = list(filter(None, cells))
        return score(names) if len(names) > 1 else 0

    separator = detect_separator(top, lambda cells: rate(cells) > 0) if name is None else ","
    top_cells = [_names(line, separator) for line in top]
    if not any(scores := list(map(rate, top_cells))):
        raise _no_header(path, name, top, top_cells, no_header_fix)
    # A data row or the header of a second table may score higher, so take the first line of the same width.
    width = len(top_cells[scores.index(max(scores))])
    index = next(i for i, cells in enumerate(top_cells) if scores[i] and len(cells) >= width)
    header_line = index + 1
    rows = csv.reader(itertools.chain(top[index:], lines), delimiter=separator, skipinitialspace=True)
    try:
        return dataclasses.replace(_read_rows(path, name, header_line, rows), title="".join(top[:index]))
    except csv.Error:
        place = where(path, name, header_line + rows.line_num - 1)
        raise InputError(f"{place} or before: {BAD_CELL}.", fix="Close or remove it.") from None


def _names(line: str, separator: str = ",") -> list[str]:
    return [composed(cell) for cell in split_line(line, separator) if cell]


def _no_header(path: Path, name: str | None, top: list[str], rows: list[list[str]], fix: str) -> InputError:
    if not any(map(str.strip, top)):
        return InputError(f"{path}, line 1: the file is empty.", fix="Export or copy it again.")
    if top[0].startswith("##fileformat=VCF"):
        return InputError(f"{path}, line 1: this is a VCF.", fix="End its name in .vcf or .vcf.gz.")

    index = next(i for i, names in enumerate(rows) if 2 * len(names) > max(map(len, rows)) or not any(rows))
    if len(rows[index]) < 2 and name is None:
        fix = "Separate the columns by commas, tabs or semicolons."
    shown = ", ".join(rows[index][:30])[:400]
    return InputError(
        f"{where(path, name, index + 1)}: a required column is missing. The columns are: {shown}.", fix=fix
    )


def _read_rows(path: Path, sheet: str | None, header_line: int, rows: "csv.Reader") -> Sheet:  # type: ignore[name-defined]
    def refuse(line: int, problem: str, fix: str) -> InputError:
        return InputError(f"{where(path, sheet, line)}: {problem}.", fix=fix)

    header = next(rows)
    names = [" ".join(name.split()) for name in header]
    while not names[-1]:
        names.pop()
    if names.count("location") == 2 and ",person,location,number" in ",".join(names):
        names[names.index("person") + 1] += "_"  # Field Book's GPS fix, beside the layout's own site
    width = len(names)
    if width > MAX_COLUMNS:
        raise refuse(header_line, f"{width:,} columns are past the limit of {MAX_COLUMNS:,}", "Split it.")
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise refuse(header_line, f"two columns are named {repeated[0]!r}", "Rename or remove one.")
    check_size(path, MAX_CELLS // width + header_line, f"{MAX_CELLS:,} cells")

    schema = {str(i): pl.String for i in range(width)}
    batches, batch, numbers = [], [], []
    usual_width = None  # the number of cells in a row, which some programs pad
    next_line = header_line + rows.line_num
    for row in rows:
        line, next_line = next_line, header_line + rows.line_num
        if row == header or not (row and (row[0].strip() or "".join(row).strip())):
            continue
        usual_width = usual_width or len(row)
        if sheet is not None and "".join(row[width:]).strip():
            raise refuse(line, "a cell lies beyond the last named column", "Name its column, or remove it.")
        if (
            len(row) < width
            or len(row) not in (usual_width, len(header), width)
            or "".join(row[width:]).strip()
        ):
            raise refuse(
                line,
                f"the row has {len(row)} cells, but the header has {width}",
                "Add or remove cells so that it matches, and put quotes around text that holds the "
                "separator. Remove notes and totals below the table.",
            )
        if next_line > line + 1 and any(cell.count(rows.dialect.delimiter) >= width - 1 for cell in row):
            raise refuse(
                line, "a quote is not closed, so the cell includes the next rows", "Close or remove it."
            )
        batch.append(row[:width])
        numbers.append(line)
        if len(batch) * width >= BATCH_CELLS:
            batches.append(pl.DataFrame(batch, schema, orient="row"))
            batch = []
    if not numbers:
        raise refuse(header_line, "the header has no rows below it", "Export or copy the file again.")
    cells = pl.concat([*batches, pl.DataFrame(batch, schema, orient="row")], rechunk=True)
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    columns = []
    for index, (name, column) in enumerate(zip(names, cells, strict=True)):
        # A first column without a name holds the row numbers that R and pandas write.
        if name:
            columns.append(column.alias(name))
        elif index and column.null_count() < len(column):
            raise refuse(header_line, f"column {index + 1} has values but no name", "Name or remove it.")
    lines = pl.Series("line", numbers)
    return Sheet(path, header_line, rows.dialect.delimiter, pl.DataFrame(columns), lines, sheet)
