"""Materialized views: Parquet files that hold the rows of a costly view, and stand in for its query.

A draft drops them all as soon as it changes a table that they may read, so they are never out of date.
"""

import time
from contextlib import suppress
from pathlib import Path

from warehouse.queries import read_views
from warehouse.schema.tables import TABLES, annotation, genes, genotypes, merges, runs
from warehouse.store.catalog import Connection, scan
from warehouse.store.manifest import STORE, Manifest, StoredFile

# A row of `loads` has no effect apart from the rows that its load adds to other tables.
_UNRELATED = {"loads", "moves", "list_members", "parent_links"}.union(
    *(module.TABLES for module in (annotation, genes, genotypes, merges, runs))
)
PLOT_TABLES = TABLES.keys() - _UNRELATED  # what the materialized views and the derived traits depend on
SUFFIX = "-materialized"
GRACE_SECONDS = 24 * 3600  # for clients that still have an earlier commit open


def define(connection: Connection, view: str, file: StoredFile | None) -> None:
    """Make a view of the schema `stored` read its file or, without one, run its query."""
    if file:
        connection.execute(f"create or replace view stored.{view} as select * from {scan((file,))}")
    else:
        connection.execute(next(found.sql for found in read_views() if found.name == f"stored.{view}"))


def delete_unused(root: Path, manifest: Manifest) -> None:
    """Delete the files that went out of use over a day ago. Otherwise each night would leave one."""
    used = {root / file.path for file in manifest.materialized.values()}
    for path in set((root / STORE).glob(f"*/*{SUFFIX}.parquet")) - used:
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > GRACE_SECONDS:
                path.unlink()
