"""Sums of squares, with the largest factor absorbed rather than built."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed.design import Fixed, is_nested

MAX_LINKED_COLUMNS = 6_000
# A column is collinear when the others explain all but this share of its sum of squares.
COLLINEAR = 1e-9
_ROUNDING = 1e-12  # of the total sum of squares


@dataclass(frozen=True)
class Squares:
    sum: float
    df: int

    @property
    def mean(self) -> float:
        return self.sum / self.df if self.df else np.nan


def residual_squares(y: Floats, terms: Sequence[Fixed]) -> Squares:
    """Return the residual sum of squares after an intercept and the terms, with its degrees of freedom.

    The factor with the most levels is absorbed. The other columns then fall into linked sets, such as
    the blocks of each trial, and each set is solved on its own by a pivoted Cholesky factor.
    """
    from scipy.linalg import lapack, solve_triangular
    from scipy.sparse.csgraph import connected_components

    factors: list[Codes] = []
    given = [np.zeros(len(y), np.int64), *(term.codes for term in terms if term.values is None)]
    for codes in sorted(given, key=lambda codes: -codes.max()):
        if not any(is_nested(finer, codes) for finer in factors):
            factors.append(codes)
    absorbed, others = factors[0], [*map(Fixed, factors[1:]), *(t for t in terms if t.values is not None)]
    columns = unit_columns(others, len(y))
    gram, within = absorb(columns, absorbed)[0], centred(y, absorbed)
    sums, rank, effects = columns.T @ within, int(absorbed.max()) + 1, np.zeros(columns.shape[1])
    active = np.flatnonzero(gram.diagonal() > COLLINEAR)
    sets = connected_components(gram[active][:, active], directed=False)[1]
    sizes = np.bincount(sets)
    if sizes.max(initial=0) > MAX_LINKED_COLUMNS:
        raise DataError(
            f"The analysis of variance has {sizes.max():,} linked effects besides its largest factor; "
            f"the limit is {MAX_LINKED_COLUMNS:,}.",
            fix="Give a --formula without blocks, rows or columns, or analyse fewer trials at a time.",
        )
    active = active[np.argsort(sets, kind="stable")]
    gram = gram[active][:, active]
    for stop, size in zip(np.cumsum(sizes), sizes, strict=True):
        block = slice(stop - size, stop)
        factor, order, kept, _ = lapack.dpstrf(gram[block, block].toarray("F"), COLLINEAR, overwrite_a=True)
        factor, used = factor[:kept, :kept], active[block][order[:kept] - 1]
        effects[used] = solve_triangular(factor, solve_triangular(factor, sums[used], trans="T"))
        rank += kept
    residuals = centred(within - columns @ effects, absorbed)
    return Squares(above_rounding(float(residuals @ residuals), y), len(y) - rank)


def explained(y: Floats, without: Squares, within: Squares) -> Squares:
    """Return the sum of squares of the terms by which two nested models differ."""
    return Squares(above_rounding(without.sum - within.sum, y), without.df - within.df)


def f_test(f: float, df: int, error_df: float) -> float:
    from scipy import special

    return float(special.fdtrc(df, error_df, f))


def unit_columns(terms: Sequence[Fixed], rows: int) -> Any:
    """Return the terms' sparse columns, of unit length. A lone covariate is centred."""
    from scipy import sparse

    parts = [sparse.csr_array((rows, 0))]
    for term in terms:
        values = np.ones(rows) if term.values is None else term.values
        if term.values is not None and not term.codes.any():
            values = centred(values, term.codes) * (np.ptp(values) > 0)
        row = np.flatnonzero((term.codes >= 0) & (values != 0))
        codes, values, width = term.codes[row], values[row], term.codes.max() + 1
        lengths = np.sqrt(np.bincount(codes, values**2))
        parts.append(sparse.csr_array((values / lengths[codes], (row, codes)), (rows, width)))
    return sparse.hstack(parts, "csr")


def absorb(columns: Any, levels: Codes) -> tuple[Any, Any]:
    """Return the columns' cross-products within the levels, and their means by level."""
    from scipy import sparse

    sums = sparse.csr_array((np.ones(len(levels)), (levels, np.arange(len(levels))))) @ columns
    means = sparse.diags_array(1 / np.bincount(levels)) @ sums
    return (columns.T @ columns - sums.T @ means).tocsr(), means


def centred(y: Floats, levels: Codes) -> Floats:
    y = y - y.mean()
    return np.asarray(y - (np.bincount(levels, y) / np.bincount(levels))[levels])


def above_rounding(squares: float, y: Floats) -> float:
    return squares if squares > _ROUNDING * len(y) * y.var() else 0.0
