"""The accessions' genetic values, and the best accessions of each trait."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.report.html.decisions import Decisions
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.store.catalog import Connection

N_BEST = 5
Z_95 = 1.96
# The analyses that rank accessions, in order of preference. Each has a view, a value column and a label.
VALUES = {
    "blup": ("blups", "blup", "BLUP"),
    "predict": ("breeding_values", "gebv", "GEBV"),
    "blue": ("blues", "blue", "BLUE"),
}


@dataclass(frozen=True)
class Ranking:
    result: Result
    measure: str
    n_accessions: int
    n_unconnected: int  # accessions that are not ranked, because their trials are not connected to these
    ends: dict[str, list[dict[str, Any]]]  # both ends without a declared direction; none if values are equal
    n_close: dict[str, int]  # by end: the others that do not differ significantly from the first
    n_tied: dict[str, int]  # by end: those that are not shown, but have the value of the last one shown


def read_values(connection: Connection, results: list[Result], checks: set[str]) -> pl.DataFrame:
    """Return each accession's `value` in each result that ranks accessions.

    `adjusted_mean` is in trait units, and null for a BLUE, which is that already. `trial_group` is null
    unless the result has several groups, whose values cannot be compared. `error` is the standard error of
    the value, and `se` that of the adjusted mean.
    """
    parts = []
    for analysis, (view, column, measure) in VALUES.items():
        rows = rows_of(connection, view, of_analysis(results, analysis))
        if analysis == "blup":
            group = pl.col("trial_group")
            rows = rows.with_columns(
                pl.when(group.n_unique().over("run_id") > 1).then(group), error=pl.col("pev").sqrt()
            )
        elif analysis == "predict":
            rows = rows.with_columns(
                adjusted_mean="predicted",
                trial_group=None,
                error=pl.col("pev").sqrt(),
                se=pl.coalesce("total_pev", "pev").sqrt(),
            )
        else:
            rows = rows.filter(pl.col("environment").is_null())
            rows = rows.with_columns(reliability=None, adjusted_mean=None, trial_group=None, error="se")
        shared = ("run_id", "result", "accession", "reliability", "stale", "adjusted_mean", "trial_group")
        rows = rows.drop_nulls(column)
        parts.append(rows.select(*shared, "se", "error", measure=pl.lit(measure), value=column))
    return pl.concat(parts, how="vertical_relaxed").with_columns(is_check=pl.col("accession").is_in(checks))


def rank_traits(
    results: list[Result], values: pl.DataFrame, decided: Decisions | None = None
) -> list[Ranking]:
    """Rank each trait by one result, and put the traits that weigh most in the decisions first.

    It is the result behind the decisions, so that both give the same numbers, if they are fresh. Otherwise
    it is an unnamed one if there is one, and of the preferred analysis.
    Where trials fall into unconnected groups, predictions come first, as markers link the groups.
    Without them, the largest group is ranked.
    """
    by_run, found = values.partition_by("run_id", as_dict=True), {}
    divided = set(values.drop_nulls("trial_group")["run_id"])
    weights = decided.weights if decided else {}
    used = decided.blups if decided and not decided.result.is_stale else {}

    def preference(result: Result) -> tuple[bool, bool, bool]:
        is_divided = result.run_id in divided
        is_used = (
            result.analysis == "blup" and used.get(result.run.trait) == result.run.name and not is_divided
        )
        return not is_used, result.run.name != "default", is_divided or result.analysis == "blue"

    for result in sorted(of_analysis(results, *VALUES), key=preference):
        if result.run.trait in found or (everyone := by_run.get((result.run_id,))) is None:
            continue
        rows = everyone.filter(pl.col("trial_group").fill_null(1) == 1)
        ends = {
            word: _from_the_end(rows, descending=better == "higher")
            for better, word in (("higher", "Highest"), ("lower", "Lowest"))
            if result.better in (better, None) and rows["value"].n_unique() > 1
        }
        found[result.run.trait] = Ranking(
            result,
            VALUES[result.analysis][2],
            len(rows),
            len(everyone) - len(rows),
            {word: end.head(N_BEST).to_dicts() for word, end in ends.items()},
            {word: int(end["is_close"].sum()) for word, end in ends.items()},
            {word: int((end["rank"][N_BEST:] <= N_BEST).sum()) for word, end in ends.items()},
        )
    order = sorted(found, key=lambda t: (-abs(weights.get(t, 0)), not found[t].result.better, t.casefold()))
    return [found[trait] for trait in order]


def _from_the_end(rows: pl.DataFrame, *, descending: bool) -> pl.DataFrame:
    """Sort and rank. The errors of two accessions are taken as independent, which overstates their sum."""
    value, variance = pl.col("value"), pl.col("error") ** 2
    is_close = (value - value.first()).abs() <= Z_95 * (variance + variance.first()).sqrt()
    return rows.sort("value", "accession", descending=[descending, False]).with_columns(
        rank=value.rank("min", descending=descending),
        is_tied=value.is_duplicated(),
        is_close=is_close.fill_null(False) & (pl.int_range(pl.len()) > 0),
    )
