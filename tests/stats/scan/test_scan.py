import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.stats.scan.scans import scan
from warehouse.errors import DataError
from warehouse.execution import resources
from warehouse.stats.general import p_values
from warehouse.stats.linalg import triangular
from warehouse.stats.mixed import carried, null_model
from warehouse.stats.scan import scanner
from warehouse.stats.scan.scanner import Method

LARGE = scanner.SMALL_PANEL + 60  # takes the float32 paths
P_TOLERANCE = 0.02  # in -log10 p, the agreement that the manual promises


def run(dosages, y, chroms=None, covariates=(), ploidy=2, **method):
    def read(rows, dtype):
        return dosages[rows].astype(dtype), np.full(len(rows), ploidy, np.uint8)

    groups = (
        [np.arange(len(dosages))] if chroms is None else [np.flatnonzero(chroms == c) for c in set(chroms)]
    )
    covariates = np.reshape(covariates, (-1, dosages.shape[1]))
    return scan(read, groups, np.atleast_2d(y), covariates, Method(loco=chroms is not None, **method))


def assert_matches(found, expected, trait=0):
    effect, se, neg_log10_p = expected
    assert_allclose(found.neg_log10_p[trait], neg_log10_p, atol=P_TOLERANCE)
    assert_allclose(found.se[trait], se, rtol=2e-3)
    assert_allclose(found.effect[trait] / se, effect / se, atol=0.01)


@pytest.mark.parametrize("n", [90, LARGE])
@pytest.mark.parametrize("h2", [0, 0.05, 0.5, 0.9, 1])
@pytest.mark.parametrize("loco", [True, False])
def test_one_trait_matches_the_dense_model(n, h2, loco):
    rng = np.random.default_rng([n, int(100 * h2)])
    dosages = dense.structured_panel(rng, n, 900, missing=0.03)
    chroms = rng.integers(3, size=900) if loco else None
    y = 1e4 + 30 * dense.polygenic_trait(rng, dosages, h2)
    assert_matches(run(dosages, y, chroms), dense.mixed_scan(y, dosages, chroms))


@pytest.mark.parametrize("n_traits", [1, 2, 4])
def test_strong_hits_with_covariates_match_the_dense_model(n_traits):
    rng = np.random.default_rng(n_traits)
    dosages, chroms = dense.structured_panel(rng, LARGE, 900, missing=0.02), np.arange(900) // 300
    covariates = rng.normal(2019, 3, (2, LARGE))
    y = [dense.polygenic_trait(rng, dosages, rng.uniform(0.2, 0.9)) for _ in range(n_traits)]
    y = np.array(y) + 2 * dense.imputed(dosages)[5] + covariates[0]
    found = run(dosages, y, chroms, covariates)
    assert found.neg_log10_p[:, 5].min() > 50
    for trait in range(n_traits):
        assert_matches(found, dense.mixed_scan(y[trait], dosages, chroms, covariates), trait)


@pytest.mark.parametrize("loco", [True, False])
def test_copied_records_give_the_highest_peak_as_with_many_traits(loco):
    rng = np.random.default_rng(3)
    dosages = dense.structured_panel(rng, LARGE, 1500)
    y = dense.polygenic_trait(rng, dosages, 0.3)
    dosages[:, :14], y[:14] = dosages[:, -14:], y[-14:] + rng.normal(0, 0.005, 14)
    chroms = np.arange(1500) // 500 if loco else None
    alone, among = (run(dosages, [y] * n, chroms) for n in (1, 3))
    assert alone.marker_h2[0] == pytest.approx(among.marker_h2[0], abs=1e-4)
    assert alone.marker_h2[0] > 0.99
    assert_matches(alone, dense.mixed_scan(y, dosages, chroms))


