from itertools import combinations

import numpy as np
import pytest

from warehouse.errors import DataError
from warehouse.stats.crosses.mating import best_crosses
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree


def brute_force(values, allowed, n_crosses, cap):
    pairs = np.argwhere(np.triu(allowed, 1))
    for size in range(min(n_crosses, len(pairs)), 0, -1):
        plans = pairs[list(combinations(range(len(pairs)), size))].reshape(-1, 2 * size)
        uses = (plans[:, :, None] == np.arange(len(values))).sum(axis=1)
        if len(within := plans[uses.max(axis=1) <= cap]):
            return size, values[within[:, ::2], within[:, 1::2]].sum(axis=1).max()
    return 0, 0


def test_crosses_reach_the_brute_force_optimum():
    rng = np.random.default_rng(0)
    for _ in range(80):
        n, n_crosses, cap = rng.integers(2, 11), rng.integers(1, 5), rng.integers(1, 4)
        values = rng.normal(size=n) + rng.integers(2) * rng.normal(size=(n, n))  # additive, or not
        values = (values + values.T).round(rng.choice([0, 6])) * 10.0 ** rng.integers(-6, 6)
        upper = np.triu(rng.random((n, n)) < rng.uniform(0.1, 0.9), 1)
        allowed = upper | upper.T | np.eye(n, dtype=bool)
        pairs = best_crosses(values, allowed, n_crosses, cap)
        size, total = brute_force(values, allowed, n_crosses, cap)
        assert len(pairs) == len(set(map(tuple, pairs))) == size
        assert values[*pairs.T].sum() == pytest.approx(total, abs=1e-5 * np.abs(values).max())
        assert allowed[*pairs.T].all() and (pairs[:, 0] < pairs[:, 1]).all()
        assert np.bincount(pairs.ravel(), minlength=1).max() <= cap
        assert (np.diff(values[*pairs.T]) <= 0).all()


def test_the_best_pair_is_given_up_where_it_strands_the_next_two():
    allowed = np.ones((6, 6), bool)
    allowed[2, 3] = allowed[3, 2] = False
    merit = np.array([10.0, 9, 8, 7, 1, 0])
    assert set(best_crosses(np.add.outer(merit, merit), allowed, 2, 1).ravel()) == {0, 1, 2, 3}


def test_pedigree_relationships_are_the_textbook_ones():
    parents = {"c": "ab", "d": "ab", "half": "ax", "inbred": "cd", "selfed": "aa", "open": "a"}
    a = Pedigree(["c", "d", "half", "a", "inbred", "selfed", "open", "x"], parents).among(np.arange(8))
    assert a[0].tolist() == [1, 0.5, 0.25, 0.5, 0.75, 0.5, 0.25, 0]
    assert a.diagonal().tolist() == [1, 1, 1, 1, 1.25, 1.5, 1, 1]
    with pytest.raises(DataError, match="its own ancestor"):
        Pedigree(["c"], parents | {"a": "c"})
