import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import dense
from tests.analytics.panels import names, write_panel, write_values
from tests.support import write
from warehouse import DataError, UsageError


@pytest.fixture(scope="module")
def planted(new_warehouse, tmp_path_factory):
    """`height` has loci at m7 and m70, and so has `mass`, whose accessions have from 2 to 7 plots."""
    rng, folder, wh = np.random.default_rng(1), tmp_path_factory.mktemp("planted"), new_warehouse()
    x = dense.structured_panel(rng, 100, 120, missing=0.02)
    genetic, age = 2 * dense.imputed(x)[7] - 1.5 * dense.imputed(x)[70], rng.normal(size=100)
    coat = np.where(dense.imputed(x)[7] + rng.normal(0, 0.3, 100) > 1.5, "red", "tan")
    values = write_values(folder / "v.csv", height=genetic + age + rng.normal(size=100), age=age, coat=coat)
    plots = [
        f"T1,{name},{rep},{genetic[i] + rng.normal(0, 3):.3f}"
        for i, name in enumerate(names(100))
        for rep in range(1, 3 + 5 * (i % 2))
    ]
    wh.load(write_panel(folder / "g.vcf", x), values, categorical=["coat"])
    wh.load(write(folder / "p.csv", "\n".join(["trial,accession,rep,mass", *plots, ""])))
    return wh


def test_farmcpu_stores_the_planted_loci_as_pseudo_qtns_and_leads(planted):
    results = planted.run("farmcpu", trait="height", covariate="age")
    qtns = results.filter("is_pseudo_qtn").sort("variant_id")
    assert qtns["variant"].to_list() == ["m7", "m70"]
    assert (abs(qtns["effect"].to_numpy() - [2, -1.5]) < 3 * qtns["se"].to_numpy()).all()
    leads = planted.sql("from farmcpu_leads where trait = 'height' and threshold = 'bonferroni'")
    assert set(leads["variant"]) == {"m7", "m70"}
    assert len(list((planted.path / "plots/farmcpu").glob("height.*.png"))) == 2


@pytest.mark.parametrize("options", [{"trait": "mass", "weighted": True}, {"trait": "coat=red"}])
def test_farmcpu_is_gwas_s_regression_conditioned_on_the_pseudo_qtns(planted, options):
    ours = planted.run("farmcpu", pcs=0, plots=False, **options)
    qtns = ours.filter("is_pseudo_qtn")["variant"].to_list()
    assert "m7" in qtns
    plain = planted.run("gwas", model="linear", condition=qtns, name="plain", plots=False, **options)
    both = ours.join(plain.drop_nulls("p_value"), "variant")
    inflation = planted.sql(
        "select inflation from farmcpu_summary where trait = ?", [options["trait"]]
    ).item()
    assert_allclose(both["se"], both["se_right"] * np.sqrt(inflation), rtol=1e-3)
    for column in ("effect", "variance_explained", *["neg_log10_p"] * (inflation == 1)):
        assert_allclose(both[column], both[f"{column}_right"], rtol=1e-3, atol=1e-5)


def test_permute_follows_its_scan_and_stays_fresh(planted):
    planted.run("gwas", trait="height", covariate="age", accessions=names(90), name="few", plots=False)
    results = planted.run("permute", gwas_name="few", permutations=199)
    summary = planted.sql("from permute_summary where name = 'default'").row(0, named=True)
    assert (summary["trait"], summary["n_accessions"]) == ("height", 90)
    assert set(results.filter("is_lead", "is_significant")["variant"]) == {"m7", "m70"}
    assert results["is_significant"].equals(results["family_wise_p"] <= 0.05)
    assert results["family_wise_p"].min() == 1 / 200
    assert len(list((planted.path / "plots/permute").glob("*.png"))) == 2
    assert planted.run("permute", gwas_name="few", permutations=199, plots=False).equals(results)


def test_permute_refuses_what_it_cannot_repeat(planted):
    with pytest.raises(DataError, match="no longer 0 or 1"):
        planted.run("permute", trait="COAT=Red")
    with pytest.raises(DataError, match="no result of gwas named 'absent'"):
        planted.run("permute", gwas_name="absent")
    with pytest.raises(UsageError, match="at least --permutations 99"):
        planted.run("permute", trait="height", permutations=50, alpha=0.01)
