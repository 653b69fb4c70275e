"""Estimates the accessions' means in one trial, one environment or all plots."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from warehouse.analytics.shared.trials import model, retesting
from warehouse.analytics.shared.trials.blue_grid import averaged_terms
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.plot_data import (
    ERROR,
    FIELD,
    N_PLOTS,
    RELATIVE,
    VALUE,
    error_terms,
    fit_separable,
    varying_treatments,
)
from warehouse.analytics.shared.trials.residual import Errors
from warehouse.analytics.shared.trials.structured.fit import StructuredFit, bound_notes, solve_separable
from warehouse.analytics.shared.trials.structured.results import mean_variances
from warehouse.analytics.shared.trials.structured.terms import TREND
from warehouse.errors import DataError, count, listing
from warehouse.genetics import arrays
from warehouse.notes import Note, info, warning
from warehouse.stats.general.tukey import Differences, separate_means
from warehouse.stats.mixed.engine.errors import NotConvergedError
from warehouse.stats.mixed.engine.fit import Fit
from warehouse.stats.mixed.engine.model import RandomTerm, Residual
from warehouse.stats.mixed.means import Means, fit_means
from warehouse.stats.mixed.reml import ExactFitError
from warehouse.stats.trials.connectivity import linked_groups, shared_accessions

DISCONNECTED = "Its trials share no accession with the largest group of trials."
NOT_ESTIMABLE = "Not estimable: a fixed term has an empty cell, or cannot be told from the accessions."
UNREPLICATED = "No standard errors: no accession is repeated in a way that measures error."
NO_ERROR = "No standard errors: the values leave no residual variation."


@dataclass(frozen=True)
class Estimate:
    rows: pl.DataFrame  # accession, n_plots, blue, se, weight and problem, in order of accession
    formula: str | None
    notes: list[Note]
    variances: dict[str, tuple[float, float]] = field(default_factory=dict)  # with standard errors
    mean_difference_variance: float = np.nan
    degrees_of_freedom: int = 0  # for error
    problem: str | None = None  # why no accession has a mean
    differences: Differences | None = None  # among the rows that have a mean, numbered in their order
    fit: Fit | None = None
    structured: StructuredFit | None = None
    fitted: tuple[Formula, pl.DataFrame] | None = None  # the terms and the plots of `fit`


def estimate(
    plots: pl.DataFrame,
    given: Formula | None,
    treatments: Sequence[str],
    errors: Errors | None = None,
    *,
    is_strict: bool = False,
) -> Estimate:
    """Fit the largest group of connected trials, with the given model or the default model of the design.

    Unless `is_strict`, terms that these plots cannot separate are dropped, and a failed fit returns an
    estimate with null means. A model with structures needs `errors`.
    """
    notes: list[Note] = []
    is_linked = in_largest_group(plots, notes)
    linked = plots if is_linked.all() else plots.filter(is_linked)
    formula = _without_constant_terms(linked, given or default_formula(linked, treatments, notes))
    structured = None
    try:
        if errors:
            formula, fit, structured = _fit_structured(linked, formula, errors, notes, is_strict)
        else:
            formula, fit = _fit(linked, formula, notes, is_strict)
    except DataError as error:
        if is_strict:
            raise
        return failure(plots, error.message)
    is_missing = np.isnan(fit.means)
    if is_missing.all():
        return failure(plots, NOT_ESTIMABLE)
    if is_missing.any():
        text = f"No mean for {count(int(is_missing.sum()), 'accession')}. {NOT_ESTIMABLE}"
        notes.append(warning("blues_not_estimable", text))
    if np.isnan(fit.se).all():
        formula = dataclasses.replace(formula, random=(), structured=())
        notes = [note for note in notes if note.level == "warning"]
        notes.append(info("no_standard_errors", NO_ERROR if fit.degrees_of_freedom else UNREPLICATED))
    if structured:
        variances = mean_variances(structured, "")
    else:
        names = [*map(spell, formula.random), *([TREND] if FIELD in plots.columns else []), "residual"]
        terms = zip(names, fit.variances, fit.variance_se, strict=False)
        variances = {term: (float(v), float(se)) for term, v, se in terms if not np.isnan(v)}

    codes, rows = _count_plots(plots)
    places = np.unique(codes[is_linked])
    numbers, problem = np.full((3, len(rows)), np.nan), np.full(len(rows), DISCONNECTED, object)
    numbers[:, places] = fit.means, fit.se, fit.weights
    problem[places] = None
    problem[places[is_missing]] = NOT_ESTIMABLE
    rows = with_numbers(rows, numbers, problem.tolist())
    found = Estimate(
        rows,
        str(formula),
        notes,
        variances,
        fit.mean_difference_variance,
        fit.degrees_of_freedom,
        fit=fit.fit,
        structured=structured,
        fitted=(formula, linked),
    )
    if not (differences := fit.differences):
        return found
    levels = np.flatnonzero(~is_missing)
    return dataclasses.replace(found, differences=lambda chosen: differences(levels[chosen]))


def with_letters(estimate: Estimate) -> tuple[pl.DataFrame, float]:
    """Return the rows with Tukey's letters, and the average difference that is significant."""
    letters, critical = pl.Series("tukey_group", [None] * len(estimate.rows), pl.String), np.nan
    if estimate.differences:
        blues = estimate.rows["blue"]
        found, critical = separate_means(blues.drop_nulls().to_numpy(), estimate.differences)
        letters.scatter(blues.is_not_null().arg_true(), pl.Series(found, dtype=pl.String))
    return estimate.rows.with_columns(letters), critical


