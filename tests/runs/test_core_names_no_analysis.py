"""What is special about an analysis is declared in its folder. The core's code names none."""

import ast
import re

import pytest

from tests.support import ROOT
from warehouse.analytics import CATALOGUE, find_analysis
from warehouse.analytics.results import RESULTS
from warehouse.runs.needs import KINDS
from warehouse.schema.analysis import Needs, ResultOf, RunsAfter
from warehouse.schema.options import options_of

PACKAGE = ROOT / "warehouse"
CORE = ("cli", "commands", "checks", "execution", "queries", "runs", "schema", "store", "text")
# Words that have a second meaning in these files.
HOMONYMS = {
    "cli/commands/__init__.py": {"describe"},  # the command that describes a view
    "cli/guide.py": {"describe", "blups"},  # examples in the help
    "commands/exclude.py": {"outliers"},  # the flag
    "execution/parallel.py": {"cluster"},  # of Dask
    "runs/needs.py": {"kasp", "protein", "parents"},  # kinds of data
    "store/call_joins/rewrite.py": {"map"},  # a key of the syntax tree
    "store/call_joins/statements.py": {"select"},  # the SQL keyword
    "store/dataset_inputs.py": {"kasp"},  # a file format
    "store/readonly.py": {"select", "describe"},  # SQL keywords
}


def named_in(path):
    """Return the strings of a file, the strings in its SQL, and the tables that its SQL reads."""
    text = path.read_text("utf-8")
    texts = [re.sub("--.*", "", text)]
    if path.suffix == ".py":
        constants = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
        texts = [value for value in constants if isinstance(value, str)]
    quoted = {word for text in texts for word in re.findall(r"'(\w+)'", text)}
    tables = {word for text in texts for word in re.findall(r"\b(?:stored|main)\.(\w+)", text)}
    return {*texts, *quoted, *tables}


def test_the_core_names_no_analysis_and_no_table_of_results():
    paths = [
        path for part in CORE for ending in ("py", "sql") for path in (PACKAGE / part).rglob(f"*.{ending}")
    ]
    found = {}
    for path in [PACKAGE / "api.py", *paths]:
        file = path.relative_to(PACKAGE).as_posix()
        if names := named_in(path) & {*CATALOGUE, *RESULTS} - HOMONYMS.get(file, set()):
            found[file] = names
    assert len(paths) > 100 and not found


@pytest.mark.parametrize("analysis", CATALOGUE)
def test_options_declare_their_dependencies(analysis):
    for option in options_of(find_analysis(analysis).options):
        upstream = {mark.analysis for mark in option.marks if isinstance(mark, ResultOf | RunsAfter)}
        assert upstream <= CATALOGUE.keys()
        assert {mark.kind for mark in option.marks if isinstance(mark, Needs)} <= KINDS.keys()
        if option.name.endswith("_name") and (stem := option.name.removesuffix("_name")) in CATALOGUE:
            assert upstream == {stem}
