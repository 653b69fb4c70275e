import numpy as np
import polars as pl
import pytest

from tests.analytics.fields import as_csv, field
from warehouse.errors import DataError


@pytest.fixture(scope="module")
def fields(new_warehouse):
    wh = new_warehouse()
    trials = {
        "hilly": field(1).with_columns(row=(pl.col("row") - 1) % 6 + 1),
        "single": field(2, n_reps=1),
        "unmapped": field(3).with_columns(row=None, col=None),
    }
    wh.load(as_csv(trials, wh.path / "trials.csv"))
    wh.run("spatial", plots=True)
    return wh


def rows(wh, query):
    return pl.DataFrame(wh.sql(query))


def test_each_trial_is_fitted_or_has_a_reason(fields):
    hilly, single, unmapped = rows(fields, "from spatial_trials order by trial").to_dicts()
    assert hilly["h2"] > hilly["h2_no_trend"]
    assert hilly["residual_variance"] < hilly["residual_variance_no_trend"]
    assert (single["h2"], single["reason"]) == (None, None)
    assert (unmapped["formula"], unmapped["reason"]) == (None, "It has no rows or columns.")
    assert "replicate" in fields.notes.of("trend_per_part") and "hilly" in fields.notes.of("trend_per_part")


def test_each_plot_has_its_own_value_and_trend(fields):
    plots = rows(fields, "from spatial_plots where trial = 'single' order by row, col")
    truth = field(2, n_reps=1)
    np.testing.assert_allclose(plots["value"], truth[""], atol=1e-4)
    np.testing.assert_allclose(plots["corrected"], plots["value"] - plots["trend"] - plots["design_effect"])
    assert np.corrcoef(plots["trend"], truth["true_trend"])[0, 1] > 0.9


def test_the_fitted_fields_are_mapped(fields):
    names = sorted(path.name for path in (fields.path / "plots" / "spatial").iterdir())
    assert names == ["height.field-hilly.png", "height.field-single.png"]


@pytest.mark.parametrize(("trial", "message"), [("UNMAPPED", "no rows or columns"), ("hily", "'hily'")])
def test_a_named_trial_that_cannot_be_fitted_is_an_error(fields, trial, message):
    with pytest.raises(DataError, match=message):
        fields.run("spatial", trial=trial, name="one")
