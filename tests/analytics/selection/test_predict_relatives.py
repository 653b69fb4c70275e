from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.analytics.relatives import population, single_step, tabular
from tests.support import real, write
from warehouse.analytics.selection.predict import relatives, scores
from warehouse.errors import DataError, UsageError
from warehouse.execution.progress import Listener
from warehouse.runs.needs import default_study
from warehouse.store.project import read_project
from warehouse.store.session import reading

MATERIAL = population(2)
TRUTH = pl.DataFrame({"accession": MATERIAL.names, "truth": MATERIAL.truth})
EQUAL_WEIGHTS = "y ~ trial + (1|accession) + (1|accession:trial) + (1|trial:rep)"


@pytest.fixture(scope="module")
def programme(new_warehouse, tmp_path_factory):
    """The default result is made before any genotypes are loaded."""
    folder = tmp_path_factory.mktemp("relatives")
    warehouse = MATERIAL.load(new_warehouse(), folder, genotypes=False)
    warehouse.run("predict", folds=0, plots=False)
    MATERIAL.load_genotypes(warehouse, folder)
    warehouse.run("predict", name="both", min_maf=0, folds=0, plots=False)
    return warehouse


def result(warehouse, name):
    values = warehouse.sql("from breeding_values where name = ? order by accession", [name])
    summary = warehouse.sql("from prediction_summary where name = ?", [name]).row(0, named=True)
    return values.join(TRUTH, "accession", maintain_order="left"), summary


def dense_blup(k, levels, design, y, errors, is_base):
    """Return BLUPs and their PEVs about the mean of the base, and the variances without records."""
    inverse = np.linalg.inv(k[np.ix_(levels, levels)] + np.diag(errors))
    fitted = inverse @ design
    projection = inverse - fitted @ np.linalg.solve(design.T @ fitted, fitted.T)
    centred = k - k[is_base].mean(axis=0)
    prior = (centred - centred[:, is_base].mean(axis=1, keepdims=True)).diagonal()
    with_records = centred[:, levels]
    return with_records @ projection @ y, prior - np.vecdot(with_records @ projection, with_records), prior


def base_of(values):
    return ((values["n_records"] > 0) | (values["source"] == "both")).to_numpy()


def relationships(name, accessions):
    k = tabular(MATERIAL.parents)
    if name != "default":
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
    levels, n = trained["index"].to_numpy(), len(y)
    weights, pev, prior = dense_blup(k, levels, np.ones((n, 1)), np.eye(n), errors, base_of(values))
    gebv = weights @ y
    # Every value is the mean of three trials, and the responses to them are inherited as the values are.
    query = "select variance from variance_components where name = ? and term = 'accession:trial'"
    interaction = programme.sql(query, ["equal" if name == "sampled" else "default"]).item()
    related = (np.eye(n) - 1 / n) @ k[np.ix_(levels, levels)] @ (np.eye(n) - 1 / n)
    blups = programme.sql("from blups where name = ?", ["equal" if name == "sampled" else "default"])
    missed = errors.mean() - blups["error_variance"].mean()
    shared = interaction / 3 * (related - np.diag(related.diagonal())) / (prior[levels].mean() + missed)
    pev += np.vecdot(weights @ shared, weights).clip(min=0)
    expected = np.c_[gebv, pev, 1 - pev / prior]
    np.testing.assert_allclose(values["gebv", "pev", "reliability"].to_numpy(), expected, atol=1e-4)
    # It scales the weights of an index, which ancestors that are only in the pedigree must not change.
    assert summary["genetic_sd"] ** 2 == pytest.approx(prior[base_of(values)].mean(), rel=1e-4)
    assert trained["predicted"].mean() == pytest.approx(MATERIAL.plots["dm"].mean(), abs=0.05)


def test_the_planted_values_are_found_with_honest_errors(wh, tmp_path):
    """PEVs take the variances as known, so this needs a population that estimates them well."""
    large, untested = population(1, size=150), {}
    large.load(wh, tmp_path).run("blup", name="equal", formula=EQUAL_WEIGHTS, plots=False)
    accuracy = {}
    for blups, relationship in product(("equal", "default"), ("pedigree", "both")):
        values = wh.run("predict", blup_name=blups, relationship=relationship, folds=0, plots=False)
        values = values.sort("accession")
        assert set(large.names[20:]) < set(values["accession"])
        values = values.with_columns(truth=large.truth[[int(name[1:]) for name in values["accession"]]])
        tested = values.drop_nulls("observed").select(pl.corr(x, "truth") for x in ("gebv", "observed"))
        accuracy[blups, relationship], of_blups = tested.row(0)
        if blups == "equal":
            assert accuracy[blups, relationship] > of_blups + 0.02
        else:  # weights leave the relatives less to add, and the two together do best
            assert accuracy[blups, relationship] > max(of_blups, accuracy["equal", relationship] + 0.02)
        assert 0.7 < (values["gebv"] - values["truth"]).var() / values["pev"].mean() < 1.4
        untested[relationship] = values.tail(150).select(pl.corr("gebv", "truth")).item()
    assert 0.3 < untested["pedigree"] < untested["both"]
    assert values["source"].to_list() == ["pedigree"] * (len(values) - 300) + ["both"] * 300


