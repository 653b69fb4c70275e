"""Centres and scales dosages for the genomic relationship matrix of Yang et al. (2011)."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Matrix


def centre(values: Matrix) -> Matrix:
    """Subtract each SNP's mean in place, and return the means. A missing call takes the mean.

    `values` is (SNPs, accessions), NaN where missing.
    """
    means: Matrix = values.mean(axis=1)
    if not np.isnan(means).any():
        values -= means[:, None]
        return means
    is_missing = np.isnan(values)
    np.putmask(values, is_missing, 0)
    means[:] = values.sum(axis=1) / (values.shape[1] - is_missing.sum(axis=1)).clip(min=1)
    values -= means[:, None]
    np.putmask(values, is_missing, 0)
    return means


def standardize(values: Matrix, ploidy: NDArray[np.uint8]) -> Matrix:
    """Turn dosages, in place, into z = (x - kp) / sqrt(kp(1 - p)) for ploidy k. K is then Z'Z / m."""
    means = centre(values)
    variance = means * (1 - means / ploidy.clip(min=1))
    values *= np.where(variance > 0, 1 / np.sqrt(variance.clip(min=1e-12)), 0)[:, None]
    return values
