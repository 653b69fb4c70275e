"""Groups associated SNPs into loci, as PLINK's --clump does."""

import numpy as np
from numpy.typing import NDArray

from warehouse.stats.triangular import Matrix


def clump(dosages: Matrix, positions: NDArray[np.float64], min_r2: float, window: float) -> NDArray[np.int64]:
    """Return each SNP's lead, given one chromosome's SNPs from the most to the least significant.

    The best SNP not yet taken leads all others within `window` whose r² with it, over the calls that
    both have, is at least `min_r2`. A SNP whose position is NaN is near every other.
    """
    is_called = (~np.isnan(dosages)).astype(dosages.dtype)
    values = np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True))
    leads = np.full(len(values), -1)
    for lead in range(len(values)):
        if leads[lead] >= 0:
            continue
        near = np.flatnonzero((leads < 0) & ~(np.abs(positions - positions[lead]) > window))
        x, called = values[near], is_called[near]
        y, y_called = values[lead], is_called[lead]
        n = (called @ y_called).clip(min=1)
        sum_x, sum_y = x @ y_called, called @ y
        covariance = x @ y - sum_x * sum_y / n
        spread = (np.square(x) @ y_called - sum_x**2 / n) * (called @ np.square(y) - sum_y**2 / n)
        leads[near[(covariance**2 >= min_r2 * spread * (1 - 1e-5)) & (spread > 0)]] = lead
        leads[lead] = lead
    return leads
