"""Helpers for the `text.py` of each analysis, which defines these functions:

- `summary(tables)`: the headline figures and top rows that a run prints, for one or more traits.
- `methods(run, tables)`: a paragraph for a paper, and the references that it cites.
- `changes(before, after)`, if it has one: what differs between two runs, as a list of sentences.
  Those that matter most are of the type `notes.Headline`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.text.table import table

Tables = Callable[[str], pl.DataFrame]  # a result view's rows, by its name
Methods = tuple[str, list[str]]
TOP_ROWS = 10
MAX_TRAITS_IN_FULL = 3


@dataclass(frozen=True)
class Run:
    trait: str
    name: str
    options: Mapping[str, Any]
    filters: Mapping[str, Any]


def shown(rows: pl.DataFrame, *columns: str) -> str:
    return table(columns, rows.select(columns).rows())


def shown_first(rows: pl.DataFrame, max_rows: int) -> str:
    """Format the first rows as a table, and say how many more there are."""
    text = shown(rows.head(max_rows), *rows.columns)
    return f"{text}\n... and {len(rows) - max_rows:,} more." if len(rows) > max_rows else text


def format_window(size: float) -> str:
    return f"{size / 1e6:g} Mb" if size >= 1e6 else f"{size / 1e3:g} kb"


def window_size(windows: pl.DataFrame) -> str:
    return format_window(windows["end_pos"][0] - windows["start_pos"][0] + 1)
