"""A write happens whole or not at all, and blocks no reader."""

import errno
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

from tests.store.small import CALLS, DOSAGES, VCF, column, fill, heights, trial
from tests.support import cli, folder_state, not_on_windows, write
from warehouse import DataError, InputError, Listener, StoreError, Warehouse
from warehouse.store import draft, transaction
from warehouse.store.manifest import read_manifest
from warehouse.store.project import read_project
from warehouse.store.session import reading, writing


@pytest.fixture(scope="module")
def filled(new_warehouse):
    return fill(new_warehouse())


@pytest.fixture
def wh(filled, copy_of):
    wh = copy_of(filled)
    write(wh.path / "t2.csv", trial("t2", 4, 5))
    write(wh.path / "t3.csv", trial("t3", 6, 7))
    return wh


def published(wh, query="select value from observations order by all"):
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as client:
        return [value for (value,) in client.execute(query).fetchall()]


def unlisted_files(wh):
    listed = {file.path for files in read_manifest(wh.path).tables.values() for file in files}
    found = (path for path in (wh.path / "store").rglob("*") if path.suffix in (".parquet", ".new"))
    return {path.relative_to(wh.path).as_posix() for path in found} - listed


def sizes_under(folder):
    """This is called thousands of times, for which `Path.rglob` is too slow."""
    for entry in list(os.scandir(folder)):
        yield entry.path, entry.stat().st_size
        if entry.is_dir():
            yield from sizes_under(entry)


@not_on_windows("a catalog cannot be copied while it is written")
def test_a_kill_at_any_step_leaves_the_state_before_or_after(wh, tmp_path):
    """A kill leaves the folder as it is, so each state that it passes through, line by line, is tried."""
    states, store_code = {}, str(Path(draft.__file__).parent)

    def trace(frame, *_):
        if not frame.f_code.co_filename.startswith(store_code):
            return None
        state = frozenset(sizes_under(wh.path))
        if state not in states:
            states[state] = Warehouse(shutil.copytree(wh.path, tmp_path / str(len(states))))
        return (
            trace
            if Path(frame.f_code.co_filename).stem in ("transaction", "manifest", "public_catalog")
            else None
        )

    sys.settrace(trace)
    try:
        wh.load(wh.path / "t2.csv")
    finally:
        sys.settrace(None)
    before, after, seen = [1, 2, 3], [1, 2, 3, 4, 5], []
    for left in states.values():
        assert left.verify().is_empty()
        seen.append(heights(left))
        assert published(left) in (before, seen[-1])
        assert left.load(left.path / "t2.csv")["outcome"][0] == ("loaded", "unchanged")[seen[-1] == after]
        assert published(left) == after
        assert not unlisted_files(left)
    assert seen == [before] * seen.count(before) + [after] * seen.count(after)
    assert seen.count(before) > 8 and seen.count(after) > 1


def test_a_bad_file_undoes_the_good_ones_before_it(wh):
    files = [wh.path / "t2.csv", write(wh.path / "h.vcf", VCF.replace("m1", "n1"))]
    files.append(write(wh.path / "cut.vcf", VCF[:-9]))
    before = folder_state(wh.path)
    with pytest.raises(InputError, match=r"cut\.vcf"):
        wh.load(files)
    assert folder_state(wh.path) == before


def test_a_failed_run_undoes_its_loads(wh):
    write(wh.path / "warehouse.toml", '[[sources]]\npath = "t2.csv"\n[filters]\nmin_maf = 0.3')
    before = folder_state(wh.path)
    with pytest.raises(DataError, match="no trait 'weight'"):
        wh.run("blup", plots=False, trait="weight")
    assert folder_state(wh.path) == before


def test_ctrl_c_during_a_load_changes_nothing(wh):
    class Impatient(Listener):
        def progress(self, task, share):
            raise KeyboardInterrupt

    path = write(wh.path / "h.vcf", VCF.replace("m1", "n1"))
    before = folder_state(wh.path)
    with pytest.raises(KeyboardInterrupt):
        Warehouse(wh.path, listener=Impatient()).load(wh.path / "t2.csv", path)
    assert folder_state(wh.path) == before


def test_ctrl_c_while_the_catalog_opens_is_no_fault(wh, monkeypatch):
    def interrupted(*_, **__):
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr("warehouse.store.catalog.connect", interrupted)
    for call in (wh.load, wh.tables):
        with pytest.raises(KeyboardInterrupt):
            call()


