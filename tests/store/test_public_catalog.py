"""A client that connects to warehouse.duckdb gets the last commit or an error, whoever holds the file."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from tests.store.small import fill, heights, trial
from tests.support import write
from warehouse import StoreError

HOLD = """
import sys, duckdb
client = duckdb.connect("warehouse.duckdb", read_only=sys.argv[1] == "True")
print("connected", flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def filled(new_warehouse):
    return fill(new_warehouse())


@pytest.fixture
def wh(filled, copy_of):
    return copy_of(filled)


def total_seen_by_a_client(wh):
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as client:
        return client.sql("select sum(value) from observations").fetchall()[0][0]


def load_another(wh):
    wh.load(write(wh.path / "t2.csv", trial("t2", 4)))


@pytest.mark.parametrize("read_only", [True, False])
def test_a_load_beside_an_open_client_is_seen_by_the_next_client(wh, read_only):
    command = [sys.executable, "-c", HOLD, str(read_only)]
    with subprocess.Popen(command, cwd=wh.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"connected"
        load_another(wh)
        assert total_seen_by_a_client(wh) == 10


def test_a_copy_that_cannot_be_written_is_not_left_behind(wh, monkeypatch):
    def replace(path, target, real=Path.replace):
        if target.name == "warehouse.duckdb":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        load_another(wh)
    with pytest.raises(duckdb.IOException):
        total_seen_by_a_client(wh)
    wh.load()
    assert total_seen_by_a_client(wh) == 10


def test_nothing_is_stored_while_the_copy_cannot_be_moved(wh, monkeypatch):
    """On Windows, Python holds an open file as an old DuckDB does. Elsewhere that refusal is imitated."""

    def refuse(path, target):
        error = PermissionError(errno.EACCES, "The file is being used by another process")
        error.winerror = 32
        raise error

    if os.name != "nt":
        monkeypatch.setattr(Path, "rename", refuse)
    with (wh.path / "warehouse.duckdb").open("rb"), pytest.raises(StoreError, match=r"warehouse\.duckdb"):
        load_another(wh)
    assert heights(wh) == [1, 2, 3]
    assert total_seen_by_a_client(wh) == 6
