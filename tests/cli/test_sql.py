import datetime
import gzip
import io
import json
import os

import polars as pl
import pytest

from tests.store.small import VCF
from tests.support import ON_WINDOWS, folder_state, write

MIXED = (
    "select 1 as a, 2 as a, null as n, 'nan'::double as x, date '2020-01-02' as d, "
    "[0.5, 'inf'::double] as l, 'NaN \"é\",' || chr(10) as t, true as b"
)


def test_table(call):
    done = call("sql", "select accession, value / 3 as third, year, '木' as w from observations order by 1")
    assert (done.status, done.err) == (0, "")
    assert done.out.splitlines() == [
        "accession      third  year  w",
        "---------  ---------  ----  --",
        "a          0.3333333  NULL  木",
        "b          0.6666667  NULL  木",
        "c                  1  NULL  木",
    ]


def test_table_of_every_type(call):
    assert call("sql", MIXED).out.splitlines()[::2] == [
        "a  a  n       x  d           l           t           b",
        '1  2  NULL  nan  2020-01-02  [0.5, inf]  NaN "é",\\n  true',
    ]
    for form in ("table", "csv", "spreadsheet", "json"):
        assert call("sql", "from test_all_types()", "--format", form).status == 0


def test_a_long_table_is_cut_only_on_screen(call, tmp_path):
    done = call("sql", "from range(1001)")
    assert done.out.split()[-1] == "999"
    assert "first 1,000 rows" in done.err
    call("sql", "from range(1001)", "--format", "table", "-o", tmp_path / "all.txt")
    assert (tmp_path / "all.txt").read_text().split()[-1] == "1000"


def test_csv(call):
    expected = 'a,a_1,n,x,d,l,t,b\n1,2,,nan,2020-01-02,"[0.5, inf]","NaN ""é"",\n",true\n'
    assert call("sql", MIXED, "--format", "csv").out == expected


def test_spreadsheet(call):
    query = "select '=1+1' as \"@a\", -1 as b, '-é' as c, '+'::enum('+') as d"
    assert call("sql", query, "--format", "spreadsheet").out == "\ufeff'@a,b,c,d\n'=1+1,-1,'-é,'+\n"


def test_json(call):
    assert json.loads(call("sql", MIXED, "--format", "json").out) == [
        {
            "a": 1,
            "a_1": 2,
            "n": None,
            "x": None,
            "d": "2020-01-02",
            "l": [0.5, None],
            "t": 'NaN "é",\n',
            "b": True,
        }
    ]
    query = 'select range as result, chr(1) || \'\\\' as "a""b" from range(2) order by 1 desc'
    assert json.loads(call("sql", query, "--format", "json").out) == [
        {"result": i, 'a"b': "\x01\\"} for i in (1, 0)
    ]


def test_parquet(call):
    frame = pl.read_parquet(io.BytesIO(call("sql", MIXED, "--format", "parquet").data))
    assert frame.select("a", "a_1", "d", "l").rows() == [
        (1, 2, datetime.date(2020, 1, 2), [0.5, float("inf")])
    ]


@pytest.mark.parametrize(
    ("form", "expected"), [("table", "blup\n----\n"), ("csv", "blup\n"), ("json", "[\n]\n")]
)
def test_empty_result(call, form, expected):
    assert call("sql", "select blup from blups", "--format", form).out == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("pivot observations on accession using sum(value) group by trial;", "t1"),
        ("describe blups", "reliability"),
        ("show tables -- all", "trial_means"),
        ("summarize observations", "null_percentage"),
        ("explain select 42 as answer", "answer"),
    ],
)
@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_statements_other_than_select(call, query, expected, form):
    done = call("sql", "-", "--format", form, stdin=query)
    assert done.status == 0, done.err
    assert expected in done.out
    assert form != "table" or "\\n" not in done.out


def test_output_takes_its_format_from_the_name_and_is_whole(call, tmp_path):
    for ending, read in [("csv", pl.read_csv), ("JSON", pl.read_json), ("parquet", pl.read_parquet)]:
        path = write(tmp_path / f"it's [1].{ending}", "old")
        assert call("sql", "select 7 as a", "-o", path).out == ""
        assert read(io.BytesIO(path.read_bytes())).to_dicts() == [{"a": 7}]
    call("sql", "-", "-o", tmp_path / "a.csv.gz", stdin="\ufeffselect 7 as a")
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == b"a\n7\n"
    before = folder_state(tmp_path)
    assert call("sql", "select error('late') from range(9)", "-o", path).status == 1
    for wrong in (tmp_path / "a.docx", tmp_path / "absent/a.csv", tmp_path):
        assert call("sql", "select 1", "-o", wrong).status == 2
    assert folder_state(tmp_path) == before


def test_output_spares_warehouses_and_sources(call, new_warehouse, wh):
    own = new_warehouse('[[sources]]\npath = "listed.csv"')
    root = own.path
    own.load(write(root / "g.vcf", VCF), sample_map=write(root / "map.csv", "sample,accession\na:1,a\n"))
    write(root / "listed.csv", "not loaded yet")
    links = [] if ON_WINDOWS else ["link/new.csv"]  # Windows lets only administrators make one
    if links:
        (root / "link").symlink_to(root / "store")
    os.link(root / "g.vcf", root / "hard.csv")
    before = folder_state(root), folder_state(wh.path)
    names = "store/manifest.json warehouse.toml warehouse.duckdb warehouse.duckdb.wal"
    names += " g.vcf hard.csv map.csv listed.csv"
    for path in [*(root / name for name in names.split() + links), wh.path / "store/manifest.json"]:
        done = call("sql", "-C", root, "select 1", "--format", "csv", "-o", path)
        assert (done.status, "elsewhere" in done.err) == (2, True), path
    assert (folder_state(root), folder_state(wh.path)) == before


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("selec 1", "syntax error"),
        ("from blup", "blups"),
        ("select accession::int from accessions", "Could not convert"),
        ("select ?", "parameter"),
        ("from 'absent.csv'", "absent.csv"),
    ],
)
def test_sql_errors(call, query, message):
    done = call("sql", query)
    assert (done.status, done.out) == (1, "")
    assert message in done.err
