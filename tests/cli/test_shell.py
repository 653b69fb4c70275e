import json
import os
import select
import signal
import subprocess
import sys
import time

import pytest

from tests.store.small import fill, trial
from tests.support import write
from warehouse.cli.line_editing import Editor
from warehouse.cli.shell import split
from warehouse.queries.fields import KEY_VIEWS


def test_tables_lists_every_view_with_its_comment(call, wh):
    views = json.loads(call("tables", "--json").out)
    built_in = {view["view"] for view in views if view["kind"] == "built-in"}
    assert built_in == set(wh.sql("show tables")["name"])
    assert all(view["description"] for view in views)
    assert "history.blups" in [view["view"] for view in views]
    assert built_in <= {line.partition(" ")[0] for line in call("tables", "--all").out.splitlines()}
    assert len(KEY_VIEWS) == 20 and set(KEY_VIEWS) <= built_in


@pytest.mark.parametrize("view", ["BLUPS", "main.plots", "history.blups"])
def test_describe(call, wh, view):
    columns = json.loads(call("describe", view, "--json").out)["columns"]
    assert [column["column"] for column in columns] == wh.sql(f"from {view}").columns
    text = call("describe", view).out
    assert all(column["description"] and column["description"] in text for column in columns)


@pytest.mark.parametrize(
    ("command", "argument", "hint"),
    [
        ("describe", "trial_mens", "Did you mean 'trial_means'"),
        ("sql", "select b.acession from blups as b", "Did you mean 'accession'"),
        ("sql", "from blups join accessions using (acession)", "Did you mean 'accession'"),
        ("sql", "from histry.blups", "Did you mean 'history.blups'"),
        ("sql", "select reliability from plots", "blups, breeding_values"),
        ("sql", 'from blups where trait = "hcn"', "single quotes: 'hcn'"),
    ],
)
def test_a_wrong_name_gets_a_hint(call, command, argument, hint):
    done = call(command, argument)
    assert (done.status, hint in done.err) == (1, True), done.err


@pytest.mark.parametrize(
    ("text", "complete", "rest"),
    [
        ("select 'é;' ;; -- a; /*\n", ["select 'é;'"], ""),
        ("select 1; select 'a;\n", ["select 1"], "select 'a;\n"),
        ('select $$;$$ /* ; */, "a;"\n', [], 'select $$;$$ /* ; */, "a;"\n'),
        ("-- c\n.describe it's\nselect t\n.a;", [".describe it's", "select t\n.a"], ""),
        ("/* open;\n", [], "/* open;\n"),
    ],
)
def test_split(text, complete, rest):
    assert split(text) == (complete, rest)


def test_a_script_runs_up_to_its_first_error(call, tmp_path):
    script = "\ufeff.format csv\r\nselect 1 as a;\r\n-- next\r\nselect\r\n 2 as b"
    assert call("sql", stdin=script).out == "a\n1\nb\n2\n"
    done = call("sql", "--file", write(tmp_path / "s.sql", script + ";\nfrom nothing;\nselect 3"))
    assert (done.status, done.out) == (1, "a\n1\nb\n2\n")
    assert "s.sql, line 6: " in done.err
    assert call("sql", stdin="copy (select 1) to 'x.csv';").status == 1


def test_a_script_of_one_query_can_be_saved(call, tmp_path):
    script, output = write(tmp_path / "s.sql", "select 1 as a; -- done\n"), tmp_path / "a.csv"
    assert call("sql", "-f", script, "-o", output).status == 0
    for wrong in (
        ["-o", output],
        ["-f", script, "select 1"],
        ["-f", script, "-o", script, "--format", "csv"],
    ):
        assert call("sql", *wrong, stdin="select 1; select 2").status == 2
    assert output.read_text() == "a\n1\n"
    assert call("sql").status == 2
    assert "absent.sql" in call("sql", "-f", "absent.sql").err


@pytest.mark.parametrize(
    ("word", "before", "after", "expected"),
    [
        (".f", "", "", [".format"]),
        ("c", ".format ", "", ["csv"]),
        ("trial_m", "select * FROM\n", "", ["trial_means"]),
        ("hist", ".describe ", "", ["history."]),
        ("history.blups", "from ", "", ["history.blups"]),
        ("t.mean", "select ", " from trial_means as t", ["t.mean_value"]),
        ("reliab", "select ", " from plots", ["reliability"]),
    ],
)
def test_completion(wh, monkeypatch, word, before, after, expected):
    monkeypatch.setitem(sys.modules, "readline", None)
    editor = Editor(wh.path, {".format": ["csv", "json"], ".tables": []})
    assert editor.matches(word, before, before + word + after) == expected


class Terminal:
    def __init__(self, root, state):
        self.end, other = pytest.importorskip("pty").openpty()
        command = [sys.executable, "-m", "warehouse", "-C", root, "sql"]
        environment = os.environ | {"XDG_STATE_HOME": str(state), "TERM": "dumb", "INPUTRC": os.devnull}
        self.process = subprocess.Popen(command, stdin=other, stdout=other, stderr=other, env=environment)
        os.close(other)

    def type(self, keys, until="\nwarehouse> "):
        os.write(self.end, keys.encode())
        shown = b""
        while until.encode() not in shown:
            assert select.select([self.end], [], [], 60)[0], shown
            shown += os.read(self.end, 65536)
        return shown.decode().replace("\r", "")

    def cancel(self):
        """Press Ctrl-C until it takes: one that comes just as readline starts to wait is noticed late."""
        self.process.send_signal(signal.SIGINT)
        while not select.select([self.end], [], [], 5)[0]:
            self.process.send_signal(signal.SIGINT)
        return self.type("")


def test_a_session_on_a_terminal(new_warehouse, tmp_path, request):
    pytest.importorskip("readline")
    wh = fill(new_warehouse())
    terminal = Terminal(wh.path, tmp_path)
    request.addfinalizer(terminal.process.kill)
    assert ".help" in terminal.type("")
    terminal.type(".format csv\n")
    assert "Did you mean" in terminal.type("from plot;\n")
    assert "'.tables'" in terminal.type(".tabels\n")
    assert "mean_value" in terminal.type(".describe trial_m\t\n")
    terminal.type("select 'half\n", "... ")
    assert "Cancelled" in terminal.cancel()
    terminal.type("select 7 * 6; select sum(hash(range)) from range(1e15::bigint);\n", "42")
    time.sleep(0.5)  # for the second query to get going
    assert "Cancelled" in terminal.cancel()
    terminal.type("select count(*) as n -- all\n", "... ")
    assert "\nn\n3\n" in terminal.type("from observat\t;\n")
    wh.load(write(wh.path / "t2.csv", trial("t2", 4, 5)))
    assert "\nn\n5\n" in terminal.type("\x10\n")  # Ctrl-P
    os.write(terminal.end, b"\x04")
    assert terminal.process.wait(60) == 0

    again = Terminal(wh.path, tmp_path)
    request.addfinalizer(again.process.kill)
    again.type("")
    assert "\n5\n" in again.type("\x10\n")
    os.write(again.end, b".quit\n")
    assert again.process.wait(60) == 0
