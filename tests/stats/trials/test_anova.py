"""Absorbed least squares and comparisons of entries, against dense matrices."""

import numpy as np
import pytest

from warehouse.errors import DataError
from warehouse.stats.mixed.design import Fixed
from warehouse.stats.trials.anova import MAX_LINKED_COLUMNS, residual_squares
from warehouse.stats.trials.entry_comparison import compare_entries


def codes(values):
    return np.unique(values, return_inverse=True)[1]


def dense(term):
    return np.eye(term.codes.max() + 1)[term.codes] * (1 if term.values is None else term.values[:, None])


@pytest.mark.parametrize("seed", range(25))
def test_residual_squares_and_rank_are_those_of_a_dense_fit(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(15, 120)
    trial = codes(rng.integers(0, 5, n))
    entry = codes(rng.integers(0, 12, n) + 12 * (trial > 2) * (seed % 2))  # disconnected every other time
    x = rng.normal(size=n)
    pool = [
        *map(Fixed, (trial, entry, codes(trial * 9 + rng.integers(0, 3, n)), codes(trial * 99 + entry))),
        Fixed(trial * 0, 2000 + x),
        Fixed(trial, x),
        Fixed(trial * 0, trial * 0.1),
        Fixed(trial * 0, np.full(n, 0.1)),
    ]
    terms = [term for term in pool if rng.random() < 0.6]
    y = rng.normal(size=n)
    design = np.hstack([np.ones((n, 1)), *map(dense, terms)])
    effects, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-11)
    found = residual_squares(y + 1e6, terms)
    assert found.df == n - rank
    assert found.sum == pytest.approx(np.square(y - design @ effects).sum(), rel=1e-7, abs=1e-9)


def test_too_many_linked_effects_are_refused():
    chain = np.arange(2 * MAX_LINKED_COLUMNS + 20)
    with pytest.raises(DataError, match="limit is 6,000"):
        residual_squares(np.sin(chain), [Fixed(chain // 2), Fixed((chain + 1) // 2)])


@pytest.mark.parametrize("seed", range(5))
def test_comparison_is_that_of_dense_generalized_least_squares(seed):
    rng = np.random.default_rng(seed)
    entry, rep, block, row = (codes(rng.integers(0, size, 70)) for size in (12, 3, 9, 6))
    row[:5] = -1
    y, ratios = rng.normal(size=70), np.array([0.7, 2.0])
    found = compare_entries(y, entry, [Fixed(rep)], [block, row, rep], np.append(ratios, 0))

    size = entry.max() + 1
    x = np.hstack([dense(Fixed(entry)), dense(Fixed(rep))[:, 1:]])
    parts = [((c[:, None] == c) & (c >= 0)) * 1.0 for c in (block, row)] + [np.eye(70)]
    inverse = np.linalg.inv(np.tensordot([*ratios, 1], parts, 1))
    covariance = np.linalg.inv(x.T @ inverse @ x)
    estimator = (covariance @ x.T @ inverse)[:size]
    p = inverse - inverse @ x @ covariance @ x.T @ inverse
    error = y @ p @ y / (70 - x.shape[1])
    pairs = np.array([np.eye(size)[i] - np.eye(size)[j] for i in range(size) for j in range(i)]) @ estimator
    gradient = np.array([np.diag(pairs @ part @ pairs.T).mean() for part in parts])
    variance = gradient @ [*ratios, 1]
    information = np.array([[np.trace(p @ a @ p @ b) / 2 for a in parts] for b in parts])

    assert found.df == size - 1
    assert [found.residual_variance, found.difference_variance, found.difference_df] == pytest.approx(
        [
            error,
            error * variance,
            2 * variance**2 / (gradient @ np.linalg.solve(information, gradient)),
        ]
    )


def test_entries_in_separate_fixed_blocks_have_no_mean_difference():
    entry = np.repeat(np.arange(6), 2)
    found = compare_entries(np.sin(np.arange(12)), entry, [Fixed(entry // 3)], [], np.zeros(0))
    assert np.isnan(found.difference_variance)
    assert (found.df, found.error_df) == (4, pytest.approx(6))
