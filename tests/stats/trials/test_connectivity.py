import numpy as np
import pytest

from warehouse.stats.trials.connectivity import shared_accessions


@pytest.mark.parametrize("n_trials", [1, 8, 90])
def test_shared_accessions_are_those_of_the_incidence_matrix(n_trials):
    rng = np.random.default_rng(n_trials)
    grown = rng.random((n_trials, 300)) < rng.random(300) ** 4
    grown[:, 0] = True
    plots = rng.permutation(np.repeat(np.argwhere(grown), 2, axis=0))
    recurring = grown[:, grown.sum(axis=0) > 1].astype(int)
    np.testing.assert_array_equal(shared_accessions(*plots.T), recurring @ recurring.T)
