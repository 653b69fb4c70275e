"""A run stores the screened plot values, and no query can tell."""

import os
import re

import pytest

from tests.commands.programme import small_trial
from warehouse.errors import StoreError
from warehouse.queries import read_views
from warehouse.store.manifest import read_manifest
from warehouse.store.materialized import GRACE_SECONDS, PLOT_TABLES
from warehouse.store.plot_variables import SOURCES
from warehouse.store.screening import SCREENED, SCREENED_VIEW

VALUES = "select * replace (list_sort(load_ids) as load_ids) from plot_values order by plot_id, trait"


def stored_file(wh):
    file = read_manifest(wh.path).materialized.get(SCREENED)
    return file and wh.path / file.path


@pytest.fixture(scope="module")
def analysed(new_warehouse):
    wh = new_warehouse()
    wh.load(small_trial(wh.path, "T1"))
    wh.computed = wh.sql(VALUES)
    wh.run("describe", plots=False)
    return wh


def tables_behind(*names):
    views, waiting, tables = {view.name: view for view in read_views()}, list(names), set()
    while waiting:
        view = views[waiting.pop()]
        waiting += view.reads
        tables |= set(re.findall(r"\b(?:stored|main)\.\w+\b(?!\()", view.sql)) - views.keys()
    return {table.removeprefix("stored.") for table in tables}


def test_the_view_reads_only_tables_whose_change_drops_its_file():
    assert {"observations"} < tables_behind(SCREENED_VIEW) <= PLOT_TABLES


def test_formulas_read_only_tables_whose_change_computes_them_again():
    named = [source.view for source in SOURCES.values()] + [
        query.split(" from ")[1].split()[0] for query in SOURCES
    ]
    views = {"plots", "trials", "suspect_values", "trait_dictionary", *named}
    assert {"passport_values"} < tables_behind(*(f"main.{view}" for view in views)) <= PLOT_TABLES


def test_a_change_of_other_data_keeps_the_file(analysed, copy_of):
    wh = copy_of(analysed)
    before = stored_file(wh)
    wh.save_list("best", ["A1", "A2"])
    assert stored_file(wh) == before


def test_the_file_holds_the_rows_of_the_query(analysed):
    assert stored_file(analysed).exists()
    assert analysed.sql(VALUES).equals(analysed.computed)


def test_new_data_drops_the_file_and_a_later_run_deletes_it(analysed, copy_of):
    wh = copy_of(analysed)
    old = stored_file(wh)
    wh.load(small_trial(wh.path, "Trial2"))
    assert stored_file(wh) is None and old.exists()  # a client may still read it
    assert len(wh.sql(VALUES)) == 32
    os.utime(old, (0, old.stat().st_mtime - GRACE_SECONDS - 1))
    wh.run("describe", plots=False)
    assert stored_file(wh).exists() and not old.exists()
    assert len(wh.sql(VALUES)) == 32


def test_a_damaged_file_loses_no_data(analysed, copy_of):
    wh = copy_of(analysed)
    stored_file(wh).write_bytes(b"damaged")
    with pytest.raises(StoreError, match="warehouse refresh"):
        wh.sql(VALUES)
    wh.refresh()
    assert wh.sql(VALUES).equals(analysed.computed)
