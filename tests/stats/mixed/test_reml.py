"""REML against closed forms and a plain dense computation."""

import numpy as np
import pytest

from warehouse.errors import DataError
from warehouse.stats.mixed.design import MAX_FIXED_COLUMNS
from warehouse.stats.mixed.engine import search
from warehouse.stats.mixed.engine.likelihood import Likelihood
from warehouse.stats.mixed.reml import ExactFitError, Fixed, NotIdentifiableError, fit_reml


def levels(*columns):
    return np.unique(np.array(columns), axis=1, return_inverse=True)[1].ravel()


def intercept(y):
    return Fixed(np.zeros(len(y), dtype=np.int64))


def covariate(values):
    return Fixed(np.zeros(len(values), dtype=np.int64), values)


def indicators(codes):
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(float)


def kept_columns(fixed, dropped):
    blocks = [indicators(t.codes) * (1 if t.values is None else t.values[:, None]) for t in fixed]
    return np.hstack([block[:, ~gone] for block, gone in zip(blocks, dropped, strict=True)])


def dense_reml(y, x, zs, variances):
    """Return the criterion, its gradient, the average information and Py."""
    parts = [*(z @ z.T for z in zs), np.eye(len(y))]
    v = sum(variance * part for variance, part in zip(variances, parts, strict=True))
    vi = np.linalg.inv(v)
    p = vi - vi @ x @ np.linalg.solve(x.T @ vi @ x, x.T @ vi)
    py = p @ y
    log_dets = np.linalg.slogdet(v)[1] + np.linalg.slogdet(x.T @ vi @ x)[1]
    criterion = log_dets + y @ py + (len(y) - x.shape[1]) * np.log(2 * np.pi)
    variates = np.array([part @ py for part in parts])
    gradient = np.array([(p * part).sum() for part in parts]) - variates @ py
    return criterion, gradient, variates @ p @ variates.T / 2, py


def dense_error_covariances(x, zs, variances):
    """Return each random term's block of the inverse coefficient matrix, times the residual variance."""
    scaled = [z * np.sqrt(variance / variances[-1]) for z, variance in zip(zs, variances, strict=False)]
    w = np.hstack([x, *scaled])
    inverse = np.linalg.inv(w.T @ w + np.diag(np.arange(w.shape[1]) >= x.shape[1]))
    starts = np.cumsum([x.shape[1], *(z.shape[1] for z in zs)])
    return [inverse[a:b, a:b] * v for a, b, v in zip(starts, starts[1:], variances, strict=False)]


def assert_matches_dense(y, fixed, random):
    fit = fit_reml(y, fixed, random)
    x, zs = kept_columns(fixed, fit.dropped), [indicators(codes) for codes in random]
    criterion, gradient, information, py = dense_reml(y, x, zs, fit.variances)
    free = fit.variances > 0
    covariance = np.linalg.inv(information[free][:, free])
    # An optimum: no Newton step moves a free variance by 0.01%, and none at zero gains from rising.
    assert (np.abs(covariance @ gradient[free] / 2) <= 1e-4 * fit.variances[free]).all()
    assert (gradient[~free] >= 0).all()
    # The rest is at the same variances, so only rounding differs.
    assert fit.criterion == pytest.approx(criterion, abs=1e-7)
    np.testing.assert_allclose(fit.variance_se[free], np.sqrt(covariance.diagonal()), rtol=1e-7)
    assert np.isnan(fit.variance_se[~free]).all()
    np.testing.assert_allclose(fit.residuals, fit.variances[-1] * py, atol=1e-8)
    for k, block in enumerate(dense_error_covariances(x, zs, fit.variances)):
        np.testing.assert_allclose(fit.effects[k], fit.variances[k] * zs[k].T @ py, atol=1e-8)
        np.testing.assert_allclose(fit.pev[k], block.diagonal(), rtol=1e-8)
        differences = block.diagonal() + block.diagonal()[:, None] - 2 * block
        mean = differences[np.triu_indices(len(block), 1)].mean()
        assert fit.mean_difference_pev[k] == pytest.approx(mean, rel=1e-8)
    return fit


