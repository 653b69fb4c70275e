"""The errors that relatives and cohorts share, and selection on records that were lost."""

from functools import partial

import numpy as np
import polars as pl
import pytest

from tests.analytics.programmes import Programme, fit, simulate
from tests.analytics.relatives import population
from warehouse.analytics.selection.predict import markers, relatives
from warehouse.analytics.selection.predict.error_sources import ErrorSources
from warehouse.analytics.selection.predict.phenotypes import Phenotypes
from warehouse.analytics.selection.predict.training import with_places
from warehouse.analytics.shared.relationships import Related
from warehouse.stats.mixed import shared_errors
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.single_step import SingleStep
from warehouse.stats.mixed.shared_errors import SharedErrors
from warehouse.stats.mixed.single_step_equations import SingleStepEquations
from warehouse.stats.population.vanraden import Relationships

MATERIAL = population(3, size=30, n_snps=40)
PARENTS = {name: [parent for parent in pair if parent] for name, pair in MATERIAL.parents.items()}
MARKERS = (MATERIAL.dosages - MATERIAL.dosages.mean(axis=0)) / 4


def phenotypes_of(names, values, errors, groups=1):
    rows = pl.DataFrame({"accession": names, "value": values, "error_variance": errors})
    return Phenotypes(
        "y", None, rows.with_columns(trial_group=groups, offset=0.0), {}, None, True, None, None
    )


def by_relatives(kernel, names, is_base, equations=None):
    related = {"A": Related(names, kernel)}
    return relatives.Relatives(with_places(names), None, 0.0, related, equations, is_base / is_base.sum())


def predictor_of(kind):
    """Return a predictor and its dense relationships."""
    names, size, dense = MATERIAL.names, len(MARKERS), MARKERS @ MARKERS.T
    if kind in ("kinship", "marker space"):
        columns = dense if kind == "kinship" else MARKERS
        matrix = Relationships(columns, dense.diagonal(), np.zeros(40), 1.0, kind == "marker space")
        return markers.Kinship(with_places(names), None, 1.0, matrix, size), dense
    kernel = SingleStep(Pedigree(names, PARENTS), np.arange(80, size), dense[80:, 80:])
    equations = SingleStepEquations(kernel) if kind == "equations" else None
    return by_relatives(kernel, names, np.ones(size), equations), kernel.rows(np.arange(size))


