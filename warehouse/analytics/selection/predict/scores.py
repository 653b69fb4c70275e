"""How well predictions agree with values that they never saw."""

from typing import Any

import polars as pl

from warehouse.analytics.selection.predict.phenotypes import within_groups
from warehouse.stats.mixed.gblup import correlation

MIN_TESTED = 5
MIN_HERITABILITY = 0.2  # below this, dividing by its square root mostly magnifies noise
ROUNDING = 1e-6
NO_RANKING = "the predictions are all equal, and so rank nothing"


def score(rows: pl.DataFrame) -> dict[str, Any]:
    """Compare within groups of trials, as the observed values of different groups have no common scale."""
    found: dict[str, Any] = {"n_tested": len(rows)}
    if len(rows) - rows["trial_group"].n_unique() + 1 < MIN_TESTED:
        return found | {"problem": f"under {MIN_TESTED} accessions were tested"}
    both = pl.col("observed", "gebv")  # full sibs that only a pedigree predicts may differ by rounding
    varies = rows.select(((both - both.mean().over("trial_group")).abs() > ROUNDING * both.abs().max()).any())
    if not varies["observed"].item():
        return found | {"problem": "the observed values are all equal"}
    if not varies["gebv"].item():
        return found | {"problem": NO_RANKING}
    gebv, observed = rows.select(within_groups("gebv"), within_groups("observed"))
    if "shared_covariance" in rows.columns and (covariance := rows["shared_covariance"][0]) is not None:
        found["shared_ability"] = max(covariance, 0) / (gebv.to_numpy().std() * observed.to_numpy().std())
    return found | {"predictive_ability": correlation(gebv.to_numpy(), observed.to_numpy())}


def with_accuracy(scores: pl.DataFrame) -> pl.DataFrame:
    heritability = pl.col("heritability")
    problem = pl.coalesce(
        "problem",
        pl.when(heritability.is_null()).then(pl.lit("too few replicates to estimate heritability")),
        pl.when(heritability < MIN_HERITABILITY).then(pl.lit(f"heritability under {MIN_HERITABILITY}")),
    )
    ability = pl.col("predictive_ability")
    if "shared_ability" in scores.columns:
        ability -= pl.col("shared_ability").fill_null(0)
    accuracy = pl.when(problem.is_null()).then(ability / heritability.sqrt())
    return scores.with_columns(accuracy=accuracy, problem=problem)
