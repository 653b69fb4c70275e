"""Fits the model of BLUPs to a trait's plots, in one stage or two."""

import dataclasses
import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import (
    adjusted_means,
    blup_model,
    cohorts,
    heritability,
    model,
    plot_errors,
    two_stage,
)
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.plot_data import (
    N_PLOTS,
    Inputs,
    fit_model,
    model_remarks,
    read_plots,
    usable_plots,
    year_label,
)
from warehouse.analytics.shared.trials.residual import Errors, ResidualOption
from warehouse.analytics.shared.trials.structured import data
from warehouse.errors import DataError, UsageError, count
from warehouse.genetics import arrays
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Reader
from warehouse.stats.mixed.genetic_values import JointPrediction
from warehouse.stats.mixed.reml import RemlFit

if TYPE_CHECKING:
    from warehouse.analytics.shared.relationships import RelationshipOptions
    from warehouse.analytics.shared.trials.structured.blups import Blups
    from warehouse.analytics.shared.trials.structured.fit import StructuredFit


@dataclass(frozen=True, kw_only=True)
class BlupOptions(two_stage.StageOptions):
    formula: Annotated[
        str | None,
        'Model, such as "y ~ trial + (1|accession)" or "y ~ trial + fa(location|accession, 2)". '
        "Default: from the design.",
    ] = None
    residual: ResidualOption = None


@dataclass(frozen=True)
class Fitted:
    """The result of a one-stage, two-stage or spatial fit."""

    formula: str
    rows: pl.DataFrame  # plots or, in stage two, means
    terms: tuple[Term, ...]
    variances: Floats  # per term, then any field trend, then the residual
    variance_se: Floats
    values: pl.DataFrame  # as `adjusted_means.values_table` gives them
    groups: arrays.Codes  # each accession's group of connected trials
    cullis: float
    criterion: float
    covariances: adjusted_means.Covariances
    solved: tuple[Formula, RemlFit] | None = None  # unless it has a spline
    errors: plot_errors.PlotErrors | None = None  # of the default model
    cohort_errors: Floats | None = None  # (sources, accessions)


def read_inputs(
    trait: str,
    formula: Formula | None,
    read: Reader,
    errors: Errors | None = None,
    relating: "RelationshipOptions | None" = None,
) -> Inputs:
    """Read the plots, any years of origin, and the relationships. A formula may name the cohorts."""
    if formula and (
        not any(t.is_of_accessions for t in formula.all_random) or model.ACCESSION in formula.fixed
    ):
        fix = "Write (1|accession), or another term of accessions such as fa(location|accession, 2)."
        raise UsageError(
            "BLUPs need accession in the formula as a random term, and not as a fixed one.", fix=fix
        )
    if formula and formula.has_several_traits:
        inputs = data.read_traits(trait, formula, errors, read, cohorts.VARIABLES)
    else:
        data.check_one_trait(formula, errors)
        inputs = read_plots(trait, formula, read, cohorts.VARIABLES, errors)
    if formula and formula.relationships:
        from warehouse.analytics.shared.relationships import read_sources

        inputs = dataclasses.replace(inputs, sources=read_sources(formula.relationships, relating, read))
    if _needs_cohorts(inputs):
        return dataclasses.replace(inputs, origins=cohorts.read_origins(None, _entries(inputs), read))
    return inputs


def fit_blups(trait: str, inputs: Inputs, options: BlupOptions | None = None) -> pl.DataFrame:
    """Return the rows of `blups` from a new fit, such as to the training plots of a cross-validation."""
    return fit_with_covariances(trait, inputs, options)[0]


