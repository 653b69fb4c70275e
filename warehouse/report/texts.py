"""Describes stored results in words, through the `text.py` of their analysis."""

import functools
import json
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from warehouse.analytics import import_part
from warehouse.analytics.shared.text import Run, Tables
from warehouse.store.catalog import Connection
from warehouse.store.inputs import rows_of_runs


def run_of(record: Mapping[str, Any]) -> Run:
    """Convert a row of `runs` to what texts and plots need of it."""
    return Run(record["trait"], record["name"], json.loads(record["options"]), json.loads(record["filters"]))


def texts_of(analysis: str) -> ModuleType:
    return import_part(analysis, "text")


def tables_of(connection: Connection, run_ids: list[int]) -> Tables:
    return functools.cache(lambda view: rows_of_runs(connection, f"history.{view}", run_ids))


def summarize(connection: Connection, analysis: str, run_ids: list[int]) -> str:
    text: str = texts_of(analysis).summary(tables_of(connection, run_ids))
    return text
