"""The models and cross-validations that `predict` runs on request, against a planted truth."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import names, write_panel, write_values
from warehouse.analytics.selection.predict import one_stage

RNG, N_ALL, N_SNPS = np.random.default_rng(3), 200, 60
DOSAGES = RNG.binomial(2, 0.5, (N_SNPS, N_ALL))
FIRST, SECOND = RNG.normal(size=(2, N_SNPS)) @ (DOSAGES - 1) / np.sqrt(N_SNPS / 2)
HETEROSIS = RNG.normal(0.2, 0.2, N_SNPS) @ ((DOSAGES == 1) - 0.5)
AT = {"North": FIRST + SECOND, "South": FIRST - SECOND}
QUICK = {"folds": 0, "plots": False}


def r(first, second):
    return np.corrcoef(first, second)[0, 1]


@pytest.fixture(scope="module")
def grown(new_warehouse, tmp_path_factory):
    """The last 40 accessions have no plots, and each year has 120 of the others."""
    folder, warehouse, rng = tmp_path_factory.mktemp("models"), new_warehouse(), np.random.default_rng(0)
    plots = [
        (
            names(N_ALL)[i],
            f"F{i % 4}",
            f"{place}{year}",
            year,
            place,
            np.exp(3 + (AT[place][i] + rng.normal()) / 5),
        )
        for year, start in ((2020, 0), (2021, 40))
        for place in AT
        for i in range(start, start + 120)
    ]
    columns = ["accession", "family", "trial", "year", "location", "weight"]
    pl.DataFrame(plots, columns, orient="row").write_csv(folder / "plots.csv")
    warehouse.load(folder / "plots.csv")
    warehouse.load(write_panel(folder / "snps.vcf", DOSAGES))
    traits = {
        "vigour": 10 + FIRST + HETEROSIS + rng.normal(0, 0.5, N_ALL),
        "cheap": FIRST + rng.normal(0, 0.5, N_ALL),
        "costly": np.where(np.arange(N_ALL) < 40, 100 * (FIRST + rng.normal(0, 0.7, N_ALL)), np.nan),
    }
    warehouse.load(write_values(folder / "values.csv", **traits), format="phenotypes")
    return warehouse


def test_dominance_keeps_total_and_breeding_values_apart(grown):
    rows = grown.run("predict", trait="vigour", dominance=True, folds=2, plots=False).sort("accession")
    assert r(rows["gebv"], FIRST) > r(rows["total"], FIRST) + 0.05
    assert r(rows["total"], FIRST + HETEROSIS) > r(rows["gebv"], FIRST + HETEROSIS) + 0.1
    assert r(rows["total"] - rows["gebv"], HETEROSIS) > 0.8
    assert 0.7 < np.var(rows["total"].to_numpy() - FIRST - HETEROSIS) / rows["total_pev"].mean() < 1.4
    assert rows["predicted"].mean() == pytest.approx(rows["observed"].mean(), abs=0.01)
    effects = grown.sql("select effect from marker_effects where trait = 'vigour' order by variant_id")
    np.testing.assert_allclose(
        effects["effect"].to_numpy() @ (DOSAGES.T - DOSAGES.mean(1)).T, rows["gebv"], atol=1e-4
    )
    folds = grown.sql("from held_out_predictions where trait = 'vigour'")
    assert r(folds["total"], folds["observed"]) > r(folds["gebv"], folds["observed"]) + 0.05


def test_traits_together_are_fitted_once_and_inform_each_other(grown, monkeypatch):
    alone = grown.run("predict", trait="costly", name="alone", **QUICK).sort("accession")
    fits, fit_records = [], one_stage.fit_records
    monkeypatch.setattr(one_stage, "fit_records", lambda *a, **k: fits.append(1) or fit_records(*a, **k))
    rows = grown.run("predict", together=["costly", "cheap"], folds=2, plots=False)
    assert len(fits) == 3 and rows["trait"].n_unique() == 2
    rows = rows.filter(trait="costly").sort("accession")
    assert r(rows["gebv"], FIRST) > max(0.85, r(alone["gebv"], FIRST) + 0.1)
    query = "select estimate from prediction_parameters where parameter = 'correlation' and term like '%G(%'"
    assert grown.sql(query)["estimate"].min() > 0.8


def test_each_location_has_its_own_values(grown):
    overall = grown.run("predict", trait="weight", by_location=True, **QUICK).sort("accession")
    rows = grown.sql("from environment_breeding_values order by accession")
    for place, truth in AT.items():
        there = rows.filter(environment=place)
        assert r(there["gebv"][-40:], truth[-40:]) > r(overall["gebv"][-40:], truth[-40:]) + 0.1
        assert (
            there["n_plots"].sum() == 240
            and there["reliability"][:160].mean() > there["reliability"][160:].mean()
        )
    means = rows.group_by("accession", maintain_order=True).agg(pl.mean("gebv"))
    np.testing.assert_allclose(means["gebv"], overall["gebv"], atol=1e-8)


def test_a_formula_may_transform_the_trait(grown):
    formula = "log(y) ~ trial + (1|G(accession)) + (1|accession:location)"
    rows = grown.run("predict", trait="weight", formula=formula, name="log", **QUICK).sort("accession")
    assert grown.sql("select transform from prediction_summary where name = 'log'").item() == "log"
    assert rows["predicted"].mean() == pytest.approx(3 + FIRST.mean() / 5, abs=0.03)
    assert rows["observed"].std() < 0.5 and r(rows["gebv"], FIRST) > 0.6


def test_a_family_or_a_year_can_be_left_out(grown):
    options = {"leave_family_out": True, "leave_year_out": True, "phenotype": "blue"}
    grown.run("predict", trait="weight", name="out", **options, **QUICK)
    query = "select fold, tested, n_tested from prediction_accuracy where name = 'out' and fold is not null"
    assert set(grown.sql(query).rows()) == {
        *((f"F{i}", "all", 40) for i in range(4)),
        *((year, *group) for year in ("2020", "2021") for group in (("all", 120), ("seen", 80), ("new", 40))),
    }
    assert not grown.sql("from held_out_predictions where scheme = 'family'")["is_seen"].any()
    assert "one year left out" in str(grown.explain("predict", name="out"))