def unbalanced(seed, plots=None):
    """Trials with a covariate, checks, and rows in only some of them. Some true variances are zero."""
    rng = np.random.default_rng(seed)
    n = plots or rng.integers(80, 300)
    trial = levels(rng.integers(3 + n // 100, size=n))
    accession = levels((rng.random(n) ** 2 * n / 4).astype(int))
    row = np.full(n, -1)
    row[trial > 0] = levels(trial[trial > 0], rng.integers(7, size=n)[trial > 0])
    random = [accession, levels(accession, trial), levels(trial, rng.integers(3, size=n)), row]
    x = rng.normal(size=n)
    y = trial + 0.5 * x + rng.normal(size=n)
    for codes in random:
        y += indicators(codes) @ rng.normal(size=codes.max() + 1) * rng.choice([0, 0.3, 1, 3])
    return y, [intercept(y), Fixed(trial), covariate(x)], random


def one_way(between, within):
    """Four clones of two plots, with these mean squares."""
    clone = np.repeat(np.arange(4), 2)
    means = np.array([-1, -1, 1, 1]) * np.sqrt(3 * between / 8)
    y = 10 + means[clone] + np.tile([-1, 1], 4) * np.sqrt(within / 2)
    return y, [intercept(y)], [clone]


@pytest.mark.parametrize("seed", range(30))
def test_unbalanced_designs_match_dense_reml(seed):
    assert_matches_dense(*unbalanced(seed))


def test_a_design_large_enough_for_sparse_fronts_matches_dense_reml():
    rng = np.random.default_rng(5)
    trial = np.repeat(np.arange(12), 100)
    accession = levels(np.where(rng.random(1200) < 0.1, 0, trial * 25 + rng.integers(70, size=1200)))
    design = [levels(trial, rng.integers(count, size=1200)) for count in (2, 25, 20)]
    random = [accession, levels(accession, trial), *design]
    y = rng.normal(size=1200) + sum(rng.normal(size=codes.max() + 1)[codes] for codes in random[:-1])
    assert_matches_dense(y, [intercept(y), Fixed(trial)], random)


@pytest.mark.parametrize("seed", range(5))
def test_row_order_and_level_labels_change_nothing(seed):
    y, fixed, random = unbalanced(seed)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(y))
    labels = [rng.permutation(codes.max() + 1) for codes in random]
    trial = fixed[1].codes
    other = fit_reml(
        y[rows],
        [fixed[0], Fixed((trial.max() - trial)[rows]), covariate(fixed[2].values[rows])],
        [np.append(label, -1)[codes][rows] for label, codes in zip(labels, random, strict=True)],
    )
    fit = fit_reml(y, fixed, random)
    np.testing.assert_allclose(other.variances, fit.variances, rtol=1e-7)
    np.testing.assert_allclose(other.residuals, fit.residuals[rows], atol=1e-7)
    assert other.criterion == pytest.approx(fit.criterion, abs=1e-8)
    for k, label in enumerate(labels):
        np.testing.assert_allclose(other.effects[k][label], fit.effects[k], atol=1e-7)
        np.testing.assert_allclose(other.pev[k][label], fit.pev[k], rtol=1e-7)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e9, 0), (1, 2.0**40), (-3, 1e6)])
def test_results_follow_the_scale_of_y_and_ignore_its_mean(scale, shift):
    y, fixed, random = unbalanced(1)
    y = np.round(y * 64) / 64  # so that the shift rounds nothing
    fit, other = fit_reml(y, fixed, random), fit_reml(y * scale + shift, fixed, random)
    np.testing.assert_allclose(other.variances, fit.variances * scale**2, rtol=1e-7)
    np.testing.assert_allclose(other.variance_se, fit.variance_se * scale**2, rtol=1e-7)
    np.testing.assert_allclose(other.effects[0] / scale, fit.effects[0], atol=1e-7)
    np.testing.assert_allclose(other.pev[0], fit.pev[0] * scale**2, rtol=1e-7)
    freedom = len(y) - sum((~dropped).sum() for dropped in fit.dropped)
    assert other.criterion == pytest.approx(fit.criterion + freedom * np.log(scale**2), abs=1e-7)


