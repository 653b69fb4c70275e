"""Tells which SNPs belong to a lead SNP's clump, by the rule of PLINK's --clump."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Matrix


def in_ld(dosages: Matrix, lead: Matrix, min_r2: float) -> NDArray[np.bool_]:
    """Return whether each SNP's r² with the lead, over the calls that both have, is at least `min_r2`.

    `dosages` is (SNPs, accessions) and `lead` is one such row, with NaN where a call is missing.
    """
    called, y_called = (~np.isnan(dosages)).astype(dosages.dtype), (~np.isnan(lead)).astype(dosages.dtype)
    x = np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True))
    y = np.nan_to_num(lead - np.nanmean(lead))
    n = (called @ y_called).clip(min=1)
    sum_x, sum_y = x @ y_called, called @ y
    covariance = x @ y - sum_x * sum_y / n
    spread = (np.square(x) @ y_called - sum_x**2 / n) * (called @ np.square(y) - sum_y**2 / n)
    is_linked: NDArray[np.bool_] = (covariance**2 >= min_r2 * spread * (1 - 1e-5)) & (spread > 0)
    return is_linked
