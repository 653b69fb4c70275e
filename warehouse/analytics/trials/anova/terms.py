"""The classical analysis of variance: which terms it has, what each is adjusted for and tested against."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model, split_plots
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.plot_data import VALUE
from warehouse.analytics.shared.trials.split_plots import factor_named, whole_plot_terms
from warehouse.errors import DataError
from warehouse.notes import Note, info
from warehouse.stats.mixed.design import Fixed, is_nested
from warehouse.stats.trials.anova import Squares, explained, f_test, residual_squares

ENVIRONMENTS = {"trial", "location", "year", "season"}
BLOCKING = {"rep", "block"}
STRATA = ENVIRONMENTS | BLOCKING
RESIDUAL = "residual"
UNREPLICATED = "The treatment is on whole plots, and no replicates or blocks measure their error."


def names_of(term: Term) -> set[str]:
    return {variable.name for variable in term}


def tested_terms(formula: Formula, *, is_given: bool) -> list[Term]:
    """Return the terms to test. By default, rows and columns are tested only if there are no blocks."""
    terms = list(dict.fromkeys(formula.fixed + formula.random))
    if is_given or not any(names_of(term) & BLOCKING for term in terms):
        return terms
    return [term for term in terms if not names_of(term) & {"row", "col"}]


def default_terms(plots: pl.DataFrame, formula: Formula, treatments: Sequence[str]) -> list[Term]:
    """Return the terms of the table for the default mixed model.

    The mixed model omits whole plots that coincide with rows or columns. The table has no rows or columns,
    so the whole plots are added back. Interactions of accession and treatment are nested in trials.
    """
    interactions = [
        (*model.term_of("accession", "trial"), factor_named(plots, name, treatments))
        for name in treatments
        if plots.n_unique(["trial", "accession", name]) > plots.n_unique(["trial", "accession"])
    ]
    terms = [*tested_terms(formula, is_given=False), *whole_plot_terms(plots, treatments), *interactions]
    return list(dict.fromkeys(terms))


def anova_table(
    plots: pl.DataFrame,
    terms: list[Term],
    notes: list[Note],
    *,
    is_sequential: bool,
    random_environments: bool,
    treatments: Sequence[str] = (),
) -> pl.DataFrame:
    """Test the terms, all taken as fixed. Those with accession come last.

    Any of `treatments` whose whole plots are not replicated gets no test.
    """
    y = plots[VALUE].to_numpy()
    terms = sorted(terms, key=lambda term: ("accession" in names_of(term)) * len(term))
    arrays = dict(zip(terms, model.fixed_terms(plots, Formula(tuple(terms), (), False)), strict=True))

    @functools.cache
    def residual_of(fitted: frozenset[Term]) -> Squares:
        return residual_squares(y, [arrays[term] for term in terms if term in fitted])

    # The model without interactions has the most linked effects, so check its size limit first.
    residual_of(frozenset(t for t in terms if t == model.ACCESSION or "accession" not in names_of(t)))
    while not residual_of(frozenset(terms)).df:
        droppable = [term for term in terms if term != model.ACCESSION]
        if not droppable:
            raise DataError("Every accession has a single plot.", fix="Load replicates or more trials.")
        terms.remove(droppable[-1])
        text = f"The analysis of variance leaves out {spell(droppable[-1])}: no error would remain."
        notes.append(info("term_left_out", text))

    squares = {}
    for place, term in enumerate(terms):
        later = (t for t in terms[place + 1 :] if not is_sequential and not _contains(t, term, arrays))
        earlier = (t for t in terms[:place] if is_sequential or not _is_finer(t, term, arrays))
        others = frozenset([*earlier, *later])
        squares[term] = explained(y, residual_of(others), residual_of(others | {term}))
    residual = residual_of(frozenset(terms))

    rows, untestable = [], set(split_plots.unreplicated_treatments(plots, treatments))
    for term, effect in squares.items():
        stratum = _error_term(term, squares, arrays, random_environments)
        error, name = (squares[stratum], spell(stratum)) if stratum else (residual, RESIDUAL)
        row = _row(spell(term), effect) | _test(effect, error, name)
        if effect.df and not stratum and names_of(term) & untestable and "accession" not in names_of(term):
            row |= {"f": np.nan, "p_value": np.nan, "problem": UNREPLICATED}
        rows.append(row)
    rows.append(dict.fromkeys(rows[0]) | _row(RESIDUAL, residual))
    return pl.DataFrame(rows).with_row_index("position", 1)


def _contains(term: Term, other: Term, arrays: dict[Term, Fixed]) -> bool:
    """Return whether a term contains the other, by name or by nesting, as trials are nested in years.

    Accessions grown in one trial each do not count as nested: they are confounded with the trials.
    """
    if names_of(other) < names_of(term):
        return True
    if arrays[term].values is not None or arrays[other].values is not None:
        return False
    is_confounded = term == model.ACCESSION and names_of(other) <= STRATA | set(model.WITHIN_TRIAL)
    return not is_confounded and is_nested(arrays[term].codes, arrays[other].codes)


def _is_finer(term: Term, other: Term, arrays: dict[Term, Fixed]) -> bool:
    return _contains(term, other, arrays) and not _contains(other, term, arrays)


def _error_term(
    term: Term, squares: dict[Term, Squares], arrays: dict[Term, Fixed], random_environments: bool
) -> Term | None:
    """Return the term that this one is tested against, or None for the residual."""
    names = names_of(term)
    finer = [t for t in squares if squares[t].df and _is_finer(t, term, arrays)]
    if names <= ENVIRONMENTS:
        found = [t for t in finer if names_of(t) <= STRATA]
    elif names & BLOCKING:
        # Test replicates against the whole-plot error. A strip-plot design has two, so use the larger.
        whole_plots = [t for t in finer if names_of(t) - names - STRATA]
        min_order = min(map(len, whole_plots), default=0)
        simplest = (t for t in whole_plots if len(t) == min_order)
        return max(simplest, key=lambda t: squares[t].mean, default=None)
    else:
        found = [t for t in finer if names_of(t) & BLOCKING and names_of(t) - names <= STRATA]
        if random_environments and "accession" in names:
            found += [t for t in finer if names_of(t) - names <= ENVIRONMENTS]
    return min(found, key=lambda t: np.max(arrays[t].codes), default=None)


def _row(name: str, effect: Squares) -> dict[str, Any]:
    return {"term": name, "df": effect.df, "sum_of_squares": effect.sum, "mean_square": effect.mean}


def _test(effect: Squares, error: Squares, name: str) -> dict[str, Any]:
    problem = None
    if not effect.df:
        problem = "It cannot be told from the other terms."
    elif not error.sum:
        problem = f"The mean square of {name} is zero."
    f = np.nan if problem else effect.mean / error.mean
    p_value = f_test(f, effect.df, error.df)
    return {"f": f, "denominator": name, "denominator_df": error.df, "p_value": p_value, "problem": problem}
