import numpy as np
import pytest

from tests.analytics.families import families, plain_kinship
from warehouse.stats.mixed.gblup import (
    Records,
    decompose,
    fit_alone,
    fit_gblup,
    fit_with_errors,
    fit_without_errors,
)
from warehouse.stats.population import vanraden


@pytest.mark.parametrize("ploidy", [1, 2, 4, 6])
def test_streamed_kinship_and_effects_equal_the_plain_ones(ploidy, monkeypatch):
    monkeypatch.setattr(vanraden, "BLOCK_CELLS", 1)
    monkeypatch.setattr(vanraden, "MIN_BLOCK_SNPS", 70)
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
    records = Records(y, weights, np.arange(n) % (1 + seed), min_residual=9.0 * (seed == 2))
    fit, x = fit_gblup(decompose(k[:n, :n], weights), records), records.fixed

    def dense(genetic, residual):
        inverse = np.linalg.inv(genetic * k[:n, :n] + np.diag(residual / weights))
        to_means = np.linalg.solve(x @ inverse @ x.T, x @ inverse)
        p = inverse - inverse @ x.T @ to_means
        log_det = np.linalg.slogdet(x @ inverse @ x.T)[1] - np.linalg.slogdet(inverse)[1]
        return log_det + (y - 1e4) @ p @ (y - 1e4), p, to_means @ y

    g, e = fit.genetic_variance, fit.residual_variance
    best, p, means = dense(g, e)
    assert (e == records.min_residual) == (seed == 2)
    steps = [(1.001, 1), (0.999, 1), (1, 1.001), (1, 0.999)]
    assert all(best < dense(g * a, e * b)[0] for a, b in steps if e * b >= records.min_residual)
    assert fit.means == pytest.approx(means, abs=1e-8)
    np.testing.assert_allclose(k[:, :n] @ fit.coefficients, g * k[:, :n] @ p @ y, atol=1e-8)
    pev = (g * k - g**2 * k[:, :n] @ p @ k[:n]).diagonal()
    np.testing.assert_allclose(fit.pev(k[:, :n], k.diagonal()), pev, atol=1e-8)


@pytest.mark.parametrize("noise", [0, 0.3, 2, 1000])
def test_cholesky_factors_give_the_fit_of_the_eigenvectors(noise):
    rng, material = np.random.default_rng(1), families(1, 15, 30)
    k, n = plain_kinship(material.dosages), 420
    weights = rng.uniform(0.3, 3, n)
    y = 1e4 + material.truth["dm"].to_numpy()[:n] + noise * rng.normal(size=n) / np.sqrt(weights)
    records = Records(y, weights, np.arange(n) % 3 if noise == 2 else None, min_residual=0.5 * (noise == 0.3))
    found, expected = fit_alone(k[:n, :n], records), fit_gblup(decompose(k[:n, :n], weights), records)
    assert found.means == pytest.approx(expected.means, abs=1e-5 * y.std())
    for name in ("genetic_variance", "residual_variance"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-4, abs=1e-6 * y.var())
    fits = found, expected
    np.testing.assert_allclose(*(k[:, :n] @ fit.coefficients for fit in fits), atol=2e-5 * y.std())
    np.testing.assert_allclose(*(fit.pev(k[:, :n], k.diagonal()) for fit in fits), atol=2e-5 * y.var())


def test_identical_genotypes_explain_nothing():
    fit = fit_gblup(
        decompose(np.ones((20, 20))), Records(np.random.default_rng(0).normal(size=20), np.ones(20))
    )
    assert fit.genetic_variance == 0 and not fit.coefficients.any()


def test_reliabilities_are_honest_with_one_plot_or_thirteen():
    rng, dosages = np.random.default_rng(0), families(0, 10, 20).dosages
    k, centred = plain_kinship(dosages), dosages - dosages.mean(axis=1, keepdims=True)
    is_precise = np.arange(len(k)) < 60
    errors, squares, pevs = np.where(is_precise, 2 / 13, 2), [], []
    for _ in range(25):
        truth = rng.normal(size=len(dosages)) @ centred / 14
        y = truth + rng.normal(size=len(k)) * np.sqrt(errors)
        weighted, weights = fit_with_errors(lambda records: fit_alone(k, records), y, errors)
        assert (weighted.residual_variance / weights >= errors * (1 - 1e-9)).all()
        fits = weighted, fit_alone(k, Records(y, np.ones(len(y))))
        squares.append([np.square(k @ fit.coefficients - truth) for fit in fits])
        pevs.append([fit.pev(k, k.diagonal()) for fit in fits])
    squares, pevs = np.mean(squares, axis=0), np.mean(pevs, axis=0)
    for group in (is_precise, ~is_precise):
        assert 0.8 < squares[0, group].mean() / pevs[0, group].mean() < 1.2
        assert squares[0, group].mean() < squares[1, group].mean()
    assert pevs[0, is_precise].mean() < pevs[0, ~is_precise].mean() / 2


def test_the_weights_allow_for_what_the_markers_miss():
    rng, material = np.random.default_rng(0), families(0, 10, 30)
    k, errors = plain_kinship(material.dosages), np.where(np.arange(300) < 90, 0.1, 4)
    centred, residuals = material.dosages - material.dosages.mean(axis=1, keepdims=True), []
    for _ in range(12):
        y = rng.normal(size=len(centred)) @ centred / 7 + rng.normal(size=300) * np.sqrt(errors + 3)
        fit, weights = fit_with_errors(lambda records: fit_alone(k, records), y, errors)
        residuals.append(fit.residual_variance / weights)
    assert np.mean(residuals, axis=0) == pytest.approx(errors + 3, abs=0.5)  # each has an SE of about 0.6


def test_unknown_errors_are_not_taken_for_zero():
    rng, ratios = np.random.default_rng(0), []
    z = rng.normal(size=(80, 400)) / 20
    k = z @ z.T
    for _ in range(40):
        truth = z @ rng.normal(size=400)
        records = Records(truth + rng.normal(0, 0.6, 80), np.ones(80))
        if fit_alone(k, records).residual_variance < 1e-3:
            fit = fit_without_errors(lambda given: fit_alone(k, given), records)
            ratios.append(np.square(k @ fit.coefficients - truth).mean() / fit.pev(k, k.diagonal()).mean())
    assert len(ratios) > 3 and 0.7 < np.mean(ratios) < 2  # plain REML gives these a PEV of almost zero


def test_pev_is_the_squared_error_of_trained_accessions_and_of_candidates():
    rng, dosages = np.random.default_rng(0), families(0).dosages
    k, centred, errors, pevs = plain_kinship(dosages), dosages - dosages.mean(axis=1, keepdims=True), [], []
    for _ in range(60):
        truth = rng.normal(size=len(dosages)) @ centred / 14
        fit = fit_gblup(decompose(k[:130, :130]), Records(truth[:130] + rng.normal(size=130), np.ones(130)))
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
    alone, shared = (
        fit_alone(kinship, Records(y, weights)),
        fit_gblup(decompose(kinship, weights), Records(y, weights)),
    )
    assert shared.residual_variance < 0.01
    assert alone.residual_variance == pytest.approx(shared.residual_variance, rel=1e-3)
