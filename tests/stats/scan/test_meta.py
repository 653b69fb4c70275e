"""The numerics of `meta`, against metafor and planted truths."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from warehouse.stats.scan import meta

CORRELATION = np.array([[1, 0.6, 0.3, 0], [0.6, 1, 0.4, 0], [0.3, 0.4, 1, 0], [0, 0, 0, 1]])
REFERENCE = Path(__file__).parent / "reference"


def simulated(seed, n, tau=0.0):
    rng = np.random.default_rng(seed)
    errors = rng.uniform(0.5, 2, (n, 4))
    effects = errors * rng.multivariate_normal(np.zeros(4), CORRELATION, n) + tau * rng.normal(size=(n, 4))
    effects[::3, 1] = effects[::4, 3] = np.nan
    return effects, errors


def test_matches_metafor_with_and_without_correlation():
    effects, errors, _ = np.hsplit(np.loadtxt(REFERENCE / "metafor-input.txt")[4:], [4, 8])
    plain, full = (meta.combine(effects, errors, r) for r in (np.eye(4), CORRELATION))
    p = 10 ** -meta.chi2_neg_log10_p(plain.q, np.sum(~np.isnan(effects), axis=1) - 1)
    ours = [*vars(plain).values(), full.effect, full.se, full.q, full.random_effect, full.random_se, p]
    assert 0 < np.count_nonzero(plain.tau2) < 8
    assert_allclose(np.transpose(ours), np.loadtxt(REFERENCE / "metafor-output.txt"), rtol=1e-9, atol=1e-12)


def test_null_p_values_are_uniform_only_with_the_correlation():
    effects, errors = simulated(2, 5000)
    freedom = np.sum(~np.isnan(effects), axis=1) - 1
    for correlation, is_uniform in ((CORRELATION, True), (np.eye(4), False)):
        fit = meta.combine(effects, errors, correlation)
        for p in (2 * stats.norm.sf(abs(fit.effect / fit.se)), 10 ** -meta.chi2_neg_log10_p(fit.q, freedom)):
            assert (stats.kstest(p, "uniform").pvalue > 0.01) == is_uniform


def test_the_variance_between_correlated_scans_is_recovered():
    assert meta.combine(*simulated(3, 8000, tau=6), CORRELATION).tau2.mean() == pytest.approx(36, rel=0.04)


@pytest.mark.parametrize("r", [0, 0.5, 0.9])
@pytest.mark.parametrize("sign", [1, -1])
def test_loci_do_not_move_the_estimate_of_correlation(r, sign):
    z = np.random.default_rng(4).multivariate_normal([0, 0], [[1, r], [r, 1]], 20_000)
    z[:400] += [8, 8 * sign]
    assert meta.null_correlation(*z.T) == pytest.approx(r, abs=0.025)


def test_correlations_that_do_not_fit_together_are_repaired():
    repaired = meta.made_definite(np.array([[1, 0.9, 0.9], [0.9, 1, 0], [0.9, 0, 1]]))
    assert np.linalg.eigvalsh(repaired)[0] > 0.01
    assert_allclose(np.diag(repaired), 1)


def test_the_far_tail_of_q_is_exact():
    # With four degrees of freedom the tail is (1 + q/2) exp(-q/2).
    q = np.array([0, 5, 1200, 1400, 1e5])
    assert_allclose(meta.chi2_neg_log10_p(q, np.full(5, 4)), (q / 2 - np.log1p(q / 2)) / np.log(10))


def test_the_tail_of_q_matches_scipy():
    q, freedom = np.random.default_rng(0).uniform(0, 300, 400), np.arange(400) // 2 + 1
    assert_allclose(10 ** -meta.chi2_neg_log10_p(q, freedom), stats.chi2.sf(q, freedom), rtol=1e-9)
