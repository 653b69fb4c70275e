"""Least-squares means and known error variances, against dense generalized least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from warehouse.stats.mixed.design import MAX_FIXED_COLUMNS, Fixed
from warehouse.stats.mixed.means import Averaged, fit_means
from warehouse.stats.mixed.reml import fit_reml


def columns(codes):
    return np.eye(codes.max() + 1)[codes]


def renumbered(codes):
    return np.unique(codes, return_inverse=True)[1]


def evenly(codes):
    return Averaged(Fixed(codes), np.full(codes.max() + 1, 1 / (codes.max() + 1)))


def network(seed):
    """Twelve accessions in four trials of two blocks, with a third of the plots missing."""
    generator = np.random.default_rng(seed)
    kept = np.flatnonzero(generator.random(96) > 1 / 3)
    accession, block = renumbered(kept % 12), kept // 12
    cell = renumbered(block // 2 * 12 + accession)
    parts = (generator.normal(size=codes.max() + 1)[codes] for codes in (accession, block, cell))
    return generator, 50 + sum(parts) + generator.normal(size=len(kept)), accession, block, cell


def covariance(random, variances, errors):
    return np.diag(errors) + sum(
        v * columns(c) @ columns(c).T for c, v in zip(random, variances, strict=False)
    )


def criterion(y, x, v):
    inverse = np.linalg.inv(v)
    gram = x.T @ inverse @ x
    left = y - x @ np.linalg.solve(gram, x.T @ inverse @ y)
    logs = np.linalg.slogdet(v)[1] + np.linalg.slogdet(gram)[1]
    return logs + left @ inverse @ left + (len(y) - x.shape[1]) * np.log(2 * np.pi)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("is_known", [False, True])
def test_means_and_both_kinds_of_weight_match_dense_algebra(seed, is_known):
    generator, y, accession, block, cell = network(seed)
    trial, x, n = block // 2, 1e6 + generator.normal(size=len(y)), accession.max() + 1
    fixed = [evenly(trial), Averaged(Fixed(0 * trial, x), np.ones(1), x.mean())]
    errors = generator.uniform(0.1, 3, len(y)) if is_known else None
    fit = fit_means(y, accession, fixed, [cell, block], errors)
    smith = fit_means(y, accession, fixed, [cell, block], errors, is_one_trial=True).weights

    v = covariance([cell, block], fit.variances, errors if is_known else np.full(len(y), fit.variances[-1]))
    design = np.column_stack([columns(accession), columns(trial)[:, 1:] - 1 / 4, x - x.mean()])
    whole = np.linalg.inv(design.T @ np.linalg.solve(v, design))
    means, own = (whole @ design.T @ np.linalg.solve(v, y))[:n], whole[:n, :n]
    deviations = ((np.eye(n) - 1 / n) @ own @ (np.eye(n) - 1 / n)).diagonal()
    differences = np.add.outer(own.diagonal(), own.diagonal()) - 2 * own
    assert_allclose(fit.means, means, rtol=1e-8)
    assert_allclose(fit.se, np.sqrt(own.diagonal()), rtol=1e-7)
    assert_allclose(fit.weights, (1 - 1 / n) / deviations, rtol=1e-7)
    assert_allclose(smith, np.linalg.inv(own).diagonal(), rtol=1e-7)
    assert fit.mean_difference_variance == pytest.approx(differences.sum() / n / (n - 1))


@pytest.mark.parametrize(("seed", "noise"), [(0, 1), (1, 1), (2, 1e-4), (3, 30), (4, 3)])
def test_known_errors_give_the_dense_optimum(seed, noise):
    generator, y, accession, block, _ = network(seed)
    errors = noise * generator.uniform(0.05, 2, len(y))
    trial, random = block // 2, [accession, np.arange(len(y))]
    fit = fit_reml(y, [Fixed(0 * trial), Fixed(trial)], random, errors)

    x = np.column_stack([np.ones(len(y)), columns(trial)[:, 1:]])
    dense = minimize(
        lambda v: criterion(y, x, covariance(random, v, errors)), [1, 1], bounds=[(0, None)] * 2, tol=1e-12
    )
    assert_allclose(fit.variances, [*dense.x, errors.mean()], rtol=2e-3, atol=1e-5)
    assert fit.criterion == pytest.approx(dense.fun, abs=1e-5)
    assert np.isnan(fit.variance_se[-1])
    inverse = np.linalg.inv(covariance(random, fit.variances, errors))
    p = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    z, genetic = columns(accession), fit.variances[0]
    assert_allclose(fit.effects[0], genetic * z.T @ p @ y, atol=1e-8)
    assert_allclose(fit.pev[0], genetic - genetic**2 * (z.T @ p @ z).diagonal(), atol=1e-8)
    assert_allclose(fit.residuals, errors * (p @ y), atol=1e-8)


@pytest.mark.parametrize("seed", range(20))
def test_a_mean_has_a_number_exactly_when_it_is_in_the_row_space(seed):
    generator = np.random.default_rng(seed)
    accession, first, second = (renumbered(generator.integers(n, size=11)) for n in (6, 4, 3))
    fixed = [evenly(first), evenly(second)]
    y = generator.normal(size=11)
    fit = fit_means(y, accession, fixed, [])

    design, n = np.hstack([columns(accession), columns(first), columns(second)]), accession.max() + 1
    wanted = np.hstack([np.eye(n), *(np.tile(term.shares, (n, 1)) for term in fixed)])
    inverse = np.linalg.pinv(design, 1e-9)
    is_estimable = np.isclose(wanted @ inverse @ design, wanted).all(axis=1)
    assert_allclose(fit.means, np.where(is_estimable, wanted @ inverse @ y, np.nan), atol=1e-9)


def test_levels_are_not_limited_as_fixed_columns_are():
    n = 2 * MAX_FIXED_COLUMNS
    accession, trial = np.tile(np.arange(n), 2), np.repeat([0, 1], n)
    y = np.random.default_rng(0).normal(size=2 * n) + trial
    fit = fit_means(y, accession, [evenly(trial)], [])
    assert_allclose(fit.means, (y[:n] + y[n:]) / 2, atol=1e-10)
    assert_allclose(fit.se, np.sqrt(np.var(y[:n] - y[n:], ddof=1) / 4))
