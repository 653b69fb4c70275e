"""Tests SNPs at the best variance ratio γ', using the factor of a nearby ratio γ.

With W'W = (γK + I)⁻¹, M = WW' and s = 1 - γ/γ', the inverse of γ'K + I is a multiple of W'(I - sM)⁻¹W. A
short series applies that to the trait, so x'Py is exact. The change in x'Px is nearly the same for all SNPs.
It is computed for a sample and for the SNPs whose p-values it could move, and interpolated for the others.
"""

import math
from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Integers, Matrix
from warehouse.stats.linalg import triangular

MAX_STEP = 0.15  # of log γ; beyond it, a new factor is quicker
SERIES_ERROR = 3e-5
SAMPLE_SIZE = 40
MIN_EXACT_CHI2 = 6.0
MAX_CHI2_ERROR = 0.02  # which moves -log10 p by about 0.005
MAX_SQUARES_ERROR = 0.003  # relative; it moves a standard error by half as much
MIN_FREE_SHARE = 0.5  # a SNP of which the covariates leave less is unlike the others
LOST = 1e-4  # share of a sum of squares that may be rounding


@dataclass(frozen=True)
class Factor:
    whitener: Matrix
    shift: float

    def _times_m(self, rows: Matrix) -> Matrix:
        return triangular.times_transposed(triangular.times(rows, self.whitener), self.whitener)

    def solve(self, rows: Floats) -> Floats:
        """Return rows (I - sM)⁻¹."""
        total, term = rows.copy(), rows.astype(self.whitener.dtype)
        for _ in range(int(math.log(SERIES_ERROR) / math.log(abs(self.shift)))):
            term = self.shift * self._times_m(term)
            total += term
        return total

    def growth(self, u: Matrix, *, is_rough: bool = False) -> Floats:
        """Return u'(I - sM)⁻¹u / u'u, from a short series whose remainder is taken to be geometric."""
        once, s = triangular.times(u, self.whitener), self.shift
        zeroth, first = (np.vecdot(rows, rows).astype(np.float64) for rows in (u, once))
        if is_rough:
            return np.asarray(1 / (1 - s * first / zeroth))
        twice = triangular.times_transposed(once, self.whitener)
        return np.asarray(1 + s * first / (zeroth * (1 - s * np.vecdot(twice, twice) / first)))


def wald(factor: Factor, y: Floats, fixed: Floats, x: Matrix) -> tuple[Floats, Floats]:
    """Return the effects and errors of the SNPs `x`. One trait `y` and `fixed` are already whitened."""
    basis = np.linalg.qr(fixed.T)[0].T
    solved_y, solved_basis = np.split(factor.solve(np.vstack([y, basis])), [1])
    on_fixed = np.linalg.solve(np.linalg.cholesky(solved_basis @ basis.T), solved_basis)
    py = solved_y[0] - on_fixed @ y @ on_fixed
    variance = py @ y / (len(y) - len(basis))

    u, narrow = triangular.times_transposed(x, factor.whitener), basis.astype(x.dtype)
    whole = np.vecdot(u, u)
    u -= np.dot(u @ narrow.T, narrow)  # P ignores this part, and the interpolation must not see it
    squares = np.vecdot(u, u).astype(np.float64)
    rows = np.flatnonzero(squares > LOST * whole)
    products = (u @ np.vstack([py, on_fixed]).T.astype(x.dtype)).astype(np.float64)
    xy, xx = products[:, 0], np.full(len(x), np.nan)
    if len(rows):
        chi2, shrinkage = xy[rows] ** 2 / squares[rows] / variance, whole[rows] / np.vecdot(x, x)[rows]
        chi2[squares[rows] < MIN_FREE_SHARE * whole[rows]] = 2 * MIN_EXACT_CHI2  # so that it is computed
        growth = _growths(factor, u, rows, shrinkage.astype(np.float64), chi2)
        xx[rows] = squares[rows] * growth - np.square(products[rows, 1:]).sum(axis=1)
    return xy / xx, np.sqrt(variance / xx)


def _growths(factor: Factor, u: Matrix, rows: Integers, shrinkage: Floats, chi2: Floats) -> Floats:
    """Return `Factor.growth` of these rows. It follows the share of each SNP that whitening leaves."""
    is_known = chi2 > MIN_EXACT_CHI2
    is_known[np.argsort(shrinkage)[np.linspace(0, len(rows) - 1, SAMPLE_SIZE).astype(np.int64)]] = True
    known, powers = factor.growth(u[rows[is_known]]), np.vander(shrinkage, 3)
    growth: Floats = powers @ np.linalg.lstsq(powers[is_known], known)[0]
    error = 3 * np.std(growth[is_known] - known)
    growth[is_known] = known
    is_doubtful = ~is_known & ((chi2 * error > MAX_CHI2_ERROR) | (error > MAX_SQUARES_ERROR))
    if is_doubtful.any():
        rough = factor.growth(u[np.append(rows[is_known], rows[is_doubtful])], is_rough=True)
        growth[is_doubtful] = rough[len(known) :] * np.mean(known / rough[: len(known)])
    return growth
