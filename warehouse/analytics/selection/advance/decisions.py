"""Decides each candidate's fate from its merit and its levels, and words the reason."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.selection.advance.comparisons import chance
from warehouse.analytics.selection.advance.inputs import Options
from warehouse.analytics.shared.selection.levels import Limit, in_units, level_to_relax
from warehouse.analytics.shared.selection.merit import best_first
from warehouse.errors import listing
from warehouse.notes import Note, warning

DEFAULT_SHARE = 0.2
MIN_CHANCE_TO_RETEST = 0.1
MIN_SHARE_MEASURED = 0.5  # of the index's weight, for a candidate to advance


@dataclass(frozen=True)
class Cut:
    """The merit that a candidate must reach, and what sets it."""

    merit: float
    words: str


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
    is_unjudged = np.isnan(means).any(axis=0) | (rows["share_measured"] < MIN_SHARE_MEASURED).to_numpy()
    merit, is_culled = rows["merit"].to_numpy(), is_missed.any(axis=0)
    is_eligible, target = ~is_culled & ~is_unjudged, options.keep or math.ceil(DEFAULT_SHARE * len(rows))

    cut = Cut(-np.inf, "")
    if (options.keep or not limits) and is_eligible.sum() > target:
        cut = Cut(merit[is_eligible][target - 1], f"the last of the {target:,} that advance")
    # Desired gains count from the candidates, so their weights cannot judge a check.
    if not (options.keep or limits or options.gain) and has_checks and cut.merit < 0:
        cut = Cut(0.0, "the mean of the checks")
    is_advanced = is_eligible & (merit >= cut.merit)
    if options.keep or not limits:
        is_advanced &= np.cumsum(is_advanced) <= target  # ties
    if limits and is_eligible.sum() < (wanted := min(options.keep or 1, len(rows))):
        text = f"Only {is_eligible.sum():,} of the {len(rows):,} candidates meet every level."
        judged = means[:, rows["share_measured"].to_numpy() >= MIN_SHARE_MEASURED]
        notes.append(warning("levels_not_met", f"{text} {level_to_relax(limits, judged.T, wanted)}"))
    elif not is_advanced.any():
        text = "No candidate is known to beat the checks on the index. To advance the best, give --keep."
        notes.append(warning("none_advanced", text))

    # A candidate that lacks a required trait is as likely to meet its levels as the average candidate.
    p_levels = _by_limit(rows, comparisons, [*{x.trait.name: x for x in limits}.values()], "p_level")
    p_levels = np.where(np.isnan(p_levels), np.nanmean(p_levels, axis=1, keepdims=True), p_levels)
    p_deserving = p_levels.prod(axis=0) * chance(merit - cut.merit, rows["merit_se"].to_numpy())
    awaits_data = is_unjudged & ~is_culled & (merit >= cut.merit)
    near = np.flatnonzero(~is_advanced & ~awaits_data & (p_deserving >= MIN_CHANCE_TO_RETEST))
    near = near[np.argsort(-p_deserving[near].round(10), kind="stable")]
    is_retested = awaits_data.copy()
    is_retested[near[: target if options.retest is None else options.retest]] = True
    decisions = np.select([is_advanced, is_retested], ["advance", "retest"], "drop")
    p_deserving[awaits_data] = np.nan
    rows = rows.with_columns(decision=decisions, p_deserving=pl.Series(p_deserving, nan_to_null=True))
    percents = _by_limit(rows, comparisons, limits, "percent_of_checks")
    reasons = []
    for i, row in enumerate(rows.iter_rows(named=True)):
        misses = [_miss(limits[j], means[j, i], percents[j, i]) for j in np.flatnonzero(is_missed[:, i])]
        lacking = [
            limit.trait.name for limit, mean in zip(limits, means[:, i], strict=True) if np.isnan(mean)
        ]
        reasons.append(_reason(row, len(rows), misses, lacking, cut, has_levels=bool(limits)))
    return rows.with_columns(reason=pl.Series(reasons, dtype=pl.String))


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


def _reason(
    row: dict[str, Any], n_ranked: int, misses: list[str], lacking: list[str], cut: Cut, *, has_levels: bool
) -> str:
    place = f"Ranks {row['rank']:,} of {n_ranked:,} on the index"
    if row["decision"] == "advance":
        return f"{place}, and meets every level." if has_levels else f"{place}."
    parts = [f"Misses {' and '.join(misses)}."] if misses else []
    if lacking:
        parts.append(f"Cannot be judged without a value of {listing(dict.fromkeys(lacking))}.")
    elif row["share_measured"] < MIN_SHARE_MEASURED:
        parts.append("Lacks most traits of the index.")
    if row["merit"] < cut.merit or not parts:
        parts.append(f"{place}, {'below' if row['merit'] < cut.merit else 'tied with'} {cut.words}.")
    if (p := row["p_deserving"]) is not None:
        share = "under 1%" if p < 0.01 else f"{p:.0%}"
        is_crowded = row["decision"] == "drop" and p >= MIN_CHANCE_TO_RETEST
        rest = ", but others fill the places for retests" if is_crowded else ""
        parts.append(f"The chance that it deserves to advance is {share}{rest}.")
    return " ".join(parts)
