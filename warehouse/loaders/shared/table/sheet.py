"""Reads a CSV or TSV file, or a sheet of a workbook, as text cells, finding its header and separator."""

import csv
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.loaders.shared.ambiguity import AmbiguousError, Flags
from warehouse.loaders.shared.delimited import detect_separator, split_line
from warehouse.loaders.shared.row_names import has_row_names
from warehouse.loaders.shared.table.side_cells import filled_rows, table_width
from warehouse.loaders.shared.text import (
    BAD_CELL,
    HEADER_WITHIN,
    bounded_lines,
    check_size,
    is_workbook,
    open_text,
)
from warehouse.notes import Note, info, warning
from warehouse.text.spelling import composed

MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
BATCH_CELLS = 500_000


class NoHeaderError(InputError):
    """None of the first lines has the columns that are needed."""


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
    row_names: pl.Series | None = None  # a first column without a heading, as R and pandas write it

    def column(self, name: str) -> pl.Series:
        """Return a column's cells under a plain name, because polars treats `*` and `^a$` as patterns."""
        return self.cells.get_column(name).alias("cell")

    def examples(self, name: str) -> list[str]:
        """Return the first few different values of a column, shortened for display."""
        values = self.column(name).drop_nulls().unique(maintain_order=True).head(3)
        return [value if len(value) <= 24 else f"{value[:21]}..." for value in values]

    def error(self, line: int, problem: str, fix: str) -> InputError:
        return InputError(f"{where(self.path, self.name, line)}: {problem}.", fix=fix)

    def doubt(
        self, problem: str, readings: Mapping[str, Flags], fix: str = "", line: int | None = None
    ) -> AmbiguousError:
        """Return an error that asks which of the readings is true. By default it is about the header."""
        message = f"{where(self.path, self.name, line or self.header_line)}: {problem}."
        return AmbiguousError(message, readings, fix, self.path)

    def filter(self, is_kept: pl.Series) -> "Sheet":
        cells = pl.DataFrame([column.filter(is_kept) for column in self.cells])
        row_names = None if self.row_names is None else self.row_names.filter(is_kept)
        return dataclasses.replace(self, cells=cells, lines=self.lines.filter(is_kept), row_names=row_names)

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
        readings = {f"Only the sheet {name!r} is wanted": {"sheet": name} for name in names[:12]}
        raise AmbiguousError(
            f"{path}: the data could be on the sheets {listing(map(repr, names), 12)}.",
            {"Each sheet is a trial": {"sheet": "*"}} | readings if sheet is None else readings,
            "Load each with --sheet NAME.",
            path,
        )
    if not is_workbook(path):
        with open_text(path) as file:
            table = read_table(path, None, bounded_lines(path, file), score, no_header_fix)
        if file.encoding != "cp1252":
            return table
        text = "The file is not UTF-8, so it is read as Windows-1252. Check the names that have accents."
        return dataclasses.replace(table, notes=(info("windows_text", text), *table.notes))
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
    return dataclasses.replace(table, notes=(*notes, *table.notes))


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
    if name is None and not any(rate(_names(line, separator)) for line in top):
        spaced = detect_separator([line for line in top if line.strip()], allow_space=True)
        separator = spaced if any(rate(_names(line, spaced)) for line in top) else separator
    top_cells = [_names(line, separator) for line in top]
    if not any(scores := list(map(rate, top_cells))):
        raise _no_header(path, name, top, top_cells, no_header_fix)
    # A data row or the header of a second table may score higher, so take the first line of the same width.
    width = len(top_cells[scores.index(max(scores))])

    def lacks_one_heading(index: int) -> bool:
        return top[index].lstrip('"').startswith(separator) or has_row_names(
            top[index], top[index + 1 :], separator
        )

    index = next(
        i
        for i, cells in enumerate(top_cells)
        if scores[i] and (len(cells) >= width or (len(cells) == width - 1 and lacks_one_heading(i)))
    )
    header_line = index + 1
    if name is None and has_row_names(top[index], top[index + 1 :], separator):
        top[index] = f'""{separator}{top[index]}'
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
    return NoHeaderError(
        f"{where(path, name, index + 1)}: a required column is missing. The columns are: {shown}.", fix=fix
    )


def _by_column(cells: list[str], width: int) -> pl.Series:
    """Trim the cells of some rows, and order them by column. One series is quicker than one per column."""
    place, height = pl.int_range(len(cells)), max(len(cells) // width, 1)
    cell = pl.first().gather(place % height * width + place // height).str.strip_chars()
    return pl.Series("cell", cells, pl.String).to_frame().select(pl.when(cell != "").then(cell)).to_series()


def _joined_columns(batches: list[pl.Series], width: int) -> list[pl.Series]:
    heights = [len(batch) // width for batch in batches]
    columns = []
    for index in range(width):
        first, *others = (batch.slice(index * n, n) for batch, n in zip(batches, heights, strict=True))
        for other in others:
            first.append(other)
        columns.append(first.rechunk().alias(str(index)))
    return columns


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
    check_size(path, MAX_CELLS // width + header_line, f"{MAX_CELLS:,} cells")

    batches, batch, numbers = [], list[str](), []
    outer_lines = []  # those with cells beyond the last heading
    usual_width = None  # the number of cells in a row, which some programs pad
    next_line = header_line + rows.line_num
    for row in rows:
        line, next_line = next_line, header_line + rows.line_num
        if row == header or not (row and (row[0].strip() or "".join(row).strip())):
            continue
        usual_width = usual_width or len(row)
        if "".join(row[width:]).strip() and (sheet is not None or len(row) == len(header)):
            if row[width].strip() and all(names[names.index(next(filter(None, names))) :]):
                fix = "Name its column, or remove it."
                raise refuse(line, "a cell lies beyond the last named column", fix)
            outer_lines.append(line)
            row = row[:width]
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
        batch += row[:width]
        numbers.append(line)
        if len(batch) >= BATCH_CELLS:
            batches.append(_by_column(batch, width))
            batch = []
    if not numbers:
        raise refuse(header_line, "the header has no rows below it", "Export or copy the file again.")
    batches.append(_by_column(batch, width))
    columns = _joined_columns(batches, width)
    # Cells beyond the last heading count as two more columns: a gap, and a column without a heading.
    lines = pl.Series("line", numbers)
    outer = [lines.clear(len(lines)), lines.set(~lines.is_in(outer_lines), None)] if outer_lines else []
    n_columns = min(width, table_width([*names, *("" for _ in outer)], [*columns, *outer]))
    names, columns = names[:n_columns], columns[:n_columns]
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise refuse(header_line, f"two columns are named {repeated[0]!r}", "Rename or remove one.")
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        if index and not name and column.count():
            raise refuse(header_line, f"column {index + 1} has values but no name", "Name or remove it.")
    cells = pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True) if name])
    row_names = None if names[0] else columns[0]
    table = Sheet(path, header_line, rows.dialect.delimiter, cells, lines, sheet, row_names=row_names)
    if n_columns == width and not outer_lines:
        return table
    text = f"Left out the cells to the right of the table, whose last column is {cells.columns[-1]}."
    table = dataclasses.replace(table, notes=(warning("cells_beside_table", text),))
    if not (is_filled := filled_rows(columns)).any():
        raise refuse(header_line, "the header has no rows below it", "Export or copy the file again.")
    return table.filter(is_filled)
