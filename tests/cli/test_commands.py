import os
import select
import subprocess
import sys

import pytest

from tests.store.small import VCF, column
from tests.support import cli, folder_state, write

COMMAND = [sys.executable, "-m", "warehouse"]
COUNT = ("sql", "select count(*) as n from loads", "--format", "csv")


def test_exit_status_and_streams(wh):
    for arguments, status, message in [
        (["load", "absent.csv"], 1, "Error: absent.csv: there is no such file."),
        (["sql", "selec 1"], 1, "syntax error"),
        (["load", "t1.csv", "--dataset", "x"], 2, "Error: --dataset applies to none of these files."),
        (["load", "t1.csv"], 0, "Already loaded"),
    ]:
        done = cli(*arguments, cwd=wh.path)
        assert (done.returncode, done.stdout) == (status, "")
        assert message in done.stderr
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "sql",
        "lod",
        "run gwaz",
        "run gwas --pcs x",
        "load --replace",
        "load t1.csv --column x",
        "sql 1 --format x",
    ],
)
def test_wrong_calls(call, arguments):
    done = call(*arguments.split())
    assert (done.status, done.out) == (2, "")


def test_two_values_for_one_key_are_refused(call, new_warehouse):
    own = new_warehouse()
    path = write(own.path / "a.csv", "trial,plot,accession,girth\nT9,1,a,3\n")
    done = call("load", path, "--constant", "year=2020", "--constant", "year=2021", "-C", own.path)
    assert "gives year both '2020' and '2021'" in done.err
    assert (done.status, own.sql("select count(*) from trials").item()) == (2, 0)


def test_the_warehouse_is_found_by_flag_then_variable_then_search(
    call, wh, new_warehouse, monkeypatch, tmp_path
):
    monkeypatch.chdir(wh.path / "store")
    assert call(*COUNT).out == "n\n2\n"
    monkeypatch.setenv("WAREHOUSE_DIR", str(new_warehouse().path))
    assert call(*COUNT).out == "n\n0\n"
    assert call("-C", wh.path, *COUNT).out == call(*COUNT, "-C", wh.path).out == "n\n2\n"
    done = call("status", "-C", wh.path / "store")
    assert (done.status, "There is no warehouse.toml" in done.err) == (1, True)


def test_init_and_status(call, tmp_path):
    assert call("init", tmp_path / "a/b").status == 0
    assert "empty" in call("status", "-C", tmp_path / "a/b").out
    before = folder_state(tmp_path)
    assert call("init", tmp_path / "a/b").status == 1
    assert folder_state(tmp_path) == before
    assert "3 values of 3 accessions in 1 trial" in call("status").out


def test_a_switch_can_be_turned_off_again(call, new_warehouse):
    wh = new_warehouse('[[sources]]\npath = "g.vcf"\nignore_ds = true')
    assert call("load", "-C", wh.path, write(wh.path / "g.vcf", VCF), "--no-ignore-ds").status == 0
    assert column(wh, "select options->>'ignore_ds' from loads") == [None]


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["sql", "from blups"], [*COUNT, "-o"]])
def test_small_commands_import_no_heavy_library(wh, tmp_path, arguments):
    if arguments[-1] == "-o":
        arguments = [*arguments, write(tmp_path / "old.csv", "")]
    done = cli(*arguments, cwd=wh.path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"scipy", "matplotlib", "polars", "statsmodels", "numba", "pyarrow"}


def test_loading_genotypes_does_not_import_pandas(new_warehouse):
    wh = new_warehouse()
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = cli("load", write(wh.path / "g.vcf", VCF), cwd=wh.path, env=env)
    assert done.returncode == 0
    assert " pyarrow.lib" in done.stderr and " pandas.core" not in done.stderr


def test_a_closed_pipe_ends_quietly(wh):
    command = [*COMMAND, "sql", "from range(200000)", "--format", "csv"]
    with subprocess.Popen(command, cwd=wh.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_shows_a_progress_bar(new_warehouse):
    pty = pytest.importorskip("pty")
    wh, (screen, terminal) = new_warehouse(), pty.openpty()
    command, shown = [*COMMAND, "load", write(wh.path / "g.vcf", VCF)], b""
    with subprocess.Popen(
        command, cwd=wh.path, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        while process.poll() is None or select.select([screen], [], [], 0)[0]:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 0
    assert shown.index(b"Loading g.vcf") < shown.index(b"%") < shown.index(b"Loaded g.vcf")


@pytest.mark.parametrize("form", ["table", "csv"])
def test_ctrl_c_during_a_query_gives_no_traceback(wh, form):
    endless = f"select sum(hash(range)) from range({10**15})"
    # The child interrupts itself once the endless query is under way.
    script = """
import signal, threading
from warehouse.cli import main, output

def write(*arguments, real=output.write):
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    real(*arguments)

signal.signal(signal.SIGINT, signal.default_int_handler)
output.write = write
main.main()
"""
    command = [sys.executable, "-c", script, "sql", endless, "--format", form]
    done = subprocess.run(command, cwd=wh.path, capture_output=True, text=True, timeout=15)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "")
