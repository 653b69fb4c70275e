"""Joins to `genotype_calls` choose their rows before the calls are unpacked, and give the same result."""

import json
import re
import sys
from collections import Counter

import duckdb
import pytest

from benchmarks.queries import explained, most_rows, read_queries
from tests.queries.panel import DOSAGES
from tests.support import peer
from warehouse import DataError
from warehouse.execution.progress import Listener
from warehouse.queries import read_views
from warehouse.store import readonly
from warehouse.store.call_joins.statements import quicker_form
from warehouse.store.project import read_project
from warehouse.store.session import reading

# Prints the planner's estimate of the rows of each view that is named.
ESTIMATES = """
import duckdb, json, sys
client = duckdb.connect(sys.argv[1], read_only=True)
def estimate(step):
    return int(step["extra_info"].get("Estimated Cardinality") or estimate(step["children"][-1]))
plans = [client.execute(f"explain (format json) from {view}").fetchall()[0][1] for view in sys.argv[2:]]
print(json.dumps([estimate(json.loads(plan)[0]) for plan in plans]))
"""


@pytest.fixture(scope="module")
def client(scanned_panel):
    with duckdb.connect(scanned_panel.path / "warehouse.duckdb", read_only=True) as connection:
        connection.execute(
            "create temp table snps as "
            "from (values ('m1', 1), ('m1', 2), ('m7', 1), ('x', 3), (null, 4)) t(variant, n);"
            "create temp table lines as from (values ('A001', 1), ('A002', null), ('x', 2)) t(accession, k)"
        )
        yield connection


def quicker(client, query):
    return quicker_form(client, query, readonly.tokens(query))


def most_rows_in_shell(client, query):
    return most_rows(client.execute(quicker(client, explained(query))).fetchall())


def test_no_query_of_the_benchmark_unpacks_a_tenth_of_the_calls(client):
    rows = {name: most_rows_in_shell(client, query) for name, query in read_queries().items()}
    assert len(rows) == 40
    assert {name: n for name, n in rows.items() if not 0 < n < DOSAGES.size / 10} == {}


@pytest.mark.parametrize(
    ("rest", "is_rewritten"),
    [
        (
            "genotype_calls g join snps using (variant) join lines l on l.accession = g.accession and k = n",
            True,
        ),
        (
            "snps left join genotype_calls g on g.variant = snps.variant and pos < 60000 where g.pos is null",
            True,
        ),
        ("genotype_calls g right join lines using (accession) where coalesce(chrom, '15') = '15'", True),
        ("snps anti join genotype_calls g on g.variant = snps.variant and n = 1", True),
        ("genotype_calls join snps using (variant) left join lines using (accession) where k is null", True),
        ("genotype_calls left join lines using (accession) where accession = 'A005'", False),
        ("genotype_calls g, snps s where g.sample = 'A001' and (g.variant = s.variant or dosage = n)", False),
        ("genotype_calls where accession not in (select accession from lines) and pos = 5000", True),
        ("genotype_calls where variant not in (select variant from snps)", True),
        ("snps left join genotype_calls using (variant) where pos = (select 55000)", True),
        (
            "(with _variants as (select 'A001') from genotype_calls where accession in (from _variants))",
            False,
        ),
        ("genotype_calls full join lines using (accession) where pos = 5000 or k = 2", False),
        ("(with snps as (select 'm3' as variant) from genotype_calls join snps using (variant))", True),
        (
            "(with genotype_calls as (select 'm1' as variant) from genotype_calls join snps using (variant))",
            False,
        ),
        (
            "snps s where exists (from genotype_calls natural join lines where variant = s.variant)",
            True,
        ),
    ],
)
def test_a_rewritten_query_gives_the_same_rows(client, rest, is_rewritten):
    query = f"select * from {rest}"
    rewritten = quicker(client, query)
    assert (rewritten != query) == is_rewritten
    before, after = client.sql(query), client.sql(rewritten)
    assert after.columns == before.columns
    assert Counter(after.fetchall()) == Counter(before.fetchall())


def test_a_sample_name_may_mean_another_accession_in_another_dataset():
    with duckdb.connect() as connection:
        connection.execute(
            "create schema stored;"
            "create table stored.variants as select 1 as variant_id;"
            "create table stored.named_samples as "
            "from (values ('old', 'S1', 'A'), ('new', 'S1', 'B')) t(dataset, sample, accession);"
            "create macro stored.unpack_calls(v, s) as table from query_table(v), query_table(s);"
            "create view genotype_calls as from stored.variants, stored.named_samples"
        )
        query = "select dataset, accession from genotype_calls where accession in (select 'A')"
        assert quicker(connection, query) != query
        assert connection.sql(quicker(connection, query)).fetchall() == [("old", "A")]


