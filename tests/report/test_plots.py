import numpy as np
import polars as pl
import pytest
from scipy.special import betaincinv

from tests import dense
from tests.analytics.panels import write_panel, write_values
from warehouse.analytics.association.gwas import plots as gwas
from warehouse.analytics.shared.plots import scans

SUMMARY = {"trait": "t", "name": "default", "model": "mixed", "loco": True, "coding": "additive"}
SUMMARY |= {
    "n_accessions": 9,
    "n_snps": 5,
    "lambda_gc": 1.0,
    "bonferroni_p": 0.01,
    "suggestive_p": 0.2,
    "fdr_p": None,
}


def test_manhattan_orders_chromosomes_naturally_and_names_the_lead():
    results = pl.DataFrame(
        {
            "variant_id": range(5),
            "variant": list("abcde"),
            "chrom": ["chr10", "chr2", "chr2", "scaffold_7", "chr2"],
            "pos": [5, 900, 100, 3, None],
            "neg_log10_p": [1.0, 400.0, 3.0, 4.0, 5.0],
        }
    )
    leads = pl.DataFrame({"variant_id": [1], "threshold": ["bonferroni"]})
    (axes,) = gwas.manhattan(results, pl.DataFrame([SUMMARY]), leads).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "10", "Un"]
    dots = sorted(tuple(point) for line in axes.lines[:2] for point in line.get_xydata())
    assert [height for _, height in dots] == [3, 400, 1, 4, 5]
    assert {line.get_label(): line.get_ydata()[0] for line in axes.lines[2:4]} == {
        "Bonferroni": 2,
        "1/n": -np.log10(0.2),
    }
    assert [text.get_text() for text in axes.texts] == ["b"]


def test_qq_band_holds_most_uniform_p_values():
    ranks, m = np.array([1, 10, 150]), 200
    low, high = scans._null_band(ranks, m)
    observed = -np.log10(np.sort(np.random.default_rng(1).random((4000, m)))[:, ranks - 1])
    assert ((low < observed) & (observed < high)).mean(axis=0) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("m", [1, 7, 3_000_000])
def test_qq_band_has_the_quantiles_of_the_beta_distribution(m):
    ranks = np.unique(np.geomspace(1, m, 30).round()).astype(int)
    expected = [-np.log10(betaincinv(ranks, m + 1 - ranks, share)) for share in (0.975, 0.025)]
    np.testing.assert_allclose(scans._null_band(ranks, m), expected, atol=1e-3)


def test_plots_of_an_odd_trait_stay_in_their_folder_and_go_with_their_result(wh, tmp_path):
    rng = np.random.default_rng(1)
    trait = r"../$\bad{$ <b>"
    dosages = dense.structured_panel(rng, 30, 30)
    wh.load(
        write_panel(tmp_path / "g.vcf", dosages),
        write_values(tmp_path / "v.csv", **{trait: rng.normal(size=30)}),
    )
    wh.run("gwas")
    wh.run("gwas", plot_format="pdf")
    starts = sorted(path.read_bytes()[:4] for path in (wh.path / "plots/gwas").iterdir())
    assert starts == [b"%PDF", b"%PDF", b"\x89PNG", b"\x89PNG"]
    wh.run("gwas", pcs=1, plots=False)
    assert not list((wh.path / "plots/gwas").iterdir())
