"""Checks that a file given with --join has a dataset to join."""

import difflib
from pathlib import Path

from warehouse.errors import UsageError, listing
from warehouse.loaders.shared.conditions import first_column
from warehouse.loaders.shared.paths import dataset_name
from warehouse.loaders.sources.listing import listed_files, source_name
from warehouse.notes import Note, info
from warehouse.store.draft import Draft
from warehouse.store.project import read_project


def has_batches(draft: Draft, dataset: str | None) -> bool:
    """Whether the dataset has a current file of genotypes."""
    if not draft.manifest.tables.get("datasets"):
        return False
    query = (
        "select 1 from stored.datasets inner join loads using (load_id) "
        "where dataset = ? and is_current and kind != 'merge'"
    )
    return bool(draft.connection.execute(query, [dataset]).fetchall())


def check_join(draft: Draft, path: Path, dataset: str) -> list[Note]:
    """Refuse a dataset name that seems omitted or mistyped. Return a note if the file starts the dataset."""
    if draft.connection.execute("select 1 from stored.datasets where dataset = ?", [dataset]).fetchall():
        return []
    source = source_name(draft.root, path)
    entries = [options for name, options in listed_files(read_project(draft.root)) if name == source]
    if all(options.get("dataset") != dataset for options in entries):
        known = first_column(draft.connection, "select dataset from datasets")
        start = "To start a new dataset, load its first file without --join."
        if dataset == dataset_name(path):
            choice = f"Choose among {listing(sorted(known), 25)}. " if known else ""
            problem = f"{path}: --join needs --dataset, with the name of an existing dataset."
            raise UsageError(problem, fix=choice + start)
        by_folded = {name.casefold(): name for name in known}
        if near := difflib.get_close_matches(dataset.casefold(), by_folded, 1):
            fix = f"Did you mean {by_folded[near[0]]!r}? {start}"
            raise UsageError(f"{path}: there is no dataset {dataset!r} to join.", fix=fix)
    return [info("dataset_started", f"There was no dataset {dataset} to join, so this file starts it.")]
