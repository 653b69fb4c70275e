import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.analytics.relatives import population, single_step, tabular
from tests.support import real, write
from warehouse.errors import DataError, UsageError

MATERIAL = population(2)
TRUTH = pl.DataFrame({"accession": MATERIAL.names, "truth": MATERIAL.truth})


@pytest.fixture(scope="module")
def programme(new_warehouse, tmp_path_factory):
    """The default result is made before any genotypes are loaded."""
    folder = tmp_path_factory.mktemp("relatives")
    warehouse = MATERIAL.load(new_warehouse(), folder, genotypes=False)
    warehouse.run("predict", folds=0, plots=False)
    MATERIAL.load_genotypes(warehouse, folder)
    warehouse.run("predict", relationship="both", name="both", min_maf=0, folds=0, plots=False)
    return warehouse


def result(warehouse, name):
    values = warehouse.sql("from breeding_values where name = ? order by accession", [name])
    summary = warehouse.sql("from prediction_summary where name = ?", [name]).row(0, named=True)
    return values.join(TRUTH, "accession", maintain_order="left"), summary


def dense_blup(k, levels, design, y, errors):
    """Return BLUPs and their PEVs about the mean of all levels, and the variances without records."""
    inverse = np.linalg.inv(k[np.ix_(levels, levels)] + np.diag(errors))
    fitted = inverse @ design
    projection = inverse - fitted @ np.linalg.solve(design.T @ fitted, fitted.T)
    centred = k - k.mean(axis=0)
    prior = (centred - centred.mean(axis=1, keepdims=True)).diagonal()
    with_records = centred[:, levels]
    return with_records @ projection @ y, prior - np.vecdot(with_records @ projection, with_records), prior


def relationships(name, accessions):
    k = tabular(MATERIAL.parents)
    if name == "both":
        dosages = MATERIAL.dosages[MATERIAL.genotyped]
        k = single_step(k, MATERIAL.genotyped, dosages[:, np.ptp(dosages, axis=0) > 0])
    places = [MATERIAL.names.index(accession) for accession in accessions]
    return k[np.ix_(places, places)]


@pytest.mark.parametrize("name", ["default", "both"])
def test_values_and_their_errors_equal_a_dense_model(programme, name):
    values, summary = result(programme, name)
    trained = values.with_row_index().drop_nulls("observed")
    k = summary["genetic_variance"] * relationships(name, values["accession"])
    errors = summary["residual_variance"] / trained["weight"].to_numpy()
    y = trained["observed"].to_numpy()
    gebv, pev, prior = dense_blup(k, trained["index"].to_numpy(), np.ones((len(y), 1)), y, errors)
    expected = np.c_[gebv, pev, 1 - pev / prior]
    np.testing.assert_allclose(values["gebv", "pev", "reliability"].to_numpy(), expected, atol=1e-4)
    assert trained["predicted"].mean() == pytest.approx(MATERIAL.plots["dm"].mean(), abs=0.05)


def test_the_planted_values_are_found_with_honest_errors(wh, tmp_path):
    """PEVs take the variances as known, so this needs a population that estimates them well."""
    large, untested = population(1, size=150), {}
    large.load(wh, tmp_path)
    for relationship in ("pedigree", "both"):
        values = wh.run("predict", relationship=relationship, folds=0, plots=False).sort("accession")
        assert set(large.names[20:]) < set(values["accession"])
        values = values.with_columns(truth=large.truth[[int(name[1:]) for name in values["accession"]]])
        tested = values.drop_nulls("observed").select(pl.corr(x, "truth") for x in ("gebv", "observed"))
        assert tested["gebv"].item() > tested["observed"].item() + 0.02
        assert 0.7 < (values["gebv"] - values["truth"]).var() / values["pev"].mean() < 1.4
        untested[relationship] = values.tail(150).select(pl.corr("gebv", "truth")).item()
    assert 0.3 < untested["pedigree"] < untested["both"]
    assert values["source"].to_list() == ["pedigree"] * (len(values) - 300) + ["both"] * 300


def test_markers_stay_the_default_once_genotypes_are_loaded(programme, copy_of):
    warehouse = copy_of(programme)
    assert set(result(warehouse, "default")[0]["source"]) == {"pedigree"}
    assert "Aguilar" in str(warehouse.explain("predict", name="both"))
    warehouse.run("select", predict_name="both", weight={"dm": 1}, plots=False)
    assert len(warehouse.sql("from crosses"))
    values = warehouse.run("predict", folds=0, plots=False)
    assert values["source"].to_list() == ["markers"] * 120


