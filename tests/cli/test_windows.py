"""What differs on Windows: code pages, shells, names of files, and files that are open."""

import math
import os
from types import SimpleNamespace

import pytest

from tests.store.small import heights, trial
from tests.support import cli, write
from warehouse.execution import resources
from warehouse.report.plots import path_of
from warehouse.text.quoting import quoted_for_windows


def test_piped_text_is_utf8_in_any_code_page(wh):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "λ.csv" in cli("load", "λ.csv", cwd=wh.path, env=environment).stderr
    assert "λ" in cli("run", "meta", "--help", cwd=wh.path, env=environment).stdout


def test_wildcards_and_variables_in_other_arguments_stay_as_typed(wh):
    query = "select '%PATH% $PATH 5%%' as text"
    assert cli("sql", query, "--format", "csv", cwd=wh.path).stdout == "text\n%PATH% $PATH 5%%\n"


def test_load_expands_wildcards_itself(call, wh, copy_of, monkeypatch):
    copy = copy_of(wh)
    monkeypatch.chdir(copy.path)
    for name, value in [("new1", 4), ("new2", 5), ("~$new1", 6)]:
        write(copy.path / f"{name}.csv", trial(name, value))
    assert call("load", "*new?.csv").status == 0
    assert heights(copy) == [1, 2, 3, 4, 5]
    refused = call("load", "old*.csv")
    assert refused.status == 1 and "old*.csv" in refused.err


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\data\Bouaké.csv", r"C:\data\Bouaké.csv"),
        (r"C:\My trials\a.csv", r'"C:\My trials\a.csv"'),
        ("yield>=105%", '"yield>=105%"'),
        ("N'Zi", '"N\'Zi"'),
        ("N'Zi $(x)", "'N''Zi $(x)'"),
        ("", '""'),
    ],
)
def test_suggested_commands_are_quoted_for_its_shells(word, typed):
    assert quoted_for_windows(word) == typed


@pytest.mark.parametrize(("trait", "is_device"), [("aux", True), ("CON.2", True), ("control", False)])
def test_no_plot_is_named_as_a_device(tmp_path, trait, is_device):
    path = path_of(tmp_path, {"analysis": "gwas", "trait": trait, "name": "default"}, "qq", "png")
    assert (path.name.partition(".")[0] != trait.partition(".")[0]) == is_device


def test_the_memory_of_the_machine_is_known():
    assert resources.MIN_BYTES < resources.memory() < math.inf


def test_a_commit_waits_for_a_reader_of_the_manifest(wh, copy_of, monkeypatch):
    copy = copy_of(wh)
    with (copy.path / "store/manifest.json").open("rb") as reader:
        monkeypatch.setattr(
            "warehouse.store.busy_files.time", SimpleNamespace(sleep=lambda _: reader.close())
        )
        copy.load(write(copy.path / "t2.csv", trial("t2", 4)))
    assert heights(copy) == [1, 2, 3, 4]
