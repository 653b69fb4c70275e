"""Nothing is computed, exported or rewritten from a damaged file."""

import random

import pytest

from tests.store.small import CALLS, column, fill, flip, heights, trial
from tests.support import folder_state, write
from warehouse import StoreError
from warehouse.store import draft
from warehouse.store.manifest import read_manifest


@pytest.fixture(scope="module")
def filled(new_warehouse):
    wh = fill(new_warehouse())
    wh.load(write(wh.path / "t2.csv", trial("t2", 2, 2.5, 5)))
    return wh


@pytest.fixture
def wh(filled, copy_of):
    return copy_of(filled)


def first_file(wh, table):
    return wh.path / read_manifest(wh.path).tables[table][0].path


@pytest.mark.parametrize(
    ("table", "analysis", "query"),
    [("observations", "describe", "from observations"), ("genotypes", "kinship", CALLS)],
)
def test_any_flipped_bit_stops_a_run_and_a_query_and_names_the_file(wh, table, analysis, query):
    path, before, rng = first_file(wh, table), folder_state(wh.path), random.Random(1)
    for place in rng.sample(range(path.stat().st_size), 6):
        flip(path, place)
        for action in (lambda: wh.run(analysis, plots=False), lambda: wh.sql(query)):
            with pytest.raises(StoreError, match=f"{path.name} is damaged"):
                action()
        flip(path, place)
    assert folder_state(wh.path) == before


def harmless_looking_flip(path):
    """Change the writer's name in the footer, which no reader of Parquet notices."""
    flip(path, path.read_bytes().rindex(b" version "))


def test_compaction_does_not_rewrite_a_damaged_file(wh, monkeypatch):
    monkeypatch.setattr(draft, "MAX_SMALL_FILES", 1)
    harmless_looking_flip(path := first_file(wh, "observations"))
    with pytest.raises(StoreError, match=path.name):
        wh.load(write(wh.path / "names.csv", "synonym,accession\nx,a\n"))
    assert wh.verify()["table"].to_list() == ["observations"]


def test_vacuum_does_not_rewrite_a_damaged_file(wh, monkeypatch):
    monkeypatch.setattr(draft, "MAX_SMALL_FILES", 1)
    wh.load(write(wh.path / "t1.csv", trial("t1", 8, 9)))  # One file holds the old rows and the new.
    harmless_looking_flip(path := first_file(wh, "observations"))
    with pytest.raises(StoreError, match=path.name):
        wh.vacuum(grace_minutes=0)
    assert wh.verify()["table"].to_list() == ["observations"]


def test_nothing_is_exported_from_a_damaged_file(wh, tmp_path):
    harmless_looking_flip(path := first_file(wh, "observations"))
    with pytest.raises(StoreError, match=path.name):
        wh.export("observations", output=tmp_path / "values.csv")
    assert not (tmp_path / "values.csv").exists()


def test_damage_that_is_not_read_stops_nothing(wh):
    harmless_looking_flip(first_file(wh, "genotypes"))
    wh.run("describe", plots=False)
    assert len(heights(wh)) == 6
    assert column(wh, "select analysis from runs") == ["describe"]
