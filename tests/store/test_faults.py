"""Real processes under real faults: signals, a full disk, a read-only folder, and each other."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.store.small import column, fill, heights, trial
from tests.support import ON_WINDOWS, folder_state, not_on_windows, write
from warehouse.commands.init import EXAMPLE, EXAMPLE_FILES

COMMAND = [sys.executable, "-m", "warehouse"]
STATE = """
    select (select count(*) from loads), (select count(*) from runs),
        (select sum(dosage) from genotype_calls),
        (select round(sum(value), 3) from observations), (select round(sum(abs(blup)), 3) from blups),
        (select round(sum(neg_log10_p), 1) from gwas_results)
"""
# Aims a backup at the bare disk, then loads a file with more and more room, until that succeeds.
CRAMPED = """
import os, shutil, sys
from pathlib import Path
from tests.store.small import heights
from tests.support import folder_state
from warehouse import StoreError, UsageError, Warehouse

try:
    Warehouse(sys.argv[1]).backup("disk")
except UsageError as error:
    print(str(Path("disk").resolve()) in error.message)
wh, filler = Warehouse(shutil.copytree(sys.argv[1], "disk/w")), Path("disk/filler")
before, free = folder_state(wh.path), shutil.disk_usage("disk").free
for room in range(0, free, os.path.getsize(wh.path / "warehouse.duckdb") // 2 + 4096):
    filler.write_bytes(bytes(free - room))
    try:
        wh.load("t2.csv")
        break
    except StoreError as error:
        assert folder_state(wh.path) == before
        print("No space" in error.message)
print(heights(wh), len(wh.verify()))
"""
FULL = """
import shutil, sys, duckdb
from pathlib import Path
from warehouse import Warehouse

wh = Warehouse(shutil.copytree(sys.argv[1], "disk/w"))
Path("disk/filler").write_bytes(bytes(shutil.disk_usage("disk").free))
wh.vacuum(grace_minutes=0)
with duckdb.connect("disk/w/warehouse.duckdb", read_only=True) as client:
    stored = client.sql("select count(*), sum(value) from stored.observations").fetchall()[0]
print(shutil.disk_usage("disk").free > 0, *stored, len(wh.verify()))
"""


@pytest.fixture(scope="module")
def filled(new_warehouse):
    return fill(new_warehouse())


@pytest.mark.parametrize("is_run", [False, True])
def test_a_signal_at_a_random_moment_leaves_the_state_before_or_after(wh, copy_of, is_run):
    """Kills, then a quarter as many Ctrl-Cs. Those that come after the end do not count."""
    files = [EXAMPLE / name for name in EXAMPLE_FILES[:2]]
    wh.load(*files if is_run else [])
    arguments = ["run", "gwas", "--trait", "hcn", "--no-plots"] if is_run else ["load", *files]

    def start(name):
        copy = copy_of(wh, name)
        process = subprocess.Popen(
            [*COMMAND, *arguments], cwd=copy.path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        folders = len(list((wh.path / "store").iterdir()))
        while process.poll() is None and len(list((copy.path / "store").iterdir())) == folders:
            time.sleep(0.002)  # until the commit begins
        return copy, process, time.monotonic()

    whole, process, began = start("whole")
    process.communicate()
    span, states = time.monotonic() - began, [own.sql(STATE).row(0) for own in (wh, whole)]
    assert states[0] != states[1]
    kills, rng, outcomes = int(os.environ.get("WAREHOUSE_KILLS", 1)), random.Random(1), []
    # On Windows, SIGTERM kills, and Ctrl-C cannot be sent to one process.
    signals = (
        [signal.SIGTERM] * kills
        if ON_WINDOWS
        else [signal.SIGKILL] * kills + [signal.SIGINT] * (1 + kills // 4)
    )
    for number in signals:
        is_running = False
        while not is_running:
            left, process, _ = start("left")
            time.sleep(rng.uniform(0, span))
            process.send_signal(number)
            assert b"Traceback" not in process.communicate()[1]
            assert left.verify().is_empty()
            state, is_running = left.sql(STATE).row(0), process.returncode != 0
            assert state in states
            shutil.rmtree(left.path)
            span *= 1 if is_running else 0.97
        outcomes.append((number.name, ("before", "after")[states.index(state)]))
    print({outcome: outcomes.count(outcome) for outcome in set(outcomes)})


def test_eight_writers_at_once_lose_nothing(filled, copy_of):
    wh, numbers = copy_of(filled), range(10, 18)
    files = [write(wh.path / f"t{number}.csv", trial(f"t{number}", number)) for number in numbers]
    writers = [subprocess.Popen([*COMMAND, "load", f], cwd=wh.path, stderr=subprocess.DEVNULL) for f in files]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert heights(wh) == [1, 2, 3, *numbers]
    assert column(wh, "select load_id from loads order by 1") == list(range(1, 11))
    assert wh.verify().is_empty()


@not_on_windows("chmod cannot protect a folder")
def test_a_read_only_folder_can_be_queried_and_copied_but_not_written(filled, copy_of, tmp_path):
    wh = copy_of(filled)
    (wh.path / "warehouse.duckdb").unlink()
    subprocess.run(["chmod", "-R", "a-w", wh.path], check=True)
    before = folder_state(wh.path)
    plain_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.getuid() == 0)

    def call(*arguments):
        return subprocess.run(
            [*plain_user, *COMMAND, *arguments], cwd=wh.path, capture_output=True, text=True
        )

    refused = call("load", write(tmp_path / "t2.csv", trial("t2", 4)))
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 2)
    assert "Permission denied" in refused.stderr
    assert call("sql", "select sum(value) from observations", "--format", "csv").stdout.split()[-1] == "6.0"
    assert call("backup", tmp_path / "safe").returncode == 0
    assert folder_state(wh.path) == before
    subprocess.run(["chmod", "-R", "u+w", wh.path], check=True)


def on_a_small_disk(script, warehouse, folder):
    """Run a script in `folder`, where disk/ is a file system of 12 MB."""
    (folder / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=12m none disk && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], cwd=folder).returncode:
        pytest.skip("this system lets no process mount a small disk of its own")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [*mounted, sys.executable, "-c", script, warehouse.path]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_disk_that_is_really_full_is_one_message_and_no_change(filled, tmp_path):
    write(tmp_path / "t2.csv", trial("t2", 4))
    ran = on_a_small_disk(CRAMPED, filled, tmp_path)
    *refusals, last = ran.stdout.splitlines() or [""]
    assert (set(refusals), last) == ({"True"}, "[1.0, 2.0, 3.0, 4.0] 0"), ran.stderr


def test_vacuum_frees_a_full_disk(filled, copy_of, tmp_path):
    wh = copy_of(filled)
    wh.vacuum(grace_minutes=0)  # so that one old catalog is all that can be deleted without a commit
    wh.load(write(wh.path / "t1.csv", trial("t1", 8, 9)))
    ran = on_a_small_disk(FULL, wh, tmp_path)
    assert ran.stdout.split() == ["True", "2", "17.0", "0"], ran.stderr
