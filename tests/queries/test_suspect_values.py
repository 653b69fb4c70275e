"""Values that cannot be right stay out of the fits, and unusual values that can be right stay in."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import cli
from warehouse.errors import DataError, UsageError

FAULTS = Path(__file__).parent.parent / "faults" / "values"


def suspects(wh, columns="trial, plot, value, kind"):
    return wh.sql(f"select {columns} from suspect_values order by all").rows()


def blups(wh):
    wh.run("blup", plots=False)
    return wh.sql("select blup from blups order by accession")["blup"].to_numpy()


def notes(wh, analysis):
    return " ".join(
        wh.sql("select notes from runs where is_current and analysis = ?", [analysis])["notes"][0]
    )


@pytest.fixture(scope="module")
def clean_blups(new_warehouse):
    wh = new_warehouse()
    wh.load(FAULTS / "clean.csv")
    assert not suspects(wh)
    return blups(wh)


@pytest.mark.parametrize(
    ("files", "kind", "n_values", "min_correlation"),
    [
        (["range.csv", "dict.csv"], "range", 1, 0.98),
        (["code-9.csv"], "code", 3, 0.98),
        (["code999.csv"], "code", 3, 0.98),
        (["units10.csv"], "units", 80, 0.96),
    ],
)
def test_a_damaged_copy_gives_the_blups_of_the_clean_file(
    wh, clean_blups, files, kind, n_values, min_correlation
):
    for name in files:
        wh.load(FAULTS / name)
    assert suspects(wh, "kind") == [(kind,)] * n_values
    assert f"{n_values} suspect value" in wh.notes.text
    damaged = blups(wh)
    assert np.corrcoef(damaged, clean_blups)[0, 1] >= min_correlation
    assert damaged.std() == pytest.approx(clean_blups.std(), rel=0.1)
    assert f"{n_values} suspect value" in notes(wh, "blup")
    assert len(wh.sql("from observations")) == 240


def test_a_sorted_trial_is_named_and_left_out(wh):
    wh.load(FAULTS / "sorted.csv")
    assert suspects(wh, "trial, kind") == [("SORTED", "sorted")] * 120
    assert wh.sql("select distinct trial from trial_means").rows() == [("GOOD",)]
    assert "SORTED" in wh.check("sorted_trials")["problem"].item()


def test_verdicts_follow_dictionaries_exclusions_and_undos(wh):
    wh.load(FAULTS / "range.csv")
    ((trial, plot, value, kind),) = suspects(wh)
    assert (value, kind) == (230, "outlier")
    wh.load(FAULTS / "dict.csv")
    assert suspects(wh, "kind") == [("range",)]
    exclusion = wh.exclude(trial=trial, plot=plot, reason="mistyped")
    assert not suspects(wh)
    wh.restore(exclusion)
    wh.undo("last")
    assert suspects(wh, "kind") == [("outlier",)]


def test_an_acceptance_is_traced_is_reversible_and_covers_only_its_value(wh, tmp_path):
    path, text = tmp_path / "plots.csv", (FAULTS / "range.csv").read_text()
    path.write_text(text)
    wh.load(path)
    blups(wh)
    for scope, error in [({}, UsageError), ({"plot": "none"}, DataError), ({"kind": "code"}, DataError)]:
        with pytest.raises(error):
            wh.accept(reason="weighed again", **scope)
    assert cli("accept", "--trait", "DM", "--reason", "weighed again", cwd=wh.path).returncode == 0
    assert not suspects(wh)
    assert wh.explain("blup")[0]["state"] == "stale"
    blups(wh)
    assert wh.explain("blup")[0]["acceptances"] == [
        {"acceptance_id": 1, "scope": "trait DM", "reason": "weighed again"}
    ]
    path.write_text(text.replace(",230", ",320"))
    wh.load(path)
    assert suspects(wh, "value") == [(320,)]
    number = wh.accept(all=True, reason="and again")
    assert wh.sql("select max(value) from plot_values").item() == 320
    wh.revoke(number)
    assert suspects(wh, "value") == [(320,)]
    with pytest.raises(DataError):
        wh.revoke(number)
