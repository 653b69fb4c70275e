"""Decomposes the environment-centred BLUEs (genotype plus interaction, GGE), and names each one's winner.

A table with holes is cut to a well-filled core, and the remaining cells are imputed.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import environment_table
from warehouse.analytics.shared.trials.complete_table import CoreOptions, choose_core
from warehouse.errors import DataError, listing
from warehouse.genetics.arrays import Floats
from warehouse.schema.analysis import Analysis, Result
from warehouse.stats.trials import two_way

POWERS = {"symmetric": 0.5, "accession": 1.0, "environment": 0.0}
POOR_FIT = 0.5
POOR_MEANS = 0.8


@dataclass(frozen=True, kw_only=True)
class Options(CoreOptions):
    scale: Annotated[bool, "Divide each environment by its standard deviation, to weigh all alike."] = False
    partition: Annotated[
        Literal["symmetric", "accession", "environment"],
        "Whose scores carry the singular values. The winners are the same.",
    ] = "symmetric"
    better: Annotated[
        Literal["auto", "higher", "lower"], "Which values win. auto: as the view traits says, or else higher."
    ] = "auto"


def compute(options: Options, trait: str, inputs: environment_table.Inputs) -> Result:
    notes: list[str] = []
    chosen = _without_flat(environment_table.chosen_cells(options, trait, inputs, notes), notes)
    core = choose_core(options, trait, chosen, notes)
    spread = np.nanstd(core.values, axis=0)
    if (is_flat := spread <= two_way.ROUNDING * np.abs(np.nanmean(core.values, axis=0))).any():
        problem = (
            f"The core's accessions do not differ in {trait} in {listing(core.environments.filter(is_flat))}."
        )
        raise DataError(problem, fix="Choose other environments with --environment.")
    unit = spread if options.scale else 1
    filled = two_way.impute(core.values / unit, options.impute_axes) * unit
    centred = (filled - filled.mean(axis=0)) / (filled.std(axis=0, ddof=1) if options.scale else 1)
    axes = two_way.decompose(centred, float(centred.std()))
    better = _better(options.better, inputs.better, notes)
    sign = 1 if better == "higher" else -1
    left, right = (own[:, :2] for own in axes.scores(POWERS[options.partition]))
    shown = left @ right.T
    along, across = _average_environment(axes)
    agreement = _correlation(along, centred.mean(axis=1))
    accessions = {"pc1": left[:, 0], "pc2": left[:, 1], "mean_score": along, "instability": across}
    environments = {
        "pc1": right[:, 0],
        "pc2": right[:, 1],
        "share_shown": (shown**2).sum(axis=0) / (centred**2).sum(axis=0),
        "winner": core.accessions.gather(_best(sign * shown)),
        "observed_winner": core.accessions.gather(_best(sign * core.values)),
    }
    if (share := axes.shares[:2].sum()) < POOR_FIT:
        notes.append(
            f"Warning: the biplot shows only {share:.0%} of the variation, so its winners are rough."
        )
    if not agreement >= POOR_MEANS:
        notes.append("Warning: the biplot shows the accessions' means poorly. Rank by mean, not mean_score.")
    summary = core.summary(inputs) | {
        "pc1_share": axes.shares[0],
        "pc2_share": axes.shares[1],
        "mean_correlation": agreement,
        "better": better,
    }
    scores = core.scores(filled, accessions, environments)
    return Result({"gge_scores": scores, "gge_summary": pl.DataFrame([summary])}, notes)


def _without_flat(chosen: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """An environment in which all accessions are equal, as when a disease did not come, has no winner."""
    is_flat = (pl.std("blue") <= two_way.ROUNDING * pl.mean("blue").abs()).over("environment")
    if len(flat := chosen.filter(is_flat)["environment"].unique().sort()):
        notes.append(f"Left out {listing(flat)}, where the accessions do not differ.")
    chosen = chosen.with_columns(blue=pl.when(~is_flat.fill_null(False)).then("blue"))
    if not chosen["blue"].count():
        raise DataError("The accessions differ in no environment.", fix="Choose another trait.")
    return chosen


def _better(asked: str, declared: str | None, notes: list[str]) -> str:
    if asked != "auto":
        notes.append(f"The {asked} value wins, as --better says.")
        return asked
    if declared:
        notes.append(f"The {declared} value wins, as the trait dictionary says.")
        return declared
    notes.append("The higher value wins, as no trait dictionary says which is better; see --better.")
    return "higher"


def _best(values: Floats) -> list[int]:
    """Return the row of each column's highest value; of those equal but for rounding, the first."""
    slack = two_way.ROUNDING * np.nanstd(values)
    return list((values >= np.nanmax(values, axis=0) - slack).argmax(axis=0))


def _average_environment(axes: two_way.Axes) -> tuple[Floats, Floats]:
    """Return the accessions' places along and across the average environment, on accession-focused scores."""
    left, right = (own[:, :2] for own in axes.scores(1))
    average = right.mean(axis=0)
    length = np.hypot(*average)
    x, y = average / (length if length > two_way.ROUNDING else np.nan)
    return left @ [x, y], left @ [-y, x]


def _correlation(along: Floats, means: Floats) -> float:
    return np.nan if np.isnan(along).any() else float(np.corrcoef(along, means)[0, 1])


ANALYSIS = Analysis(
    Options,
    environment_table.gather,
    common.each_trait(compute),
    writes=("gge_scores", "gge_summary"),
    revision=1,
)
