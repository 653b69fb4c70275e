import numpy as np
import pytest
from numpy.testing import assert_array_equal

from warehouse.stats.scan.codings import coding_columns


def columns(doses, ploidy, coding, min_count=0):
    return coding_columns(np.array([doses], float), np.array([ploidy], np.uint8), coding, min_count)[:, 0]


@pytest.mark.parametrize(
    ("coding", "expected"),
    [
        ("additive", "0123456"),
        ("simplex-alt", "0111111"),
        ("dominant", "0111111"),
        ("duplex-alt", "0011111"),
        ("triplex-alt", "0001111"),
        ("triplex-ref", "0000111"),
        ("duplex-ref", "0000011"),
        ("simplex-ref", "0000001"),
        ("recessive", "0000001"),
        ("quadruplex-alt", "0000000"),
        ("diplo-additive", "0111112"),
        ("heterozygote", "0111110"),
        ("diplo-general", "0111111 0000001"),
        ("general", "0111111 0011111 0001111 0000111 0000011 0000001"),
    ],
)
def test_codings_of_a_hexaploid(coding, expected):
    terms = [[*map(int, term), np.nan] for term in expected.split()]
    assert_array_equal(columns([*range(7), np.nan], 6, coding), terms)


def test_rare_classes_are_pooled_or_not_tested():
    doses = np.repeat(range(5), [2, 10, 1, 10, 3])
    assert_array_equal(columns(doses, 4, "general", 5), [doses >= 2])
    assert columns(doses, 4, "duplex-ref", 5).sum() == 13
    for coding in ("simplex-alt", "simplex-ref", "diplo-general"):
        assert not columns(doses, 4, coding, 5).any()
    assert not columns(np.repeat(range(3), [50, 20, 2]), 2, "dominance", 5).any()