def test_an_interrupt_just_after_the_rename_keeps_the_commit(wh, monkeypatch):
    def interrupted(root, manifest, real=transaction.write_manifest):
        real(root, manifest)
        raise KeyboardInterrupt

    monkeypatch.setattr(transaction, "write_manifest", interrupted)
    with pytest.raises(KeyboardInterrupt):
        wh.load(wh.path / "t2.csv")
    assert heights(wh) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("owner", "name", "code"),
    [(os, "fsync", errno.ENOSPC), (Path, "replace", errno.ENOSPC), (Path, "mkdir", errno.EACCES)],
)
def test_a_refused_write_is_one_message_and_no_change(wh, monkeypatch, owner, name, code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    before = folder_state(wh.path)
    monkeypatch.setattr(owner, name, refuse)
    with pytest.raises(StoreError, match=os.strerror(code)):
        wh.load(wh.path / "t2.csv")
    assert folder_state(wh.path) == before
    assert heights(wh) == [1, 2, 3]


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "catalog"])
def test_a_disk_that_fills_up_is_one_message_and_no_change(wh, writer):
    resource = pytest.importorskip("resource")
    path = write(wh.path / "h.vcf", VCF.replace("m1", "n1")) if writer == "pyarrow" else wh.path / "t2.csv"
    before, limits = folder_state(wh.path), resource.getrlimit(resource.RLIMIT_FSIZE)
    step = "finish" if writer == "catalog" else "new_load_id"
    real = getattr(draft.Draft, step)

    def fill_disk(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        return real(self)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="File too large"):
        patch.setattr(draft.Draft, step, fill_disk)
        try:
            wh.load(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert folder_state(wh.path) == before


def test_a_reader_keeps_its_commit_while_others_land(wh):
    with reading(read_project(wh.path), Listener()) as reader:
        wh.load(write(wh.path / "t1.csv", trial("t1", 8, 9)))
        assert heights(wh) == [8, 9]
        assert reader.execute("select sum(value) from observations").fetchall() == [(6,)]


def test_writers_queue_and_readers_do_not(wh):
    class Waiting(Listener):
        said = threading.Event()

        def say(self, message):
            if message.startswith("Waiting"):
                self.said.set()

    command = [sys.executable, "-m", "warehouse", "load", "t2.csv"]
    with ThreadPoolExecutor() as pool:
        with writing(read_project(wh.path), Listener()) as held:
            held.append_row("replacements", {"replaced_load_id": 2, "by_load_id": held.new_load_id()})
            process = subprocess.Popen(command, cwd=wh.path, stderr=subprocess.PIPE, text=True)
            thread = pool.submit(Warehouse(wh.path, listener=Waiting()).load, wh.path / "t3.csv")
            assert process.stderr.readline().startswith("Waiting for another")
            assert Waiting.said.wait(120)
            assert heights(wh) == published(wh) == [1, 2, 3]
        assert thread.result()["outcome"].to_list() == ["loaded"]
    process.communicate()
    assert process.returncode == 0
    assert heights(wh) == published(wh) == [4, 5, 6, 7]
    assert column(wh, "select load_id from loads order by 1") == [1, 2, 4, 5]


def test_a_client_that_writes_to_the_public_catalog_harms_nothing(wh):
    with duckdb.connect(wh.path / "warehouse.duckdb") as client:
        client.execute(
            "create table mine as select 1; create or replace view observations as select 0 as value"
        )
        assert cli("load", "t2.csv", cwd=wh.path).returncode == 0
        client.execute("drop view genotype_calls")
        assert heights(wh) == [1, 2, 3, 4, 5]
        assert column(wh, CALLS) == DOSAGES
    assert published(wh) == [1, 2, 3, 4, 5]
    assert published(wh, CALLS) == DOSAGES


def test_any_write_renews_a_public_catalog_that_a_client_changed(wh):
    crash = "import duckdb, os; c = duckdb.connect('warehouse.duckdb'); c.sql('drop view plots'); os._exit(0)"
    subprocess.run([sys.executable, "-c", crash], cwd=wh.path, check=True)
    assert (wh.path / "warehouse.duckdb.wal").exists()
    wh.load()
    assert published(wh, "select count(*) from plots") == [3]


def test_compaction_keeps_every_row_and_old_files(wh, monkeypatch):
    monkeypatch.setattr(draft, "MAX_SMALL_FILES", 2)
    wh.load(wh.path / "t2.csv")
    before = {name: digest for name, digest in folder_state(wh.path).items() if name.endswith(".parquet")}
    wh.load(wh.path / "t3.csv")
    assert len(read_manifest(wh.path).tables["observations"]) == 1
    assert before.items() <= folder_state(wh.path).items()
    assert heights(wh) == published(wh) == [1, 2, 3, 4, 5, 6, 7]
    assert column(wh, "select source from loads order by load_id") == ["g.vcf", "t1.csv", "t2.csv", "t3.csv"]
    assert column(wh, CALLS) == DOSAGES
