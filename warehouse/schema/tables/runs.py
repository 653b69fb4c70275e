"""The record of runs."""

from __future__ import annotations

import datetime
from typing import Annotated


class OfRun:
    run_id: Annotated[int, "The run that stored this row, as in `runs`."]


class OfJointRun(OfRun):
    """A row of a result that belongs to no one trait, so that its view adds no column `trait`."""


class Run(OfRun):
    """One row per run of an analysis on a trait, including superseded runs."""

    analysis: Annotated[str, "The analysis, as in `warehouse run`."]
    name: Annotated[str, "Distinguishes results of one analysis and trait; `default` unless given."]
    trait: Annotated[str, "Name of the trait; empty if the result covers several traits or none."]
    options: Annotated[str, "Every option with the value used, as JSON."]
    given_options: Annotated[str, "The options given as flags or arguments, as JSON."]
    filters: Annotated[str, "The thresholds under [filters] at the time, as JSON."]
    inputs: Annotated[str, "Each table read, with the SHA-256 of its content, as JSON."]
    revision: Annotated[int, "Revision of the analysis; it rises when the same inputs give other numbers."]
    notes: Annotated[list[str], "The notes that the run reported."]
    note_records: Annotated[str, "The same notes as JSON, each with its level, code, text and source."]
    versions: Annotated[str, "Versions of warehouse, Python and the libraries used, as JSON."]
    run_at: Annotated[datetime.datetime, "When the run was stored, in UTC."]


class RunSource(OfRun):
    """One row per run and load whose data it used."""

    load_id: Annotated[int, "The load, as in `loads`."]


class RunLink(OfRun):
    """One row per run and result that it read, or exclusion or acceptance that changed its data."""

    upstream_run_id: Annotated[int, "The run whose result it read."]
    exclusion_id: Annotated[int, "The exclusion, as in `exclusions`."]
    acceptance_id: Annotated[int, "The acceptance, as in `acceptances`."]


class DroppedRun(OfRun):
    """One row per run whose result was dropped and not replaced."""

    dropped_at: Annotated[datetime.datetime, "When the result was dropped, in UTC."]


TABLES: dict[str, type] = {
    "runs": Run,
    "run_sources": RunSource,
    "run_links": RunLink,
    "dropped_runs": DroppedRun,
}
