"""Fits a mixed model to a trait's plots by REML, with accessions random, to predict their genetic values."""

import dataclasses

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import heritability, model, two_stage
from warehouse.analytics.shared.trials.blup_fit import BlupOptions, Fitted, blup_rows, fit_plots, read_inputs
from warehouse.analytics.shared.trials.formula import spell
from warehouse.analytics.shared.trials.plot_data import (
    ERROR,
    VALUE,
    Inputs,
    given_formula,
    zero_variance_notes,
)
from warehouse.errors import UsageError
from warehouse.notes import Note, info
from warehouse.schema.analysis import Analysis, Read, Reader, Result


def gather(options: BlupOptions, trait: str, read: Reader) -> Inputs:
    formula = given_formula(options.formula, trait)
    if formula and (model.ACCESSION not in formula.random or model.ACCESSION in formula.fixed):
        raise UsageError("BLUPs need (1|accession) in the formula, and accession not as a fixed term.")
    two_stage.check_options(options, formula)
    better = read(Read("traits", trait=trait))["better"].first()
    return dataclasses.replace(read_inputs(trait, formula, read, options.check), better=better)


def compute(options: BlupOptions, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    plots, fit = fit_plots(options, trait, inputs, notes)
    terms = [*map(spell, fit.terms), "residual"]
    zeros = zero_variance_notes(zip(terms, fit.variances, strict=True))
    return Result(
        _tables(plots, fit, terms, inputs.better), [info("model", f"Model: {fit.formula}"), *notes, *zeros]
    )


def _tables(
    plots: pl.DataFrame, fit: Fitted, terms: list[str], better: str | None
) -> dict[str, pl.DataFrame]:
    codes = [model.random_codes(fit.rows, term) for term in fit.terms]
    blups = blup_rows(plots, fit, better)
    components = {
        "term": terms,
        "variance": fit.variances,
        "se": fit.variance_se,
        "n_levels": [int(levels.max()) + 1 for levels in codes] + [len(fit.rows)],
        "at_zero": fit.variances == 0,
    }
    summary = {
        "formula": fit.formula,
        "n_plots": int(blups["n_plots"].sum()),
        "n_accessions": len(blups),
        "n_trials": fit.rows["trial"].n_unique(),
        "mean": float(plots[VALUE].to_numpy().mean()),
        "reml_criterion": fit.criterion,
        "h2_holland": _holland(fit),
        "h2_cullis": fit.cullis,
    }
    tables = {"variance_components": pl.DataFrame(components), "blup_summary": pl.DataFrame([summary])}
    return {"blups": blups} | tables


def _holland(fit: Fitted) -> float:
    weights = fit.variances[-1] / fit.rows[ERROR].to_numpy() if ERROR in fit.rows.columns else None
    return heritability.entry_mean(fit.rows, fit.terms, fit.variances, with_replicates=True, weights=weights)


ANALYSIS = Analysis(
    BlupOptions,
    gather,
    common.each_trait(compute),
    writes=("blups", "variance_components", "blup_summary"),
    revision=2,
    revision_reason="the default model allows for cohorts, checks, years and locations",
)
