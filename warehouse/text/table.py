"""Lays out rows as an aligned table of plain text."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def table(columns: Sequence[str], rows: Sequence[Sequence[Any]], *, digits: int = 4, null: str = "-") -> str:
    cells = [list(map(printable, columns)), *([_cell(value, digits, null) for value in row] for row in rows)]
    layouts = []
    for index in range(len(columns)):
        is_number = any(type(row[index]) in (int, float, Decimal) for row in rows)
        layouts.append((str.rjust if is_number else str.ljust, max(_width(row[index]) for row in cells)))
    cells.insert(1, ["-" * width for _, width in layouts])
    lines = (
        (pad(cell, width + len(cell) - _width(cell)) for cell, (pad, width) in zip(row, layouts, strict=True))
        for row in cells
    )
    return "\n".join("  ".join(line).rstrip() for line in lines)


def printable(text: str) -> str:
    """Escape control characters, so that a name cannot break a table or control the terminal."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def _width(text: str) -> int:
    """Return the columns that text takes on a terminal: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _cell(value: Any, digits: int, null: str) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    if isinstance(value, bool):
        return str(value).lower()
    return null if value is None else printable(str(value))