def test_identical_clones_and_fewer_snps_than_accessions():
    rng = np.random.default_rng(4)
    dosages = np.tile(dense.structured_panel(rng, LARGE // 2, 120), 2)
    y = dense.polygenic_trait(rng, dosages, 0.999)
    assert_matches(run(dosages, y), dense.mixed_scan(y, dosages))


def test_tetraploids_match_the_dense_model():
    rng = np.random.default_rng(5)
    dosages, chroms = dense.structured_panel(rng, 120, 400, ploidy=4, missing=0.05), np.arange(400) // 100
    y = dense.polygenic_trait(rng, dosages, 0.6)
    assert_matches(run(dosages, y, chroms, ploidy=4), dense.mixed_scan(y, dosages, chroms, ploidy=4))


def test_principal_components_are_those_of_the_kinship():
    rng = np.random.default_rng(6)
    dosages = dense.structured_panel(rng, 150, 500)
    y = dense.polygenic_trait(rng, dosages, 0.6)
    components = np.linalg.eigh(dense.kinship(dosages))[1][:, -2:].T
    assert_matches(run(dosages, y, pcs=2), dense.mixed_scan(y, dosages, covariates=components))


def test_marker_heritability_matches_the_dense_model():
    rng = np.random.default_rng(7)
    dosages, chroms = dense.structured_panel(rng, LARGE, 900), np.arange(900) // 300
    y, k = dense.polygenic_trait(rng, dosages, 0.6), dense.kinship(dosages)
    genetic = dense.reml_ratio(y, k, dense.with_intercept(LARGE)) * k.diagonal().mean()
    assert run(dosages, y, chroms).marker_h2[0] == pytest.approx(genetic / (genetic + 1), abs=1e-3)


@pytest.mark.parametrize("coding", ["additive", "dominance"])
@pytest.mark.parametrize("mixed", [True, False])
def test_refitting_for_each_snp_matches_the_dense_model(coding, mixed):
    rng = np.random.default_rng(8)
    dosages, covariate = dense.structured_panel(rng, 100, 300, missing=0.03), rng.normal(size=100)
    y = dense.polygenic_trait(rng, dosages, 0.6) + 1.5 * dense.imputed(dosages)[0] + (dosages[1] == 1)
    found = run(dosages, y, covariates=covariate, mixed=mixed, exact=mixed, coding=coding)
    k = dense.kinship(dosages) if mixed else None
    additive = dense.imputed(dosages)
    heterozygous = dense.imputed(np.where(np.isnan(dosages), np.nan, dosages == 1))
    for snp in range(8):
        x, others = (additive[snp], []) if coding == "additive" else (heterozygous[snp], [additive[snp]])
        expected = dense.refitted_test(y, x, k, dense.with_intercept(100, [covariate, *others]))
        got = found.effect[0, snp], found.se[0, snp], found.neg_log10_p[0, snp]
        assert_allclose(got, expected, rtol=2e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("coding", "codes"), [("heterozygote", [0, 1, 0]), ("dominant", [0, 1, 1]), ("recessive", [0, 0, 1])]
)
def test_other_codings_keep_the_additive_kinship(coding, codes):
    rng = np.random.default_rng(9)
    dosages = dense.structured_panel(rng, 150, 300)
    tested, y = np.array(codes, float)[dosages.astype(int)], dense.polygenic_trait(rng, dosages, 0.5)
    assert_matches(run(dosages, y, coding=coding), dense.mixed_scan(y, dosages, tested=tested))


@pytest.mark.parametrize("n", [150, LARGE])
def test_an_additive_locus_shows_no_dominance(n):
    rng = np.random.default_rng(10)
    dosages = dense.structured_panel(rng, n, 300)
    dosages[0] = rng.binomial(2, 0.25, n)
    y = 2 * dosages[0] + 2 * (dosages[1] == 1) + rng.normal(size=n)
    assert run(dosages, y, coding="heterozygote").neg_log10_p[0, 0] > 3
    found = run(dosages, y, coding="dominance")
    assert found.neg_log10_p[0, 0] < 2
    assert found.effect[0, 1] == pytest.approx(2, abs=3 * found.se[0, 1])


@pytest.mark.parametrize("n", [80, LARGE])
@pytest.mark.parametrize("method", [{}, {"exact": True}, {"mixed": False}])
def test_a_snp_equal_to_a_covariate_has_no_test(n, method):
    rng = np.random.default_rng(11)
    dosages = dense.structured_panel(rng, n, 200)
    dosages[1] = 2 - dosages[0]
    found = run(dosages, rng.normal(size=n), covariates=[dosages[0], 3 * dosages[0] + 1], **method)
    assert np.flatnonzero(np.isnan(found.neg_log10_p[0])).tolist() == [0, 1]


def test_a_covariate_equal_to_the_trait_is_refused():
    rng = np.random.default_rng(12)
    y = rng.normal(size=60)
    with pytest.raises(DataError, match="leave nothing"):
        run(dense.structured_panel(rng, 60, 50), y, covariates=2 * y)


def test_blocks_and_recomputed_kinships_change_nothing(monkeypatch):
    rng = np.random.default_rng(13)
    dosages, chroms = dense.structured_panel(rng, 80, 400, missing=0.02), rng.integers(4, size=400)
    y = dense.polygenic_trait(rng, dosages, 0.5)
    whole = run(dosages, y, chroms)
    monkeypatch.setattr(scanner, "BLOCK_CELLS", 5000)
    monkeypatch.setattr(scanner, "KEPT_KINSHIP_BYTES", 0)
    assert_allclose(run(dosages, y, chroms).effect, whole.effect, atol=1e-9)


def test_null_traits_with_structure_are_not_inflated():
    rng = np.random.default_rng(14)
    dosages = dense.structured_panel(rng, 300, 3000)
    y = np.array([dense.polygenic_trait(rng, dosages, rng.uniform(0.2, 0.8)) for _ in range(200)])

    def mean_inflation(**method):
        return np.mean([p_values.inflation(10**-row) for row in run(dosages, y, **method).neg_log10_p])

    assert mean_inflation(mixed=False) > 1.5
    assert 0.95 < mean_inflation() < 1.05


@pytest.mark.parametrize("h2", [0, 0.3, 0.85])
def test_cholesky_search_converges_without_eigenvectors(h2):
    rng = np.random.default_rng(15)
    dosages = dense.structured_panel(rng, 600, 1500)
    y, fixed = dense.polygenic_trait(rng, dosages, h2), np.full((1, 600), 600**-0.5)
    z = scanner.standardize(dosages.astype(np.float32), np.full(1500, 2, np.uint8))
    model = null_model.by_cholesky(
        null_model.Kinship(triangular.gram(z), 1500), y[None] - y.mean(), fixed, 1, 1e-3
    )
    assert model.eigenvalues is None
    assert model.ratios[0] == pytest.approx(
        dense.reml_ratio(y, dense.kinship(dosages), fixed.T), rel=1e-3, abs=2e-5
    )


@pytest.mark.parametrize("n", [1, 96, 97, 333, 700])
def test_inverse_cholesky_factor_matches_lapack(n):
    z = np.random.default_rng(n).normal(size=(2 * n + 5, n))
    matrix = triangular.lower(triangular.gram(z), 1)
    triangular.invert_cholesky(matrix)
    assert_allclose(matrix, np.linalg.inv(np.linalg.cholesky(z.T @ z)), atol=1e-12)
    assert_allclose(triangular.times(z, matrix), z @ matrix, atol=1e-12)
    assert_allclose(triangular.times_transposed(z, matrix), z @ matrix.T, atol=1e-12)


def test_a_factor_near_the_optimum_is_carried_to_it():
    rng = np.random.default_rng(16)
    dosages = dense.structured_panel(rng, 500, 1500)
    y, fixed = dense.polygenic_trait(rng, dosages, 0.7) + dosages[0], np.full((1, 500), 500**-0.5)
    z = scanner.standardize(dosages.astype(np.float32), np.full(1500, 2, np.uint8))
    start = 1.02 * dense.reml_ratio(y, dense.kinship(dosages), fixed.T)
    kinship = null_model.Kinship(triangular.gram(z), 1500)
    near = null_model.by_cholesky(kinship, y[None] - y.mean(), fixed, start, 0.03)
    effect, se, _ = dense.mixed_scan(y, dosages)

    def error(model):
        ((found, found_se),) = scanner._wald(model, True, model.rotate(z), None)
        return np.abs(found / found_se - effect / se).max()

    assert error(near.sharper) < error(near) / 20


def test_a_fall_back_on_float64_is_refused_if_it_cannot_fit(monkeypatch):
    dosages = dense.structured_panel(np.random.default_rng(0), LARGE, 600)
    without_error = np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True)).sum(axis=0)
    monkeypatch.setattr(resources, "memory", lambda: resources.RESERVED_BYTES + 20 * LARGE**2)
    with pytest.raises(resources.TooLargeError, match="in float64"):
        run(dosages, without_error)


