"""Made-up warehouses of formats 2 and 3, with every kind of decision and result. Never make them again."""

import json
import shutil
from pathlib import Path

import duckdb

from warehouse import Warehouse
from warehouse.store.catalog import identifier, select_rows
from warehouse.store.manifest import StoredFile


def opened_whole(archive, tmp_path):
    """Return the warehouse, once every view is seen to keep its columns and rows."""
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path)
    old = Warehouse(tmp_path)
    old.load()  # stores this release's views
    with duckdb.connect(tmp_path / "warehouse.duckdb", read_only=True) as client:
        for view, (columns, n_rows) in json.loads((tmp_path / "views.json").read_text()).items():
            query = f"select {', '.join(map(identifier, columns))} from {view}"
            assert len(client.execute(query).fetchall()) == n_rows, view
    return old


def test_decisions_and_results_of_trials_and_diversity_are_kept(tmp_path):
    old = opened_whole("format-2.zip", tmp_path)
    assert old.sql("select max(value) from observations").item() < 100  # the load with 999 was undone
    assert old.sql("select accession from accession_lists where list = 'first' order by 1").rows() == [
        ("A000",),
        ("A001",),
    ]
    old.undo("both")
    assert old.sql("select dataset from datasets order by 1").rows() == [("a",), ("b",)]


def test_genes_annotations_and_results_that_follow_a_scan_are_kept(tmp_path):
    old = opened_whole("format-2-genes.zip", tmp_path)
    order = "select marker, sequence from kasp_order order by marker"
    stored = old.sql(order)
    old.run(
        "kasp", variant=stored["marker"].to_list(), dataset="panel", force=True, plots=False
    )  # reads the packed genome
    assert len(stored) and old.sql(order).equals(stored)


def test_phase_derived_traits_and_decisions_of_format_3_are_kept(tmp_path):
    old = opened_whole("format-3.zip", tmp_path)
    assert old.sql("select count(*) from stored.phases").item() > 0
    assert "dry_yield" in old.sql("select trait from plot_values")["trait"]
    assert "advance" in old.sql("select decision from advancement")["decision"]


def test_a_column_that_an_older_format_lacks_is_null(tmp_path):
    old, new = tmp_path / "old.parquet", tmp_path / "new.parquet"
    duckdb.sql("select 1::bigint as replaced_load_id").write_parquet(str(old))
    duckdb.sql("select 2::bigint as replaced_load_id, 3::bigint as by_load_id").write_parquet(str(new))
    files = (StoredFile(str(old), 0, "", format=2), StoredFile(str(new), 0, ""))
    assert duckdb.sql(select_rows("replacements", files)).fetchall() == [(1, None), (2, 3)]
    assert duckdb.sql(select_rows("replacements", files[:1])).fetchall() == [(1, None)]
