"""Fits y = mean + g + e by REML, with var(g) = σ²g K and var(e) = σ²e / weight, and predicts g.

Each group of values has a mean of its own, and σ²e may have a lower bound.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.mixed import gls, null_model
from warehouse.stats.mixed.reml import fit_known_errors

BLOCK_CELLS = 2**22
TOLERANCE = 1e-3  # of the last step in log γ; the remaining error is a few percent of it
START_UNMARKED_SHARE = 0.1  # of the genetic variance, as in the weights of Garrick et al. (2009)
NEAR_ZERO = 0.1  # of the variance of the values
MAX_ROUNDS = 5
BOUND_STEP = 4
WEIGHT_TOLERANCE = 0.05  # the mean change of the log weights at which another fit is not worth its time


class HasResidual(Protocol):
    @property
    def residual_variance(self) -> float: ...


Fit = TypeVar("Fit", bound=HasResidual)


@dataclass(frozen=True)
class Records:
    """The values to fit, which must vary within some group."""

    y: Floats
    weights: Floats
    groups: NDArray[np.int64] | None = None  # numbered from 0 without gaps; None for one group
    min_residual: float = 0.0
    avoids_zero: bool = False  # add log σe to the log-likelihood, as Chung et al. (2013) do

    @property
    def fixed(self) -> Floats:
        """The (groups, values) indicators."""
        return indicators(self.groups, len(self.y))

    def profile(self, log_det: Floats | float, squares: Floats | float) -> tuple[Floats, Floats]:
        """Return twice the restricted log-likelihood and the best σ²e, from log|H| + log|X'H⁻¹X| and y'Py."""
        degrees = len(self.y) - (1 if self.groups is None else self.groups.max() + 1) - self.avoids_zero
        residual = np.maximum(squares / degrees, self.min_residual)
        return -log_det - degrees * np.log(residual) - squares / residual, residual


def indicators(groups: NDArray[np.int64] | None, n: int) -> Floats:
    return np.ones((1, n)) if groups is None else np.eye(groups.max() + 1)[:, groups]


class Spectrum(NamedTuple):
    """An eigendecomposition, shared by traits with the same accessions and weights."""

    eigenvalues: Floats
    vectors: Floats


@dataclass(frozen=True)
class Gblup:
    means: Floats  # of the groups
    genetic_variance: float
    residual_variance: float  # at a weight of 1
    coefficients: Floats  # g = K c, for any accession's K with the fitted ones
    vectors: Floats  # rotate the weighted values so that their covariance is diagonal
    projection: gls.Projection

    def coefficients_from(self, values: Floats) -> Floats:
        """Return the coefficients that each row of other values would give, at the same variances."""
        ratio = self.genetic_variance / self.residual_variance
        return np.asarray(ratio * self.projection.apply(values @ self.vectors) @ self.vectors.T)

    def pev(self, kinship: Matrix, diagonal: Floats) -> Floats:
        """Return prediction error variances, which include the uncertainty of the means.

        `kinship` is K between some accessions and the fitted ones, and `diagonal` their diagonal of K.
        """
        explained = []
        for block in np.array_split(kinship, min(len(kinship), 1 + kinship.size // BLOCK_CELLS)):
            rotated = block @ self.vectors
            of_means = np.square(rotated @ self.projection.basis[0].T).sum(axis=1)
            explained.append(np.square(rotated) @ self.projection.weights[0] - of_means)
        ratio = self.genetic_variance / self.residual_variance
        pev: Floats = self.genetic_variance * (diagonal - ratio * np.concatenate(explained)).clip(0, diagonal)
        return pev


def decompose(kinship: Matrix, weights: Floats | None = None) -> Spectrum:
    roots = np.ones(len(kinship)) if weights is None else np.sqrt(weights)
    eigenvalues, vectors = np.linalg.eigh(roots[:, None] * kinship * roots)
    vectors *= roots[:, None]
    return Spectrum(eigenvalues.clip(min=0), vectors)


def fit_gblup(spectrum: Spectrum, records: Records) -> Gblup:
    rotated, fixed = (records.y - records.y.mean()) @ spectrum.vectors, records.fixed @ spectrum.vectors

    def likelihood(ratios: Floats) -> Floats:
        at = gls.project(1 / (1 + ratios[:, None] * spectrum.eigenvalues), fixed)
        return records.profile(at.log_det, at.apply(np.broadcast_to(rotated, at.weights.shape)) @ rotated)[0]

    return _at(gls.best_ratio(likelihood), spectrum, records)


def fit_alone(kinship: Matrix, records: Records) -> Gblup:
    """Fit a trait that shares no decomposition. Cholesky factors give a large panel the same fit sooner."""
    is_large = len(records.y) > null_model.SMALL_PANEL and np.ptp(kinship) >= 1e-3  # otherwise K is constant
    fit = _by_cholesky(kinship, records) if is_large and not records.avoids_zero else None
    if fit and fit.residual_variance > records.min_residual:
        return fit
    return fit_gblup(decompose(kinship, records.weights), records)


def _by_cholesky(kinship: Matrix, records: Records) -> Gblup | None:
    """Search without the bound on σ²e. Return None if K is too ill-conditioned, or there are two peaks."""
    y, roots = records.y, np.sqrt(records.weights)
    fixed = records.fixed * roots
    fixed /= np.linalg.norm(fixed, axis=1, keepdims=True)
    scaled = roots * (y - y.mean()) / y.std()
    scaled -= fixed @ scaled @ fixed
    weighted = roots[:, None] * kinship * roots
    rough = null_model.Kinship([weighted.astype(np.float32)], 1)
    model = null_model.by_cholesky(rough, scaled[None], fixed, np.nan, TOLERANCE)
    if model.eigenvalues is not None:
        return None
    (ratio,) = model.ratios
    vectors: Floats = roots[:, None] * null_model.whitener_of(null_model.Kinship([weighted], 1), ratio).T
    return _at(ratio, Spectrum(np.zeros(len(y)), vectors), records)


def _at(ratio: float, spectrum: Spectrum, records: Records) -> Gblup:
    eigenvalues, vectors = spectrum
    rotated, fixed = (records.y - records.y.mean()) @ vectors, records.fixed @ vectors
    best = gls.project(1 / (1 + ratio * eigenvalues[None]), fixed)
    py = best.apply(rotated[None])[0]
    residual = float(records.profile(0.0, py @ rotated)[1])
    weighted = best.weights[0] * fixed
    means = records.y.mean() + np.linalg.solve(weighted @ fixed.T, weighted @ rotated)
    return Gblup(means, float(ratio * residual), residual, ratio * (vectors @ py), vectors, best)


def variance_beyond_errors(y: Floats, errors: Floats, groups: NDArray[np.int64] | None = None) -> float:
    """Return the genetic variance within groups of values with known error variances, without markers."""
    if len(y) <= (1 if groups is None else groups.max() + 1):
        return 0.0
    return float(fit_known_errors(y, errors, groups).variances[0])


def fit_with_errors(
    fit: Callable[[Records], Fit], y: Floats, errors: Floats, groups: NDArray[np.int64] | None = None
) -> tuple[Fit, Floats]:
    """Fit var(e) = known error variance + u, where u ≥ 0 is the genetic variance that the markers miss.

    Return the fit and its weights, which give the residuals a mean variance of σ²e. Each round takes the
    weights from u, estimates σ²e with no residual under its known error, and takes u from that.
    """

    def weights_at(unmarked: float) -> Floats:
        # Rounding lets traits with equal errors share a decomposition.
        return np.asarray((errors.mean() + unmarked) / (errors + unmarked)).round(9)

    weights = weights_at(START_UNMARKED_SHARE * variance_beyond_errors(y, errors, groups))
    for _ in range(MAX_ROUNDS):
        found, used = fit(Records(y, weights, groups, float((errors * weights).max()))), weights
        # At the bound, only the least precise residual equals its known error, so try a smaller u.
        is_bound = found.residual_variance <= (errors * used).max()
        unmarked = (found.residual_variance - (errors * used).mean()) / used.mean()
        weights = weights_at(unmarked / BOUND_STEP if is_bound else unmarked)
        if np.abs(np.log(weights / used)).mean() < WEIGHT_TOLERANCE:
            break
    return found, used


def fit_without_errors(fit: Callable[[Records], Fit], records: Records) -> Fit:
    """Fit values whose errors are unknown, but are not zero.

    With more markers than values, REML often ends at σ²e = 0, where every reliability is 1. Near that
    boundary a weak penalty moves σ²e to about its standard error.
    """
    found = fit(records)
    if found.residual_variance >= NEAR_ZERO * records.y.var():
        return found
    return fit(replace(records, avoids_zero=True))


def correlation(predicted: Floats, observed: Floats) -> float:
    """Return Pearson's r, or NaN if either side is constant."""
    if not np.ptp(predicted) or not np.ptp(observed):
        return np.nan
    return float(np.corrcoef(predicted, observed)[0, 1])
