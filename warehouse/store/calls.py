"""Reads stored genotypes block by block."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from warehouse.genotypes import Calls, Integers, PackedRow, unpack
from warehouse.store.catalog import Connection

CACHE_BYTES = 2**27


def block_size(n_samples: int) -> int:
    """Return how many variants to handle at once."""
    return max(16, min(2048, 2**23 // n_samples))


def call_reader(connection: Connection, n_samples: int, sides: set[str]) -> Callable[[Integers], Calls]:
    """Return a thread-safe function from variant ids to their calls, with `sides` among dp, gq and ds."""
    unread = {"dp", "gq", "ds"} - sides
    columns = ", ".join("null" if name in unread else name for name in PackedRow._fields)
    size = block_size(n_samples) * (1 if sides else 4)
    lock = threading.Lock()

    @functools.lru_cache(max(2, int(CACHE_BYTES / (size * (200 + n_samples * (0.3 + 2 * len(sides)))))))
    def block(number: int) -> dict[int, Any]:
        rows = connection.execute(
            f"select variant_id, {columns} from stored.genotypes "
            f"where variant_id >= {number * size} and variant_id < {(number + 1) * size}"
        ).fetchall()
        return {row[0]: row[1:] for row in rows}

    def read(variant_ids: Integers) -> Calls:
        with lock:
            rows = {i: block(i // size)[i] for i in np.sort(variant_ids).tolist()}
        return unpack([rows[i] for i in variant_ids.tolist()], n_samples)

    return read
