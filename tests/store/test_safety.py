"""`verify` and `backup`."""

import json

import duckdb
import pytest

from tests.store.small import CALLS, DOSAGES, column, fill, flip, heights, trial
from tests.support import cli, folder_state, write
from warehouse import Listener, StoreError, UsageError, Warehouse
from warehouse.store.manifest import read_manifest
from warehouse.store.project import read_project
from warehouse.store.session import writing


@pytest.fixture(scope="module")
def filled(new_warehouse):
    return fill(new_warehouse())


@pytest.fixture
def wh(filled, copy_of):
    return copy_of(filled)


def test_one_flipped_bit_in_any_file_is_named(wh):
    assert wh.verify().is_empty()
    for number, (table, (file, *_)) in enumerate(read_manifest(wh.path).tables.items()):
        flip(wh.path / file.path, 97 * number)
        assert wh.verify().select("file", "table").rows() == [(file.path, table)]
        flip(wh.path / file.path, 97 * number)


def test_the_command_names_all_damage_and_a_backup_mends_it(wh, tmp_path):
    copy, tables = wh.backup(tmp_path / "safe"), read_manifest(wh.path).tables
    lost, cut = tables["genotypes"][0].path, tables["observations"][0].path
    (wh.path / lost).unlink()
    (wh.path / cut).write_bytes(b"PAR1")
    ran = cli("verify", "--json", cwd=wh.path)
    problems = {row["file"]: row["problem"][:10] for row in json.loads(ran.stdout)}
    assert (ran.returncode, problems) == (1, {lost: "is missing", cut: "is damaged"})
    for name in (lost, cut):
        (wh.path / name).write_bytes((copy.path / name).read_bytes())
    assert wh.verify().is_empty()
    assert column(wh, CALLS) == DOSAGES


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"observations":', '"observatioms":'),
        ('load_id": 2,\n "', 'load_id": 1,\n "'),
        ("checksum", "checksun"),
    ],
)
def test_a_manifest_that_still_parses_is_checked_too(wh, old, new):
    path = wh.path / "store/manifest.json"
    write(path, path.read_text().replace(old, new))
    for action in (wh.verify, wh.vacuum, lambda: heights(wh)):
        with pytest.raises(StoreError, match=r"manifest\.json is damaged"):
            action()


def test_a_backup_waits_for_no_writer_and_stands_alone(wh, tmp_path):
    (wh.path / "views").mkdir()
    write(wh.path / "views/tall.sql", "select max(value) from observations")
    write(wh.path / "warehouse.toml", '[[sources]]\npath = "t1.csv"\n')
    with writing(read_project(wh.path), Listener()) as held:
        held.append_row("replacements", {"replaced_load_id": 2, "by_load_id": held.new_load_id()})
        copy = wh.backup(tmp_path / "deep/safe")
    assert heights(wh) == []
    wh.path.rename(tmp_path / "gone")
    with duckdb.connect() as client:
        assert client.sql(f"attach '{copy.path}/warehouse.duckdb' as w; from w.tall").fetchall() == [(3,)]
    copy.load(write(tmp_path / "t2.csv", trial("t2", 4)))
    assert (heights(copy), column(copy, CALLS)) == ([1, 2, 3, 4], DOSAGES)


def test_a_backup_outlasts_a_reload_and_a_vacuum(wh, tmp_path):
    class Meddling(Listener):
        def progress(self, task, share):
            if heights(wh) != [8, 9]:
                wh.load(write(wh.path / "t1.csv", trial("t1", 8, 9)))
                wh.vacuum(grace_minutes=0)

    copy = Warehouse(Warehouse(wh.path, listener=Meddling()).backup(tmp_path / "safe").path)
    assert heights(copy) == [8, 9]
    assert copy.verify().is_empty()


def test_no_backup_is_made_of_damage_or_over_other_files(wh, tmp_path):
    for taken in (wh.path, wh.path / "t1.csv", wh.path / "store/000009", wh.path / "views/safe"):
        with pytest.raises(UsageError):
            wh.backup(taken)
    flip(wh.path / read_manifest(wh.path).tables["plots"][0].path, 50)
    before = folder_state(tmp_path)
    with pytest.raises(StoreError, match=r"plots\.parquet is damaged"):
        wh.backup(tmp_path / "safe")
    assert folder_state(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
