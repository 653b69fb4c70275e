"""`gwas` on BLUEs, means, single environments and classes."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.analytics.panels import names, write_panel
from tests.support import r_script, write
from warehouse import DataError, UsageError
from warehouse.analytics.shared.values import ValueOptions, read_values
from warehouse.stats.general.p_values import normal_neg_log10_p

N = 120
DOSAGES = dense.structured_panel(np.random.default_rng(3), N, 150)
COATS = np.where(DOSAGES[20] > 0, "red", np.where(np.arange(N) % 2, "cream", "black")).astype(object)
COATS[np.flatnonzero(COATS == "black")[-3:]] = "mottled"


@pytest.fixture(scope="module")
def plots():
    """m70 acts in Kano alone. Zaria lacks half of the accessions, and Jos has three."""
    rng, rows = np.random.default_rng(4), []
    genetic = dense.polygenic_trait(rng, DOSAGES, 0.5)
    for trial, size, level in (("Kano", N, 10), ("Zaria", N // 2, 30), ("Jos", 3, 20)):
        for index, name in enumerate(names(size)):
            for rep in range(1, 5 if index % 3 == 0 else 2):
                value = level + genetic[index] + rng.normal() + 2 * (trial == "Kano") * DOSAGES[70, index]
                coat = {(0, 1): "purple", (3, 2): COATS[3].upper()}.get((index, rep), COATS[index])
                rows.append((trial, rep, name, value, "purple" if (index, trial) == (4, "Kano") else coat))
    return pl.DataFrame(rows, ["trial", "rep", "accession", "grain", "coat"], orient="row")


@pytest.fixture(scope="module")
def loaded(new_warehouse, plots, tmp_path_factory):
    folder, warehouse = tmp_path_factory.mktemp("files"), new_warehouse()
    warehouse.load(write_panel(folder / "g.vcf", DOSAGES))
    warehouse.load(write(folder / "p.csv", plots.write_csv()), categorical="coat")
    return warehouse


def scanned(warehouse, name, **options):
    """The values that entered a scan."""
    warehouse.run("gwas", **{"trait": "grain", "name": name, "plots": False} | options)
    return warehouse.sql(f"from gwas_phenotypes where name = '{name}' order by accession")


def test_each_environment_has_a_result_beside_the_overall_one(loaded):
    scanned(loaded, "each")
    results = loaded.run("gwas", trait="grain", each_environment=True, name="each", plots=False)
    current = loaded.sql("select trait, phenotype, n_accessions from gwas_summary where name = 'each'")
    assert sorted(current.rows())[1:] == [("grain@Kano", "blue", N), ("grain@Zaria", "blue", N // 2)]
    assert "grain" in current["trait"]
    assert "Jos" in loaded.notes.of("environments_not_scanned")
    at_locus = dict(results.filter(variant="m70").select("trait", "neg_log10_p").rows())
    assert at_locus["grain@Kano"] > 8
    assert at_locus["grain@Zaria"] < 3
    assert "stale" not in loaded.status()["state"]


@pytest.mark.parametrize(("environment", "where"), [(None, "is null"), ("kano", "= 'Kano'")])
def test_blues_enter_with_their_weights(loaded, environment, where):
    name = f"blue-{environment}"
    used = scanned(loaded, name, phenotype="blue", environment=environment, weighted=True)
    blues = loaded.sql(f"from blues where environment {where} order by accession")
    weights = loaded.sql(f"from gwas_weights where name = '{name}' order by accession")
    assert used["value"].equals(blues["blue"])
    difference = loaded.sql(f"select mean_difference_variance from blue_summary where environment {where}")
    own = 1 / blues["weight"]
    assert_allclose(weights["error_variance"], own / own.mean() * difference.item() / 2)
    assert_allclose((1 / weights["weight"]).mean(), 1)


def test_deregressed_blups_have_the_error_that_their_reliability_implies(loaded):
    scanned(loaded, "deregressed", weighted=True)
    variance = loaded.sql("select variance from variance_components where term = 'accession'").item()
    rows = loaded.sql("from (from gwas_weights where name = 'deregressed') join blups using (accession)")
    stretch = rows["deregressed"] / rows["blup"] - 1
    assert_allclose(rows["error_variance"], rows["pev"] + variance * rows["reliability"] * stretch**2)


def test_one_environment_s_blups_match_a_fit_to_its_plots(loaded, plots, wh, tmp_path):
    wh.load(write(tmp_path / "p.csv", plots.filter(trial="Kano").write_csv()))
    direct = wh.run("blup", trait="grain", plots=False).sort("accession")
    for kind in ("blup", "deregressed"):
        used = scanned(loaded, f"kano-{kind}", phenotype=kind, environment="Kano")
        # Two stages estimate the error within accessions alone, and one stage also between them.
        assert_allclose(used["value"], direct[kind], atol=0.05 * direct[kind].std())


def test_raw_means_warn_only_across_unlike_trials(loaded, plots):
    loaded.notes.clear()
    used = scanned(loaded, "zaria", trait="grain@zaria", phenotype="mean", weighted=True)
    own = plots.filter(trial="Zaria").group_by("accession").agg(pl.mean("grain"), pl.len()).sort("accession")
    assert_allclose(used["value"], own["grain"])
    errors = loaded.sql("from gwas_weights where name = 'zaria' order by accession")["error_variance"]
    assert_allclose(errors * own["len"], 1, atol=0.3)  # the planted variance, from 60 degrees of freedom
    assert not loaded.notes.of("unbalanced_means")
    scanned(loaded, "raw", phenotype="mean")
    assert "3" in loaded.notes.of("unbalanced_means")


@pytest.fixture(scope="module")
def classes(loaded):
    return loaded.run("gwas", trait="Coat", loco=False, plots=False)


def test_each_common_class_is_scanned_against_the_rest(loaded, classes):
    assert set(classes["trait"]) == {"coat=black", "coat=cream", "coat=red"}
    assert classes.filter(trait="coat=red").sort("p_value")["variant"][0] == "m20"
    used = loaded.sql("from gwas_phenotypes where trait = 'coat=red' order by accession")
    assert used["accession"].to_list() == [name for name in names(N) if name != "A004"]
    assert_allclose(used["value"], np.delete(COATS == "red", 4).astype(float))
    for code, fact in {
        "no_majority_class": "A004",
        "majority_class_used": "1",
        "rare_classes": "(3)",
    }.items():
        assert fact in loaded.notes.of(code)


def test_a_class_matches_gaston_on_its_coding(classes, tmp_path):
    dosages, y = np.delete(DOSAGES, 4, axis=1), np.delete(COATS == "red", 4)
    ours = classes.filter(trait="coat=red")
    np.savetxt(tmp_path / "x", np.c_[y, dosages[[int(name[1:]) for name in ours["variant"]]].T])
    code = (
        "d <- unname(as.matrix(read.table(commandArgs(TRUE)))); x <- as.bed.matrix(d[, -1]); "
        'x@snps$chr <- 1; standardize(x) <- "p"; k <- GRM(x, autosome.only = FALSE); '
        'cat(-log10(association.test(x, d[, 1], method = "lmm", test = "score", K = k, verbose = F)$p))'
    )
    theirs = np.array(r_script("gaston", code, tmp_path / "x").split(), float)
    assert_allclose(normal_neg_log10_p((ours["effect"] / ours["se"]).to_numpy()), theirs, atol=0.02)
    weak = theirs < 1.3
    assert_allclose(ours["neg_log10_p"].to_numpy()[weak], theirs[weak], atol=0.02)
    assert (ours["neg_log10_p"].to_numpy() < theirs + 0.02).all()


def test_a_class_is_drawn_explained_exported_and_refreshed(loaded, classes, copy_of, tmp_path):
    warehouse = copy_of(loaded)
    assert "saddlepoint" in str(warehouse.explain("gwas coat=red"))
    warehouse.export("gwas", tmp_path / "red.tsv", trait="coat=red")
    assert "coat=red" in (tmp_path / "red.tsv-meta.yaml").read_text()
    warehouse.run("gwas", trait="coat=RED", loco=False)
    assert len(list((warehouse.path / "plots/gwas").glob("coat-red*.png"))) == 2
    warehouse.load(write(tmp_path / "more.csv", f"trial,accession,coat\nIfe,A004,{COATS[4]}\nIfe,A005,\n"))
    warehouse.refresh()
    assert set(warehouse.sql("from gwas_summary where phenotype = 'class'")["n_accessions"]) == {N}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trait": "coat=mottled"}, "mottled cannot be scanned"),
        ({"trait": "coat=blue"}, "No accession has 'blue'"),
        ({"trait": "coat", "min_class_size": 60}, "No class of coat is common enough"),
        ({"trait": "coat", "weighted": True}, "categorical"),
        ({"trait": "coat", "environment": "Kano"}, "categorical"),
        ({"trait": "grain=1"}, "no trait"),
        ({"environment": "Lagos", "phenotype": "mean"}, "environment 'Lagos'"),
        ({"environment": "Kano", "each_environment": True}, "exclude each other"),
        ({"phenotype": "blup", "weighted": True}, "already shrunk"),
        ({"phenotype": "mean", "blue_name": "other"}, "reads no result of blue"),
    ],
)
def test_refusals(loaded, options, message):
    with pytest.raises((DataError, UsageError), match=message):
        scanned(loaded, "refused", **options)


def test_the_error_of_a_raw_mean_leaves_out_differences_between_trials():
    noise = np.random.default_rng(1).normal(size=(3, 8))
    values = noise + 100 * np.arange(3)[:, None] + np.arange(8)
    rows = pl.DataFrame(
        {"trial": np.repeat(list("abc"), 8), "accession": list("stuvwxyz") * 3, "value": values.ravel()}
    )
    residuals = noise - noise.mean(axis=0) - noise.mean(axis=1, keepdims=True) + noise.mean()
    found = read_values(ValueOptions(phenotype="mean"), "t", lambda _: rows, []).rows
    assert_allclose(found["error_variance"], np.square(residuals).sum() / (2 * 7) / 3)
