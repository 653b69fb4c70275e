"""The classical analysis of variance: which terms it has, what each is adjusted for and tested against."""

import functools
from typing import Any

import numpy as np
import polars as pl

from warehouse.analytics.trials import model
from warehouse.analytics.trials.formula import Formula, Term, spell
from warehouse.analytics.trials.plots import VALUE
from warehouse.errors import DataError
from warehouse.stats.anova import Squares, explained, f_test, residual_squares
from warehouse.stats.design import Fixed, is_nested

ENVIRONMENTS = {"trial", "location", "year", "season"}
STRATA = ENVIRONMENTS | {"rep", "block"}
RESIDUAL = "residual"


def names_of(term: Term) -> set[str]:
    return {variable.name for variable in term}


def tested_terms(formula: Formula, *, is_given: bool) -> list[Term]:
    """By default, rows and columns are fixed effects only where no replicates or blocks are."""
    terms = list(dict.fromkeys(formula.fixed + formula.random))
    if is_given or not any(names_of(term) & {"rep", "block"} for term in terms):
        return terms
    return [term for term in terms if not names_of(term) & {"row", "col"}]


def anova_table(
    plots: pl.DataFrame,
    terms: list[Term],
    notes: list[str],
    *,
    is_sequential: bool,
    random_environments: bool,
) -> pl.DataFrame:
    """Test the terms, all taken as fixed. Those with accession come last."""
    y = plots[VALUE].to_numpy()
    terms = sorted(terms, key=lambda term: ("accession" in names_of(term)) * len(term))
    arrays = dict(zip(terms, model.fixed_terms(plots, Formula(tuple(terms), (), False)), strict=True))

    @functools.cache
    def left_by(fitted: frozenset[Term]) -> Squares:
        return residual_squares(y, [arrays[term] for term in terms if term in fitted])

    # The model without interactions has the most linked effects, so it meets the size limit first.
    left_by(frozenset(t for t in terms if t == model.ACCESSION or "accession" not in names_of(t)))
    while not left_by(frozenset(terms)).df:
        spare = [term for term in terms if term != model.ACCESSION]
        if not spare:
            raise DataError("Every accession has a single plot.", fix="Load replicates or more trials.")
        terms.remove(spare[-1])
        notes.append(f"The analysis of variance leaves out {spell(spare[-1])}: no error would remain.")

    squares = {}
    for place, term in enumerate(terms):
        later = (t for t in terms[place + 1 :] if not is_sequential and not _contains(t, term, arrays))
        earlier = (t for t in terms[:place] if is_sequential or not _is_finer(t, term, arrays))
        others = frozenset([*earlier, *later])
        squares[term] = explained(y, left_by(others), left_by(others | {term}))
    residual = left_by(frozenset(terms))

    rows = []
    for term, own in squares.items():
        strata = _strata(term, [t for t in terms if squares[t].df], arrays, random_environments)
        error = squares[strata[0]] if strata else residual
        rows.append(_row(spell(term), own) | _test(own, error, spell(strata[0]) if strata else RESIDUAL))
    rows.append(dict.fromkeys(rows[0]) | _row(RESIDUAL, residual))
    return pl.DataFrame(rows).with_row_index("position", 1)


def _contains(term: Term, other: Term, arrays: dict[Term, Fixed]) -> bool:
    """Say whether a term is an interaction of the other, by its name or, as a trial of a year, by its plots.

    Accessions grown in one trial each are no such interaction: they are confounded with the trials.
    """
    if names_of(other) < names_of(term):
        return True
    if arrays[term].values is not None or arrays[other].values is not None:
        return False
    is_confounded = term == model.ACCESSION and names_of(other) <= STRATA | set(model.WITHIN_TRIAL)
    return not is_confounded and is_nested(arrays[term].codes, arrays[other].codes)


def _is_finer(term: Term, other: Term, arrays: dict[Term, Fixed]) -> bool:
    return _contains(term, other, arrays) and not _contains(other, term, arrays)


def _strata(
    term: Term, terms: list[Term], arrays: dict[Term, Fixed], random_environments: bool
) -> list[Term]:
    """Return the terms that could be this one's error, the coarsest first."""
    if names_of(term) <= ENVIRONMENTS:
        found = [t for t in terms if names_of(t) <= STRATA]
    elif random_environments and "accession" in names_of(term):
        found = [t for t in terms if names_of(t) - names_of(term) <= ENVIRONMENTS]
    else:
        return []
    return sorted((t for t in found if _is_finer(t, term, arrays)), key=lambda t: np.max(arrays[t].codes))


def _row(name: str, own: Squares) -> dict[str, Any]:
    return {"term": name, "df": own.df, "sum_of_squares": own.sum, "mean_square": own.mean}


def _test(own: Squares, error: Squares, name: str) -> dict[str, Any]:
    problem = None
    if not own.df:
        problem = "It cannot be told from the other terms."
    elif not error.sum:
        problem = f"The mean square of {name} is zero."
    f = np.nan if problem else own.mean / error.mean
    test = {"f": f, "denominator": name, "denominator_df": error.df, "p_value": f_test(f, own.df, error.df)}
    return test | {"problem": problem}
