"""Prints the views and their columns, wrapped to the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

from warehouse.commands.browsing import Overview
from warehouse.errors import count
from warehouse.store.views import Column, View
from warehouse.text.table import printable, table

MIN_WIDTH = 30


def print_views(overview: Overview, how_to_see_all: str) -> None:
    for heading, views in overview.sections.items():
        rows = [(view.view, view.description) for view in views]
        print(_wrapped((heading, "description"), rows), end="\n\n")
    if overview.n_hidden:
        print(f"Not shown: {count(overview.n_hidden, 'empty view')} of results. To see all: {how_to_see_all}")
    print("The views of results show current runs. history.VIEW, such as history.blups, has all runs.")


def print_columns(view: View, columns: list[Column]) -> None:
    heading = printable(f"{view.view}: {view.description}" if view.description else view.view)
    print(textwrap.fill(heading, _width()), end="\n\n")
    print(_wrapped(Column._fields, columns))


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def _wrapped(names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Lay out a table and wrap its last column."""
    taken = sum(max(len(row[index]) for row in [names, *rows]) + 2 for index in range(len(names) - 1))
    lines = []
    for *keys, text in rows:
        first, *rest = textwrap.wrap(text, max(_width() - taken, MIN_WIDTH)) or [""]
        lines += [[*keys, first], *([*[""] * len(keys), line] for line in rest)]
    return table(names, lines)
