import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tests.support import not_on_windows
from warehouse import analytics
from warehouse.cli import guide
from warehouse.cli.commands import CATALOGUE
from warehouse.cli.completion import SCRIPTS, completions, for_bash
from warehouse.cli.flags import typed
from warehouse.cli.main import app
from warehouse.schema.options import build, options_of

TOP = typer.main.get_command(app)


def parse(words):
    """Return the name of the command meant and its values, without running it."""
    command, context = TOP, TOP.context_class(TOP)
    while hasattr(command, "commands"):
        name, command, words = command.resolve_command(context, words)
    return name, command.make_context(name, words).params


@pytest.mark.parametrize(
    "words",
    [*([name] for name in CATALOGUE), ["run"], *(["run", name] for name in analytics.CATALOGUE)],
    ids=" ".join,
)
def test_each_command_has_examples_that_parse(words):
    assert guide.examples(*words), "Give it an example in cli/guide.py or in its declaration."
    for example in guide.examples(*words):
        name, values = parse(shlex.split(example)[1:])
        if len(words) == 2:
            cls = analytics.find_analysis(name).options
            build(cls, typed({option.name: values[option.name] for option in options_of(cls)}, cls), example)


def test_help_is_grouped_and_ends_with_examples(call):
    for words, fields in (([], guide.COMMANDS), (["run"], guide.analyses_by_field())):
        headings = re.findall(r"(?m)^(\w.*):$", call(*words, "--help").out)
        assert headings == ["Options", *fields, "Examples"]
    text = call("run", "gwas", "--help").out
    assert text.index("--pcs") < text.index("SNPs:") < text.index("--min-maf") < text.index("Result:")
    assert text.splitlines()[-2:] == [f"  {line}" for line in guide.examples("run", "gwas")]
    for option in options_of(analytics.find_analysis("gwas").options):
        assert f"\n  --{option.name.replace('_', '-')} " in text


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ex", ["exclude", "explain", "export"]),
        ("run blu", ["blue", "blup"]),
        ("-C . run gwas --no-lo", ["--no-loco"]),
        ("run gwas --loco --model ", ["gwaspoly", "linear", "mixed"]),
        ("run gwas --model=m", ["--model=mixed"]),
        ("run gwas --trait ", ["height"]),
        ("run gwas --trait 'he", ["height"]),
        ("run gwas --dataset ", ["g"]),
        ("describe blups", ["blups"]),
        ("-C /nowhere run gwas --trait ", []),
        ("load ", []),
        ("nonsense --", []),
    ],
)
def test_completions(wh, monkeypatch, line, expected):
    monkeypatch.chdir(wh.path)
    assert completions(TOP, f"warehouse {line}") == expected


def test_bash_gets_names_quoted_and_cut_at_its_own_word():
    name = "dry matter|CO:1 $(x)"
    assert for_bash([name], "w --trait dr", "dr") == [r"dry\ matter\|CO:1\ \$\(x\)"]
    assert for_bash([name], r"w --trait dry\ matter\|CO:", "") == [r"1\ \$\(x\)"]
    assert for_bash([name], 'w --trait "dry m', "dry m") == [r"dry matter|CO:1 \$(x)"]


@not_on_windows("it needs bash")
def test_completion_in_bash(wh):
    script = SCRIPTS["bash"] + '\n_warehouse warehouse h; echo "${COMPREPLY[@]}"'
    line = "warehouse run blup --trait=h"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"COMP_LINE": f"{line} --force", "COMP_POINT": str(len(line)), "PATH": path}
    assert subprocess.check_output(["bash", "-c", script], cwd=wh.path, env=env, text=True) == "height\n"
