"""Fits a mixed model to a trait's plots by REML, with accessions random, to predict their genetic values."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.trials import adjusted_means, heritability, model, two_stage
from warehouse.analytics.trials.formula import Formula, Term, spell
from warehouse.analytics.trials.plots import (
    ERROR,
    N_PLOTS,
    VALUE,
    Inputs,
    fit_model,
    given_formula,
    model_remarks,
    read_plots,
    usable_plots,
)
from warehouse.errors import DataError, UsageError, count
from warehouse.schema.analysis import Analysis, Read, Reader, Result
from warehouse.stats.genetic_values import JointPrediction
from warehouse.stats.sparse_rounds import Floats


@dataclass(frozen=True, kw_only=True)
class Options(two_stage.StageOptions):
    formula: Annotated[
        str | None,
        'Model in lme4\'s notation, such as "y ~ trial + (1|accession)". Default: from the design.',
    ] = None


@dataclass(frozen=True)
class Fitted:
    """What any of the ways of fitting gives."""

    formula: str
    rows: pl.DataFrame  # plots or, in stage two, means
    terms: tuple[Term, ...]
    variances: Floats  # per term, then the residual
    variance_se: Floats
    values: pl.DataFrame  # as `adjusted_means.values_table` gives them
    groups: model.Codes  # each accession's group of connected trials
    cullis: float
    criterion: float


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    formula = given_formula(options.formula, trait)
    if formula and (model.ACCESSION not in formula.random or model.ACCESSION in formula.fixed):
        raise UsageError("BLUPs need (1|accession) in the formula, and accession not as a fixed term.")
    two_stage.check_options(options, formula)
    better = read(Read("traits", trait=trait))["better"].first()
    return dataclasses.replace(read_plots(trait, formula, read), better=better)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[str] = []
    plots = usable_plots(trait, inputs, options.accessions, notes)
    if plots["trial"].n_unique() > 1 and (options.two_stage or options.spatial):
        fit = _in_two_stages(plots, inputs, options, notes)
    else:
        trended = _with_trend(plots, inputs, notes) if options.spatial else None
        fit = trended or _in_one_stage(plots, inputs, notes)
    terms = [*map(spell, fit.terms), "residual"]
    zeros = [f"The variance of {t} is zero." for t, v in zip(terms, fit.variances, strict=True) if not v]
    return Result(_tables(plots, fit, terms, inputs.better), [f"Model: {fit.formula}", *notes, *zeros])


def _in_one_stage(plots: pl.DataFrame, inputs: Inputs, notes: list[str]) -> Fitted:
    formula = inputs.formula or model.default_formula(plots, inputs.treatments, notes)
    formula, fit = _by_reml(plots, formula, notes, is_given=inputs.formula is not None)
    notes += model_remarks(plots, inputs.treatments, formula)
    return fit


def _in_two_stages(plots: pl.DataFrame, inputs: Inputs, options: Options, notes: list[str]) -> Fitted:
    first = two_stage.each_trial(plots, inputs, spatial=options.spatial, notes=notes)
    notes += two_stage.models_used(first, "trial")
    across = two_stage.split_formula(plots, inputs.formula)[1]
    means = two_stage.weighted_means(plots, first, across, notes)
    if lost := plots["accession"].n_unique() - means["accession"].n_unique():
        notes.append(f"Warning: no BLUP for {count(lost, 'accession')} without a mean in any trial.")
    formula = Formula(across.fixed, (model.ACCESSION, *across.random))
    formula, fit = _by_reml(means, formula, notes, is_given=False)
    notes += model.design_warnings(means, formula)
    return fit


def _by_reml(
    rows: pl.DataFrame, formula: Formula, notes: list[str], *, is_given: bool
) -> tuple[Formula, Fitted]:
    formula, fit = fit_model(rows, formula, notes, is_given=is_given)
    groups = model.trial_groups(rows)
    return formula, Fitted(
        formula=str(formula),
        rows=rows,
        terms=formula.random,
        variances=fit.variances,
        variance_se=fit.variance_se,
        values=adjusted_means.accession_values(rows, formula, fit, groups, ()),
        groups=groups,
        cullis=heritability.cullis(formula, fit),
        criterion=fit.criterion,
    )


def _with_trend(plots: pl.DataFrame, inputs: Inputs, notes: list[str]) -> Fitted | None:
    """Fit one trial together with its field trend, so that the PEVs carry the trend's uncertainty."""
    try:
        field = two_stage.field_of(plots, inputs)
    except DataError as error:
        notes.append(f"No field trend in {plots['trial'][0]}. {error.message}")
        return None
    if not field.fit.model.is_replicated:
        return None
    notes += field.notes
    terms = tuple(model.term_of(*own.split(":")) for own in re.findall(r"\(1\|([\w:]+)\)", field.formula))
    found, predicted = field.fit.variances, field.fit.prediction
    ratios = np.array([found.genetic_ratio, *found.ratios[: len(terms) - 1], 1.0])
    joint = JointPrediction(
        found.genetic_ratio * found.residual,
        predicted.blups,
        predicted.pev,
        predicted.fixed,
        predicted.fixed_covariance,
        predicted.cross_covariance,
    )
    groups = np.zeros(len(predicted.blups), np.int64)
    loadings = np.eye(len(predicted.fixed))[groups]  # the intercept alone
    return Fitted(
        formula=field.formula,
        rows=plots,
        terms=terms,
        variances=ratios * found.residual,
        variance_se=np.full(len(ratios), np.nan),
        values=adjusted_means.values_table(joint, loadings, np.arange(0), groups),
        groups=groups,
        cullis=predicted.heritability,
        criterion=found.criterion,
    )


def _blups(plots: pl.DataFrame, fit: Fitted, better: str | None) -> pl.DataFrame:
    n_plots = pl.sum(N_PLOTS) if N_PLOTS in fit.rows.columns else pl.len()
    accessions = fit.rows.group_by("accession").agg(n_plots=n_plots, n_trials=pl.n_unique("trial"))
    checks = plots.group_by("accession").agg(pl.col("is_check").any())
    blups = accessions.join(checks, "accession").sort("accession").hstack(fit.values)
    # Rounding makes ties of means that differ only by floating-point error.
    mean = pl.col("adjusted_mean").round_sig_figs(12)
    return blups.with_columns(pl.col("accession").cast(pl.String), trial_group=fit.groups + 1).with_columns(
        rank=mean.rank("min", descending=better != "lower").over("trial_group")
    )


def _tables(
    plots: pl.DataFrame, fit: Fitted, terms: list[str], better: str | None
) -> dict[str, pl.DataFrame]:
    codes = [model.random_codes(fit.rows, term) for term in fit.terms]
    blups = _blups(plots, fit, better)
    components = {
        "term": terms,
        "variance": fit.variances,
        "se": fit.variance_se,
        "n_levels": [int(own.max()) + 1 for own in codes] + [len(fit.rows)],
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
    Options,
    gather,
    common.each_trait(compute),
    writes=("blups", "variance_components", "blup_summary"),
    revision=2,
)
