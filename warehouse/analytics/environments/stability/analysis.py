"""Regresses each accession's BLUEs on an index of its environments, and measures the deviations.

A slope above 1 means an above-average response to the environment. Small deviations mean predictability.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl
from scipy import special

from warehouse.analytics.environments.stability.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import environment_table
from warehouse.analytics.shared.trials.model import level_codes
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Result
from warehouse.stats.trials import joint_regression as regression
from warehouse.stats.trials.connectivity import linked_groups, shared_accessions
from warehouse.stats.trials.joint_regression import Cells

MIN_ACCESSIONS = 3  # per environment; with fewer, the index mostly reflects the accession itself
FEW_ENVIRONMENTS = 5


@dataclass(frozen=True, kw_only=True)
class Options(environment_table.TableOptions):
    min_environments: Annotated[int, "Minimum number of environments for a slope.", Between(3)] = 3
    index: Annotated[
        Literal["auto", "joint", "additive"],
        "Environmental index. additive: the mean, adjusted for the accessions grown there. joint: also "
        "adjusted for their slopes (Digby). auto: joint if the table is incomplete and well enough linked.",
    ] = "auto"


def compute(options: Options, trait: str, inputs: environment_table.Inputs) -> Result:
    notes: list[Note] = []
    chosen = environment_table.chosen_cells(options, trait, inputs, notes)
    rows, left_out = _usable_cells(options.min_environments, trait, chosen, notes)
    rows = environment_table.with_errors(rows, notes)
    accession, environment = level_codes(rows, ["accession"]), level_codes(rows, ["environment"])
    cells = Cells(accession, environment, rows["blue"].to_numpy())
    additive = regression.additive_index(cells)
    if np.isnan(regression.fit_lines(cells, additive).slope).all():
        problem = f"The environments have the same mean of {trait}, so there is nothing to regress on."
        raise DataError(problem, fix="If the values were centred by trial, load the raw ones, or run ammi.")
    method, index = _index(options.index, cells, additive, notes)
    fitted = _slopes(rows, cells, additive, index, is_joint=method == "joint")
    if few := len(fitted.filter(pl.col("n_environments") < FEW_ENVIRONMENTS)):
        text = f"{count(few, 'slope')} from fewer than {FEW_ENVIRONMENTS} environments: check slope_se."
        notes.append(info("few_environments", text))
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


def _usable_cells(
    min_environments: int, trait: str, chosen: pl.DataFrame, notes: list[Note]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the cells to fit, and a table of the omitted accessions with the reasons."""
    rows, before = chosen.drop_nulls("blue"), -1
    while len(rows) != before:
        before = len(rows)
        rows = rows.filter(pl.len().over("accession") >= min_environments)
        rows = rows.filter(pl.len().over("environment") >= MIN_ACCESSIONS)
    if rows.is_empty():
        lower = ", or lower --min-environments" if min_environments > 3 else ""
        raise DataError(
            f"Too few accessions have BLUEs of {trait} in {min_environments} shared environments.",
            fix=f"Load more trials of the same accessions{lower}.",
        )
    environment = level_codes(rows, ["environment"])
    shared = shared_accessions(environment, level_codes(rows, ["accession"]))
    groups = linked_groups(shared > 0)[environment]
    is_linked = pl.Series(groups == np.bincount(groups).argmax())
    unlinked, rows = rows.filter(~is_linked), rows.filter(is_linked)
    if len(unlinked):
        text = (
            f"No accession links {listing(unlinked['environment'].unique().sort())} to the largest "
            "group of environments. Analyse them separately, with --environment and --name."
        )
        notes.append(warning("unconnected_environments", text))
    if sparse := sorted(set(chosen["environment"]) - set(rows["environment"]) - set(unlinked["environment"])):
        reason = f"with fewer than {MIN_ACCESSIONS} accessions that get a slope"
        text = f"Left out {count(len(sparse), 'environment')} {reason}: {listing(sparse)}."
        notes.append(info("environments_left_out", text))
    problem = (
        pl.when(pl.col("n_environments") < min_environments)
        .then(pl.lit(f"in fewer than {min_environments} environments"))
        .when(pl.col("accession").is_in(unlinked["accession"].to_list()))
        .then(pl.lit("its environments are not linked to the largest group"))
        .otherwise(pl.lit("its environments have too few other accessions"))
    )
    others = chosen.join(rows, "accession", "anti").group_by("accession").agg(n_environments=pl.count("blue"))
    others = others.with_columns(problem=problem)
    for why, n in sorted(others["problem"].value_counts().rows()):
        notes.append(info("no_slope", f"No slope for {count(n, 'accession')}: {why}."))
    return rows, others


