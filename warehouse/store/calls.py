"""Reads stored genotypes block by block."""

import functools
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from warehouse.execution.resources import duckdb_settings, memory
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import Calls, PackedRow, unpack
from warehouse.store.catalog import Connection, define_stored, literal
from warehouse.store.instances import DATABASE, start
from warehouse.store.manifest import StoredFile

CACHE_BYTES = 2**27


def block_size(n_samples: int) -> int:
    """Return how many variants to handle at once."""
    return max(16, min(2048, 2**23 // n_samples))


def _columns(sides: set[str]) -> str:
    unread = {"dp", "gq", "ds"} - sides
    return ", ".join("null" if name in unread else name for name in PackedRow._fields)


def of_variants(ids: list[int]) -> str:
    """Return a quick SQL condition that holds for these variants, and perhaps for some between them."""
    condition = f"variant_id between {min(ids)} and {max(ids)}"
    if max(ids) - min(ids) > 2 * len(ids):
        condition += f" and variant_id in ({', '.join(map(str, ids))})"
    return condition


def packed_rows(
    connection: Connection, variant_ids: Integers, sides: set[str]
) -> tuple[list[Any], list[list[str | None] | None]]:
    """Return the packed calls of these variants, uncached, and their alleles if `sides` has "alleles"."""
    ids = variant_ids.tolist()
    alleles = "alleles" if "alleles" in sides else "null"
    query = f"select variant_id, {alleles}, {_columns(sides)} from stored.genotypes where {of_variants(ids)}"
    rows = {row[0]: row for row in connection.execute(query).fetchall()}
    return [rows[i][2:] for i in ids], [rows[i][1] for i in ids]


def call_reader(connection: Connection, n_samples: int, sides: set[str]) -> Callable[[Integers], Calls]:
    """Return a thread-safe function from variant ids to calls. `sides` names extra fields: dp, gq or ds."""
    columns = _columns(sides)
    size = block_size(n_samples) * (1 if sides else 4)
    lock, cache_bytes = threading.Lock(), min(CACHE_BYTES, memory() / 16)
    variant_bytes = 200 + n_samples * (0.3 + 2 * len(sides))  # Python objects, packed calls and 16-bit scores

    @functools.lru_cache(max(2, int(cache_bytes / (size * variant_bytes))))
    def block(number: int) -> dict[int, Any]:
        in_block = f"variant_id >= {number * size} and variant_id < {(number + 1) * size}"
        query = f"select variant_id, {columns} from stored.genotypes where {in_block}"
        rows = connection.execute(query).fetchall()
        return {row[0]: row[1:] for row in rows}

    def read(variant_ids: Integers) -> Calls:
        with lock:
            rows = {i: block(i // size)[i] for i in np.sort(variant_ids).tolist()}
        return unpack([rows[i] for i in variant_ids.tolist()], n_samples)

    return _Reader(read, connection, lock, n_samples, sides)


@dataclass(frozen=True)
class _Reader:
    """A reader that pickles as the paths of its Parquet files, so that workers can read a draft too."""

    read: Callable[[Integers], Calls]
    connection: Connection
    lock: threading.Lock
    n_samples: int
    sides: set[str]

    def __call__(self, variant_ids: Integers) -> Calls:
        return self.read(variant_ids)

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            # Open the files here so that their checksums are verified. The workers do not verify them.
            self.connection.execute("select count(*) from stored.genotypes").fetchall()
            ((folder, view),) = self.connection.execute(
                "select warehouse_root(), sql from duckdb_views() "
                "where schema_name = 'stored' and view_name = 'genotypes'"
            ).fetchall()
        # DuckDB cannot parse the text that it returns for the view, so only the paths are taken from it.
        texts = (text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", view))
        paths = [text for text in texts if text.endswith(".parquet")]
        return _reopened, (folder, paths, self.n_samples, self.sides)


def _reopened(folder: str, paths: list[str], n_samples: int, sides: set[str]) -> Callable[[Integers], Calls]:
    connection = start(duckdb_settings()).execute(f"attach ':memory:' as {DATABASE}; use {DATABASE}")
    connection.execute(f"create schema stored; create macro warehouse_root() as {literal(folder)}")
    define_stored(connection, "genotypes", tuple(StoredFile(path, 0, "") for path in paths))
    return call_reader(connection, n_samples, sides)
