"""A DuckDB instance that is used again holds nothing of its earlier use."""

import os

import duckdb
import pytest

from warehouse.store.instances import DATABASE, borrowed

SETTINGS = {"threads": "2", "memory_limit": "1GB"}
ATTEMPTS = 30  # DuckDB now and then frees its memory late, and that instance is rightly not used again


def identity(connection):
    return connection.sql("select current_setting('temp_directory')").fetchall()


def borrow():
    with borrowed(SETTINGS) as connection:
        return identity(connection)


def test_an_instance_is_used_again_only_when_it_is_idle_and_has_the_same_settings():
    assert any(borrow() == borrow() for _ in range(ATTEMPTS))
    with borrowed(SETTINGS) as connection, borrowed(SETTINGS) as other:
        first = identity(connection)
        assert first != identity(other)
        assert connection.sql("select current_setting('memory_limit')").fetchall() == [("953.6 MiB",)]
    with borrowed(SETTINGS | {"threads": "1"}) as connection:
        assert identity(connection) != first


def test_nothing_remains_of_an_earlier_use(tmp_path_factory):
    assert any(check_second_use(tmp_path_factory.mktemp("use")) for _ in range(ATTEMPTS))


def check_second_use(tmp_path):
    """Return whether the second borrower got the instance of the first."""
    path = tmp_path / "rows.parquet"
    duckdb.sql("select 1 as n").write_parquet(str(path))
    with borrowed(SETTINGS) as connection:
        first = identity(connection)
        connection.execute(f"attach '{tmp_path / 'catalog.duckdb'}' as {DATABASE}; set variable v = 1")
        connection.execute(f"create temp table t as from '{path}' where n = 1")
    # The same inode, size and time would make a cached footer look valid.
    before = path.stat()
    duckdb.sql("select 2 as n").write_parquet(str(tmp_path / "other.parquet"))
    path.write_bytes((tmp_path / "other.parquet").read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    duckdb.connect(tmp_path / "catalog.duckdb").close()  # It is not held open.
    with borrowed(SETTINGS) as connection:
        is_same = identity(connection) == first
        assert connection.sql("select getvariable('v'), count(*) from duckdb_tables()").fetchall() == [
            (None, 0)
        ]
        assert not connection.sql("from duckdb_logs() where message like '%rows.parquet%'").fetchall()
        assert connection.sql(f"from '{path}' where n = 2").fetchall() == [(2,)]
        with pytest.raises(duckdb.InvalidInputException, match="locked"):
            connection.execute("set threads = 1")
    return is_same


def test_an_instance_that_still_holds_rows_is_not_used_again():
    with borrowed(SETTINGS) as connection:
        first = identity(connection)
        connection.execute("create table t as from range(5000)")
    with borrowed(SETTINGS) as connection:
        assert identity(connection) != first
