import re

import numpy as np
import pytest
from scipy.stats import studentized_range

from warehouse.stats.general import tukey


def shared(letters):
    groups = [set(re.findall(r"[a-zA-Z]\d*", text)) for text in letters]
    return np.array([[bool(a & b) for b in groups] for a in groups])


def independent(df):
    return lambda chosen: (np.full((len(chosen),) * 2, 2.0), np.full((len(chosen),) * 2, df))


@pytest.mark.parametrize("n_means", [2, 7, 100, 20_000])
def test_quantiles_are_those_of_scipy(n_means):
    df = np.array([1, 2.5, 9, 47.3, 3000])
    found = tukey.studentized_range_quantiles(n_means, df)
    np.testing.assert_allclose(studentized_range.sf(found, n_means, df), tukey.ALPHA, rtol=5e-3)


@pytest.mark.parametrize("share", [0, 0.2, 0.6, 0.95, 1])
def test_letters_are_shared_by_exactly_the_pairs_that_are_alike(share):
    is_alike = np.triu(np.random.default_rng(1).random((70, 70)) < share)
    is_alike = is_alike | is_alike.T | np.eye(70, dtype=bool)
    np.testing.assert_array_equal(shared(tukey.letter_display(is_alike)), is_alike)


def test_equal_errors_give_the_textbook_letters():
    found = tukey.separate_means(np.array([7, np.nan, 10, 0, 4.5]), independent(20.0))
    assert found.letters == ["ab", None, "a", "c", "b"]
    assert found.critical_difference == pytest.approx(3.958, abs=1e-3)
    assert tukey.separate_means(np.array([1, np.nan]), independent(20.0)).letters == [None, None]


def test_the_highest_of_many_means_are_tested_in_the_family_of_all():
    found = tukey.separate_means(np.arange(500.0), independent(1000.0))
    assert found.letters[-1] == "a" and found.letters[400] and not any(found.letters[:400])
    assert studentized_range.sf(found.critical_difference, 500, 1000) == pytest.approx(0.05, rel=2e-3)
