"""Runs the queries in the [values] section of warehouse.toml."""

from typing import Any

import duckdb

from warehouse.errors import InputError, WarehouseError
from warehouse.schema.study_values import NothingFoundError, Query
from warehouse.store import readonly
from warehouse.store.catalog import Connection


def answer(query: Query, connection: Connection) -> list[Any]:
    """Return the values of the query's only column, without nulls. Each parameter is passed as a list."""
    parameters = {}
    for name, value in query.uses.items():
        items = answer(value, connection) if isinstance(value, Query) else value
        parameters[name] = items if isinstance(items, list) else [items]
    try:
        readonly.check(connection, query.sql)
        rows = connection.execute(query.sql, parameters).fetchall()
    except (duckdb.ProgrammingError, duckdb.DataError, WarehouseError) as error:
        problem = f"The query of ${query.name} fails: {str(error).splitlines()[0]}"
        raise InputError(problem, fix="Try it in `warehouse sql`.") from None
    if rows and len(rows[0]) > 1:
        raise InputError(f"The query of ${query.name} has several columns.", fix="Select one.")
    if not (found := [value for (value,) in rows if value is not None]):
        raise NothingFoundError(query.if_empty)
    return found
