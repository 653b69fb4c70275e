"""Decides each candidate's fate from its merit and its levels, and words the reason."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.selection.advance.comparisons import chance
from warehouse.analytics.selection.advance.inputs import Options
from warehouse.analytics.shared.selection.levels import Limit, in_units, level_to_relax, missed_by_own_plots
from warehouse.analytics.shared.selection.merit import best_first
from warehouse.analytics.shared.selection.values import Trait
from warehouse.errors import listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, warning

DEFAULT_SHARE = 0.2
CUTS_TRIED = 100_000
MIN_CHANCE_TO_RETEST = 0.1  # or half of the average chance, if that is lower
MIN_SHARE_MEASURED = 0.5  # of the index's weight, for a candidate to advance


@dataclass(frozen=True)
class Cut:
    """The merit that a candidate must reach, and what sets it."""

    merit: float
    words: str


def with_lacking(rows: pl.DataFrame, traits: list[Trait]) -> pl.DataFrame:
    """Add `lacking` to rows from `with_merit`: the missing traits that keep a candidate from advancing."""
    lacks_most = pl.col("share_measured") < MIN_SHARE_MEASURED
    names = [
        pl.when(pl.col(str(i)).is_null() & (lacks_most | bool(trait.goal.levels))).then(pl.lit(trait.name))
        for i, trait in enumerate(traits)
        if trait.weight or trait.goal.levels
    ]
    return rows.with_columns(lacking=pl.concat_list(names).list.drop_nulls())


def decide(
    options: Options,
    rows: pl.DataFrame,
    comparisons: pl.DataFrame,
    limits: list[Limit],
    notes: list[Note],
    *,
    has_checks: bool,
) -> pl.DataFrame:
    """Add `rank`, `decision`, `reason` and `p_deserving` to merits that count from the checks."""
    rows = best_first(rows).with_columns(rank=pl.int_range(1, pl.len() + 1))
    means = _by_limit(rows, comparisons, limits, "adjusted_mean")
    is_missed = np.array([limit.margins(row) < 0 for limit, row in zip(limits, means, strict=True)], bool)
    is_missed = is_missed.reshape(means.shape)
    disputes = missed_by_own_plots(limits)
    is_unjudged = ((rows["lacking"].list.len() > 0) | rows["accession"].is_in(list(disputes))).to_numpy()
    merit, is_culled = rows["merit"].to_numpy(), is_missed.any(axis=0)
    is_eligible, target = ~is_culled & ~is_unjudged, options.keep or math.ceil(DEFAULT_SHARE * len(rows))

    has_quota, floor = bool(options.keep or not limits), -np.inf
    # Desired gains count from the candidates, so their weights cannot judge a check.
    if not (options.keep or limits or options.gain) and has_checks:
        floor = 0.0
    cut = Cut(floor, "the mean of the checks")
    if has_quota and is_eligible.sum() > target and (last := merit[is_eligible][target - 1]) >= floor:
        cut = Cut(last, f"the last of the {target:,} that advance")
    is_advanced = is_eligible & (merit >= cut.merit)
    if has_quota:
        is_advanced &= np.cumsum(is_advanced) <= target  # ties
    if limits and is_eligible.sum() < (wanted := min(options.keep or 1, len(rows))):
        some = f"Only {is_eligible.sum():,}" if is_eligible.any() else "None"
        text = f"{some} of the {len(rows):,} candidates are known to meet every level."
        judged = means[:, ~is_unjudged | np.isnan(means).any(axis=0)]  # the advice counts those with NaN
        notes.append(warning("levels_not_met", f"{text} {level_to_relax(limits, judged.T, wanted)}"))
    elif is_eligible.any() and not is_advanced.any():
        text = "No candidate is known to beat the checks on the index. To advance the best, give --keep."
        notes.append(warning("none_advanced", text))

    # A candidate that lacks a required trait is as likely to meet its levels as the average candidate.
    p_levels = _by_limit(rows, comparisons, [*{x.trait.name: x for x in limits}.values()], "p_level")
    p_levels = np.where(np.isnan(p_levels), np.nanmean(p_levels, axis=1, keepdims=True), p_levels)
    p_levels, se = p_levels.prod(axis=0), rows["merit_se"].to_numpy()
    true_cut = max(floor, _true_cut(merit, se, p_levels, target) if has_quota else -np.inf)
    p_deserving = p_levels * chance(merit - true_cut, se)
    has_a_chance = p_deserving >= min(MIN_CHANCE_TO_RETEST, target / len(rows) / 2)
    awaits_data = is_unjudged & ~is_culled & (has_a_chance | (merit >= cut.merit))
    near = np.flatnonzero(~is_advanced & ~awaits_data & has_a_chance)
    near = near[np.argsort(-p_deserving[near].round(10), kind="stable")]
    is_retested = awaits_data.copy()
    is_retested[near[: target if options.retest is None else options.retest]] = True
    decisions = np.select([is_advanced, is_retested], ["advance", "retest"], "drop")
    p_deserving[awaits_data] = np.nan
    rows = rows.with_columns(
        decision=decisions,
        p_deserving=pl.Series(p_deserving, nan_to_null=True),
        has_a_chance=has_a_chance,
        dispute=pl.Series(map(disputes.get, rows["accession"]), dtype=pl.String),
    )
    percents = _by_limit(rows, comparisons, limits, "percent_of_checks")
    reasons = []
    for i, row in enumerate(rows.iter_rows(named=True)):
        misses = [_miss(limits[j], means[j, i], percents[j, i]) for j in np.flatnonzero(is_missed[:, i])]
        reasons.append(_reason(row, len(rows), misses, cut, has_levels=bool(limits)))
    return rows.with_columns(reason=pl.Series(reasons, dtype=pl.String))


def _true_cut(merit: Floats, se: Floats, p_levels: Floats, places: int) -> float:
    """Return the true merit that is expected to fill the places.

    True values vary more than their predictions, so it lies above the predicted merit of the last to advance.
    """
    cuts = np.linspace((merit - 6 * se).min(), (merit + 6 * se).max(), CUTS_TRIED)
    first = bisect_left(cuts, True, key=lambda cut: float(p_levels @ chance(merit - cut, se)) <= places)
    return float(cuts[min(first, CUTS_TRIED - 1)]) if first else -np.inf


def _by_limit(rows: pl.DataFrame, comparisons: pl.DataFrame, limits: list[Limit], column: str) -> Any:
    """Return a column of the comparisons as (limits, candidates). It is NaN where one lacks the trait."""
    names = rows.select("accession")
    found = [
        names.join(comparisons.filter(trait=limit.trait.name), "accession", "left", maintain_order="left")[
            column
        ]
        for limit in limits
    ]
    return np.array([values.to_numpy() for values in found]).reshape(len(limits), len(rows))


def _miss(limit: Limit, mean: float, percent: float) -> str:
    """Give the value with enough digits to show that it misses the level."""
    level = limit.level
    is_share = level.is_share and not np.isnan(percent)
    number = percent if is_share else float(in_units(np.array(mean), limit.trait))
    texts = (f"{number:.{digits}g}" for digits in range(3, 10))
    text = next((text for text in texts if float(text) != level.number and "e+" not in text), f"{number:g}")
    return f"{level} (it has {text}{'%' if is_share else ''})"


def _reason(row: dict[str, Any], n_ranked: int, misses: list[str], cut: Cut, *, has_levels: bool) -> str:
    place = f"Ranks {row['rank']:,} of {n_ranked:,} on the index"
    if row["decision"] == "advance":
        return f"{place}, and meets every level." if has_levels else f"{place}."
    parts = [f"Misses {' and '.join(misses)}."] if misses else []
    if row["dispute"]:
        parts.append(f"Its adjusted mean meets the level, but {row['dispute']}.")
    if row["lacking"]:
        parts.append(f"Cannot be judged without a value of {listing(row['lacking'])}.")
    if (row["merit"] < cut.merit and row["p_deserving"] is not None) or not parts:
        parts.append(f"{place}, {'below' if row['merit'] < cut.merit else 'tied with'} {cut.words}.")
    if (p := row["p_deserving"]) is not None:
        share = "under 1%" if p < 0.01 else f"{p:.0%}"
        is_crowded = row["decision"] == "drop" and row["has_a_chance"]
        rest = ", but others fill the places for retests" if is_crowded else ""
        parts.append(f"The chance that it deserves to advance is {share}{rest}.")
    return " ".join(parts)
