import numpy as np
import pytest

from warehouse.stats.trials import selection_index
from warehouse.stats.trials.selection_index import Predictions


def correlations(r):
    return np.array([[1, r], [r, 1.0]])


def planted(genetic, error, n=3000, seed=0):
    """Return the truth, the means of plots, their error variances, and the BLUPs of each trait alone."""
    rng = np.random.default_rng(seed)
    n_plots = np.repeat(rng.integers(1, 4, (n, 1)), 2, axis=1)
    truth, variances = rng.multivariate_normal([0, 0], correlations(genetic), n), [6, 0.8] / n_plots
    means = truth + rng.multivariate_normal([0, 0], correlations(error), n) * np.sqrt(variances)
    return truth, means, variances, Predictions(means / (1 + variances), 1 / (1 + variances), n_plots)


def test_joint_predictions_equal_a_multi_trait_blup():
    _, means, variances, separate = planted(0.6, -0.3, n=20)
    genetic, errors = correlations(0.6), correlations(-0.3)
    effects, covariances = selection_index.joint_predictions(separate, genetic, errors)
    for y, sd, effect, covariance in zip(means, np.sqrt(variances), effects, covariances, strict=True):
        slopes = genetic @ np.linalg.inv(genetic + errors * np.outer(sd, sd))
        np.testing.assert_allclose(effect, slopes @ y)
        np.testing.assert_allclose(covariance, genetic - slopes @ genetic)


def test_uncorrelated_blups_are_not_shrunk_again_and_a_missing_trait_is_predicted():
    separate = planted(0, 0, n=20)[3]
    effects, _ = selection_index.joint_predictions(separate, np.eye(2), np.eye(2))
    np.testing.assert_allclose(effects, separate.effects)
    lacking = Predictions(*(values * [0, 1] for values in vars(separate).values()))
    effects, _ = selection_index.joint_predictions(lacking, correlations(0.5), correlations(0.7))
    np.testing.assert_allclose(effects, separate.effects[:, 1:] * [0.5, 1])


@pytest.mark.parametrize(("genetic", "error", "min_gain"), [(0.7, 0, 0.08), (-0.6, 0.5, 0.05), (0, 0.6, 0)])
def test_the_estimated_index_is_unbiased_and_beats_the_separate_blups(genetic, error, min_gain):
    truth, _, _, separate = planted(genetic, error)
    found, weights = selection_index.genetic_correlations(separate, correlations(error)), [1, 0.2]
    assert found[0, 1] == pytest.approx(genetic, abs=0.1)
    effects, covariances = selection_index.joint_predictions(separate, found, correlations(error))
    merit, true = effects @ weights, truth @ weights
    assert np.corrcoef(merit, true)[0, 1] > np.corrcoef(separate.effects @ weights, true)[0, 1] + min_gain
    assert np.polyfit(merit, true, 1)[0] == pytest.approx(1, abs=0.08)
    assert np.var(true - merit) == pytest.approx((covariances @ weights @ weights).mean(), rel=0.1)


def test_error_correlations_ignore_accessions_and_blocks():
    rng = np.random.default_rng(1)
    accession, block = np.tile(np.arange(400), 2), rng.integers(10, size=800)
    shared = 3 * (rng.normal(size=400)[accession] + rng.normal(size=10)[block])
    values = shared + rng.multivariate_normal([0, 0], correlations(-0.5), 800).T
    residuals = np.column_stack([selection_index.plot_residuals(y, accession, block) for y in values])
    assert selection_index.error_correlations(residuals)[0, 1] == pytest.approx(-0.5, abs=0.1)


def test_desired_gains_are_met_unless_a_trait_follows_from_another():
    values, gains = planted(0.7, 0)[3].effects, np.array([1.0, 0.0])
    response = np.cov(values.T) @ selection_index.desired_gain_weights(values, gains)
    np.testing.assert_allclose(response / response[0], gains, atol=1e-9)
    assert selection_index.desired_gain_weights(values[:, :1] * [1, 2], gains) is None
