import numpy as np
import polars as pl
import pytest

from tests.analytics.fields import field
from warehouse.analytics.trials.describe.outliers import flag_outliers


def flagged(plots, shifts=None):
    """The flags after adding to some plots, by their number, and the notes."""
    y = plots[""].to_numpy().copy()
    for plot, shift in (shifts or {}).items():
        y[plot] += shift
    plots = plots.with_columns(trial=pl.lit("T"), plot=None, plot_id=pl.int_range(pl.len()), **{"": y})
    notes = []
    return flag_outliers(plots, [], 0.05, notes)[0], notes


def verdicts(plots, shifts=None):
    return dict(flagged(plots, shifts)[0].select("plot_id", "verdict").rows())


def sisters(plots, plot):
    return np.flatnonzero(plots["accession"] == plots["accession"][plot]).tolist()


@pytest.mark.parametrize("n_reps", [1, 2, 3])
def test_clean_trials_are_seldom_flagged(n_reps):
    # With a chance of 0.05 each, more than 5 of 30 has a chance of 0.003.
    assert sum(bool(verdicts(field(seed, 12, 8, n_reps, height=0))) for seed in range(30)) <= 5


def test_large_outliers_hide_no_small_ones_and_blame_no_sisters():
    plots = field(1, height=0).with_columns(pl.col("") + 10 * pl.col("rep").cast(int))
    shifts = {3: 300, 70: -200, 100: 6, 150: -6}
    flags = flagged(plots, shifts)[0]
    assert flags.select("plot_id", "verdict").rows() == [(plot, "outlier") for plot in shifts]
    np.testing.assert_allclose(flags["expected"], plots[""].gather(list(shifts)), atol=2.5)  # 3 errors


def test_an_accession_that_excels_on_all_its_plots_is_no_outlier():
    plots = field(1, height=0)
    assert verdicts(plots, dict.fromkeys(sisters(plots, 5), 30)) == {}


def test_two_plots_that_disagree_are_undecided_unless_one_is_absurd():
    plots = field(1, n_reps=2, height=0, noise=0.1)
    assert verdicts(plots, {5: 1.2}) == dict.fromkeys(sisters(plots, 5), "undecided")
    assert verdicts(plots, {5: 100}) == {5: "outlier"}


def test_three_plots_that_all_disagree_are_undecided():
    plots = field(1, height=0, noise=0.1)
    own = sisters(plots, 5)
    assert verdicts(plots, {own[0]: 1.5, own[2]: -1.5}) == dict.fromkeys(own, "undecided")


def test_an_extreme_accession_with_one_plot_may_be_real():
    assert verdicts(field(2, n_reps=1, height=0), {5: 12}) == {5: "unreplicated"}


def test_one_step_of_a_score_is_no_outlier():
    plots = field(1, height=0).with_columns(**{"": pl.col("accession").rank("dense") % 5 + 1.0})
    assert verdicts(plots, {5: 1, 9: 1, 40: 4}) == {40: "outlier"}


def test_where_most_values_are_equal_only_those_off_the_scale_are_flagged():
    plots = field(1, height=0).with_columns(**{"": 1.0})
    assert verdicts(plots) == {}
    assert verdicts(plots, dict.fromkeys(range(10), 4) | {20: 1, 30: 32}) == {30: "outlier"}


def test_copied_replicates_are_reported_and_not_flagged():
    flags, notes = flagged(field(1, height=0).with_columns(pl.col("genetic").alias("")), {5: 50})
    assert flags.is_empty()
    assert [(note.level, note.code) for note in notes] == [("warning", "outliers_not_tested")]
