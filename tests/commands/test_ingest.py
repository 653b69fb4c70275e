import json
import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from tests.commands.programme import SOURCES
from tests.store.small import VCF, heights, trial
from tests.support import ON_WINDOWS, cli, folder_state, write
from warehouse import StoreError
from warehouse.commands import ingest
from warehouse.loaders import load
from warehouse.loaders.sources import candidate
from warehouse.store.draft import Draft


@pytest.fixture
def wh(new_warehouse):
    wh = new_warehouse(SOURCES)
    (wh.path / "in").mkdir()
    return wh


def drop(wh, name, text):
    return write(wh.path / "in" / name, text)


def outcomes(wh, **options):
    return {
        source.removeprefix("in/"): outcome
        for source, outcome in wh.ingest(**options)["source", "outcome"].rows()
    }


def test_new_changed_copied_and_bad_files(wh):
    drop(wh, "a.csv", trial("a", 1, 2, 3))
    drop(wh, "b.csv", trial("b", 4, "x", 6))
    drop(wh, "c.csv", trial("c", 7, 8))
    drop(wh, "cut.vcf", VCF[:-9])
    drop(wh, "photo.jpg", "").write_bytes(b"\xff\xd8\xff\x00")
    drop(wh, "d.csv.part", "trial,pl")
    drop(wh, "~$e.xlsx", "lock")
    failed = dict.fromkeys(["b.csv", "cut.vcf", "photo.jpg"], "failed")
    assert outcomes(wh) == {"a.csv": "loaded", "c.csv": "loaded"} | failed
    assert "b.csv, line 3" in wh.notes.text
    assert heights(wh) == [1, 2, 3, 7, 8]
    assert wh.sql("select load_id from loads order by 1")["load_id"].to_list() == [1, 2]

    before = folder_state(wh.path)
    assert outcomes(wh) == {"a.csv": "unchanged", "c.csv": "unchanged"} | failed
    assert folder_state(wh.path) == before

    drop(wh, "a.csv", trial("a", 1, 20))
    drop(wh, "b.csv", trial("b", 4, 5, 6))
    drop(wh, "c copy.csv", trial("c", 7, 8))
    drop(wh, "c2.csv", "Downloaded again\n" + trial("c", 7, 8))
    found = outcomes(wh)
    assert [found[name] for name in ("a.csv", "b.csv", "c copy.csv")] == ["replaced", "loaded", "unchanged"]
    assert heights(wh) == [1, 4, 5, 6, 7, 8, 20]


def test_a_new_time_alone_has_no_file_parsed_again(wh, monkeypatch):
    same, edited = (drop(wh, f"{name}.csv", trial(name, 1, 2)) for name in "ab")
    wh.ingest()
    write(edited, trial("b", 1, 3))
    for path in (same, edited):
        os.utime(path, (1e9, 1e9))
    parsed, plain = set(), candidate.format_of
    monkeypatch.setattr(candidate, "format_of", lambda path, *rest: parsed.add(path) or plain(path, *rest))
    assert outcomes(wh) == {"a.csv": "unchanged", "b.csv": "replaced"}
    assert parsed == {edited}


def test_a_bad_correction_leaves_the_earlier_rows(wh):
    drop(wh, "a.csv", trial("a", 1, 2, 3))
    wh.ingest()
    drop(wh, "a.csv", trial("a", 1, "two", 3))
    drop(wh, "b.csv", trial("b", 4, 5))
    assert outcomes(wh) == {"a.csv": "failed", "b.csv": "loaded"}
    assert heights(wh) == [1, 2, 3, 4, 5]


def test_a_fault_of_our_own_in_one_file_stops_no_other(wh, monkeypatch):
    def faulty(draft, file, listener, real=load.load_file):
        return real(draft, file, listener) if file.source != "in/a.csv" else 1 / 0

    monkeypatch.setattr(load, "load_file", faulty)
    drop(wh, "a.csv", trial("a", 1, 2)), drop(wh, "b.csv", trial("b", 4, 5))
    assert outcomes(wh) == {"a.csv": "failed", "b.csv": "loaded"}


