"""Relationship matrices against their plain definitions."""

import numpy as np
import pytest

from warehouse.errors import DataError
from warehouse.stats.mixed.engine.covariances import genomic
from warehouse.stats.mixed.engine.covariances.field import Field
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.single_step import SingleStep


def random_parents(rng, size=60):
    """Some accessions have one known parent or none, and some are selfed."""
    return {
        str(i): [str(p) for p in rng.integers(max(0, i - 9), i, rng.choice([0, 1, 2, 2, 2]))]
        for i in range(1, size)
    }


def dropped_genes(parents, ploidy, rng, n_loci=20_000):
    """Estimate A from how often the alleles of simulated loci are identical by descent."""
    alleles = []
    for name in map(str, range(len(parents) + 1)):
        gametes = [rng.permuted(alleles[int(p)], axis=0)[: ploidy // 2] for p in parents.get(name, ())]
        new = len(alleles) * ploidy + np.arange(ploidy - len(gametes) * ploidy // 2)
        alleles.append(np.vstack([*gametes, np.repeat(new[:, None], n_loci, axis=1)]))
    return np.array([[(a[:, None] == b).sum() for b in alleles] for a in alleles]) / ploidy / n_loci


def assert_precision_inverts(relationship, matrix):
    (rows, columns, values), log_det = relationship.precision
    assert (rows <= columns).all()
    inverse = np.zeros_like(matrix)
    inverse[rows, columns] = inverse[columns, rows] = values
    np.testing.assert_allclose(inverse @ matrix, np.eye(len(matrix)), atol=1e-4)
    assert log_det == pytest.approx(-np.linalg.slogdet(matrix)[1], abs=1e-3)
    np.testing.assert_allclose(relationship.times(np.eye(len(matrix))), matrix, atol=1e-9)
    np.testing.assert_allclose(relationship.diagonal, matrix.diagonal())


@pytest.mark.parametrize("ploidy", [2, 4, 6])
def test_pedigree_relationships_are_those_of_dropped_genes(ploidy):
    rng = np.random.default_rng(ploidy)
    parents = random_parents(rng, 16) | {"14": ["13", "13"], "15": ["14", "14"]}
    order = rng.permutation(16)
    pedigree = Pedigree(map(str, order), parents, ploidy)
    matrix = pedigree.among(np.arange(16))
    # The sampling error of 20,000 loci is under 0.005.
    np.testing.assert_allclose(matrix, dropped_genes(parents, ploidy, rng)[np.ix_(order, order)], atol=0.02)
    assert_precision_inverts(pedigree, matrix)


def test_ancestors_follow_the_given_accessions():
    pedigree = Pedigree(["self", "alone"], {"self": ["f1", "f1"], "f1": ["a", "b"], "other": ["a"]})
    assert pedigree.names == ["self", "alone", "f1", "a", "b"]
    assert pedigree.inbreeding.tolist() == [0.5, 0, 0, 0, 0]


def test_a_cycle_is_named():
    with pytest.raises(DataError, match=r": (ann|bo|cy)(, (ann|bo|cy)){3}\."):
        Pedigree(["child"], {"child": ["ann"], "ann": ["bo", "founder"], "bo": ["cy"], "cy": ["ann"]})
    with pytest.raises(DataError, match="even ploidy"):
        Pedigree(["banana"], {}, ploidy=3)


def test_single_step_relationships_follow_legarra():
    rng = np.random.default_rng(0)
    pedigree, genotyped = Pedigree(map(str, range(60)), random_parents(rng)), rng.permutation(60)[:25]
    features = genomic.additive_features(rng.integers(3, size=(25, 15)) * 1.0, 2)
    single_step = SingleStep(pedigree, genotyped, features @ features.T)
    a, h = pedigree.among(np.arange(60)), single_step.rows(np.arange(60))
    among = np.ix_(genotyped, genotyped)
    assert (h[among].mean(), h[among].trace()) == pytest.approx((a[among].mean(), a[among].trace()))
    assert np.corrcoef((h[among] - 0.05 * a[among]).ravel(), (features @ features.T).ravel())[0, 1] > 1 - 1e-9
    regression = np.linalg.solve(a[among], a[genotyped])
    assert_precision_inverts(single_step, a + regression.T @ (h[among] - a[among]) @ regression)


def test_fields_are_autoregressive_across_empty_places():
    rows, cols, grids = np.array([[3, 4, 6, 6, 1, 1, 9], [1, 2, 2, 4, 5, 8, 9], [0, 0, 0, 0, 1, 1, 2]])
    field = Field(rows, cols, grids, grids).started(np.random.default_rng(0))
    by_row, by_col = np.tanh(field.values).reshape(2, 3)[:, grids]
    expected = by_row ** np.abs(rows[:, None] - rows) * by_col ** np.abs(cols[:, None] - cols)
    matrix = field.rows(np.arange(field.size))
    np.testing.assert_allclose(
        matrix[np.ix_(field.levels, field.levels)], expected * (grids[:, None] == grids)
    )
    assert field.n_parameters == 3
    assert_precision_inverts(field, matrix)


@pytest.mark.parametrize("ploidy", [2, 4, 6])
def test_marker_relationships_are_orthogonal_in_equilibrium(ploidy):
    rng = np.random.default_rng(0)
    dosages = rng.binomial(ploidy, rng.uniform(0, 1, 300), (1000, 300)) * 1.0
    dosages[0, :100] = np.nan
    additive, dominance = (
        genomic.additive_features(dosages, ploidy),
        genomic.dominance_features(dosages, ploidy),
    )
    assert [np.square(features).sum() / 1000 for features in (additive, dominance)] == pytest.approx(
        [1, 1], abs=0.02
    )
    assert abs(np.vdot(additive, dominance)) / 1000 < 0.01
    dosages[1] = ploidy * (dosages[1] > ploidy * rng.random(300))
    assert genomic.genomic_inbreeding(dosages, ploidy)[1] == pytest.approx(1, abs=0.25)
