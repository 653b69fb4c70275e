"""Recognises the row names that R's `write.table` puts before each row, without a heading."""

import itertools
from collections.abc import Sequence

from warehouse.loaders.shared.delimited import split_line
from warehouse.loaders.shared.headers import ROLE_OF, key

# A column with one of these roles may count the rows, as R's row names do.
COUNTING_ROLES = (None, "plot", "plant", "row", "col")
MIN_COUNTED_ROWS = 4


def has_row_names(header: str, lines: Sequence[str], separator: str) -> bool:
    """Return whether each of the first lines starts with a cell that has no heading."""
    names = split_line(header.rstrip(" \r\n"), separator)
    lines = [line.rstrip(" \r\n") for line in lines if line.strip()]
    if not (lines and names and all(names)) or len(split_line(lines[0], separator)) != len(names) + 1:
        return False
    rows = [split_line(line, separator) for line in lines]
    firsts = [row[0] for row in rows]
    # The last line of a preview may be cut short.
    if any(len(row) != len(names) + 1 for row in rows[:-1]) or len({"", *firsts}) <= len(firsts):
        return False
    is_quoted = all(line.startswith('"') for line in lines)
    if any(row[-1] for row in rows):
        return is_quoted or separator != ","  # a decimal comma also adds a cell
    # Either the last column is empty, or each line ends in a separator.
    role = ROLE_OF.get(key(names[0]))
    if not _count_up(firsts) or role in COUNTING_ROLES:
        return is_quoted and _count_up(firsts) and not _quotes_numbers(lines, separator)
    if role == "accession":
        return all(any(map(str.isalpha, row[1])) for row in rows)
    return len(rows) >= MIN_COUNTED_ROWS


def has_row_numbers(header: str, lines: Sequence[str], separator: str) -> bool:
    """Return whether the row names only number the rows, while the first heading has a column of its own."""
    if not has_row_names(header, lines, separator):
        return False
    rows = [split_line(line, separator) for line in lines if line.strip()]
    is_named = key(split_line(header, separator)[0]) in ROLE_OF
    has_names = all(len(row) > 1 and row[1] != "NA" and any(map(str.isalpha, row[1])) for row in rows)
    return _count_up([row[0] for row in rows]) and (is_named or has_names)


def _count_up(cells: list[str]) -> bool:
    is_whole = all(cell.isdecimal() and len(cell) < 10 for cell in cells)
    return is_whole and all(int(one) < int(other) for one, other in itertools.pairwise(cells))


def _quotes_numbers(lines: list[str], separator: str) -> bool:
    """R leaves numbers without quotes. Other programs quote every cell."""
    return all(cell[:1] in ('"', "") for line in lines for cell in line.split(separator))
