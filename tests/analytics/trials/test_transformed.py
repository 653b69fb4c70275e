"""Results that are built on a fit of log(y) stay on that scale, and say so."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.trials.test_structures import NAMES, PLOTS
from tests.support import write
from warehouse.analytics.shared.trials.formula import parse_formula
from warehouse.analytics.shared.trials.scale import transform_of


@pytest.fixture(scope="module")
def logged(new_warehouse, tmp_path_factory):
    wh, folder = new_warehouse(), tmp_path_factory.mktemp("files")
    PLOTS.drop("rain", "dm", "row", "col").write_csv(folder / "plots.csv")
    parents = {side: [f"{side}{i // 5}" for i in range(len(NAMES))] for side in ("female", "male")}
    pl.DataFrame({"accession": NAMES, **parents}).write_csv(folder / "parents.csv")
    wh.load(folder / "plots.csv")
    wh.load(folder / "parents.csv")
    wh.load(write(folder / "traits.csv", "trait,unit,better\nheight,cm,higher\n"))
    wh.run("blup", formula="log(y) ~ trial + (1|accession)", plots=False)
    wh.run("blue", formula="log(y) ~ accession + trial", plots=False)
    return wh


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("log(y) ~ trial", "log"), ("log(a) + dm ~ 1", None), ("a + sqrt(dm) ~ 1", "sqrt"), (None, None)],
)
def test_each_trait_of_a_formula_has_its_own_scale(formula, expected):
    assert transform_of("dm", formula and parse_formula(formula)) == expected


@pytest.mark.parametrize("source", ["blup", "predict"])
def test_expected_values_of_parents_name_the_scale(logged, source):
    logged.run("select", source=source, name=source, plots=False)
    expected = logged.sql("select expected from parents where name = ?", [source])["expected"]
    assert expected.str.contains(r"^height 3\.\d+ log\(cm\)$").all()


def test_the_report_and_stability_name_the_scale(logged, tmp_path, no_plots):
    logged.run("stability", plots=False)
    assert logged.sql("select unit from stability_summary").item() == "log(cm)"
    logged.report(tmp_path / "report.html")
    assert "Unit: log(cm)" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("phenotype", ["deregressed", "blue"])
def test_a_trial_that_is_left_out_is_on_the_same_scale(logged, phenotype):
    logged.run("predict", name=phenotype, phenotype=phenotype, folds=0, leave_trial_out=True, plots=False)
    rows = logged.sql("from held_out_predictions where name = ? and fold = 'L4'", [phenotype])
    means = PLOTS.filter(trial="L4").group_by("accession").agg(pl.col("height").log().mean())
    rows = rows.join(means, "accession")
    assert np.polyfit(rows["height"], rows["observed"], 1)[0] == pytest.approx(1, abs=0.1)
    assert rows["gebv"].std() < rows["height"].std()


def test_a_fit_to_untransformed_plots_is_compared_with_untransformed_values(logged):
    rows = logged.run("predict", name="plots", folds=0, formula="y ~ trial + (1|A(accession))", plots=False)
    assert rows["observed"].std() > rows["gebv"].std() > 1
