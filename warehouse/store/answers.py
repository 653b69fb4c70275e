"""Answers the queries among the [values] of warehouse.toml."""

from typing import Any

import duckdb

from warehouse.errors import InputError, WarehouseError
from warehouse.schema.study_values import NothingFoundError, Query
from warehouse.store import readonly
from warehouse.store.catalog import Connection


def answer(query: Query, connection: Connection) -> list[Any]:
    """Return the query's one column, without nulls. Each parameter is a list."""
    parameters = {}
    for name, value in query.uses.items():
        is_list = isinstance(value, list)
        parameters[name] = (
            answer(value, connection) if isinstance(value, Query) else value if is_list else [value]
        )
    try:
        readonly.check(connection, query.sql)
        rows = connection.execute(query.sql, parameters).fetchall()
    except (duckdb.ProgrammingError, duckdb.DataError, WarehouseError) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"The query of ${query.name} fails: {problem}", fix="Try it in `warehouse sql`."
        ) from None
    if rows and len(rows[0]) > 1:
        raise InputError(f"The query of ${query.name} has several columns.", fix="Select one.")
    if not (found := [value for (value,) in rows if value is not None]):
        raise NothingFoundError(query.if_empty)
    return found
