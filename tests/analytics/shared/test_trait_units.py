"""Values in trait units are adjusted means, and groups of trials that share nothing are not compared."""

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tests.analytics.families import families
from tests.support import ROOT
from warehouse.export.options import ExportOptions
from warehouse.export.wide_blups import for_program

FAULTS = ROOT / "tests/faults/design"
MATERIAL = families(2, n_candidates=0)


def sheet(warehouse, name):
    book = CalamineWorkbook.from_path(warehouse.path / "report.xlsx")
    heading, *rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
    return [dict(zip(heading, row, strict=True)) for row in rows]


def test_a_poor_check_with_many_plots_does_not_lower_the_expected_values(wh, no_plots):
    wh.load(FAULTS / "mean.csv")
    wh.run("select", weight={"yield": 1}, crosses=1)
    assert wh.sql("select expected from parents where accession = 'C9'").item() == "yield 33.8"
    means = dict(wh.sql("select accession, adjusted_mean from blups").rows())
    assert means["C9"] == pytest.approx(33.84, abs=0.02)  # as lme4
    first, second, expected = wh.sql("select parent_1, parent_2, expected from cross_values").row(0)
    assert expected == pytest.approx((means[first] + means[second]) / 2)
    wh.report()
    assert {row["accession"]: row["Adjusted mean yield"] for row in sheet(wh, "BLUP adjusted means")} == (
        pytest.approx(means)
    )
    wh.load(FAULTS / "mean.vcf")
    predicted = wh.run("predict", folds=0, plots=False).drop_nulls("observed")
    assert predicted["predicted"].mean() == pytest.approx(np.mean([*means.values()]), abs=0.3)


@pytest.fixture(scope="module")
def divided(new_warehouse, tmp_path_factory):
    """Better accessions, on the whole, are in a trial of their own at a poor site. Only markers link them."""
    rng, truth = np.random.default_rng(0), MATERIAL.truth
    guess = truth["dm"] + pl.Series(rng.normal(0, 3, len(truth)))
    plots = pl.concat(truth.with_columns(rep=rep, is_apart=guess.rank() > 96) for rep in (1, 2)).select(
        "accession",
        "rep",
        trial=pl.when("is_apart").then(pl.lit("poor")).otherwise(pl.lit("rich")),
        dm=pl.col("dm") + 30 - 10 * pl.col("is_apart") + pl.Series(rng.normal(size=2 * len(truth))),
    )
    warehouse = MATERIAL.load(new_warehouse(), tmp_path_factory.mktemp("divided"), plots)
    warehouse.apart = set(plots.filter(trial="poor")["accession"])
    warehouse.run("blup", plots=False)
    return warehouse


def test_markers_link_the_groups_in_predictions(divided, copy_of):
    warehouse = copy_of(divided)
    rows = warehouse.run("predict", plots=False).join(MATERIAL.truth, "accession")
    is_apart = pl.col("accession").is_in(divided.apart)
    found, true = (
        rows.filter(is_apart)[c].mean() - rows.filter(~is_apart)[c].mean() for c in ("predicted", "dm")
    )
    # The difference is shrunk. Over 12 seeds 0.53 of it is found, and at most 0.32 with one mean for both.
    assert true > 1.2 and found > 0.4 * true
    assert rows.select(pl.corr("gebv", "dm")).item() > 0.85
    assert warehouse.sql("select n_trial_groups from prediction_summary").item() == 2


def test_selection_on_blups_stays_within_one_group(divided):
    options = {"weight": {"dm": 1}, "source": "blup", "max_relatedness": 1, "plots": False}
    for name, accessions, expected in (("all", None, 96), ("apart", sorted(divided.apart), 64)):
        divided.run("select", name=name, accessions=accessions, **options)
        parents = divided.sql("from parents join blups using (accession) where parents.name = ?", [name])
        assert len(parents) == expected and parents["trial_group"].n_unique() == 1
        mean = divided.sql("select mean from index_traits where name = ?", [name]).item()
        assert mean == pytest.approx(parents["adjusted_mean"].mean())


def test_the_report_and_exports_keep_the_groups_apart(divided, tmp_path, no_plots):
    divided.report()
    assert not {row["accession"] for row in sheet(divided, "Best accessions")} & divided.apart
    assert {
        r["accession"] for r in sheet(divided, "BLUPs") if r["BLUP dm, trial group 2"] != ""
    } == divided.apart
    divided.export("wide_blups", tmp_path / "wide.csv")
    assert (
        set(pl.read_csv(tmp_path / "wide.csv").filter(pl.col("dm trial_group") == 2)["accession"])
        == divided.apart
    )
    divided.export("wide_blups", tmp_path / "wide.txt", format="plink")
    assert pl.read_csv(tmp_path / "wide.txt", separator="\t").columns == ["FID", "IID", "dm"]
    divided.export("wide_blups", tmp_path / "means.txt", format="plink", value="adjusted_mean")
    means = pl.read_csv(tmp_path / "means.txt", separator="\t", null_values="NA").drop_nulls()
    stored = divided.sql("select accession, adjusted_mean from blups where trial_group = 1")
    assert dict(means["IID", "dm"].rows()) == dict(stored.rows())


def test_a_value_of_minus_nine_is_not_exported_as_the_code_for_missing():
    wide = pl.DataFrame({"accession": ["A"], "dm": [-9.0]})
    value = float(for_program(None, wide, "plink", ExportOptions(), []).split()[-1])
    assert np.float32(value) != -9 and value == pytest.approx(-9, abs=2e-6)
