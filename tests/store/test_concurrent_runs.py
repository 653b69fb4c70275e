"""A run computes without the writers' lock, and commits only against what it read."""

import dataclasses

import pytest

from tests.commands.programme import small_trial
from warehouse import Warehouse
from warehouse.analytics.trials.describe import analysis as describe
from warehouse.store.locks import reserved
from warehouse.store.manifest import commit_folder, read_manifest


@pytest.fixture(scope="module")
def loaded(new_warehouse):
    wh = new_warehouse()
    wh.load(small_trial(wh.path, "T1", "yield"))
    return wh


@pytest.fixture
def run_beside(loaded, copy_of, monkeypatch):
    """Run `describe`, and call `other` during each of its first computations."""
    wh, real, n_plots = copy_of(loaded), describe.ANALYSIS, []

    def run(other, times=1):
        def compute(options, inputs):
            for outcome in real.compute(options, inputs):
                n_plots.append(len(Warehouse(wh.path).sql("from plot_values where trait = 'yield'")))
                if len(n_plots) <= times:
                    other(Warehouse(wh.path), len(n_plots))
                yield outcome

        monkeypatch.setattr(describe, "ANALYSIS", dataclasses.replace(real, compute=compute))
        wh.run("describe", trait="yield", plots=False)
        assert wh.verify().is_empty() and not list(wh.path.glob("store/*.lock"))
        assert wh.status().filter(kind="result")["state"].to_list() == ["fresh"]
        return wh, n_plots

    return run


def test_a_load_of_other_data_and_a_vacuum_cost_the_run_nothing(run_beside):
    def load_and_vacuum(wh, _):
        wh.load(small_trial(wh.path, "Second", "height"))
        wh.vacuum(grace_minutes=0)

    wh, computations = run_beside(load_and_vacuum)
    assert computations == [16]
    assert wh.sql("select trait from traits order by 1")["trait"].to_list() == ["height", "yield"]


def test_the_next_write_deletes_the_folder_of_a_run_that_was_overtaken_and_killed(loaded, copy_of):
    wh = copy_of(loaded)
    committed = read_manifest(wh.path).commit
    with reserved(wh.path, committed + 1):
        (folder := commit_folder(wh.path, committed + 1)).mkdir()
        wh.save_list("first", ["A1"])
        assert folder.exists()
    for number in (committed, committed + 1):  # A run can also be killed just after its commit.
        commit_folder(wh.path, number).with_suffix(".lock").touch()
    wh.save_list("second", ["A1"])
    assert not folder.exists() and wh.verify().is_empty()


def test_new_plots_of_the_trait_are_computed_again_and_the_run_ends(run_beside):
    wh, computations = run_beside(
        lambda wh, n: wh.load(small_trial(wh.path, "T" * (2 + n), "yield")), times=2
    )
    assert computations == [16, 32, 48]
    assert wh.sql("select load_id from run_sources order by 1")["load_id"].to_list() == [1, 2, 3]
    used = {file.path.split("/")[1] for file in read_manifest(wh.path).files}
    assert {path.parent.name for path in wh.path.glob("store/*/*.parquet")} == used
