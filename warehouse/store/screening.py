"""Turns a trait's screened plots into what an analysis reads, and the notes that its run reports."""

import re
from dataclasses import dataclass

import polars as pl

from warehouse.errors import count, listing
from warehouse.schema.suspects import WHOLE_TRIAL_KINDS, count_kinds

SCREENED_VIEW = "stored.screened_plot_values"
MAX_TRIALS_NAMED = 3
LEFT_OUT = re.compile(r"Warning: left out (.+ suspect value.+)\. See the view")  # the note, for the methods


@dataclass(frozen=True)
class Screened:
    rows: pl.DataFrame  # as in `plot_values`
    notes: tuple[str, ...]
    acceptance_ids: frozenset[int]
    facts: object  # what the notes rest on, for a fingerprint that does not depend on their wording


def screen(trait: str, rows: pl.DataFrame) -> Screened:
    """`rows` are those of one trait in SCREENED_VIEW."""
    notes = []
    left_out = rows.select("trial", kind="left_out").drop_nulls("kind").explode("kind")
    if len(left_out):
        whole = left_out.filter(pl.col("kind").is_in(WHOLE_TRIAL_KINDS))["trial"].unique().sort()
        trials = f" ({listing(whole, MAX_TRIALS_NAMED)})" if len(whole) else ""
        notes.append(
            f"Warning: left out {count(len(left_out), 'suspect value')} of {trait}: "
            f"{count_kinds(left_out['kind'])}{trials}. See the view `suspect_values`, and `warehouse accept`."
        )
    accepted = rows["acceptance_ids"].drop_nulls().explode().drop_nulls()
    if len(accepted):
        numbers = listing(accepted.unique().sort().cast(pl.String))
        notes.append(f"Used {count(len(accepted), 'suspect value')} of {trait}, by acceptance {numbers}.")
    if rows["is_levelled"].any():
        n_trials = rows.filter("is_levelled")["trial"].n_unique()
        notes.append(
            f"Removed the levels of the dates from {trait} in {count(n_trials, 'trial')}, "
            "as the plots were measured on unequal dates."
        )
    used = rows.drop("left_out", "acceptance_ids", "is_levelled").drop_nulls("value")
    facts = [sorted(left_out["kind"].value_counts().rows()), sorted(set(accepted))]
    return Screened(used, tuple(notes), frozenset(accepted), facts)
