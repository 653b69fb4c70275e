"""GBLUP with K = ZZ', from the markers' products G = Z'WZ.

With G = QTQ' for a tridiagonal T, the likelihood at any γ costs one pass along T. That form takes less than
half the time of G's eigenvectors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from warehouse.genetics import arrays
from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.linalg import marker_space, triangular
from warehouse.stats.mixed import gls
from warehouse.stats.mixed.gblup import Records


class Reduced(NamedTuple):
    """A tridiagonal form in LAPACK's layout, shared by traits with the same accessions and weights."""

    packed: Floats  # Q's reflectors below the subdiagonal, and G above the diagonal
    scales: Floats  # of the reflectors
    bands: Floats  # T's diagonal and subdiagonal
    diagonal: Floats  # of G

    def rotated(self, columns: Floats, *, back: bool = False) -> Floats:
        """Return Q' times the columns or, back, Q times them."""
        columns, order = columns.copy(), range(len(self.scales))
        for i in reversed(order) if back else order:
            reflector = np.append(1, self.packed[i + 2 :, i])
            columns[i + 1 :] -= self.scales[i] * np.multiply.outer(reflector, reflector @ columns[i + 1 :])
        return columns


@dataclass(frozen=True)
class MarkerGblup:
    means: Floats  # of the groups
    genetic_variance: float
    residual_variance: float  # at a weight of 1
    coefficients: Floats  # g = Zc
    reduced: Reduced
    of_means: Floats  # (markers, groups): Z'Wx / √(x'Wx) for each group's indicator x

    @cached_property
    def _whitener(self) -> Floats:
        """W, for which σ²g W'W is the covariance of the coefficients' errors."""
        ratio = self.genetic_variance / self.residual_variance
        whitener = ratio * (self.reduced.packed.T - self.of_means @ self.of_means.T)
        np.fill_diagonal(whitener, 1 + ratio * (self.reduced.diagonal - np.square(self.of_means).sum(axis=1)))
        triangular.invert_cholesky(whitener)
        return whitener

    def coefficients_from(self, sums: Floats) -> Floats:
        """Return the coefficients for each row Z'R⁻¹y, where the values y are centred in each group."""
        whitened = triangular.times_transposed(sums, self._whitener)
        return np.asarray(self.genetic_variance * triangular.times(whitened, self._whitener))

    def pev(self, z: Matrix, diagonal: Floats) -> Floats:
        """Return the prediction error variances of Z's rows, whose squared lengths are `diagonal`."""
        if not self.genetic_variance:
            return np.zeros(len(z))
        narrow = self._whitener.astype(z.dtype)
        blocks = np.array_split(z, min(len(z), 1 + z.size // marker_space.BLOCK_CELLS))
        errors = (triangular.times_transposed(block, narrow) for block in blocks)
        shares = np.concatenate([np.square(error).sum(axis=1, dtype=np.float64) for error in errors])
        pev: Floats = self.genetic_variance * np.minimum(shares, diagonal)
        return pev


def reduce(products: Floats) -> Reduced:
    """Reduce the products to tridiagonal form, overwriting them."""
    from scipy.linalg import lapack

    gram_diagonal, workspace = products.diagonal().copy(), 64 * len(products)
    packed, diagonal, below, scales, _ = lapack.dsytrd(products.T, lower=1, lwork=workspace, overwrite_a=1)
    return Reduced(packed, scales, np.array([diagonal, np.append(below, 0)]), gram_diagonal)


def fit(reduced: Reduced, z: Matrix, rows: arrays.Indices, records: Records) -> MarkerGblup:
    """Fit some of Z's rows, whose weighted products were reduced."""
    from scipy.linalg import cho_solve_banded, cholesky_banded

    y, weights = records.y, records.weights
    both = np.vstack([y - y.mean(), records.fixed])
    border, plain = marker_space.summed(both * weights, z, rows).T, both * weights @ both.T
    rotated = reduced.rotated(border)

    def solve(ratio: float) -> tuple[float, float, Floats, Floats]:
        """Return twice the restricted log-likelihood, σ²e, the means' shifts, and the rotated effects."""
        factor = cholesky_banded(ratio * reduced.bands + [[1], [0]], lower=True)
        effects = ratio * cho_solve_banded((factor, True), rotated)
        products = plain - rotated.T @ effects
        shifts = np.linalg.solve(products[1:, 1:], products[0, 1:])
        log_det = 2 * np.log(factor[0]).sum() + np.linalg.slogdet(products[1:, 1:])[1]
        likelihood, residual = records.profile(log_det, products[0, 0] - shifts @ products[0, 1:])
        return float(likelihood), float(residual), shifts, effects @ np.append(1, -shifts)

    ratio = gls.best_ratio(lambda ratios: np.array([solve(ratio)[0] for ratio in ratios]))
    _, residual, shifts, effects = solve(ratio)
    coefficients = reduced.rotated(effects, back=True)
    of_means = border[:, 1:] / np.sqrt(plain.diagonal()[1:])
    return MarkerGblup(y.mean() + shifts, ratio * residual, residual, coefficients, reduced, of_means)
