import gzip

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from tests import dense
from tests.analytics.panels import names, write_panel, write_values
from tests.support import folder_state, vcf_text, write
from warehouse import DataError, UsageError
from warehouse.commands.init import EXAMPLE, EXAMPLE_FILES
from warehouse.example.simulate import simulate
from warehouse.genetics.chromosomes import chromosome_groups
from warehouse.stats.scan import scanner, threads


@pytest.fixture
def panel():
    rng = np.random.default_rng(1)
    dosages = dense.structured_panel(rng, 80, 120, missing=0.02)
    return dosages, dense.polygenic_trait(rng, dosages, 0.5) + dense.imputed(dosages)[7]


def test_the_example_files_are_what_the_simulator_makes():
    files = {name: (EXAMPLE / name).read_bytes() for name in EXAMPLE_FILES}
    texts = {n: (gzip.decompress(data) if n.endswith(".gz") else data).decode() for n, data in files.items()}
    assert [name for name, text in simulate().files.items() if text != texts.pop(name)] == [*texts] == []


def test_the_example_s_planted_loci_lead_the_scan(example):
    results = example.run("gwas", trait="HCN", plots=False)
    leads = example.sql(
        "from gwas_leads where name = 'default' and trait = 'hcn' and threshold != 'suggestive'"
    )
    assert set(leads["variant"]) == set(simulate().planted)
    assert leads["threshold"].to_list() == ["bonferroni"] * 2
    assert leads["effect"].min() > 0
    summary = example.sql("from gwas_summary where name = 'default' and trait = 'hcn'").row(0, named=True)
    assert (summary["bonferroni_p"], summary["suggestive_p"]) == (0.05 / len(results), 1 / len(results))
    assert (results["p_value"] <= summary["fdr_p"]).equals(results["fdr"] <= 0.05)


def test_conditioning_on_a_planted_snp_removes_its_peak(example):
    minor, major = simulate().planted
    results = example.run("gwas", trait="hcn", condition=major, name="conditioned", plots=False)
    own = results.filter(variant=major).row(0, named=True)
    assert own["p_value"] is None
    assert "collinear" in own["untested_reason"]
    assert results.filter(chrom="16")["neg_log10_p"].max() < 4
    assert results.drop_nulls("p_value").sort("p_value")["variant"][0] == minor


def test_shuffling_samples_and_plot_rows_changes_nothing(example, wh, tmp_path):
    rng, (vcf, trials, *_) = np.random.default_rng(2), simulate().files.values()
    order = [*range(9), *(9 + rng.permutation(360))]
    lines = vcf.splitlines()
    lines = [line if line[:2] == "##" else "\t".join(np.array(line.split("\t"))[order]) for line in lines]
    _, header, *rows = trials.splitlines()
    wh.load(
        write(tmp_path / "simulated_genotypes.vcf", "\n".join([*lines, ""])),
        write(tmp_path / "plots.csv", "\n".join([header, *rng.permutation(rows), ""])),
    )
    for analysis in ("blup", "gwas"):
        one, other = (w.run(analysis, trait="hcn", plots=False).drop("run_id") for w in (example, wh))
        assert_frame_equal(one, other, check_exact=True)


def test_effects_count_the_alt_allele_even_where_it_is_the_commoner(wh, tmp_path):
    dosages = np.array([[0, 0, 1, 2], [2, 2, 2, 0]], float)
    wh.load(write_panel(tmp_path / "g.vcf", dosages), write_values(tmp_path / "v.csv", height=[1, 1, 2, 3]))
    results = wh.run("gwas", model="linear", plots=False)
    assert results.select("effect_allele", "other_allele").unique().rows() == [("G", "A")]
    assert_allclose(results["effect"], [1, -5 / 6])
    assert results["effect_allele_frequency"].to_list() == [3 / 8, 6 / 8]
    assert results["variance_explained"][0] == pytest.approx(1)
    classes = wh.sql(
        "select genotype, n_accessions, mean_value from gwas_class_means where variant = 'm0' order by 1"
    )
    assert classes.rows() == [("A/A", 2, 1), ("A/G", 1, 2), ("G/G", 1, 3)]


