"""Streams a table whose rows have a few label cells, followed by one call per column."""

import csv
import io
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from warehouse.errors import InputError, line_error
from warehouse.loaders.genotypes.columns import FLAPJACK_HEADER
from warehouse.loaders.shared.delimited import SEPARATORS, detect_separator
from warehouse.loaders.shared.limits import MAX_LINE_BYTES, past_limit
from warehouse.loaders.shared.row_names import has_row_numbers
from warehouse.loaders.shared.text import BAD_CELL, HEADER_WITHIN, PADDING, bounded_lines, open_text
from warehouse.notes import Note, info

BLOCK_CHARACTERS = 2**21
MAX_COLUMNS = 10_000_000  # a matrix may have a column per marker
TOP_CHARACTERS = 2**24  # the search for the header ends early once three or more lines hold this much
# Common two-character cells are replaced by a control byte, so that all cells of a block have one width.
SHORTENED = {"NA": "\x01", "-1": "\x02"}
BYTE_TEXTS = ["", *SHORTENED, *map(chr, range(1 + len(SHORTENED), 128))]


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    number: int
    cells: list[str]  # trimmed, and without empty ones at the end


@dataclass(frozen=True)
class Cells:
    """A block of rows. Each distinct text among the calls is stored and decoded only once."""

    path: Path
    numbers: list[int]
    labels: list[list[str]]
    columns: list[str]
    codes: NDArray[Any]  # (rows, columns) indices into `texts`
    texts: list[str]

    def error(self, row: int, problem: str, fix: str) -> InputError:
        return line_error(self.path, self.numbers[row], problem, fix)

    def decode(
        self, meaning: Callable[[str], int | None], dtype: Any, expected: str, fix: str
    ) -> NDArray[Any]:
        """Apply `meaning` to each call. Refuse a call for which it gives None."""
        unknown = np.iinfo(dtype).max - 1
        meanings = [meaning(text.strip()) for text in self.texts]
        values = np.array([unknown if m is None else m for m in meanings], dtype).take(self.codes)
        if (is_unknown := values == unknown).any():
            row, column = np.argwhere(is_unknown)[0]
            cell = self.texts[self.codes[row, column]][:50]
            raise self.error(row, f"{self.columns[column]} has {cell!r}, which is not {expected}", fix)
        return values


@dataclass(frozen=True)
class Grid:
    path: Path
    separator: str
    top: list[Row]  # the first rows that are not empty
    lines: Iterator[Line]  # all lines that are not empty
    is_flapjack: bool = False

    def error(self, line: int, problem: str, fix: str) -> InputError:
        return line_error(self.path, line, problem, fix)

    def rows(self, below: int = 0) -> Iterator[Row]:
        return (_row(self.path, line, self.separator) for line in self.lines if line.number > below)

    def with_columns_moved(self, start: int, stop: int, before: int) -> "Grid":
        """Return the grid with the columns `start:stop` moved to the right, up to the column `before`."""

        def moved(cells: list[str]) -> list[str]:
            return [*cells[:start], *cells[stop:before], *cells[start:stop], *cells[before:]]

        def rewritten(line: Line) -> Line:
            if '"' not in line.text:
                return Line(line.number, self.separator.join(moved(line.text.split(self.separator, before))))
            text = io.StringIO()
            cells = moved(cells_of(self.path, line, self.separator))
            csv.writer(text, delimiter=self.separator, lineterminator="").writerow(cells)
            return Line(line.number, text.getvalue())

        top = [Row(number, moved(cells)) for number, cells in self.top]
        return replace(self, top=top, lines=map(rewritten, self.lines))

    def blocks(self, below: int) -> Iterator[list[Line]]:
        """Yield blocks of the lines after line `below`. Their lengths are even, so no row pair is split."""
        block: list[Line] = []
        size = 0
        for line in self.lines:
            if line.number > below:
                if size >= BLOCK_CHARACTERS and len(block) % 2 == 0:
                    yield block
                    block, size = [], 0
                block.append(line)
                size += len(line.text)
        if not block:
            raise self.error(below, "the header has no rows below it", "Export or copy the file again.")
        yield block

    def split(self, lines: list[Line], n_labels: int, columns: list[str]) -> Cells:
        mark, width = self.separator, len(columns)
        labels, tails = [], []
        for line in lines:
            if '"' in line.text or (mark == " " and "  " in line.text):
                cells = cells_of(self.path, line, mark)
                calls = [cell.replace(",", ".") for cell in cells[n_labels:]]  # "1,5" must stay one cell
                cells[n_labels:] = [mark.join(calls)] if calls else []
            else:
                cells = line.text.split(mark, n_labels)
            if len(cells) <= n_labels:
                raise self.ragged(line.number, len(cells), n_labels + width)
            tails.append(cells.pop())
            labels.append(cells)
        codes, texts = _narrow_codes(tails, mark, width), BYTE_TEXTS
        if codes is None:
            for row, tail in enumerate(tails):
                if spare := tail.count(mark) + 1 - width:
                    tails[row], *rest = tail.rsplit(mark, spare)
                    if spare < 0 or "".join(rest).strip():
                        raise self.ragged(lines[row].number, n_labels + width + spare, n_labels + width)
            encoded = pc.split_pattern(pa.array(tails), mark).flatten().dictionary_encode()
            codes, texts = encoded.indices.to_numpy().reshape(-1, width), encoded.dictionary.to_pylist()
        return Cells(self.path, [line.number for line in lines], labels, columns, codes, texts)

    def ragged(self, line: int, found: int, width: int) -> InputError:
        fix = "Correct the row, or copy the file again if it is cut off. Remove notes below the table."
        return self.error(line, f"the row has {found:,} cells, but the header has {width:,}", fix)

    def names(self, header: Row, start: int) -> list[str]:
        """Return the names of the columns of calls."""
        names = header.cells[start:]
        if not names:
            raise self.error(header.number, "there is no column of calls", "Export the file again.")
        if "" in names:
            problem = f"column {start + names.index('') + 1} has no name"
            raise self.error(header.number, problem, "Name or remove it.")
        return names


