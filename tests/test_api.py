import datetime

import polars as pl
import pytest

from tests.store.small import VCF, column, trial
from tests.support import folder_state, write
from warehouse import StoreError, UsageError, Warehouse


def results(wh):
    return dict(wh.status().filter(kind="result").select("name", "state").rows())


def test_load_returns_a_row_per_file(wh):
    loaded = wh.load(str(write(wh.path / "g.vcf", VCF)), [write(wh.path / "t.csv", trial("t", 1, 2))])
    assert loaded.drop("summary").rows() == [
        ("g.vcf", "genotypes", "loaded", 1),
        ("t.csv", "phenotypes", "loaded", 2),
    ]
    assert wh.load().schema == loaded.schema


def test_sql_returns_a_frame(wh):
    frame = wh.sql("select ? as a, 2 as a, date '2020-01-02' as d, [1, null] as l", ["it's"])
    assert frame.to_dicts() == [{"a": "it's", "a_1": 2, "d": datetime.date(2020, 1, 2), "l": [1, None]}]
    assert wh.sql("select $x + 1", {"x": 1}).item() == 2
    assert wh.sql("select blup from blups").schema == {"blup": pl.Float64}
    assert wh.status().columns == ["kind", "name", "state", "detail"]


def test_wrong_calls(wh, tmp_path):
    with pytest.raises(StoreError, match=r"no warehouse\.toml"):
        Warehouse(tmp_path)
    for call in (lambda: wh.run("gwaz"), lambda: wh.run("gwas", pc=1), lambda: wh.load("a.csv", colum={})):
        with pytest.raises(UsageError, match="Did you mean"):
            call()


def test_results_are_fresh_until_what_they_read_changes(tmp_path):
    wh = Warehouse.init(tmp_path, example=True)
    assert wh.status()["state"].to_list() == ["new"] * 5
    scan = wh.run("gwas", trait="hcn", plots=False)
    assert scan.equals(wh.sql("from gwas_results order by all"))
    assert results(wh) == {"blup hcn": "fresh", "gwas hcn": "fresh"}

    before = folder_state(wh.path)
    assert wh.run("gwas", trait="hcn", plots=False).equals(scan)
    settings = wh.path / "warehouse.toml"
    write(settings, settings.read_text().replace("min_maf = 0.05", "min_maf = 0.25"))
    assert results(wh) == {"blup hcn": "fresh", "gwas hcn": "stale"}
    assert 0.25 <= column(wh, "select min(maf) from filtered_snps")[0] < 0.26
    assert {name for name, _ in folder_state(wh.path).items() ^ before.items()} == {"warehouse.toml"}

    trials = wh.path / "simulated_trials.csv"
    write(trials, "".join(trials.read_text().splitlines(keepends=True)[:-20]))
    wh.load()
    assert results(wh) == {"blup hcn": "stale", "gwas hcn": "stale"}
    assert wh.run("blup", plots=False, trait="hcn").height == 360
    assert results(wh) == {"blup hcn": "fresh", "gwas hcn": "stale"}


def test_frames_keep_their_columns_when_empty(wh):
    assert wh.check().columns[:2] == ["subject", "problem"]
    assert wh.refresh().columns[:2] == ["result", "outcome"]
    assert "blups" in wh.tables()["view"]
    assert wh.describe("blups")["column"].to_list() == wh.sql("from blups").columns