def test_filters_apply_among_the_analysed_accessions(wh, tmp_path, panel):
    dosages, y = panel
    y[40:] = np.nan
    dosages[0, :40], dosages[1, :12] = 0, np.nan  # pass in the whole panel, but not here
    dosages[2] = np.arange(80) < 4  # fails in the whole panel, but is just enough here
    wh.load(write_panel(tmp_path / "g.vcf", dosages), write_values(tmp_path / "v.csv", height=y))
    first = {"m0", "m1", "m2"}
    assert first & set(wh.sql("from filtered_snps")["variant"]) == {"m0", "m1"}
    results = wh.run("gwas", plots=False)
    assert first & set(results["variant"]) == {"m2"}
    kept = results["variant"].str.slice(1).cast(int).to_numpy()
    expected = dense.mixed_scan(y[:40], dosages[kept, :40], kept // 40)
    assert_allclose(results["neg_log10_p"], expected[2], atol=0.02)


def test_masked_calls_are_missing_in_the_scan(new_warehouse, tmp_path, panel):
    dosages, y = np.nan_to_num(panel[0]), panel[1]
    depths = np.random.default_rng(3).integers(1, 40, dosages.shape)
    cells = np.char.add(np.array(["0/0:", "0/1:", "1/1:"])[dosages.astype(int)], depths.astype(str))
    wh = new_warehouse("[filters]\nmin_dp = 4\nmin_call_rate = 0.5")
    wh.load(
        write(tmp_path / "g.vcf", vcf_text(names(80), cells, "GT:DP")),
        write_values(tmp_path / "v.csv", height=y),
    )
    results = wh.run("gwas", plots=False)
    assert_allclose(
        results["neg_log10_p"], dense.mixed_scan(y, np.where(depths < 4, np.nan, dosages))[2], atol=0.02
    )
    assert wh.sql("select loco from gwas_summary").item() is False
    assert wh.notes.of("loco_not_used")


def test_mixed_ploidy_is_put_on_the_highest_scale(wh, tmp_path):
    rng, ploidy = np.random.default_rng(4), np.repeat([2, 4], 40)
    dosages = rng.binomial(ploidy, rng.uniform(0.3, 0.7, (90, 1))).astype(float)
    y = dense.polygenic_trait(rng, dosages / ploidy, 0.5)
    wh.load(
        write_panel(tmp_path / "g.vcf", dosages, ploidy=ploidy), write_values(tmp_path / "v.csv", height=y)
    )
    effect, se, _ = dense.mixed_scan(y, 4 * dosages / ploidy, np.arange(90) // 30, ploidy=4)
    assert_allclose(wh.run("gwas", plots=False)["effect"] / se, effect / se, atol=0.01)


def test_scaffolds_and_unplaced_snps_are_tested_as_one_group(wh, tmp_path, panel):
    dosages, y = panel
    chroms = ["chr1", "chr2", "Un"] * 30 + [f"scaffold_{i}" for i in range(30)]
    wh.load(write_panel(tmp_path / "g.vcf", dosages, chroms), write_values(tmp_path / "v.csv", height=y))
    groups = np.array([chrom if chrom.startswith("chr") else "" for chrom in chroms])
    assert_allclose(wh.run("gwas")["neg_log10_p"], dense.mixed_scan(y, dosages, groups)[2], atol=0.02)


@pytest.mark.parametrize(
    ("counts", "chromosomes"),
    [
        ({"10": 9, "2": 9, "0": 9, "chrUn": 9, "SL4.0ch00": 9, "NW_0123.1": 9, "X": 1}, ["2", "10", "X"]),
        ({"chr1B": 9, "chr1A": 9, "Chromosome10": 9, "Scaffold01": 9}, ["chr1A", "chr1B", "Chromosome10"]),
        ({"scaffold_1": 500, "scaffold_2": 400, "scaffold_99": 2}, ["scaffold_1", "scaffold_2"]),
        ({"scaffold_1": 500, "scaffold_2": 400, "Pt": 3}, ["scaffold_1", "scaffold_2"]),
        ({str(locus): 2 for locus in range(1, 3000)}, []),
    ],
)
def test_chromosomes_are_told_from_scaffolds(counts, chromosomes):
    assert [name for name, group in chromosome_groups(counts).items() if group == name] == chromosomes


def test_covariates_may_be_traits_or_attributes(wh, tmp_path, panel):
    dosages, y = panel
    rng = np.random.default_rng(5)
    age, origin = rng.normal(size=80), rng.choice(["east", "north", "west"], 80)
    wh.load(
        write_panel(tmp_path / "g.vcf", dosages),
        write_values(tmp_path / "v.csv", height=y, age=age, origin=origin),
    )
    results = wh.run("gwas", covariate=["age", "origin"], plots=False)
    assert results["trait"].unique().to_list() == ["height"]
    expected = dense.mixed_scan(y, dosages, np.arange(120) // 40, [age, origin == "east", origin == "west"])
    assert_allclose(results["neg_log10_p"], expected[2], atol=0.02)


def test_all_traits_in_one_run_equal_each_alone(wh, tmp_path, panel):
    dosages, y = panel
    traits = {
        "a": y,
        "b": y[::-1],
        "c": np.where(np.arange(80) % 5, y, np.nan),
        "few": np.where(np.arange(80) < 2, y, np.nan),
    }
    wh.load(write_panel(tmp_path / "g.vcf", dosages), write_values(tmp_path / "v.csv", **traits))
    together = wh.run("gwas", plots=False)
    assert all(fact in wh.notes.of("trait_skipped") for fact in ("few", " 2 "))
    alone = pl.concat(wh.run("gwas", trait=trait, force=True, plots=False) for trait in "abc")
    assert_frame_equal(together.drop("run_id"), alone.drop("run_id"))


def test_unreliable_blups_are_left_out_and_counted(example):
    example.run("gwas", trait="hcn", min_reliability=0.85, name="reliable", plots=False)
    used = example.sql("select accession, value from gwas_phenotypes where name = 'reliable' order by 1")
    reliable = example.run("blup", plots=False, trait="hcn").filter(pl.col("reliability") >= 0.85)
    assert 0 < len(used) < 360
    assert used.rows() == reliable.select("accession", "deregressed").rows()
    assert f" {360 - len(used)} " in example.notes.of("unreliable_left_out")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"trait": "heigth"}, DataError, "Did you mean 'height'"),
        ({"trait": "flat"}, DataError, "flat is constant"),
        ({"trait": "strangers"}, DataError, "No accession has both genotypes and strangers"),
        ({"blup_name": "other"}, DataError, "tested by its values"),
        ({"dataset": "h"}, DataError, "no dataset 'h'"),
        ({"condition": "m999"}, DataError, "no variant 'm999'"),
        ({"covariate": "height"}, DataError, "its own covariate"),
        ({"min_call_rate": 1, "min_maf": 0.5}, DataError, "No SNP is left"),
        ({"min_maf": 0.6}, UsageError, "between 0 and 0.5"),
        ({"coding": "codominant"}, UsageError, "'additive'"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(new_warehouse, tmp_path, panel, options, error, message):
    dosages, y = panel
    dosages[:, 0] = np.nan
    ungenotyped = np.r_[np.full(80, np.nan), np.arange(9)]
    columns = {"height": np.r_[y, y[:9]], "flat": np.r_[np.ones(80), np.arange(9)], "strangers": ungenotyped}
    paths = write_panel(tmp_path / "g.vcf", dosages), write_values(tmp_path / "v.csv", **columns)
    wh = new_warehouse("".join(f"[[sources]]\npath = '{path}'\n" for path in paths))
    before = folder_state(wh.path)
    with pytest.raises(error, match=message):
        wh.run("gwas", **{"trait": "height"} | options)
    assert folder_state(wh.path) == before


def test_numbered_classes_are_fitted_as_factors(wh, tmp_path, panel):
    dosages, y = panel
    family = np.arange(80) % 4 + 1
    values = write_values(tmp_path / "v.csv", height=y + 3 * (family == 2), family=family, pool=family)
    wh.load(write_panel(tmp_path / "g.vcf", dosages), values)
    expected = dense.mixed_scan(y, dosages, np.arange(120) // 40, [family == k for k in (2, 3, 4)])
    for covariate in ("family", "factor(pool)"):
        results = wh.run("gwas", trait="height", covariate=covariate, plots=False)
        assert_allclose(results["neg_log10_p"], expected[2], atol=0.02)


def test_a_few_stray_snps_do_not_stand_for_the_kinship(wh, tmp_path, panel):
    dosages, y = panel
    vcf = write_panel(tmp_path / "g.vcf", dosages, ["1"] * 117 + ["Un"] * 3)
    wh.load(vcf, write_values(tmp_path / "v.csv", height=y))
    assert_allclose(wh.run("gwas", plots=False)["neg_log10_p"], dense.mixed_scan(y, dosages)[2], atol=0.02)
    assert wh.notes.of("loco_not_used")


def test_a_trial_with_one_repeated_entry_is_tested_by_its_values(wh, tmp_path, panel):
    dosages, y = panel
    rows = [f"T,{name},{value}\n" for name, value in [*zip(names(80), y, strict=True), ("A000", y[0] + 2)]]
    plots = write(tmp_path / "t.csv", "trial,accession,height\n" + "".join(rows))
    wh.load(write_panel(tmp_path / "g.vcf", dosages), plots)
    wh.run("gwas", plots=False)
    assert_allclose(
        wh.sql("select value from gwas_phenotypes order by accession")["value"], y + np.eye(80)[0]
    )


def test_a_trait_scanned_beside_others_has_the_result_that_it_has_alone(wh, tmp_path, panel, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    monkeypatch.setattr(scanner, "SMALL_PANEL", 0)
    dosages, y = panel
    traits = {name: np.where(np.arange(80) % 10 == index, np.nan, y) for index, name in enumerate("abc")}
    wh.load(write_panel(tmp_path / "g.vcf", dosages), write_values(tmp_path / "v.csv", **traits))
    together = wh.run("gwas", min_maf=0.3, plots=False).drop("run_id", "name")
    assert together["variant"].value_counts()["count"].min() < 3  # the traits differ in their SNPs
    alone = wh.run("gwas", trait="b", min_maf=0.3, name="alone", plots=False).drop("run_id", "name")
    assert_frame_equal(together.filter(trait="b"), alone, check_exact=True)
