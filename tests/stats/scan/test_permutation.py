import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.stats.scan.scans import scan
from warehouse.stats.scan.permutation import Rescan, family_wise_p, threshold
from warehouse.stats.scan.scanner import Method, Scanner
from warehouse.stats.scan.weights import residual_variances


def panel(seed, n, m, missing=0.0):
    rng = np.random.default_rng(seed)
    x = dense.structured_panel(rng, n, m, missing=missing)
    return rng, x, lambda rows, dtype: (x[rows].astype(dtype), np.full(len(rows), 2, np.uint8))


@pytest.mark.parametrize(
    ("method", "n"),
    [
        (Method(), 70),
        (Method(), 420),  # by Cholesky factors in float32
        (Method(loco=False, pcs=2, coding="recessive"), 70),
        (Method(coding="dominance"), 70),
        (Method(mixed=False, coding="dominance"), 70),
    ],
)
def test_the_unpermuted_trait_gets_the_scan_s_own_best_p(method, n):
    rng, x, dosages = panel(1, n, 90, 0.03)
    groups, y = np.split(np.arange(90), 3), dense.polygenic_trait(rng, x, 0.5)
    covariates = np.vstack([rng.normal(size=n), dense.imputed(x)[4]])
    best = np.nanmax(scan(dosages, groups, y[None], covariates, method).neg_log10_p)
    model = Rescan(dosages, groups, y, covariates, method)
    # Past 400 accessions γ is found to 2%, which moves -log10 p by under 1%.
    assert_allclose(model.maxima(model.y), best, rtol=1e-2 if n > 400 else 1e-4)


def test_the_weighted_model_is_the_scan_s_too():
    rng, x, dosages = panel(5, 70, 90)
    groups, errors, none = np.split(np.arange(90), 3), rng.choice([0.1, 6], 70), np.empty((0, 70))
    y = dense.polygenic_trait(rng, x, 0.9) + rng.normal(0, errors**0.5)
    found = scan(dosages, groups, y[None], none, Method(), errors=errors)
    assert found.equal_share[0] < 1
    model = Rescan(dosages, groups, y, none, Method(), 1 / residual_variances(errors, found.equal_share[0]))
    assert_allclose(model.maxima(model.y), found.neg_log10_p.max(), rtol=1e-4)


def test_null_traits_have_the_fitted_covariance():
    rng, x, dosages = panel(2, 60, 200)
    y, k, fixed = dense.polygenic_trait(rng, x, 0.8), dense.kinship(x), dense.with_intercept(60)
    model = Rescan(dosages, [np.arange(200)], y, np.empty((0, 60)), Method(loco=False))
    ratio = dense.reml_ratio(y, k, fixed)
    assert_allclose(model.ratio, ratio, rtol=1e-3)
    traits, p = model.null_traits(3000, 1), dense.projection(ratio, k, fixed)
    assert_allclose(np.vecdot(traits @ p, traits), (model.y @ p @ model.y.T).item(), rtol=1e-3)
    pairs = np.triu_indices(60, 1)
    assert np.corrcoef((traits.T @ traits)[pairs], k[pairs])[0, 1] > 0.95
    assert_allclose(model.null_traits(5, 1), traits[:5], atol=1e-5)


def test_structured_null_traits_pass_the_threshold_at_alpha_but_shuffling_s_far_more_often(monkeypatch):
    monkeypatch.setattr(Scanner, "parallel", staticmethod(map))  # threads cost more than these scans
    rng, x, dosages = panel(3, 80, 150)
    errors = []
    for seed in range(100):
        y = dense.polygenic_trait(rng, x, 0.7)
        model = Rescan(dosages, [np.arange(150)], y, np.empty((0, 80)), Method(mixed=False))
        shuffled = rng.permuted(np.tile(y, (49, 1)), axis=1)
        best, *maxima = model.maxima(np.vstack([y, model.null_traits(49, seed), shuffled]))
        errors.append([best > threshold(own, 0.1)[0] for own in np.split(np.array(maxima), 2)])
    ours, naive = np.sum(errors, axis=0)
    assert 3 <= ours <= 18  # 99% of Binomial(100, 0.1)
    assert naive > 40


def test_the_threshold_and_the_adjusted_p_values_agree():
    maxima = np.random.default_rng(4).permutation(np.arange(1.0, 1001))
    assert threshold(maxima, 0.05) == (951, 936, 964)  # qbinom(c(0.025, 0.975), 1000, 0.05) is 37, 64
    adjusted = family_wise_p(np.array([951, 951.5, 2000, 0, np.nan]), maxima)
    assert_allclose(adjusted, np.array([51, 50, 1, 1001, np.nan]) / 1001)
    assert np.isnan(threshold(maxima[:19], 0.05)[2])
