"""Turns the error variances of phenotypes into the residual variances of a weighted scan.

A residual is a phenotype's error plus the genetic value that the kinship misses. Only the error's variance
differs between accessions, so the residual variance is σ²e (θ + (1 - θ) d / mean(d)) for error variances d.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.linalg import triangular

# θ = 1 is the unweighted model. The lowest θ stops a check with a thousand plots from dominating the fit.
EQUAL_SHARES = (1.0, 0.75, 0.5, 0.35, 0.2, 0.1, 0.05)
MAX_ACCESSIONS = 1500  # enough to choose among these
MIN_GAIN = 1.02  # in the precision of a mean; a smaller gain is not worth a separate decomposition
MIN_RESIDUAL = 0.005  # share of the variance, which keeps the factors accurate in float32
MAX_ITERATIONS, TOLERANCE = 20, 0.02  # of twice the log-likelihood


def residual_variances(errors: Floats, share: float) -> Floats:
    """Return variances whose mean is 1."""
    variances: Floats = share + (1 - share) * errors / errors.mean()
    return variances


def sample_of(errors: Floats) -> NDArray[np.int64]:
    """Return the accessions on which θ is estimated."""
    ranks = np.linspace(0, len(errors) - 1, min(len(errors), MAX_ACCESSIONS)).round().astype(np.int64)
    return np.sort(np.argsort(errors, kind="stable")[ranks])


def are_unequal(errors: Floats, share: float = EQUAL_SHARES[-1]) -> bool:
    """Whether weights would differ enough to matter."""
    return bool(np.mean(1 / residual_variances(errors, share)) > MIN_GAIN)


def equal_share(kinship: Matrix | None, y: Floats, fixed: Floats, errors: Floats) -> float:
    """Return the θ of `EQUAL_SHARES` that is nearest to its REML estimate.

    `kinship` is the lower triangle of the kinship, either of all accessions or of those from `sample_of`.
    """
    if not are_unequal(errors):
        return 1.0
    used, lowest = sample_of(errors), EQUAL_SHARES[-1]
    if kinship is not None and len(kinship) > len(used):
        kinship = kinship[np.ix_(used, used)]
    _, sizes, basis = np.linalg.svd(fixed[:, used], full_matrices=False)
    diagonals = np.array([np.ones(len(used)), residual_variances(errors, lowest)[used]])
    equal, unequal = _reml(kinship, diagonals, y[used] / y[used].std(), basis[sizes > 1e-7])
    estimate = (equal + lowest * unequal) / (equal + unequal)
    share = min(EQUAL_SHARES, key=lambda candidate: abs(np.log(candidate / estimate)))
    return share if are_unequal(errors, share) else 1.0


def _reml(kinship: Matrix | None, diagonals: Floats, y: Floats, fixed: Floats) -> Floats:
    """Estimate the variances of two diagonal components and the kinship by average-information REML."""
    if kinship is not None:
        kinship = (np.tril(kinship) + np.tril(kinship, -1).T) / kinship.diagonal().mean()
    size = 2 if kinship is None else 3
    best, step, highest = np.full(size, 1 / size), np.zeros(size), -np.inf
    for _ in range(MAX_ITERATIONS):
        variances = best + step
        likelihood, slope, information = _derivatives(kinship, diagonals, variances, y, fixed)
        if likelihood < highest:
            step /= 2
            continue
        best, highest = variances, likelihood
        step, gain = _bounded_step(best, slope, information)
        step[0] += max(0, MIN_RESIDUAL - (best + step)[:2].sum())
        if gain < TOLERANCE:
            best = best + step
            break
    return best[:2]


def _derivatives(
    kinship: Matrix | None, diagonals: Floats, variances: Floats, y: Floats, fixed: Floats
) -> tuple[float, Floats, Floats]:
    """Return twice the restricted log-likelihood, its gradient and its average information."""
    residual = variances[:2] @ diagonals
    if kinship is None:
        whitener = np.diag(residual**-0.5)
    else:
        whitener = kinship * kinship.dtype.type(variances[2])
        whitener.flat[:: len(y) + 1] += residual
        triangular.invert_cholesky(whitener)
    basis, factor = np.linalg.qr(whitener @ fixed.T.astype(whitener.dtype))
    explained = basis.T @ whitener

    def project(rows: Floats) -> Floats:
        narrow = rows.astype(whitener.dtype)
        return np.asarray(narrow @ whitener.T @ whitener - narrow @ explained.T @ explained, np.float64)

    py = project(y)
    traces = diagonals @ (np.einsum("ij,ij->j", whitener, whitener) - np.square(explained).sum(axis=0))
    images = diagonals * py
    if kinship is not None:  # the traces of PV's parts sum to the degrees of freedom
        on_kinship = (len(y) - len(fixed) - variances[:2] @ traces) / variances[2]
        traces = np.append(traces, on_kinship)
        images = np.vstack([images, kinship @ py.astype(kinship.dtype)])
    log_det = np.log(np.abs(factor.diagonal())).sum() - np.log(whitener.diagonal(), dtype=np.float64).sum()
    return float(-2 * log_det - y @ py), images @ py - traces, images @ project(images).T


def _bounded_step(variances: Floats, slope: Floats, information: Floats) -> tuple[Floats, float]:
    """Return the best Newton step that keeps all variances non-negative, and its predicted gain."""
    floors = np.array([0, 0, MIN_RESIDUAL])[: len(variances)] - variances
    best, highest = np.zeros(len(variances)), 0.0
    for size in range(1, len(variances) + 1):
        for free in map(list, combinations(range(len(variances)), size)):
            step = floors.copy()
            step[free] = 0
            remaining = (slope - information @ step)[free]
            step[free] = np.linalg.lstsq(information[np.ix_(free, free)], remaining)[0]
            gain = float(slope @ step - step @ information @ step / 2)
            if (step >= floors).all() and gain > highest:
                best, highest = step, gain
    return best, highest
