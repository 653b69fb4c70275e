import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from warehouse.stats.general import p_values


def test_normal_tail_is_exact_past_underflow():
    z = np.array([0, -1e-3, 1.96, -8, 35.3, 35.4, 45, -300])
    assert_allclose(
        p_values.normal_neg_log10_p(z), -(stats.norm.logsf(abs(z)) + np.log(2)) / np.log(10), atol=1e-9
    )


# R 4.2: -(pt(t, freedom, lower.tail = FALSE, log.p = TRUE) + log(2)) / log(10)
@pytest.mark.parametrize(
    ("t", "freedom", "expected"),
    [
        (3, 10, 1.8747251945),
        (45, 1244, 262.5295803397),
        (200, 3998, 2084.0170339183),
        (900, 300, 516.0655902280),
    ],
)
def test_student_tail_matches_r_past_underflow(t, freedom, expected):
    assert p_values.student_neg_log10_p(np.array([t, -t], float), freedom) == pytest.approx(
        expected, abs=1e-8
    )


def test_false_discovery_rates_skip_untested_snps():
    p = np.random.default_rng(1).random(500).round(2) ** 3
    rates = p_values.false_discovery_rates(np.insert(p, 7, np.nan))
    assert np.isnan(rates[7])
    assert_allclose(np.delete(rates, 7), stats.false_discovery_control(p))


def test_inflation_is_the_ratio_of_median_chi_squares():
    chi2 = 1.3 * np.random.default_rng(2).chisquare(1, 1001)
    assert p_values.inflation(stats.chi2.sf(chi2, 1)) == pytest.approx(np.median(chi2) / stats.chi2.median(1))


@pytest.mark.parametrize("df", [1, 2, 7, 300, 4000])
@pytest.mark.parametrize("denominator_df", [0.7, 2, 10.5, 900, 1e5, 1e9])
def test_f_tails_are_scipys(df, denominator_df):
    values = [0, 1e-6, 0.5, 0.98, 1, 1.05, 1.5, 3.1, 4, 30]
    ours = [p_values.f_tail(f, df, denominator_df) for f in values]
    # With a billion degrees of freedom, the logs of the gamma function keep only five decimals.
    np.testing.assert_allclose(ours, stats.f.sf(values, df, denominator_df), rtol=2e-5, atol=1e-250)