def failure(plots: pl.DataFrame, problem: str) -> Estimate:
    rows = _count_plots(plots)[1]
    rows = with_numbers(rows, np.full((3, len(rows)), np.nan), [problem] * len(rows))
    return Estimate(rows, None, [info("no_means", problem)], problem=problem)


def with_numbers(rows: pl.DataFrame, numbers: np.ndarray, problems: Sequence[str | None]) -> pl.DataFrame:
    names = ("blue", "se", "weight")
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in zip(names, numbers, strict=True)]
    return rows.hstack([*columns, pl.Series("problem", problems, pl.String)])


def default_formula(plots: pl.DataFrame, treatments: Sequence[str], notes: list[Note]) -> Formula:
    """Return the design's model with accession fixed, and a term for the luck of those that were selected."""
    formula = with_fixed_accession(model.design_formula(plots, varying_treatments(plots, treatments), notes))
    if not retesting.has_selection(plots):
        return formula
    text = (
        "Some accessions were kept for another year, perhaps after lucky plots. The term trial:retested "
        "allows for that luck, which would otherwise lower the means of those that were discarded."
    )
    notes.append(info("selection_allowed_for", text))
    return dataclasses.replace(formula, random=(*formula.random, retesting.TERM))


def with_fixed_accession(formula: Formula) -> Formula:
    fixed, random = (
        tuple(t for t in terms if t != model.ACCESSION) for terms in (formula.fixed, formula.random)
    )
    return Formula((model.ACCESSION, *fixed), random)


def in_largest_group(plots: pl.DataFrame, notes: list[Note]) -> NDArray[np.bool_]:
    """Mark the plots of the group of connected trials that has the most accessions."""
    trial, accession = model.level_codes(plots, ["trial"]), model.level_codes(plots, ["accession"])
    groups = linked_groups(shared_accessions(trial, accession) >= 1)
    if not groups.any():
        return np.ones(len(plots), np.bool_)
    of_accession = np.zeros(accession.max() + 1, np.int64)
    of_accession[accession] = groups[trial]
    largest = np.bincount(of_accession).argmax()
    other_trials = plots["trial"].unique().sort().filter(groups != largest)
    text = (
        f"The trials fall into {len(np.unique(groups))} groups that share no accession. The means "
        f"across trials are of the largest; {count(int((of_accession != largest).sum()), 'accession')} "
        f"in {count(len(other_trials), 'other trial')} ({listing(other_trials, 3)}) cannot be compared "
        "with it, and have none."
    )
    notes.append(warning("unconnected_trials", text))
    return np.asarray(groups[trial] == largest)


