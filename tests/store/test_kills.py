"""Kills that are aimed at the moments around a commit. WAREHOUSE_KILLS sets how many each command gets."""

import dataclasses
import multiprocessing
import os
import random
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

import duckdb
import pytest

from tests.commands.programme import small_trial
from tests.support import not_on_windows
from warehouse import Listener, Warehouse, store
from warehouse.analytics.trials.describe import analysis as describe
from warehouse.store.manifest import read_manifest
from warehouse.store.project import read_project
from warehouse.store.session import writing

N_KILLS = int(os.environ.get("WAREHOUSE_KILLS", 0))
SOURCES = '[ingest]\nsettle_seconds = 0\n[[sources]]\npath = "Second.csv"\n'
STATE = """
    select (select count(*) from stored.loads), (select count(*) from stored.observations),
        (select count(*) from stored.runs), (select count(*) from stored.run_sources)
"""
PRELOADED = ("warehouse.", "polars", "pyarrow", "duckdb", "numpy", "charset_normalizer", "platformdirs")
STORE_CODE = store.__path__[0]
COMMITTING = {"transaction", "manifest", "public_catalog", "locks", "instances"}


def load(wh):
    wh.load(wh.path / "Second.csv")


def ingest(wh):
    (wh.path / "warehouse.toml").write_text(SOURCES, encoding="utf-8")
    wh.ingest()


def run(wh):
    wh.run("describe", trait="yield", plots=False)


def run_beside_load(wh):
    """The load commits while the run computes without the lock, so the run starts again."""
    real = describe.ANALYSIS

    def compute(options, inputs):
        load(Warehouse(wh.path))
        return real.compute(options, inputs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(describe, "ANALYSIS", dataclasses.replace(real, compute=compute))
        run(wh)


def follow_commits(command, folder, fatal_step=None, delay=0.0):
    """Count the changes of the folder from a draft's last step to its commit's end, and die at one of them.

    A timer without a handler ends the process at once, like SIGKILL, and can do so inside a call of DuckDB.
    """
    states, is_committing = [None], False

    def trace(frame, event, _):
        nonlocal is_committing
        if not frame.f_code.co_filename.startswith(STORE_CODE):
            return None
        path, function = Path(frame.f_code.co_filename), frame.f_code.co_name
        is_committing = function != "prepare_draft" and (is_committing or function == "finish")
        if path.stem not in COMMITTING and function != "finish":
            return None
        if is_committing and event == "line" and (state := list(os.walk(folder))) != states[-1]:
            states.append(state)
            if len(states) - 1 == fatal_step and delay:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, delay)
            elif len(states) - 1 == fatal_step:
                os.kill(os.getpid(), signal.SIGKILL)
        return trace

    sys.settrace(trace)
    try:
        command(Warehouse(folder))
    finally:
        sys.settrace(None)
    return len(states) - 1


def published_state(wh):
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as client:
        return client.execute(STATE).fetchone()


@not_on_windows("it cannot fork")
@pytest.mark.parametrize("command", [run_beside_load, load, ingest, run] if N_KILLS else [run_beside_load])
def test_a_kill_around_a_commit_leaves_the_state_before_or_after(wh, copy_of, command):
    wh.load(small_trial(wh.path, "T1", "yield"))
    small_trial(wh.path, "Second", "yield")
    whole = copy_of(wh, "whole")
    n_steps = follow_commits(command, whole.path)
    before, after = published_state(wh), published_state(whole)
    states = [before, *[(*after[:2], *before[2:])] * (command is run_beside_load), after]
    assert len(set(states)) == len(states) and n_steps > 5
    # A fork of a server that has imported everything starts at once. A fork of this process could hang.
    context, rng, outcomes = multiprocessing.get_context("forkserver"), random.Random(1), Counter()
    context.set_forkserver_preload([__name__, *(name for name in sys.modules if name.startswith(PRELOADED))])
    while outcomes.total() < max(N_KILLS, 1):
        left = copy_of(wh, "left")
        moment = rng.randint(1, n_steps), rng.choice([0, rng.uniform(0, 0.02)])
        process = context.Process(target=follow_commits, args=(command, left.path, *moment))
        process.start()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL, -signal.SIGALRM)
        assert left.verify().is_empty()
        state = left.sql(STATE).row(0)
        assert state in states and published_state(left) in states[: states.index(state) + 1]
        with writing(read_project(left.path), Listener()):
            pass
        assert published_state(left) == state
        used = {Path(file.path).parent.name for file in read_manifest(left.path).files}
        assert {path.parent.name for path in left.path.glob("store/*/*.parquet")} == used
        assert not list(left.path.glob("store/*.lock"))
        outcomes[states.index(state)] += process.exitcode != 0
        shutil.rmtree(left.path)
    print(f"Kills by the number of commits that they left: {dict(sorted(outcomes.items()))}")
