import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests import dense
from warehouse.stats.linalg import marker_space
from warehouse.stats.scan import gene_action, scanner
from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.calibration import Calibration, normal_scores
from warehouse.stats.scan.codings import FACTORS, coding_columns
from warehouse.stats.scan.conditional import Candidates
from warehouse.stats.scan.effective_tests import effective_tests, highest_correlations
from warehouse.stats.scan.permutation import Rescan
from warehouse.stats.scan.scanner import Method


def reader(doses, ploidy=4):
    return lambda rows, dtype: (doses[rows].astype(dtype), np.full(len(rows), ploidy, np.uint8))


def run(doses, traits, ploidy=4, covariates=(), **options):
    """Return each trait's tests and model."""
    traits = [trait if isinstance(trait, Trait) else Trait(trait) for trait in traits]
    method = Method(**{"loco": False, "coding": "auto", "min_count": 10} | options)
    groups, covariates = (
        np.array_split(np.arange(len(doses)), 3),
        np.reshape(covariates, (-1, doses.shape[1])),
    )
    return [found[1:] for found in scan_traits(reader(doses, ploidy), groups, traits, covariates, method)]


@pytest.mark.parametrize(
    ("coding", "ploidy", "rescaled"),
    [("general", 4, False), ("general", 6, True), ("diplo-general", 4, False)],
)
def test_a_factor_matches_the_dense_model(coding, ploidy, rescaled):
    rng = np.random.default_rng(1)
    doses, covariate = dense.structured_panel(rng, 120, 150, ploidy, missing=0.03), rng.normal(size=120)
    y = dense.polygenic_trait(rng, doses, 0.6) + 2 * (doses[0] == 2)
    ((found, _),) = run(doses, [y], ploidy, covariate, coding=coding, min_count=5, rescaled=rescaled)
    k, fixed = dense.kinship(doses, ploidy), dense.with_intercept(120, [covariate])
    p = dense.projection(dense.reml_ratio(y, k, fixed), k, fixed)
    for snp in range(12):
        x = coding_columns(doses[[snp]], np.array([ploidy]), coding, 5)[:, 0]
        x, df = dense.imputed(x), len(x)
        share = (x @ p @ y) @ np.linalg.solve(x @ p @ x.T, x @ p @ y) / (y @ p @ y)
        tail = stats.f.sf(share / df / (1 - share) * (118 - df), df, 118 - df)
        expected = -np.log10(tail if rescaled else stats.chi2.sf(118 * share, df))
        assert (found.neg_log10_p[snp], found.best.df[snp]) == pytest.approx((expected, df), abs=1e-3)


@pytest.mark.parametrize(("n", "options"), [(150, {}), (150, {"mixed": False}), (420, {"loco": True})])
def test_the_best_coding_has_the_numbers_of_its_own_scan(n, options):
    rng = np.random.default_rng(2)
    doses = dense.structured_panel(rng, n, 450, 4, missing=0.02)
    y = np.exp(dense.polygenic_trait(rng, doses, 0.5) / 2 + (doses[0] > 1))
    trait = Trait(y, rng.choice([0.01, 1], n), Calibration(normal_scores(y)))
    ((found, _),) = run(doses, [trait], **options)
    for coding in ("additive", "duplex-alt", "simplex-ref", "diplo-additive"):
        ((alone, _),), best = run(doses, [trait], coding=coding, **options), found.best.coding == coding
        assert best.sum() > 1
        assert_allclose(found.best.se[best], alone.se[best], rtol=2e-3)
        assert_allclose((found.best.effect - alone.effect)[best] / alone.se[best], 0, atol=0.01)
        assert_allclose(found.variance_explained[best], alone.variance_explained[best], rtol=0.1, atol=1e-4)
        assert (np.sign(found.z) == np.sign(alone.z))[best].all()
        assert found.neg_log10_p[0] > np.nan_to_num(alone.neg_log10_p[0]) - np.log10(14) - 0.01
        if coding == "additive":
            assert_allclose(found.se, alone.se, rtol=2e-3)
            assert_allclose(
                [found.effect / alone.se, found.best.additive_z],
                [alone.effect / alone.se, alone.z],
                atol=0.01,
            )


@pytest.mark.parametrize("ploidy", [4, 6])
def test_planted_gene_actions_are_named(ploidy):
    rng = np.random.default_rng(3)
    doses = dense.structured_panel(rng, 300, 330, ploidy)
    doses[0] = dose = rng.integers(ploidy + 1, size=300)
    terms = {"additive": dose, "simplex-alt": dose >= 1, "duplex-ref": dose >= ploidy - 1}
    terms |= {"diplo-general": 1.0 * (dose == 0) + 2 * (dose == ploidy), "general": dose % 2}
    found = run(doses, [term / term.std() + rng.normal(size=300) for term in terms.values()], ploidy)
    assert [tests.best.coding[0] for tests, _ in found] == list(terms)
    for (tests, model), term in zip(found, terms.values(), strict=True):
        assert tests.neg_log10_p[0] > 15
        assert tests.variance_explained[0] == pytest.approx(0.5, abs=0.12)
        assert model.joint_shares(np.array([0]))[0] == pytest.approx(0.5, abs=0.12)
        if tests.best.coding[0] not in FACTORS:
            assert tests.best.effect[0] == pytest.approx(1 / term.std(), abs=3 * tests.best.se[0])


