"""Lends out DuckDB instances. Starting and stopping one takes 25 ms, so an emptied one is kept for reuse."""

import atexit
import os
import tempfile
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import duckdb

Connection = duckdb.DuckDBPyConnection
DATABASE = "warehouse"  # the name under which a borrower attaches its catalog


class Instance(NamedTuple):
    keeper: Connection  # keeps the instance alive between borrowers
    settings: dict[str, str]
    temporary_folder: str


_idle: deque[Instance] = deque(maxlen=1)


@contextmanager
def borrowed(settings: dict[str, str]) -> Iterator[Connection]:
    """Yield a connection to an instance that nobody else uses, and that holds nothing of earlier uses."""
    instance = _take_idle()
    if not instance or (instance.settings, instance.temporary_folder) != (settings, tempfile.gettempdir()):
        instance = Instance(start(settings), settings, tempfile.gettempdir())
    try:
        with closing(instance.keeper.cursor()) as connection:
            yield connection
    finally:
        if _empty(instance):
            _idle.append(instance)
        else:
            instance.keeper.close()


def _take_idle() -> Instance | None:
    with suppress(IndexError):
        return _idle.pop()
    return None


def start(settings: dict[str, str]) -> Connection:
    """Start an instance, whose settings no query can change."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(tempfile.gettempdir(), f"warehouse-{uuid.uuid4().hex}")),
            **settings,
        }
    )
    return connection.execute(
        "set global parquet_metadata_cache = true;"
        "call enable_logging('FileSystem', storage = 'memory');"  # tells `integrity` which files were read
        "set allowed_configs = ['memory_limit', 'enable_progress_bar']; set lock_configuration = true"
    )


def _empty(instance: Instance) -> bool:
    """Close the catalog, and forget all that was read. Return whether the instance then holds nothing.

    DuckDB tells a file from an earlier one of that name only by its inode, size and second of writing, so no
    cached Parquet footer may remain. The only way to evict them is to ask for a limit that is too low.
    """
    keeper, limit = instance.keeper, instance.settings.get("memory_limit", "none")
    with suppress(duckdb.Error):
        keeper.execute(f"detach database if exists {DATABASE}; call truncate_duckdb_logs()")
        with suppress(duckdb.OutOfMemoryException):
            keeper.execute(f"set memory_limit = '0B'; set memory_limit = '{limit}'")
        return not keeper.execute("from duckdb_memory() where memory_usage_bytes > 0").fetchall()
    return False


def _stop_idle() -> None:
    if instance := _take_idle():
        instance.keeper.close()


atexit.register(_stop_idle)
if hasattr(os, "register_at_fork"):  # A child would get the instance without its threads.
    os.register_at_fork(before=_stop_idle)
