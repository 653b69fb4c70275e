"""Predicts the error of each plot from the errors of the plots around it (Papadakis's method).

A plot's own value is never used, so subtracting the prediction leaves its accession's effect whole.
The coefficients are estimated by regression, which needs no search and cannot fail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from warehouse.genetics.arrays import Codes, Floats

REACH = 2  # rows and columns on each side of a plot
PRIOR_PLOTS = 150  # a trial's coefficients borrow so many plots from the regression over all trials
MIN_Z, MIN_Z_OF_ONE_TRIAL = 3.0, 4.0
_N_LOCAL = 3  # the first covariates: next in the row, next in the column, and the rest of the window
_SWEEPS = 60


@dataclass(frozen=True)
class Positions:
    """Arrays by plot. Plots of one field have different places, and no field spans two trials."""

    trial: Codes
    field: Codes
    row: Codes
    col: Codes
    accession: Codes


def predict_errors(errors: Floats, positions: Positions, blocks: Sequence[Codes] = ()) -> Floats | None:
    """Return the predictions, or None unless near plots are clearly more alike than others of their lines.

    `errors` are the values less the fixed and genetic effects. `blocks` are further groupings, such as
    replicates, with −1 for none. Their effects, and those of whole rows and columns, are predicted too.
    """
    trial = positions.trial
    counts = np.bincount(trial).clip(min=1)
    errors = errors - (np.bincount(trial, errors) / counts)[trial]
    scale = np.sqrt(np.bincount(trial, errors**2) / counts)[trial]
    standard = np.divide(errors, scale, np.zeros(len(errors)), where=scale > 0)
    lines = [_combined(positions.field, axis) for axis in (positions.row, positions.col)]
    group_means = [_mean_of_others(standard, group, positions.accession) for group in (*lines, *blocks)]
    covariates = np.array([*_local_means(standard, positions), *group_means])

    gram = np.array([[np.bincount(trial, a * b) for a in covariates] for b in covariates]).T
    sums = np.array([np.bincount(trial, a * standard) for a in covariates], np.float64).T
    all_gram, all_sums = gram.sum(axis=0, keepdims=True), sums.sum(axis=0, keepdims=True)
    if _local_z(all_gram, all_sums)[0] < MIN_Z and _local_z(gram, sums).max() < MIN_Z_OF_ONE_TRIAL:
        return None
    share = PRIOR_PLOTS / len(errors)
    coefficients = _non_negative_solutions(gram + share * all_gram, sums + share * all_sums)
    predicted = np.vecdot(covariates.T, coefficients[trial]) * scale
    return np.asarray(predicted - (np.bincount(trial, predicted) / counts)[trial])


def _combined(first: Codes, second: Codes) -> Codes:
    second = np.unique(second, return_inverse=True)[1]
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _mean_of_others(values: Floats, group: Codes, accession: Codes) -> Floats:
    """Average each plot's group, without the plots of its own accession."""
    whole, own = group + 1, _combined(group + 1, accession)
    total, count = (np.bincount(whole, v)[whole] - np.bincount(own, v)[own] for v in (values, None))
    return np.asarray(total / count.clip(min=1) * (group >= 0))


def _local_means(values: Floats, positions: Positions) -> Floats:
    row, col = _without_long_gaps(positions.row), _without_long_gaps(positions.col)
    height, width = row.max() + REACH + 1, col.max() + REACH + 1
    places = (positions.field * height + row) * width + col
    order = np.argsort(places)
    places, accession, values = places[order], positions.accession[order], values[order]
    totals, counts = np.zeros((2, _N_LOCAL, len(values)))
    for down, right in product(range(-REACH, REACH + 1), repeat=2):
        wanted = places + down * width + right
        found = np.searchsorted(places, wanted).clip(max=len(places) - 1)
        is_used = (places[found] == wanted) & (accession[found] != accession)
        kind = abs(down) if abs(down) + abs(right) == 1 else 2
        weight = is_used / max(1, down**2 + right**2)
        totals[kind] += weight * values[found]
        counts[kind] += weight
    return np.asarray((totals / counts.clip(min=1e-9))[:, np.argsort(order)])


def _without_long_gaps(numbers: Codes) -> Codes:
    """Renumber rows or columns from 0, so that even a mistyped one stays small."""
    distinct, codes = np.unique(numbers, return_inverse=True)
    return np.asarray(np.cumsum(np.diff(distinct, prepend=distinct[0]).clip(max=REACH + 1))[codes])


def _local_z(gram: Floats, sums: Floats) -> Floats:
    """Test the sum of the local coefficients. Each pair of plots counts twice, which doubles the variance."""
    is_local = np.arange(sums.shape[1]) < _N_LOCAL
    contrast = np.linalg.pinv(gram, rtol=1e-8, hermitian=True) @ is_local
    return np.asarray(np.vecdot(contrast, sums) / np.sqrt(2 * (contrast @ is_local).clip(min=1e-12)))


def _non_negative_solutions(gram: Floats, sums: Floats) -> Floats:
    """Solve each trial's least squares by coordinate descent.

    A negative coefficient would recover a plot's own error from the means that were taken off the others.
    """
    solutions = np.zeros_like(sums)
    for index in np.tile(np.arange(sums.shape[1]), _SWEEPS):
        step = (sums[:, index] - np.vecdot(gram[:, index], solutions)) / gram[:, index, index].clip(min=1e-9)
        solutions[:, index] = (solutions[:, index] + step).clip(min=0)
    return solutions
