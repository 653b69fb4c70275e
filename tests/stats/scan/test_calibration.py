"""Calibrated p-values for traits that are not normal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from warehouse.stats.general import p_values
from warehouse.stats.scan import calibration, saddlepoint
from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.scanner import Method

N = 200
DOSAGES = 2 * np.random.default_rng(0).binomial(1, np.linspace(0.06, 0.2, 1500)[:, None], (1500, N))
NONE = np.empty((0, N))
KINDS = {
    "lognormal": (np.exp, "rank"),
    "counts": (lambda z: stats.nbinom.ppf(stats.norm.cdf(z), 1, 0.3), "rank"),
    "scores": (lambda z: 1.0 + np.searchsorted([1.04, 1.4, 1.75, 2.2], z), "rank, saddlepoint"),
    "binary": (lambda z: 1.0 + (z > np.quantile(z, 0.94)), "saddlepoint"),
}


def chosen(traits, transform="auto", covariates=NONE):
    blocks = np.array_split(DOSAGES - DOSAGES.mean(axis=1, keepdims=True), 2)
    return calibration.choose(traits, covariates, lambda: blocks, transform)


def scanned(traits, transform):
    def read(rows, dtype):
        return DOSAGES[rows].astype(dtype), np.full(len(rows), 2, np.uint8)

    given = [Trait(y, None, how) for y, how in zip(traits, chosen(traits, transform), strict=True)]
    return [found for _, found, _ in scan_traits(read, [np.arange(1500)], given, NONE, Method(loco=False))]


@pytest.mark.parametrize("kind", KINDS)
def test_null_p_values_are_calibrated_and_effects_stay_in_trait_units(kind):
    make, name = KINDS[kind]
    traits = [make(z) for z in np.random.default_rng(1).normal(size=(40, N))]
    assert chosen(traits)[0].name == name
    plain, calibrated = (scanned(traits, transform) for transform in ("none", "auto"))
    n_plain, n_calibrated = (sum(np.sum(s.neg_log10_p > 4) for s in found) for found in (plain, calibrated))
    assert n_calibrated <= 12 < n_plain  # 6 are expected
    assert np.mean([found.neg_log10_p > 2 for found in calibrated]) > 0.005
    assert_allclose(calibrated[0].effect, plain[0].effect, atol=1e-9)
    assert_allclose(calibrated[0].se, plain[0].se)
    assert_allclose(p_values.normal_neg_log10_p(calibrated[0].z), calibrated[0].neg_log10_p, atol=1e-6)


def test_normal_traits_are_left_alone_even_if_a_locus_or_a_covariate_skews_them():
    noise = np.random.default_rng(2).normal(size=(40, N))
    assert sum(found.name != "none" for found in chosen(list(noise))) <= 1
    with_locus = [y + 2.5 * DOSAGES[300] for y in noise[:10]]
    assert not any(map(calibration.looks_normal, with_locus))
    assert {found.name for found in chosen(with_locus)} == {"none"}
    group = (np.arange(N) < 20).astype(float)
    assert chosen([noise[0] + 9 * group], covariates=group[None])[0].name == "none"
    assert chosen([np.exp(noise[0]) + 2.5 * DOSAGES[300]])[0].name == "rank"


def test_the_saddlepoint_matches_simulated_tails_of_a_score():
    rng, x = np.random.default_rng(3), np.repeat([0.0, 1, 2], [90, 6, 4])
    y = np.repeat([1.0, 2.2, 3.1, 5], [85, 8, 4, 3])
    scores = sum(
        (dosage - x.mean())
        * rng.multinomial(np.sum(x == dosage), [0.85, 0.08, 0.04, 0.03], 400_000)
        @ np.unique(y)
        for dosage in (0, 1, 2)
    )
    limits = np.array([3.0, 4, 5])
    simulated = [-np.log10(np.mean(np.abs(scores) > limit * 10 * x.std() * y.std())) for limit in limits]
    assert_allclose(saddlepoint.neg_log10_p(limits, np.tile(x, (3, 1)), y), simulated, atol=0.1)


def test_normal_deviates_invert_the_tails():
    z = np.array([0, 1e-3, 0.5, 2, 6, 40, 300])
    assert_allclose(p_values.normal_deviates(p_values.normal_neg_log10_p(z)), z, atol=1e-8)
    z = z[:-1]
    for freedom in (10, 300):
        exact = p_values.normal_deviates(p_values.student_neg_log10_p(z, freedom))
        assert_allclose(p_values.normal_of_t(z, freedom), exact, rtol=1e-4, atol=1e-8)
