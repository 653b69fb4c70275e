"""`meta`, `replicate` and joint scans, on planted loci."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.analytics.panels import names, write_panel
from tests.support import vcf_text, write
from warehouse import DataError, UsageError
from warehouse.analytics.association.meta.overlap import scan_correlations
from warehouse.analytics.shared.scans.stored import StoredScan

N, M = 150, 400
COMMON, CROSSING = 30, 300  # SNPs that act alike everywhere, and in opposite ways


def is_uniform(p):
    return stats.kstest(p, "uniform").pvalue > 0.01


def null_rows(results):
    return results.filter(~pl.col("variant").is_in([f"m{COMMON}", f"m{CROSSING}"]))


def test_environments_that_share_accessions(wh, tmp_path):
    rng = np.random.default_rng(1)
    dosages, own = rng.binomial(2, 0.4, (M, N)), rng.normal(size=N)
    lines = ["trial,accession,grain"]
    for trial, size, sign in (("Kano", N, 1), ("Jos", N, -1), ("Zaria", 110, 0), ("Tiny", 8, 0)):
        values = own + 0.8 * rng.normal(size=N) + dosages[COMMON] + 0.4 * sign * dosages[CROSSING]
        lines += [f"{trial},{name},{value}" for name, value in zip(names(size), values, strict=False)]
    wh.load(write_panel(tmp_path / "g.vcf", dosages), write(tmp_path / "p.csv", "\n".join(lines)))
    results = wh.run("meta", trait="GRAIN", plot_format="svg")
    assert wh.sql(
        "select test, variant from meta_leads where threshold = 'bonferroni' order by 1"
    ).rows() == [
        ("fixed", f"m{COMMON}"),
        ("heterogeneity", f"m{CROSSING}"),
        ("random", f"m{COMMON}"),
    ]
    assert is_uniform(null_rows(results)["p_value"])
    assert is_uniform(null_rows(results)["q_p_value"])
    assert "Tiny" in wh.notes.of("small_environments")
    assert len(list((wh.path / "plots/meta").iterdir())) == 4
    assert set(wh.status().filter(kind="result")["state"]) == {"fresh"}


def test_the_same_lines_under_other_names_do_not_count_twice():
    rng = np.random.default_rng(2)
    z = rng.normal(size=(2000, 1)) + 0.5 * rng.normal(size=(2000, 2))
    scans = [
        StoredScan("hcn", name, {}, {}, pl.DataFrame(), pl.DataFrame({"accession": [name], "value": 1.0}))
        for name in ("west", "east")
    ]
    assert scan_correlations(scans, z, "shared", [])[0][0, 1] == pytest.approx(0.8, abs=0.03)


@pytest.fixture(scope="module")
def panels(new_warehouse, tmp_path_factory):
    """Two panels of other means and frequencies. The second recodes SNPs, and has CROSSING a little off."""
    rng, folder, warehouse = np.random.default_rng(3), tmp_path_factory.mktemp("panels"), new_warehouse()
    lines = ["accession,hcn"]
    for panel, level in (("west", 0), ("east", 5)):
        dosages = rng.binomial(2, rng.uniform(0.25, 0.75, (M, 1)), (M, N))
        accessions = [panel + name for name in names(N)]
        values = level + rng.normal(size=N) + 1.2 * (dosages[COMMON] + dosages[CROSSING])
        lines += [f"{name},{value}" for name, value in zip(accessions, values, strict=True)]
        records = []
        for index, row in enumerate(dosages):
            is_east = panel == "east"
            alleles = ("A G", "T C", "G A", "C T")[index % 4 * is_east]
            calls = np.array(["0/0", "0/1", "1/1"])[2 - row if alleles[0] in "GC" else row]
            shift = is_east and index == CROSSING
            place = f"{'chr' * is_east}{1 + index // 100} {1000 * (index + 1) + shift} m{index}{'b' * shift}"
            records.append(f"{place} {alleles} . . . GT {' '.join(calls)}")
        warehouse.load(write(folder / f"{panel}.vcf", vcf_text(accessions, records)), dataset=panel)
    warehouse.load(write(folder / "p.csv", "\n".join(lines)))
    for panel in ("west", "east"):
        warehouse.run("gwas", trait="hcn", dataset=panel, name=panel, plots=False)
    return warehouse


def test_populations_are_combined_on_one_allele(panels):
    results = panels.run("meta", trait="hcn", gwas_name=["west", "east"], plots=False)
    assert (len(results), set(results["effect_allele"])) == (M - 1, {"G"})
    best = results.sort("p_value").row(0, named=True)
    assert (best["variant"], best["n_positive"]) == (f"m{COMMON}", 2)
    assert best["effect"] == pytest.approx(1.2, abs=3 * best["se"])
    assert is_uniform(results["q_p_value"])
    assert panels.sql("select n_shared, correlation from meta_correlations").rows() == [(0, 0)]
    assert panels.notes.of("variants_matched").count("200") >= 2


def test_hits_replicate_at_the_same_variant_or_nearby(panels):
    options = {"gwas_name": "west", "other_name": "east", "threshold": "bonferroni", "window_kb": 5}
    same, moved = panels.run("replicate", trait="hcn", plot_format="svg", **options).to_dicts()
    stored = panels.sql(f"from gwas_results where name = 'east' and variant = 'm{COMMON}'").row(0, named=True)
    assert (same["verdict"], same["effect"], same["n_shared"]) == ("replicated", -stored["effect"], 0)
    assert same["adjusted_p"] / stored["p_value"] == pytest.approx(2)
    assert (moved["verdict"], moved["effect"], moved["best_variant"]) == ("nearby", None, f"m{CROSSING}b")
    assert moved["best_adjusted_p"] / moved["best_p_value"] == pytest.approx(2 * 6)
    assert (panels.path / "plots/replicate/hcn.manhattan.svg").exists()


def test_scans_that_cannot_be_compared_are_refused(panels):
    with pytest.raises(DataError, match="no result of gwas named 'north'"):
        panels.run("meta", trait="hcn", gwas_name=["west", "north"])
    with pytest.raises(UsageError, match="--other-name"):
        panels.run("replicate", trait="hcn", gwas_name="west")


def test_a_joint_scan_is_uniform_once_the_panel_is_fitted(panels):
    panels.merge(["west", "east"], "joint", fix_strand=True)
    options = {"trait": "hcn", "dataset": "joint", "model": "linear", "plots": False}
    fitted = panels.run("gwas", name="joint", covariate="sample_source", **options)
    assert all(fact in panels.notes.of("covariate_fitted") for fact in ("sample_source", "2"))
    assert is_uniform(null_rows(fitted)["p_value"])
    assert fitted.sort("p_value")["variant"][0] == f"m{COMMON}"