def test_the_equations_of_many_genotypes_give_the_engines_results(programme, copy_of, monkeypatch):
    warehouse = copy_of(programme)
    monkeypatch.setattr(relatives, "MANY_GENOTYPED", 0)
    warehouse.run("predict", name="own", min_maf=0, plots=False)
    for view, key in (("breeding_values", "accession"), ("marker_effects", "variant_id")):
        query = f"select * exclude (name, run_id) from {view} where name = ? order by {key}"
        assert_frame_equal(*(warehouse.sql(query, [name]) for name in ("own", "both")), abs_tol=1e-5)
    folds = warehouse.sql("from held_out_predictions").join(TRUTH, "accession")
    assert 0.4 < folds.select(pl.corr("gebv", "truth")).item() < 0.85  # with their own records, it is 0.9

    warehouse.run("blup", name="equal", formula=EQUAL_WEIGHTS, plots=False)
    options = {"blup_name": "equal", "min_maf": 0, "folds": 0, "plots": False}
    whole = warehouse.run("predict", name="whole", **options).sort("accession")
    monkeypatch.setattr(relatives, "MAX_REML_GENOTYPED", 30)
    sampled = warehouse.run("predict", name="sampled", **options).sort("accession")
    assert 0 < (sampled["gebv"] - whole["gebv"]).abs().max() < 0.1
    test_values_and_their_errors_equal_a_dense_model(warehouse, "sampled")  # only the variances are sampled


def test_single_step_marker_effects_are_those_of_a_dense_model(programme):
    values, summary = result(programme, "both")
    assert summary["relationship"] == "both" and "Aguilar" in str(programme.explain("predict", name="both"))
    effects = programme.sql("from marker_effects where name = 'both'")
    dosages = MATERIAL.dosages[MATERIAL.genotyped][:, [int(name[1:]) for name in effects["variant"]]]
    marked = (dosages - effects["mean_dosage"].to_numpy()) @ effects["effect"].to_numpy()
    # The rest of each gebv is the pedigree's part: (1 - weight) A₂₂ G⁻¹ û, here with û about its mean.
    names = [MATERIAL.names[i] for i in MATERIAL.genotyped]
    gebv = values.filter(pl.col("accession").is_in(names))["gebv"].to_numpy()
    a, h = (relationships(name, names) for name in ("default", "both"))
    rest = (1 - summary["marker_weight"]) * a @ np.linalg.solve(h, np.c_[gebv, np.ones(len(gebv))])
    base = np.c_[rest[:, 1], np.ones(len(gebv))]
    left = gebv - marked - rest[:, 0]
    assert np.abs(left - base @ np.linalg.lstsq(base, left)[0]).max() < 1e-4
    assert np.corrcoef(marked, gebv)[0, 1] > 0.95


@pytest.mark.parametrize("markers", [{"n_snps": 8}, {"n_snps": 60, "n_chromosomes": 1}])
def test_a_handful_of_markers_does_not_override_the_pedigree(programme, wh, tmp_path, markers):
    MATERIAL.load_genotypes(MATERIAL.load(wh, tmp_path, genotypes=False), tmp_path, **markers)
    found = wh.run("predict", folds=0, plots=False).sort("accession").tail(60)  # those without plots
    assert wh.notes.of("marker_weight") and set(found["source"]) == {"both"}
    assert np.corrcoef(found["gebv"], result(programme, "default")[0].tail(60)["gebv"])[0, 1] > 0.95


def test_full_sibs_that_differ_only_by_rounding_are_not_ranked():
    rows = pl.DataFrame({"gebv": 0.3 + 1e-15 * np.arange(8), "observed": np.arange(8.0), "trial_group": 1})
    assert scores.score(rows) == {"n_tested": 8, "problem": scores.NO_RANKING}


def test_the_default_study_predicts_from_a_pedigree_of_several_families(wh, tmp_path):
    def is_planned():
        with reading(read_project(wh.path), Listener()) as connection:
            return "predict" in default_study(connection)

    wh.load(write(tmp_path / "values.csv", "accession,dm\n" + "".join(f"L{i},{i / 7}\n" for i in range(12))))
    wh.load(write(tmp_path / "a.csv", "accession,female,male\n" + "".join(f"L{i},A,B\n" for i in range(11))))
    assert not is_planned()
    wh.load(write(tmp_path / "b.csv", "accession,female,male\nL11,A,C\n"))
    assert is_planned()


def test_a_pedigree_of_other_material_leaves_the_markers(wh, tmp_path):
    MATERIAL.plots.write_csv(tmp_path / "plots.csv")
    wh.load(tmp_path / "plots.csv")
    wh.load(write(tmp_path / "others.csv", "accession,female,male\nX,Y,Z\n"))
    MATERIAL.load_genotypes(wh, tmp_path)
    assert set(wh.run("predict", folds=0, plots=False)["source"]) == {"markers"}
    assert wh.notes.of("one_source_of_relationships")


def test_a_fold_does_not_see_its_own_plots(new_warehouse, tmp_path):
    def first_fold(plots):
        warehouse = MATERIAL.load(new_warehouse(), tmp_path, genotypes=False, plots=plots)
        warehouse.run("predict", folds=2, plots=False, residual="by(trial)")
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
    gebv, pev, _ = dense_blup(
        k, plots["index"].to_numpy(), design, plots["dm"].to_numpy(), errors, base_of(values)
    )
    np.testing.assert_allclose(values["gebv", "pev"].to_numpy(), np.c_[gebv, pev], atol=1e-4)
    assert values.drop_nulls("observed")["predicted"].mean() == pytest.approx(plots["dm"].mean())

    variances = warehouse.sql("from variance_parameters where analysis = 'predict'")["estimate"].to_list()
    assert variances == pytest.approx([summary["genetic_variance"], summary["residual_variance"]])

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
        ({"formula": "y ~ trial + (1|A(accession))", "dominance": True}, "as written"),
        ({"together": ["dm"]}, "two traits"),
        ({"dominance": True, "relationship": "pedigree"}, "markers"),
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
