"""Stores results together with the record of how they were made."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.errors import listing
from warehouse.notes import Note, condense, notes_to_json
from warehouse.schema.input_keys import InputKey
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.inputs import Input, rows_of_runs

# Each column of `run_links`, and the field of Input that fills it.
LINKS = {"upstream_run_id": "run_ids", "exclusion_id": "exclusion_ids", "acceptance_id": "acceptance_ids"}


@dataclass(frozen=True)
class Finished:
    trait: str
    tables: Mapping[str, pl.DataFrame]
    notes: list[Note]
    reads: Mapping[InputKey, Input]


def store_runs(draft: Draft, finished: list[Finished], shared: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Store one run per trait, and return their rows of `runs`. `shared` has the columns common to all."""
    runs = {draft.new_run_id(): run for run in finished}
    frames = defaultdict(list)
    for run_id, run in runs.items():
        for table, rows in run.tables.items():
            if len(rows):
                frames[table].append(rows.with_columns(run_id=run_id))
    for table, parts in frames.items():
        rows = pl.concat([part.select(parts[0].columns) for part in parts], how="vertical_relaxed")
        draft.append(table, rows.cast({pl.Null: pl.String}))
    sources = {(n, i) for n, run in runs.items() for read in run.reads.values() for i in read.load_ids}
    draft.append("run_sources", pl.DataFrame(sorted(sources), ["run_id", "load_id"], orient="row"))
    links = [
        {"run_id": run_id, column: number}
        for run_id, run in runs.items()
        for column, field in LINKS.items()
        for number in sorted({number for read in run.reads.values() for number in getattr(read, field)})
    ]
    draft.append("run_links", pl.DataFrame(links, dict.fromkeys(["run_id", *LINKS], pl.Int64)))
    circumstances = {
        "filters": provenance.as_json(vars(draft.filters)),
        "versions": provenance.versions(),
        "run_at": provenance.now(),
    }
    records = [
        {
            "run_id": run_id,
            "trait": run.trait,
            "inputs": provenance.as_json({key.encode(): read.fingerprint for key, read in run.reads.items()}),
            "notes": [str(note) for note in condense(run.notes)],
            "note_records": notes_to_json(run.notes),
            **shared,
            **circumstances,
        }
        for run_id, run in runs.items()
    ]
    draft.append("runs", pl.DataFrame(records, schema_overrides={"notes": pl.List(pl.String)}))
    draft.define_written()
    return records


def origin_changes(connection: Connection, run_id: int, reads: Iterable[Input]) -> list[str]:
    """Describe how the files, exclusions and acceptances behind the inputs have changed since a run."""
    reads, links = list(reads), rows_of_runs(connection, "stored.run_links", [run_id])
    loads = {number for read in reads for number in read.load_ids}
    exclusions = {number for read in reads for number in read.exclusion_ids}
    acceptances = {number for read in reads for number in read.acceptance_ids}
    loads_then = set(rows_of_runs(connection, "stored.run_sources", [run_id])["load_id"].drop_nulls())
    exclusions_then = set(links["exclusion_id"].drop_nulls())
    acceptances_then = set(links["acceptance_id"].drop_nulls())
    query = "select load_id, source from stored.loads where kind not in ('merge', 'imputation')"
    names = dict(connection.execute(query).fetchall())
    new, gone = ({names[n] for n in ids if n in names} for ids in (loads - loads_then, loads_then - loads))
    changes: dict[str, Any] = {
        "new": new - gone,
        "corrected": new & gone,
        "no longer": gone - new,
        "new exclusion": exclusions - exclusions_then,
        "restored exclusion": exclusions_then - exclusions,
        "new acceptance": acceptances - acceptances_then,
        "acceptance no longer applies": acceptances_then - acceptances,
    }
    return [f"{word}: {listing(sorted(items), 3)}" for word, items in changes.items() if items]