@pytest.mark.parametrize("options", [{}, {"residual": "by(trial)"}])
def test_a_fold_does_not_see_its_own_plots(new_warehouse, tmp_path, options):
    def first_fold(plots):
        warehouse = MATERIAL.load(new_warehouse(), tmp_path, genotypes=False, plots=plots)
        warehouse.run("predict", folds=2, plots=False, **options)
        return warehouse.sql("select accession, gebv from held_out_predictions where fold = '1' order by all")

    before = first_fold(MATERIAL.plots)
    is_tested = pl.col("accession").is_in(before["accession"].to_list())
    after = first_fold(
        MATERIAL.plots.with_columns(dm=pl.col("dm") + is_tested * (pl.int_range(pl.len()) % 7) / 4)
    )
    assert before["gebv"].std() > 0.1
    assert_frame_equal(before, after)


def test_a_formula_is_fitted_to_the_plots(programme, copy_of):
    warehouse, formula = copy_of(programme), "y ~ trial + (1|H(accession))"
    options = {"formula": formula, "min_maf": 0, "folds": 0, "plots": False}
    warehouse.run("predict", **options)
    values, summary = result(warehouse, "default")
    plots = MATERIAL.plots.join(values.select("accession").with_row_index(), "accession")
    k = summary["genetic_variance"] * relationships("both", values["accession"])
    design, errors = (
        plots.select("trial").to_dummies().to_numpy(),
        np.full(len(plots), summary["residual_variance"]),
    )
    gebv, pev, _ = dense_blup(k, plots["index"].to_numpy(), design, plots["dm"].to_numpy(), errors)
    np.testing.assert_allclose(values["gebv", "pev"].to_numpy(), np.c_[gebv, pev], atol=1e-4)
    assert values.drop_nulls("observed")["predicted"].mean() == pytest.approx(plots["dm"].mean())

    warehouse.run("predict", name="noise", residual="by(trial)", **options)
    weighted, summary = result(warehouse, "noise")
    assert (summary["formula"], summary["residual"], summary["relationship"]) == (
        formula,
        "by(trial)",
        "both",
    )
    errors = [(rows["gebv"] - rows["truth"]).var() for rows in (weighted, values)]
    assert errors[0] < 0.8 * errors[1]  # one trial is much noisier than the others
    assert 0.7 < errors[0] / weighted["pev"].mean() < 1.4


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"formula": "y ~ trial + (1|accession)"}, r"A\(accession\)"),
        ({"formula": "y ~ trial + (1|A(accession))", "relationship": "both"}, "--relationship"),
        ({"formula": "log(y) ~ trial + (1|A(accession))"}, "transform"),
        ({"residual": "by(trial)", "weighted": False}, "--no-weighted"),
    ],
)
def test_formulas_that_give_no_breeding_value_are_refused(programme, options, fact):
    with pytest.raises(UsageError, match=fact):
        programme.run("predict", name="refused", **options)


def test_relatives_must_have_records(wh, tmp_path):
    rows = "".join(f"L{i},{i * 7 % 11}\n" for i in range(12))
    wh.load(write(tmp_path / "values.csv", f"accession,dm\n{rows}"))
    with pytest.raises(DataError, match=r"No genotypes.*no parents"):
        wh.run("predict")
    wh.load(write(tmp_path / "others.csv", "accession,female,male\nX,Y,Z\n"))
    with pytest.raises(DataError, match="synonyms"):
        wh.run("predict")
    wh.load(write(tmp_path / "pedigree.csv", "accession,female,male\nL1,Y,Z\n"))
    with pytest.raises(DataError, match="equally related"):
        wh.run("predict")


@pytest.mark.parametrize(
    ("folder", "pedigree", "records", "trait", "variances"),
    [
        ("gryphon-pedigree", "gryphonped.csv", "gryphon.csv", "birth_weight", (3.395398, 3.828602)),
        ("pine-single-step", "pedigree.csv", "phenotypes.csv", "DBH_Adj", (1.6001, 1.0599)),
    ],
)
def test_published_animal_models(wh, tmp_path, folder, pedigree, records, trait, variances):
    parents, values = (
        pl.read_csv(real(f"{folder}/{name}"), infer_schema=False) for name in (pedigree, records)
    )
    values.select(pl.nth(0).alias("accession"), trait).write_csv(tmp_path / "values.csv")
    wh.load(tmp_path / "values.csv")
    wh.load(real(f"{folder}/{pedigree}"), column={"accession": parents.columns[0]})
    wh.run("predict", folds=0, plots=False)
    found = wh.sql("select genetic_variance, residual_variance from prediction_summary").row(0)
    assert found == pytest.approx(variances, rel=1e-3)