def _count_plots(plots: pl.DataFrame) -> tuple[arrays.Codes, pl.DataFrame]:
    codes = model.level_codes(plots, ["accession"])
    names = pl.Series(sorted(set(plots["accession"].to_list())), dtype=pl.String)
    counts = np.bincount(codes, plots[N_PLOTS].to_numpy() if N_PLOTS in plots.columns else None)
    return codes, pl.DataFrame({"accession": names, "n_plots": counts.astype(np.int64)})


def _without_constant_terms(plots: pl.DataFrame, formula: Formula) -> Formula:
    """Put accession first, and leave out the fixed terms that add nothing to its mean in these plots.

    A term that is confounded with accessions, such as a treatment, stays and makes them inestimable.
    """

    def varies(term: Term) -> bool:
        return any(v.name not in ("accession", "is_check") and plots[v.name].n_unique() > 1 for v in term)

    fixed = (model.ACCESSION, *filter(varies, formula.fixed))
    return dataclasses.replace(formula, fixed=fixed, has_intercept=True)


def _fit_structured(
    plots: pl.DataFrame, formula: Formula, errors: Errors, notes: list[Note], is_strict: bool
) -> tuple[Formula, Means, StructuredFit | None]:
    y, accession = plots[VALUE].to_numpy(), model.level_codes(plots, ["accession"])
    fixed, is_one_trial = averaged_terms(plots, formula.fixed[1:]), plots["trial"].n_unique() == 1

    def solve(random: list[RandomTerm], residual: Residual) -> Means:
        return fit_means(y, accession, fixed, random, is_one_trial=is_one_trial, residual=residual)

    formula, parts, means = solve_separable(solve, plots, formula, errors, notes, {}, is_given=is_strict)
    if means.fit is None:
        return formula, means, None
    fitted = StructuredFit(formula, errors, plots, {}, parts, means.fit)
    notes += bound_notes(fitted)
    return formula, means, fitted


def _fit(plots: pl.DataFrame, formula: Formula, notes: list[Note], is_strict: bool) -> tuple[Formula, Means]:
    y, accession = plots[VALUE].to_numpy(), model.level_codes(plots, ["accession"])
    fixed = averaged_terms(plots, formula.fixed[1:])
    codes = {term: model.random_codes(plots, term) for term in formula.random}
    errors = plots[ERROR].to_numpy() if ERROR in plots.columns else None
    is_one_trial = plots["trial"].n_unique() == 1
    trends, weighted = error_terms(plots)
    residual = weighted if RELATIVE in plots.columns and not is_one_trial else None

    def fit(tried: Formula) -> Means:
        random: list[arrays.Codes | RandomTerm] = [*(codes[term] for term in tried.random), *trends]
        return fit_means(y, accession, fixed, random, errors, is_one_trial=is_one_trial, residual=residual)

    while True:
        fit_notes: list[Note] = []
        try:
            fitted = fit_separable(fit, formula, fit_notes, is_given=is_strict)
        except (ExactFitError, NotConvergedError) as error:
            # With few checks, rows and columns can absorb all the residual variance.
            is_exact = isinstance(error, ExactFitError)
            if is_strict or trends or not formula.random or (is_exact and not is_one_trial):
                raise
            reason = "the residual variance is zero" if is_exact else "the fit does not converge"
            text = f"Left out {spell(formula.random[-1])}: with it {reason}."
            notes.append(info("term_left_out", text))
            formula = dataclasses.replace(formula, random=formula.random[:-1])
        else:
            notes += fit_notes
            return fitted
