"""ASReml's published fits, from the raw files through the product. Each SOURCE.md has the figures."""

import numpy as np
import polars as pl
import pytest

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
    found = estimates(wh, "blue_parameters")
    assert found["diag(trial|rep)"] == agrees([0.08819, 1.383, 0, 0.01442])
    assert found["residual"] == agrees([1.346, 0.1936, 1.153, 0.1112])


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