def test_a_dry_run_tries_the_files_and_stores_nothing(wh):
    drop(wh, "a.csv", trial("a", 1, 2)), drop(wh, "b.csv", trial("b", 4, "x", 6)), drop(wh, "g.vcf", VCF)
    before = folder_state(wh.path)
    rehearsed = outcomes(wh, dry_run=True)
    assert folder_state(wh.path) == before
    assert rehearsed == outcomes(wh) == {"a.csv": "loaded", "b.csv": "failed", "g.vcf": "loaded"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
def test_a_stalled_copy_is_left_for_the_next_time(wh):
    text = trial("a", 1, 2, 3, 45)
    with (wh.path / "in/a.csv").open("w") as file:
        print(text[:-2], end="", file=file, flush=True)  # a whole table, whose last value is 4
        assert outcomes(wh) == {"a.csv": "waiting"}
        assert wh.load().is_empty()
        print(text[-2:], end="", file=file)
    assert outcomes(wh) == {"a.csv": "loaded"}
    assert heights(wh) == [1, 2, 3, 45]


def test_a_file_must_rest_before_it_is_loaded(wh, monkeypatch):
    path = drop(wh, "a.csv", trial("a", 1, 2))
    if not ON_WINDOWS:  # Wine would date the file's creation back too
        os.utime(path, (0, 0))  # as a copy that keeps the original's time
    write(wh.path / "warehouse.toml", SOURCES.replace("= 0", "= 600"))
    assert outcomes(wh) == {"a.csv": "waiting"}
    write(wh.path / "warehouse.toml", SOURCES.replace("= 0", "= 4"))
    monkeypatch.setattr(time, "sleep", lambda _: write(path, trial("a", 1, 2, 3)))
    assert outcomes(wh) == {"a.csv": "waiting"}
    monkeypatch.setattr(time, "sleep", lambda _: None)
    assert outcomes(wh) == {"a.csv": "loaded"}


def test_a_file_that_changes_while_others_load_waits(wh, monkeypatch):
    def overwrite(draft, file, listener, real=load.load_file):
        drop(wh, "b.csv", trial("b", 4))
        return real(draft, file, listener)

    drop(wh, "a.csv", trial("a", 1, 2)), drop(wh, "b.csv", trial("b", 4, 5, 6))
    monkeypatch.setattr(load, "load_file", overwrite)
    assert outcomes(wh) == {"a.csv": "loaded", "b.csv": "waiting"}


def test_under_cron_it_is_quiet_but_for_failures(wh):
    drop(wh, "a.csv", trial("a", 1, 2))
    good = cli("ingest", cwd=wh.path)
    assert (good.returncode, good.stdout, good.stderr) == (0, "", "")
    drop(wh, "b.csv", trial("b", 4, "x", 6)), drop(wh, "c.csv", trial("c", 7, 8))
    bad = cli("ingest", "--json", "--refresh", cwd=wh.path)
    assert bad.returncode == 1
    assert bad.stderr.startswith("Error: skipped in/b.csv") and "c.csv" not in bad.stderr
    assert [own["outcome"] for own in json.loads(bad.stdout)["sources"]] == ["unchanged", "failed", "loaded"]


def test_a_full_disk_keeps_what_was_committed_and_the_next_run_completes(wh, monkeypatch):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(self, real=Draft.new_load_id):
        if self.manifest.last_load_id == 1:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        return real(self)

    for index, name in enumerate("abc"):
        drop(wh, f"{name}.csv", trial(name, 2 * index, 2 * index + 1))
    monkeypatch.setattr(ingest, "COMMIT_SECONDS", 0)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="File too large"):
        patch.setattr(Draft, "new_load_id", fill_disk)
        try:
            wh.ingest()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert heights(wh) == [0, 1]
    assert outcomes(wh) == {"a.csv": "unchanged", "b.csv": "loaded", "c.csv": "loaded"}
    assert heights(wh) == [0, 1, 2, 3, 4, 5]


# Commits after each file, and is killed at the nth call of a function of ours that writes or queries.
KILLED = """
import os, sys
from warehouse import Warehouse
from warehouse.commands import ingest

ingest.COMMIT_SECONDS, left = 0, [int(sys.argv[2])]

def count(frame, event, _):
    name = frame.f_code.co_filename
    if event == "c_return" and name.endswith(("draft.py", "transaction.py", "manifest.py", "_catalog.py")):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), 9)  # SIGKILL, which Windows takes for the exit status

sys.setprofile(count)
Warehouse(sys.argv[1]).ingest()
"""


def test_kills_lose_nothing_and_an_open_client_sees_only_whole_loads(wh):
    """WAREHOUSE_KILLS sets how many kills to try."""
    rng, seen, stop = random.Random(1), set(), threading.Event()
    whole = "select trial, count(*), sum(value) from observations group by all"
    drop(wh, "first.csv", trial("first", 1, 2, 3))
    wh.ingest()
    held = duckdb.connect(wh.path / "warehouse.duckdb", read_only=True)

    def watch():
        while not stop.wait(0.2):
            assert held.execute(whole).fetchall() == [("first", 3, 6)]
            seen.update(row[1:] for row in wh.sql(whole).rows())

    with ThreadPoolExecutor() as pool:
        watcher, ends = pool.submit(watch), []
        try:
            for round_ in range(int(os.environ.get("WAREHOUSE_KILLS", "4"))):
                drop(wh, f"t{round_}.csv", trial(f"t{round_}", 1, 2, 3))
                drop(wh, "first.csv", f"Version {round_}\n" + trial("first", 1, 2, 3))
                command = [sys.executable, "-c", KILLED, wh.path, str(rng.randint(1, 2000))]
                ends.append(subprocess.run(command).returncode)
        finally:
            stop.set()
        watcher.result()
    assert set(ends) - {0} == {9 if ON_WINDOWS else -9}
    assert "failed" not in outcomes(wh).values()
    assert seen == {(3, 6)}
    held.close()
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as client:
        assert sorted(row[1:] for row in client.execute(whole).fetchall()) == [(3, 6)] * (len(ends) + 1)
