"""A Marey map: genetic position as a monotone function of physical position, and its slope."""

from bisect import bisect_right

import numpy as np

from warehouse.genetics.arrays import Floats


def rank_agreement(pos: Floats, cm: Floats) -> float:
    """Return Spearman's correlation, or 0 if either is constant."""
    ranks = []
    for values in (pos, cm):
        _, index, sizes = np.unique(values, return_inverse=True, return_counts=True)
        ranks.append((np.cumsum(sizes) - sizes / 2)[index])
    return float(np.asarray(np.corrcoef(ranks))[0, 1]) if np.ptp(pos) and np.ptp(cm) else 0.0


def monotone_curve(pos: Floats, cm: Floats) -> Floats:
    """Join the most markers that are in the same order on both maps; NaN beyond the last of them.

    Misplaced markers therefore have no effect. The curve falls if the map runs against the genome.
    """
    sign = 1 if rank_agreement(pos, cm) > 0 else -1
    places, index, sizes = np.unique(pos, return_inverse=True, return_counts=True)
    means = np.bincount(index, cm) / sizes
    kept = _longest_rise((sign * means).round(9).tolist())
    return np.asarray(np.interp(pos, places[kept], means[kept], np.nan, np.nan))


def _longest_rise(values: list[float]) -> list[int]:
    """Return the indices of a longest subsequence that never falls."""
    tails: list[int] = []  # of each length, the one that ends lowest
    before = []
    for index, value in enumerate(values):
        length = bisect_right(tails, value, key=values.__getitem__)
        before.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [index]
    chain = tails[-1:]
    while before[chain[-1]] >= 0:
        chain.append(before[chain[-1]])
    return chain[::-1]


def rates(pos: Floats, fitted: Floats, window: float) -> Floats:
    """Return centimorgans per megabase in a window around each of the sorted positions that is fitted."""
    is_fitted, slopes = ~np.isnan(fitted), np.full(len(pos), np.nan)
    pos, fitted = pos[is_fitted], fitted[is_fitted]
    low, high = (np.clip(pos + side * window / 2, pos[0], pos[-1]) for side in (-1, 1))
    rise = np.abs(np.interp(high, pos, fitted) - np.interp(low, pos, fitted))
    slopes[is_fitted] = rise / (high - low) * 1e6
    return slopes
