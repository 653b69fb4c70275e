import numpy as np
import pytest

from tests.analytics.families import families, plain_kinship
from warehouse.stats import vanraden
from warehouse.stats.gblup import decompose, fit_alone, fit_gblup, precision_weights


@pytest.mark.parametrize("ploidy", [1, 2, 4, 6])
def test_streamed_kinship_and_effects_equal_the_plain_ones(ploidy, monkeypatch):
    monkeypatch.setattr(vanraden, "BLOCK_CELLS", 1)
    monkeypatch.setattr(vanraden, "LEAST_BLOCK", 70)
    rng = np.random.default_rng(ploidy)
    x = rng.binomial(ploidy, rng.uniform(0.2, 0.8, (300, 1)), (300, 40)).astype(float)
    x[rng.random(x.shape) < 0.1] = np.nan

    def reader(n):
        return lambda rows, dtype: (x[rows, :n].astype(dtype), np.full(len(rows), ploidy, np.uint8))

    found, plain = vanraden.relationships(reader(40), 300, 40, 25), plain_kinship(x, ploidy)
    np.testing.assert_allclose(found.columns, plain[:, :25], atol=2e-6)  # float32
    np.testing.assert_allclose(found.diagonal, plain.diagonal(), atol=2e-6)
    c = rng.normal(size=(25, 2))
    centred = np.nan_to_num(x - found.means[:, None])
    effects = vanraden.marker_effects(reader(25), found, c)
    np.testing.assert_allclose(centred.T @ effects, plain[:, :25] @ c, atol=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_weighted_fit_is_the_optimum_of_a_dense_model(seed):
    rng, material = np.random.default_rng(seed), families(seed, 6, 12)
    k, n = plain_kinship(material.dosages), 55
    weights = rng.uniform(0.3, 3, n)
    y = 1e4 + material.truth["dm"].to_numpy()[:n] + 1.5 * rng.normal(size=n) / np.sqrt(weights)
    fit = fit_gblup(decompose(k[:n, :n], weights), y)

    def dense(genetic, residual):
        inverse = np.linalg.inv(genetic * k[:n, :n] + np.diag(residual / weights))
        p = inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()
        criterion = np.log(inverse.sum()) - np.linalg.slogdet(inverse)[1] + (y - 1e4) @ p @ (y - 1e4)
        return criterion, p, inverse.sum(0) @ y / inverse.sum()

    g, e = fit.genetic_variance, fit.residual_variance
    best, p, mean = dense(g, e)
    assert all(best < dense(g * a, e * b)[0] for a, b in [(1.001, 1), (0.999, 1), (1, 1.001), (1, 0.999)])
    assert fit.mean == pytest.approx(mean, abs=1e-8)
    np.testing.assert_allclose(k[:, :n] @ fit.coefficients, g * k[:, :n] @ p @ y, atol=1e-8)
    pev = (g * k - g**2 * k[:, :n] @ p @ k[:n]).diagonal()
    np.testing.assert_allclose(fit.pev(k[:, :n], k.diagonal()), pev, atol=1e-8)


@pytest.mark.parametrize("noise", [0, 0.3, 2, 1000])
def test_cholesky_factors_give_the_fit_of_the_eigenvectors(noise):
    rng, material = np.random.default_rng(1), families(1, 15, 30)
    k, n = plain_kinship(material.dosages), 420
    weights = rng.uniform(0.3, 3, n)
    y = 1e4 + material.truth["dm"].to_numpy()[:n] + noise * rng.normal(size=n) / np.sqrt(weights)
    found, expected = fit_alone(k[:n, :n], y, weights), fit_gblup(decompose(k[:n, :n], weights), y)
    assert found.mean == pytest.approx(expected.mean, abs=1e-5 * y.std())
    for name in ("genetic_variance", "residual_variance"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-4, abs=1e-6 * y.var())
    fits = found, expected
    np.testing.assert_allclose(*(k[:, :n] @ fit.coefficients for fit in fits), atol=2e-5 * y.std())
    np.testing.assert_allclose(*(fit.pev(k[:, :n], k.diagonal()) for fit in fits), atol=2e-5 * y.var())


def test_identical_genotypes_explain_nothing():
    fit = fit_gblup(decompose(np.ones((20, 20))), np.random.default_rng(0).normal(size=20))
    assert fit.genetic_variance == 0 and not fit.coefficients.any()


def test_weights_improve_predictions_where_precision_differs_and_stay_bounded():
    material, rng = families(0), np.random.default_rng(0)
    k, truth = plain_kinship(material.dosages), material.truth["dm"].to_numpy()
    errors = np.where(np.arange(len(k)) % 3, 40, 1e-6)
    y = truth + rng.normal(size=len(k)) * np.sqrt(errors)
    weights = precision_weights(y, errors)
    plain, weighted = (
        np.corrcoef(k @ fit_gblup(decompose(k, w), y).coefficients, truth)[0, 1] for w in (None, weights)
    )
    assert weighted > plain + 0.1
    assert weights.max() / weights.min() == pytest.approx(40.4 / 0.4, rel=0.4)  # σ²g is about 4


def test_pev_is_the_squared_error_of_trained_accessions_and_of_candidates():
    rng, dosages = np.random.default_rng(0), families(0).dosages
    k, centred, errors, pevs = plain_kinship(dosages), dosages - dosages.mean(axis=1, keepdims=True), [], []
    for _ in range(60):
        truth = rng.normal(size=len(dosages)) @ centred / 14
        fit = fit_gblup(decompose(k[:130, :130]), truth[:130] + rng.normal(size=130))
        errors.append(np.square(k[:, :130] @ fit.coefficients - truth))
        pevs.append(fit.pev(k[:, :130], k.diagonal()))
    for group in (slice(130), slice(130, None)):
        # PEV takes the variances as known. Estimated from 130 values, they add up to a fifth to the errors.
        assert 0.95 < np.array(errors)[:, group].mean() / np.array(pevs)[:, group].mean() < 1.3


@pytest.mark.parametrize("seed", range(6))
def test_copied_records_give_the_highest_peak_as_with_many_traits(seed):
    rng = np.random.default_rng(seed)
    z, errors, n = rng.normal(size=(410, 1500)) / 1500**0.5, rng.normal(size=410), 4 + seed
    z[:n], errors[:n] = z[n : 2 * n], errors[n : 2 * n] + rng.normal(0, 0.01, n)
    kinship, y = z @ z.T, z @ rng.normal(size=1500) + errors
    weights = rng.uniform(0.5, 2, 410) ** (seed % 2)
    alone, shared = fit_alone(kinship, y, weights), fit_gblup(decompose(kinship, weights), y)
    assert shared.residual_variance < 0.01
    assert alone.residual_variance == pytest.approx(shared.residual_variance, rel=1e-3)
