"""Describes stored results in words, through the `text.py` of their analysis."""

import functools
import json
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import polars as pl

from warehouse.analytics import import_part
from warehouse.analytics.results import RESULTS
from warehouse.analytics.shared.text import Run, Tables
from warehouse.runs.records import recorded_options
from warehouse.schema.tables.runs import OfJointRun
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame, rows_of_runs

CURRENT_TABLES = ("checks", "traits")  # those of `tables_of` that can change after a run


def run_of(record: Mapping[str, Any]) -> Run:
    """Convert a row of `runs` to what texts and plots need of it."""
    return Run(record["trait"], record["name"], recorded_options(record), json.loads(record["filters"]))


def texts_of(analysis: str) -> ModuleType:
    return import_part(analysis, "text")


class StoredTables:
    """Reads the tables of runs. What they share is read once, so nothing may be written meanwhile."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def of(self, run_ids: list[int]) -> Tables:
        """Besides the runs' own tables, this gives the current `traits` and `checks`."""
        return functools.cache(functools.partial(self._read, run_ids))

    def _read(self, run_ids: list[int], view: str) -> pl.DataFrame:
        if view == "traits":
            return self._traits
        runs = self._runs.filter(pl.col("run_id").is_in(run_ids))
        if view == "checks":
            named = {name for names in runs["checks"].drop_nulls() for name in json.loads(names)}
            return pl.DataFrame({"accession": sorted(named | self._checks)}, {"accession": pl.String})
        # These are the rows of the schema `history`, whose views take four times as long.
        keys = ["name"] if issubclass(RESULTS[view], OfJointRun) else ["name", "trait"]
        rows = rows_of_runs(self._connection, f"stored.{view}", run_ids)
        rows = rows.join(runs.select("run_id", *keys), "run_id", maintain_order="left")
        return rows.select(*keys, pl.exclude(*keys, "run_id"), "run_id")

    @functools.cached_property
    def _runs(self) -> pl.DataFrame:
        query = "select run_id, name, trait, options ->> 'check' as checks from stored.runs"
        return frame(self._connection, query)

    @functools.cached_property
    def _traits(self) -> pl.DataFrame:
        return frame(self._connection, "from traits")

    @functools.cached_property
    def _checks(self) -> set[str]:
        return checks_of(self._connection)


def tables_of(connection: Connection, run_ids: list[int]) -> Tables:
    return StoredTables(connection).of(run_ids)


def checks_of(connection: Connection) -> set[str]:
    """Return the checks that a file marks, or that were named for the default BLUPs."""
    marked = "select accession from plots where is_check"
    named = "select accession from blups where is_check and name = 'default'"
    return set(frame(connection, f"{marked} union {named}")["accession"])


def summarize(connection: Connection, analysis: str, run_ids: list[int]) -> str:
    text: str = texts_of(analysis).summary(tables_of(connection, run_ids))
    return text
