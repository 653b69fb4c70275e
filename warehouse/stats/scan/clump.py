"""The r² between a lead SNP and other SNPs, as PLINK's --clump computes it."""

import numpy as np

from warehouse.genetics.arrays import Matrix


def r2_with_lead(dosages: Matrix, lead: Matrix) -> Matrix:
    """Return each SNP's r² with the lead, over the calls that both have. It is NaN if either is constant.

    `dosages` is (SNPs, accessions) and `lead` is one such row, with NaN where a call is missing.
    """
    called, y_called = (~np.isnan(dosages)).astype(dosages.dtype), (~np.isnan(lead)).astype(dosages.dtype)
    x = np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True))
    y = np.nan_to_num(lead - np.nanmean(lead))
    n = (called @ y_called).clip(min=1)
    sum_x, sum_y = x @ y_called, called @ y
    covariance = x @ y - sum_x * sum_y / n
    spread = (np.square(x) @ y_called - sum_x**2 / n) * (called @ np.square(y) - sum_y**2 / n)
    return np.asarray(covariance**2 / np.where(spread > 0, spread, np.nan))
