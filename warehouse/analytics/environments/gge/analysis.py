"""Decomposes the environment-centred BLUEs (genotype plus interaction, GGE), and finds the winners.

An incomplete table is reduced to a nearly complete core, and the remaining cells are imputed.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.environments.gge.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import environment_table
from warehouse.analytics.shared.trials.complete_table import CoreOptions, choose_core
from warehouse.errors import DataError, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Result
from warehouse.stats.trials import two_way

POWERS = {"symmetric": 0.5, "accession": 1.0, "environment": 0.0}
MIN_SHARE_SHOWN = 0.5
MIN_MEAN_CORRELATION = 0.8


@dataclass(frozen=True, kw_only=True)
class Options(CoreOptions):
    scale: Annotated[bool, "Divide each environment by its standard deviation, for equal weights."] = False
    partition: Annotated[
        Literal["symmetric", "accession", "environment"],
        "Which scores are scaled by the singular values. The winners are the same.",
    ] = "symmetric"
    better: Annotated[
        Literal["auto", "higher", "lower"], "Which values win. auto: from the trait dictionary, else higher."
    ] = "auto"


def compute(options: Options, trait: str, inputs: environment_table.Inputs) -> Result:
    notes: list[Note] = []
    chosen = _without_flat(environment_table.chosen_cells(options, trait, inputs, notes), notes)
    core = choose_core(options, trait, chosen, notes)
    spread = np.nanstd(core.values, axis=0)
    if (is_flat := spread <= two_way.ROUNDING * np.abs(np.nanmean(core.values, axis=0))).any():
        flat = listing(core.environments.filter(is_flat))
        problem = f"The core's accessions do not differ in {trait} in {flat}."
        raise DataError(problem, fix="Choose other environments with --environment.")
    unit = spread if options.scale else 1
    filled = two_way.impute(core.values / unit, options.impute_axes) * unit
    centred = (filled - filled.mean(axis=0)) / (filled.std(axis=0, ddof=1) if options.scale else 1)
    axes = two_way.decompose(centred, float(centred.std()))
    better = _better(options.better, inputs.better, notes)
    sign = 1 if better == "higher" else -1
    left, right = (side[:, :2] for side in axes.scores(POWERS[options.partition]))
    shown = left @ right.T
    along, across = _average_environment(axes)
    agreement = np.nan if np.isnan(along).any() else float(np.corrcoef(along, centred.mean(axis=1))[0, 1])
    accessions = {"pc1": left[:, 0], "pc2": left[:, 1], "mean_score": along, "instability": across}
    environments = {
        "pc1": right[:, 0],
        "pc2": right[:, 1],
        "share_shown": (shown**2).sum(axis=0) / (centred**2).sum(axis=0),
        "winner": core.accessions.gather(_best(sign * shown)),
        "observed_winner": core.accessions.gather(_best(sign * core.values)),
    }
    if (share := axes.shares[:2].sum()) < MIN_SHARE_SHOWN:
        text = f"The biplot shows only {share:.0%} of the variation, so its winners are uncertain."
        notes.append(warning("poor_biplot", text))
    if not agreement >= MIN_MEAN_CORRELATION:
        text = "The biplot shows the accessions' means poorly. Rank by mean, not mean_score."
        notes.append(warning("poor_mean_scores", text))
    summary = core.summary(inputs) | {"pc1_share": axes.shares[0], "pc2_share": axes.shares[1]}
    summary |= {"mean_correlation": agreement, "better": better}
    scores = core.scores(filled, accessions, environments)
    return Result({"gge_scores": scores, "gge_summary": pl.DataFrame([summary])}, notes)


def _without_flat(chosen: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Drop the BLUEs of environments where all accessions are equal, as when a disease did not occur."""
    is_flat = (pl.std("blue") <= two_way.ROUNDING * pl.mean("blue").abs()).over("environment")
    if len(flat := chosen.filter(is_flat)["environment"].unique().sort()):
        text = f"Left out {listing(flat)}, where the accessions do not differ."
        notes.append(info("constant_environments", text))
    chosen = chosen.with_columns(blue=pl.when(~is_flat.fill_null(False)).then("blue"))
    if not chosen["blue"].count():
        raise DataError("The accessions differ in no environment.", fix="Choose another trait.")
    return chosen


def _better(asked: str, declared: str | None, notes: list[Note]) -> str:
    if asked != "auto":
        better, reason = asked, "--better says"
    elif declared:
        better, reason = declared, "the trait dictionary says"
    else:
        better, reason = "higher", "no trait dictionary says which is better; see --better"
    notes.append(info("direction", f"The {better} value wins, as {reason}."))
    return better


def _best(values: Floats) -> list[int]:
    """Return the row of each column's highest value; ties within rounding error go to the first."""
    tolerance = two_way.ROUNDING * np.nanstd(values)
    return list((values >= np.nanmax(values, axis=0) - tolerance).argmax(axis=0))


def _average_environment(axes: two_way.Axes) -> tuple[Floats, Floats]:
    """Return the accessions' positions along and across the average environment (accession-focused)."""
    left, right = (side[:, :2] for side in axes.scores(1))
    average = right.mean(axis=0)
    length = np.hypot(*average)
    x, y = average / (length if length > two_way.ROUNDING else np.nan)
    return left @ [x, y], left @ [-y, x]


ANALYSIS = common.trait_analysis(Options, environment_table.gather, compute, TABLES, revision=1)
