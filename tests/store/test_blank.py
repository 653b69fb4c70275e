import duckdb

from warehouse.store import blank, catalog


def test_the_cached_catalog_is_reused_unless_it_is_damaged(tmp_path, monkeypatch):
    defined = []

    def define(connection):
        defined.append(connection.execute("create view marker as select 7"))

    monkeypatch.setattr(catalog, "define_all", define)
    monkeypatch.setattr(blank.wide_views, "define", lambda connection: None)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")

    def builds(name):
        blank.write_blank_catalog(tmp_path / name)
        with duckdb.connect(tmp_path / name) as connection:
            assert connection.sql("from marker").fetchall() == [(7,)]
        return len(defined)

    assert (builds("a.duckdb"), builds("b.duckdb")) == (1, 1)
    (copy,) = (tmp_path / "cache").iterdir()
    copy.write_bytes(copy.read_bytes()[:-100])
    assert (builds("c.duckdb"), builds("d.duckdb")) == (2, 2)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: copy / "no folder")
    assert builds("e.duckdb") == 3
