"""The trials' own error variances and field trends in the default models, against planted truths."""

import dataclasses

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.analytics.programmes import (
    Programme,
    as_inputs,
    design_of,
    fit,
    fit_blues,
    score,
    score_blues,
    simulate,
)
from tests.support import write
from warehouse.analytics.shared.trials import blup_fit, blup_model, plot_errors, retesting
from warehouse.analytics.shared.trials.plot_data import FIELD, fit_model
from warehouse.analytics.shared.trials.residual import parse_residual
from warehouse.stats.mixed.engine.errors import NotConvergedError
from warehouse.stats.mixed.genetic_values import JointPrediction
from warehouse.stats.mixed.reml import RemlFit

N = 60
TRUTH = np.random.default_rng(0).normal(size=N)


def trials(noise, *, trend=0.0, signal=None, replicates=2, seed=1):
    """Trials of ten columns, with these SDs of error. The trend has waves across the diagonal."""
    rng, parts = np.random.default_rng(seed), []
    for number, sd in enumerate(noise):
        clone = np.concatenate([rng.permutation(N) for _ in range(replicates)])
        row, col = np.divmod(np.arange(len(clone)), 10)
        y = TRUTH[clone] * (signal[number] if signal else 1) + rng.normal(0, sd, len(clone))
        y += trend * np.sin(0.6 * (row + col) + number)
        design = {"trial": f"T{number}", "rep": row // 6 + 1, "row": row + 1, "col": col + 1}
        parts.append(pl.DataFrame({"accession": [f"G{c:02}" for c in clone], "y": y, **design}))
    return pl.concat(parts)


def residual(result):
    return result.tables["blup_summary"]["residual"].item()


def by_trial(result, parameter):
    rows = result.tables["blup_parameters"].drop_nulls("level_1").filter(parameter=parameter)
    return rows.sort("level_1")["estimate"].to_numpy()


def squared_error(result):
    return np.var(result.tables["blups"]["blup"].to_numpy() - TRUTH)


@pytest.mark.parametrize("seed", range(3))
def test_trials_that_are_alike_keep_one_variance_and_rows_alone_are_no_trend(seed):
    plots = trials([1, 1, 1], seed=seed)
    plots = plots.with_columns(pl.col("y") + np.random.default_rng(seed).normal(size=13)[plots["row"]])
    assert residual(fit(plots.drop("row", "col").filter(trial="T0"))) is None
    assert "ar1" not in (residual(fit(plots)) or "")
    assert residual(fit(trials([1, 1, 1], seed=seed))) is None


def test_each_trial_gets_its_variance_and_a_tiny_one_borrows():
    plots = trials([1, 1, 2, 3, 0.01], replicates=4).filter(
        (pl.col("trial") != "T4") | (pl.col("accession") < "G02")
    )
    result = fit(plots)
    assert residual(result) == "by(trial)"
    variances = by_trial(result, "variance")
    drawn = plots.group_by("trial", "accession").agg(pl.var("y")).group_by("trial").agg(pl.mean("y"))
    own = drawn.sort("trial")["y"].to_numpy()[:4]
    assert_allclose(variances[:4], (180 * own + 10 * own.prod() ** 0.25) / 190, rtol=0.15)
    assert variances[:2].mean() < variances[4] < variances[3]


def test_quiet_trials_that_show_little_of_the_accessions_get_no_more_weight():
    scales = [0.3, 0.3, 1, 1, 1, 1]
    precise, faint = (by_trial(fit(trials(scales, signal=s)), "weight") for s in (None, scales))
    assert precise[0] / precise[-1] > 4 > 2.5 > faint[0] / faint[-1]


@pytest.mark.parametrize(("limit", "expected"), [(2_000, "ar1(row):ar1(col)"), (0, "neighbours")])
def test_a_field_trend_is_removed_in_one_stage_or_two(monkeypatch, limit, expected):
    monkeypatch.setattr(plot_errors, "MAX_PLOTS_IN_ONE_STAGE", limit)
    plots = trials([0.7, 0.7], trend=2)
    result = fit(plots)
    assert expected in residual(result)
    assert squared_error(result) < 0.6 * squared_error(fit(plots, str(design_of(plots))))
    assert 0.6 < squared_error(result) / result.tables["blups"]["pev"].mean() < 1.6


def test_the_order_of_plots_and_a_mistyped_row_do_not_matter(monkeypatch):
    monkeypatch.setattr(plot_errors, "MAX_PLOTS_IN_ONE_STAGE", 0)
    plots = trials([0.7, 2], trend=2)
    expected = fit(plots).tables["blups"]["blup"]
    assert_allclose(
        fit(plots.sample(fraction=1, shuffle=True, seed=0)).tables["blups"]["blup"], expected, atol=1e-5
    )
    mistyped = plots.with_columns(row=plots["row"].clone().scatter(5, 2_000_000_000))
    assert np.corrcoef(fit(mistyped).tables["blups"]["blup"], expected)[0, 1] > 0.99


def test_a_trend_that_does_not_converge_is_subtracted_instead(monkeypatch):
    def refuse(rows, *arguments, **options):
        if FIELD in rows.columns:
            raise NotConvergedError
        return fit_model(rows, *arguments, **options)

    monkeypatch.setattr(blup_model, "fit_model", refuse)
    codes = [note.code for note in fit(trials([0.7, 0.7], trend=2)).notes]
    assert {"simpler_errors", "trend_from_neighbours"} <= set(codes) and "trend_in_one_stage" not in codes


def test_the_blues_of_a_programme_gain_from_the_default_and_have_honest_errors():
    plots, truth = simulate(Programme(years=4, cohort=60, locations=2), 1)
    default, design = (score_blues(fit_blues(plots, has_one_variance=one), truth) for one in (False, True))
    assert default["mse"] < design["mse"]
    assert 0.6 < default["mse"] / default["pev"] < 1.6


def test_blues_allow_for_the_luck_of_selected_accessions(monkeypatch):
    plots, truth = simulate(Programme(years=4, locations=3), 1)
    default = score_blues(fit_blues(plots), truth)
    monkeypatch.setattr(retesting, "has_selection", lambda plots: False)
    without = score_blues(fit_blues(plots), truth)
    assert default["mse"] < 0.85 * without["mse"]
    # Discarding cuts off the lucky errors, so those that remain are somewhat smaller than stated.
    assert 0.6 < default["weighted_error"] < min(1.0, 0.8 * without["weighted_error"])


def test_only_entries_that_were_kept_while_others_were_not_count_as_retested():
    names = [f"G{i}" for i in range(12)]
    grown = {2020: names, 2021: names[:6], 2022: names[:5]}
    rows = [(name, str(year), year, name == "G0", 1.0) for year in grown for name in grown[year]]
    plots = pl.DataFrame(rows, ["accession", "trial", "year", "is_check", "y"], orient="row")
    marked = retesting.with_retested(as_inputs(plots).plots)
    assert marked.filter(retested="yes")["accession", "year"].rows() == [(name, 2020) for name in names[1:6]]
    assert retesting.has_selection(marked) and not retesting.has_selection(marked.filter(year=2020))
    assert not retesting.has_selection(marked.with_columns(trial=pl.lit("an orchard")))


def test_the_imprecise_genetic_variance_of_two_cohorts_is_kept_away_from_zero(monkeypatch):
    plots, truth = simulate(Programme(years=2), 21)
    found = fit(plots).tables
    monkeypatch.setattr(RemlFit, "away_from_zero", lambda fit, term: fit)
    plain = fit(plots).tables
    variance, se = plain["variance_components"].select("variance", "se").row(0)
    # The mode of a normal likelihood times the variance. The scale of all variances is estimated again.
    mode = variance / 2 + np.hypot(variance / 2, se)
    assert found["variance_components"]["variance"][0] == pytest.approx(mode, rel=0.03)
    assert score(found["blups"], truth)["pev"] > 1.05 * score(plain["blups"], truth)["pev"]


def test_two_cohorts_are_ranked_even_if_the_interaction_absorbs_all_genetic_variance():
    plots, truth = simulate(Programme(years=2), 105)
    found, design = fit(plots), fit(plots, str(design_of(plots)))
    assert design.tables["variance_components"]["variance"][0] == 0
    assert "no_genetic_variance" in {note.code for note in design.notes}
    codes = {note.code for note in found.notes}
    assert "genetic_variance_unclear" in codes and "no_genetic_variance" not in codes
    scores = score(found.tables["blups"], truth)
    assert scores["correlation"] > 0.5 and scores["mse"] < 3 * scores["pev"]


def test_a_balanced_series_gets_no_term_for_selection():
    plots = simulate(Programme(years=1, cohort=20), 1)[0]
    later = plots.with_columns(pl.col("year") + 1, trial=pl.lit("later"))
    assert not retesting.has_selection(retesting.with_retested(as_inputs(pl.concat([plots, later])).plots))


def test_without_gain_the_default_ranks_better_than_the_design_on_average():
    gains = []
    for seed in range(1, 5):  # in one seed, a chance trend can cost more than the weights gain
        plots, truth = simulate(Programme(years=5, years_of_gain=()), seed)
        default, design = (score(fit(plots, f).tables["blups"], truth) for f in (None, str(design_of(plots))))
        gains.append(default["correlation"] - design["correlation"])
    assert np.mean(gains) > 0


def test_an_uncertain_trend_that_is_left_out_still_adds_to_the_pevs(monkeypatch):
    plots = simulate(Programme(years=2, cohort=60, years_of_gain=()), 1)[0]
    monkeypatch.setattr(blup_model, "MAX_PRECISE_RATIO", np.inf)
    monkeypatch.setattr(blup_model, "MIN_SLOPE_T", np.inf)
    monkeypatch.setattr(blup_model, "MIN_LIKELIHOOD_RATIO", np.inf)
    found = fit(plots).tables["blups"]
    monkeypatch.setattr(blup_model, "omitted_trend", lambda rows, fit: None)
    without = fit(plots).tables["blups"]
    assert_allclose(found.select("blup", "reliability"), without.select("blup", "reliability"), atol=1e-9)
    assert (found["pev"] - without["pev"]).filter(~found["is_check"]).min() > 0.01


def test_the_noise_of_an_unreplicated_trial_is_not_taken_for_genetic_variance():
    rng = np.random.default_rng(2)
    new = pl.DataFrame({"accession": [f"N{i:03}" for i in range(150)], "y": rng.normal(0, 50**0.5, 150)})
    linked = pl.DataFrame({"accession": [f"G{i:02}" for i in range(5)], "y": TRUTH[:5] + rng.normal(0, 7, 5)})
    plots = trials([1, 1]).select("accession", "y", "trial")
    result = fit(pl.concat([plots, pl.concat([new, linked]).with_columns(trial=pl.lit("T2"))]))
    genetic = result.tables["variance_components"].filter(term="accession")["variance"].item()
    assert genetic == pytest.approx(TRUTH.var(), rel=0.3)
    assert by_trial(result, "variance")[2] == pytest.approx(49, rel=0.25)


def test_the_difference_of_two_weakly_linked_cohorts_is_shrunk(monkeypatch):
    plots = simulate(Programme(years=2, cohort=60), 1)[0]
    found = fit(plots)
    assert "trend_shrunk" in [note.code for note in found.notes]
    monkeypatch.setattr(blup_model, "shrunken_trend", lambda fit: None)
    shrunken, whole = (r.tables["blups"].filter(~pl.col("is_check")) for r in (found, fit(plots)))
    assert 0 < np.polyfit(whole["cohort_mean"], shrunken["cohort_mean"], 1)[0] < 0.8
    assert_allclose(shrunken["reliability"], whole["reliability"], atol=1e-8)


def test_a_given_residual_leaves_out_the_unclear_difference_of_two_cohorts():
    plots, notes = simulate(Programme(years=2, cohort=60, years_of_gain=()), 1)[0], []
    inputs = dataclasses.replace(as_inputs(plots), errors=parse_residual("units"))
    assert "origin_year" not in blup_fit.fit_structured("y", inputs, (), notes).formula.names
    assert "trend_shrunk" not in [note.code for note in notes]


def test_a_belief_about_a_fixed_effect_gives_the_equations_with_that_prior():
    rng = np.random.default_rng(0)
    design, y = rng.normal(size=(30, 6)), rng.normal(size=30)

    def solved(prior_precision):
        inverse = np.linalg.inv(design.T @ design + np.diag([1, 1, 1, 1, 0, prior_precision]))
        own, shared = np.split(inverse @ design.T @ y, [4])
        blocks = inverse[4:, 4:], inverse[:4, 4:], lambda chosen: inverse[:4, chosen]
        return JointPrediction(1.0, own, inverse.diagonal()[:4], shared, *blocks)

    expected, loadings, chosen = solved(20), rng.normal(size=(4, 2)), np.arange(2)
    found = solved(0).with_belief(1, expected.shared[1], expected.shared_covariance[1, 1])
    assert_allclose(found.sums(loadings), expected.sums(loadings))
    assert_allclose(found.sum_covariances(loadings, chosen), expected.sum_covariances(loadings, chosen))


def test_a_model_that_traits_share_is_printed_once(wh, tmp_path):
    plots = trials([1, 3]).with_columns(height=10 * pl.col("y") + 100).rename({"y": "weight"})
    wh.load(write(tmp_path / "plots.csv", plots.write_csv()))
    wh.run("blup", plots=False)
    assert wh.notes.of("trial_variances").count("own error variance") == 1
    assert wh.sql("select residual, is_default from blup_summary").rows() == [("by(trial)", True)] * 2
