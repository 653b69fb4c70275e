"""Pieces of SQL that choose stored rows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from warehouse.store.catalog import Connection, literal

CURRENT = "anti join stored.hidden_loads on load_id = hidden_load_id"


def one_of(column: str, values: Iterable[object], kind: str = "varchar") -> str:
    """Return a condition in SQL. One long text binds far quicker than a list of parameters."""
    texts = [str(value) for value in values if value is not None]
    if not texts:
        return "false"
    if len(texts) < 5:
        return f"{column} in ({', '.join(f'{literal(text)}::{kind}' for text in texts)})"
    separator = "\n" if kind != "varchar" else "\x1f"
    return (
        f"{column} in (select unnest(string_split({literal(separator.join(texts))}, '{separator}'))::{kind})"
    )


@contextmanager
def temporary(connection: Connection, name: str, query: str) -> Iterator[None]:
    """Hold the result of a query in a table, which is no part of the catalog."""
    connection.execute(f"create or replace temp table {name} as {query}")
    yield
    connection.execute(f"drop table {name}")


@contextmanager
def registered(connection: Connection, name: str, rows: Any) -> Iterator[None]:
    """Let queries read a polars frame as a table. Only its Arrow stream is shown, which spares pyarrow."""
    connection.register("_stream", SimpleNamespace(__arrow_c_stream__=rows.__arrow_c_stream__))
    with temporary(connection, name, "from _stream"):
        connection.unregister("_stream")
        yield
