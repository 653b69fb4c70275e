"""Describes stored results in words, through the `text.py` of their analysis."""

import functools
import json
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import polars as pl

from warehouse.analytics import import_part
from warehouse.analytics.shared.text import Run, Tables
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame, rows_of_runs


def run_of(record: Mapping[str, Any]) -> Run:
    """Convert a row of `runs` to what texts and plots need of it."""
    return Run(record["trait"], record["name"], json.loads(record["options"]), json.loads(record["filters"]))


def texts_of(analysis: str) -> ModuleType:
    return import_part(analysis, "text")


def tables_of(connection: Connection, run_ids: list[int]) -> Tables:
    """Besides the runs' own tables, this gives the current `traits`, and the accessions that are `checks`."""

    @functools.cache
    def tables(view: str) -> pl.DataFrame:
        if view == "traits":
            return frame(connection, "from traits")
        if view == "checks":
            runs = rows_of_runs(connection, "stored.runs", run_ids)
            named = {name for options in runs["options"] for name in json.loads(options).get("check", ())}
            return pl.DataFrame(
                {"accession": sorted(named | checks_of(connection))}, {"accession": pl.String}
            )
        return rows_of_runs(connection, f"history.{view}", run_ids)

    return tables


def checks_of(connection: Connection) -> set[str]:
    """Return the checks that a file marks, or that were named for the default BLUPs."""
    marked = "select accession from plots where is_check"
    named = "select accession from blups where is_check and name = 'default'"
    return set(frame(connection, f"{marked} union {named}")["accession"])


def summarize(connection: Connection, analysis: str, run_ids: list[int]) -> str:
    text: str = texts_of(analysis).summary(tables_of(connection, run_ids))
    return text