@contextmanager
def open_grid(
    path: Path, sheet: str | None = None, progress: Callable[[float], None] = lambda share: None
) -> Iterator[Grid]:
    with open_text(path, sheet) as file:
        lines: Iterator[Line] = _lines(path, file, progress)
        first = list(itertools.islice(lines, 1))
        is_flapjack = any(FLAPJACK_HEADER.match(line.text) for line in first)
        lines = itertools.dropwhile(
            lambda line: is_flapjack and line.text.lstrip('"').startswith("#"), itertools.chain(first, lines)
        )
        top: list[Line] = []
        for line in itertools.islice(lines, HEADER_WITHIN):
            top.append(line)
            if len(top) >= 3 and sum(len(kept.text) for kept in top) > TOP_CHARACTERS:
                break
        if not top:
            raise line_error(path, 1, "the file is empty", "Export or copy it again.")
        mark = detect_separator([line.text for line in top], allow_space=True)
        if has_row_numbers(top[0].text, [line.text for line in top[1:]], mark):
            top[1:] = [_without_first_cell(line, mark) for line in top[1:]]
            lines = (_without_first_cell(line, mark) for line in lines)
        rows = [_row(path, line, mark) for line in top]
        yield Grid(path, mark, rows, itertools.chain(top, lines), is_flapjack)


def describe_summary_row(line: int) -> Note:
    return info("summary_row", f"Left out line {line}, which is a summary of the rows above it.")


def _without_first_cell(line: Line, mark: str) -> Line:
    return Line(line.number, line.text.partition(mark)[2])


def _lines(path: Path, file: TextIO, progress: Callable[[float], None]) -> Iterator[Line]:
    size, unreported = path.stat().st_size, 0
    for number, text in enumerate(bounded_lines(path, file, MAX_LINE_BYTES), 1):
        if len(text) > MAX_COLUMNS and max(map(text.count, SEPARATORS + " ")) >= MAX_COLUMNS:
            raise past_limit(f"{path}, line {number}", "the row", f"{MAX_COLUMNS:,} columns")
        if text.lstrip(PADDING + "\n"):
            yield Line(number, text.rstrip("\r\n").strip(" "))
        unreported += len(text)
        if unreported >= BLOCK_CHARACTERS and not isinstance(file, io.StringIO):
            progress(os.lseek(file.fileno(), 0, os.SEEK_CUR) / size)
            unreported = 0


def cells_of(path: Path, line: Line, mark: str) -> list[str]:
    try:
        return next(csv.reader([line.text], delimiter=mark, skipinitialspace=True))
    except csv.Error:
        raise line_error(path, line.number, BAD_CELL, "Close or remove it.") from None


def _row(path: Path, line: Line, mark: str) -> Row:
    cells = [cell.strip() for cell in cells_of(path, line, mark)]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return Row(line.number, cells)


def _narrow_codes(tails: list[str], mark: str, width: int) -> NDArray[np.uint8] | None:
    """Return the calls' bytes if every row has `width` calls of one character, as nearly all files do."""
    text, size = "\n".join([*tails, ""]), 2 * width * len(tails)
    for long, short in SHORTENED.items():
        if len(text) > size:
            text = text.replace(long, short)
    if len(text) != size or not text.isascii():
        return None
    pairs = np.frombuffer(text.encode(), "<u2").reshape(len(tails), width)
    codes, marks = pairs.astype(np.uint8), pairs >> 8
    is_regular = (marks[:, :-1] == ord(mark)).all() and (marks[:, -1] == ord("\n")).all()
    return codes if is_regular and not (codes == ord(mark)).any() else None
