"""Stores results together with the record of how they were made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.schema.analysis import Result
from warehouse.store import provenance
from warehouse.store.draft import Draft
from warehouse.store.inputs import Input


@dataclass(frozen=True)
class Finished:
    trait: str
    result: Result
    reads: Mapping[str, Input]


def store_runs(draft: Draft, finished: list[Finished], shared: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Store one run per trait, and return their rows of `runs`. `shared` has the columns common to all."""
    runs = {draft.new_run_id(): run for run in finished}
    for table in finished[0].result.tables:
        frames = [run.result.tables[table].with_columns(run_id=run_id) for run_id, run in runs.items()]
        draft.append(table, pl.concat(frames))
    sources = {
        (run_id, i) for run_id, run in runs.items() for read in run.reads.values() for i in read.load_ids
    }
    draft.append("run_sources", pl.DataFrame(sorted(sources), ["run_id", "load_id"], orient="row"))
    circumstances = {
        "filters": provenance.as_json(vars(draft.filters)),
        "versions": provenance.versions(),
        "run_at": provenance.now(),
    }
    records = [
        {
            "run_id": run_id,
            "trait": run.trait,
            "inputs": provenance.as_json({key: read.fingerprint for key, read in run.reads.items()}),
            "notes": run.result.notes,
            **shared,
            **circumstances,
        }
        for run_id, run in runs.items()
    ]
    draft.append("runs", pl.DataFrame(records, schema_overrides={"notes": pl.List(pl.String)}))
    draft.define_written()
    return records
