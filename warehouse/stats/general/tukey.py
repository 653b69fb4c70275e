"""Separates means by the Tukey-Kramer test, and shows the outcome as letters."""

import functools
import math
import string
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices

ALPHA = 0.05
MAX_LETTERED = 100  # of more means, only the highest get letters

# Takes the indices of some means. Returns square arrays of the variance of each pair's difference, and of
# its degrees of freedom.
Differences = Callable[[Indices], tuple[Floats, Floats]]


class Separation(NamedTuple):
    letters: list[str | None]  # one item per mean
    critical_difference: float  # the average over the pairs that have letters


def separate_means(means: Floats, differences: Differences) -> Separation:
    """Give two means a letter in common unless they differ at a family-wise error rate of ALPHA.

    NaN is no mean. The family is all pairs of means, including those that are too low to get letters.
    """
    letters: list[str | None] = [None] * len(means)
    n_means = int(np.count_nonzero(~np.isnan(means)))
    if n_means < 2:
        return Separation(letters, np.nan)
    top = np.argsort(-means, kind="stable")[: min(n_means, MAX_LETTERED)]
    pairs = np.triu_indices(len(top), 1)
    variances, df = (square[pairs] for square in differences(top))
    critical = np.zeros((len(top), len(top)))
    critical[pairs] = studentized_range_quantiles(n_means, df) * np.sqrt(variances / 2)
    is_alike = np.abs(means[top, np.newaxis] - means[top]) <= critical + critical.T
    for index, text in zip(top, letter_display(is_alike), strict=True):
        letters[index] = text
    return Separation(letters, float(critical[pairs].mean()))


def letter_display(is_alike: Flags) -> list[str]:
    """Return letters that two items share exactly if they are alike. After Z come a2, b2 and so on."""
    # Each set of items is the bits of an integer.
    alike = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(is_alike, 1, "little")]
    texts, shown, n_groups = [""] * len(alike), [0] * len(alike), 0
    for first, row in enumerate(alike):
        while unshown := row & ~shown[first]:
            members, group = [], row & alike[unshown.bit_length() - 1]
            for candidate, of_candidate in enumerate(alike):
                if group >> candidate & 1:
                    members.append(candidate)
                    group &= of_candidate
            cycle, letter = divmod(n_groups, len(string.ascii_letters))
            text = string.ascii_letters[letter] + (str(cycle + 1) if cycle else "")
            for member in members:
                texts[member] += text
                shown[member] |= group
            n_groups += 1
    return texts


def studentized_range_quantiles(n_means: int, df: Floats) -> Floats:
    """Return the upper ALPHA points of the studentized range, to about four digits.

    scipy's and statsmodels' functions take longer to import than `blue` takes to fit most trials.
    """
    df = df.clip(1, 1e6)
    n_nodes = 2 + int(10 * np.log(df.max() / df.min()))  # the other quantiles are interpolated
    nodes = np.geomspace(df.max(), df.min(), n_nodes)[:, np.newaxis]
    # The range is divided by s = √(χ² / df). These are values of log s, and their probabilities.
    log_s = np.linspace(-14, 6, 161) / np.sqrt(2 * nodes)
    weights = np.exp(nodes * (log_s - np.expm1(2 * log_s) / 2))
    weights /= weights.sum(axis=1, keepdims=True)
    s, (ranges, cdf) = np.exp(log_s), _range_distribution(n_means)
    log_q = np.full(len(nodes), 3.0)
    for step in 2.0 ** -np.arange(-1, 17):  # bisection
        below = np.vecdot(np.interp(np.exp(log_q)[:, np.newaxis] * s, ranges, cdf), weights)
        log_q += np.where(below < 1 - ALPHA, step, -step)
    return np.asarray(np.exp(np.interp(1 / df, 1 / nodes[:, 0], log_q)))


@functools.lru_cache(256)
def _range_distribution(n: int) -> tuple[Floats, Floats]:
    """Return values w, and the probability that the range of n standard normal values is below each."""
    widths, log_between, weights = _normal_intervals()
    return widths, n * np.exp((n - 1) * log_between) @ weights


@functools.cache
def _normal_intervals() -> tuple[Floats, Floats, Floats]:
    """Return widths, the log probability of an interval of each width from each start, and their weights."""
    step = 0.025
    z = np.arange(-7, 19, step)
    normal_cdf = np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in z.tolist()])
    lowest, widths = np.arange(0, 560, 4), np.arange(480)  # as indices into z
    between = normal_cdf[lowest + widths[:, np.newaxis]] - normal_cdf[lowest]
    weights = np.exp(-(z[lowest] ** 2) / 2) * 4 * step / math.sqrt(2 * math.pi)
    return np.asarray(widths * step, np.float64), np.log(between.clip(min=1e-300)), weights
