"""Centres and scales dosages, and sums their products into a kinship matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Matrix
from warehouse.stats.linalg.triangular import Strips, gram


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


def dosage_variances(means: Matrix, ploidy: Bytes) -> Matrix:
    """Return kp(1 - p) for SNPs of ploidy k and mean dosage kp."""
    return np.asarray(means * (1 - means / ploidy.clip(min=1)))


def standardize(values: Matrix, ploidy: Bytes) -> Matrix:
    """Turn dosages, in place, into z = (x - kp) / sqrt(kp(1 - p)) for ploidy k. K is then Z'Z / m."""
    means = centre(values)
    variance = dosage_variances(means, ploidy)
    values *= np.where(variance > 0, 1 / np.sqrt(variance.clip(min=1e-12)), 0)[:, None]
    return values


class KinshipSum:
    """The sum of Z'Z over blocks of SNPs, held in `dtype` or else in the type of the blocks."""

    def __init__(self, dtype: Any = None) -> None:
        self.dtype = dtype
        self.strips: Strips = []

    def add(self, z: Matrix, *, in_bands: bool = False) -> None:
        """Add a (SNPs, accessions) block. Bands need half the memory, and round differently."""
        self.add_products(gram(z) if in_bands else [z.T @ z], copy=False)

    def add_products(self, part: Strips, *, copy: bool = True) -> None:
        """Add the products of a block that were computed elsewhere, such as on another thread."""
        if not self.strips:
            self.strips = [strip.astype(self.dtype or strip.dtype, copy=copy) for strip in part]
            return
        for total, strip in zip(self.strips, part, strict=True):
            total += strip

    def matrix(self) -> NDArray[Any]:
        """Return the sum of blocks that were not added in bands."""
        (whole,) = self.strips
        return whole
