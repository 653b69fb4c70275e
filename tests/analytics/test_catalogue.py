"""The catalogue agrees with the folders, and one folder with one line is enough to add an analysis."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.manual.pages import read
from tests.support import ROOT, write
from warehouse import analytics
from warehouse.analytics import CATALOGUE, FIELDS, declaration_of, folder_of, import_part
from warehouse.analytics.results import MADE_BY, RESULTS
from warehouse.runs.needs import KINDS
from warehouse.schema.columns import columns_of
from warehouse.store.catalog import definition_files

USE_THE_NEW_ANALYSIS = """
import sys
from warehouse.cli.main import main

for command in (
    "run --help",
    "run counts --help",
    "run counts --min-plots 2",
    "export plot_counts -o counts.csv",
    "report",
):
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as end:
        assert not end.code, command
"""


def test_the_catalogue_lists_every_folder():
    folders = {path.parent for field in FIELDS for path in (analytics.FOLDER / field).glob("*/*.py")}
    assert folders == set(map(folder_of, CATALOGUE))


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_declaration_agrees_with_its_folder(name):
    declared, tables = declaration_of(name), import_part(name, "tables").TABLES
    assert declared.has_plots == (folder_of(name) / "plots.py").exists()
    assert callable(import_part(name, "text").summary) and callable(import_part(name, "text").methods)
    assert {MADE_BY[table] for table in tables} == {name}
    assert declared.needs and {*declared.needs, *(declared.default_study_needs or ())} <= KINDS.keys()
    guide = declared.guide
    assert guide.heading and guide.reading.endswith(".") and len(guide.reading.split()) > 10
    named = {*guide.open_tables, *guide.hidden_tables, *guide.titles, *guide.pairs, *guide.sheets}
    assert named <= tables.keys() and guide.scan_table in (None, *tables)
    for table, order in guide.orders.items():
        assert order.column in [column.name for column in columns_of(tables[table])]


def test_a_change_in_any_table_or_view_renews_the_catalog():
    modules = {base.__module__ for row in RESULTS.values() for base in row.__mro__ if base is not object}
    sources = {Path(sys.modules[module].__file__) for module in modules}
    assert sources | set(analytics.FOLDER.parent.rglob("*.sql")) <= set(definition_files())


def test_a_query_imports_no_analysis(wh):
    code = (
        "import sys, warehouse.cli.main, warehouse.cli.output, warehouse.commands.sql\n"
        "warehouse.Warehouse().sql('select 1')\n"
        "print([name for name in sys.modules if name.startswith('warehouse.analytics.')])"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=wh.path, env=environment).strip() == b"[]"
    )


def test_the_manuals_example_adds_an_analysis(wh, tmp_path):
    wh.load(write(tmp_path / "plots.csv", "accession,rep,yield\nA,1,4\nA,2,5\nB,1,7\nB,2,\n"))
    package = shutil.copytree(ROOT / "warehouse", tmp_path / "site/warehouse")
    files = {block.file: block.code for block in read(ROOT / "docs/development.md").blocks if block.file}
    catalogue, start = package / "analytics/__init__.py", "CATALOGUE = {\n"
    write(catalogue, catalogue.read_text("utf-8").replace(start, start + files.pop("catalogue")))
    folder = package / "analytics/trials/counts"
    folder.mkdir()
    for name, code in files.items():
        write(folder / name, code)

    environment = os.environ | {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", USE_THE_NEW_ANALYSIS]
    done = subprocess.run(command, cwd=wh.path, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Count the plots" in done.stdout.partition("Trials:")[2].partition("\n\n")[0]
    assert "warehouse run counts --trait yield --min-plots 4" in done.stdout
    counts = pl.read_csv(wh.path / "counts.csv").select("trait", "accession", "n_plots", "is_enough")
    assert sorted(counts.rows()) == [("yield", "A", 2, True), ("yield", "B", 1, False)]
    trials = (wh.path / "report.html").read_text("utf-8").partition('<section id="trials">')[2]
    assert 'id="analysis-counts"' in trials.partition("</section>")[0]
