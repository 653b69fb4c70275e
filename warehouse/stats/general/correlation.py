"""Pearson and Spearman correlations of all pairs of variables, each over the cases that both have."""

import functools
import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Codes, Floats

MIN_CASES = 3
MAX_EXACT_CASES = 9
_ROUNDING = 1e-11  # values that differ by less than this share are tied


@dataclass(frozen=True)
class Correlations:
    """One item per pair, with first < second. NaN where there are too few cases or one is constant."""

    first: Codes
    second: Codes
    n: Codes
    pearson: Floats
    pearson_p: Floats
    spearman: Floats
    spearman_p: Floats


def correlate(values: Floats) -> Correlations:
    """Correlate the rows of (variables, cases), which has NaN where missing. Tests are two-sided.

    Spearman's p-value is exact for few cases without ties. Otherwise it comes from Student's t, but is
    never under the chance of one ordering or its reverse.
    """
    first, second = np.triu_indices(len(values), 1)
    present, levels = ~np.isnan(values), np.array([_levels(row) for row in values])
    n, has_ties = np.zeros(len(first), np.int64), np.zeros(len(first), np.bool_)
    pearson, spearman = np.full((2, len(first)), np.nan)
    for i in range(len(values) - 1):
        pairs, cases = np.flatnonzero(first == i), np.flatnonzero(present[i])
        both = present[i + 1 :, cases]
        n[pairs] = both.sum(axis=1)
        enough = n[pairs] >= MIN_CASES
        pairs, both = pairs[enough], both[enough]
        if not len(pairs):
            continue
        row, others = (i, cases), np.ix_(second[pairs], cases)
        (x, x_count), (y, y_count) = _ranks(levels[row], both), _ranks(levels[others], both)
        varies = np.where(np.minimum(x_count, y_count) > 1, 1, np.nan)
        pearson[pairs] = varies * _pearson(values[row], values[others], both)
        spearman[pairs] = varies * _pearson(x, y, both)
        has_ties[pairs] = np.minimum(x_count, y_count) < n[pairs]
    min_p = np.array([2 / math.factorial(size) if size < 170 else 0 for size in range(171)])
    spearman_p = np.maximum(_t_test(spearman, n), min_p[n.clip(max=170)])
    for size in range(MIN_CASES, MAX_EXACT_CASES + 1):
        if (exact := (n == size) & ~has_ties).any():
            distance = np.rint((1 - np.abs(spearman[exact])) * (size**3 - size) / 6).astype(np.int64)
            spearman_p[exact] = np.minimum(2 * _distance_distribution(size)[distance], 1)
    return Correlations(first, second, n, pearson, _t_test(pearson, n), spearman, spearman_p)


def _levels(row: Floats) -> Codes:
    """Number the distinct values in order. Estimates that are equal but for rounding must stay tied."""
    order = np.argsort(row)[: np.count_nonzero(~np.isnan(row))]
    levels, ordered = np.zeros(len(row), np.int64), row[order]
    if len(order):
        size = np.maximum(np.abs(ordered[1:]), np.abs(ordered).mean())
        levels[order[1:]] = np.cumsum(np.diff(ordered) > _ROUNDING * size)
    return levels


def _ranks(levels: Codes, both: NDArray[np.bool_]) -> tuple[Floats, Codes]:
    """Return each row's mid-ranks among the cases in `both`, and its number of distinct values."""
    width = int(levels.max()) + 1
    keys = levels + width * np.arange(len(both))[:, np.newaxis]
    counts = np.bincount(keys[both], minlength=width * len(both)).reshape(-1, width)
    return (counts.cumsum(axis=1) - (counts - 1) / 2).take(keys), np.count_nonzero(counts, axis=1)


def _pearson(x: Floats, y: Floats, both: NDArray[np.bool_]) -> Floats:
    x, y = (np.where(both, v, 0) for v in (x, y))
    x, y = ((v - (v.sum(axis=1) / both.sum(axis=1))[:, np.newaxis]) * both for v in (x, y))
    with np.errstate(invalid="ignore", divide="ignore"):
        r: Floats = np.vecdot(x, y) / np.sqrt(np.vecdot(x, x)) / np.sqrt(np.vecdot(y, y))
    return r.clip(-1, 1)


def _t_test(r: Floats, n: Codes) -> Floats:
    from scipy import special

    return np.asarray(special.betainc((n - 2) / 2, 0.5, (1 - r) * (1 + r)))


@functools.cache
def _distance_distribution(size: int) -> Floats:
    """Return the chance that the sum of squared rank differences is at most 0, 1, 2…"""
    orders = np.array(list(permutations(range(size))), np.int8)
    return np.asarray(np.bincount(np.square(orders - np.arange(size)).sum(axis=1)).cumsum() / len(orders))
