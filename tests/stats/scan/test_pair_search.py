import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests import dense
from tests.stats.scan.pairs import gls_test, linked_panel, product
from warehouse.stats.scan import pair_search, pair_tests
from warehouse.stats.scan.pair_screen import Screen
from warehouse.stats.scan.pair_search import Pairs, Search, search_pairs, with_screen
from warehouse.stats.scan.scanner import orthonormal


def null_model(dosages, y, covariates=()):
    fixed = orthonormal(np.vstack([np.ones(len(y)), *covariates]))
    return pair_tests.fit_null(dense.kinship(dosages), y, fixed, np.ones(len(y)))


def every_pair(dosages, model):
    return Search(model, Pairs(np.arange(len(dosages)) // 100, len(dosages)), 5, 0.0, 10**7)


@pytest.mark.parametrize("is_rough", [False, True])
def test_the_screen_loses_no_pair_under_strong_kinship_and_ld(monkeypatch, is_rough):
    rng = np.random.default_rng(1)
    dosages = linked_panel(rng, 200, 420, missing=0.02)
    y = dense.polygenic_trait(rng, dosages, 0.98)
    y += 0.5 * product(dosages, 30, 300) + 0.5 * product(dosages, 100, 112)
    model = null_model(dosages, y)
    assert model.ratio > 1
    search = every_pair(dosages, model)
    exact = search_pairs(search, dosages.__getitem__)
    search = replace(search, share=pair_tests.share_at(1e-3, model.freedom - 3))
    x = pair_search.prepared(model, dosages)[0]
    lengths = np.linalg.norm(model.whiten(x), axis=1) / np.linalg.norm(x, axis=1)
    monkeypatch.setattr(pair_search, "SAMPLED_PAIRS", 4000)  # so that most pairs are new to the bound
    fit = Screen.fitted
    monkeypatch.setattr(Screen, "fitted", lambda own, *rest: (own.is_rough != is_rough, fit(own, *rest)[1]))
    search = pickle.loads(pickle.dumps(with_screen(search, dosages.__getitem__, lengths, 1)[0]))
    found, n = search_pairs(search, dosages.__getitem__), np.sum(exact.share >= search.share)
    assert exact.share[5] > pair_tests.share_at(0.05 / exact.n_tested, model.freedom - 3)
    assert found.n_tested == exact.n_tested > 40_000
    assert 100 < n < found.n_refitted < found.n_tested / (2 if is_rough else 5)
    assert set(zip(found.first, found.second, strict=True)) == set(
        zip(exact.first[:n], exact.second[:n], strict=True)
    )
    np.testing.assert_allclose(found.share, exact.share[:n], rtol=1e-9)


def test_null_traits_give_uniform_p_values():
    rng = np.random.default_rng(2)
    dosages = linked_panel(rng, 120, 200)
    low, high = pair_search.halves(dosages)
    first, second = np.triu_indices(len(dosages), 1)
    usable = np.flatnonzero(pair_search.smallest_class(low, high, first, second) >= 5)
    p = []
    for _ in range(40):
        model, own = null_model(dosages, dense.polygenic_trait(rng, dosages, 0.7)), rng.choice(usable, 50)
        fits = pair_tests.fit_pairs(model, *pair_search.prepared(model, dosages), first[own], second[own])
        p += list(10 ** -pair_tests.neg_log10_p(fits.share, model.freedom - 3))
    assert stats.kstest(p, "uniform").pvalue > 0.01
    assert 0.035 < np.mean(np.array(p) < 0.05) < 0.065


def test_the_harder_tests_match_dense_refits():
    rng = np.random.default_rng(3)
    dosages = dense.structured_panel(rng, 60, 80)
    covariate, (a, b, locus) = rng.normal(size=60), dosages[:3]
    y = dense.polygenic_trait(rng, dosages, 0.6) + 2 * locus + 0.8 * product(dosages, 0, 1)
    model = null_model(dosages, y, [covariate])
    x = pair_search.prepared(model, dosages)[0]
    chosen, loci = pair_tests.select_loci(model, x, 1e-4, 5)
    assert chosen == [2]
    checks = pair_tests.check_pairs(model, loci, x, np.array([0]), np.array([1]))
    v, main = model.ratio * dense.kinship(dosages) + np.eye(60), [np.ones(60), covariate, a, b]
    assert checks.adjusted[0] == pytest.approx(gls_test(y, [*main, locus, locus**2, a**2, b**2, a * b], v)[2])
    kept = ~np.eye(60, dtype=bool)
    scores = [gls_test(y[k], [own[k] for own in (*main, a * b)], v[np.ix_(k, k)])[2] for k in kept]
    assert checks.without_one[0] == pytest.approx(min(scores))


def test_without_kinship_the_robust_test_is_nearly_hc3():
    rng = np.random.default_rng(6)
    x = rng.binomial(2, 0.2, (2, 400)).astype(float)
    y = 0.6 * x[0] * x[1] + rng.normal(size=400) * (1 + x[0] * x[1])
    model = pair_tests.fit_null(np.zeros((400, 400)), y, np.full((1, 400), 0.05), np.ones(400))
    centred = pair_search.prepared(model, x)[0]
    checks = pair_tests.check_pairs(model, np.empty((0, 400)), centred, np.array([0]), np.array([1]))
    design = dense.with_intercept(400, [*x, x[0] * x[1]])
    solver = np.linalg.pinv(design)
    left_out = (y - design @ solver @ y) / (1 - (design @ solver).diagonal())
    t = solver[-1] @ y / np.linalg.norm(solver[-1] * left_out)
    # Unlike HC3, it takes off what leverage alone adds, a few percent here.
    assert stats.t.isf(10 ** -checks.robust[0] / 2, 396) == pytest.approx(abs(t), rel=0.03)
    assert checks.robust[0] < gls_test(y, design.T, np.eye(400))[2] / 2


@pytest.mark.parametrize("scope", ["all", "within", "between"])
@pytest.mark.parametrize("n_first", [7, 40])
@pytest.mark.parametrize("room", [0, 1e9])
def test_tiles_visit_each_wanted_pair_once(monkeypatch, scope, n_first, room):
    monkeypatch.setattr(pair_search, "TILE_CELLS", 9 * 60)
    monkeypatch.setattr(pair_search, "spare", lambda _: room)  # which widens the tiles
    rng = np.random.default_rng(4)
    dosages, chrom = rng.integers(3, size=(40, 60)).astype(float), rng.integers(3, size=40)
    monkeypatch.setattr(pair_search, "STEP", 7)
    pairs = Pairs(chrom, n_first, scope)
    found = search_pairs(
        Search(null_model(dosages, rng.normal(size=60)), pairs, 1, 0.0, 10**4), dosages.__getitem__
    )
    is_same = {"all": (True, False), "within": (True,), "between": (False,)}[scope]
    wanted = [(i, j) for i in range(n_first) for j in range(i + 1, 40) if (chrom[i] == chrom[j]) in is_same]
    assert sorted(zip(found.first, found.second, strict=True)) == wanted
    assert len(pairs) == found.n_tested == len(wanted)


def test_halves_suit_any_ploidy_and_leave_out_missing_calls():
    low, high = pair_search.halves(np.array([[0, 1, 2, 3, 3, 4, np.nan], [2, 2, 2, 2, 1.9, 1.2, 0]]))
    assert low.astype(int).tolist() == [[1, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 1]]
    assert high.astype(int).tolist() == [[0, 0, 0, 1, 1, 1, 0], [1, 1, 1, 1, 1, 0, 0]]