@pytest.mark.parametrize("mean", [2019, 1e9])
def test_the_mean_of_a_covariate_changes_nothing(mean):
    y, fixed, random = unbalanced(2)
    x = np.random.default_rng(0).integers(-3, 4, size=len(y)).astype(float)
    for codes in fixed[0].codes, fixed[1].codes:
        fit, other = (fit_reml(y, [*fixed, Fixed(codes, x + shift)], random) for shift in (0, mean))
        assert not other.dropped[-1].any()
        np.testing.assert_allclose(other.variances, fit.variances, rtol=1e-7)
        assert other.criterion == pytest.approx(fit.criterion, abs=1e-7)


def test_pev_includes_the_uncertainty_of_the_mean():
    fit = fit_reml(*one_way(between=3, within=1))
    np.testing.assert_allclose(fit.variances, [1, 1], rtol=1e-5)
    np.testing.assert_allclose(fit.pev[0], 0.5, rtol=1e-5)  # 1/3 with the mean taken as known


@pytest.mark.parametrize("between", [0, 0.5, 1])
def test_a_variance_on_the_boundary_is_exactly_zero(between):
    y, fixed, random = one_way(between, within=1)
    fit = fit_reml(y, fixed, random)
    assert fit.variances[0] == 0
    assert fit.variances[1] == pytest.approx(y.var(ddof=1))
    assert np.isnan(fit.variance_se[0])
    assert not fit.effects[0].any() and not fit.pev[0].any() and fit.mean_difference_pev == [0]


@pytest.mark.parametrize("between", [1.001, 1e4, 1e8])
def test_extreme_variance_ratios_match_the_analysis_of_variance(between):
    fit = fit_reml(*one_way(between, within=1))
    np.testing.assert_allclose(fit.variances, [(between - 1) / 2, 1], rtol=1e-4)


def test_a_variance_comes_back_from_zero(monkeypatch):
    tried, evaluate = [], Likelihood.evaluate
    monkeypatch.setattr(
        Likelihood, "evaluate", lambda self, p: tried.append(p.values[:-1]) or evaluate(self, p)
    )
    monkeypatch.setattr(search, "_FEW_DEGREES_OF_FREEDOM", 0)  # one search a fit
    returns = 0
    for seed in range(30):
        tried.clear()
        fit = fit_reml(*unbalanced(seed))
        returns += ((np.min(tried, axis=0) == 0) & (fit.variances[:-1] > 0)).sum()
    assert returns


def test_a_tiny_design_with_two_optima_gets_the_better_one():
    y = np.array([46.2, 38.5, -0.2, 6.8, 2.5, -0.4, 11.9, 15.6, 14.0, 3.4])
    random = [np.array(list(map(int, c))) for c in ("0010011001", "0131132113", "1200400435", "3120220002")]
    zs = [indicators(codes) for codes in random]
    worse, gradient, _, _ = dense_reml(y, np.ones((10, 1)), zs, [0, 0, 4.25851, 429.18194, 4.62625])
    assert (gradient[:2] > 0).all() and np.abs(gradient[2:]).max() < 1e-4
    assert fit_reml(y, [intercept(y)], random).criterion < worse - 4


def test_no_random_terms_is_least_squares():
    y, fixed, _ = unbalanced(3)
    assert_matches_dense(y, fixed, [])


def test_no_fixed_terms_is_maximum_likelihood():
    y, _, random = one_way(between=4, within=1)
    np.testing.assert_allclose(fit_reml(y - 10, [], random).variances, [1, 1], rtol=1e-5)


