import duckdb
import pytest

from tests.store.small import column, fill, trial
from tests.support import ON_WINDOWS, folder_state, peer, write
from warehouse import DataError, Listener
from warehouse.commands import browsing
from warehouse.store.manifest import read_manifest

ODD_NAME = "odd name'" if ON_WINDOWS else "odd \"name'"  # Windows allows no double quote
GOOD = {
    "a_tallest": "\ufeff-- The tallest\n-- one.\n\n-- Not this.\nfrom z_tall order by 2 desc limit 1; --",
    "z_tall": "/* It's tall. */ select accession, value from observations where value > 1",
    "created": "-- é\nCREATE OR REPLACE VIEW other (n) AS (select count(*) as m from plots);",
    ODD_NAME: "select 1 as one",
    "plots": "from plots where accession = 'a'",
    "both": "select (select count(*) from plots) as all_plots, (select count(*) from own.plots) as mine",
    "duckdb_views": "select 1 as one",
    "newer": "select * rename (value as height) from z_tall",
}
BROKEN = {
    "typo": ("select nope from plots", "nope"),
    "user": ("from typo", "uses views/typo.sql, which fails"),
    "loop": ("from loop", "uses itself"),
    "empty": ("-- later", "empty"),
    "two": ("select 1; select 2", "one SELECT"),
    "writes": ("with a as (copy (select 1) to 'written.csv') select 1", "COPY is not allowed"),
    "drops": ("create view drops as select 1; drop view plots", "one SELECT"),
    "wide": ("pivot observations on accession using sum(value)", "must list its values"),
    "latin": ("select 'é'", "UTF-8"),
}


def put(wh, name, sql, encoding="utf-8"):
    (wh.path / "views").mkdir(exist_ok=True)
    (wh.path / "views" / f"{name}.sql").write_text(sql, encoding=encoding)


def published(wh, query):
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as connection:
        return connection.sql(query).fetchall()


@pytest.fixture(scope="module")
def good(new_warehouse):
    wh = new_warehouse()
    for name, sql in GOOD.items():
        put(wh, name, sql)
    return fill(wh)


def test_views_use_each_other_and_never_shadow(good):
    assert good.sql("from a_tallest").rows() == good.sql("from own.a_tallest").rows() == [("c", 3)]
    assert good.sql("from created").to_dicts() == [{"n": 3}]
    assert good.sql('from "both", "{}"'.format(ODD_NAME.replace('"', '""'))).rows() == [(3, 1, 1)]
    assert "view_name" in good.sql("from duckdb_views").columns
    assert "views/" not in good.notes.text


def test_views_are_listed_with_their_comments(good):
    views = browsing.tables(good.path, Listener())
    own = {view.view: view.description for view in views if view.kind == "own"}
    assert len(own) == len(GOOD)
    assert (own["a_tallest"], own["z_tall"], own["own.plots"]) == ("The tallest one.", "It's tall.", "")
    assert ("plots", "built-in") in [view[:2] for view in views]
    assert [c.column for c in browsing.describe(good.path, "Z_tall", Listener())[1]] == ["accession", "value"]


def test_an_old_duckdb_opens_a_catalog_with_newer_syntax(good):
    code = "import duckdb, sys; print(duckdb.connect(sys.argv[1], True).execute('from own.both').fetchall())"
    assert peer("duckdb1/bin/python", "-c", code, good.path / "warehouse.duckdb").strip() == "[(3, 1)]"


def test_changes_show_at_once_and_are_published_by_the_next_write(wh):
    for number in (1, 2):
        put(wh, "mine", f"select {number} as n")
        before = folder_state(wh.path)
        assert column(wh, "from mine") == [number]
        assert folder_state(wh.path) == before
        wh.load()
        assert published(wh, "from mine") == [(number,)]
    (wh.path / "views/mine.sql").rename(wh.path / "views/loads.sql")
    wh.load()
    (wh.path / "views/loads.sql").unlink()
    with pytest.raises(DataError, match="does not exist"):
        wh.sql("from own.loads")
    wh.load()
    assert published(wh, "select view_name from duckdb_views() where view_name in ('mine', 'loads')") == [
        ("loads",),  # in main and in stored
        ("loads",),
    ]


def test_a_broken_view_stops_nothing(wh, monkeypatch):
    monkeypatch.chdir(wh.path)
    for name, (sql, _) in BROKEN.items():
        put(wh, name, sql, "latin-1")
    put(wh, "fine", "select count(*) from plots")
    wh.load(write(wh.path / "t.csv", trial("t", 1, 2)))
    warnings = {line.split()[0]: line for line in wh.notes.of("view_invalid").splitlines()}
    assert len(warnings) == len(BROKEN)
    for name, (_, cause) in BROKEN.items():
        assert cause in warnings[f"views/{name}.sql"]
    commit = read_manifest(wh.path).commit
    wh.load()
    assert read_manifest(wh.path).commit == commit
    assert column(wh, "from fine") == [2]
    for query in ("select count(*) from typo", "select nope from own.typo"):
        with pytest.raises(DataError, match=r"views/typo\.sql"):
            wh.sql(query)
    assert not (wh.path / "written.csv").exists()


def test_a_view_recovers_once_the_file_that_it_reads_is_there(wh):
    put(wh, "chosen", "from read_csv(warehouse_root() || 'chosen.csv')")
    wh.load()
    assert "views/chosen.sql" in wh.notes.text
    write(wh.path / "chosen.csv", "n\n7\n")
    assert column(wh, "from chosen") == [7]
    wh.load()
    (wh.path / "chosen.csv").unlink()
    assert browsing.describe(wh.path, "plots", Listener())[1]