@pytest.mark.parametrize("kind", ["kinship", "marker space", "engine", "equations"])
def test_every_fitter_adds_the_exact_variance_of_shared_errors(kind, monkeypatch):
    rng, (predictor, k), places = np.random.default_rng(1), predictor_of(kind), np.arange(20, 110)
    n, groups = len(places), np.arange(len(places)) % 2
    y, errors = MATERIAL.truth[places] + rng.normal(size=n) + 5 * groups, rng.uniform(0.3, 1, n)
    trained = predictor.train(phenotypes_of(MATERIAL.names[20:110], y, errors, groups), [])
    predict = partial(trained.predicted_from, trained.gebv)
    np.testing.assert_allclose(predict(y[None])[0], trained.gebv.values, atol=1e-6)

    exposures, cohorts = np.eye(3)[places // 40], 0.3 * (places[:, None] // 30 == np.arange(4))
    centre = np.eye(n) - 1 / n
    dense = exposures @ exposures.T * (centre @ k[np.ix_(places, places)] @ centre) + cohorts @ cohorts.T
    weights = predict(np.eye(n)).T
    expected = np.vecdot(weights @ (dense - np.diag(dense.diagonal())), weights)
    shared = SharedErrors(exposures, partial(predictor.kinship_times, places), cohorts)
    pev, reliability = trained.gebv.table()["pev", "reliability"].to_numpy().T
    np.testing.assert_allclose(shared.added_pev(predict, pev, reliability), expected.clip(min=0), atol=1e-6)

    monkeypatch.setattr(shared_errors, "MAX_EXACT_CELLS", 0)
    monkeypatch.setattr(shared_errors, "N_SAMPLED", 60)
    assert shared.added_pev(predict, pev, reliability).mean() == pytest.approx(expected.mean(), rel=0.25)


def test_families_grown_at_one_site_get_honest_errors_and_accuracy():
    """Eight families are grown at each of five sites, and their responses vary as much as their merits."""
    rng, family = np.random.default_rng(1), np.arange(400) // 10
    k, site = (np.eye(400) + (family[:, None] == family)) / 2, np.eye(5)[family % 5]
    merit, response = rng.normal(size=(2, 300, 400)) @ np.linalg.cholesky(k).T
    y = merit + response + rng.normal(size=merit.shape)
    weights = np.linalg.solve(k + 2 * np.eye(400), k)
    pev = (k - k @ weights).diagonal()
    shared = SharedErrors(site, lambda rows: rows @ k, np.zeros((400, 0)))
    squared = np.mean((y @ weights - merit) ** 2)
    assert squared / pev.mean() > 1.25
    assert squared / (pev + shared.added_pev(lambda v: v @ weights, pev, 1 - pev)).mean() == pytest.approx(
        1, abs=0.05
    )

    tested, kept = np.flatnonzero(np.arange(400) % 10 < 2), np.flatnonzero(np.arange(400) % 10 >= 2)
    weights = np.linalg.solve((k + 2 * np.eye(400))[np.ix_(kept, kept)], k[np.ix_(kept, tested)])
    found = shared.covariance_in_fold(lambda v: v @ weights, kept, tested, 32)
    # The merit that is tested is the mean over the five sites, which has a fifth of each response.
    assert found == pytest.approx(0.8 * np.mean(y[:, kept] @ weights * response[:, tested]), rel=0.15)


def test_a_trial_counts_by_the_precision_of_its_mean():
    cells = pl.DataFrame(
        [("a", "T1", "x", "2020", 1), ("a", "T2", "y", "2020", 4), ("b", "T2", "y", "2020", 4)],
        ["accession", "trial", "location", "year", "n_plots"],
        orient="row",
    )
    variances = {"accession:location": 4.0, "residual": 8.0}
    sources = ErrorSources(cells, variances, pl.DataFrame({"accession": ["a", "b"], "0": [0.5, -0.5]}))
    names = pl.Series("accession", ["b", "a"])
    np.testing.assert_allclose(sources.exposures(names), [[0, 2], [2 / 3, 4 / 3]])
    np.testing.assert_allclose(sources.cohorts(names), [[-0.5], [0.5]])


def test_blup_keeps_the_errors_that_its_cohorts_share():
    plots, truth = simulate(Programme(years=2, cohort=60), 3)
    tables = fit(plots, "y ~ trial + off_trend + origin_year + (1|accession)").tables
    blups = tables["blups"].join(truth, "accession", "left", maintain_order="left")
    errors = np.array(tables["cohort_errors"]["errors"].to_list())
    first, second = (
        errors[:, (blups["cohort"] == year).fill_null(False).to_numpy()] for year in (2011, 2012)
    )
    assert np.ptp(first, axis=1).max() < 1e-9
    slope = tables["wald_tests"].filter(term="origin_year")
    means = blups.drop_nulls("cohort").group_by("cohort").agg(pl.first("cohort_mean"))["cohort_mean"]
    statistic = (means[0] - means[1]) ** 2 / np.square(first[:, 0] - second[:, 0]).sum()
    assert statistic == pytest.approx(slope["f_value"].item(), rel=0.02)


def test_the_gain_of_generations_whose_records_were_lost_is_found():
    """Generations overlap, and only the last three of six have records. The best tenth become parents."""
    rng, parents, pool = np.random.default_rng(1), {}, [np.arange(20)] * 2
    truth = list(rng.normal(size=20))
    for _ in range(6):
        first, pairs = len(truth), rng.choice(np.concatenate(pool[-2:]), (10, 2)).repeat(10, axis=0)
        parents |= {f"C{first + i:03}": [f"C{p:03}" for p in pair] for i, pair in enumerate(pairs)}
        truth += list(np.array(truth)[pairs].mean(axis=1) + rng.normal(0, 0.5**0.5, 100))
        pool.append(first + np.argsort(truth[first:])[-10:])
    names, truth, is_recorded = [f"C{i:03}" for i in range(620)], np.array(truth), np.arange(620) >= 320
    phenotypes = phenotypes_of(names[320:], truth[320:] + rng.normal(0, 0.7, 300), np.full(300, 0.49))
    trained = by_relatives(Pedigree(names, parents), names, is_recorded).train(phenotypes, [])
    truth -= truth[320:].mean()
    squared, before = ((found.values - truth) ** 2 for found in (trained.gebv, trained.gebv.fitted))
    assert before.mean() / trained.gebv.fitted.variances[0].mean() > 2
    assert squared.mean() < 0.7 * before.mean()
    assert 0.6 < squared.mean() / trained.gebv.variances[0].mean() < 1.5
    assert trained.mean() == pytest.approx(phenotypes.rows["value"].mean(), abs=0.02)
