"""Says how a least-squares mean averages over the fixed terms other than accession, as emmeans does.

The levels of a factor weigh alike. Those of a nested factor weigh alike within each level of its parents,
and a covariate is held at its mean.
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

Factor = tuple[str, ...]  # columns that are in the same terms, and so act as one


def averaged_terms(plots: pl.DataFrame, terms: Sequence[Term]) -> list[Averaged]:
    columns = [model.factors_of(plots, term) for term in terms]
    homes = _homes(columns)
    parents = _parents(plots, homes)
    averaged = []
    for index, term in enumerate(terms):
        fixed = model.fixed_term(plots, term)
        factors = _with_ancestors([factor for factor, own in homes.items() if index in own], parents)
        given = ["accession"] * ("accession" in columns[index])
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


def _homes(columns: list[list[str]]) -> dict[Factor, frozenset[int]]:
    """Return the terms that each factor is in."""
    alike = defaultdict(list)
    for name in dict.fromkeys(name for own in columns for name in own if name != "accession"):
        alike[frozenset(index for index, own in enumerate(columns) if name in own)].append(name)
    return {tuple(names): home for home, names in alike.items()}


def _parents(plots: pl.DataFrame, homes: dict[Factor, frozenset[int]]) -> dict[Factor, list[Factor]]:
    """A factor is nested in one that all its terms have, or that its own level settles."""
    codes = {factor: model.level_codes(plots, list(factor)) for factor in homes}

    def is_within(inner: Factor, outer: Factor) -> bool:
        if homes[inner] < homes[outer] or homes[outer] < homes[inner]:
            return homes[inner] < homes[outer]
        return codes[inner].max() > codes[outer].max() and is_nested(codes[inner], codes[outer])

    return {inner: [outer for outer in homes if is_within(inner, outer)] for inner in homes}


def _with_ancestors(factors: list[Factor], parents: dict[Factor, list[Factor]]) -> list[Factor]:
    found = list(factors)
    for factor in found:
        found += [parent for parent in parents[factor] if parent not in found]
    return found


def _columns(factors: list[Factor]) -> list[str]:
    return [name for factor in factors for name in factor]


def _first_rows(codes: arrays.Codes) -> arrays.Codes:
    return np.unique(codes, return_index=True)[1]
