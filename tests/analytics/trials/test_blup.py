import itertools

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import hmean

from tests.support import folder_state, write
from warehouse import DataError, UsageError
from warehouse.example.simulate import simulate


def load_plots(wh, path, rows, header="trial,rep,accession,height"):
    wh.load(write(path, "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])))


def random_plots(seed, trials=3, reps=2, clones=25):
    rng = np.random.default_rng(seed)
    merit = rng.normal(size=clones)
    grid = itertools.product(range(trials), range(1, reps + 1), range(clones))
    return [(f"T{t}", r, f"C{c:02}", round(10 + t + merit[c] + rng.normal(), 3)) for t, r, c in grid]


def test_blups_recover_the_planted_genetic_values(example):
    blups = example.run("blup", plots=False, trait="hcn")
    # Reliability is the expected squared correlation with the truth; its sampling error here is 0.02.
    accuracy = np.corrcoef(blups["blup"], simulate().genetic_values["hcn"])[0, 1]
    assert accuracy**2 == pytest.approx(blups["reliability"].mean(), abs=0.05)
    assert blups["reliability"].mean() > 0.75
    formula = example.sql("select formula from blup_summary where trait = 'hcn' and name = 'default'").item()
    terms = "accession accession:trial trial:rep trial:rep:block cohort accession:year accession:location"
    assert all(f"(1|{term})" in formula for term in terms.split())


def test_pev_includes_the_uncertainty_of_the_mean(wh, tmp_path):
    # Mean squares of 3 between clones and 1 within make both variances 1.
    means = np.array([-3, -1, 1, 3]) * np.sqrt(1.5 * 3 / 20)
    load_plots(
        wh,
        tmp_path / "t.csv",
        [("T", f"C{i}", m + d) for i, m in enumerate(means) for d in (-(0.5**0.5), 0.5**0.5)],
        "trial,accession,height",
    )
    blups = wh.run("blup", plots=False)
    assert_allclose(blups["pev"], 0.5, rtol=1e-5)
    assert_allclose(blups["reliability"], 0.5, rtol=1e-5)
    assert_allclose(blups["blup"], means * 2 / 3, rtol=1e-5)
    assert_allclose(blups["deregressed"], means, rtol=1e-5)


def test_holland_heritability_uses_harmonic_means(example):
    example.run(
        "blup",
        plots=False,
        trait="hcn",
        name="paper",
        formula="y ~ year + (1|accession) + (1|accession:year) + (1|year:rep)",
    )
    v = dict(example.sql("select term, variance from variance_components where name = 'paper'").rows())
    counts = example.sql(
        "select count(distinct year), count(distinct (year, rep)), count(*) from observations "
        "where trait = 'hcn' group by accession"
    )
    years, reps, plots = hmean(counts.to_numpy())
    expected = v["accession"] / (
        v["accession"] + v["accession:year"] / years + v["year:rep"] / reps + v["residual"] / plots
    )
    assert example.sql("select h2_holland from blup_summary where name = 'paper'").item() == pytest.approx(
        expected
    )
    assert "year:rep" in example.notes.of("labels_shared_by_trials")


@pytest.mark.parametrize(
    ("trials", "reps", "formula"),
    [
        (1, 3, "y ~ (1|accession) + (1|trial:rep)"),
        (3, 1, "y ~ trial + (1|accession)"),
        (3, 2, "y ~ trial + (1|accession) + (1|accession:trial) + (1|trial:rep)"),
    ],
)
def test_default_model_has_only_terms_that_the_design_separates(wh, tmp_path, trials, reps, formula):
    rows = [(*row, row[1]) for row in random_plots(1, trials, reps)]  # blocks that are just the replicates
    load_plots(wh, tmp_path / "t.csv", rows, "trial,rep,accession,height,block")
    wh.run("blup", plots=False)
    assert wh.sql("select formula from blup_summary").item() == formula
    assert formula in wh.notes.of("model")
    assert "trial:rep:block" in wh.notes.of("term_left_out")


def test_a_variance_at_zero_is_a_flagged_result(wh, tmp_path):
    plots = pl.DataFrame(random_plots(2), ["trial", "rep", "accession", "height"], orient="row")
    plots = plots.with_columns(pl.col("height") - pl.col("height").mean().over("trial", "rep"))
    load_plots(wh, tmp_path / "t.csv", plots.rows())
    wh.run("blup", plots=False)
    row = wh.sql("select variance, se, at_zero, n_levels from variance_components where term = 'trial:rep'")
    assert row.row(0) == (0, None, True, 6)
    assert "trial:rep " in wh.notes.of("zero_variance")


def test_without_genetic_variance_there_is_nothing_to_deregress(wh, tmp_path):
    load_plots(
        wh,
        tmp_path / "t.csv",
        [("T", f"C{i}", 5 + sign * i) for i in range(1, 9) for sign in (-1, 1)],
        "trial,accession,height",
    )
    blups = wh.run("blup", plots=False)
    assert blups.select("blup", "reliability", "deregressed").unique().rows() == [(0, 0, None)]


def test_attributes_and_other_traits_can_be_covariates(wh, tmp_path):
    rng, plain = np.random.default_rng(3), random_plots(3)
    stands, watered = rng.integers(5, 20, len(plain)), rng.integers(2, size=len(plain))
    rows = [
        (*row, row[3] + 2 * s + 9 * w, s, ["dry", "wet"][w])
        for row, s, w in zip(plain, stands, watered, strict=True)
    ]
    load_plots(wh, tmp_path / "t.csv", rows, "trial,rep,accession,height,weight,plant count,water")
    formula = "y ~ trial + `plant count` + water + (1|accession)"
    height, weight = (
        wh.run("blup", plots=False, trait=trait, formula=formula)["blup"] for trait in ("height", "weight")
    )
    assert_allclose(weight, height, atol=1e-6)


def test_a_list_of_accessions_limits_the_model(example, tmp_path):
    listed = write(tmp_path / "list.txt", "accession\n" + "".join(f"SIM{i:03}\n" for i in range(1, 61)))
    assert len(example.run("blup", plots=False, trait="hcn", accessions=listed, name="few")) == 60


def test_one_trait_that_cannot_be_fitted_does_not_stop_the_rest(wh, tmp_path):
    rows = [(*row, row[3] if row[:2] == ("T0", 1) else "") for row in random_plots(4)]
    load_plots(wh, tmp_path / "t.csv", rows, "trial,rep,accession,height,once")
    assert wh.run("blup", plots=False)["trait"].unique().to_list() == ["height"]
    assert all(fact in wh.notes.of("trait_skipped") for fact in ("once", "single plot"))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"trait": "hcm"}, DataError, "Did you mean 'hcn'"),
        ({"formula": "y ~ trail + (1|accession)"}, DataError, "Did you mean 'trial'"),
        (
            {"formula": "y ~ trial + (1|trial) + (1|accession)"},
            DataError,
            "trial cannot be told from the fixed",
        ),
        (
            {"formula": "y ~ (1|accession) + (1|trial:plot)"},
            DataError,
            "trial:plot cannot be told from the residual",
        ),
        ({"formula": "y ~ (1|accession) + (1|trial:row)"}, DataError, "has a value for row"),
        ({"formula": "y ~ accession + (1|trial)"}, UsageError, r"\(1\|accession\)"),
        ({"fromula": "y ~ (1|accession)"}, UsageError, "Did you mean 'formula'"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(example, options, error, message):
    before = folder_state(example.path)
    with pytest.raises(error, match=message):
        example.run("blup", plots=False, **{"trait": "hcn"} | options)
    assert folder_state(example.path) == before


def test_a_treatment_within_a_trial_enters_the_default_model(wh, tmp_path):
    rows = [(*row, "wet") for row in random_plots(5)]
    rows += [(t, rep + 2, clone, y - 4, "dry") for t, rep, clone, y, _ in rows if clone < "C08"]
    shifted = [(*row[:3], row[3], row[3] + 40 * (row[4] == "dry"), row[4]) for row in rows]
    load_plots(wh, tmp_path / "t.csv", shifted, "trial,rep,accession,height,shifted,treatment")
    assert_allclose(
        *(wh.run("blup", plots=False, trait=trait)["blup"] for trait in ("height", "shifted")), atol=1e-6
    )
    assert "y ~ trial + trial:treatment + (1|accession)" in wh.notes.of("model")
    wh.run("blup", plots=False, formula="y ~ trial + (1|accession)")
    assert "treatment" in wh.notes.of("treatment_not_fitted")


def test_covariates_are_slopes_or_factors_as_said(wh, tmp_path):
    rows = [(*row, f'"{row[0][1]},5"', 10 * int(row[0][1])) for row in random_plots(6)]
    load_plots(wh, tmp_path / "t.csv", rows, "trial,rep,accession,height,rain,field")
    origins = [(f"C{c:02}", "abc"[c % 3]) for c in range(25)]
    text = "accession,origin\n" + "".join(f"{name},{origin}\n" for name, origin in origins)
    wh.load(write(tmp_path / "origins.csv", text), categorical="origin")
    wh.run("blup", plots=False, trait="height", formula="y ~ rain + field + origin + (1|accession)")
    for note in ("rain as a slope", "field as a factor with 3 levels", "origin as a factor with 3 levels"):
        assert note in wh.notes.of("covariate_fitted")