def test_a_level_without_rows_keeps_its_prior():
    y, fixed, (clone,) = one_way(between=3, within=1)
    fit = fit_reml(y, fixed, [clone + 1])
    assert fit.effects[0][0] == 0
    np.testing.assert_allclose(fit.pev[0], [1, 0.5, 0.5, 0.5, 0.5], rtol=1e-5)


def test_later_collinear_columns_are_dropped():
    rng = np.random.default_rng(0)
    trial = np.repeat(np.arange(6), 10)
    x, y = rng.normal(size=(2, 60))
    year = trial // 3
    covariates = [covariate(v) for v in (2019.1 + year, x, 3 * x + trial, np.full(60, 0.1), 0 * x)]
    fit = fit_reml(y, [intercept(y), Fixed(year), Fixed(trial), *covariates], [np.arange(60) % 7])
    expected = [[0], [0, 1], [0, 0, 1, 0, 0, 1], [1], [0], [1], [1], [1]]
    assert [dropped.tolist() for dropped in fit.dropped] == expected


def test_rank_is_exact_with_many_very_unequal_levels():
    rng = np.random.default_rng(0)
    trial = np.concatenate([(rng.random(100_000) ** 8 * 600).astype(int), np.arange(602)])
    y = rng.normal(size=len(trial))
    fit = fit_reml(y, [intercept(y), Fixed(trial // 7), Fixed(trial)], [])
    assert np.flatnonzero(fit.dropped[1]).tolist() == [85]
    assert np.flatnonzero(fit.dropped[2]).tolist() == list(range(6, 602, 7))
    means = np.bincount(trial, y) / np.bincount(trial)
    np.testing.assert_allclose(fit.residuals, y - means[trial], atol=1e-9)


def test_variances_that_cannot_be_separated_are_named():
    y, fixed, (accession, _, rep, _) = unbalanced(4)
    trial, plot = fixed[1].codes, np.arange(len(y))
    cases = [
        ([accession, rep, accession.max() - accession], (0, 2)),
        ([accession, trial], (1,)),
        ([trial // 2, accession], (0,)),
        ([accession, np.full(len(y), -1)], (1,)),
        ([accession, plot], (1, 2)),
        ([rep, accession, np.where(trial == 0, rep, -1), np.where(trial > 0, rep, -1)], (0, 2, 3)),
        ([rep, np.where(trial == 0, rep.max() + 1, rep), np.where(trial == 0, -1, rep)], (1, 2)),
    ]
    for random, terms in cases:
        with pytest.raises(NotIdentifiableError) as caught:
            fit_reml(y, fixed, random)
        assert caught.value.terms == terms
        assert caught.value.fix


def test_values_fitted_exactly_are_refused():
    y, fixed, random = unbalanced(5)
    by_accession = np.random.default_rng(0).normal(size=len(y))[random[0]]
    for exact in 0 * y, np.full(len(y), 0.1), 1e9 + 0.1 * fixed[1].codes, fixed[2].values, by_accession:
        with pytest.raises(ExactFitError):
            fit_reml(exact, fixed, random)


def test_unusable_inputs_are_refused():
    y, fixed, random = one_way(between=3, within=1)
    with pytest.raises(DataError, match="no degrees of freedom"):
        fit_reml(y, [*fixed, Fixed(np.arange(8))], random)
    with pytest.raises(DataError, match="no observations"):
        fit_reml(y[:0], [], [])
    with pytest.raises(DataError, match="missing"):
        fit_reml(np.append(y[1:], np.nan), fixed, random)
    with pytest.raises(ValueError, match="one per row"):
        fit_reml(y, fixed, [random[0][1:]])
    many = np.arange(2 * MAX_FIXED_COLUMNS + 2) // 2
    with pytest.raises(DataError, match="the limit is"):
        fit_reml(np.sin(np.arange(len(many))), [Fixed(many)], [])


def test_an_unconverged_fit_is_never_returned(monkeypatch):
    monkeypatch.setattr(search, "MAX_ITERATIONS", 2)
    with pytest.raises(DataError, match="did not converge"):
        fit_reml(*unbalanced(0))
