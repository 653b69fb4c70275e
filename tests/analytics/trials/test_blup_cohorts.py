"""The default model of `blup` across years: cohorts, checks, groups of trials and adjusted means."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.analytics.programmes import Programme, fit, score, simulate
from tests.support import ROOT, r_script, write
from warehouse import DataError
from warehouse.analytics.shared.trials import blup_model, model
from warehouse.analytics.shared.trials.plot_data import fit_model
from warehouse.analytics.shared.trials.plot_errors import PlotErrors
from warehouse.stats.mixed.engine.errors import NotConvergedError

FAULTS = ROOT / "tests/faults/design"
SMALL = Programme(years=5, cohort=40, locations=3)


def table(result, name="blups"):
    return result.tables[name]


def formula_of(result):
    return table(result, "blup_summary")["formula"].item()


@pytest.fixture(scope="module")
def small():
    plots = simulate(SMALL, 1)[0].drop("row", "col", "block")
    plots = plots.with_columns(pl.col("y") + pl.min("year").over("accession") - 2011)  # a clear gain
    with pytest.MonkeyPatch.context() as patch:  # the peers have one error variance
        patch.setattr(blup_model, "choose_errors", lambda plots, design: PlotErrors(plots))
        return plots, fit(plots)


@pytest.mark.parametrize("seed", [1, 2])
def test_default_blups_find_the_genetic_gain_with_honest_errors(seed):
    plots, truth = simulate(Programme(), seed)
    found = score(table(fit(plots)), truth)
    # Over ten seeds the means are 0.88, 1.02 and 1.08; these bounds allow for one seed's scatter.
    assert found["correlation"] > 0.84
    assert 0.8 < found["trend"] / found["true_trend"] < 1.2
    assert 0.6 < found["mse"] / found["pev"] < 1.6
    assert 0.6 < found["weighted_error"] < 1.4


def test_without_gain_the_cohorts_are_left_out():
    plots, truth = simulate(Programme(years=5, years_of_gain=()), 1)
    default, design = fit(plots), fit(plots, str(model.design_formula(plots, [], [])))
    assert "origin_year" not in formula_of(default)
    assert score(table(default), truth)["correlation"] > score(table(design), truth)["correlation"] - 0.01


@pytest.mark.parametrize("option", ["two_stage", "spatial"])
def test_two_stages_find_the_gain_too(option):
    plots, truth = simulate(Programme(years=6, cohort=60, locations=2), 2)
    gain = 0.5 * (pl.col("cohort") - 2011)
    plots = plots.join(truth, "accession", "left").with_columns(pl.col("y") + gain.fill_null(0))
    blups = table(fit(plots.drop("cohort", "truth"), **{option: True}))
    found = score(blups, truth.with_columns(pl.col("truth") + gain))
    assert found["correlation"] > 0.8  # two stages lose about 0.03 in unreplicated trials
    assert 0.7 < found["trend"] / found["true_trend"] < 1.3


def test_sums_and_their_errors_match_the_dense_equations(small):
    plots, result = small
    blups, variances = table(result), dict(table(result, "variance_components")["term", "variance"].rows())
    cohort = pl.when(~pl.col("is_check")).then(pl.min("year").over("accession"))
    plots = plots.with_columns(cohort=cohort, origin_year=(cohort - 2011).fill_null(0))
    assert formula_of(result).startswith("y ~ trial + off_trend + origin_year + ")

    def indicators(term):
        codes = model.level_codes(plots, term.split(":"))
        return np.eye(codes.max() + 1)[codes]

    residual = variances.pop("residual")
    trials, groups = indicators("trial"), plots.select("is_check", "origin_year").to_numpy().astype(float)
    random = {term: indicators(term) * np.sqrt(variance / residual) for term, variance in variances.items()}
    whole = np.hstack([trials, groups, *random.values()])
    penalty = np.arange(whole.shape[1]) >= trials.shape[1] + 2
    inverse = np.linalg.inv(whole.T @ whole + np.diag(penalty))
    unknowns = inverse @ whole.T @ plots["y"].to_numpy()
    first = np.unique(model.level_codes(plots, ["accession"]), return_index=True)[1]

    def rows_of(terms, with_groups, trial_share=0.0):
        parts = [columns * (term in terms) for term, columns in random.items()]
        return np.hstack([np.full_like(trials, trial_share), groups * with_groups, *parts])[first]

    def error_variances(functions):
        return residual * np.vecdot(functions @ inverse, functions)

    means = rows_of({"accession", "cohort"}, True, 1 / trials.shape[1])
    assert_allclose(blups["adjusted_mean"], means @ unknowns, atol=1e-6)
    assert_allclose(blups["se"] ** 2, error_variances(means), rtol=1e-6)
    of_cohorts = rows_of({"cohort"}, True)
    genetic = rows_of({"accession"}, False) + of_cohorts - of_cohorts.mean(axis=0)
    assert_allclose(blups["blup"], genetic @ unknowns, atol=1e-6)
    assert_allclose(blups["pev"], error_variances(genetic), rtol=1e-6)


def test_the_printed_formula_gives_the_same_blups(small):
    plots, result = small
    again = table(fit(plots.sample(fraction=1, shuffle=True, seed=0), formula_of(result)))
    for column in ("blup", "pev", "deregressed", "error_variance", "adjusted_mean"):
        assert_allclose(again[column], table(result)[column], rtol=1e-3, atol=1e-4)


def test_the_default_model_matches_lme4(small, tmp_path):
    plots, result = small
    code = (
        "d <- read.csv(commandArgs(TRUE)[1]); d$off_trend <- d$is_check == 'true'; d$rep <- factor(d$rep); "
        "d$cohort <- ave(d$year, d$accession, FUN = min) * !d$off_trend; "
        "d$origin_year <- pmax(d$cohort - 2011, 0); "
        "m <- suppressMessages(lmer(as.formula(commandArgs(TRUE)[2]), d, control = lmerControl('bobyqa'))); "
        "grid <- merge(unique(d[c('accession', 'cohort', 'origin_year', 'off_trend')]), unique(d['trial'])); "
        "means <- tapply(predict(m, grid, re.form = ~ (1|accession) + (1|cohort)), grid$accession, mean); "
        "cat(means[sort(names(means), method = 'radix')])"
    )
    theirs = r_script("lme4", code, write(tmp_path / "p.csv", plots.write_csv()), formula_of(result))
    assert_allclose(table(result)["adjusted_mean"], np.array(theirs.split(), float), atol=2e-3)


def test_an_only_check_is_reliable_and_an_entry_with_one_plot_is_not():
    blups = table(fit(simulate(Programme(years=5, cohort=60, checks=1), 1)[0]))
    check, once = blups.filter("is_check").row(0, named=True), blups.filter(n_plots=1)
    assert check["reliability"] > 0.6
    assert check["deregressed"] == pytest.approx(check["blup"])
    assert once["reliability"].max() < 0.35
    assert once["error_variance"].min() > 5 * check["error_variance"]


@pytest.mark.parametrize(("max_terms", "rest"), [(3, " + (1|accession:trial) + (1|trial:rep)"), (1, "")])
def test_a_model_that_does_not_converge_gives_way_to_a_simpler_one(small, monkeypatch, max_terms, rest):
    def refuse(rows, formula, *arguments, **options):
        if len(formula.random) > max_terms:
            raise NotConvergedError
        return fit_model(rows, formula, *arguments, **options)

    monkeypatch.setattr(blup_model, "fit_model", refuse)
    result = fit(small[0])
    assert formula_of(result) == "y ~ trial + (1|accession)" + rest
    assert sum(note.code == "term_left_out" and "converge" in note.text for note in result.notes) >= 2


@pytest.mark.parametrize("seed", range(6))
def test_ragged_records_get_blups_wherever_the_design_alone_does(seed):
    rng, plots = np.random.default_rng(seed), simulate(Programme(years=4, cohort=20, locations=2), seed)[0]
    trials = plots["trial"].unique().sort().sample(rng.integers(2, 9), seed=seed).to_list()
    is_dated = pl.col("trial") != trials[0]
    plots = plots.filter(pl.col("trial").is_in(trials), rng.random(len(plots)) < 0.8).drop("row", "col")
    plots = plots.filter(~pl.col("is_check")) if seed % 2 else plots
    blups = table(fit(plots.with_columns(year=pl.when(is_dated).then("year"))))
    assert len(blups) == plots["accession"].n_unique()
    assert (
        blups.select(pl.col("blup", "pev", "adjusted_mean", "se").is_finite().sum()).row(0)
        == (len(blups),) * 4
    )


def test_the_adjusted_mean_is_not_the_raw_mean_plus_the_blup(wh):
    wh.load(FAULTS / "mean.csv")
    best = wh.run("blup", plots=False).filter(rank=1).row(0, named=True)
    assert (best["accession"], round(best["adjusted_mean"], 2)) == ("C9", 33.84)  # as lme4


def test_an_explicit_formula_keeps_its_blups_and_adds_families_to_the_means():
    rng, numbers = np.random.default_rng(0), np.tile(np.arange(30), 4)
    cover, family = rng.normal(100, 5, 120), numbers % 3
    y = 10 * family + rng.normal(size=30)[numbers] + 0.5 * cover + rng.normal(0, 0.1, 120)
    names = {"accession": [f"A{n:02}" for n in numbers], "family": family.astype(str)}
    plots = pl.DataFrame({"trial": np.repeat(["S", "T"], 60), "cover": cover, "y": y} | names)
    blups = table(fit(plots, "y ~ cover + trial + family + (1|accession)"))
    at_mean_cover = np.bincount(numbers, y - 0.5 * (cover - cover.mean())) / 4
    assert_allclose(blups["adjusted_mean"], at_mean_cover, atol=0.05)
    assert_allclose(np.bincount(family[:30], blups["blup"]), 0, atol=1e-6)


def test_groups_of_trials_are_ranked_apart_and_in_the_better_direction(wh, tmp_path):
    rng, lines = np.random.default_rng(0), ["trial,accession,severity"]
    for trial, level, size in (("A", 100, 4), ("B", 10, 6), ("C", 20, 6)):
        for number in list(range(size)) * 2:
            lines.append(
                f"{trial},{'a' if trial == 'A' else 'b'}{number},{level + number + rng.normal(0, 0.1)}"
            )
    wh.load(write(tmp_path / "p.csv", "\n".join(lines)))
    blups = wh.run("blup")
    assert blups["trial_group"].to_list() == [2] * 4 + [1] * 6
    assert blups["rank"].to_list() == [4, 3, 2, 1, 6, 5, 4, 3, 2, 1]
    assert_allclose(blups["adjusted_mean"], [*range(100, 104), *range(15, 21)], atol=0.2)
    assert (wh.path / "plots/blup/severity.ranking-2.png").exists()
    wh.load(write(tmp_path / "d.csv", "trait,type,better\nseverity,numeric,lower\n"))
    assert wh.run("blup", plots=False)["rank"].to_list() == [1, 2, 3, 4, 1, 2, 3, 4, 5, 6]


def test_entry_numbers_headed_treatment_are_not_fitted(wh):
    wh.load(FAULTS / "treatment-is-entry.csv")
    wh.run("spatial", plots=False)
    assert wh.sql("select h2 from spatial_trials").item() == pytest.approx(0.93, abs=0.005)
    wh.run("blup", plots=False)
    assert "treatment" not in wh.sql("select formula from blup_summary").item()


def test_wrong_marks_are_found_and_can_be_overridden(wh):
    wh.load(FAULTS / "misflag.csv")
    assert wh.check().select("check", "subject").rows() == [("check_marks", "T1")]
    blups = wh.run("blup", plots=False, check="chk")
    assert blups.filter("is_check")["accession"].to_list() == ["CHK"]
    assert "off_trend" in wh.sql("select formula from blup_summary").item()
    with pytest.raises(DataError, match="CHK"):
        wh.run("blup", plots=False, check="CHKK")


def test_one_trial_with_a_field_trend_adds_back_the_mean_of_its_checks():
    plots = simulate(Programme(years=1, cohort=88), 1)[0]
    plots = plots.with_columns(pl.col("y") + 20 - 10 * pl.col("is_check"))
    blups, raw = (
        table(fit(plots, spatial=True)),
        plots.group_by("is_check").agg(pl.mean("y")).sort("is_check"),
    )
    means = blups.group_by("is_check").agg(pl.mean("adjusted_mean", "blup")).sort("is_check")
    assert_allclose(means["adjusted_mean"], raw["y"], atol=1)
    assert_allclose(np.diff(means["blup"]), np.diff(means["adjusted_mean"]))


def test_treatments_in_the_columns_of_breedbase_are_fitted(wh, tmp_path):
    rng, lines = np.random.default_rng(0), ["trial,accession,wet|EXPERIMENT_TREATMENT:0000002,height"]
    for number in range(6):
        for is_wet in (0, 0, 1, 1, number % 2):
            lines.append(f"T,A{number},{is_wet},{number + 10 * is_wet + rng.normal(0, 0.1)}")
    wh.load(write(tmp_path / "p.csv", "\n".join(lines)))
    assert_allclose(wh.run("blup", trait="height", plots=False)["adjusted_mean"], np.arange(5, 11), atol=0.2)
    again = wh.run("blup", trait="height", plots=False, formula="y ~ treatment + (1|accession)")
    assert_allclose(again["adjusted_mean"], np.arange(5, 11), atol=0.2)
