"""Distances, relationships and Mantel's test, against their plain definitions."""

import itertools

import numpy as np
import pytest

from warehouse import DataError
from warehouse.analytics.shared.distances.matrices import Distances
from warehouse.analytics.shared.distances.trait_table import Trait, TraitTable
from warehouse.genetics.genotypes import MISSING, Calls
from warehouse.stats.general import smoothing
from warehouse.stats.population import trait_distances
from warehouse.stats.population.distances import MARKER_METRICS, PolyploidError, diploid_ibs, marker_distances
from warehouse.stats.population.mantel import correlation_grid, mantel_test, unit_scaled
from warehouse.stats.population.relationship import relationship_matrix


def plain(p, q):
    both = ~np.isnan(p + q)
    p, q = p[both], q[both]
    x, y = np.r_[p, 1 - p], np.r_[q, 1 - q]
    return {
        "ibs": np.abs(p - q).mean(),
        "nei": -np.log(x @ y / np.sqrt((x @ x) * (y @ y))),
        "jaccard": 1 - p @ q / (p @ p + q @ q - p @ q),
        "rogers": np.sqrt(np.sum((x - y) ** 2) / (2 * len(p))),
        "shared": len(p),
    }


def points(random, n):
    return trait_distances.minkowski(random.normal(size=(n, 3)), 2)


@pytest.mark.parametrize("ploidies", [[1], [2], [4], [6], [1, 2, 3]])
def test_marker_distances_follow_their_definitions(ploidies):
    random = np.random.default_rng(1)
    ploidy = random.choice(ploidies, (90, 1))
    p = random.binomial(ploidy, 0.4, (90, 7)) / ploidy
    p[30:][random.random((60, 7)) < 0.2] = np.nan
    found = marker_distances(np.split(p, 3), MARKER_METRICS)
    for i, j in itertools.permutations(range(7), 2):
        assert {key: found[key][i, j] for key in found} == pytest.approx(plain(p[:, i], p[:, j]))


def test_pairs_with_nothing_in_common_have_no_distance():
    p = np.array([[1, np.nan, 0], [np.nan, 1, 0]])
    found = marker_distances([p], MARKER_METRICS)
    assert all(np.isnan(found[metric][0, 1]) for metric in MARKER_METRICS)
    assert found["ibs"][0, 2] == 1
    assert np.isnan(found["nei"][0, 2])
    notes = []
    assert Distances(["a", "b", "c"], "nei", found["nei"]).complete(notes).accessions == ["c"]
    assert "a, b" in notes[0].text


@pytest.mark.parametrize(("n", "rate"), [(2, 0.3), (37, 0), (38, 0.02), (39, 0.9), (64, 0.1)])
def test_packed_ibs_is_exact(n, rate):
    random = np.random.default_rng(n)
    ploidy = random.choice([1, 2, 2, 2], 3000).astype(np.uint8)
    x = random.binomial(ploidy[:, None], random.random((3000, 1)), (3000, n)).astype(np.uint8)
    x[500:][random.random((2500, n)) < rate] = MISSING  # the first block has no gaps
    blocks = [Calls(x[rows], ploidy[rows]) for rows in np.array_split(np.arange(3000), 7)]
    expected = marker_distances([Calls(x, ploidy).values(np.float64) / ploidy[:, None]], ["ibs"])
    for key, values in diploid_ibs(blocks, n).items():
        np.testing.assert_array_equal(values, expected[key])


def test_packed_ibs_takes_haploid_calls_among_diploid_ones_and_no_polyploids():
    dosage, two = np.array([[1, 1, 2]], np.uint8), np.array([2], np.uint8)
    found = diploid_ibs([Calls(dosage, two, np.array([[1, 2, 2]], np.uint8))], 3)
    assert found["ibs"][0].tolist() == [0, 0.5, 0]
    with pytest.raises(PolyploidError):
        diploid_ibs([Calls(dosage, 2 * two)], 3)


def test_relationships_of_tetraploids():
    x = np.random.default_rng(1).binomial(4, 0.3, (50, 9)).astype(float)
    p = x.mean(axis=1, keepdims=True) / 4
    z, variance = x - 4 * p, 4 * p * (1 - p)
    for standardized, expected in ((False, z.T @ z / variance.sum()), (True, z.T @ (z / variance) / 50)):
        blocks = [(block.copy(), np.full(25, 4, np.uint8)) for block in np.split(x, 2)]
        np.testing.assert_allclose(relationship_matrix(blocks, standardized=standardized), expected)


def test_mahalanobis_refuses_a_trait_that_follows_from_others():
    values = np.random.default_rng(1).normal(size=(20, 2))
    with pytest.raises(DataError, match="3 traits in the 20"):
        trait_distances.mahalanobis(np.column_stack([values, values.sum(axis=1)]))


def test_great_circles():
    km = smoothing.great_circle(np.array([0, 90, 0, 0]), np.array([179.5, 0, -179.5, -0.5]))
    assert km[0] == pytest.approx(np.array([0, 90, 1, 180]) * 111.19508)


@pytest.mark.parametrize(
    ("levels", "phenotype", "codes"),
    [((), "value", [0, 1, 2]), (("1", "3", "5", "9"), "value", [0, 1, 3]), ((), "blup", [1, 3, 9])],
)
def test_ordinal_scores_count_by_their_place(levels, phenotype, codes):
    table = TraitTable(list("abc"), [Trait("t", "ordinal", phenotype, levels)], np.array([[1.0], [3], [9]]))
    assert table.coded().ravel().tolist() == codes


def test_each_cell_of_the_grid_is_a_permuted_correlation():
    random = np.random.default_rng(1)
    x, y, pairs = points(random, 70), points(random, 70), np.triu_indices(70, 1)
    orders = random.permuted(np.tile(np.arange(70), (2, 3, 1)), axis=2)
    grid = correlation_grid(unit_scaled(x, False), unit_scaled(y, False), *orders)
    for i, j in np.ndindex(3, 3):
        order = orders[0, i][np.argsort(orders[1, j])]
        assert grid[i, j] == pytest.approx(np.corrcoef(x[np.ix_(order, order)][pairs], y[pairs])[0, 1])


def test_mantel_p_values_scatter_round_the_exact_one_as_independent_permutations_would():
    random = np.random.default_rng(3)
    x, y = (unit_scaled(points(random, 6), False) for _ in range(2))
    every = np.array([np.sum(x[np.ix_(o, o)] * y) for o in itertools.permutations(range(6))])
    exact = np.mean(every >= every[0] - 1e-9)
    hits = np.array([mantel_test(x, y, 90, seed, ranks=False).p_value * 91 - 1 for seed in range(200)])
    variance = 90 * exact * (1 - exact)
    # Three standard errors of a mean and of a variance, of 200.
    assert hits.mean() == pytest.approx(90 * exact, abs=3 * np.sqrt(variance / 200))
    assert hits.var() == pytest.approx(variance, rel=0.3)
