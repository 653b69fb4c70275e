"""The Smith-Hazel index on BLUPs that were predicted one trait at a time.

A BLUP u is already shrunken: in units of the genetic SD its variance, and its covariance with the true value,
both equal its reliability r. The index treats z = u / sqrt(r) as the observations. With a = sqrt(r) and
b = sqrt(1 - r), their correlations are P = aa' * G + bb' * E, where G and E are the correlations of the
genetic values and of the errors. The predictions G diag(a) P⁻¹ z equal those of a multi-trait BLUP, and equal
u where the traits are uncorrelated, so nothing is shrunk twice.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from warehouse.genetics.arrays import Codes, Floats

GRID = np.linspace(-0.95, 0.95, 39)
MIN_EIGENVALUE = 0.05  # of a correlation matrix; a lower one would magnify the noise of the estimates
MIN_SHARED = 10  # with fewer plots or accessions that have both traits, a correlation is taken as zero
MAX_ACCESSIONS = 3_000  # that a genetic correlation is estimated from
MAX_CELLS = 2_000_000  # of the matrices that are solved at once
SWEEPS = 20


@dataclass(frozen=True)
class Predictions:
    """Arrays of (accessions, traits). All three are zero where an accession lacks a trait."""

    effects: Floats  # the shrunken part of each BLUP, in genetic standard deviations
    reliabilities: Floats
    n_plots: Floats

    def standardized(self) -> tuple[Floats, Floats, Floats]:
        """Return z, a and b of the module's description."""
        a = np.sqrt(self.reliabilities.clip(0, 1))
        return np.divide(self.effects, a, np.zeros_like(a), where=a > 0), a, np.sqrt(1 - a**2)


def plot_residuals(values: Floats, accession: Codes, block: Codes) -> Floats:
    """Return the residuals of a model of accessions and blocks. They are NaN for an accession's only plot."""
    residuals = values - values.mean()
    for codes in (block, accession) * SWEEPS:
        residuals = residuals - (np.bincount(codes, residuals) / np.bincount(codes).clip(min=1))[codes]
    return np.where(np.bincount(accession)[accession] > 1, residuals, np.nan)


def error_correlations(residuals: Floats) -> Floats:
    """Correlate the columns of (plots, traits) residuals, each pair over the plots that have both."""
    is_known, filled = 1.0 * ~np.isnan(residuals), np.nan_to_num(residuals)
    squares = np.square(filled).T @ is_known
    scale = np.sqrt(squares * squares.T)
    is_usable = (is_known.T @ is_known >= MIN_SHARED) & (scale > 0)
    return _bent(np.divide(filled.T @ filled, scale, np.zeros_like(scale), where=is_usable))


def genetic_correlations(predictions: Predictions, errors: Floats) -> Floats:
    """Return the posterior mean of each pair's genetic correlation, under the prior density 1 - r².

    Unlike the correlation of the BLUPs, it does not contain the correlation of the errors. The posterior mean
    stays near zero where the data say little.
    """
    z, a, b = predictions.standardized()
    found = np.eye(z.shape[1])
    for i, j in combinations(range(len(found)), 2):
        rows = np.flatnonzero((a[:, i] > 0) & (a[:, j] > 0))
        if len(rows) < MIN_SHARED:
            continue
        rows = rows[:: -(-len(rows) // MAX_ACCESSIONS)]
        overlap = _overlap(predictions.n_plots[rows, i], predictions.n_plots[rows, j])
        p = GRID[:, np.newaxis] * a[rows, i] * a[rows, j] + errors[i, j] * overlap * b[rows, i] * b[rows, j]
        x, y = z[rows, i], z[rows, j]
        deviance = (np.log1p(-(p**2)) + (x**2 - 2 * p * x * y + y**2) / (1 - p**2)).sum(axis=1)
        density = np.exp((deviance.min() - deviance) / 2) * (1 - GRID**2)
        found[i, j] = found[j, i] = np.average(GRID, weights=density)
    return _bent(found)


def joint_predictions(predictions: Predictions, genetic: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Return the effects predicted from all traits, and each accession's matrix of error covariances."""
    z, a, b = predictions.standardized()
    effects, covariances = np.empty_like(z), np.empty((*z.shape, z.shape[1]))
    for rows in np.array_split(np.arange(len(z)), 1 + covariances.size // MAX_CELLS):
        n_plots = predictions.n_plots[rows]
        overlap = np.maximum(_overlap(n_plots[:, :, None], n_plots[:, None, :]), np.eye(z.shape[1]))
        with_truth = a[rows, :, None] * genetic
        p = with_truth * a[rows, None, :] + b[rows, :, None] * b[rows, None, :] * errors * overlap
        slopes = np.linalg.solve(p, with_truth)
        effects[rows] = np.einsum("ni,nij->nj", z[rows], slopes)
        covariances[rows] = genetic - with_truth.mT @ slopes
    return effects, covariances


def average_slopes(predictions: Predictions, genetic: Floats, errors: Floats) -> Floats:
    """Return the matrix that turns separate into joint predictions, for an accession of mean reliability."""
    n_known = (predictions.reliabilities > 0).sum(axis=0).clip(min=1)
    reliabilities, n_plots = (
        np.tile(values.sum(axis=0) / n_known, (len(genetic), 1))
        for values in (predictions.reliabilities, predictions.n_plots)
    )
    return joint_predictions(Predictions(np.eye(len(genetic)), reliabilities, n_plots), genetic, errors)[0]


def desired_gain_weights(values: Floats, gains: Floats) -> Floats | None:
    """Return the weights whose expected responses are in the ratio of `gains` (Pesek and Baker 1969).

    The response to selection on predicted `values`, (accessions, traits), is proportional to their covariance
    times the weights. The largest weight is 1 or -1. None means that the traits cannot be moved separately.
    """
    if len(values) <= len(gains) or not values.std(axis=0).all():
        return None
    if np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(values.T)))[0] < 1e-6:
        return None
    weights = np.linalg.solve(np.atleast_2d(np.cov(values.T)), gains)
    return np.asarray(weights / np.abs(weights).max(), np.float64)


def _overlap(first: Floats, second: Floats) -> Floats:
    """Return the correlation of two means of plot errors, where the fewer plots are among the others."""
    overlap: Floats = np.sqrt(np.minimum(first, second) / np.maximum(first, second).clip(min=1))
    return overlap


def _bent(pairwise: Floats) -> Floats:
    """Make a matrix of pairwise correlations positive definite, by raising its smallest eigenvalues."""
    np.fill_diagonal(pairwise, 1)
    roots, vectors = np.linalg.eigh(pairwise)
    bent: Floats = (vectors * roots.clip(min=MIN_EIGENVALUE)) @ vectors.T
    scale = np.sqrt(bent.diagonal())
    return np.asarray(bent / np.outer(scale, scale), np.float64)