def fit_with_covariances(
    trait: str, inputs: Inputs, options: BlupOptions | None = None
) -> tuple[pl.DataFrame, adjusted_means.Covariances]:
    """Fit any kind of model, and return the rows of `blups` with the covariances of their adjusted means."""
    options = options or BlupOptions()
    if not inputs.is_structured:
        plots, fit = fit_plots(options, trait, inputs, [])
        return blup_rows(plots, fit, inputs.better), fit.covariances
    if inputs.traits and inputs.formula:  # the other traits must not bring back what was left out
        kept = [pl.col(name).is_in(inputs.plots[name].implode()) for name in ("trial", "accession")]
        traits = {name: plots.filter(kept) for name, plots in inputs.traits.items()}
        inputs = dataclasses.replace(inputs, traits=traits | {trait: inputs.plots})
    blups, rows = structured_blups(fit_structured(trait, inputs, options.accessions, []), trait, inputs)
    return rows, blups.covariances


def _needs_cohorts(inputs: Inputs) -> bool:
    return inputs.formula is None or not set(inputs.names) <= set(inputs.plots.columns)


def _entries(inputs: Inputs) -> pl.DataFrame:
    """Return the plots that date the accessions."""
    if not inputs.traits:
        return inputs.plots
    return pl.concat(plots.select("plot_id", *model.DESIGN) for plots in inputs.traits.values()).unique(
        "plot_id"
    )


def _derived(inputs: Inputs) -> list[str]:
    return [name for name in cohorts.VARIABLES if name not in inputs.plots.columns]


def _with_cohorts(plots: pl.DataFrame, inputs: Inputs, notes: list[Note]) -> pl.DataFrame:
    if not _needs_cohorts(inputs):
        return plots
    dates = cohorts.date_accessions(_entries(inputs), inputs.origins, notes)
    dated = cohorts.with_cohorts(plots.select("accession"), dates)
    plots = plots.hstack(dated.select(_derived(inputs))).with_columns(year=year_label())
    notes += cohorts.off_trend_notes(plots, dates)
    if missing := [name for name in inputs.names if name not in plots.columns]:  # such as lin(cohort)
        raise DataError(
            f"{missing[0]} needs a loaded column.", fix="Write origin_year for a slope over the cohorts."
        )
    return plots


def fit_plots(
    options: BlupOptions, trait: str, inputs: Inputs, notes: list[Note]
) -> tuple[pl.DataFrame, Fitted]:
    derived, cohort_notes = _derived(inputs), list[Note]()
    plots = _with_cohorts(usable_plots(trait, inputs, options.accessions, notes), inputs, cohort_notes)
    if plots["trial"].n_unique() > 1 and (options.two_stage or options.spatial):
        fit = _in_two_stages(plots, inputs, options, derived, notes)
    else:
        trended = _with_trend(plots, inputs, notes) if options.spatial else None
        fit = trended or _in_one_stage(plots, inputs, derived, notes)
    notes += group_notes(fit.groups)
    if any(name in fit.formula for name in derived):
        notes += cohort_notes
    return plots, fit


def group_notes(groups: arrays.Codes) -> list[Note]:
    text = f"Each of the {groups.max() + 1:,} groups of trials has its own ranks: see trial_group in blups."
    return [info("groups_ranked_separately", text)] if groups.any() else []


def fit_structured(
    trait: str, inputs: Inputs, accessions: tuple[str, ...], notes: list[Note]
) -> "StructuredFit":
    """Fit any formula and residual in one stage. Without a formula, the default model gets the residual."""
    from warehouse.analytics.shared.trials.structured.fit import fit_records

    cohort_notes: list[Note] = []
    rows = _with_cohorts(data.records(trait, inputs, accessions, notes), inputs, cohort_notes)
    formula = inputs.formula or blup_model.default_terms(rows, inputs.treatments, notes)
    related = {}
    if inputs.sources:
        from warehouse.analytics.shared.relationships import build_relationship

        names = rows["accession"].unique().sort().to_list()
        for kind in formula.relationships:
            related[kind] = build_relationship(kind, inputs.sources, names, notes)
    expanded, errors = data.for_each_trait(formula, inputs.errors)
    fitted = fit_records(rows, expanded, errors, notes, related, is_given=bool(inputs.formula))
    remarks = _remarks(rows, inputs, formula)
    # Relatives stand in for replicates.
    notes += [note for note in remarks if not (related and note.code == "few_repeats")]
    if set(_derived(inputs)) & set(fitted.formula.names):
        notes += cohort_notes
    return fitted


