import numpy as np

from warehouse.stats.population import pca


def test_lanczos_gives_the_dense_components_with_the_same_signs_in_any_order():
    rng = np.random.default_rng(1)
    z = rng.normal(size=(80, pca.MAX_DENSE_ROWS + 1))
    square, order = z.T @ z, rng.permutation(z.shape[1])
    found = pca.of_relationships(square, 5)
    _, singular, vectors = np.linalg.svd(z, full_matrices=False)
    np.testing.assert_allclose(found.eigenvalues, singular[:5] ** 2)
    np.testing.assert_allclose(np.abs(found.scores), np.abs(vectors[:5].T * singular[:5]), atol=1e-6)
    assert (found.scores.max(axis=0) > -found.scores.min(axis=0)).all()
    shuffled = pca.of_relationships(square[np.ix_(order, order)], 5)
    np.testing.assert_allclose(shuffled.scores, found.scores[order], atol=1e-6)


def test_components_without_variance_are_left_out():
    x = np.random.default_rng(2).normal(size=(20, 2))
    found = pca.of_traits(np.column_stack([x, x.sum(axis=1)]))
    assert found.scores.shape == (20, 2)
    np.testing.assert_allclose(found.eigenvalues.sum(), 3)
    assert pca.of_relationships(np.zeros((4, 4)), 2).scores.shape == (4, 0)


def test_imputation_recovers_planted_values_in_any_units():
    rng = np.random.default_rng(3)
    truth = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 10)) + rng.normal(0, 0.05, (100, 10))
    table = np.where(rng.random(truth.shape) < 0.15, np.nan, truth)
    filled, converged = pca.impute(table, 2)
    assert converged
    assert np.sqrt(np.mean((filled - truth)[np.isnan(table)] ** 2)) < 0.1  # twice the noise
    units = 10.0 ** np.arange(-5, 5)
    np.testing.assert_allclose(pca.impute(table * units, 2)[0] / units, filled, atol=1e-8)
