"""Regresses each accession's BLUEs on an index of its environments, and measures what the line leaves.

A slope over 1 gains more than others from a high index; small deviations make an accession predictable.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl
from scipy import special

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import environment_table
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.schema.analysis import Analysis, Between, Result
from warehouse.stats.trials import joint_regression as regression
from warehouse.stats.trials.connectivity import linked_groups, shared_accessions
from warehouse.stats.trials.joint_regression import Cells

LEAST_ACCESSIONS = 3  # in an environment, or its index would be little but their own values
FEW_ENVIRONMENTS = 5


@dataclass(frozen=True, kw_only=True)
class Options(environment_table.TableOptions):
    min_environments: Annotated[int, "Fewest environments for an accession to get a slope.", Between(3)] = 3
    index: Annotated[
        Literal["auto", "joint", "additive"],
        "Index of an environment. additive: its mean, adjusted for which accessions grew there. joint: for "
        "their slopes too (Digby). auto: joint if the table has holes and can support it.",
    ] = "auto"


def compute(options: Options, trait: str, inputs: environment_table.Inputs) -> Result:
    notes: list[str] = []
    chosen = environment_table.chosen_cells(options, trait, inputs, notes)
    rows, left_out = _usable(options.min_environments, trait, chosen, notes)
    rows = environment_table.with_errors(rows, notes)
    cells = Cells(
        environment_table.codes(rows["accession"]),
        environment_table.codes(rows["environment"]),
        rows["blue"].to_numpy(),
    )
    additive = regression.additive_index(cells)
    if np.isnan(regression.fit_lines(cells, additive).slope).all():
        problem = f"The environments have the same mean of {trait}, so there is nothing to regress on."
        raise DataError(problem, fix="If the values were centred by trial, load the raw ones, or run ammi.")
    method, index = _index(options.index, cells, additive, notes)
    fitted = _slopes(rows, cells, additive, index, is_joint=method == "joint")
    if few := len(fitted.filter(pl.col("n_environments") < FEW_ENVIRONMENTS)):
        notes.append(f"{count(few, 'slope')} from under {FEW_ENVIRONMENTS} environments: mind slope_se.")
    level = fitted["mean"].to_numpy().mean()
    environments = rows.group_by("environment").agg(n_accessions=pl.len()).sort("environment")
    summary = {
        "index_method": method,
        "n_accessions": fitted["slope"].count(),
        "n_environments": len(index),
        "share_filled": len(rows) / (len(fitted) * len(index)),
        "unit": inputs.unit,
        "better": inputs.better,
    }
    tables = {
        "stability_slopes": pl.concat([fitted, left_out], how="diagonal_relaxed").sort("accession"),
        "stability_environments": environments.with_columns(effect=index, mean=level + index),
        "stability_summary": pl.DataFrame([summary]),
    }
    return Result(tables, notes)


def _usable(
    least: int, trait: str, chosen: pl.DataFrame, notes: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the cells to fit, and a row with the reason for each accession that has none of them."""
    rows, before = chosen.drop_nulls("blue"), -1
    while len(rows) != before:
        before = len(rows)
        rows = rows.filter(pl.len().over("accession") >= least)
        rows = rows.filter(pl.len().over("environment") >= LEAST_ACCESSIONS)
    if rows.is_empty():
        raise DataError(
            f"Too few accessions have BLUEs of {trait} in {least} environments that they share with others.",
            fix="Load more trials of the same accessions"
            + ", or lower --min-environments" * (least > 3)
            + ".",
        )
    environment = environment_table.codes(rows["environment"])
    groups = linked_groups(shared_accessions(environment, environment_table.codes(rows["accession"])) > 0)[
        environment
    ]
    is_linked = pl.Series(groups == np.bincount(groups).argmax())
    unlinked, rows = rows.filter(~is_linked), rows.filter(is_linked)
    if len(unlinked):
        notes.append(
            f"Warning: no accession links {listing(unlinked['environment'].unique().sort())} to the largest "
            "group of environments. Analyse them apart, with --environment and --name."
        )
    if thin := sorted(set(chosen["environment"]) - set(rows["environment"]) - set(unlinked["environment"])):
        notes.append(
            f"Left out {count(len(thin), 'environment')} with under {LEAST_ACCESSIONS} accessions that get "
            f"a slope: {listing(thin)}."
        )
    problem = (
        pl.when(pl.col("n_environments") < least)
        .then(pl.lit(f"in fewer than {least} environments"))
        .when(pl.col("accession").is_in(unlinked["accession"].to_list()))
        .then(pl.lit("its environments are not linked to the largest group"))
        .otherwise(pl.lit("its environments have too few other accessions"))
    )
    others = chosen.join(rows, "accession", "anti").group_by("accession").agg(n_environments=pl.count("blue"))
    others = others.with_columns(problem=problem)
    notes += [
        f"No slope for {count(n, 'accession')}: {why}."
        for why, n in sorted(others["problem"].value_counts().rows())
    ]
    return rows, others


