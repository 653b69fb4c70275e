"""Stores a table with a row per trial."""

from pathlib import Path

from warehouse.errors import count, listing
from warehouse.loaders import Request
from warehouse.loaders.shared.conditions import first_column
from warehouse.loaders.shared.table.design import TRIAL
from warehouse.loaders.trials.parse import read_trials
from warehouse.notes import Note, info
from warehouse.schema.table_options import TableOptions
from warehouse.store.draft import Draft


def store_file(draft: Draft, load_id: int, path: Path, options: TableOptions, _: Request) -> list[Note]:
    facts, notes = read_trials(path, options)
    draft.append("trial_attributes", facts, load_id=load_id)
    attributes = listing(facts["attribute"].unique(maintain_order=True), 40) or "nothing"
    notes.insert(0, info("loaded", f"{count(facts.select(TRIAL).n_unique(), 'trial')}, with {attributes}."))
    query = """
        select distinct trial_name from stored.trial_attributes as facts
        where load_id = ? and not exists (
            from stored.named_trials as trials
            where lower(trials.trial_name) = lower(facts.trial_name)
                and coalesce(lower(trials.location) = lower(facts.location), true)
                and coalesce(trials.year = facts.year, true)
        )
        order by all
    """
    if waiting := first_column(draft.connection, query, load_id):
        text = f"No plots are loaded yet under the name, location and year of {listing(waiting)}."
        notes.append(info("trials_without_plots", text))
    return notes
