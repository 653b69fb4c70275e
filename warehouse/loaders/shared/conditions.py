"""SQL helpers for selecting stored rows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from warehouse.store.catalog import Connection, literal

CURRENT = "anti join stored.hidden_loads on load_id = hidden_load_id"


def one_of(column: str, values: Iterable[object], kind: str = "varchar") -> str:
    """Return the SQL for `column in values`. One long string binds much faster than a list of parameters."""
    texts = [str(value) for value in values if value is not None]
    if not texts:
        return "false"
    if len(texts) < 5:
        return f"{column} in ({', '.join(f'{literal(text)}::{kind}' for text in texts)})"
    separator = "\x1f" if kind == "varchar" else "\n"
    joined = literal(separator.join(texts))
    return f"{column} in (select unnest(string_split({joined}, '{separator}'))::{kind})"


def first_column(connection: Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in connection.execute(query, parameters).fetchall()]


@contextmanager
def temporary(connection: Connection, name: str, query: str) -> Iterator[None]:
    """Keep the result of a query in a temporary table for the duration of the block."""
    connection.execute(f"create or replace temp table {name} as {query}")
    yield
    connection.execute(f"drop table {name}")


@contextmanager
def registered(connection: Connection, name: str, rows: Any) -> Iterator[None]:
    """Let queries read a polars frame as a table. Passing only its Arrow stream avoids importing pyarrow."""
    connection.register("_stream", SimpleNamespace(__arrow_c_stream__=rows.__arrow_c_stream__))
    with temporary(connection, name, "from _stream"):
        connection.unregister("_stream")
        yield
