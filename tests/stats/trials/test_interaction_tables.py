"""Joint regression, imputation and the search for a core, against planted truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from warehouse.stats.trials import joint_regression as regression
from warehouse.stats.trials import two_way
from warehouse.stats.trials.complete_block import find_core


def cells_of(table):
    accession, environment = np.nonzero(~np.isnan(table))
    return regression.Cells(accession, environment, table[accession, environment])


def cohorts(rng, noise):
    """Later cohorts are better and steeper, and grew only in the later environments."""
    index = rng.permutation(np.linspace(-4, 4, 16))
    slopes = np.linspace(0.5, 1.5, 120)
    table = np.linspace(8, 14, 120)[:, None] + np.outer(slopes, index) + rng.normal(0, noise, (120, 16))
    first = np.arange(120)[:, None] // 24 * 2
    return np.where((np.arange(16) >= first) & (np.arange(16) < first + 8), table, np.nan), slopes, index


def joint_fit(table):
    cells = cells_of(table)
    index = regression.joint_index(cells, regression.additive_index(cells))
    return cells, index, regression.fit_lines(cells, index)


@pytest.mark.parametrize("seed", range(5))
def test_planted_slopes_are_recovered_whoever_grew_where(seed):
    table, slopes, planted = cohorts(np.random.default_rng(seed), 0)
    cells, index, lines = joint_fit(table)
    scale = np.average(slopes, weights=lines.spread)
    assert_allclose(lines.slope, slopes / scale, atol=1e-6)
    assert_allclose(index, planted * scale, atol=1e-5)
    additive = regression.fit_lines(cells, regression.additive_index(cells))
    assert np.abs(additive.slope - slopes / scale).max() > 0.1


def test_intervals_of_slopes_cover_the_truth():
    covered = []
    for seed in range(40):
        table, slopes, _ = cohorts(np.random.default_rng(seed), 0.6)
        cells, index, lines = joint_fit(table)
        variance = lines.squares / 6 / lines.spread + regression.variance_from_index(cells, index, lines)
        error = lines.slope - slopes / np.average(slopes, weights=lines.spread)
        covered.append(np.abs(error) < stats.t.ppf(0.975, 6) * np.sqrt(variance))
    assert 0.94 < np.mean(covered) < 0.98


def test_no_joint_index_when_one_environment_joins_two_sets():
    table = np.arange(7.0) + np.random.default_rng(0).normal(0, 0.3, (20, 7))
    table[:10, 4:] = table[10:, :3] = np.nan
    cells = cells_of(table)
    assert regression.joint_index(cells, regression.additive_index(cells)) is None


def test_shukla_variances_are_unbiased_with_holes():
    rng, planted, found = np.random.default_rng(1), np.linspace(0.5, 3, 10), []
    for _ in range(400):
        table = rng.normal(0, 5, 30) + rng.normal(size=(10, 30)) * np.sqrt(planted)[:, None]
        table[rng.integers(0, 10, 60), np.arange(60) % 30] = np.nan
        cells = cells_of(table)
        found.append(regression.interaction_variances(cells, regression.additive_index(cells))[1])
    assert_allclose(np.mean(found, axis=0), planted, rtol=0.08)  # the mean's own error is about 2%


def two_axes(rng, shape):
    main = rng.normal(size=(shape[0], 1)) + rng.normal(20, 5, shape[1])
    return main + rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))


@pytest.mark.parametrize("seed", range(5))
def test_imputation_restores_planted_axes_and_keeps_the_rest(seed):
    rng = np.random.default_rng(seed)
    truth = two_axes(rng, (40, 12))
    holes = np.zeros(truth.shape, bool)
    holes[np.arange(40), rng.integers(0, 12, 40)] = True
    assert_allclose(two_way.impute(np.where(holes, np.nan, truth), 2), truth, atol=1e-5)
    noisy = np.where(holes, np.nan, truth + rng.normal(0, 0.3, truth.shape))
    with_axes, without = (two_way.impute(noisy, n) for n in (2, 0))
    assert_array_equal(with_axes[~holes], noisy[~holes])
    assert np.std((with_axes - truth)[holes]) < np.std((without - truth)[holes]) / 2


@pytest.mark.parametrize("shape", [(4, 4), (5, 4), (6, 8), (30, 4), (100, 5)])
def test_imputed_noise_stays_in_range(shape):
    for seed in range(6):
        table = np.random.default_rng(seed).normal(size=shape)
        rows = np.arange(0, shape[0], 2)
        table[rows, rows // 2 % shape[1]] = np.nan
        assert np.abs(two_way.impute(table, 2)).max() <= 2 * np.nanmax(np.abs(table))


@pytest.mark.parametrize("centre", [two_way.interaction, lambda table: table - table.mean(axis=0)])
def test_signs_do_not_depend_on_order(centre):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table, rows, columns = two_axes(rng, (9, 6)), rng.permutation(9), rng.permutation(6)
        first, second = (two_way.decompose(centre(t), 1) for t in (table, table[rows][:, columns]))
        assert_allclose(first.scores(0.5)[0][rows, :2], second.scores(0.5)[0][:, :2], atol=1e-9)


def test_the_core_is_the_planted_block_and_not_the_checks():
    rng = np.random.default_rng(2)
    grown = rng.random((600, 40)) < 0.03
    grown[:5] = True
    grown[100:160, 10:18] = True
    grown[np.arange(100, 160), 10 + np.arange(60) % 8] = False
    core = find_core(grown, 0.75, 5, 3)
    assert list(core.accessions) == [*range(5), *range(100, 160)]
    assert list(core.environments) == list(range(10, 18))


@pytest.mark.parametrize("coverage", [0.55, 0.7, 0.75, 1])
def test_every_row_and_column_of_a_core_is_filled_as_asked(coverage):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        grown = rng.random((60, 10)) < rng.uniform(0.3, 1, 10)
        core = find_core(grown, coverage, 5, 3)
        block = grown[np.ix_(core.accessions, core.environments)]
        assert min(block.mean(axis=0).min(), block.mean(axis=1).min()) >= coverage
        assert block.shape[0] >= 5 and block.shape[1] >= 3


def test_trials_of_new_accessions_have_no_core():
    assert find_core(np.repeat(np.eye(6, dtype=bool), 10, axis=0), 0.75, 5, 3) is None
