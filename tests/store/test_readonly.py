import pytest

from tests.store.small import fill
from tests.support import folder_state
from warehouse import DataError, UsageError


@pytest.fixture(scope="module")
def wh(new_warehouse):
    return fill(new_warehouse())


@pytest.mark.parametrize(
    "query",
    [
        "copy (select 1) to 't1.csv'",
        "copy (select 1) to 't1.csv' (use_tmp_file false)",
        "export database 'exported'",
        "explain analyze copy (select 1) to 't1.csv'",
        "explain (analyze, format json) copy (select 1) to 't1.csv'",
        "with a as (copy (select 1) to 't1.csv') select 1",
        "with é as (/* é */ CoPy (select 'é') to 't1.csv') select 1",
        "select 1; copy (select 1) to 't1.csv'",
        "from query('with a as (copy (select 1) to ''t1.csv'') select 1')",
        "from \"QUERY\" /* */ ('with a as (copy (select 1) to ''t1.csv'') select 1')",
        "set profiling_output = 't1.csv'",
        "pragma enable_profiling",
        "from enable_profiling(save_location = 'profile.json', format = 'json')",
        "from enable_logging(storage = 'file', storage_path = 'logs')",
        "attach 'new.duckdb'",
        "drop view observations",
        "create table t as pivot observations on trait using sum(value)",
    ],
)
def test_a_query_cannot_change_a_file(wh, monkeypatch, query):
    monkeypatch.chdir(wh.path)
    before = folder_state(wh.path)
    with pytest.raises(DataError, match="only reads"):
        wh.sql(query)
    assert folder_state(wh.path) == before


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("select 1;", [(1,)]),
        ("\ufeff-- copy\n/* drop */ (select 1); -- done", [(1,)]),
        ("select 'copy é' as \"copy\", $$query($$ as écopy, 1 as copyé", [("copy é", "query(", 1)]),
        ("values (1, 2)", [(1, 2)]),
        ("pivot observations on accession using sum(value) group by trial", [("t1", 1, 2, 3)]),
        ("select column_name from (describe accessions) limit 1", [("accession",)]),
        ("select max from (summarize observations) where column_name = 'value'", [("3.0",)]),
    ],
)
def test_queries_of_every_form_run(wh, query, rows):
    assert wh.sql(query).rows() == rows


@pytest.mark.parametrize("query", ["explain", "explain analyze", "explain (format json)"])
def test_plans_can_be_seen(wh, query):
    assert wh.sql(f"{query} from loads").columns == ["explain_key", "explain_value"]


@pytest.mark.parametrize("query", ["", " ; ", "-- nothing", "select '\udce9'"])
def test_no_query_is_a_wrong_call(wh, query):
    with pytest.raises(UsageError):
        wh.sql(query)
