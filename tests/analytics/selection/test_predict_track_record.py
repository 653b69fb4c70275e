"""Predictions of untested accessions are judged when their plots arrive."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.relatives import population

MATERIAL = population(2)
QUICK = {"folds": 0, "plots": False}


def load_year(warehouse, folder, year, places, truth):
    """Two plots of each, beside ten clones that link the trial to the others."""
    rng, places = np.random.default_rng(year), [*places, *range(190, 200)]
    rows = [
        (MATERIAL.names[i], f"Y{year}", rep, 20 + truth[i] + rng.normal(0, 0.5))
        for rep in (1, 2)
        for i in places
    ]
    pl.DataFrame(rows, ["accession", "trial", "rep", "dm"], orient="row").write_csv(folder / f"{year}.csv")
    warehouse.load(folder / f"{year}.csv")


def test_the_record_is_kept_through_reruns_and_vacuum(wh, tmp_path, no_plots):
    first = MATERIAL.load(wh, tmp_path).run("predict", **QUICK).sort("accession").tail(60)
    assert wh.sql("from prediction_track_record").is_empty()

    load_year(wh, tmp_path, 1, range(200, 230), MATERIAL.truth)
    changes = str(wh.refresh()["changes"].to_list())
    (record,) = wh.sql("from prediction_track_record").to_dicts()
    observed = wh.sql("from breeding_values order by accession").tail(60)["observed"][:30]
    assert (record["predicted_by"], record["n_tested"], record["falls_short"]) == (
        first["run_id"][0],
        30,
        False,
    )
    assert record["predictive_ability"] == pytest.approx(np.corrcoef(first["gebv"][:30], observed)[0, 1])
    assert record["claimed_reliability"] == pytest.approx(first["reliability"][:30].mean())
    assert all(f"{record[name]:.2f}" in changes for name in ("predictive_ability", "claimed_reliability"))

    # The other half turns out the opposite of what its relatives promised.
    wh.vacuum(grace_minutes=0)
    load_year(wh, tmp_path, 2, range(230, 260), np.where(np.arange(260) < 230, 1, -1) * MATERIAL.truth)
    wh.refresh()
    wh.run("predict", relationship="pedigree", **QUICK)
    wh.vacuum(grace_minutes=0)
    records = wh.sql("from prediction_track_record order by predicted_by")
    assert records["n_tested", "falls_short"].rows() == [(30, False), (30, True)]
    assert wh.notes.of("predictions_fell_short")
    kept = wh.sql("from judged_predictions order by accession")
    assert kept["gebv"][:30].to_list() == first["gebv"][:30].to_list()
    assert wh.refresh().is_empty()
    wh.report(tmp_path / "report.html")
    assert "1 earlier prediction" in (tmp_path / "report.html").read_text(encoding="utf-8")
