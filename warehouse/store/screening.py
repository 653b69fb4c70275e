"""Turns a trait's screened plots into what an analysis reads, and the notes that its run reports."""

from dataclasses import dataclass

import polars as pl

from warehouse.errors import count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.suspects import WHOLE_TRIAL_KINDS, count_kinds
from warehouse.store.catalog import literal
from warehouse.store.draft import Draft

SCREENED = "screened_plot_values"
SCREENED_VIEW = f"stored.{SCREENED}"
MAX_OTHER_VALUES = 100_000  # of traits that a run screens only to store them
MAX_TRIALS_NAMED = 3
LEFT_OUT, LEVELLED = "suspect_values_left_out", "dates_levelled"  # codes of notes that the methods repeat
ADVICE = 'To list them: warehouse sql "from suspect_values". If they are right: warehouse accept'


@dataclass(frozen=True)
class Screened:
    rows: pl.DataFrame  # as in `plot_values`
    notes: tuple[Note, ...]
    acceptance_ids: frozenset[int]
    facts: object  # what the notes rest on, for a fingerprint that does not depend on their wording


def store_screening(draft: Draft, traits: list[str]) -> None:
    """Screen all traits once for later runs and queries, unless that is far more work than `traits` need."""
    if SCREENED not in draft.manifest.materialized and draft.manifest.tables.get("observations"):
        is_wanted = f"trait in ({', '.join(map(literal, traits))})"
        query = f"select count(*) filter ({is_wanted}), count(*) from stored.observations"
        ((n_wanted, n_all),) = draft.connection.execute(query).fetchall()
        if n_all - n_wanted <= max(n_wanted, MAX_OTHER_VALUES):
            draft.materialize(SCREENED, "trait")


def screen(trait: str, rows: pl.DataFrame) -> Screened:
    """`rows` are those of one trait in SCREENED_VIEW."""
    notes = []
    left_out = rows.select("trial", kind="left_out").drop_nulls("kind").explode("kind")
    if len(left_out):
        whole = left_out.filter(pl.col("kind").is_in(WHOLE_TRIAL_KINDS))["trial"].unique().sort()
        trials = f" ({listing(whole, MAX_TRIALS_NAMED)})" if len(whole) else ""
        values = count(len(left_out), "suspect value")
        text = f"Screening left out {values} of {trait}: {count_kinds(left_out['kind'])}{trials}."
        notes += [warning(LEFT_OUT, text), info("suspect_values_advice", ADVICE)]
    accepted = rows["acceptance_ids"].drop_nulls().explode().drop_nulls()
    if len(accepted):
        numbers = listing(accepted.unique().sort().cast(pl.String))
        text = f"Used {count(len(accepted), 'suspect value')} of {trait}, by acceptance {numbers}."
        notes.append(info("suspect_values_accepted", text))
    if rows["is_levelled"].any():
        n_trials = rows.filter("is_levelled")["trial"].n_unique()
        text = (
            f"The levels of the dates were removed from {trait} in {count(n_trials, 'trial')}, "
            "as the plots were measured on unequal dates."
        )
        notes.append(info(LEVELLED, text))
    used = rows.drop("left_out", "acceptance_ids", "is_levelled").drop_nulls("value")
    facts = [sorted(left_out["kind"].value_counts().rows()), sorted(set(accepted))]
    return Screened(used, tuple(notes), frozenset(accepted), facts)
