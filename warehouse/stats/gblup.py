"""Fits y = mean + g + e by REML, with var(g) = σ²g K and var(e) = σ²e / weight, and predicts g."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warehouse.stats import gls, null_model
from warehouse.stats.gls import Floats
from warehouse.stats.known_errors import fit_known_errors
from warehouse.stats.triangular import Matrix

UNMARKED_SHARE = 0.1  # of the genetic variance, which weights assume that the markers miss
BLOCK_CELLS = 2**22
TOLERANCE = 1e-3  # of the last step in log γ, which leaves a few hundredths of itself


class Spectrum(NamedTuple):
    """What any trait with the same accessions and weights can be fitted from."""

    eigenvalues: Floats
    vectors: Floats


@dataclass(frozen=True)
class Gblup:
    mean: float
    genetic_variance: float
    residual_variance: float  # at a weight of 1
    coefficients: Floats  # g = K c, for any accession's K with the fitted ones
    vectors: Floats  # rotate the weighted values so that their covariance is diagonal
    projection: gls.Projection

    def pev(self, kinship: Matrix, diagonal: Floats) -> Floats:
        """Return prediction error variances, which include the uncertainty of the mean.

        `kinship` is K between some accessions and the fitted ones, and `diagonal` their own K.
        """
        explained = []
        for block in np.array_split(kinship, min(len(kinship), 1 + kinship.size // BLOCK_CELLS)):
            rotated = block @ self.vectors
            of_mean = rotated @ self.projection.basis[0, 0]
            explained.append(np.square(rotated) @ self.projection.weights[0] - np.square(of_mean))
        ratio = self.genetic_variance / self.residual_variance
        pev: Floats = self.genetic_variance * (diagonal - ratio * np.concatenate(explained)).clip(0, diagonal)
        return pev


def decompose(kinship: Matrix, weights: Floats | None = None) -> Spectrum:
    roots = np.ones(len(kinship)) if weights is None else np.sqrt(weights)
    eigenvalues, vectors = np.linalg.eigh(roots[:, None] * kinship * roots)
    vectors *= roots[:, None]
    return Spectrum(eigenvalues.clip(min=0), vectors)


def fit_gblup(spectrum: Spectrum, y: Floats) -> Gblup:
    """`y` must vary."""
    rotated, ones = (y - y.mean()) @ spectrum.vectors, spectrum.vectors.sum(axis=0)[None]

    def likelihood(ratios: Floats) -> Floats:
        at = gls.project(1 / (1 + ratios[:, None] * spectrum.eigenvalues), ones)
        squares = at.apply(np.broadcast_to(rotated, at.weights.shape)) @ rotated
        doubled: Floats = -at.log_det - (len(y) - 1) * np.log(squares)
        return doubled

    return _at(gls.best_ratio(likelihood), spectrum, y, rotated, ones)


def fit_alone(kinship: Matrix, y: Floats, weights: Floats) -> Gblup:
    """Fit a trait that shares no decomposition. Cholesky factors give a large panel the same fit sooner."""
    if len(y) <= null_model.SMALL_PANEL or np.ptp(kinship) < 1e-3:  # or the likelihood is flat
        return fit_gblup(decompose(kinship, weights), y)
    roots = np.sqrt(weights)
    mean, scaled = roots / np.linalg.norm(roots), roots * (y - np.average(y, weights=weights)) / y.std()
    weighted = roots[:, None] * kinship * roots
    rough = null_model.Kinship([weighted.astype(np.float32)], 1)
    model = null_model.by_cholesky(rough, scaled[None], mean[None], np.nan, TOLERANCE)
    if model.eigenvalues is not None:  # too ill-conditioned for factors, or with two peaks
        return fit_gblup(decompose(kinship, weights), y)
    (ratio,) = model.ratios
    vectors: Floats = roots[:, None] * null_model.whitener_of(null_model.Kinship([weighted], 1), ratio).T
    whitened = Spectrum(np.zeros(len(y)), vectors)
    return _at(ratio, whitened, y, (y - y.mean()) @ vectors, vectors.sum(axis=0)[None])


def _at(ratio: float, spectrum: Spectrum, y: Floats, rotated: Floats, ones: Floats) -> Gblup:
    eigenvalues, vectors = spectrum
    best = gls.project(1 / (1 + ratio * eigenvalues[None]), ones)
    py = best.apply(rotated[None])[0]
    residual = float(py @ rotated) / (len(y) - 1)
    weighted_ones = best.weights[0] * ones[0]
    mean = float(y.mean() + weighted_ones @ rotated / (weighted_ones @ ones[0]))
    return Gblup(mean, float(ratio * residual), residual, ratio * (vectors @ py), vectors, best)


def variance_beyond_errors(y: Floats, errors: Floats) -> float:
    """Return the genetic variance of values whose error variances are known, without markers."""
    return fit_known_errors(y, errors, np.ones((1, len(y)))).variance


def precision_weights(y: Floats, errors: Floats) -> Floats:
    """Return the weights of Garrick et al. (2009), scaled to give the residuals a mean variance of σ²e.

    What the markers miss does not shrink with more plots, so a check in every trial gets a bounded weight.
    """
    variances = errors + UNMARKED_SHARE * variance_beyond_errors(y, errors)
    weights: Floats = variances.mean() / variances
    return weights


def correlation(predicted: Floats, observed: Floats) -> float:
    """Return Pearson's r, or NaN if either side is constant."""
    if not np.ptp(predicted) or not np.ptp(observed):
        return np.nan
    return float(np.corrcoef(predicted, observed)[0, 1])