def structured_blups(fitted: "StructuredFit", trait: str, inputs: Inputs) -> "tuple[Blups, pl.DataFrame]":
    """Return one trait's predictions, and its rows of `blups`."""
    from warehouse.analytics.shared.trials.structured.blups import predict_blups
    from warehouse.analytics.shared.trials.structured.deregression import without_borrowing

    blups, is_chosen = predict_blups(fitted, trait, _derived(inputs)), pl.Series(fitted.is_of(trait))
    counts = (
        fitted.rows.with_columns(pl.col("accession").cast(pl.String), trial=pl.when(is_chosen).then("trial"))
        .group_by("accession")
        .agg(
            pl.col("is_check").any(),
            n_plots=pl.count("trial"),
            n_trials=pl.col("trial").drop_nulls().n_unique(),
        )
    )
    rows = blups.terms.accessions.to_frame().join(counts, "accession", maintain_order="left")
    rows = rows.hstack(blups.values)
    if fitted.formula.borrows:
        alone = predict_blups(without_borrowing(fitted), trait, _derived(inputs)).values
        rows = rows.with_columns(alone.select("deregressed", "error_variance"))
    return blups, _ranked(rows, blups.groups, inputs.better)


def _remarks(plots: pl.DataFrame, inputs: Inputs, formula: Formula) -> list[Note]:
    fixed = tuple(term for term in formula.fixed if term[0].name not in _derived(inputs))
    return model_remarks(plots, inputs.treatments, dataclasses.replace(formula, fixed=fixed))


def _in_one_stage(plots: pl.DataFrame, inputs: Inputs, derived: list[str], notes: list[Note]) -> Fitted:
    errors = None
    if inputs.formula:
        formula, fit = fit_model(plots, inputs.formula, notes, is_given=True)
    else:
        errors, formula, fit = blup_model.fit_with_errors(plots, inputs.treatments, notes)
    notes += _remarks(plots, inputs, formula)
    return dataclasses.replace(
        _fitted(errors.rows if errors else plots, formula, fit, derived), errors=errors
    )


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
    values, covariances, cohort_errors = adjusted_means.accession_values(
        rows,
        formula,
        fit,
        groups,
        derived,
        blup_model.omitted_trend(rows, fit),
        blup_model.shrunken_trend(fit),
    )
    return Fitted(
        formula=str(formula),
        rows=rows,
        terms=formula.random,
        variances=fit.variances,
        variance_se=fit.variance_se,
        values=values,
        groups=groups,
        cullis=heritability.cullis(formula, fit),
        criterion=fit.criterion,
        covariances=covariances,
        solved=(formula, fit),
        cohort_errors=cohort_errors,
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
        predicted.covariances,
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
        covariances=partial(joint.sum_covariances, loadings),
    )


def blup_rows(plots: pl.DataFrame, fit: Fitted, better: str | None) -> pl.DataFrame:
    n_plots = pl.sum(N_PLOTS) if N_PLOTS in fit.rows.columns else pl.len()
    accessions = fit.rows.group_by("accession").agg(n_plots=n_plots, n_trials=pl.n_unique("trial"))
    checks = plots.group_by("accession").agg(pl.col("is_check").any())
    blups = accessions.join(checks, "accession").sort("accession").hstack(fit.values)
    return _ranked(blups, fit.groups, better)


def _ranked(blups: pl.DataFrame, groups: arrays.Codes, better: str | None) -> pl.DataFrame:
    # Rounding makes ties of means that differ only by floating-point error.
    mean = pl.col("adjusted_mean").round_sig_figs(12)
    return blups.with_columns(pl.col("accession").cast(pl.String), trial_group=groups + 1).with_columns(
        rank=mean.rank("min", descending=better != "lower").over("trial_group")
    )
