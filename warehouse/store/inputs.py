"""Reads rows of the store as data frames, and records what an analysis has read."""

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from warehouse.notes import Note
from warehouse.store import provenance
from warehouse.store.catalog import Connection, literal

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Input:
    value: Any
    fingerprint: str
    load_ids: frozenset[int]
    run_ids: frozenset[int] = frozenset()
    exclusion_ids: frozenset[int] = frozenset()
    acceptance_ids: frozenset[int] = frozenset()
    notes: tuple[Note, ...] = ()  # what every run that reads it must report


def fingerprint_of(identity: object) -> str:
    return hashlib.sha256(provenance.as_json(identity).encode()).hexdigest()


def frame(connection: Connection, query: str) -> "pl.DataFrame":
    import polars as pl

    # A SELECT would be bound twice, to describe it and to run it. Binding takes a third of a small query.
    return pl.DataFrame(connection.sql(f"call query({literal(query)})"))


def rows_of_runs(connection: Connection, view: str, run_ids: list[int]) -> "pl.DataFrame":
    return frame(connection, f"from {view} where run_id in ({', '.join(map(str, run_ids))})")
