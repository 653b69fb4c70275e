"""Finds the separator of delimited text and splits its lines. Every reader of tables uses this one rule."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence

SEPARATORS = ",\t;|"
QUOTED = re.compile(r'"[^"]*"')


def split_line(line: str, separator: str) -> list[str]:
    """Return the trimmed cells of a line, of which only the start is read if it is very long."""
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def detect_separator(
    lines: Sequence[str], is_header: Callable[[list[str]], bool] | None = None, *, allow_space: bool = False
) -> str:
    """Return the separator that splits the most of a file's first lines, into equal numbers of cells.

    This rule does not choose decimal commas or commas within cells, because the header has none. If the
    caller can recognise its header, a separator that produces such a header is preferred. With `allow_space`,
    a file in which most lines have no separator is split at spaces, as R and PLINK 1.9 write it.
    """
    unquoted = [QUOTED.sub("", line) if '"' in line else line for line in lines]
    widths = {mark: Counter(filter(None, (line.count(mark) for line in unquoted))) for mark in SEPARATORS}

    def rank(mark: str) -> tuple[bool, int, int]:
        has_header = is_header is not None and any(is_header(split_line(x, mark)) for x in lines if mark in x)
        n_equal, width = max(((n, width) for width, n in widths[mark].items()), default=(0, 0))
        return has_header, widths[mark].total() + n_equal, width

    best = max(SEPARATORS, key=rank)
    return " " if allow_space and 2 * widths[best].total() < len(lines) else best
