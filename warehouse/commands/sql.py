"""Runs an analyst's read-only query."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from warehouse.errors import DataError
from warehouse.execution.progress import Listener
from warehouse.store import readonly
from warehouse.store.project import read_project
from warehouse.store.session import reading

MAX_CHECKED_BYTES = 2**25  # Checking a larger file would take longer than a query for one SNP.


@contextmanager
def run_query(root: Path, sql: str, parameters: Any, listener: Listener) -> Iterator[duckdb.DuckDBPyRelation]:
    with reading(read_project(root), listener, MAX_CHECKED_BYTES) as connection:
        try:
            yield readonly.query(connection, sql, parameters)
        except duckdb.IOException:
            raise
        except duckdb.Error as error:
            raise DataError(str(error), fix="`warehouse tables` lists the views.") from None
