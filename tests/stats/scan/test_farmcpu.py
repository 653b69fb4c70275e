import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests import dense
from warehouse.stats.scan import farmcpu as module
from warehouse.stats.scan.association import null_model_of, summed_scanner
from warehouse.stats.scan.calibration import Calibration
from warehouse.stats.scan.farmcpu import Markers
from warehouse.stats.scan.scanner import Method

N, M = 150, 400
NONE = np.empty((0, N))


def markers(x, weights=None, positions=None):
    def dosages(rows, dtype):
        return x[rows].astype(dtype), np.full(len(rows), 2, np.uint8)

    positions = np.arange(M) % 100 * 1e6 if positions is None else positions
    return Markers(dosages, np.arange(M) // 100, positions, N, weights)


def farmcpu(own, y, covariates, **options):
    def mixed_model():
        scanner = summed_scanner(own.dosages, [np.arange(own.n_snps)], (1, len(y)), Method(loco=False))
        return null_model_of(scanner, y, Calibration(), scanner.fixed_effects(covariates), None)

    found = module.search(own, y, covariates, **options)
    assert found.converged
    return module.final_scan(own, y, covariates, module.confirmed(found.qtns, mixed_model, own.n_snps))


@pytest.fixture(scope="module")
def x():
    return dense.structured_panel(np.random.default_rng(1), N, M, missing=0.02)


@pytest.mark.parametrize("weighted", [False, True])
def test_each_test_is_the_regression_beside_the_pseudo_qtns(x, weighted, monkeypatch):
    monkeypatch.setattr(module, "BLOCK_CELLS", 10_000)  # some blocks are kept, and some read again
    monkeypatch.setattr(module, "KEPT_CELLS", 30_000)
    rng, full = np.random.default_rng(2), dense.imputed(x)
    covariate, weights = rng.normal(size=N), rng.uniform(0.5, 2, N) if weighted else np.ones(N)
    y = 50 + 2 * full[10] - 1.5 * full[120] + full[333] + covariate + rng.normal(size=N)
    fit = farmcpu(markers(x, weights), y, covariate[None])
    assert {10, 120, 333} <= set(fit.qtns)
    roots = np.sqrt(weights)
    for snp in (0, 10, 11, 333, 399):
        fixed = dense.with_intercept(N, [covariate, *full[fit.qtns[fit.qtns != snp]]]) * roots[:, None]
        expected = dense.refitted_test(y * roots, full[snp] * roots, None, fixed)
        effect, se = expected[0], expected[1] * fit.widening[snp]
        p = 2 * stats.t.sf(abs(effect / se), N - fixed.shape[1] - 1)
        # The products are in float32.
        found = [fit.effect[snp], fit.se[snp], fit.neg_log10_p[snp]]
        assert_allclose(found, [effect, se, -np.log10(p)], rtol=1e-4, atol=1e-5)


def test_small_loci_that_large_ones_hide_are_found_without_false_ones(x):
    rng, full, loci = np.random.default_rng(3), dense.imputed(x), [10, 120, 230, 333]
    counts = np.zeros(3)
    for _ in range(10):
        y = np.array([3, -3, 0.8, 0.8]) @ full[loci] + rng.normal(size=N)
        hits = farmcpu(markers(x), y, NONE).neg_log10_p > np.log10(M / 0.05)
        alone = [stats.linregress(full[snp], y).pvalue < 0.05 / M for snp in loci[2:]]
        counts += hits[loci[2:]].sum(), sum(alone), hits.sum() - hits[loci].sum()
    found, singly, false = counts
    assert found >= 18
    assert singly <= 10
    assert false <= 3


def test_neither_chance_nor_a_polygenic_background_in_families_gives_false_loci():
    """With all the pseudo-QTNs of the search, these ten traits have over 40 false hits."""
    rng, m, n = np.random.default_rng(6), 4000, 300
    parents = rng.random((75, 2, 2, m)) < rng.uniform(0.3, 0.7, m)
    x = np.take_along_axis(parents[np.arange(n) % 75], rng.integers(2, size=(n, 2, 1, m)), 2).sum((1, 2)).T
    own = Markers(
        lambda rows, dtype: (x[rows].astype(dtype), np.full(len(rows), 2)), np.arange(m), np.ones(m), n
    )
    false = 0
    for cause in range(10):
        background = rng.normal(size=m) @ x
        y = stats.zscore(x[cause]) + stats.zscore(background) + rng.normal(0, 0.7, n)
        hits = farmcpu(own, y, np.empty((0, n)), max_rounds=30).neg_log10_p > np.log10(m / 0.05)
        assert hits[cause]
        false += hits.sum() - 1
    assert false <= 4


def test_a_stricter_stay_p_keeps_only_the_strong_pseudo_qtn(x):
    full = dense.imputed(x)
    y = 3 * full[10] + 0.7 * full[120] + np.random.default_rng(5).normal(size=N)
    assert 120 in farmcpu(markers(x), y, NONE).qtns
    assert farmcpu(markers(x), y, NONE, stay_p=1e-12).qtns.tolist() == [10]


def test_null_traits_give_uniform_p_values(x):
    rng, own = np.random.default_rng(4), markers(x)
    p = 10 ** -np.array([farmcpu(own, rng.normal(size=N), NONE).neg_log10_p for _ in range(100)])
    assert stats.kstest(p[:, ::20].ravel(), "uniform").pvalue > 0.01
    assert (p.min(axis=1) < 0.05 / M).sum() <= 11  # 99.5% of Binomial(100, 0.05)


def test_a_perfect_fit_copies_of_a_snp_and_snps_without_positions(x):
    x = dense.imputed(x)
    x[[11, 300]] = x[10], 2 - x[10]
    fit = farmcpu(markers(x, positions=np.full(M, np.nan)), x[10] + 0.5 * x[200], NONE)
    assert fit.qtns.tolist() == [10, 200]
    assert_allclose(fit.effect[[10, 200]], [1, 0.5])
    assert np.isfinite(fit.neg_log10_p[fit.qtns]).all()
    assert np.flatnonzero(np.isnan(fit.neg_log10_p)).tolist() == [11, 300]
    assert np.sum(fit.neg_log10_p > 4) == 2
