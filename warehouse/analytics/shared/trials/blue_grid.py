"""Defines how a least-squares mean averages over the fixed terms other than accession, as emmeans does.

The levels of a factor have equal weights. Those of a nested factor have equal weights within each level of
its parents. A covariate is held at its mean.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import Term
from warehouse.genetics import arrays
from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.design import is_nested
from warehouse.stats.mixed.means import Averaged

Factor = tuple[str, ...]  # columns that always occur in the same terms, and so form one factor


def averaged_terms(plots: pl.DataFrame, terms: Sequence[Term]) -> list[Averaged]:
    columns = [model.factors_of(plots, term) for term in terms]
    terms_of = _terms_by_factor(columns)
    parents = _parents(plots, terms_of)
    averaged = []
    for index, term in enumerate(terms):
        fixed = model.fixed_term(plots, term)
        factors = _with_ancestors(
            [factor for factor, indices in terms_of.items() if index in indices], parents
        )
        given = ["accession"] if "accession" in columns[index] else []
        rows = _first_rows(model.level_codes(plots, [*given, *_columns(factors)]))
        shares: Floats = np.ones(len(rows))
        for factor in factors:
            outer = _columns(_with_ancestors(parents[factor], parents))
            nest = model.level_codes(plots, outer)
            sizes = np.bincount(nest[_first_rows(model.level_codes(plots, [*outer, *factor]))])
            shares /= sizes[nest[rows]]
        at = np.prod([plots[v.name].to_numpy().mean() for v in term if v.name not in columns[index]])
        owners = model.level_codes(plots, given)[_first_rows(fixed.codes)] if given else None
        shares = np.bincount(fixed.codes[rows], shares).astype(np.float64)
        averaged.append(Averaged(fixed, shares, float(at), owners))
    return averaged


def _terms_by_factor(columns: list[list[str]]) -> dict[Factor, frozenset[int]]:
    """Return the terms that each factor is in."""
    alike = defaultdict(list)
    for name in dict.fromkeys(
        name for names_in_term in columns for name in names_in_term if name != "accession"
    ):
        alike[
            frozenset(index for index, names_in_term in enumerate(columns) if name in names_in_term)
        ].append(name)
    return {tuple(names): indices for indices, names in alike.items()}


def _parents(plots: pl.DataFrame, terms_of: dict[Factor, frozenset[int]]) -> dict[Factor, list[Factor]]:
    """Return the factors that each factor is nested in, by the formula or by the data."""
    codes = {factor: model.level_codes(plots, list(factor)) for factor in terms_of}

    def is_within(inner: Factor, outer: Factor) -> bool:
        if terms_of[inner] < terms_of[outer] or terms_of[outer] < terms_of[inner]:
            return terms_of[inner] < terms_of[outer]
        return codes[inner].max() > codes[outer].max() and is_nested(codes[inner], codes[outer])

    return {inner: [outer for outer in terms_of if is_within(inner, outer)] for inner in terms_of}


def _with_ancestors(factors: list[Factor], parents: dict[Factor, list[Factor]]) -> list[Factor]:
    found = list(factors)
    for factor in found:
        found += [parent for parent in parents[factor] if parent not in found]
    return found


def _columns(factors: list[Factor]) -> list[str]:
    return [name for factor in factors for name in factor]


def _first_rows(codes: arrays.Codes) -> arrays.Codes:
    return np.unique(codes, return_index=True)[1]
