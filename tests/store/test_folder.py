"""The stored format: its views, other clients, moving, and damage."""

import dataclasses
import json
import shutil
import subprocess
import sys

import duckdb
import pytest

from tests.store.small import CALLS, DOSAGES, VCF, column, fill, heights, trial
from tests.support import folder_state, not_on_windows, peer, vcf_text, write
from warehouse import StoreError, Warehouse
from warehouse.schema import FORMAT_VERSION
from warehouse.store.manifest import catalog_path, read_manifest, write_manifest

PROMISED = {
    "accessions": "accession",
    "samples": "dataset sample accession call_rate",
    "variants": "dataset variant chrom pos ref alt maf call_rate",
    "filtered_snps": "dataset variant chrom pos ref alt maf call_rate",
    "genotype_calls": "dataset variant sample accession dosage",
    "observations": "trial year location rep block plot accession trait value",
    "trial_means": "trial trait accession n_observations mean_value",
    "blups": "name trait accession blup pev reliability deregressed",
    "blues": "name trait environment accession blue se",
    "variance_components": "name trait term variance se",
    "gwas_results": "name trait variant chrom pos effect_allele effect se p_value neg_log10_p",
    "distances": "name metric accession_1 accession_2 distance",
    "ld_pairs": "name variant_1 variant_2 distance r2",
}
# Prints the row count and a digest of genotype_calls, or else of each other view.
EVERY_VIEW = """
import duckdb, hashlib, json, sys
client = duckdb.connect(sys.argv[1], read_only=True)
views = client.execute("select schema_name, view_name from duckdb_views() where not internal").fetchall()
def plain(value):  # The screening views gather records into lists, in no defined order.
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return sorted(repr(plain(record)) for record in value)
    return f"{value:.6g}" if isinstance(value, float) else value
found = {}
for schema, view in views:
    if (view == "genotype_calls") != (sys.argv[2] == "calls"):
        continue
    rows = client.execute(f"from {schema}.{view}").fetchall()
    rows = sorted(repr(list(map(plain, row))) for row in rows)
    found[f"{schema}.{view}"] = [len(rows), hashlib.sha256(repr(rows).encode()).hexdigest()]
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def filled(new_warehouse):
    return fill(new_warehouse())


def edit_manifest(wh, change):
    path = wh.path / "store/manifest.json"
    write(path, json.dumps(change(json.loads(path.read_text()))))


def test_the_promised_views_exist_empty(wh):
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as client:
        for view, columns in PROMISED.items():
            assert set(columns.split()) <= set(client.table(view).columns), view
            assert client.table(view).fetchall() == []


PUBLIC = "not internal and schema_name != 'stored'"


def test_every_public_view_and_column_has_a_comment(wh, filled):
    for warehouse in (wh, filled):
        comments = warehouse.sql(
            f"select view_name, comment from duckdb_views() where {PUBLIC} union all "
            f"select table_name || '.' || column_name, comment from duckdb_columns() where {PUBLIC}"
        ).rows()
        assert len(comments) > 300
        assert [name for name, comment in comments if not comment] == []


def test_columns_have_the_same_types_with_and_without_data(wh, filled):
    query = "select schema_name, table_name, column_name, data_type from duckdb_columns() order by all"
    assert wh.sql(query).rows() == filled.sql(query).rows()


def read_by_both(wh, views):
    """Move the warehouse, and return what DuckDB 1.1 and this version read in it."""
    catalog = wh.path.rename(wh.path.with_name(f"it's [1] {wh.path.name}")) / "warehouse.duckdb"
    old = peer("duckdb1/bin/python", "-c", EVERY_VIEW, catalog, views)
    new = subprocess.check_output([sys.executable, "-c", EVERY_VIEW, catalog, views])
    return json.loads(old), json.loads(new)


def test_duckdb_1_reads_the_views_alike(tmp_path):
    wh = Warehouse.init(tmp_path / "example", example=True)
    wh.run("gwas", trait="hcn", plots=False)
    old, new = read_by_both(wh, "others")
    assert old == new
    assert old["main.blups"][0] == 360


def test_duckdb_1_reads_genotype_calls_alike(wh):
    records = [["0/0:300:99:0.1", "0/1:2:3:1.25"], ["0/1/1/1:.:.:3", "./.:0:0:."]]
    records.append([f"{'/'.join('1' * 16)}:7:200:16", "1|0:65000:1:1"])
    wh.load(write(wh.path / "g.vcf", vcf_text(["a", "b"], records, "GT:DP:GQ:DS")))
    assert wh.sql(
        "select dosage, ploidy, dp, gq, ds from genotype_calls order by variant, sample"
    ).rows() == [
        (0, 2, 300, 99, 0.1),
        (1, 2, 2, 3, 1.25),
        (3, 4, None, None, 3),
        (None, None, 0, 0, None),
        (16, 16, 7, 200, 16),
        (1, 2, 65000, 1, 1),
    ]
    wh.load(write(wh.path / "phased.vcf", vcf_text(["a", "b"], [["0|1|1|0:70000", "0/1:."]], "GT:PS")))
    old, new = read_by_both(wh, "calls")
    assert old == new


@pytest.mark.parametrize(
    "name",
    [
        "Zoë's 木薯 data/year=2020",
        "w[1]",
        *(pytest.param(name, marks=not_on_windows("the name is not allowed")) for name in ('"w"', "w*")),
    ],
)
def test_a_copy_reads_its_own_files(filled, copy_of, tmp_path, monkeypatch, name):
    decoy = copy_of(filled, "w1")  # the other names match it, if taken for wildcards
    decoy.load(write(decoy.path / "t2.csv", trial("t2", 8, 9)))
    wh = copy_of(filled, name)
    wh.load(write(wh.path / "t2.csv", trial("t2", 4, 5)), write(wh.path / "h.vcf", VCF.replace("m1", "m0")))
    assert heights(wh) == [1, 2, 3, 4, 5]
    assert heights(filled) == [1, 2, 3]
    for folder, path in [(decoy.path, wh.path / "warehouse.duckdb"), (wh.path, "warehouse.duckdb")]:
        monkeypatch.chdir(folder)
        with duckdb.connect(path, read_only=True) as client:
            assert client.execute("select sum(value), count(year) from observations").fetchall() == [(15, 0)]
            assert client.execute("select count(*) from stored.observations").fetchall() == [(5,)]


def test_a_moved_warehouse_needs_no_write(new_warehouse, tmp_path):
    wh = Warehouse(shutil.move(fill(new_warehouse()).path, tmp_path / "moved"))
    before = folder_state(wh.path)
    assert column(wh, CALLS) == DOSAGES
    with duckdb.connect() as client:
        client.execute(f"attach '{wh.path}/warehouse.duckdb' as w (read_only); use w")
        client.execute(f"set variable warehouse_root = '{wh.path}/'")
        assert [dosage for (dosage,) in client.execute(CALLS).fetchall()] == DOSAGES
    assert wh.load(wh.path / "g.vcf", wh.path / "t1.csv")["outcome"].to_list() == ["unchanged"] * 2
    assert folder_state(wh.path) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: {"format": 99}, f"is in format 99, and this release reads up to {FORMAT_VERSION}"),
        (lambda m: m | {"filters": {"min_qual": 3}}, "filter min_qual, which this release lacks"),
        (lambda m: {"format": 1, "tables": {}}, "is damaged .it lacks 'commit'"),
        (lambda m: m | {"tables": []}, "is damaged"),
        (lambda m: m | {"commit": "2"}, "is damaged"),
        (lambda m: None, "is damaged"),
        ("cut", "is damaged"),
        ("remove", "manifest.json is missing"),
    ],
)
def test_a_bad_manifest_stops_readers_and_writers(filled, copy_of, change, message):
    wh = copy_of(filled)
    if change == "cut":
        write(wh.path / "store/manifest.json", '{"format": 1, "com')
    elif change == "remove":
        (wh.path / "store/manifest.json").unlink()
    else:
        edit_manifest(wh, change)
    before = folder_state(wh.path)
    for action in (wh.load, wh.status, lambda: heights(wh)):
        with pytest.raises(StoreError, match=message):
            action()
    assert folder_state(wh.path) == before


@pytest.mark.parametrize("kept_bytes", [None, 40])
def test_a_lost_parquet_file_is_named(filled, copy_of, kept_bytes):
    wh = copy_of(filled)
    (path,) = wh.path.glob("store/*/*-observations.parquet")
    if kept_bytes:
        path.write_bytes(path.read_bytes()[:kept_bytes])
    else:
        path.unlink()
    for action in (wh.load, wh.status, lambda: heights(wh)):
        with pytest.raises(StoreError, match=f"{path.name} is {'damaged' if kept_bytes else 'missing'}"):
            action()
    assert column(wh, CALLS) == DOSAGES  # the rest can still be saved


def test_an_overwritten_parquet_file_is_named(filled, copy_of):
    wh = copy_of(filled)
    (path,) = wh.path.glob("store/*/*-observations.parquet")
    path.write_bytes(bytes(path.stat().st_size))
    for action in (wh.status, lambda: heights(wh)):
        with pytest.raises(StoreError, match=f"{path.name} is damaged"):
            action()


@pytest.mark.parametrize("fault", ["other definitions", "missing", "damaged"])
def test_a_catalog_is_rebuilt(filled, copy_of, fault):
    wh = copy_of(filled)
    path = catalog_path(wh.path, read_manifest(wh.path).commit)
    if fault == "missing":
        path.unlink()
    elif fault == "damaged":
        path.write_bytes(path.read_bytes()[:20000])
    else:
        with duckdb.connect(path) as client:
            client.execute("create or replace view observations as select 0 as value")
        write_manifest(wh.path, dataclasses.replace(read_manifest(wh.path), definitions="older"))
    before = folder_state(wh.path)
    assert heights(wh) == [1, 2, 3]
    assert folder_state(wh.path) == before
    wh.load()
    assert read_manifest(wh.path).commit == 3
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as client:
        assert client.execute("select sum(value) from observations").fetchall() == [(6,)]
