"""ASReml's published fits, from the raw files through the product. Each SOURCE.md has the figures."""

import numpy as np
import polars as pl
import pytest

from tests.stats.mixed.engine.test_published import potato_means, table
from tests.support import real


def agrees(expected):
    return pytest.approx(expected, rel=0.005)


def estimates(wh, view="variance_parameters", kind="variance"):
    rows = wh.sql(f"select distinct term, level_1, estimate from {view} where parameter = '{kind}'")
    return {term: rows.filter(term=term).sort("level_1")["estimate"].to_list() for term in rows["term"]}


def asreml_likelihood(wh, view, residual_df):
    """ASReml leaves out the term in 2π."""
    criterion = wh.sql(f"select max(reml_criterion) from {view} where data_digest is not null").item()
    return (residual_df * np.log(2 * np.pi) - criterion) / 2


def test_an_unreplicated_field_with_a_nugget(wh):
    wh.load(real("trials-asreml/cullis.earlygen.csv"))
    formula, residual = "y ~ weed + lin(col) + (1|accession)", "ar1(row):ar1(col) + nugget"
    wh.run("blup", trait="yield", formula=formula, residual=residual, plots=False)
    assert asreml_likelihood(wh, "blup_summary", 668 - 3) == pytest.approx(-4221.7601, abs=0.01)
    found = estimates(wh)
    assert found["accession"] + found["field trend"] + found["residual"] == agrees([73780, 54730, 30440])


def test_a_field_with_empty_plots(wh):
    wh.load(real("trials-agridat/stroup.nin.csv"))
    wh.run("blue", trait="yield", formula="y ~ accession", residual="ar1(row):ar1(col)", plots=False)
    assert asreml_likelihood(wh, "blue_summary", 224 - 56) == pytest.approx(-399.3238, abs=0.01)
    rows = wh.sql("from blue_parameters order by parameter")
    assert rows["estimate"].to_list() == agrees([0.6555, 0.4375, 48.7])
    assert rows["se"].to_list() == agrees([0.05638, 0.0806, 7.155])


def test_variances_for_each_site(wh):
    wh.load(real("trials-agridat/damesa.maize.csv"))
    formula = "y ~ accession + (1|trial) + (1|accession:trial) + diag(trial|rep) + diag(trial|rep:block)"
    wh.run("blue", trait="yield", formula=formula, residual="by(trial)", plots=False)
    assert asreml_likelihood(wh, "blue_summary", 264 - 22) == pytest.approx(-125.4628, abs=0.01)
    found = estimates(wh)
    assert found["diag(trial|rep)"] == agrees([0.08819, 1.383, 0, 0.01442])
    assert found["residual"] == agrees([1.346, 0.1936, 1.153, 0.1112])


def test_potato_fa2_with_known_variances(wh, tmp_path):
    potato_means().select(trial="env", location="loc", accession="id", mean="y", error="error").write_csv(
        tmp_path / "means.csv"
    )
    wh.load(tmp_path / "means.csv")
    formula, residual = "y ~ trial + fa(location|accession, 2)", "by(location) + known(error)"
    wh.run("blup", trait="mean", formula=formula, residual=residual, plots=False)
    assert asreml_likelihood(wh, "blup_summary", 4195 - 43) == pytest.approx(-11431.630, abs=0.01)
    expected = [54.9, 8.0, 14.1, 4.4, 14.6, 24.0, 55.7, 29.8]
    assert estimates(wh)["residual"] == pytest.approx(expected, rel=0.005, abs=0.05)
    found = estimates(wh, kind="share_explained")["fa(location|accession, 2)"]
    assert {round(share, 2) for share in found[1:]} == {0.54, 0.87, 0.91, 1}


def test_lupin_with_a_field_at_each_site(wh, tmp_path):
    """At S3 only rows are correlated, so each column is a field. Only S3 has a random term of rows."""
    gen, is_third = pl.col("gen"), pl.col("site") == "S3"
    table("trials-asreml/vsn.lupin3.csv").select(
        "yield",
        "row",
        trial="site",
        accession=pl.format("G{}", gen * gen.is_between(7, 336)),
        kind=pl.format("K{}", gen.clip(0, 7) * (gen < 337)),
        strip=pl.format("C{}", "col"),
        col=pl.when(~is_third).then("col"),
        rep=pl.when(is_third).then("col"),
        block=pl.when(is_third).then("row"),
    ).write_csv(tmp_path / "lupin.csv")
    wh.load(tmp_path / "lupin.csv")
    formula = "y ~ trial + kind:trial + us(trial|accession) + diag(trial|strip) + (1|block)"
    wh.run("blup", trait="yield", formula=formula, residual="by(trial, ar1(row):ar1(col))", plots=False)
    n_plots = wh.sql("select n_plots from blup_summary").item()
    assert asreml_likelihood(wh, "blup_summary", n_plots - 23) == pytest.approx(-286.8239, abs=0.01)
    assert estimates(wh)["us(trial|accession)"] == pytest.approx([0.992, 0.073, 0.122], rel=0.005, abs=0.0005)


def test_two_traits_with_a_pedigree_and_missing_cells(wh):
    wh.load(
        real("gryphon-pedigree/gryphon.csv"),
        column={"accession": "id"},
        constant={"trial": "gryphons"},
        format="phenotypes",
    )
    wh.load(real("gryphon-pedigree/gryphonped.csv"), column={"accession": "id"})
    wh.run("blup", formula="birth_weight + tarsus_length ~ (1|A(accession))", plots=False)
    assert asreml_likelihood(wh, "blup_summary", 854 + 683 - 2) == pytest.approx(-2679.7414, abs=0.01)
    found = estimates(wh)
    assert found["us(trait|A(accession))"] + found["residual"] == agrees(
        [3.368498, 12.346837, 3.849836, 17.645584]
    )
    rows = wh.sql("from variance_parameters").filter(pl.col("term") != "residual", parameter="correlation")
    assert rows.select("estimate", "se").row(0) == agrees((0.3815, 0.1300))
