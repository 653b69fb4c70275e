"""Differences from the mean of the checks, which decisions to advance an accession rest on."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.programmes import Programme, as_inputs, simulate
from warehouse.analytics.shared.trials import blup_fit


@pytest.mark.parametrize("formula", [None, "y ~ (1|accession)"])
def test_differences_in_a_balanced_trial_have_the_textbook_variance(formula):
    rng = np.random.default_rng(1)
    cells = rng.normal(0, 2, (8, 1)) + rng.normal(size=(8, 3))
    plots = pl.DataFrame({"trial": "T", "accession": np.repeat(list("abcdefgh"), 3), "y": cells.ravel()})
    rows, covariances = blup_fit.fit_with_covariances("y", as_inputs(plots, formula))
    error = cells.var(axis=1, ddof=1).mean() / 3
    pev = error * (1 - error / cells.mean(axis=1).var(ddof=1))  # if the mean were known
    with_checks = covariances(np.arange(2)).mean(axis=1)
    found = rows["se"].to_numpy() ** 2 - 2 * with_checks + with_checks[:2].mean()
    np.testing.assert_allclose(found, pev * np.array([0.5] * 2 + [1.5] * 6), rtol=1e-4)


@pytest.mark.parametrize("options", [{}, {"two_stage": True}])
def test_covariances_with_cohorts_are_symmetric_and_agree_with_the_standard_errors(options):
    inputs = as_inputs(simulate(Programme(years=4, cohort=30), 1)[0])
    rows, covariances = blup_fit.fit_with_covariances("y", inputs, blup_fit.BlupOptions(**options))
    chosen = np.arange(0, len(rows), 7)
    found = covariances(chosen)[chosen]
    np.testing.assert_allclose(found, found.T, atol=1e-9)
    np.testing.assert_allclose(found.diagonal(), rows["se"][chosen] ** 2)
