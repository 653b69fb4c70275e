"""Combines the effects of several scans, whose errors may be correlated (Lin and Sullivan 2009)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats
from warehouse.stats.general.p_values import normal_neg_log10_p

BLOCK_CELLS = 2**21
OUTLYING = 9.21  # the 99% point of χ² with two degrees of freedom
TRIMS = 4
MIN_EIGENVALUE = 0.02


@dataclass(frozen=True)
class Combined:
    effect: Floats
    se: Floats
    q: Floats
    i2: Floats
    tau2: Floats
    random_effect: Floats
    random_se: Floats


def combine(effects: Floats, errors: Floats, correlation: Floats) -> Combined:
    """Combine (SNPs, scans) effects and errors, NaN where a scan lacks a SNP. A SNP needs two scans.

    The fixed effect is the generalized least-squares mean, and Q its weighted sum of squares. τ² makes Q
    equal its expectation. Without correlation, this is the estimator of DerSimonian and Laird (1986).
    """
    size = max(1, BLOCK_CELLS // correlation.size)
    blocks = [
        _combine_block(effects[start : start + size], errors[start : start + size], correlation)
        for start in range(0, len(effects), size)
    ]
    return Combined(*np.hstack(blocks))


def _combine_block(effects: Floats, errors: Floats, correlation: Floats) -> Floats:
    has = ~np.isnan(effects)
    y, se, identity = np.where(has, effects, 0), np.where(has, errors, 0), np.eye(len(correlation))
    # A scan that lacks the SNP gets an independent unit variance, and no weight in the mean.
    covariance = se[:, :, None] * correlation * se[:, None, :] + identity * ~has[:, None, :]
    precision = np.linalg.inv(covariance)
    weights = np.einsum("mij,mj->mi", precision, has)
    total = weights.sum(axis=1)
    effect = (weights * y).sum(axis=1) / total
    left = (y - effect[:, None]) * has
    q = np.einsum("mi,mij,mj->m", left, precision, left).clip(min=0)
    excess = (q - has.sum(axis=1) + 1).clip(min=0)
    tau2 = excess / (np.einsum("mii,mi->m", precision, has) - np.square(weights).sum(axis=1) / total)
    wide = tau2 > 0
    widened = covariance[wide] + tau2[wide, None, None] * identity
    weights[wide] = np.linalg.solve(widened, has[wide, :, None].astype(np.float64))[..., 0]
    random_total = weights.sum(axis=1)
    random_effect = (weights * y).sum(axis=1) / random_total
    return np.array([effect, total**-0.5, q, excess / q.clip(min=1), tau2, random_effect, random_total**-0.5])


def null_correlation(one: Floats, other: Floats) -> float:
    """Return the uncentred correlation of two scans' z-scores, without outlying SNPs.

    Trimming at an ellipse of the data does not bias the correlation of a bivariate normal, whereas a limit on
    each |z| would shrink it.
    """
    squares, other_squares, products = one**2, other**2, one * other
    kept = np.ones(len(one))
    for _ in range(TRIMS + 1):
        a, b, c = (float(terms @ kept / kept.sum()) for terms in (squares, other_squares, products))
        if a * b - c**2 <= 1e-9 * a * b:
            break
        distances = (b * squares + a * other_squares - 2 * c * products) / (a * b - c**2)
        kept = (distances < OUTLYING).astype(np.float64)
    return c / math.sqrt(a * b) if a * b else 0.0


def made_definite(correlation: Floats) -> Floats:
    """Raise the smallest eigenvalues, since pairwise estimates may not form a positive definite matrix."""
    values, vectors = np.linalg.eigh(correlation)
    if values[0] >= MIN_EIGENVALUE:
        return correlation
    raised = (vectors * values.clip(min=MIN_EIGENVALUE)) @ vectors.T
    scale = np.sqrt(np.diag(raised))
    return np.asarray(raised / np.outer(scale, scale))


def chi2_inflation(q: Floats, freedom: NDArray[np.int64]) -> float:
    """Return λ: the factor by which the median χ² exceeds its expectation."""
    from scipy import special

    return float(np.median(q / special.chdtri(np.arange(freedom.max() + 1), 0.5)[freedom]))


def chi2_neg_log10_p(q: Floats, freedom: NDArray[np.int64]) -> Floats:
    """Return -log10 of the upper tail of χ², also where the tail itself underflows.

    Each two degrees of freedom add one term to the tail (DLMF 8.8.6), so scipy's slow import is not needed.
    """
    x, is_odd = q.clip(min=0) / 2, freedom % 2 == 1
    with np.errstate(divide="ignore"):
        log_p, log_x = -x, np.log(x)
    log_p[is_odd] = -math.log(10) * normal_neg_log10_p(np.sqrt(2 * x[is_odd]))
    for lower in range(1, int(freedom.max(initial=0)) - 1):
        rows = np.flatnonzero((freedom > lower) & (is_odd == lower % 2) & ~np.isnan(q))
        log_p[rows] = np.logaddexp(
            log_p[rows], lower / 2 * log_x[rows] - x[rows] - math.lgamma(lower / 2 + 1)
        )
    return np.asarray(np.abs(log_p) / math.log(10))