def _index(asked: str, cells: Cells, additive: Floats, notes: list[str]) -> tuple[str, Floats]:
    is_complete = len(cells.value) == len(additive) * (cells.accession.max() + 1)
    if asked == "additive" or (asked == "auto" and is_complete):
        return "additive", additive
    if (joint := regression.joint_index(cells, additive)) is not None:
        return "joint", joint
    problem = "environments are too weakly linked, or too alike, for a joint index (Digby)"
    if asked == "joint":
        raise DataError(f"The {problem}.", fix="Use --index additive, or raise --min-environments.")
    notes.append(
        f"Warning: the {problem}. Used the additive one, so a slope of 1 is the average of the accessions "
        "grown alongside, not of all."
    )
    return "additive", additive


def _slopes(
    rows: pl.DataFrame,
    cells: Cells,
    additive: Floats,
    index: Floats,
    *,
    is_joint: bool,
) -> pl.DataFrame:
    lines = regression.fit_lines(cells, index)
    counts = rows.with_columns(effect=index[cells.environment]).group_by("accession", maintain_order=True)
    fitted = counts.agg(
        n_environments=pl.len(), lowest_effect=pl.min("effect"), highest_effect=pl.max("effect")
    )
    freedom, error = np.bincount(cells.accession) - 2, cells.mean(rows["error"].to_numpy())
    # An accession has one cell per environment, which makes Satterthwaite's formula this.
    errors = rows["error"].to_numpy()
    error_df = cells.total(errors) ** 2 / cells.total(errors**2 / rows["error_df"].to_numpy())
    has_slope = ~np.isnan(lines.slope)
    deviation = np.where(has_slope, lines.squares / freedom, np.nan)
    variance = deviation / np.where(has_slope, lines.spread, np.nan)
    if is_joint:
        variance += regression.variance_from_index(cells, index, lines)
    # An exact line, as of a score that never changes, leaves nothing to test its slope against.
    is_exact = lines.squares <= regression.NEGLIGIBLE**2 * cells.total(cells.value**2)
    se, total = np.where(is_exact, np.nan, np.sqrt(variance)), cells.total(cells.centred(cells.value) ** 2)
    ecovalence, shukla = regression.interaction_variances(cells, additive)
    return fitted.with_columns(
        mean=cells.mean(cells.value - additive[cells.environment]),
        intercept=lines.intercept,
        slope=lines.slope,
        slope_se=se,
        slope_p=2 * special.stdtr(freedom, -np.abs(lines.slope - 1) / se),
        r_squared=1 - deviation * freedom / np.where(np.isclose(total, 0, atol=1e-18), np.nan, total),
        deviation_ms=deviation,
        deviation_variance=deviation - error,
        deviation_p=special.fdtrc(freedom, error_df, deviation / error),
        ecovalence=ecovalence,
        shukla_variance=shukla,
        problem=pl.when(pl.Series(~has_slope))
        .then(pl.lit("its environments all have the same index"))
        .when(pl.Series(np.isnan(se)))
        .then(pl.lit("no deviations from the line to give a standard error")),
    ).fill_nan(None)


ANALYSIS = Analysis(
    Options,
    environment_table.gather,
    common.each_trait(compute),
    writes=("stability_slopes", "stability_environments", "stability_summary"),
    revision=1,
)
