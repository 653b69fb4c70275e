"""Planted truths for missing calls, unequal trials, small groups and tests of pure noise."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.analytics.markers.test_curation import dataset, founders
from tests.analytics.panels import names, write_panel
from tests.support import write
from warehouse.analytics.diversity.diversity import analysis as indices
from warehouse.analytics.diversity.pca import analysis as pca
from warehouse.analytics.shared.distances.trait_table import Trait, TraitTable
from warehouse.stats.genes.expression import group_differences
from warehouse.stats.population.relationship import relationship_matrix
from warehouse.stats.trials import two_way


@pytest.fixture(scope="module")
def gapped():
    """Two populations of 40. The first accession has two copies, which lack the same half of the calls."""
    rng = np.random.default_rng(0)
    x = np.c_[founders(rng, 4000, 40), founders(rng, 4000, 40)]
    x[:, 1:3] = np.where(rng.random((4000, 1)) < 0.5, np.nan, x[:, [0]])
    return x


@pytest.mark.parametrize("standardized", [False, True])
def test_a_relationship_matrix_with_missing_calls_is_fit_for_mixed_models(gapped, standardized):
    x = gapped[np.nanstd(gapped, axis=1) > 0][:50].astype(np.float32)
    x[np.random.default_rng(1).random(x.shape) < 0.2] = np.nan
    kinship = relationship_matrix([(x, np.full(len(x), 2, np.uint8))], standardized=standardized)
    assert np.linalg.eigvalsh(kinship).min() > -1e-5


def test_missing_calls_move_neither_scores_nor_indices(gapped):
    found = pca.compute(pca.Options(), "", pca.Inputs(dataset(gapped), None, []))
    scores = found.tables["pca_scores"].filter(component=1)["score"]
    assert scores[1] == pytest.approx(scores[0], rel=0.08)
    found = indices.compute(indices.Options(), "", indices.Inputs(None, dataset(gapped), None, []))
    shannon = found.tables["accession_indices"]["shannon"]
    assert shannon[1] == pytest.approx(shannon[0], abs=0.05)  # half of the calls would take off ln 2


def trials(path, second):
    """Accessions alternate between 10 and 20. The second trial adds 100, and has those of `second`."""
    rng = np.random.default_rng(1)
    rows = [
        (trial, names(24)[i], rep, level + 10 + 10 * (i % 2) + rng.normal(0, 0.1))
        for trial, level, grown in (("T1", 0, range(12)), ("T2", 100, second))
        for i in grown
        for rep in (1, 2)
    ]
    return write(path, pl.DataFrame(rows, ["trial", "accession", "rep", "yield"], orient="row").write_csv())


def test_differences_between_trials_are_not_diversity(wh, tmp_path):
    wh.load(trials(tmp_path / "t.csv", range(8, 24)))
    wh.run("diversity", plots=False)
    row = wh.sql("from diversity_indices").row(0, named=True)
    assert (row["richness"], row["shannon"]) == (2, pytest.approx(np.log(2)))


@pytest.mark.parametrize(("second", "means"), [(range(8, 24), [60, 70]), (range(12, 24), [-5, 5])])
def test_cluster_means_are_in_trait_units_only_on_a_common_scale(wh, tmp_path, second, means):
    wh.load(trials(tmp_path / "t.csv", second))
    wh.run("cluster", plots=False)
    assert wh.sql("from clusters order by accession")["cluster"].to_list() == [1, 2] * 12
    assert wh.sql("from cluster_profiles order by cluster")["mean"].to_list() == pytest.approx(means, abs=0.2)


def test_fst_finds_alleles_fixed_in_a_small_group_and_does_not_test_marker_clusters(wh, tmp_path):
    x = founders(np.random.default_rng(2), 60, 125)
    x[0] = 2 * (np.arange(125) < 5)
    write_panel(tmp_path / "g.vcf", x)
    groups = pl.DataFrame({"accession": names(125), "country": ["PER"] * 5 + ["BRA"] * 120})
    wh.load(tmp_path / "g.vcf", write(tmp_path / "p.csv", groups.write_csv()))
    wh.run("fst", by="country", permutations=19, plots=False)
    assert wh.sql("from informative_snps")["is_fixed"].to_list() == [True]
    assert wh.sql("from amova")["p_value"].count() == 1
    wh.run("fst", by="cluster", plots=False)
    assert wh.sql("from amova")["p_value"].count() == 0


@pytest.mark.parametrize(
    ("shape", "share_missing"), [((6, 3), 0), ((20, 6), 0), ((80, 12), 0), ((20, 8), 0.15)]
)
def test_an_ammi_axis_of_pure_noise_passes_at_the_nominal_rate(shape, share_missing):
    rng, p_values = np.random.default_rng(3), []
    for _ in range(1000):
        holes = rng.permutation(np.prod(shape)).reshape(shape) < share_missing * np.prod(shape)
        mean_square, df = two_way.axis_statistic(np.where(holes, np.nan, rng.normal(size=shape)), 0, 2)
        p_values.append(stats.f.sf(mean_square / (rng.chisquare(200) / 200), df, 200))
    rate = np.mean(np.array(p_values) < 0.05)
    assert rate < 0.07 and (share_missing or rate > 0.03)  # with holes the test is cautious


def test_tissues_without_expression_do_not_embolden_the_test_of_others():
    values = np.c_[np.random.default_rng(4).normal(8, 1, (4000, 6)), np.zeros((4000, 18))]
    found = group_differences(values, np.arange(24) // 3)
    assert np.mean(found.pair_p[:, 0] < 0.05) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("is_inbred", [False, True])
def test_the_unbiased_simpson_index_does_not_depend_on_group_size(is_inbred):
    rng = np.random.default_rng(5)
    x = 2 * founders(rng, 20_000, 63, 1) if is_inbred else founders(rng, 20_000, 63)
    groups = pl.DataFrame({"accession": names(63), "group": ["small"] * 3 + ["large"] * 60})
    classes = np.arange(63.0)[:, np.newaxis] % 3
    traits = TraitTable(names(63), [Trait("colour", "categorical", "value", ("a", "b", "c"))], classes)
    inputs = indices.Inputs(traits, dataset(x), groups, [])
    rows = indices.compute(indices.Options(by="origin"), "", inputs).tables["diversity_indices"]
    rows = rows.filter(sense="classes").drop_nulls("group_name").sort("group_name")
    large, small = rows.filter(source="markers").to_dicts()
    assert small["simpson"] < 0.87 * large["simpson"]
    expected = 2 * (0.25 - 0.8**2 / 12)  # 2pq, for p uniform from 0.1 to 0.9
    assert [large["unbiased_simpson"], small["unbiased_simpson"]] == pytest.approx([expected] * 2, rel=0.02)
    assert rows.filter(source="traits")["unbiased_simpson"].to_list() == pytest.approx([40 / 59, 1])


def test_blues_that_cannot_be_estimated_give_one_warning_for_all_traits(wh, tmp_path):
    rows = pl.read_csv(trials(tmp_path / "t.csv", range(12, 20))).with_columns(height=2 * pl.col("yield"))
    wh.load(write(tmp_path / "t.csv", rows.write_csv()))
    wh.run("diversity", plots=False)
    (text,) = {note.text for note in wh.notes.records if note.code == "no_estimable_blue" and not note.source}
    assert "8 accessions" in text and "1 other trait" in text
