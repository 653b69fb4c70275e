"""Fits the model of BLUPs to a trait's plots, in one stage or two."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import (
    adjusted_means,
    blup_model,
    cohorts,
    heritability,
    model,
    two_stage,
)
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.plot_data import (
    N_PLOTS,
    CheckOption,
    Inputs,
    fit_model,
    model_remarks,
    read_plots,
    usable_plots,
    year_label,
)
from warehouse.errors import DataError, count
from warehouse.genetics import arrays
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Reader
from warehouse.stats.mixed.genetic_values import JointPrediction
from warehouse.stats.mixed.reml import RemlFit


@dataclass(frozen=True, kw_only=True)
class BlupOptions(two_stage.StageOptions):
    formula: Annotated[
        str | None,
        'Model in lme4\'s notation, such as "y ~ trial + (1|accession)". Default: from the design.',
    ] = None
    check: CheckOption = ()


@dataclass(frozen=True)
class Fitted:
    """The result of a one-stage, two-stage or spatial fit."""

    formula: str
    rows: pl.DataFrame  # plots or, in stage two, means
    terms: tuple[Term, ...]
    variances: Floats  # per term, then the residual
    variance_se: Floats
    values: pl.DataFrame  # as `adjusted_means.values_table` gives them
    groups: arrays.Codes  # each accession's group of connected trials
    cullis: float
    criterion: float


def read_inputs(trait: str, formula: Formula | None, read: Reader, checks: Sequence[str] = ()) -> Inputs:
    """Read the plots, and the years of origin if a column has them. A formula may name the cohorts."""
    inputs = read_plots(trait, formula, read, checks, derived=cohorts.VARIABLES)
    if _needs_cohorts(inputs):
        return dataclasses.replace(inputs, origins=cohorts.read_origins(None, inputs.plots, read))
    return inputs


def fit_blups(trait: str, inputs: Inputs, options: BlupOptions | None = None) -> pl.DataFrame:
    """Return the rows of `blups` from a new fit, such as to the training plots of a cross-validation."""
    return blup_rows(*fit_plots(options or BlupOptions(), trait, inputs, []), inputs.better)


def _needs_cohorts(inputs: Inputs) -> bool:
    return inputs.formula is None or not set(inputs.formula.names) <= set(inputs.plots.columns)


def fit_plots(
    options: BlupOptions, trait: str, inputs: Inputs, notes: list[Note]
) -> tuple[pl.DataFrame, Fitted]:
    plots = usable_plots(trait, inputs, options.accessions, notes)
    derived = [name for name in cohorts.VARIABLES if name not in plots.columns]
    cohort_notes: list[Note] = []
    if _needs_cohorts(inputs):
        dates = cohorts.date_accessions(inputs.plots, inputs.origins, cohort_notes)
        dated = cohorts.with_cohorts(plots.select("accession"), dates)
        plots = plots.hstack(dated.select(derived)).with_columns(year=year_label())
        cohort_notes += cohorts.off_trend_notes(plots, dates)
    if plots["trial"].n_unique() > 1 and (options.two_stage or options.spatial):
        fit = _in_two_stages(plots, inputs, options, derived, notes)
    else:
        trended = _with_trend(plots, inputs, notes) if options.spatial else None
        fit = trended or _in_one_stage(plots, inputs, derived, notes)
    if n_groups := int(fit.groups.max()):
        text = f"Each of the {n_groups + 1:,} groups of trials has its own ranks: see trial_group in blups."
        notes.append(info("groups_ranked_separately", text))
    if any(name in fit.formula for name in derived):
        notes += cohort_notes
    return plots, fit


def _in_one_stage(plots: pl.DataFrame, inputs: Inputs, derived: list[str], notes: list[Note]) -> Fitted:
    if inputs.formula:
        formula, fit = fit_model(plots, inputs.formula, notes, is_given=True)
    else:
        design = model.default_formula(plots, inputs.treatments, notes)
        formula, fit = blup_model.fit_default(plots, design, notes)
    fixed = tuple(term for term in formula.fixed if term[0].name not in derived)
    notes += model_remarks(plots, inputs.treatments, dataclasses.replace(formula, fixed=fixed))
    return _fitted(plots, formula, fit, derived)


def _in_two_stages(
    plots: pl.DataFrame, inputs: Inputs, options: BlupOptions, derived: list[str], notes: list[Note]
) -> Fitted:
    first = two_stage.each_trial(plots, inputs, spatial=options.spatial, notes=notes)
    notes += two_stage.models_used(first, "trial")
    across = two_stage.split_formula(plots, inputs.formula)[1]
    further = [] if inputs.formula else ["year", "location", *derived]
    means = two_stage.weighted_means(plots, first, across, notes, further)
    if lost := plots["accession"].n_unique() - means["accession"].n_unique():
        text = f"No BLUP for {count(lost, 'accession')} without a mean in any trial."
        notes.append(warning("accessions_without_blup", text))
    formula = Formula(across.fixed, (model.ACCESSION, *across.random))
    if inputs.formula:
        formula, fit = fit_model(means, formula, notes, is_given=False)
    else:
        formula, fit = blup_model.fit_default(means, formula, notes)
    notes += model.design_warnings(means, formula)
    return _fitted(means, formula, fit, derived)


def _fitted(rows: pl.DataFrame, formula: Formula, fit: RemlFit, derived: list[str]) -> Fitted:
    groups = model.trial_groups(rows)
    return Fitted(
        formula=str(formula),
        rows=rows,
        terms=formula.random,
        variances=fit.variances,
        variance_se=fit.variance_se,
        values=adjusted_means.accession_values(rows, formula, fit, groups, derived),
        groups=groups,
        cullis=heritability.cullis(formula, fit),
        criterion=fit.criterion,
    )


def _with_trend(plots: pl.DataFrame, inputs: Inputs, notes: list[Note]) -> Fitted | None:
    """Fit one trial together with its field trend, so that the PEVs carry the trend's uncertainty."""
    # The means of the checks are fitted like a treatment, in the columns after the intercept.
    checks = [spell(term) for term in blup_model.cohort_terms(plots)[0] if term == blup_model.OFF_TREND]
    try:
        field = two_stage.field_of(
            plots, dataclasses.replace(inputs, treatments=[*checks, *inputs.treatments])
        )
    except DataError as error:
        notes.append(info("no_field_trend", f"No field trend in {plots['trial'][0]}. {error.message}"))
        return None
    if not field.fit.model.is_replicated:
        return None
    notes += field.notes
    terms = tuple(model.term_of(*text.split(":")) for text in re.findall(r"\(1\|([\w:]+)\)", field.formula))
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
    loadings = field.fit.model.fixed[np.unique(field.fit.model.accession, return_index=True)[1]]
    n_levels = plots[checks[0]].n_unique() if checks else 1
    loadings[:, n_levels:] = 0  # treatments are averaged
    return Fitted(
        formula=field.formula,
        rows=plots,
        terms=terms,
        variances=ratios * found.residual,
        variance_se=np.full(len(ratios), np.nan),
        values=adjusted_means.values_table(joint, loadings, np.arange(1, n_levels), groups),
        groups=groups,
        cullis=predicted.heritability,
        criterion=found.criterion,
    )


def blup_rows(plots: pl.DataFrame, fit: Fitted, better: str | None) -> pl.DataFrame:
    n_plots = pl.sum(N_PLOTS) if N_PLOTS in fit.rows.columns else pl.len()
    accessions = fit.rows.group_by("accession").agg(n_plots=n_plots, n_trials=pl.n_unique("trial"))
    checks = plots.group_by("accession").agg(pl.col("is_check").any())
    blups = accessions.join(checks, "accession").sort("accession").hstack(fit.values)
    # Rounding makes ties of means that differ only by floating-point error.
    mean = pl.col("adjusted_mean").round_sig_figs(12)
    return blups.with_columns(pl.col("accession").cast(pl.String), trial_group=fit.groups + 1).with_columns(
        rank=mean.rank("min", descending=better != "lower").over("trial_group")
    )
