"""Removes hidden rows from the tables, and files that no table uses from the disk."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from warehouse.analytics.results import RESULTS
from warehouse.execution.progress import Listener
from warehouse.schema.columns import columns_of
from warehouse.store.catalog import stored_tables
from warehouse.store.draft import Draft
from warehouse.store.locks import is_reserved, writer_lock
from warehouse.store.manifest import STORE, catalog_path, check_files, read_manifest

RECORDS = ("loads", "run_sources", "merge_parts")  # the history of loads, which is never removed
CATALOGS_PER_COMMIT = 3  # the new catalog, its log, and the copy for outside clients


class Swept(NamedTuple):
    freed_bytes: int
    waiting_bytes: int  # of files still within the grace period


def mark_purged(draft: Draft) -> tuple[list[int], list[int]]:
    """Mark hidden loads and superseded runs as purged, and return the ids of each.

    Files that hold only such rows go out of use. This step needs almost no free space.
    """
    query = "select {0}_id from {0}s anti join stored.purges on {0}_id = purged_{0}_id where not is_current"
    loads, runs = _numbers(draft, query.format("load")), _numbers(draft, query.format("run"))
    numbers = {"purged_load_id": loads + [None] * len(runs), "purged_run_id": [None] * len(loads) + runs}
    draft.append("purges", pa.table({name: pa.array(ids, pa.int64()) for name, ids in numbers.items()}))
    remove_purged(draft, rewrite=False)
    return loads, runs


def remove_purged(draft: Draft, *, rewrite: bool) -> None:
    """Drop the files that hold only purged rows. With `rewrite`, take such rows out of the others too."""
    query = "select purged_{0}_id from stored.purges where purged_{0}_id is not null"
    loads, runs = _numbers(draft, query.format("load")), _numbers(draft, query.format("run"))
    for table, row in stored_tables().items():
        if table in RESULTS:
            draft.remove_rows(table, "run_id", runs, rewrite=rewrite)
        elif table not in RECORDS:
            draft.remove_files_of(table, loads)
            if any(column.name == "load_id" for column in columns_of(row)):
                draft.remove_rows(table, "load_id", loads, rewrite=rewrite)


def _numbers(draft: Draft, query: str) -> list[int]:
    return sorted(number for (number,) in draft.connection.execute(query).fetchall())


def sweep(root: Path, grace_seconds: float, listener: Listener) -> Swept:
    """Delete the files that the last commit does not use. This writes nothing, so it works on a full disk.

    A Parquet file's modification time is that of the commit which dropped it. Old catalogs are deleted at
    once: a reader that has one open can still use it, and any other reader builds a temporary one.
    """
    freed = waiting = 0
    with writer_lock(root, listener):
        manifest = read_manifest(root)
        check_files(root, manifest)
        used = {root / file.path for file in manifest.files} | {catalog_path(root, manifest.commit)}
        for folder in (root / STORE).iterdir():
            if not (folder.is_dir() and folder.name.isdigit()) or is_reserved(root, int(folder.name)):
                continue
            for path in filter(_is_ours, set(folder.iterdir()) - used):
                stat = path.stat()
                is_recent = grace_seconds and time.time() - stat.st_mtime < grace_seconds
                if not (is_recent and path.suffix == ".parquet") and _delete(path):
                    freed += stat.st_size
                else:
                    waiting += stat.st_size
            with suppress(OSError):
                folder.rmdir()
    return Swept(freed, waiting)


def make_room(root: Path) -> None:
    """If the disk has no room for a commit, delete the last commit's catalog, which the next one rebuilds."""
    path = catalog_path(root, read_manifest(root).commit)
    if path.exists() and shutil.disk_usage(root).free < CATALOGS_PER_COMMIT * path.stat().st_size:
        _delete(path)


def _delete(path: Path) -> bool:
    try:
        path.unlink()
    except PermissionError:  # Windows keeps a file that a reader has open.
        return False
    return True


def _is_ours(path: Path) -> bool:
    return path.suffix == ".parquet" or path.name == "catalog.duckdb"