@pytest.mark.parametrize("step", [-0.14, 0.05])
@pytest.mark.parametrize("exact_above", [0, carried.MAX_SQUARES_ERROR])
def test_tests_carried_from_another_ratio_match_the_dense_model(monkeypatch, step, exact_above):
    monkeypatch.setattr(carried, "MAX_SQUARES_ERROR", exact_above)
    rng = np.random.default_rng(17)
    dosages = dense.structured_panel(rng, 200, 500)
    y, k = dense.polygenic_trait(rng, dosages, 0.6) + dosages[0], dense.kinship(dosages)
    covariate = dosages[1] + rng.normal(0, 0.05, 200)
    fixed = dense.with_intercept(200, [covariate])
    whitener = np.linalg.inv(
        np.linalg.cholesky(dense.reml_ratio(y, k, fixed) / np.exp(step) * k + np.eye(200))
    )
    factor = carried.Factor(whitener.astype(np.float32), 1 - np.exp(-step))
    x = (dosages - dosages.mean(axis=1, keepdims=True)).astype(np.float32)
    found, found_se = carried.wald(factor, whitener @ y, (whitener @ fixed).T, x)
    _, se, neg_log10_p = dense.mixed_scan(y, dosages, covariates=[covariate])
    assert_allclose(found_se, se, rtol=2e-3 if exact_above else 5e-4)
    assert_allclose(p_values.normal_neg_log10_p(found / found_se), neg_log10_p, atol=0.005)
