"""Generalized least squares for many SNPs at once, in a basis where the covariance is diagonal.

With H = γK + I and fixed effects X, all that the tests need are products with
P = H⁻¹ - H⁻¹X(X'H⁻¹X)⁻¹X'H⁻¹. Each function handles several H at once: one per trait, or one per
point of a grid of the variance ratio γ = σ²g / σ²e.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Matrix

GRID_STEP, FINE_STEP = 0.25, 1e-3  # of log γ
LOG_RATIOS = np.arange(-46, 47) * GRID_STEP  # 1e-5 to 1e5, the range that GEMMA searches
RATIOS = np.exp(LOG_RATIOS)
_TO_POLYNOMIAL = np.linalg.inv(np.vander(np.arange(-2.0, 3.0), increasing=True))


@dataclass(frozen=True)
class Projection:
    """P = diag(weights) - basis' basis, for each of several models."""

    weights: Floats  # (models, accessions)
    basis: Floats  # (models, fixed effects, accessions)
    log_det: Floats  # log|H| + log|X'H⁻¹X|

    def apply(self, y: Floats) -> Floats:
        """Return P y for (models, accessions) vectors."""
        explained: Floats = ((self.basis @ y[..., None]).transpose(0, 2, 1) @ self.basis)[:, 0]
        return self.weights * y - explained


class Products(NamedTuple):
    """x'Px, x'Py and y'Py, as (SNPs, models). x'Px is NaN where the SNP adds nothing to the fixed effects."""

    xx: Floats
    xy: Floats
    yy: Floats
    log_det: Floats  # of the model with everything but the SNP


def project(weights: Floats, fixed: Floats) -> Projection:
    """`fixed` is (fixed effects, accessions), already rotated."""
    weighted = weights[:, None, :] * fixed
    factor = np.linalg.cholesky(weighted @ fixed.T)
    log_det = 2 * np.log(np.diagonal(factor, axis1=1, axis2=2)).sum(axis=1) - np.log(weights).sum(axis=1)
    return Projection(weights, np.linalg.inv(factor) @ weighted, log_det)


class _Sums:
    """Products of rows with the parts of P, for each model."""

    def __init__(self, projection: Projection, y: Floats, dtype: np.dtype) -> None:
        self.models, self.p, n = projection.basis.shape
        self.py = projection.apply(y)
        self.columns = np.concatenate([projection.basis, self.py[:, None]], 1).reshape(-1, n).T.astype(dtype)
        self.weights = projection.weights.T.astype(dtype)
        self.lost = 1e-4 if dtype == np.float32 else 1e-8  # share of a sum of squares that may be rounding

    def linear(self, a: Matrix) -> tuple[Floats, Floats]:
        """Return the products with the basis of the fixed effects, and with Py."""
        both = (a @ self.columns).astype(np.float64).reshape(len(a), self.models, self.p + 1)
        return both[..., : self.p], both[..., self.p]

    def weighted(self, a: Matrix, b: Matrix) -> Floats:
        sums = np.vecdot(a, b)[:, None] if (self.weights == 1).all() else (a * b) @ self.weights
        return np.asarray(sums, np.float64)


def cross_products(projection: Projection, y: Floats, terms: Matrix, outside: Floats | float) -> Floats:
    """Return (models, SNPs, terms + 2, terms): the rows of X'PX, then X'Py, then the rounding of X'PX.

    `terms` is (terms, SNPs, accessions). `outside` has the products of their parts outside the basis.
    """
    sums, size = _Sums(projection, y, terms.dtype), len(terms)
    packed = np.zeros((sums.models, terms.shape[1], size + 2, size))
    xx = packed[:, :, :size]
    for i, j in itertools.combinations_with_replacement(range(size), 2):
        xx[..., i, j] = xx[..., j, i] = sums.weighted(terms[i], terms[j]).T
    xx += outside
    packed[:, :, -1] = sums.lost * np.diagonal(xx, axis1=2, axis2=3)
    on_fixed, xy = (np.array(parts) for parts in zip(*map(sums.linear, terms), strict=True))
    xx -= np.einsum("ismp,jsmp->msij", on_fixed, on_fixed)
    packed[:, :, -2] = xy.T
    return packed


