"""Fits a mixed model to a trait's plots by REML, with accessions random, to predict their genetic values."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import blup_fit, heritability, two_stage
from warehouse.analytics.shared.trials.blup_fit import Fitted
from warehouse.analytics.shared.trials.plot_data import (
    ERROR,
    RELATIVE,
    VALUE,
    Inputs,
    data_digest,
    given_formula,
    zero_variance_notes,
)
from warehouse.analytics.shared.trials.residual import parse_residual
from warehouse.analytics.shared.trials.scale import transform_of
from warehouse.analytics.shared.trials.structured import results
from warehouse.analytics.shared.trials.structured.data import traits_to_fit
from warehouse.analytics.trials.blup.checks import check_covariances
from warehouse.analytics.trials.blup.tables import TABLES
from warehouse.analytics.trials.blup.variances import variance_components, variance_parameters
from warehouse.errors import DataError
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Analysis, Between, Outcomes, Read, Reader, Result

if TYPE_CHECKING:
    from warehouse.analytics.shared.trials.structured.fit import StructuredFit


@dataclass(frozen=True, kw_only=True)
class Options(blup_fit.BlupOptions):
    dataset: Annotated[str | None, "The dataset for G(), D() and H() in a formula, if there are several."] = (
        None
    )
    ploidy: Annotated[
        int | None,
        "Ploidy for A() and H() in a formula. Default: that of the genotypes, or 2.",
        Between(2, 64),
    ] = None


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    formula, errors = (
        given_formula(options.formula, trait, allows_structures=True),
        parse_residual(options.residual),
    )
    two_stage.check_options(options, formula, options.residual)
    relating = None
    if formula and formula.relationships:
        from warehouse.analytics.shared.relationships import RelationshipOptions

        relating = RelationshipOptions(dataset=options.dataset, ploidy=options.ploidy)
    better = read(Read("traits", trait=trait))["better"].first()
    inputs = blup_fit.read_inputs(trait, formula, read, errors, relating)
    return dataclasses.replace(inputs, better=better)


def compute_all(options: Options, inputs_by_trait: Mapping[str, Inputs]) -> Outcomes:
    """A formula of several traits is fitted once, and gives each trait a result."""
    trait, first = next(iter(inputs_by_trait.items()), ("", None))
    if first is None or not first.traits:
        is_plain = first is not None and first.sources is None
        yield from common.each_trait(compute, in_processes=is_plain)(options, inputs_by_trait)
        return
    notes: list[Note] = []
    try:
        fitted = blup_fit.fit_structured(trait, first, options.accessions, notes)
    except DataError as error:
        yield from dict.fromkeys(inputs_by_trait, error).items()
    else:
        for trait, inputs in inputs_by_trait.items():
            yield trait, _structured_result(trait, inputs, fitted, notes, options)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    if inputs.is_structured:
        fitted = blup_fit.fit_structured(trait, inputs, options.accessions, notes)
        return _structured_result(trait, inputs, fitted, notes, options)
    plots, fit = blup_fit.fit_plots(options, trait, inputs, notes)
    components = variance_components(fit)
    blups = blup_fit.blup_rows(plots, fit, inputs.better)
    residual = fit.errors.residual if fit.errors else None
    is_comparable = ERROR not in fit.rows.columns and "trend(" not in fit.formula and not residual
    summary = {
        "formula": fit.formula,
        "transform": None,
        "n_trials": fit.rows["trial"].n_unique(),
        "mean": float(plots[VALUE].to_numpy().mean()),
        "reml_criterion": fit.criterion,
        "h2_holland": _holland(fit),
        "h2_cullis": fit.cullis,
        "residual": residual,
        "is_default": fit.errors is not None,
        "n_parameters": len(components) if is_comparable else None,
        "data_digest": data_digest(plots) if is_comparable else None,
    }
    tables = {
        "variance_components": components,
        "blup_summary": _summary(summary, blups),
        "blup_parameters": variance_parameters(fit, components),
        "check_covariances": check_covariances(plots, blups, fit.covariances, are_named=bool(options.check)),
    }
    if fit.cohort_errors is not None and len(fit.cohort_errors):
        errors = pl.Series("errors", fit.cohort_errors).cast(pl.List(pl.Float64))
        tables["cohort_errors"] = errors.to_frame().with_columns(source=np.arange(len(errors)) + 1)
    if fit.solved:
        tables["wald_tests"] = results.wald_tests(fit.solved[0], fit.solved[1].fit, notes)
    zeros = zero_variance_notes(components.select("term", "variance").rows())
    if not blups["reliability"].to_numpy().any():
        text = (
            f"These plots cannot rank the accessions for {trait}. The standard errors take the genetic "
            "variance to be exactly zero, and so do not show that the accessions are equal."
        )
        zeros.append(warning("no_genetic_variance", text))
    return Result({"blups": blups} | tables, [info("model", f"Model: {fit.formula}"), *notes, *zeros])


def _holland(fit: Fitted) -> float:
    weights = fit.variances[-1] / fit.rows[ERROR].to_numpy() if ERROR in fit.rows.columns else None
    if RELATIVE in fit.rows.columns:
        weights = 1 / fit.rows[RELATIVE].to_numpy()
    return heritability.entry_mean(fit.rows, fit.terms, fit.variances, with_replicates=True, weights=weights)


def _structured_result(
    trait: str, inputs: Inputs, fitted: "StructuredFit", notes: list[Note], options: Options
) -> Result:
    from warehouse.analytics.shared.trials.structured import blups

    predicted, rows = blup_fit.structured_blups(fitted, trait, inputs)
    plots, formula, notes = fitted.rows.filter(fitted.is_of(trait)), fitted.formula, list(notes)
    summary = {
        "formula": str(formula),
        "transform": transform_of(trait, formula),
        "n_trials": plots["trial"].n_unique(),
        "mean": float(plots[VALUE].to_numpy().mean()),
        "reml_criterion": fitted.fit.criterion,
        "h2_holland": None,
        "h2_cullis": predicted.cullis,
        "residual": str(fitted.errors),
        "is_default": False,
        "n_parameters": fitted.fit.n_parameters,
        "data_digest": data_digest(fitted.rows),
    }
    tables = {
        "blups": rows,
        "check_covariances": check_covariances(
            plots, rows, predicted.covariances, are_named=bool(options.check)
        ),
        "variance_components": blups.variance_components(predicted.terms),
        "blup_summary": _summary(summary, rows),
        "blup_parameters": results.variance_parameters(fitted),
        "wald_tests": results.wald_tests(formula, fitted.fit, notes),
        "environment_values": blups.environment_values(predicted),
        "factor_stability": blups.factor_stability(predicted.terms),
        "field_residuals": results.field_residuals(fitted, trait),
    }
    notes = [
        info("model", f"Model: {formula}; residual: {fitted.errors}"),
        *notes,
        *blup_fit.group_notes(predicted.groups),
    ]
    if formula.borrows:
        source = "relatives" if formula.relationships else "other traits"
        text = f"These BLUPs borrow from {source}. The deregressed values, which scans read, do not."
        notes.append(info("blups_borrow", text))
    return Result(tables, notes)


def _summary(row: Mapping[str, object], blups: pl.DataFrame) -> pl.DataFrame:
    kinds = {
        "transform": pl.String,
        "residual": pl.String,
        "data_digest": pl.String,
        "h2_holland": pl.Float64,
        "n_parameters": pl.Int64,
    }
    return pl.DataFrame([row], schema_overrides=kinds).with_columns(
        n_plots=int(blups["n_plots"].sum()),
        n_accessions=len(blups),
        log_likelihood=-pl.col("reml_criterion") / 2,
        aic=pl.col("reml_criterion") + 2 * pl.col("n_parameters"),
    )


ANALYSIS = Analysis(
    Options,
    gather,
    compute_all,
    writes=tuple(TABLES),
    revision=3,
    revision_reason="the default model allows for cohorts, noisy trials and field trends, and keeps "
    "the errors that cohorts share",
    traits=lambda options, read: traits_to_fit(options.formula, options.trait, read),
)
