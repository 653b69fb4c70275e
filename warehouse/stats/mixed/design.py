"""The fixed part of a linear model: which columns to keep, and least squares on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warehouse.errors import DataError

MAX_FIXED_COLUMNS = 5_000

# A column is collinear when earlier ones leave less than this share of its sum of squares. A lone
# covariate is regressed row by row and gets lme4's tolerance; the others go through cross-products,
# which square the rounding error.
_COLLINEAR_COVARIATE = 1e-14
_COLLINEAR = 1e-8
# The share of a sum of squares that the rounding of the inputs can account for.
_ROUNDING = (8 * np.finfo(np.float64).eps) ** 2
_LEVELS_AT_ONCE = 1024


@dataclass(frozen=True)
class Fixed:
    """One fixed term: row i has `values[i]` (1 if None) in column `codes[i]`.

    Codes run from 0, with every level present. An intercept or a covariate has all zeros.
    """

    codes: NDArray[np.int64]
    values: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Columns:
    """`count` columns with at most one entry a row. A row without one has the code `count`."""

    codes: NDArray[np.int64]
    count: int
    values: NDArray[np.float64] | None = None

    def sums(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return X'v, for a vector or for each row of a matrix."""
        if by_row.ndim > 1:
            width = self.count + 1
            cells = np.add.outer(width * np.arange(len(by_row)), self.codes).ravel()
            products = by_row if self.values is None else by_row * self.values
            sums = np.bincount(cells, products.ravel(), width * len(by_row)).reshape(-1, width)
            return np.asarray(sums[:, :-1], dtype=np.float64)
        weights = by_row if self.values is None else by_row * self.values
        return np.asarray(np.bincount(self.codes, weights, self.count)[: self.count], dtype=np.float64)

    def spread(self, by_column: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return Xb, for a vector or for each row of a matrix."""
        padded = np.zeros((*by_column.shape[:-1], self.count + 1))
        padded[..., :-1] = by_column
        by_row = padded.take(self.codes, axis=-1)
        return by_row if self.values is None else by_row * self.values

    def squares(self) -> NDArray[np.float64]:
        """Return the diagonal of X'X, which has no other entries."""
        return self.sums(np.ones(len(self.codes)) if self.values is None else self.values)

    def times(self, by_row: NDArray[np.float64]) -> "Columns":
        return Columns(self.codes, self.count, by_row if self.values is None else by_row * self.values)

    def kept(self, keep: NDArray[np.bool_]) -> "Columns":
        count = int(keep.sum())
        return Columns(np.where(keep, np.cumsum(keep) - 1, count)[self.codes], count, self.values)

    def cross(self, other: "Columns") -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        """Return the rows, columns and values of the entries of X'Y."""
        width = other.count + 1
        keys = self.codes * width + other.codes
        weights = self.values if other.values is None else other.values
        if self.values is not None and other.values is not None:
            weights = self.values * other.values
        if self.count * width <= 8 * len(keys):
            sums = np.bincount(keys, weights)
            keys = np.flatnonzero(sums != 0)
            sums = sums[keys]
        elif weights is None:
            keys, sums = np.unique(keys, return_counts=True)
        else:
            keys, slots = np.unique(keys, return_inverse=True)
            sums = np.bincount(slots, weights)
        rows, columns = np.divmod(keys, width)
        real = (rows < self.count) & (columns < other.count)
        return rows[real], columns[real], sums[real].astype(np.float64)


class FixedDesign:
    """A full-rank basis X of the fixed terms, in which earlier columns are kept.

    `log_det` is log |X'X|. A REML criterion depends on the basis only through it, so `log_det_in_r`
    gives the same for the columns that lme4 keeps, where a factor gives up its first level first.
    """

    def __init__(self, fixed: Sequence[Fixed]) -> None:
        self.terms: list[Columns] = []
        self.dropped: list[NDArray[np.bool_]] = []
        self.log_det = 0.0
        self.log_det_in_r = 0.0
        self._factors: list[NDArray[np.int64]] = []
        self._whitener = np.zeros((0, 0))  # R with R X'X R' = I
        self._given = [Columns(term.codes, int(term.codes.max()) + 1, term.values) for term in fixed]
        _check_size(fixed)
        for term in fixed:
            self._add(term)

    @property
    def rank(self) -> int:
        return len(self._whitener)

    def coefficients(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the least-squares coefficients of a vector on the basis."""
        sums = np.concatenate([np.zeros(0), *(term.sums(by_row) for term in self.terms)])
        return (self._whitener @ sums) @ self._whitener

    def on_basis(self, functions: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Rewrite linear functions (rows) of the effects of all given columns as functions on the basis.

        Dropped columns get an effect of zero. The second array is the bias that this causes, for arbitrary
        effects of about 1. It is zero for an estimable function.
        """
        if not self.terms:
            return functions[:, :0], np.zeros(len(functions))
        is_kept = ~np.concatenate(self.dropped)
        starts = np.cumsum([0, *(term.count for term in self._given)])
        places = np.cumsum(is_kept) - 1
        rewritten = functions[:, is_kept]
        # Only covariates differ from their basis columns, and only by multiples of earlier columns.
        for term, start in zip(self._given, starts, strict=False):
            kept = np.flatnonzero(is_kept[start : start + term.count])
            if term.values is not None and len(kept):
                earlier = places[start + kept[0]]
                multiples = self._whitener.T @ (self._whitener @ cross_products(self.terms, [term])[:, kept])
                rewritten[:, earlier : earlier + len(kept)] -= rewritten[:, :earlier] @ multiples[:earlier]
        effects = np.random.default_rng(0).standard_normal(starts[-1])
        y = np.zeros(len(self.terms[0].codes))
        for term, part in zip(self._given, np.split(effects, starts[1:-1]), strict=True):
            part /= 1 if term.values is None else np.abs(term.values).max() or 1
            y += term.spread(part)
        return rewritten, rewritten @ self.coefficients(y) - functions @ effects

    def project_out(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the least-squares residuals of a vector."""
        if not self.terms:
            return by_row
        coefficients, start = self.coefficients(by_row), 0
        for term in self.terms:
            by_row = by_row - term.spread(coefficients[start : start + term.count])
            start += term.count
        return by_row

    def unexplained(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return least-squares residuals accurate to rounding, or zeros if they are only rounding."""
        centred = by_row - by_row.mean() if self._factors else by_row
        return _unless_rounding(self.project_out(self.project_out(centred)), centred, by_row)

    def _add(self, term: Fixed) -> None:
        new = self._conditioned(term)
        cross = np.zeros((self.rank, new.count))
        start = 0
        for earlier in self.terms:
            rows, columns, values = earlier.cross(new)
            cross[start + rows, columns] = values
            start += earlier.count
        squares = new.squares()
        explained = self._whitener @ cross
        left = -explained.T @ explained
        left[np.diag_indices(new.count)] += squares
        floors = _COLLINEAR * squares
        keep, whitener = _whiten_in_order(left, floors)

        self.dropped.append(~keep)
        self.log_det += _log_det(whitener)
        # With one column dropped, a factor's null vector is all ones and every choice has one determinant.
        if term.values is None and self._factors and 0 < keep.sum() < new.count - 1:
            self.log_det_in_r += _log_det(_whiten_in_order(left[1:, 1:], floors[1:])[1])
        else:
            self.log_det_in_r += _log_det(whitener)
        if term.values is None:
            self._factors.append(term.codes)
        if keep.any():
            self.terms.append(new.kept(keep))
            self._whitener = _join(self._whitener, explained[:, keep].T, whitener)

    def _conditioned(self, term: Fixed) -> Columns:
        """Subtract multiples of earlier columns from a covariate: neither span nor determinant changes."""
        levels = Columns(term.codes, int(term.codes.max()) + 1)
        values = term.values
        if values is None:
            return levels
        if levels.count == 1:
            return Columns(term.codes, 1, self.unexplained(values))
        if any(is_nested(factor, term.codes) for factor in self._factors):
            centred = values
            for _ in range(2):
                centred = centred - levels.spread(levels.sums(centred) / levels.squares().clip(min=1))
            varies = levels.sums(centred**2) > _ROUNDING * levels.sums(values**2)
            values = centred * varies[term.codes]
        return Columns(term.codes, levels.count, values)


class AbsorbedDesign:
    """A full-rank basis of one factor of any size, which comes first, and of further fixed terms.

    The factor is absorbed: only the further columns make a dense matrix, or count against the limit.
    """

    def __init__(self, factor: NDArray[np.int64], fixed: Sequence[Fixed]) -> None:
        _check_size(fixed)
        self.factor = Columns(factor, int(factor.max()) + 1)
        self._sizes = self.factor.squares()
        self._others = [Columns(term.codes, int(term.codes.max()) + 1, term.values) for term in fixed]
        gram = cross_products(self._others, self._others)
        floors = _COLLINEAR * gram.diagonal()
        self._absorb(gram)
        self.kept, self._whitener = _whiten_in_order(gram, floors)  # per further column
        self._splits = np.cumsum([term.count for term in self._others], dtype=np.int64)
        keeps = zip(self._others, np.split(self.kept, self._splits), strict=False)
        self.terms = [self.factor, *(term.kept(keep) for term, keep in keeps if keep.any())]
        self.rank = self.factor.count + len(self._whitener)

    def spread(self, further: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return Xb for coefficients of all further columns, kept or not."""
        parts = zip(self._others, np.split(further, self._splits), strict=False)
        return sum((term.spread(part) for term, part in parts), np.zeros(len(self.factor.codes)))

    def coefficients(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return least-squares coefficients of the factor's levels, then of the kept columns."""
        found = np.zeros(self.rank)
        for _ in range(2):  # the second pass removes the rounding of the first
            step, by_row = self._regress(by_row)
            found += step
        return found

    def project_out(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._regress(by_row)[1]

    def unexplained(self, by_row: NDArray[np.float64]) -> NDArray[np.float64]:
        centred = by_row - by_row.mean()
        return _unless_rounding(self.project_out(self.project_out(centred)), centred, by_row)

    def _regress(self, by_row: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        further = np.zeros(len(self.kept))
        if len(self._whitener):
            within = by_row - self.factor.spread(self.factor.sums(by_row) / self._sizes)
            sums = np.concatenate([term.sums(within) for term in self.terms[1:]])
            further[self.kept] = (self._whitener @ sums) @ self._whitener
            by_row = by_row - self.spread(further)
        levels = self.factor.sums(by_row) / self._sizes
        return np.concatenate([levels, further[self.kept]]), by_row - self.factor.spread(levels)

    def _absorb(self, gram: NDArray[np.float64]) -> None:
        """Subtract what the factor explains of X'X, for a block of its levels at a time."""
        if not self._others:
            return
        starts = np.cumsum([0, *(term.count for term in self._others)])
        crosses = [self.factor.cross(term) for term in self._others]
        levels = np.concatenate([cross[0] for cross in crosses])
        columns = np.concatenate([cross[1] + start for cross, start in zip(crosses, starts, strict=False)])
        values = np.concatenate([cross[2] for cross in crosses]) / np.sqrt(self._sizes[levels])
        blocks, rows = np.divmod(levels, _LEVELS_AT_ONCE)
        for index in range(int(blocks.max(initial=0)) + 1):
            is_in = blocks == index
            met, places = np.unique(columns[is_in], return_inverse=True)
            block = np.zeros((min(_LEVELS_AT_ONCE, self.factor.count), len(met)))
            block[rows[is_in], places] = values[is_in]
            gram[np.ix_(met, met)] -= block.T @ block


def cross_products(left: Sequence[Columns], right: Sequence[Columns]) -> NDArray[np.float64]:
    """Return X'Y as a dense matrix."""
    tops, sides = (np.cumsum([0, *(term.count for term in terms)]) for terms in (left, right))
    products = np.zeros((tops[-1], sides[-1]))
    for first, top in zip(left, tops, strict=False):
        for second, side in zip(right, sides, strict=False):
            rows, columns, values = first.cross(second)
            products[top + rows, side + columns] = values
    return products


def _check_size(fixed: Sequence[Fixed]) -> None:
    total = sum(int(term.codes.max()) + 1 for term in fixed)
    if total > MAX_FIXED_COLUMNS:
        raise DataError(
            f"The model has {total:,} fixed-effect columns; the limit is {MAX_FIXED_COLUMNS:,}.",
            fix="Make the factor with the most levels random, or analyse fewer trials at a time.",
        )


def _unless_rounding(
    left: NDArray[np.float64], centred: NDArray[np.float64], given: NDArray[np.float64]
) -> NDArray[np.float64]:
    noise = max(_COLLINEAR_COVARIATE * (centred @ centred), _ROUNDING * (given @ given))
    return left if left @ left > noise else np.zeros_like(left)


def is_nested(inner: NDArray[np.int64], outer: NDArray[np.int64]) -> bool:
    outer_of = np.zeros(inner.max() + 1, dtype=np.int64)
    outer_of[inner] = outer
    return bool((outer_of[inner] == outer).all())


def _log_det(whitener: NDArray[np.float64]) -> float:
    return -2 * float(np.log(whitener.diagonal()).sum())


def _whiten_in_order(
    gram: NDArray[np.float64], floors: NDArray[np.float64]
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Return which columns have a Cholesky pivot above their floor, and the inverse factor of those."""
    size = len(gram)
    if size > 48:
        half = size // 2
        keep_first, first = _whiten_in_order(gram[:half, :half], floors[:half])
        below = gram[half:, :half][:, keep_first] @ first.T
        keep_second, second = _whiten_in_order(gram[half:, half:] - below @ below.T, floors[half:])
        return np.concatenate([keep_first, keep_second]), _join(first, below[keep_second], second)
    keep = np.zeros(size, dtype=np.bool_)
    factor = np.zeros((size, size))
    for j in range(size):
        column = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if column[0] > floors[j]:
            keep[j] = True
            factor[j:, j] = column / np.sqrt(column[0])
    # The transpose is upper triangular, so LAPACK inverts it without exchanging rows.
    return keep, np.asarray(np.linalg.inv(factor[keep][:, keep].T).T, dtype=np.float64)


def _join(
    first: NDArray[np.float64], below: NDArray[np.float64], second: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the inverse of [[A, 0], [below, B]] from the inverses of A and B."""
    split = len(first)
    whole = np.zeros((split + len(second),) * 2)
    whole[:split, :split] = first
    whole[split:, :split] = -(second @ (below @ first))
    whole[split:, split:] = second
    return whole
