"""Compares earlier predictions of accessions that had no plots with the values that have arrived since.

Each run takes over the judged predictions of the result that it replaces, so they outlive reruns and vacuum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict import scores
from warehouse.analytics.selection.predict.phenotypes import Phenotypes, within_groups
from warehouse.notes import Note, warning
from warehouse.schema.analysis import Read, Reader

CLAIMS = {"predicted_by": pl.Int64, "accession": pl.String, "gebv": pl.Float64, "reliability": pl.Float64}
CLAIMS |= {"transform": pl.String}
RECORD = {"predicted_by": pl.Int64, "n_tested": pl.Int64, "falls_short": pl.Boolean, "problem": pl.String}
RECORD |= dict.fromkeys(
    ["claimed_reliability", "predictive_ability", "ability_low", "ability_high"], pl.Float64
)
RECORD |= dict.fromkeys(["expected_ability", "heritability"], pl.Float64)
Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Earlier:
    """Fetches the tables of the result that a run replaces."""

    breeding_values: Callable[[], pl.DataFrame]
    prediction_summary: Callable[[], pl.DataFrame]
    judged_predictions: Callable[[], pl.DataFrame]


def read_earlier(trait: str, name: str, read: Reader) -> Earlier:
    return Earlier(**{view: read(Read(view, trait=trait, name=name)) for view in Earlier.__annotations__})


def judge(
    earlier: Earlier, phenotypes: Phenotypes, heritability: float, notes: list[Note]
) -> dict[str, pl.DataFrame]:
    """`heritability` is that of all the values. It stands in where their errors are unknown."""
    if (values := earlier.breeding_values()).is_empty():
        return {}
    judged = earlier.judged_predictions().select(*CLAIMS).cast(pl.Schema(CLAIMS))
    untested = values.filter(pl.col("observed").is_null(), pl.col("n_records").fill_null(0) == 0)
    arrived = untested.join(phenotypes.rows, "accession", "semi").join(judged, "accession", "anti")
    if len(arrived):
        transform = pl.lit(earlier.prediction_summary()["transform"].item())
        arrived = arrived.with_columns(predicted_by="run_id", transform=transform)
        judged = pl.concat([judged, arrived.select(*CLAIMS).cast(judged.schema)])
    if judged.is_empty():
        return {}
    judged = judged.join(phenotypes.rows, "accession", "left").sort("predicted_by", "accession")
    judged = judged.with_columns(observed="value")
    batches = judged.drop_nulls("observed").partition_by("predicted_by")
    record = pl.DataFrame([_verdict(rows, phenotypes, heritability) for rows in batches], RECORD)
    record = scores.with_accuracy(record)
    record = record.with_columns(realised_reliability=pl.col("accuracy").clip(0, 1) ** 2)
    notes += [
        warning("predictions_fell_short", sentence(r)) for r in record.tail(1).to_dicts() if r["falls_short"]
    ]
    return {"judged_predictions": judged.select(*CLAIMS, "observed"), "prediction_track_record": record}


def _verdict(rows: pl.DataFrame, phenotypes: Phenotypes, overall_heritability: float) -> dict[str, Any]:
    claimed = rows["reliability"].to_numpy().mean()
    verdict = {"predicted_by": rows["predicted_by"][0], "claimed_reliability": claimed} | scores.score(rows)
    if (ability := verdict.get("predictive_ability")) is None:
        return verdict
    heritability = phenotypes.heritability(rows, overall_heritability)
    margin = Z / np.sqrt(len(rows) - rows["trial_group"].n_unique() - 2)
    low, high = np.tanh(np.arctanh(np.clip(ability, -0.9999, 0.9999)) + np.array([-margin, margin]))
    # If predictions are neither inflated nor deflated, observed values regress on them with a slope of 1.
    spreads = rows.select(within_groups("gebv").std(), within_groups("observed").std()).row(0)
    expected = min(1.0, spreads[0] / spreads[1]) if rows["transform"][0] == phenotypes.transform else None
    is_useless = low <= 0 and high < np.sqrt(claimed * heritability)
    return verdict | {
        "ability_low": low,
        "ability_high": high,
        "expected_ability": expected,
        "heritability": heritability,
        "falls_short": bool(is_useless or high < (expected or -1)),
    }


def sentence(row: dict[str, Any]) -> str:
    """Describe a row of `prediction_track_record`."""
    text = (
        f"Run {row['predicted_by']} predicted {row['n_tested']:,} accessions before they had records, "
        f"and claimed a reliability of {row['claimed_reliability']:.2f}."
    )
    if row["predictive_ability"] is None:
        return f"{text} It cannot be judged: {row['problem']}."
    text += (
        f" Its predictions correlate {row['predictive_ability']:.2f} with their values "
        f"(95% interval {row['ability_low']:.2f} to {row['ability_high']:.2f})"
    )
    if row["realised_reliability"] is None:
        return f"{text}."
    return f"{text}, which is a reliability of {row['realised_reliability']:.2f} among them."
