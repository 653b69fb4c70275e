"""Each locus is reported once, and the defaults of a scan find the planted truth."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.analytics.panels import names, write_panel, write_values
from tests.support import write
from warehouse.stats.scan import stepwise
from warehouse.stats.scan.conditional import TraitModel

N, M, QTL = 240, 600, 150
CHROMS = 1 + np.arange(M) // 100


def sibs(rng, n_families):
    founders = rng.random((n_families, 2, 2, M)) < rng.uniform(0.3, 0.7, M)
    strands = np.cumsum(rng.random((N, 2, 1, M)) < np.where(np.arange(M) % 100, 0.005, 0.5), axis=3) % 2
    return np.take_along_axis(founders[np.arange(N) % n_families], strands, axis=2).sum(axis=(1, 2)).T * 1.0


def standard(values):
    return (values - values.mean()) / values.std()


@pytest.fixture(scope="module")
def planted(new_warehouse, tmp_path_factory):
    """Twelve families. One SNP explains 30% of `one`; `skewed` is its exponential, and `grain` its plots."""
    rng, folder, wh = np.random.default_rng(1), tmp_path_factory.mktemp("families"), new_warehouse()
    wh.dosages = x = sibs(rng, 12)
    x[420] = np.where(rng.random(N) < 0.8, x[QTL], x[420])  # a shadow on another chromosome
    one = 0.3**0.5 * standard(x[QTL]) + 0.7**0.5 * standard(rng.normal(size=N))
    two = one + 0.5 * standard(x[550])
    plots = [
        f"{trial},{name},{value + rng.normal(0, 0.5):.3f}"
        for trial in ("Kano", "Jos")
        for name, value in zip(names(N), one, strict=True)
    ]
    values = write_values(folder / "v.csv", one=one, two=two, skewed=np.exp(one))
    wh.load(write_panel(folder / "g.vcf", x, CHROMS), values)
    wh.load(write(folder / "p.csv", "\n".join(["trial,accession,grain", *plots])))
    return wh


def significant(wh, view, trait, where="true"):
    return wh.sql(
        f"from {view} where trait = '{trait}' and threshold != 'suggestive' and {where} order by step"
    )


@pytest.mark.parametrize("trait", ["one", "skewed"])
@pytest.mark.parametrize("analysis", ["gwas", "farmcpu"])
def test_one_locus_in_families_gives_one_lead(planted, analysis, trait):
    results = planted.run(analysis, trait=trait, plots=False)
    leads = significant(planted, f"{analysis}_leads", trait, "name = 'default'")
    assert leads["variant"].to_list() == [f"m{QTL}"]
    summary = planted.sql(f"from {analysis}_summary where trait = '{trait}'").row(0, named=True)
    assert (summary["n_loci"], summary["calibration"]) == (1, "none" if trait == "one" else "rank")
    y = planted.sql(f"select value from plot_values where trait = '{trait}' order by accession")["value"]
    slope = np.polyfit(planted.dosages[QTL], y, 1)[0]
    assert leads["effect"][0] == pytest.approx(slope, rel=0.15)
    if (analysis, trait) == ("gwas", "one"):
        assert results.filter(variant="m420")["p_value"][0] < summary["bonferroni_p"]
        assert summary["loci_variance_explained"] == pytest.approx(
            np.corrcoef(planted.dosages[QTL], y)[0, 1] ** 2, abs=0.03
        )


def test_meta_reports_one_locus_once(planted):
    results = planted.run("meta", trait="grain", plots=False)
    assert (results["p_value"] < 0.05 / M).sum() > 1
    assert significant(planted, "meta_leads", "grain", "test = 'fixed'")["variant"].to_list() == [f"m{QTL}"]


def test_followers_of_a_ranked_scan_keep_its_test_and_the_trait_units(planted):
    planted.run("gwas", trait="skewed", transform="none", name="raw", plots=False)
    options = {"trait": "skewed", "variant": f"m{QTL}", "plots": False}
    ranked, raw = (planted.run("locus", gwas_name=name, name=name, **options) for name in ("default", "raw"))
    assert_allclose(ranked.select("effect", "effect_se"), raw.select("effect", "effect_se"))
    planted.run("gwas", trait="one", plots=False)
    planted.run("permute", trait=["one", "skewed"], permutations=199, plots=False)
    normal, ranked = planted.sql("from permute_summary order by trait")["threshold_neg_log10_p"]
    assert ranked == pytest.approx(normal, abs=0.4)  # the two traits have the same ranks
    pair = {"trait": "skewed", "pairs": "named", "variant": [f"m{QTL}", "m550"], "plots": False}
    ranked, raw = (planted.run("epistasis", transform=how, name=how, **pair) for how in ("auto", "none"))
    assert_allclose(ranked.select("effect", "se"), raw.select("effect", "se"))
    assert ranked["p_value"][0] != pytest.approx(raw["p_value"][0], rel=0.01)


def test_the_conditional_test_and_the_joint_share_match_a_dense_model(planted):
    results = planted.run("gwas", trait="two", plots=False)
    leads = significant(planted, "gwas_leads", "two")
    assert set(leads["variant"]) == {f"m{QTL}", "m550"}
    y = planted.sql("select value from gwas_phenotypes where trait = 'two' order by accession")[
        "value"
    ].to_numpy()
    kept, chosen = (rows["variant"].str.slice(1).cast(int).to_numpy() for rows in (results, leads))
    k, fixed = dense.kinship(planted.dosages[kept]), np.ones((N, 1))
    whitener = np.linalg.inv(np.linalg.cholesky(dense.reml_ratio(y, k, fixed) * k + np.eye(N)))
    design = np.c_[fixed, planted.dosages[chosen].T]
    expected = dense.refitted_test(whitener @ y, whitener @ design[:, 2], None, whitener @ design[:, :2])
    assert leads["conditional_neg_log10_p"][1] == pytest.approx(expected[2], abs=0.02)
    fitted = design @ np.linalg.lstsq(whitener @ design, whitener @ y)[0]
    limit = np.var(design @ np.linalg.lstsq(design, y)[0])
    assert leads["joint_variance_explained"][1] == pytest.approx(min(fitted.var(), limit) / y.var(), abs=1e-3)


def test_a_lead_explains_no_more_than_its_r2_whatever_the_mixed_model_makes_of_its_effect():
    rng = np.random.default_rng(1)
    x = rng.choice([0.0, 2.0], (1, 150))
    y = 4 * x[0] + rng.normal(0, 2.8, 150)
    model = SimpleNamespace(
        values=y,
        scanner=SimpleNamespace(coded=lambda *_: x),
        regression=lambda *_, **__: SimpleNamespace(joint_effects=lambda _: np.array([5.0])),
    )
    assert TraitModel.joint_shares(model, np.array([0])) == pytest.approx([np.corrcoef(x[0], y)[0, 1] ** 2])


def test_a_second_locus_leads_whether_it_is_linked_or_not(wh, tmp_path):
    rng = np.random.default_rng(6)
    x = rng.binomial(2, 0.4, (M, N)).astype(float)
    x[155] = np.where(rng.random(N) < 0.5, x[QTL], x[155])  # r² is about 0.25
    x[151] = np.where(rng.random(N) < 0.6, x[QTL], x[151])  # in LD too, but no cause
    noise = rng.normal(0, 0.7, N)
    traits = {"linked": x[QTL] + 0.8 * x[155] + noise, "unlinked": x[QTL] + 0.8 * x[550] + noise}
    wh.load(write_panel(tmp_path / "g.vcf", x, CHROMS), write_values(tmp_path / "v.csv", **traits))
    wh.run("locus", better="higher", plots=False)
    for trait, second in (("linked", "m155"), ("unlinked", "m550")):
        assert set(significant(wh, "gwas_leads", trait)["variant"]) == {f"m{QTL}", second}
    causes = wh.sql("select lead, variant from locus_snps where is_credible and trait = 'linked'")
    assert sorted(causes.rows()) == [("m150", "m150"), ("m155", "m155")]


def test_the_direction_of_a_ranked_hit_is_that_of_its_test(wh, tmp_path):
    """ALT raises the trait, but in `spiked` twelve extreme REF homozygotes turn the mean effect round."""
    rng = np.random.default_rng(7)
    x = rng.binomial(2, 0.4, (M, N)).astype(float)
    plain = 1.5 * x[QTL] + rng.normal(0, 0.7, N)
    spiked = plain.copy()
    spiked[np.flatnonzero(x[QTL] == 0)[:12]] = np.geomspace(8, 60, 12)
    values = write_values(tmp_path / "v.csv", plain=plain, spiked=spiked)
    wh.load(write_panel(tmp_path / "g.vcf", x, CHROMS), values)
    wh.accept(trait="spiked", reason="planted")
    wh.load(write(tmp_path / "traits.csv", "trait,unit,better\nspiked,g,higher\n"))
    hit = wh.run("gwas", trait="spiked", plots=False).filter(variant=f"m{QTL}").row(0, named=True)
    assert hit["effect"] < 0 and hit["z_score"] > 5
    assert f"m{QTL}" in wh.notes.of("effect_opposes_test")
    assert wh.run("locus", trait="spiked", plots=False)["favourable_allele"].to_list() == [None]
    repeated = wh.run("replicate", trait="spiked", other_trait="plain", plots=False)
    assert repeated.filter(variant=f"m{QTL}")["verdict"].to_list() == ["replicated"]


@pytest.mark.parametrize(("inflation", "threshold"), [(1.1, "bonferroni"), (3, "suggestive")])
def test_among_few_snps_the_kinship_may_absorb_part_of_a_lead(inflation, threshold):
    limits = stepwise.Thresholds(0.05 / 39, 0.05 / 39, 1 / 39, inflation)
    in_scan, with_kinship = np.array([3.6]), np.array([2.4])
    leads = stepwise.choose_leads(in_scan, lambda _: with_kinship, lambda _: np.ones(1), [0], limits, 0.1)
    assert [lead.threshold for lead in leads] == [threshold]


def test_polygenes_in_few_families_give_no_loci(wh, tmp_path):
    rng = np.random.default_rng(2)
    x = sibs(rng, 2)
    traits = {f"t{i}": standard(rng.normal(size=M) @ x) + 0.3 * rng.normal(size=N) for i in range(5)}
    wh.load(write_panel(tmp_path / "g.vcf", x, CHROMS), write_values(tmp_path / "v.csv", **traits))
    wh.run("gwas", plots=False)
    summary = wh.sql("from gwas_summary")
    assert summary["lambda_gc"].mean() > 5
    assert summary["fdr_p"].min() > 0.005
    assert summary["n_loci"].sum() <= 1


def test_unequal_replication_is_weighted_by_default_and_trial_groups_are_fitted(wh, tmp_path):
    rng = np.random.default_rng(3)
    x = rng.binomial(2, 0.4, (M, N)).astype(float)
    genetic, rows = standard(x[::150].sum(axis=0)), []
    for index, name in enumerate(names(N)):
        for rep in range(13 if index % 10 < 3 else 1):
            noise = rng.normal(0, 2, 2)
            rows.append((f"T{index % 2}", name, rep, *(genetic[index] + 20 * (index % 2) + noise)))
    plots = pl.DataFrame(rows, ["trial", "accession", "plant", "a", "b"], orient="row").drop("plant")
    wh.load(write_panel(tmp_path / "g.vcf", x, CHROMS), write(tmp_path / "p.csv", plots.write_csv()))
    weighted, plain = wh.run("gwas", plots=False), wh.run("gwas", weighted=False, name="plain", plots=False)
    at_loci = pl.col("variant").is_in([f"m{snp}" for snp in range(0, M, 150)])
    assert weighted.filter(at_loci)["neg_log10_p"].mean() > 1.3 * plain.filter(at_loci)["neg_log10_p"].mean()
    assert 0.8 < weighted.filter(~at_loci)["z_score"].var() < 1.2
    assert sorted(wh.sql("select distinct name, weighted from gwas_summary").rows()) == [
        ("default", True),
        ("plain", False),
    ]
    assert "2" in wh.notes.of("trial_groups_fitted")
    alone = wh.run("gwas", trait="b", weighted=True, name="alone", plots=False)
    assert_allclose(alone["neg_log10_p"], weighted.filter(trait="b")["neg_log10_p"], atol=1e-6)


def test_a_rare_class_does_not_inflate_the_tests_of_pairs(wh, tmp_path):
    rng = np.random.default_rng(4)
    x, rare = rng.binomial(2, 0.15, (90, N)).astype(float), (np.arange(N) < 10).astype(float)
    wh.load(write_panel(tmp_path / "g.vcf", x), write_values(tmp_path / "v.csv", rare=rare))
    plain, calibrated = (
        wh.run("epistasis", transform=how, name=how, keep=100, plots=False) for how in ("none", "auto")
    )
    assert (calibrated["p_value"] < 1e-3).sum() <= 8 < (plain["p_value"] < 1e-3).sum()  # 4 are expected
    assert calibrated.sort("pair")["p_value"].is_sorted()
