"""Words about stored results. An analysis has a module of its name here, with these functions:

- `summary(tables)`: the headline figures and top rows that a run prints, for one or more traits.
- `methods(run, tables)`: a paragraph for a paper, and the references that it cites.
- `changes(before, after)`, if it has one: what moved between two runs, a sentence an item.
"""

import functools
import importlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import polars as pl

from warehouse.store.catalog import Connection
from warehouse.store.inputs import rows_of_runs
from warehouse.text.table import table

Tables = Callable[[str], pl.DataFrame]  # a result view's rows, by its name
Methods = tuple[str, list[str]]
TOP_ROWS = 10
MOST_TRAITS_IN_FULL = 3


@dataclass(frozen=True)
class Run:
    trait: str
    name: str
    options: Mapping[str, Any]
    filters: Mapping[str, Any]


def run_of(record: Mapping[str, Any]) -> Run:
    """Take a row of `runs`."""
    return Run(record["trait"], record["name"], json.loads(record["options"]), json.loads(record["filters"]))


def texts_of(analysis: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{analysis}")


def tables_of(connection: Connection, run_ids: list[int]) -> Tables:
    return functools.cache(lambda view: rows_of_runs(connection, f"history.{view}", run_ids))


def summarize(connection: Connection, analysis: str, run_ids: list[int]) -> str:
    text: str = texts_of(analysis).summary(tables_of(connection, run_ids))
    return text


def shown(rows: pl.DataFrame, *columns: str) -> str:
    return table(columns, rows.select(columns).rows())
