"""Describes how a ranking or a list of accessions has changed between two runs."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS
from warehouse.analytics.shared.text.rankings import best_first, end_of
from warehouse.errors import count, listing
from warehouse.notes import Headline


def rank_changes(
    before: pl.DataFrame, after: pl.DataFrame, column: str, better: str | None = None
) -> list[str]:
    """Rank 1 is the best value. Without a direction it is the highest, and both ends are reported.

    Groups of trials that share no accession have no common ranking, so only the largest is followed.
    """
    if "trial_group" in after.columns and after["trial_group"].n_unique() > 1:
        largest = after.filter(trial_group=1).drop("trial_group")
        apart = after.join(largest, "accession", "anti")
        lines = rank_changes(before.join(apart, "accession", "anti"), largest, column, better)
        return [*lines, "These ranks are within the largest group of connected trials."]
    old, new = (rows.select("accession", value=pl.col(column).round_sig_figs(9)) for rows in (before, after))
    rank, new_rank = (
        pl.col(name).rank("min", descending=better != "lower").cast(pl.Int64)
        for name in ("value", "value_right")
    )
    both = old.join(new, "accession").with_columns(was=rank, now=new_rank)
    moved = both.filter(pl.col("was") != pl.col("now"))
    lines = [f"No rank changed among the {count(len(both), 'accession')} in both results."]
    if len(moved):
        largest = moved.sort((pl.col("was") - pl.col("now")).abs(), "accession", descending=[True, False])
        moves = [f"{row['accession']} {row['was']} to {row['now']}" for row in largest.head(3).to_dicts()]
        lines = [f"{len(moved):,} of {count(len(both), 'accession')} changed rank; most: {', '.join(moves)}."]
    added, removed = new.join(old, "accession", "anti"), old.join(new, "accession", "anti")
    for word, rows in (("New", added), ("Gone", removed)):
        if len(rows):
            lines.append(f"{word}: {count(len(rows), 'accession')} ({listing(rows['accession'].sort(), 3)}).")
    for way in [better] if better else ["higher", "lower"]:
        end = end_of(way).lower()
        was, now = (best_first(rows, "value", way)["accession"][:TOP_ROWS].to_list() for rows in (old, new))
        entered, left = [name for name in now if name not in was], [name for name in was if name not in now]
        if entered and left:
            lines.append(
                Headline(f"Into the {TOP_ROWS} {end}: {', '.join(entered)}. Out: {', '.join(left)}.")
            )
    return lines


def moves(what: str, old: pl.DataFrame, new: pl.DataFrame) -> str:
    """Say which accessions a list has gained and lost."""
    then, now = set(old["accession"]), set(new["accession"])
    changed = {"gains": now - then, "loses": then - now}
    parts = [f"{verb} {listing(sorted(names))}" for verb, names in changed.items() if names]
    return Headline(f"The {what} {', and '.join(parts)}.") if parts else f"The {what} is the same."
