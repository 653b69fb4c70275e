"""Tail probabilities on the log scale, and corrections for many tests."""

import math

import numpy as np

from warehouse.genetics.arrays import Floats, Integers

MEDIAN_CHI2 = 0.454936423119572  # of one degree of freedom
_erfc = np.frompyfunc(math.erfc, 1, 1)  # avoids the slow import of scipy.special


def normal_neg_log10_p(z: Floats) -> Floats:
    """Return -log10 of the two-sided normal tail, also where the tail itself underflows."""
    x = np.abs(z) / math.sqrt(2)
    log_p: Floats = np.log(_erfc(x.clip(max=25)).astype(np.float64))
    far = x[x > 25]
    u = 1 / (2 * far**2)  # Abramowitz and Stegun 7.1.23
    log_p[x > 25] = -(far**2) - np.log(far * math.sqrt(math.pi)) + np.log1p(u * (-1 + u * (3 - 15 * u)))
    return np.abs(log_p) / math.log(10)


def student_neg_log10_p(t: Floats, freedom: int) -> Floats:
    """Return -log10 of the two-sided tail of Student's t, also where the tail itself underflows."""
    return f_neg_log10_p(np.square(t), 1, freedom)


def f_neg_log10_p(f: Floats, df: Integers | int, denominator_df: Integers | int) -> Floats:
    """Return -log10 of the upper tail of F, also where the tail itself underflows."""
    from scipy import special

    p = special.fdtrc(df, denominator_df, f)
    log_p: Floats = np.log(p.clip(min=1e-300))
    far = p < 1e-280
    # The tail is the incomplete beta function I_x(a, b), whose series (DLMF 8.17.8) falls off as x^k.
    a, b = (np.broadcast_to(each, p.shape)[far] / 2 for each in (denominator_df, df))
    x = a / (a + b * f[far])
    term, series, k = np.ones_like(x), np.ones_like(x), 0
    while term.max(initial=0) > 1e-16:
        term *= x * (a + b + k) / (a + 1 + k)
        series, k = series + term, k + 1
    log_p[far] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b) + np.log(series)
    return np.abs(log_p) / math.log(10)


def f_tail(f: float, df: float, denominator_df: float) -> float:
    """Return the p-value of an F test. Importing scipy's function takes longer than most mixed models."""
    if not f > 0:
        return 1.0 if f == 0 else math.nan
    a, b = denominator_df / 2, df / 2
    x, y = a / (a + b * f), b * f / (a + b * f)
    is_swapped = x > (a + 1) / (a + b + 2)
    if is_swapped:
        a, b, x, y = b, a, y, x
    # The continued fraction of the incomplete beta function, summed from its far end.
    fraction = 1.0
    for m in range(60 + int(3 * math.sqrt(min(a, b))), -1, -1):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        fraction = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / (1 + even / fraction)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    tail = math.exp(a * math.log(x) + b * math.log(y) - log_beta) / (a * fraction)
    return 1 - tail if is_swapped else tail


def normal_deviates(neg_log10_p: Floats) -> Floats:
    """Return the |z| whose two-sided normal tail is p, by Newton's method from above."""
    z = np.sqrt(2 * math.log(10) * neg_log10_p)
    for _ in range(4):
        log_p = -math.log(10) * normal_neg_log10_p(z)
        z = z + (log_p + math.log(10) * neg_log10_p) * math.sqrt(math.pi / 2) * np.exp(log_p + z**2 / 2)
    return np.abs(z)


def normal_of_t(t: Floats, freedom: int) -> Floats:
    """Return the normal deviate with the tail of Student's t, by Hill's (1970) series. It needs no scipy."""
    a = freedom - 0.5
    b, y = 48 * a**2, a * np.log1p(t**2 / freedom)
    correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y**2 + 100 + b)
    return np.asarray(np.sign(t) * ((correction + y + 3) / b + 1) * np.sqrt(y))


def score_of_t(t: Floats, freedom: int) -> Floats:
    """Return the score statistic that goes with a regression's t."""
    return np.asarray(t * np.sqrt((freedom + 1) / (freedom + t**2)))


def false_discovery_rates(p: Floats) -> Floats:
    """Return Benjamini and Hochberg's adjusted p-values. NaN does not count as a test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    rates = np.full(len(p), np.nan)
    rates[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return rates


def inflation(p: Floats) -> float:
    """Return λ: the χ² that has the median p-value, over the χ² expected there."""
    from statistics import NormalDist

    return NormalDist().inv_cdf(max(float(np.nanmedian(p)), 1e-300) / 2) ** 2 / MEDIAN_CHI2
