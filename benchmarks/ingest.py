"""Ingestion of the cassava history, a file per trial."""

import shutil
import sys
from functools import cache, partial

import checks
import inputs
import polars as pl
from measure import Job, Side, call

# The files are complete, and waiting for them to rest would only add the same pause to both sides.
# Some trials of the history repeat others, so a load would ask about them.
# The new trial is loaded by the default rules.
SETTINGS = """
[ingest]
settle_seconds = 0
[[sources]]
path = "trials/[0-9]*.csv"
copies = "separate"
[[sources]]
path = "trials/new*.csv"
"""
INGEST = [inputs.WAREHOUSE, "-C", ".", "ingest"]
ONE_MORE = "trials/new.csv"


def ingested(work, data, trials):
    folder = inputs.new_warehouse(work, data, "one-waiting", settings=SETTINGS)
    (folder / "trials").mkdir()
    for number, trial in enumerate(trials):
        trial.write_csv(folder / f"trials/{number:03}.csv")
    call(*INGEST, cwd=folder)
    return folder


def ingested_earlier(work, data, trials):
    """Thousands of files take many minutes to load, so their warehouse is kept, as presets are."""
    kept = work / data
    if not kept.exists():
        ingested(work, data, trials).rename(kept)
    folder = inputs.new_folder(work, data, "one-waiting", kept)
    call(*INGEST, cwd=folder)  # stores the views of the code being measured
    return folder


@cache
def one_waiting(work, data):
    """All trials but the one of median size are loaded."""
    trials = pl.read_csv(inputs.plot_records(work, data), infer_schema=False).partition_by("studyName")
    last = trials.pop(sorted(range(len(trials)), key=lambda i: len(trials[i]))[len(trials) // 2])
    folder = (ingested if data == inputs.HISTORY else ingested_earlier)(work, data, trials)
    last.write_csv(folder / ONE_MORE)
    return folder


@cache
def all_loaded(work, data):
    folder = inputs.new_folder(work, data, "all-loaded", one_waiting(work, data))
    call(*INGEST, cwd=folder)
    return folder


@cache
def alone(work, data):
    folder = inputs.new_warehouse(work, data, "alone", settings=SETTINGS)
    (folder / "trials").mkdir()
    shutil.copy(one_waiting(work, data) / ONE_MORE, folder / ONE_MORE)
    return folder


def counted(ours, peer):
    loads, plots = inputs.table(ours, "select count(*), (select count(*) from plots) from loads").row(0)
    files = len(list((ours / "trials").iterdir()))
    return checks.Agreement(loads == files, f"{loads} loads of {files} files, {plots:,} plots")


def nothing_new(work, data):
    peer = Side("import duckdb", [sys.executable, "-c", "import duckdb"])
    return Job([peer], Side("ours", INGEST, partial(all_loaded, work, data)), counted)


def one_more(work, data):
    peer = Side("empty warehouse", INGEST, partial(alone, work, data))
    return Job([peer], Side("ours", INGEST, partial(one_waiting, work, data)), counted)
