"""`gwas` of polyploids, and the analyses that read its results."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests import dense
from tests.analytics.panels import names, write_panel, write_values
from tests.support import Notes, real, write
from warehouse import DataError, UsageError, Warehouse


@pytest.fixture(scope="module")
def potato(tmp_path_factory):
    """Tetraploids whose trait has a simplex-dominant locus, m5, and an additive one, m100."""
    rng, folder, notes = np.random.default_rng(1), tmp_path_factory.mktemp("tetraploids"), Notes()
    doses = dense.structured_panel(rng, 160, 180, 4, missing=0.02)
    doses[5] = rng.binomial(4, 0.3, 160)
    doses[6], doses[7] = doses[5], np.where(rng.random(160) < 0.1, 1, doses[5])
    y = 2.5 * (doses[5] > 0) + 0.8 * dense.imputed(doses)[100] + dense.polygenic_trait(rng, doses, 0.2)
    wh = Warehouse.init(folder, listener=notes)
    wh.load(write_panel(folder / "g.vcf", doses, ploidy=4), write_values(folder / "v.csv", blight=y))
    planted = np.array([doses[5] > 0, dense.imputed(doses)[100]])
    k, fixed = dense.kinship(doses, 4), dense.with_intercept(160)
    p = dense.projection(dense.reml_ratio(y, k, fixed), k, fixed)
    fitted = np.linalg.solve(planted @ p @ planted.T, planted @ p @ y) @ planted
    wh.notes, wh.joint_share = notes, fitted.var() / y.var()
    wh.run("gwas", plots=False)
    for name, half, coding in (("first", names(160)[:80], "auto"), ("second", names(160)[80:], "additive")):
        wh.run(
            "gwas", accessions=write(folder / name, "\n".join(half)), coding=coding, name=name, plots=False
        )
    return wh


def test_the_defaults_name_each_locus_once_with_its_gene_action(potato):
    leads = potato.sql("from gwas_leads where name = 'default' and threshold != 'suggestive' order by step")
    assert dict(leads.select("variant", "coding").rows()) == {"m5": "simplex-alt", "m100": "additive"}
    effect, se = leads.sort("pos").select("coding_effect", "coding_se").to_numpy().T
    assert_allclose((effect - [2.5, 0.8]) / se, 0, atol=3)
    summary = potato.sql("from gwas_summary where name = 'default'").row(0, named=True)
    assert summary["coding"] == "auto"
    assert 178 < summary["effective_tests"] <= summary["n_snps"] - 1
    assert summary["bonferroni_p"] == 0.05 / summary["effective_tests"]
    assert summary["loci_variance_explained"] == pytest.approx(potato.joint_share, abs=1e-4)


def test_conditioning_removes_a_dominant_locus(potato):
    results = potato.run("gwas", condition="m5", name="given", plots=False)
    assert results.filter(variant="m6")["p_value"].item() is None
    assert results.filter(variant="m7")["neg_log10_p"].item() < 2


def test_meta_and_the_export_take_the_additive_tests(potato, tmp_path):
    scans = [
        potato.sql(f"from gwas_results where name = '{name}' order by pos") for name in ("first", "second")
    ]
    effects, errors = (np.array([scan[column] for scan in scans]) for column in ("effect", "se"))
    z = (effects / errors**2).sum(axis=0) / np.sqrt((errors**-2).sum(axis=0))
    combined = potato.run("meta", gwas_name=["first", "second"], plots=False).sort("pos")
    assert_allclose(combined["p_value"], 2 * stats.norm.sf(abs(z)), rtol=1e-4)
    assert potato.notes.of("additive_tests")
    potato.export("gwas", tmp_path / "scan.tsv", name="first")
    exported = pl.read_csv(tmp_path / "scan.tsv", separator="\t")
    assert_allclose(exported["p_value"], 2 * stats.norm.sf(abs(effects / errors)[0]), rtol=1e-4)


def test_a_scan_of_several_codings_is_permuted_and_replicated(potato):
    permuted = potato.run("permute", permutations=100, plots=False)
    assert permuted.filter(variant="m5")["is_significant"].item()
    verdicts = potato.run("replicate", gwas_name="first", other_name="second", plots=False)
    assert verdicts.filter(variant="m5")["verdict"].item() == "replicated"


def test_what_a_coding_cannot_do_is_refused(potato):
    potato.run("gwas", coding="general", name="general", plots=False)
    with pytest.raises(DataError, match="general"):
        potato.run("meta", gwas_name=["general", "second"])
    with pytest.raises(UsageError, match="--exact"):
        potato.run("gwas", coding="general", exact=True)
    with pytest.raises(DataError, match="ploidy"):
        potato.run("gwas", coding="triplex-alt")


def test_gwaspoly_s_published_hits(wh):
    # The scores and effects are those of the GWASpoly vignette of 2015 (Rosyara et al. 2016).
    wh.load(real("potato-gwaspoly/genotypes.csv.gz"), real("potato-gwaspoly/phenotypes.csv"))
    options = {"model": "gwaspoly", "loco": False, "min_maf": 0, "min_call_rate": 0, "transform": "none"}
    options |= {"covariate": ["Grp1", "Grp2", "Grp3"], "min_genotype_count": 1, "plots": False}
    published = {
        "additive": {"tuber_shape": {"c2_25471": 6.21, "c1_8019": 9.34}},
        "general": {"tuber_shape": {"c2_25471": 4.82, "c1_8019": 7.55}},
        "duplex-alt": {"tuber_shape": {"c1_8019": 5.76}},
    }
    published["additive"]["tuber_eye_depth"] = {"c2_25471": 6.24, "c1_8019": 6.39}
    for coding, traits in published.items():
        results = wh.run("gwas", trait=list(traits), coding=coding, **options)
        for trait, expected in traits.items():
            hits = results.filter(pl.col("neg_log10_p") > 4.75, trait=trait)
            assert dict(hits.select("variant", "neg_log10_p").rows()) == pytest.approx(expected, abs=0.05)
    assert hits["effect"].item() == pytest.approx(-0.56, abs=0.005)