def products(projection: Projection, y: Floats, x: Matrix, nuisance: Matrix | None) -> Products:
    """`x` is (SNPs, accessions). Each row of `nuisance` is one more fixed effect, for that SNP alone."""
    sums = _Sums(projection, y, x.dtype)
    linear, weighted, lost = sums.linear, sums.weighted, sums.lost
    x_fixed, xy = linear(x)
    whole = weighted(x, x)
    xx = whole - np.vecdot(x_fixed, x_fixed)
    yy, log_det = np.vecdot(y, sums.py), projection.log_det
    if nuisance is not None:
        a_fixed, ay = linear(nuisance)
        a_whole = weighted(nuisance, nuisance)
        aa = a_whole - np.vecdot(a_fixed, a_fixed)
        counts = aa > lost * a_whole
        ax, inverse = weighted(nuisance, x) - np.vecdot(a_fixed, x_fixed), counts / np.where(counts, aa, 1)
        xx, xy, yy = xx - ax * ax * inverse, xy - ax * ay * inverse, yy - ay * ay * inverse
        log_det = log_det + np.log(np.where(counts, aa, 1))
    return Products(np.where(xx > lost * whole, xx, np.nan), xy, np.broadcast_to(yy, xy.shape), log_det)


def peak(likelihood: Floats) -> Floats:
    """Return where each row peaks, in steps of the grid, from a quartic through its best five points."""
    best = likelihood.argmax(axis=1)
    centre, c = _quartic(likelihood, best)
    low, high = (np.clip(best + side, 0, len(RATIOS) - 1) - centre for side in (-1, 1))
    t = np.asarray(best - centre, np.float64)
    for _ in range(4):
        slope = c[1] + t * (2 * c[2] + t * (3 * c[3] + t * 4 * c[4]))
        curvature = 2 * c[2] + t * (6 * c[3] + t * 12 * c[4])
        t[:] = np.clip(t - slope / np.where(curvature < 0, curvature, -np.inf), low, high)
    position: Floats = centre + t
    return position


def interpolate(values: Floats, position: Floats) -> Floats:
    """Return each row's value between the points of the grid."""
    centre, coefficients = _quartic(values, position.round().astype(np.int64))
    result: Floats = np.vecdot(np.vander(position - centre, 5, increasing=True), coefficients.T)
    return result


def best_ratios(likelihood: Floats) -> Floats:
    """Return the γ that maximizes each row; the grid's lower end stands for zero."""
    position = peak(likelihood)
    return np.where(position > 0, np.exp(LOG_RATIOS[0] + GRID_STEP * position), 0.0)


def best_ratio(likelihood: Callable[[Floats], Floats]) -> float:
    """Return the γ that maximizes a function of γ, or zero if that is flat. It refines the grid's optimum."""
    on_grid = likelihood(RATIOS)
    ratio = float(best_ratios(on_grid[None])[0]) if np.ptp(on_grid) > 1e-6 else 0.0
    low, middle, high = likelihood(ratio * np.exp([-FINE_STEP, 0, FINE_STEP]))
    if abs(high - low) < 20 * (curvature := 2 * middle - low - high):
        ratio *= np.exp(FINE_STEP * (high - low) / (2 * curvature))
    return ratio


def _quartic(values: Floats, near: NDArray[np.int64]) -> tuple[NDArray[np.int64], Floats]:
    centre = near.clip(2, len(RATIOS) - 3)
    return centre, _TO_POLYNOMIAL @ np.take_along_axis(values, centre[:, None] + np.arange(-2, 3), axis=1).T
