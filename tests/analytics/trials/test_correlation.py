"""`correlation`: its numbers against R's cor.test, and the values that it takes."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.analytics.panels import write_values
from tests.analytics.trials.test_anova import balanced, field
from tests.support import r_script
from warehouse.analytics.trials.correlation.plots import correlogram
from warehouse.errors import DataError
from warehouse.stats.general.correlation import correlate

R = (
    "d <- read.csv(commandArgs(TRUE))[-1]; rows <- t(combn(ncol(d), 2, function(k) { "
    "own <- na.omit(d[k]); x <- own[[1]]; y <- own[[2]]; p <- cor.test(x, y); "
    "s <- suppressWarnings(cor.test(x, y, method = 'spearman', exact = length(x) < 10)); "
    "c(length(x), p$estimate, p$p.value, s$estimate, s$p.value) })); "
    "write.table(cbind(rows, p.adjust(rows[, 3], 'BH'), p.adjust(rows[, 5], 'BH')), "
    "row.names = FALSE, col.names = FALSE)"
)
COLUMNS = ["n", "pearson", "pearson_p", "spearman", "spearman_p", "pearson_fdr", "spearman_fdr"]


def run(warehouse, **options):
    return warehouse.run("correlation", plots=False, **options)


def test_a_table_with_gaps_and_ties_matches_cor_test(wh, tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(7, 60)) + np.outer([2, -2, 1, 0, 1, -1, 1], rng.normal(size=60))
    values[2] = values[2].round()
    values[:4, 9:][rng.random((4, 51)) < 0.2] = np.nan
    values[4, 4:], values[5, 7:], values[6, 9:] = np.nan, np.nan, np.nan
    path = write_values(tmp_path / "values.csv", **{f"t{i}": row for i, row in enumerate(values)})
    wh.load(path)
    ours = wh.run("correlation", phenotype="blue").sort("trait_1", "trait_2")
    assert_allclose(ours.select(COLUMNS), np.loadtxt(r_script("stats", R, path).splitlines()), 1e-9, 1e-14)
    assert set(ours["phenotype_1"]) == {"value"}
    assert (wh.path / "plots/correlation/default.traits.png").exists()


def test_constant_and_short_pairs_have_no_number():
    nan = np.nan
    found = correlate(np.array([[1, 2, 4, 3], [0.1 + 0.2, 0.3, 0.3, nan], [1, 2, nan, nan], [nan] * 4]))
    assert found.n.tolist() == [3, 2, 0, 2, 0, 0]
    assert np.isnan([found.pearson, found.pearson_p, found.spearman, found.spearman_p]).all()


def test_three_tied_accessions_are_never_significant_by_rank():
    found = correlate(np.array([[1.0, 1, 2], [0.1 + 0.2, 0.3, 5]]))
    assert [found.spearman[0], found.spearman_p[0]] == pytest.approx([1, 1 / 3])


@pytest.fixture(scope="module")
def trials(new_warehouse, tmp_path_factory):
    """Three trials with missing plots, a fourth that shares nothing, and a constant trait."""
    plots = pl.concat([field(balanced(1)), field(balanced(2)[:1], "D", "H")])
    z = np.append(balanced(3), balanced(4)[0])
    plots = plots.with_columns(z=pl.col("y") + z).gather(np.flatnonzero(np.arange(160) % 7))
    path = tmp_path_factory.mktemp("trials") / "plots.csv"
    plots.with_columns(flat=1.5).write_csv(path)
    warehouse = new_warehouse()
    warehouse.load(path, numeric=["flat"])
    return warehouse, plots


def pearson(rows, on, first, second, value):
    wide = rows.pivot(on, index="accession", values=value, aggregate_function="mean")
    return pytest.approx(np.corrcoef(wide.select(first, second).drop_nulls().to_numpy().T)[0, 1])


def test_default_takes_blups_for_traits_and_blues_for_environments(trials):
    warehouse, _ = trials
    ours = run(warehouse)
    blups = warehouse.sql("from blups")
    assert ours.filter(kind="traits").select("phenotype_1", "n", "pearson").rows() == [
        ("blup", 20, pearson(blups, "trait", "y", "z", "blup"))
    ]
    blues = warehouse.sql("from blues where trait = 'z' and environment is not null")
    own = ours.filter(kind="environments", trait_1="z").select("environment_1", "environment_2", "pearson")
    assert own.rows() == [(a, b, pearson(blues, "environment", a, b, "blue")) for a, b in ("AB", "AC", "BC")]
    assert "flat" in warehouse.notes.of("trait_left_out")
    assert "3 of 6" in warehouse.notes.of("pairs_left_out")
    assert set(warehouse.status().filter(kind="result")["state"]) == {"fresh"}


def test_raw_means_of_chosen_accessions(trials):
    warehouse, plots = trials
    names = [f"G{number}" for number in range(6)]
    options = {"phenotype": "mean", "accessions": names, "between": "environments", "environment": "A"}
    ours = run(warehouse, name="means", **options)
    assert warehouse.notes.of("environment_ignored")
    chosen = plots.filter(pl.col("accession").is_in(names))
    assert ours.filter(trait_1="y").select("n", "pearson").row(0) == (
        6,
        pearson(chosen, "trial", "A", "B", "y"),
    )
    assert ours.filter(trait_1="flat")["problem"].str.contains("constant").to_list() == [True] * 3


def test_traits_in_one_environment(trials):
    warehouse, plots = trials
    ours = run(warehouse, name="one", phenotype="mean", environment="D", trait=["y", "z"])
    own = plots.filter(trial="D").unpivot(["y", "z"], index="accession")
    assert ours.select("environment_1", "pearson").rows() == [
        ("D", pearson(own, "variable", "y", "z", "value"))
    ]


def test_one_trait_alone_is_refused(trials):
    with pytest.raises(DataError, match="nothing to correlate"):
        run(trials[0], name="alone", trait="y", between="traits")


def test_a_large_correlogram_marks_the_significant_pairs():
    names = [f"t{i:02}" for i in range(16)]
    pairs = pl.DataFrame({"trait_1": names[:-1], "trait_2": names[1:], "kind": "traits"}).with_columns(
        **dict.fromkeys(["phenotype_1", "phenotype_2"], pl.lit("blup")),
        **dict.fromkeys(["pearson", "spearman", "spearman_fdr"], 0.5),
        pearson_fdr=pl.Series([0.01] * 3 + [0.5] * 12),
        environment_1=None,
    )
    assert len(correlogram(pairs, "trait", "Traits").axes[0].collections[-1].get_offsets()) == 3