@pytest.mark.parametrize("coding", ["auto", "simplex-alt", "duplex-ref", "diplo-additive", *FACTORS])
def test_null_traits_are_calibrated(coding):
    rng = np.random.default_rng(4)
    doses = dense.structured_panel(rng, 200, 300, 4)
    traits = [dense.polygenic_trait(rng, doses, 0.4) for _ in range(40)]
    p = 10 ** -np.array([tests.neg_log10_p for tests, _ in run(doses, traits, coding=coding)])
    p = p[~np.isnan(p)]
    assert np.mean(p < 0.5) == pytest.approx(0.5, abs=0.03)
    assert 0.007 < np.mean(p < 0.01) < 0.013
    assert np.sum(p < 0.001) <= stats.poisson.isf(0.001, len(p) / 1000)


def test_a_rare_class_with_extreme_values_is_no_hit():
    rng = np.random.default_rng(5)
    doses, y = rng.binomial(3, 0.4, (60, 200)).astype(float), rng.normal(size=200)
    doses[0, :2], y[:2] = 4, 4.2
    for coding in ("auto", "general"):
        pooled, apart = (run(doses, [y], coding=coding, min_count=n, mixed=False)[0][0] for n in (10, 1))
        assert pooled.neg_log10_p[0] < 3 < 4.5 < apart.neg_log10_p[0]


def test_a_trait_with_few_cases_is_not_inflated():
    rng = np.random.default_rng(6)
    doses = rng.binomial(4, rng.uniform(0.45, 0.55, (300, 1)), (300, 200)).astype(float)
    traits = [1.0 * (rng.permutation(200) < 6) for _ in range(10)]

    def n_small(calibration):
        found = run(doses, [Trait(y, None, calibration) for y in traits], mixed=False)
        assert np.median([tests.neg_log10_p for tests, _ in found]) == pytest.approx(0.3, abs=0.07)
        return sum(np.sum(tests.neg_log10_p > 3) for tests, _ in found)

    assert n_small(Calibration(saddlepoint=True)) <= 6 < 10 < n_small(Calibration())  # 3 are expected


def test_the_combination_keeps_equal_tests_and_very_small_p_values():
    scores = np.array([[0.7, 900, 3, np.nan, 0], [0.7, 2, np.nan, np.nan, 9], [0.7, 0, np.nan, np.nan, 0]])
    total, best = gene_action.combined(scores)
    assert_allclose(total, [0.7, 900 - np.log10(2), 3, np.nan, 9 - np.log10(4)], atol=1e-5)
    assert best.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("coding", ["auto", "simplex-alt"])
def test_more_accessions_than_snps_give_the_same_tests(monkeypatch, coding):
    monkeypatch.setattr(scanner, "SMALL_PANEL", 0)
    rng = np.random.default_rng(7)
    doses = dense.structured_panel(rng, 300, 45, 4, missing=0.03)
    y, found = dense.polygenic_trait(rng, doses, 0.5) + (doses[0] > 0), []
    for is_smaller in (True, False):
        monkeypatch.setattr(marker_space, "is_smaller", lambda *_, answer=is_smaller: answer)
        ((tests, model),) = run(doses, [y], coding=coding, loco=True)
        found.append([*tests.neg_log10_p, *Candidates(model, np.arange(20)).z([0, 1])])
    assert_allclose(*found, atol=0.02)


@pytest.mark.parametrize("options", [{"coding": "auto"}, {"coding": "general", "rescaled": True}])
def test_a_permutation_s_best_test_is_that_of_a_scan(options):
    rng = np.random.default_rng(8)
    doses, groups = dense.structured_panel(rng, 100, 150, 4, missing=0.03), np.split(np.arange(150), 3)
    y, none = dense.polygenic_trait(rng, doses, 0.5), np.empty((0, 100))
    model = Rescan(reader(doses), groups, y, none, Method(min_count=10, **options))
    assert_allclose(
        model.maxima(model.y), np.nanmax(run(doses, [y], loco=True, **options)[0][0].neg_log10_p), 1e-4
    )
    model = Rescan(reader(doses), groups, y, none, Method(min_count=10, mixed=False, **options))
    traits = rng.normal(size=(20, 100))
    expected = [np.nanmax(tests.neg_log10_p) for tests, _ in run(doses, traits, mixed=False, **options)]
    assert_allclose(model.maxima(traits), expected, 1e-4)


def test_effective_tests_follow_the_exact_tail_of_a_pair():
    rng = np.random.default_rng(9)
    x = rng.normal(size=(130, 500))
    x[[60, 120]], x[129] = -x[[10, 69]], x[128] + 0.3 * x[129]  # copies at 50 and 51 SNPs' distance
    r = highest_correlations(np.split(x.copy(), [7, 100]))
    full = np.abs(np.corrcoef(x))
    assert_allclose(r[1:], [full[i, max(i - 50, 0) : i].max() for i in range(1, 130)], atol=1e-5)
    assert effective_tests(r[:129], 0.05) == pytest.approx(128, abs=0.01)
    n_tests = effective_tests(r[128:], 2e-5)
    limit = stats.norm.isf(1e-5 / n_tests)
    beyond = stats.truncnorm(limit, np.inf).ppf(np.linspace(0.001, 0.999, 500))
    alone = stats.norm.cdf((limit - r[129] * beyond) / np.sqrt(1 - r[129] ** 2)).mean()
    assert n_tests == pytest.approx(1 + alone, abs=0.02)
