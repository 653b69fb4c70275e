"""Checks the checksum of every stored file that a connection has opened.

DuckDB does not notice most damage inside a Parquet file, but it logs which files it opens. Checking those
files, and no others, keeps a small command quick in a large warehouse.
"""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

from warehouse.errors import WarehouseError
from warehouse.store.catalog import Connection
from warehouse.store.manifest import Manifest, check_file

# A message looks like JSON, but DuckDB does not escape the path in it.
OPENED_FILES = r"""
    select distinct regexp_extract(replace(message, '\', '/'), '(store/\d+/[^/]+)","op":"OPEN"', 1)
    from duckdb_logs()
"""


class ReadChecker:
    """Checks each file once. Files larger than `max_bytes` are not checked."""

    def __init__(self, root: Path, manifest: Manifest, connection: Connection, max_bytes: float) -> None:
        self._root, self._manifest, self._connection = root, manifest, connection
        self._unchecked = {file.path: file for file in manifest.files if file.size <= max_bytes}

    def check(self) -> None:
        with closing(self._connection.cursor()) as cursor:
            opened = {path for (path,) in cursor.execute(OPENED_FILES).fetchall()}
        for path in sorted(opened & self._unchecked.keys()):
            check_file(self._root, self._manifest, self._unchecked[path], digest=True)
            del self._unchecked[path]


_checker: ContextVar[ReadChecker | None] = ContextVar("checker", default=None)


@contextmanager
def checking_reads(
    root: Path, manifest: Manifest, connection: Connection, max_bytes: float = math.inf
) -> Iterator[None]:
    """Raise a StoreError at the end of the block if it read a damaged file."""
    checker = ReadChecker(root, manifest, connection, max_bytes)
    token = _checker.set(checker)
    try:
        yield
    except WarehouseError:  # Damage can look like a fault in the data.
        checker.check()
        raise
    finally:
        _checker.reset(token)
    checker.check()


def check_reads() -> None:
    """Check what has been read so far, before something made from it is saved."""
    if checker := _checker.get():
        checker.check()
