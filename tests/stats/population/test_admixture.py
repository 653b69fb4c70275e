import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from warehouse.stats.population import admixture
from warehouse.stats.population.admixture import Validation, cross_validate, fit_admixture


def planted(n, m, k, *, ploidy=2, fst=0.25, missing=0.05, seed=0):
    """Return proportions, half of them pure, and the counts of both alleles."""
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.1, 0.9, (m, 1))
    f = rng.beta(p * (1 / fst - 1), (1 - p) * (1 / fst - 1), (m, k))
    q = np.vstack([np.eye(k)[np.arange(n // 2) % k], rng.dirichlet([0.5] * k, n - n // 2)])
    alt = rng.binomial(ploidy, (f @ q.T).clip(0, 1))
    is_called = rng.random(alt.shape) >= missing
    return q, (alt * is_called).astype(np.float32), ((ploidy - alt) * is_called).astype(np.float32)


def matched(truth, found):
    return found[:, linear_sum_assignment(-truth.T @ found)[1]]


@pytest.mark.parametrize(("k", "ploidy"), [(1, 2), (3, 4), (5, 2)])
def test_the_planted_number_and_proportions_are_found(k, ploidy):
    q, alt, ref = planted(100, 1200, k, ploidy=ploidy, seed=k)
    validation = cross_validate(alt, ref, max(k + 1, 3), seed=1)
    assert validation.best == k
    assert not validation.is_still_falling
    fit = fit_admixture(alt, ref, k, seed=1)
    assert fit.converged
    # 2,400 alleles at an Fst of 0.25 tell a proportion to about 0.025.
    assert np.sqrt(np.mean((matched(q, fit.proportions) - q) ** 2)) < 0.03
    np.testing.assert_allclose(fit.proportions.sum(axis=1), 1, atol=1e-12)
    assert (np.diff(fit.proportions.sum(axis=0)) <= 0).all()


def test_uneven_missingness_makes_no_population_and_no_admixture():
    missing = np.tile([0.6, 0.0, 0.0], 30)
    assert cross_validate(*planted(90, 1500, 1, missing=missing)[1:], 3, seed=1).best == 1
    q, alt, ref = planted(90, 1500, 2, missing=missing)
    found = matched(q, fit_admixture(alt, ref, 2, seed=1).proportions)
    assert found[:45:3].max(axis=1).mean() > 0.98


def test_more_accessions_than_snps_need_no_square_of_accessions(monkeypatch):
    q, alt, ref = planted(300, 120, 2, fst=0.5)
    sizes, plain = [], admixture.leading_eigen
    monkeypatch.setattr(admixture, "leading_eigen", lambda x, k: sizes.append(len(x)) or plain(x, k))
    assert cross_validate(alt, ref, 3, seed=1).best == 2
    assert np.abs(matched(q, fit_admixture(alt, ref, 2, seed=1).proportions) - q).mean() < 0.04
    assert sizes == [120, 120]


def test_the_fit_is_a_maximum_of_the_likelihood_whatever_the_seed():
    _, alt, ref = planted(61, 600, 3)
    fit = fit_admixture(alt, ref, 3, seed=1)
    q, f = fit.proportions, fit.frequencies
    p = f @ q.T
    slopes = ((alt / p).T @ f + (ref / (1 - p)).T @ (1 - f)) / (alt + ref).sum(axis=0)[:, None]
    np.testing.assert_allclose(slopes[q > 0.01], 1, atol=1e-3)
    assert slopes.max() < 1.005
    np.testing.assert_allclose(fit_admixture(alt, ref, 3, seed=2).proportions, q, atol=0.01)
    np.testing.assert_array_equal(fit_admixture(alt, ref, 3, seed=1).proportions, q)


@pytest.mark.parametrize(
    ("errors", "best", "is_still_falling"),
    [
        ([9, 7, 5, 6, 7], 3, False),
        ([9, 5.05, 5, 6, 7], 2, False),
        ([20, 14, 10, 9, 8], 3, True),
        ([20, 17, 14.5, 12.5, 11], 5, True),
        ([9, 7], 2, True),
    ],
)
def test_the_rule_for_k(errors, best, is_still_falling):
    found = Validation(np.array(errors, float), np.full(len(errors), 0.1))
    assert (found.best, found.is_still_falling) == (best, is_still_falling)
