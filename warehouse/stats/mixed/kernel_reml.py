"""REML for y = Xb + g₁ + ... + e with a dense covariance matrix for each term, by average information.

Each step maximizes the quadratic model of the likelihood over variances that are not negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import nnls

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats

LEAST_RESIDUAL = 1e-5  # of the trait's variance, which keeps V invertible
MOST_STEPS, MOST_HALVINGS = 300, 25
TOLERANCE, TEST_TOLERANCE = 1e-9, 1e-4  # of the log-likelihood that a further step promises


@dataclass(frozen=True)
class Model:
    y: Floats  # with a variance near 1
    fixed: Floats  # (effects, accessions)
    kernels: Sequence[Floats]
    residual: Floats  # relative variances


class Fit(NamedTuple):
    variances: Floats  # the residual last
    log_likelihood: float  # restricted, but for a constant
    information: Floats

    @property
    def is_free(self) -> NDArray[np.bool_]:
        return np.append(self.variances[:-1] > 0, self.variances[-1] > 1.001 * LEAST_RESIDUAL)

    @property
    def covariance(self) -> Floats:
        """Of the variances, given those that sit at their bounds."""
        covariance, free = np.zeros_like(self.information), np.ix_(self.is_free, self.is_free)
        covariance[free] = np.linalg.inv(self.information[free])
        return covariance

    def shares(self, n_terms: int) -> tuple[Floats, Floats]:
        """Return each of the first terms' share of their sum, and its standard error by the delta method."""
        total = self.variances[:n_terms].sum() or np.nan
        shares = self.variances[:n_terms] / total
        slopes = (np.eye(n_terms) - shares[:, None]) / total
        return shares, np.sqrt(np.vecdot(slopes @ self.covariance[:n_terms, :n_terms], slopes).clip(min=0))


def _projection(model: Model, variances: Floats) -> tuple[float, Floats]:
    """Return the restricted log-likelihood and P."""
    v = np.diag(variances[-1] * model.residual)
    for variance, kernel in zip(variances[:-1], model.kernels, strict=True):
        if variance:
            v += variance * kernel
    factor, failed = lapack.dpotrf(v.T, overwrite_a=True)
    if failed:
        return -np.inf, v
    log_det = 2 * np.log(factor.diagonal()).sum()
    p = lapack.dpotri(factor, overwrite_c=True)[0].T
    p += np.tril(p, -1).T
    weighted = model.fixed @ p
    gram = weighted @ model.fixed.T
    p -= weighted.T @ np.linalg.solve(gram, weighted)
    return -float(log_det + np.linalg.slogdet(gram)[1] + model.y @ p @ model.y) / 2, p


def estimate(model: Model, start: Floats | None = None, tolerance: float = TOLERANCE) -> Fit:
    n_terms = len(model.kernels) + 1
    least = np.append(np.zeros(n_terms - 1), LEAST_RESIDUAL)
    variances = np.append(np.full(n_terms - 1, 0.5 / max(n_terms - 1, 1)), 0.5) if start is None else start
    likelihood, p = _projection(model, variances)
    for _ in range(MOST_STEPS):
        py = p @ model.y
        images = np.array([*(kernel @ py for kernel in model.kernels), model.residual * py])
        traces = [*(np.vdot(p, kernel) for kernel in model.kernels), p.diagonal() @ model.residual]
        gradient, information = (images @ py - np.array(traces)) / 2, images @ p @ images.T / 2
        step = _bounded_step(information, gradient, variances - least)
        promised = float(gradient @ step)
        if promised < tolerance:
            return Fit(variances, likelihood, information)
        for halvings in range(MOST_HALVINGS):
            trial = np.maximum(variances + step / 2**halvings, least)
            found, trial_p = _projection(model, trial)
            if found >= likelihood + 0.2 * promised / 2**halvings:
                variances, likelihood, p = trial, found, trial_p
                break
        else:
            if promised < 10 * TEST_TOLERANCE:  # rounding hides the rest
                return Fit(variances, likelihood, information)
            break
    raise DataError("The variances did not converge.", fix="Use fewer parts, or check for extreme values.")


def _bounded_step(information: Floats, gradient: Floats, room: Floats) -> Floats:
    scales = np.sqrt(information.diagonal()).clip(min=1e-6)
    factor = np.linalg.cholesky(information / np.outer(scales, scales) + 1e-9 * np.eye(len(room)))
    target = factor.T @ (room * scales) + np.linalg.solve(factor, gradient / scales)
    return np.asarray(nnls(factor.T, target, maxiter=100 * len(room))[0] / scales - room)


def without_each(model: Model, fit: Fit) -> Floats:
    """Return the log-likelihood with each kernel left out in turn."""
    likelihoods = np.full(len(model.kernels), fit.log_likelihood)
    for index in np.flatnonzero(fit.variances[:-1]):
        others = [kernel for own, kernel in enumerate(model.kernels) if own != index]
        start = np.delete(fit.variances, index)
        start[-1] += fit.variances[index] / 2
        reduced = Model(model.y, model.fixed, others, model.residual)
        likelihoods[index] = estimate(reduced, start, TEST_TOLERANCE).log_likelihood
    return likelihoods


def inseparable(model: Model) -> list[int]:
    """Return terms whose covariances are linearly dependent beside the orthonormal fixed effects."""
    kernels, basis = [*model.kernels, np.diag(model.residual)], model.fixed
    sides = [basis @ kernel for kernel in kernels]
    gram = np.zeros((len(kernels),) * 2)
    for i, j in zip(*np.tril_indices(len(kernels)), strict=True):
        gram[i, j] = np.vdot(kernels[i], kernels[j]) - 2 * np.vdot(sides[i], sides[j])
        gram[i, j] += np.vdot(sides[i] @ basis.T, sides[j] @ basis.T)
    sizes = np.array([np.linalg.norm(kernel) for kernel in kernels])
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    return [] if values[0] > 1e-9 else np.flatnonzero(abs(vectors[:, 0]) > 0.01).tolist()