@pytest.mark.parametrize(
    "rest",
    [
        "where exists (select 1 where calls.pos > 0 and random() < 0.5)",
        "where 1 = (select n from snps where n < calls.pos order by random() limit 1)",
        "where exists (select 1 from (from snps where n < calls.pos) using sample 50%)",
        "join snps using (variant) where coin(pos)",
        "join snps using (variant) where pos.coin()",
        'where exists (from "some snps" s where s.variant = calls.variant)',
        "where exists (from query_table('sampled') s where s.variant = calls.variant)",
    ],
)
def test_a_query_that_draws_at_random_runs_as_written(client, rest):
    client.execute(
        "create or replace temp macro draw() as RANDOM();"
        "create or replace temp macro coin(x) as draw() < 0.5;"
        'create or replace temp view "some snps" as from snps where coin(n);'
        "create or replace temp view sampled as from snps using sample 2"
    )
    query = f"from genotype_calls as calls {rest}"
    assert quicker(client, query) == query


def test_users_views_are_looked_through(scanned_panel, copy_of):
    wh = copy_of(scanned_panel)
    (wh.path / "views").mkdir(exist_ok=True)
    (wh.path / "views/plain.sql").write_text("select 'A001' as accession")
    (wh.path / "views/genes.sql").write_text("from plain where random() < 2")
    (wh.path / "views/nested.sql").write_text("from own.genes")
    with reading(read_project(wh.path), Listener()) as connection:
        for view, is_rewritten in {"plain": True, "nested": False}.items():
            query = f"select random() from genotype_calls join {view} using (accession) order by random()"
            assert (quicker(connection, query) != query) == is_rewritten


def test_no_built_in_view_draws_at_random(client):
    query = "select distinct function_name from duckdb_functions() where stability = 'VOLATILE'"
    volatile = {name for (name,) in client.execute(query).fetchall()} - {"error"}
    text = " ".join(view.sql for view in read_views()).lower()
    assert not volatile & set(re.findall(r"(\w+)\(", text))
    assert not re.search("tablesample|using sample", text)


def test_a_part_of_a_pivot_does_not_take_a_cte_for_a_view(client):
    query = (
        "with gwas_leads as (select 'm3' as variant) "
        "pivot (from genotype_calls join gwas_leads using (variant)) on variant using max(dosage)"
    )
    assert quicker(client, query) == query


def test_a_random_choice_is_made_once(scanned_panel):
    counts = scanned_panel.sql(
        "select count(distinct variant), count(distinct accession), count(*) from genotype_calls "
        "join (select variant from variants order by random() limit ?) using (variant) "
        "where accession in (select accession from samples order by random() limit ?)",
        [5, 3],
    )
    assert counts.row(0) == (5, 3, 15)


def test_the_shell_rewrites_queries_and_still_reports_errors(scanned_panel):
    query = "select {} from genotype_calls join gwas_leads using (variant)"
    plan = scanned_panel.sql(explained(query.format("dosage"))).rows()
    assert most_rows(plan) < DOSAGES.size / 10
    with pytest.raises(DataError, match="dosge"):
        scanned_panel.sql(query.format("dosge"))


def test_a_client_chooses_variants_before_it_unpacks(client):
    names = [
        "by id",
        "by name",
        "by dataset and name",
        "by position",
        "with every column",
        "by IN",
        "by EXISTS",
    ]
    names = [f"leads {name}" for name in names] + [
        "significant SNPs",
        "the calls of a gene",
        "leads by country",
        "a list at the leads",
    ]
    rows = {name: most_rows(client.execute(explained(read_queries()[name])).fetchall()) for name in names}
    assert {name: n for name, n in rows.items() if n > DOSAGES.size / 10} == {}


@pytest.mark.parametrize("python", [sys.executable, "duckdb1/bin/python"], ids=["current", "1.1"])
def test_the_planner_knows_about_how_many_rows_the_genotypes_have(scanned_panel, python):
    n_snps, n_samples = DOSAGES.shape
    rows = {"genotype_calls": DOSAGES.size, "variants": n_snps, "snp_qc": n_snps, "samples": n_samples}
    estimates = json.loads(peer(python, "-c", ESTIMATES, scanned_panel.path / "warehouse.duckdb", *rows))
    for (view, n), estimate in zip(rows.items(), estimates, strict=True):
        assert n / 10 < estimate < n * 10, view
