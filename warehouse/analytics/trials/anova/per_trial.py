"""Rates each trial separately: variances, the test of accessions, heritability, CV and LSD."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import heritability, model
from warehouse.analytics.shared.trials.formula import Formula, Term
from warehouse.analytics.shared.trials.plot_data import VALUE, Inputs, fit_model, numbered, varying_treatments
from warehouse.analytics.trials.anova.tables import AnovaTrial
from warehouse.analytics.trials.anova.terms import BLOCKING, names_of, tested_terms
from warehouse.errors import DataError
from warehouse.schema.columns import columns_of
from warehouse.stats.mixed.design import is_nested
from warehouse.stats.mixed.reml import RemlFit
from warehouse.stats.trials.anova import explained, f_test, residual_squares
from warehouse.stats.trials.entry_comparison import compare_entries

REPLICATES = model.term_of("trial", "rep")
FEW_ERROR_DF = 6
Row = dict[str, Any]


def rate_trials(trait: str, plots: pl.DataFrame, inputs: Inputs, alpha: float) -> pl.DataFrame:
    rows = []
    for trial in plots.sort("trial", maintain_order=True).partition_by("trial"):
        trial = numbered(trial)
        remarks: list[str] = []
        row: Row = dict.fromkeys(column.name for column in columns_of(AnovaTrial) if column.name != "run_id")
        sizes = np.bincount(model.level_codes(trial, ["accession"]))
        row |= {"trial": trial["trial"][0], "n_plots": len(trial), "n_accessions": len(sizes)}
        row |= {"n_reps": 1 / np.mean(1 / sizes), "mean": trial[VALUE].to_numpy().mean()}
        try:
            formula, fit = fit_model(trial, _formula(trait, trial, inputs), [], is_given=False)
            _add_variances(row, trial, formula, fit, remarks)
            _add_tests(row, trial, formula, positive_ratios(formula, fit), alpha, remarks)
        except DataError as error:
            is_untested = row["formula"] and row["df"] is None
            remarks.append(f"No test, CV or LSD. {error.message}" if is_untested else error.message)
        rows.append(row | {"note": " ".join(remarks) or None})
    return pl.DataFrame(rows, infer_schema_length=None)


def positive_ratios(formula: Formula, fit: RemlFit) -> dict[Term, float]:
    """Return the variance ratios that can start the fit of a similar model."""
    return {term: ratio for term, ratio in zip(formula.random, fit.ratios, strict=False) if ratio > 0}


def _formula(trait: str, plots: pl.DataFrame, inputs: Inputs) -> Formula:
    """Return the terms that vary within the trial, with accessions random.

    Interactions with accession are dropped, except the error term of whole plots.
    """
    if plots["accession"].n_unique() < 2:
        raise DataError("The trial has one accession.")
    if plots["accession"].is_unique().all():
        raise DataError("No accession has two plots, so the error cannot be estimated.")
    common.check_varies(trait, plots[VALUE], "plots")
    formula = inputs.formula or model.default_formula(plots, varying_treatments(plots, inputs.treatments), [])
    if not inputs.formula and REPLICATES in formula.random:
        formula = Formula((*formula.fixed, REPLICATES), tuple(t for t in formula.random if t != REPLICATES))
    fixed, random = (
        [t for t in terms if _describes_field(t) and plots.n_unique(list(names_of(t))) > 1]
        for terms in (formula.fixed, formula.random)
    )
    return Formula(tuple(fixed), (model.ACCESSION, *random))


def _describes_field(term: Term) -> bool:
    return "accession" not in names_of(term) or bool(names_of(term) & BLOCKING)


def _add_variances(row: Row, plots: pl.DataFrame, formula: Formula, fit: RemlFit, remarks: list[str]) -> None:
    row |= {
        "formula": str(formula),
        "genetic_variance": fit.variances[0],
        "residual_variance": fit.variances[-1],
        "h2_standard": heritability.entry_mean(plots, formula.random, fit.variances, with_replicates=False),
        "h2_cullis": heritability.cullis(formula, fit),
    }
    if not fit.variances[0]:
        remarks.append("The genetic variance is zero.")


def _add_tests(
    row: Row,
    plots: pl.DataFrame,
    formula: Formula,
    start: dict[Term, float],
    alpha: float,
    remarks: list[str],
) -> None:
    from scipy import special

    y, entries = plots[VALUE].to_numpy(), model.level_codes(plots, ["accession"])
    fixed = model.fixed_terms(plots, formula)
    formula = replace(formula, fixed=(model.ACCESSION, *formula.fixed), random=formula.random[1:])
    ratios = np.zeros(0)
    if formula.random:
        formula, fit = fit_model(plots, formula, [], is_given=False, start=start)
        ratios = fit.variances[:-1] / fit.variances[-1]
    found = compare_entries(y, entries, fixed, [model.random_codes(plots, t) for t in formula.random], ratios)
    sed, genetic = np.sqrt(found.difference_variance), row["genetic_variance"]
    row |= {
        "f": found.f,
        "df": found.df,
        "error_df": found.error_df,
        "p_value": f_test(found.f, found.df, found.error_df),
        "h2_piepho": genetic / (genetic + sed**2 / 2),
        "cv": 100 * np.sqrt(found.residual_variance) / row["mean"] if y.min() >= 0 else np.nan,
        "sed": sed,
        "sed_df": found.difference_df if sed > 0 else np.nan,
        "lsd": special.stdtrit(found.difference_df, 1 - alpha / 2) * sed,
    }
    if np.isnan(sed):
        remarks.append("Some accessions cannot be compared across the fixed terms, so there is no LSD.")
    if y.min() < 0:
        remarks.append("Some values are negative, so there is no CV.")
    if np.isnan(found.f):
        _add_test_within_blocks(row, plots, formula, remarks)
    if row["error_df"] < FEW_ERROR_DF - 0.5:
        remarks.append(f"The error has fewer than {FEW_ERROR_DF} degrees of freedom.")


def _add_test_within_blocks(row: Row, plots: pl.DataFrame, formula: Formula, remarks: list[str]) -> None:
    """Use the ordinary F test, as Kenward-Roger fails with many accessions and few replicates."""
    y, terms = plots[VALUE].to_numpy(), tested_terms(formula, is_given=False)
    accessions = model.level_codes(plots, ["accession"])
    whole_plots = [t for t in formula.random if is_nested(model.fixed_term(plots, t).codes, accessions)]
    terms = [term for term in terms if term not in whole_plots]
    entries, *others = model.fixed_terms(plots, Formula(tuple(terms), (), has_intercept=False))
    error = residual_squares(y, [entries, *others])
    effect = explained(y, residual_squares(y, others), error)
    if whole_plots:
        error = explained(y, error, residual_squares(y, [model.fixed_term(plots, whole_plots[0]), *others]))
    if not error.sum or not effect.df:
        raise DataError("Too few degrees of freedom are left to test the accessions.")
    f = effect.mean / error.mean
    row |= {"f": f, "df": effect.df, "error_df": error.df, "p_value": f_test(f, effect.df, error.df)}
    remarks.append("The F test treats blocks as fixed.")
