"""The records of runs that earlier formats stored still tell which results are fresh."""

import shutil
from pathlib import Path

import pytest

from tests.support import Notes, folder_state
from warehouse import DataError, Warehouse
from warehouse.notes import notes_from_json
from warehouse.runs.records import is_outdated, title_of
from warehouse.schema.input_keys import InputKey
from warehouse.store.migration import input_key, parse_note


def unpacked(archive, folder):
    shutil.unpack_archive(Path(__file__).with_name(archive), folder)
    notes = Notes()
    return Warehouse(folder, listener=notes), notes


@pytest.mark.parametrize(
    ("sentence", "level", "source"),
    [
        ("Model: y ~ trial", "info", ""),
        ("From 3 trials.", "info", ""),
        ("Warning: 2 trials share nothing.", "warning", ""),
        ("Limited to the 60 accessions in --accessions.", "scope", ""),
        ("From blup of yield (t/ha): Warning: few plots.", "warning", "blup of yield (t/ha)"),
        ("From distance (ibs): Limited to 5.", "scope", "distance (ibs)"),
    ],
)
def test_a_note_keeps_its_level_source_and_wording(sentence, level, source):
    note = parse_note(sentence)
    assert (note.level, note.source, str(note)) == (level, source, sentence)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("genotypes", InputKey("genotypes")),
        ("plot_values of yield (t/ha)", InputKey("plot_values", "yield (t/ha)")),
        ("plot_values of dm (paper)", InputKey("plot_values", "dm (paper)")),
        ("blups of yield (t/ha)", InputKey("blups", "yield (t/ha)")),
        ("blups of 5% of dm (paper)", InputKey("blups", "5% of dm", "paper")),
        ("distances (ibs)", InputKey("distances", "", "ibs")),
        ("file (in/a (1).fa)", InputKey("file", "", "in/a (1).fa")),
        ("the list core", InputKey("list", "core")),
        ("the imputation filled", InputKey("dataset", "filled")),
    ],
)
def test_the_name_of_an_input_becomes_its_key(text, key):
    assert input_key(text, {"default", "paper", "ibs"}) == key
    assert InputKey.decode(key.encode()) == key


@pytest.mark.parametrize("archive", ["format-2.zip", "format-2-genes.zip", "format-3.zip"])
def test_a_result_is_stale_only_if_its_method_or_one_upstream_was_revised(archive, tmp_path):
    old, _ = unpacked(archive, tmp_path)
    before = folder_state(tmp_path)
    states = dict(old.status().filter(kind="result").select("name", "state").rows())
    assert folder_state(tmp_path) == before
    old.load()
    assert dict(old.status().filter(kind="result").select("name", "state").rows()) == states
    runs = {run["run_id"]: run for run in old.sql("from runs order by run_id").to_dicts()}
    revised = {run_id for run_id, run in runs.items() if is_outdated(run)}
    for run_id, upstream in old.sql("select run_id, upstream_run_id from stored.run_links order by 1").rows():
        revised |= {run_id} if upstream in revised else set()
    expected = {
        title_of(run): "stale" if run_id in revised else "fresh"
        for run_id, run in runs.items()
        if run["is_current"]
    }
    assert states == expected
    assert "fresh" in states.values() or "genes" in archive  # whose results all follow a revised one
    for run in runs.values():
        assert [str(note) for note in notes_from_json(run["note_records"])] == run["notes"]
    assert "failed" not in set(old.refresh()["outcome"])
    assert set(old.status().filter(kind="result")["state"]) == {"fresh"}


def test_a_result_of_a_revised_method_is_not_described_as_one_of_the_present_method(tmp_path):
    old, notes = unpacked("format-1.zip", tmp_path)
    (trace,) = old.explain("gwas")
    assert trace["state"] == "stale"
    assert "kinship" not in trace["methods"]
    with pytest.raises(DataError, match="refresh"):
        old.plot("gwas")
    old.report()
    assert notes.of("outdated_results")
