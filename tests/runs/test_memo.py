"""With nothing to do, `status`, `refresh` and `run all` read no data, and any change ends that."""

import pytest

from tests.commands.programme import small_trial
from tests.support import write
from warehouse.runs import memo
from warehouse.runs.runner import Runner

SETTINGS = """[[sources]]
path = "*.csv"
[[analyses]]
analysis = "describe"
accessions = "some.txt"
"""


@pytest.fixture(scope="module")
def studied(new_warehouse):
    wh = new_warehouse(SETTINGS)
    small_trial(wh.path, "T1")
    write(wh.path / "some.txt", "A1\nA2\nA3\nA4\n")
    wh.run_all(plots=False)
    return wh


@pytest.fixture
def settled(studied, copy_of):
    wh = copy_of(studied)
    wh.checked_in_full = wh.run_all(plots=False)
    return wh


def states(wh):
    return wh.status().filter(kind="result")["state"].to_list()


def test_nothing_is_read_and_the_answers_are_those_of_a_full_check(settled, monkeypatch):
    status = settled.status()
    monkeypatch.setattr(Runner, "__init__", None)
    monkeypatch.setattr("warehouse.commands.status._contents", None)
    assert settled.run_all(plots=False).equals(settled.checked_in_full)
    assert settled.refresh().is_empty()
    assert settled.status().equals(status) and states(settled) == ["fresh"]


def test_a_first_run_remembers_what_a_second_would_say(studied, settled):
    assert studied.run_all(plots=False).equals(settled.checked_in_full)


@pytest.mark.parametrize(
    "change",
    [
        lambda wh: write(wh.path / "some.txt", "A1\nA2\nA3\nA5\n"),
        lambda wh: write(wh.path / "warehouse.toml", SETTINGS.replace('"some.txt"', '["A1", "A6", "A7"]')),
        lambda wh: wh.exclude(accession="A1", reason="mixed seed"),
    ],
    ids=["a named file", "the settings", "a commit"],
)
def test_a_change_is_noticed_and_its_refresh_is_remembered(settled, change, monkeypatch):
    change(settled)
    assert states(settled) == ["stale"]
    assert settled.refresh()["outcome"].to_list() == ["recomputed"]
    monkeypatch.setattr(Runner, "__init__", None)
    assert states(settled) == ["fresh"]


def test_a_study_notices_a_new_source_and_a_deleted_plot(settled):
    small_trial(settled.path, "Trial2")
    assert settled.run_all()["outcome"].to_list() == ["ran"]
    plots = list(settled.path.glob("plots/*/*.png"))
    for path in plots:
        path.unlink()
    settled.run_all()
    assert plots and all(path.exists() for path in plots)


def test_another_release_checks_again(settled, monkeypatch):
    monkeypatch.setattr(memo, "code_stamp", str)
    monkeypatch.setattr("warehouse.runs.runner.is_outdated", lambda record: True)
    assert states(settled) == ["stale"]
