"""Tells when near-copies of one genotype may give the likelihood a second peak, at a heritability near 1.

The difference of two copies has almost no genetic variance. If their values agree too, the likelihood rises
again as the residual variance goes to zero, and a search that climbs from the middle does not see that.
"""

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg.triangular import Strips
from warehouse.stats.mixed.gls import RATIOS

MIN_CORRELATION = 0.9
MIN_GAIN = 2  # in twice the log-likelihood of the differences alone
FAR = 10  # times the ratio that was found


def may_peak_again(strips: Strips, scale: float, y: Floats, ratio: float, residual: float) -> bool:
    """K is the strips times `scale`, and y, less its fixed effects, was fitted with these variances."""
    diagonal = np.concatenate([strip[:, -len(strip) :].diagonal() for strip in strips]).astype(np.float64)
    roots = diagonal.clip(min=1e-30) ** -0.5
    nearest, correlations = np.zeros(len(y), np.intp), np.zeros(len(y))
    for strip in strips:  # each accession's closest among the earlier ones
        rows = np.arange(strip.shape[1] - len(strip), strip.shape[1])
        earlier = np.tril(strip * roots[: strip.shape[1]].astype(strip.dtype), rows[0] - 1)
        nearest[rows], correlations[rows] = earlier.argmax(axis=1), earlier.max(axis=1) * roots[rows]
    one = np.flatnonzero(correlations > MIN_CORRELATION)
    other, mean = nearest[one], scale * diagonal.mean()

    squares = np.square(y[one] * roots[one] - y[other] * roots[other])
    genetic, noise = 2 * scale * (1 - correlations[one]).clip(min=0), roots[one] ** 2 + roots[other] ** 2
    ratios = np.append(ratio, RATIOS[FAR * max(ratio, 1 / mean) < RATIOS])[:, None]
    variances = residual * (1 + ratio * mean) / (1 + ratios * mean) * (ratios * genetic + noise)
    doubled = -(np.log(variances) + squares / variances).sum(axis=1)
    return bool(doubled.max() > doubled[0] + MIN_GAIN)