def _index(asked: str, cells: Cells, additive: Floats, notes: list[Note]) -> tuple[str, Floats]:
    is_complete = len(cells.value) == len(additive) * (cells.accession.max() + 1)
    if asked == "additive" or (asked == "auto" and is_complete):
        return "additive", additive
    if (joint := regression.joint_index(cells, additive)) is not None:
        return "joint", joint
    problem = "environments are too weakly linked, or too alike, for a joint index (Digby)"
    if asked == "joint":
        raise DataError(f"The {problem}.", fix="Use --index additive, or raise --min-environments.")
    text = (
        f"The {problem}. Used the additive index, so a slope of 1 is the average of the accessions "
        "in the same environments, not of all accessions."
    )
    notes.append(warning("additive_index", text))
    return "additive", additive


def _slopes(
    rows: pl.DataFrame, cells: Cells, additive: Floats, index: Floats, *, is_joint: bool
) -> pl.DataFrame:
    lines = regression.fit_lines(cells, index)
    groups = rows.with_columns(x=index[cells.environment]).group_by("accession", maintain_order=True)
    fitted = groups.agg(n_environments=pl.len(), lowest_effect=pl.min("x"), highest_effect=pl.max("x"))
    errors = rows["error"].to_numpy()
    df, error = np.bincount(cells.accession) - 2, cells.mean(errors)
    # Satterthwaite's formula, with one cell per accession and environment.
    error_df = cells.total(errors) ** 2 / cells.total(errors**2 / rows["error_df"].to_numpy())
    has_slope = ~np.isnan(lines.slope)
    deviation = np.where(has_slope, lines.squares / df, np.nan)
    variance = deviation / np.where(has_slope, lines.spread, np.nan)
    if is_joint:
        variance += regression.variance_from_index(cells, index, lines)
    # An exact fit, as for a constant score, leaves no error to test the slope against.
    is_exact = lines.squares <= regression.NEGLIGIBLE**2 * cells.total(cells.value**2)
    se, total = np.where(is_exact, np.nan, np.sqrt(variance)), cells.total(cells.centred(cells.value) ** 2)
    ecovalence, shukla = regression.interaction_variances(cells, additive)
    return fitted.with_columns(
        mean=cells.mean(cells.value - additive[cells.environment]),
        intercept=lines.intercept,
        slope=lines.slope,
        slope_se=se,
        slope_p=2 * special.stdtr(df, -np.abs(lines.slope - 1) / se),
        r_squared=1 - deviation * df / np.where(np.isclose(total, 0, atol=1e-18), np.nan, total),
        deviation_ms=deviation,
        deviation_variance=deviation - error,
        deviation_p=special.fdtrc(df, error_df, deviation / error),
        ecovalence=ecovalence,
        shukla_variance=shukla,
        problem=pl.when(pl.Series(~has_slope))
        .then(pl.lit("its environments all have the same index"))
        .when(pl.Series(np.isnan(se)))
        .then(pl.lit("no deviations from the line to give a standard error")),
    ).fill_nan(None)


ANALYSIS = common.trait_analysis(Options, environment_table.gather, compute, TABLES, revision=1)
