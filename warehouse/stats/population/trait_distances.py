"""Distances between accessions on traits. `values` is (accessions, traits), NaN where missing.

A pair is compared on the traits that both have, and is NaN if there are none.
"""

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Flags, Floats

BAND = 64  # rows at a time, which keeps the work in the processor's cache
SINGULAR = 1e-10


def gower(values: Floats, is_categorical: Flags) -> Floats:
    """Return the mean of differences scaled by each trait's range; classes differ by 0 or 1 (Gower 1971)."""
    ranges = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
    scaled = values / np.where(is_categorical | (ranges == 0), 1, ranges)
    return _mean_difference(scaled, power=1, max_difference=1)


def minkowski(values: Floats, power: int) -> Floats:
    """Return Manhattan (1) or Euclidean (2) distances. As in R's dist, sums are scaled up to all traits."""
    return np.asarray((_mean_difference(values, power) * values.shape[1]) ** (1 / power))


def standardized(values: Floats) -> Floats:
    return np.asarray((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1))


def mahalanobis(values: Floats) -> Floats:
    """Return √((x - y)' S⁻¹ (x - y)) for complete rows, whose covariance matrix is S."""
    if len(values) > values.shape[1] + 1 and np.ptp(values, axis=0).all():
        z = standardized(values)
        variances, axes = np.linalg.eigh(z.T @ z / (len(z) - 1))
        if variances[0] > SINGULAR:
            return minkowski(z @ axes / np.sqrt(variances), 2)
    raise DataError(
        f"Mahalanobis distances are undefined for these {values.shape[1]:,} traits in the {len(values):,} "
        "accessions that have them all: a trait is a combination of others, or the accessions are too few.",
        fix="Choose fewer traits with --trait, or use --metric gower.",
    )


def _mean_difference(values: Floats, power: int, max_difference: float = np.inf) -> Floats:
    n = len(values)
    columns, total = np.ascontiguousarray(values.T), np.zeros((n, n))
    for start in range(0, n, BAND):
        stop = start + BAND
        for column in columns:
            differences = np.abs(column[start:stop, None] - column[:stop]).clip(max=max_difference)
            total[start:stop, :stop] += np.fmax(differences, 0) ** power  # fmax turns NaN into 0
    total = np.tril(total)
    known = (~np.isnan(values)).astype(np.float32)
    with np.errstate(invalid="ignore"):
        means: Floats = (total + total.T) / (known @ known.T)
    np.fill_diagonal(means, 0)
    return means
