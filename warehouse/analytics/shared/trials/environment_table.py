"""Reads the accession-by-environment table of BLUEs that stability, AMMI and GGE start from."""

from dataclasses import dataclass
from typing import Annotated

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.traits import match_names
from warehouse.analytics.shared.trials.scale import unit_on_scale
from warehouse.analytics.shared.values import read_blues
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, scope
from warehouse.schema.analysis import Read, Reader, ResultOf


@dataclass(frozen=True, kw_only=True)
class TableOptions(common.CommonOptions):
    blue_name: Annotated[str, "The --name of the BLUEs to use.", ResultOf("blue")] = "default"
    environment: Annotated[tuple[str, ...], "Environment to use; repeat for several. Default: all."] = ()


@dataclass(frozen=True)
class Inputs:
    blues: pl.DataFrame  # of the environments, sorted by accession and environment
    unit: str | None
    better: str | None


def gather(options: TableOptions, trait: str, read: Reader) -> Inputs:
    about = read(Read("traits", trait=trait))
    blues = read_blues(trait, options.blue_name, read).drop_nulls("environment")
    summary = read(Read("blue_summary", trait=trait, name=options.blue_name))
    unit = unit_on_scale(about["unit"].first(), summary["transform"].first())
    return Inputs(blues.sort("accession", "environment"), unit, about["better"].first())


def chosen_cells(options: TableOptions, trait: str, inputs: Inputs, notes: list[Note]) -> pl.DataFrame:
    """Return the rows of `blues` that the options ask for, by accession and environment, null ones too.

    `error` is a BLUE's error variance. `error_df` is the environment's residual degrees of freedom, counted
    as for complete blocks.
    """
    repeats = (pl.sum("n_plots") - pl.len()) * (1 - 1 / pl.len())
    cells = inputs.blues.with_columns(error="error_variance", error_df=repeats.over("environment"))
    if options.environment:
        found = match_names(options.environment, cells["environment"], "environment", trait)
        cells = cells.filter(pl.col("environment").is_in(found))
        notes.append(scope("environments_chosen", f"Limited to --environment {listing(found)}."))
    cells = common.chosen_accessions(cells, options.accessions, notes)
    if lacking := cells["blue"].null_count():
        notes.append(info("blues_not_estimable", f"Treated {count(lacking, 'inestimable BLUE')} as missing."))
    if (n := cells.drop_nulls("blue")["environment"].n_unique()) < 3:
        raise DataError(
            f"{trait} has BLUEs in {count(n, 'environment')}, and this analysis needs at least 3.",
            fix="Load or choose more environments. `anova` tests the interaction with two.",
        )
    common.check_varies(trait, cells["blue"].drop_nulls(), "BLUEs")
    return cells


def with_errors(cells: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Complete `error` and `error_df`, or make them null throughout if most BLUEs have no error.

    An environment with no estimate of error borrows the others' variance per plot.
    """
    is_known = (pl.col("error").is_not_null() & (pl.col("error_df") > 0)).fill_null(False)
    known = cells.filter(is_known)
    if 2 * len(known) < len(cells):
        notes.append(info("no_error_estimate", "Most BLUEs have no error estimate, so there are no F tests."))
        return cells.with_columns(error=pl.lit(None, pl.Float64), error_df=pl.lit(None, pl.Float64))
    unreplicated = cells.filter(~is_known)["environment"].unique().sort()
    if unreplicated.is_empty():
        return cells
    text = f"Used the mean error variance of the other environments for {listing(unreplicated)}."
    notes.append(info("pooled_error", text))
    per_plot, error_df = known.select((pl.col("error") * pl.col("n_plots")).mean(), pooled_df()).row(0)
    return cells.with_columns(
        error=pl.when(is_known).then("error").otherwise(per_plot / pl.col("n_plots")),
        error_df=pl.when(is_known).then("error_df").otherwise(error_df / len(unreplicated)),
    )


def pooled_df() -> pl.Expr:
    """Return Satterthwaite's degrees of freedom for the mean `error` of some cells."""
    error = pl.col("error")
    squares = (error * error.sum().over("environment") / pl.col("error_df")).sum()
    return pl.when(error.count() > 0).then(error.sum() ** 2 / squares).alias("pooled_df")
