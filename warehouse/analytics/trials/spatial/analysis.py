"""Fits a smooth trend over each trial's rows and columns, and corrects the plots for it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials.field import Field, fit_field
from warehouse.analytics.shared.trials.layout import LAYOUT_FIX
from warehouse.analytics.shared.trials.plot_data import VALUE, Inputs, read_plots, usable_plots
from warehouse.analytics.trials.spatial.tables import TABLES, SpatialTrial
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info
from warehouse.schema.analysis import Reader, Result
from warehouse.schema.columns import columns_of
from warehouse.stats.mixed.dense_reml import predict


def gather(options: common.CommonOptions, trait: str, read: Reader) -> Inputs:
    return read_plots(trait, None, read)


def compute(options: common.CommonOptions, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    plots = usable_plots(trait, inputs, options.accessions, notes).cast({"trial": str, "accession": str})
    if not plots["row"].count() + plots["col"].count():
        raise DataError("The plots have no rows or columns.", fix=LAYOUT_FIX)
    summaries, corrected, errors, remarks = [], [], [], defaultdict(list)
    for trial_plots in plots.sort("trial", maintain_order=True).partition_by("trial"):
        trial = trial_plots["trial"][0]
        summary = {"trial": trial, "n_plots": len(trial_plots)}
        try:
            field = fit_field(trial_plots, inputs.treatments)
        except DataError as error:
            errors.append(DataError(f"{trial}: {error.message}", fix=error.fix))
            summaries.append(summary | {"reason": error.message})
            remarks[info("trial_not_fitted", f"Not fitted. {error.message}")].append(trial)
            continue
        summaries.append(summary | _comparison(field))
        corrected.append(_corrected(field))
        for note in field.notes:
            remarks[note].append(trial)
    if not corrected:
        raise DataError(f"No trial can be fitted. {errors[0].message}", fix=errors[0].fix)
    for note, names in remarks.items():
        where = f"({count(len(names), 'trial')}: {listing(names, 3)})"
        notes.append(replace(note, text=f"{note.text} {where}"))
    names = [column.name for column in columns_of(SpatialTrial) if column.name != "run_id"]
    trials = pl.DataFrame(summaries, names, infer_schema_length=None)
    return Result({"spatial_plots": pl.concat(corrected), "spatial_trials": trials}, notes)


def _comparison(field: Field) -> dict[str, Any]:
    fit = field.fit
    flat = replace(fit.model, terms=fit.model.terms[: len(fit.flat.ratios)])
    heritabilities = {"h2": fit.prediction.heritability, "h2_no_trend": predict(flat, fit.flat).heritability}
    return (heritabilities if flat.is_replicated else {}) | {
        "formula": field.formula,
        "residual_variance": fit.variances.residual,
        "residual_variance_no_trend": fit.flat.residual,
        "trend_df": fit.dimension,
        "likelihood_ratio": max(0.0, fit.flat.criterion - fit.variances.criterion) if fit.dimension else 0.0,
    }


def _corrected(field: Field) -> pl.DataFrame:
    return field.plots.select(
        *("trial", "plot", "plot_id", "accession", "row", "col"),
        part=pl.Series(field.layout.part + 1).replace(0, None),
        value=VALUE,
        trend=field.fit.trend,
        design_effect=field.design_effects,
        corrected=field.corrected,
        residual=field.fit.prediction.residuals,
    )


REASON = "entry numbers are not fitted as a treatment"
ANALYSIS = common.trait_analysis(
    common.CommonOptions, gather, compute, TABLES, revision=2, reason=REASON, in_processes=True
)
