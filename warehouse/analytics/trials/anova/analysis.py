"""Tests genotype, environment, their interaction and blocks, and rates each trial."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import heritability, model
from warehouse.analytics.shared.trials import plot_data as shared
from warehouse.analytics.shared.trials.formula import Formula, spell
from warehouse.analytics.shared.trials.plot_data import VALUE, Inputs
from warehouse.analytics.trials.anova.per_trial import positive_ratios, rate_trials
from warehouse.analytics.trials.anova.tables import TABLES
from warehouse.analytics.trials.anova.terms import RESIDUAL, anova_table, default_terms, tested_terms
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Reader, Result
from warehouse.stats.mixed.reml import RemlFit

HERITABILITIES = ("h2_standard", "h2_holland", "h2_cullis")
LRT_PRECISION = 1e-4


@dataclass(frozen=True, kw_only=True)
class Options(common.CommonOptions):
    formula: Annotated[
        str | None, "Mixed model in lme4's notation; all its terms get an F test. Default: from the design."
    ] = None
    environment_by: shared.EnvironmentOption = "trial"
    sequential: Annotated[bool, "Use sequential (type I) sums of squares, not type II."] = False
    random_environments: Annotated[
        bool, "Test accessions against their interaction with environments, not against the residual."
    ] = False
    likelihood_ratios: Annotated[bool, "Test each random term, at the cost of one more fit per term."] = True
    alpha: Annotated[float, "Significance level of the LSD.", Between(1e-6, 0.5)] = 0.05


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    formula = shared.given_formula(options.formula, trait)
    if formula and (model.ACCESSION in formula.random) == (model.ACCESSION in formula.fixed):
        raise UsageError("The formula needs either (1|accession) or accession.", fix="Write one of the two.")
    if formula and options.environment_by != "trial":
        fix = "Write the environment into the formula, as in (1|accession:location)."
        raise UsageError("--environment-by cannot be used with --formula.", fix=fix)
    return shared.read_plots(trait, formula, read)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    if options.environment_by != "trial" and len(inputs.plots):
        grouped = shared.with_environments(inputs.plots, options.environment_by, notes).drop("environment")
        inputs = replace(inputs, plots=grouped.with_columns(year=shared.year_label()))
    plots = shared.usable_plots(trait, inputs, options.accessions, notes)
    formula = inputs.formula or _default_formula(plots, inputs, options.environment_by, notes)
    treatments = [] if inputs.formula else shared.varying_treatments(plots, inputs.treatments)
    terms = anova_table(
        plots,
        tested_terms(formula, is_given=True) if inputs.formula else default_terms(plots, formula, treatments),
        notes,
        is_sequential=options.sequential,
        random_environments=options.random_environments,
        treatments=treatments,
    )
    summary: dict[str, Any] = dict.fromkeys(["formula", "reml_criterion", *HERITABILITIES]) | {
        "sum_of_squares_type": "I" if options.sequential else "II",
        "n_plots": len(plots),
        "n_accessions": plots["accession"].n_unique(),
        "n_trials": plots["trial"].n_unique(),
        "mean": float(plots[VALUE].to_numpy().mean()),
    }
    tables = {"anova_terms": terms}
    try:
        formula, fit = shared.fit_model(plots, formula, notes, is_given=inputs.formula is not None)
    except DataError as error:
        if inputs.formula:
            raise
        text = f"There are no variances or heritability across trials. {error.message}"
        notes.append(warning("no_mixed_model", text))
    else:
        notes.insert(0, info("model", f"Model: {formula}"))
        tables["anova_variances"] = _variances(plots, formula, fit, options.likelihood_ratios, notes)
        summary |= {"formula": str(formula), "reml_criterion": fit.criterion}
        summary |= _heritabilities(plots, formula, fit, notes)
    notes += shared.model_remarks(plots, inputs.treatments, formula)

    with threadpool_limits(1):  # on small matrices, more threads are slower
        trials = rate_trials(trait, plots, inputs, options.alpha)
    if len(unrated := trials.filter(pl.col("h2_cullis").is_null())["trial"]):
        text = f"Could not rate {count(len(unrated), 'trial')} ({listing(unrated, 3)}): see anova_trials."
        notes.append(info("trials_not_rated", text))
    tables |= {"anova_trials": trials, "anova_summary": pl.DataFrame([summary])}
    return Result({name: rows.fill_nan(None) for name, rows in tables.items()}, notes)


def _default_formula(plots: pl.DataFrame, inputs: Inputs, environment: str, notes: list[Note]) -> Formula:
    """Return the design's model, with terms for the environments if they group several trials."""
    formula = model.default_formula(plots, inputs.treatments, notes)
    names = environment.split("-")
    n_environments, n_trials = plots.n_unique(names), plots["trial"].n_unique()
    if environment == "trial" or n_environments == n_trials == plots.n_unique([*names, "trial"]):
        return formula
    if n_environments == 1:
        text = f"All plots are in one {environment}, so trials stand for the environments."
        notes.append(warning("single_environment", text))
        return formula
    random = (model.ACCESSION, model.term_of("accession", *names), *formula.random[1:])
    return Formula((model.term_of(*names), *formula.fixed), random)


def _variances(
    plots: pl.DataFrame, formula: Formula, fit: RemlFit, with_tests: bool, notes: list[Note]
) -> pl.DataFrame:
    ratios: list[float] = []
    remarks: list[str | None] = []
    start = positive_ratios(formula, fit)
    for term, variance in zip(formula.random, fit.variances, strict=False):
        ratio, remark = np.nan, None
        if not variance:
            ratio, remark = 0.0, "The variance is zero."
            notes += shared.zero_variance_notes([(spell(term), variance)])
        elif not with_tests:
            remark = "Not tested, as asked."
        else:
            reduced = replace(formula, random=tuple(t for t in formula.random if t != term))
            try:
                _, without = shared.fit_model(
                    plots, reduced, [], is_given=True, start=start, precision=LRT_PRECISION
                )
                ratio = max(0.0, without.criterion - fit.criterion)
            except DataError as error:
                remark = f"The model without this term cannot be fitted. {error.message}"
        ratios.append(ratio)
        remarks.append(remark)
    p = np.array([math.erfc(math.sqrt(ratio / 2)) for ratio in [*ratios, np.nan]])
    columns = {
        "term": [*map(spell, formula.random), RESIDUAL],
        "variance": fit.variances,
        "se": fit.variance_se,
        "share": fit.variances / fit.variances.sum(),
        "lrt": [*ratios, np.nan],
        "p_value": p,
        "p_boundary": np.where(p == 1, 1, p / 2),
        "note": [*remarks, None],
    }
    return pl.DataFrame(columns)


def _heritabilities(
    plots: pl.DataFrame, formula: Formula, fit: RemlFit, notes: list[Note]
) -> dict[str, float]:
    if model.ACCESSION not in formula.random:
        text = "There is no heritability across trials, as the formula has accessions fixed."
        notes.append(info("no_heritability", text))
        return {}
    return {
        "h2_standard": heritability.entry_mean(plots, formula.random, fit.variances, with_replicates=False),
        "h2_holland": heritability.entry_mean(plots, formula.random, fit.variances, with_replicates=True),
        "h2_cullis": heritability.cullis(formula, fit),
    }


REASON = "split plots are tested against the error of their whole plots"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=2, reason=REASON, in_processes=True
)
