"""Regression of each accession on an index of its environments, in a table that may have missing cells."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from warehouse.genetics.arrays import Codes, Floats

MAX_STEPS = 200
NEGLIGIBLE = 1e-9  # relative to the largest of its kind
MIN_AGREEMENT = 0.9  # correlation of a joint index with the additive one
MAX_MEAN_SLOPE = 4  # of an environment's accessions; a higher mean slope shows a degenerate index


@dataclass(frozen=True)
class Cells:
    """The filled cells of a connected table. Codes count from zero, without gaps."""

    accession: Codes
    environment: Codes
    value: Floats

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.accession, values).astype(np.float64)

    def mean(self, values: Floats) -> Floats:
        return self.total(values) / np.bincount(self.accession)

    def centred(self, values: Floats) -> Floats:
        return values - self.mean(values)[self.accession]

    def matrix(self, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (self.accession, self.environment)))


@dataclass(frozen=True)
class Lines:
    """Each accession's regression line. The slope is NaN if all its environments have the same index."""

    intercept: Floats
    slope: Floats
    spread: Floats  # sum of squares of its environments' indices
    squares: Floats  # of the deviations from its line
    residuals: Floats  # per cell


def fit_lines(cells: Cells, index: Floats) -> Lines:
    x, y = cells.centred(index[cells.environment]), cells.centred(cells.value)
    spread = cells.total(x**2)
    is_flat = spread <= NEGLIGIBLE**2 * cells.total(cells.value**2)
    slope = cells.total(x * y) / np.where(is_flat, np.nan, spread)
    residuals = y - np.nan_to_num(slope)[cells.accession] * x
    intercept = cells.mean(cells.value) - slope * cells.mean(index[cells.environment])
    return Lines(intercept, slope, spread, cells.total(residuals**2), residuals)


def additive_index(cells: Cells) -> Floats:
    """Return the environments' least-squares effects in accession + environment, which sum to zero.

    In a complete table these are the environments' means less the grand mean (Finlay and Wilkinson 1963).
    """
    shares = cells.matrix(1 / np.sqrt(np.bincount(cells.accession))[cells.accession])
    information = np.diag(np.bincount(cells.environment)) - (shares.T @ shares).toarray()
    totals = np.bincount(cells.environment, cells.centred(cells.value))
    return np.linalg.solve(information + 1, totals).astype(np.float64)


def joint_index(cells: Cells, additive: Floats) -> Floats | None:
    """Return the index that, with the slopes, minimizes the squared deviations (Digby 1979).

    It sums to zero, and the slopes average 1 when weighted by their precision. Gauss-Newton steps replace
    Digby's alternation, which is slow in sparse tables. Return None if the minimum is not unique, is not
    reached, or does not measure the environments' level.
    """
    index, lines = additive, fit_lines(cells, additive)
    weights = lines.spread[cells.accession]
    for _ in range(MAX_STEPS):
        if (inverse := _inverse_information(cells, index, lines)) is None:
            return None
        step = inverse @ np.bincount(cells.environment, lines.slope[cells.accession] * lines.residuals)
        has_converged = np.abs(step).max() < 1e-7 * index.std()
        for _ in range(20):
            if (tried := fit_lines(cells, index + step)).squares.sum() <= lines.squares.sum():
                break
            step /= 2
        index = (index + step) * np.average(tried.slope, weights=tried.spread)
        if not np.corrcoef(index, additive)[0, 1] >= MIN_AGREEMENT:
            return None
        lines = fit_lines(cells, index)
        steepness = np.bincount(cells.environment, weights * np.abs(lines.slope)[cells.accession])
        if not (steepness <= MAX_MEAN_SLOPE * np.bincount(cells.environment, weights)).all():
            return None
        if has_converged:
            return index
    return None


def variance_from_index(cells: Cells, index: Floats, lines: Lines) -> Floats:
    """Return what the uncertainty of a joint index adds to the variance of each slope.

    It is large when few accessions connect one set of environments to the rest.
    """
    inverse = _inverse_information(cells, index, lines)
    df = len(cells.value) - 2 * len(lines.slope) - len(index) + 2
    if inverse is None or df < 1:
        return np.full(len(lines.slope), np.nan)
    contrasts = cells.matrix(cells.centred(index[cells.environment]) / lines.spread[cells.accession])
    contrasts = contrasts.toarray() - (lines.slope * lines.spread / lines.spread.sum()) @ contrasts
    leverage = (contrasts @ inverse * contrasts).sum(axis=1).clip(min=0)
    return np.asarray(lines.slope**2 * leverage * lines.squares.sum() / df)


def _inverse_information(cells: Cells, index: Floats, lines: Lines) -> Floats | None:
    """Invert the index's information, given the lines. Only its origin and scale may be undetermined."""
    if np.isnan(lines.slope).any():
        return None
    slope, x = lines.slope[cells.accession], cells.centred(index[cells.environment])
    levels = cells.matrix(slope / np.sqrt(np.bincount(cells.accession))[cells.accession])
    tilts = cells.matrix(slope * x / np.sqrt(lines.spread)[cells.accession])
    absorbed = (levels.T @ levels + tilts.T @ tilts).toarray()
    values, vectors = np.linalg.eigh(np.diag(np.bincount(cells.environment, slope**2)) - absorbed)
    if values[2] <= NEGLIGIBLE * values[-1]:
        return None
    return np.asarray(vectors[:, 2:] / values[2:] @ vectors[:, 2:].T)


def interaction_variances(cells: Cells, additive: Floats) -> tuple[Floats, Floats]:
    """Return each accession's ecovalence (Wricke 1962) and stability variance (Shukla 1972).

    With gaps, the number of accessions in Shukla's formula is the harmonic mean over its environments.
    """
    ecovalence = cells.total(cells.centred(cells.value - additive[cells.environment]) ** 2)
    df = np.bincount(cells.accession) - 1
    p = 1 / cells.mean(1 / np.bincount(cells.environment)[cells.environment])
    return ecovalence, p / (p - 2) * (ecovalence / df - ecovalence.sum() / df.sum() / (p - 1))
