"""Curves of r² against distance, fitted to all pairs through their sums in very narrow bins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats

BINS_PER_E, OFFSET = 400, 1000  # so a bin is 2.5 base pairs and 0.25% of its distance wide
LOG_RHOS = np.arange(-30.0, 6.0)  # of 4Nc per base pair
MIN_LOCAL_PAIRS = 10


@dataclass(frozen=True)
class Binned:
    """The bins that hold a pair, from the nearest."""

    n: Floats
    distance: Floats
    r2: Floats


def bin_of(distances: NDArray[Any]) -> NDArray[np.intp]:
    return np.asarray(np.log(distances / OFFSET + 1) * BINS_PER_E, np.intp)


def bin_sums(distances: NDArray[Any], r2: Floats, n_bins: int) -> Floats:
    """Return each bin's number of pairs, and its sums of distances and r²."""
    bins = bin_of(distances)
    return np.array([np.bincount(bins, weights, n_bins) for weights in (None, distances, r2)], np.float64)


def binned(sums: Floats) -> Binned:
    n, distance, r2 = sums[:, sums[0] > 0]
    return Binned(n, distance / n, r2 / n)


def observed_crossing(pairs: Binned, r2: float, min_pairs: int) -> float:
    """Return the distance at which the mean r² falls to `r2`: 0 if it starts lower, inf if it never does.

    This is where the best decreasing fit to the pairs (isotonic regression) crosses `r2`, which is where
    the running sum of their excess over `r2` peaks. It needs no class width and assumes no shape.
    Fewer than `min_pairs` pairs on one side are too few to show a crossing.
    """
    excess = np.cumsum(pairs.n * (pairs.r2 - r2))
    last = int(excess.argmax())
    n_before = pairs.n[: last + 1].sum()
    if excess[last] <= 0 or n_before < min(min_pairs, pairs.n.sum() / 2):
        return 0.0
    if pairs.n.sum() - n_before < min_pairs:
        return np.inf
    around = [last + 1, last]
    return float(np.interp(r2, pairs.r2[around], pairs.distance[around]))


def hill_weir(c: Floats | float, n: int) -> Any:
    """Return Hill and Weir's (1988) expected r² in a sample of n, where c is 4N times the recombination."""
    product = (2 + c) * (11 + c)
    return (10 + c) / product * (1 + (3 + c) * (12 + 12 * c + c * c) / (n * product))


def fit_hill_weir(pairs: Binned, n: int) -> float | None:
    """Return the least-squares 4Nc per base pair, or None if it is 0 or has no bound."""

    def squares(log_rho: float) -> float:
        return float(pairs.n @ np.square(pairs.r2 - hill_weir(np.exp(log_rho) * pairs.distance, n)))

    best = int(np.argmin([squares(log_rho) for log_rho in LOG_RHOS]))
    if best in (0, len(LOG_RHOS) - 1):
        return None
    low, high = LOG_RHOS[[best - 1, best + 1]]
    return float(np.exp(_bisect(lambda at: squares(at + 1e-4) < squares(at - 1e-4), low, high)))


def hill_weir_crossing(rho: float, n: int, r2: float) -> float:
    """Return the distance at which the curve falls to r²: 0 if it starts lower, inf if it never does."""
    if not hill_weir(1e12, n) < r2 < hill_weir(0.0, n):
        return 0.0 if r2 >= hill_weir(0.0, n) else np.inf
    return float(np.exp(_bisect(lambda log_c: hill_weir(np.exp(log_c), n) > r2, -28, 28, 40))) / rho


def loess(pairs: Binned, span: float) -> Callable[[float], float]:
    """Return the curve of local quadratics with tricube weights through the nearest `span` of the pairs.

    It is NaN where they are too few.
    """
    x, before = pairs.distance, np.concatenate([[0], np.cumsum(pairs.n)])
    wanted = np.floor(span * before[-1] + 1e-5)
    if wanted < MIN_LOCAL_PAIRS:
        return lambda _: np.nan
    # From each bin, the shortest run that holds enough pairs. The nearest pairs are one of these runs.
    stops = np.searchsorted(before, before[before + wanted <= before[-1]] + wanted)
    lows, highs = x[: len(stops)], x[stops - 1]
    middles = (lows + highs) / 2

    def curve(at: float) -> float:
        run = int(middles.searchsorted(at))
        reach = min(max(at - lows[i], highs[i] - at) for i in (max(run - 1, 0), min(run, len(stops) - 1)))
        near = slice(*x.searchsorted((at - reach * (1 + 1e-9), at + reach * (1 + 1e-9))))
        if near.stop - near.start < 5:
            return np.nan
        u = (x[near] - at) / reach
        powers = np.array([np.ones(len(u)), u, u * u])
        nearness = 1 - np.abs(u * powers[2])
        weighted = powers * (pairs.n[near] * nearness * nearness * nearness)
        return float(np.linalg.lstsq(weighted @ powers.T, weighted @ pairs.r2[near])[0][0])

    return curve


def loess_crossing(curve: Callable[[float], float], r2: float, grid: Floats, values: Floats) -> float:
    """Return where a curve, with `values` on a grid, first falls to r²: 0 if it starts lower, or inf."""
    below = np.flatnonzero(values <= r2)
    if not len(below) or below[0] == 0:
        return 0.0 if len(below) else np.inf
    return _bisect(lambda at: curve(at) > r2, grid[below[0] - 1], grid[below[0]], 16)


def _bisect(is_before: Callable[[float], bool], low: float, high: float, steps: int = 22) -> float:
    """Bisect to where `is_before` turns false. Importing scipy.optimize would take longer than all fits."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if is_before(middle) else (low, middle)
    return float(low + high) / 2
