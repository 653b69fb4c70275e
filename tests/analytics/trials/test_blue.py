"""`blue` on made-up trials: what gets a number, what does not, and what the run says."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import cli
from warehouse.analytics.shared.text import Run
from warehouse.analytics.shared.trials.model import DESIGN
from warehouse.analytics.shared.trials.plot_data import VALUE, Inputs, given_formula
from warehouse.analytics.trials.blue import analysis as blue
from warehouse.analytics.trials.blue.text import methods
from warehouse.errors import DataError, UsageError

ACROSS = pl.col("environment").is_null()


def trial(name, accessions, reps=2, seed=0, noise=1.0, **columns):
    """A complete-block trial of the numbered accessions. Accession i has the true value i."""
    generator = np.random.default_rng([seed, *name.encode()])
    numbers, rep = np.tile(accessions, reps), np.repeat(np.arange(reps), len(accessions))
    y = numbers + generator.normal(20, 3) + 3 * rep
    rows = {"trial": name, "accession": [f"A{n:02}" for n in numbers], "rep": rep.astype(str)}
    return pl.DataFrame(rows | {"y": y + noise * generator.normal(size=len(y))}).with_columns(
        **{key: pl.Series(v) if isinstance(v, list) else pl.lit(v) for key, v in columns.items()}
    )


def computed(trials, analysis=blue, treatments=(), **options):
    """Run an analysis on plots without a warehouse."""
    plots = pl.concat(trials, how="diagonal_relaxed").rename({"y": VALUE})
    plots = plots if "is_check" in plots.columns else plots.with_columns(is_check=False)
    plots = plots.with_columns(pl.lit(None, pl.String).alias(n) for n in DESIGN if n not in plots.columns)
    inputs = Inputs(plots, given_formula(options.get("formula"), "y"), list(treatments))
    return analysis.compute(analysis.ANALYSIS.options(**options), "y", inputs)


def notes_of(result, code):
    return " ".join(note.text for note in result.notes if note.code == code)


def raw_means(plots):
    return plots.group_by("accession").agg(pl.mean("y")).sort("accession")["y"]


def test_balanced_trials_give_raw_means_and_the_textbook_error():
    trials = [trial("T1", range(8), 3), trial("T2", range(8), 3)]
    tables = computed(trials).tables
    assert_allclose(tables["blues"].filter(ACROSS)["blue"], raw_means(pl.concat(trials)))
    assert_allclose(tables["blues"].filter(environment="T1")["blue"], raw_means(trials[0]))
    y = trials[0]["y"].to_numpy().reshape(3, 8)
    error = np.square(y - y.mean(0) - y.mean(1, keepdims=True) + y.mean()).sum() / 14
    difference = tables["blue_summary"].filter(environment="T1")["mean_difference_variance"].item()
    assert difference == pytest.approx(2 * error / 3, rel=1e-4)


def test_an_unreplicated_trial_has_means_and_no_errors():
    alone = trial("T1", range(8), 1, block=list("aaaabbbb"))
    result = computed([alone])
    rows = result.tables["blues"].filter(ACROSS)
    assert_allclose(rows["blue"], alone["y"])
    assert rows["se"].count() == rows["weight"].count() == rows["problem"].count() == 0
    assert notes_of(result, "model").endswith("y ~ accession") and notes_of(result, "no_standard_errors")
    text, references = methods(Run("y", "default", vars(blue.Options()), {}), result.tables.get)
    assert "no standard errors" in text and "REML" not in text and len(references) == 1
    rows = computed([alone, trial("T2", range(8), 1)]).tables["blues"]
    assert rows.filter(ACROSS)["se"].count() == rows["se"].count() == 8


def test_scores_equal_in_all_replicates_have_no_error():
    scores = trial("T1", range(6)).with_columns(y=pl.Series([1.0, 2, 2, 3, 5, 1] * 2))
    result = computed([scores, trial("T2", range(6))])
    rows = result.tables["blues"].filter(environment="T1")
    assert_allclose(rows["blue"], scores["y"][:6])
    assert not rows["se"].count()
    assert "(T1)" in notes_of(result, "no_standard_errors")


@pytest.mark.parametrize("options", [{}, {"two_stage": True}, {"formula": "y ~ accession + (1|trial)"}])
def test_disconnected_trials_get_no_mean_across_trials(options):
    linked = [trial("T2", range(8)), trial("T3", range(3, 12))]
    result = computed([trial("T1", range(20, 27)), *linked], **options)
    rows = result.tables["blues"].filter(ACROSS)
    assert_allclose(rows["blue"][:12], computed(linked, **options).tables["blues"].filter(ACROSS)["blue"])
    apart = rows[12:]
    assert len(apart) == 7 and apart["blue"].count() == apart["se"].count() == 0
    assert apart["problem"].str.contains("share no accession").all()
    assert result.tables["blues"].filter(environment="T1")["blue"].count() == 7
    assert all(fact in notes_of(result, "unconnected_trials") for fact in ("7 accessions", "(T1)"))


def test_an_empty_cell_costs_only_its_own_accession():
    trials = [trial("T1", range(6)), trial("T2", range(5))]
    result = computed(trials, formula="y ~ accession*trial")
    rows = result.tables["blues"].filter(ACROSS)
    assert_allclose(rows["blue"][:5], raw_means(pl.concat(trials))[:5])
    assert rows["blue"][5] is None and "Not estimable" in rows["problem"][5]


def test_one_environment_that_cannot_be_fitted_does_not_stop_the_rest():
    confounded = trial("T1", range(6), trt=["wet"] * 3 + ["dry"] * 3 + ["wet"] * 3 + ["dry"] * 3)
    result = computed([confounded, trial("T2", range(6)), trial("T3", range(6))], treatments=["trt"])
    counts = dict(result.tables["blue_summary"].select("environment", "n_estimated").rows())
    assert counts == {None: 6, "T1": 0, "T2": 6, "T3": 6}
    assert "(T1)" in notes_of(result, "no_means")
    with pytest.raises(DataError, match="Not estimable"):
        computed([confounded], treatments=["trt"])


def test_levels_weigh_alike_within_their_parents():
    # Three plots are wet for each dry one, and two trials are in 2020 for one in 2021.
    split = trial("T1", range(6), 4, trt=["wet"] * 18 + ["dry"] * 6)
    rows = computed([split], treatments=["trt"]).tables["blues"].filter(ACROSS)
    assert rows["blue"].mean() == pytest.approx((split["y"][:18].mean() + split["y"][18:].mean()) / 2)
    trials = [trial(name, range(6), year=year) for name, year in (("a", 2020), ("b", 2020), ("c", 2021))]
    rows = computed(trials, formula="y ~ year + trial + accession").tables["blues"].filter(ACROSS)
    assert rows["blue"].mean() == pytest.approx(
        (pl.concat(trials[:2])["y"].mean() + trials[2]["y"].mean()) / 2
    )


@pytest.mark.parametrize("two_stage", [False, True])
def test_environments_can_be_locations_or_years(two_stage):
    places = [("a", "Ibadan", 2020), ("b", "Ibadan", 2021), ("c", "Mokwa", 2021)]
    trials = [trial(name, range(8), location=location, year=year) for name, location, year in places]
    rows = computed(trials, environment_by="location", two_stage=two_stage).tables["blues"]
    assert rows.select("environment", "year", "location", "n_plots").unique(maintain_order=True).rows() == [
        (None, None, None, 6),
        ("Ibadan", None, "Ibadan", 4),
        ("Mokwa", 2021, "Mokwa", 2),
    ]
    alone = computed(trials[:2], two_stage=two_stage).tables["blues"].filter(ACROSS)
    assert_allclose(rows.filter(environment="Ibadan")["blue"], alone["blue"])
    rows = computed(trials, environment_by="location-year", two_stage=two_stage).tables["blues"]
    assert set(rows["environment"]) == {None, "Ibadan 2020", "Ibadan 2021", "Mokwa 2021"}


@pytest.mark.parametrize("two_stage", [False, True])
def test_the_order_of_plots_changes_nothing(two_stage):
    plots = pl.concat([trial(f"T{n}", range(n, n + 9), 3) for n in range(4)]).sample(fraction=0.8, seed=1)
    first, second = (
        computed([plots.sample(fraction=1, shuffle=True, seed=seed)], two_stage=two_stage).tables["blues"]
        for seed in (1, 2)
    )
    numbers = ["blue", "se", "weight"]
    assert first.drop(numbers).equals(second.drop(numbers))
    assert_allclose(first.select(numbers), second.select(numbers), rtol=1e-7)


def test_a_run_prints_stores_draws_and_refreshes(wh, tmp_path):
    pl.concat([trial("T1", range(8)), trial("T2", range(8))]).write_csv(tmp_path / "a.csv")
    wh.load(tmp_path / "a.csv")
    for options, message in (
        ({"formula": "y ~ trial + (1|accession)"}, "accession in the formula as a fixed term"),
        ({"formula": "y ~ accession", "spatial": True}, "Leave out --formula"),
        ({"environment_by": "site"}, "must be one of"),
    ):
        with pytest.raises(UsageError, match=message):
            wh.run("blue", **options)
    with pytest.raises(DataError, match="No plot has a location"):
        wh.run("blue", environment_by="location")
    with pytest.raises(DataError, match="trial cannot be told from the fixed effects"):
        wh.run("blue", formula="y ~ accession + trial + (1|trial)")

    done = cli("-C", wh.path, "run", "blue", "--two-stage")
    assert "Model in 2 trials: y ~ accession + (1|trial:rep)" in done.stderr
    assert "Highest BLUEs" in done.stdout
    drawn = sorted(path.name for path in (wh.path / "plots" / "blue").iterdir())
    assert drawn == ["y.environments.png", "y.means.png"]
    assert json.loads(wh.sql("select options from runs").item())["two_stage"]
    assert "Smith A, Cullis B" in str(wh.explain("blue y"))
    trial("T3", range(9)).write_csv(tmp_path / "b.csv")
    wh.load(tmp_path / "b.csv")
    assert "Plots 32 to 50" in wh.refresh()["changes"][0].str.join(" ").item()
