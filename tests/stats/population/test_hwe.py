from fractions import Fraction
from math import factorial

import numpy as np
import pytest

from warehouse.stats.population import hwe


def exact(n, alt):
    """Each possible number of heterozygotes with its p-value, in whole-number arithmetic."""
    rare = min(alt, 2 * n - alt)
    weights = {
        het: 2**het
        * factorial(n)
        // (factorial(het) * factorial((rare - het) // 2) * factorial(n - (rare + het) // 2))
        for het in range(rare % 2, rare + 1, 2)
    }
    total = sum(weights.values())
    return {
        het: float(Fraction(sum(w for w in weights.values() if w <= own), total))
        for het, own in weights.items()
    }


@pytest.mark.parametrize("cells", [hwe.CELLS, 1000])
def test_equals_whole_number_arithmetic(monkeypatch, cells):
    monkeypatch.setattr(hwe, "CELLS", cells)
    sizes = [(n, alt) for n in range(1, 41) for alt in range(2 * n + 1)] + [
        (600, 600),
        (601, 37),
        (900, 1500),
    ]
    cases = [(n, alt, het, p) for n, alt in sizes for het, p in exact(n, alt).items()]
    order = np.random.default_rng(1).permutation(len(cases))
    *counts, expected = (np.array(column)[order] for column in zip(*cases, strict=True))
    found = hwe.hwe_p_values(*counts)
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    assert (found[expected == 1] == 1).all()


def test_a_p_value_too_small_for_a_float_is_zero():
    assert hwe.hwe_p_values(np.array([20_000]), np.array([20_000]), np.array([0])).tolist() == [0]


def test_no_variants():
    assert hwe.hwe_p_values(*[np.zeros(0, np.int64)] * 3).size == 0
