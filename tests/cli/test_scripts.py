"""What scripts and terminals get: JSON, suggestions and progress."""

import json
import os
import sys
import threading

import numpy as np
import pytest

from tests.store.small import trial
from tests.support import not_on_windows, write
from warehouse.cli.commands.data import Quiet
from warehouse.cli.console import Console
from warehouse.cli.scripts import print_json
from warehouse.errors import StoreError
from warehouse.execution.progress import Listener, listening, tracked
from warehouse.notes import info, warning


def parsed(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_quiet_ingest_chooses_notes_by_level_and_not_by_text(capsys):
    quiet = Quiet()
    quiet.say("Warning lights.csv is unchanged")
    quiet.report([info("read", "Warning is a column.")], "Loaded a.csv")
    assert not capsys.readouterr().err
    quiet.report([info("read", "Read 12 plots."), warning("left_out", "Left out 7 plots.")], "Loaded b.csv")
    quiet.error("skipped c.csv")
    printed = capsys.readouterr().err
    assert all(fact in printed for fact in ("b.csv", "7", "c.csv")) and "12" not in printed


def test_commands_print_one_json_value(call, wh, tmp_path):
    def said(*arguments):
        done = call(*arguments, "--json")
        assert done.status == 0, done.err
        return parsed(done.out)

    (loaded,) = said("load", write(tmp_path / "t2.csv", trial("t2", 2, 3, 7)))
    assert loaded["outcome"] == "loaded"
    assert list(loaded) == ["source", "kind", "outcome", "load_id", "summary"]
    ran = said("run", "blup", "--no-plots")
    assert [own["trait"] for own in ran["results"]] == ["height"]
    assert (ran["summary"][0]["n_plots"], ran["summary"][0]["mean"], ran["views"][0]) == (6, 3, "blups")
    assert said("exclude", "--trial", "t2", "--reason", "wet") == {
        "exclusion_id": 1,
        "stale": ["blup height"],
    }
    assert said("exclude")[0]["reason"] == "wet"
    assert said("drop", "blup") == {"run_id": ran["results"][0]["run_id"]}
    assert said("undo", "last") == {"load_ids": [loaded["load_id"]], "stale": []}
    assert said("list", "two", "--sql", "select 'b' as accession") == {"list": "two", "accessions": ["b"]}
    assert said("export", "trials", "-o", tmp_path / "a.csv") == {"files": [str(tmp_path / "a.csv")]}
    assert said("backup", tmp_path / "copy")["folder"] == str(tmp_path / "copy")
    assert said("vacuum")["bytes_freed"] >= 0
    assert said("sql", "select 'nan'::double as x") == [{"x": None}]


def test_json_has_no_nan(capsys):
    print_json({"a": [np.float64("nan"), (float("-inf"), 1.5)]})
    assert parsed(capsys.readouterr().out) == {"a": [None, [None, 1.5]]}


@pytest.mark.parametrize(
    ("words", "status", "kind", "fix"),
    [
        ("describe blupps", 1, "DataError", "Did you mean 'blups'"),
        ("run gwas --min-maf 2", 2, "UsageError", ""),
        ("run gwas --nonsense", 2, "UsageError", ""),
        ("statsu", 2, "UsageError", ""),
    ],
)
def test_errors_are_json_too(call, words, status, kind, fix):
    done = call(*words.split(), "--json")
    error = parsed(done.out)["error"]
    assert (done.status, error["type"]) == (status, kind)
    assert error["message"] in done.err and error["fix"].startswith(fix)


def test_ingest_keeps_its_report_beside_an_error(call, monkeypatch):
    def fail(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr("warehouse.commands.refresh.refresh", fail)
    found = parsed(call("ingest", "--refresh", "--json").out)
    assert (found["sources"], found["error"]["message"]) == ([], "The disk is full.")


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("statsu", "'warehouse status'"),
        ("GWAS", "'warehouse run gwas'?"),
        ("run gwsa", "'warehouse run gwas'"),
        ("run plot", "'warehouse plot'?"),
        ("run gwas --triat x", "--trait"),
        ("export genotype -o a.vcf", "Did you mean 'genotypes'"),
    ],
)
def test_a_misspelling_gets_a_suggestion(call, words, meant):
    done = call(*words.split())
    assert done.status == 2 and meant in done.err


class Shares(Listener):
    def __init__(self):
        self.seen = []

    def progress(self, task, share):
        self.seen.append((task, share))


def test_a_tracked_loop_reports_its_work_and_always_ends():
    with listening(shares := Shares()):
        assert list(tracked("abc", "whole", [2, 1, 1])) == ["a", "b", "c"]
        for _ in tracked(iter(range(10)), "cut", 10):
            break
    assert list(tracked("abc", "unheard")) == ["a", "b", "c"]
    assert shares.seen == [
        ("whole", 0),
        ("whole", 0.5),
        ("whole", 0.75),
        ("whole", 1),
        ("cut", 0),
        ("cut", 1),
    ]


@not_on_windows("it needs a pseudo-terminal")
def test_a_terminal_shows_a_line_per_task_and_results_stay_on_stdout(monkeypatch, capsys):
    screen, terminal = os.openpty()
    shown = bytearray()

    def watch():
        while not shown.endswith(b"END"):
            shown.extend(os.read(screen, 4096))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(terminal, "w", encoding="utf-8") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", file)
        console = Console()
        console.progress("Running [b]gwas", 0.5)
        console.progress("Testing SNPs", 0.25)
        print("result")
        console.progress("Testing SNPs", 1)
        console.progress("Running [b]gwas", 1)
        print("END", end="", file=file, flush=True)
        watcher.join()
    os.close(screen)
    for text in ("Running [b]gwas", "50%", "Testing SNPs", "25%", "\x1b[?25h"):  # and the cursor is back
        assert text.encode() in shown
    assert capsys.readouterr().out == "result\n"
