"""Keeps a dataset's unpacked calls in memory, for a run that reads them many times."""

import functools
import threading
from dataclasses import replace

import numpy as np

from warehouse.execution.resources import spare
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import Calls, Genotypes, stacked

MAX_HELD_CALLS = 2**26
BLOCK_CALLS = 2**22
BYTES_PER_CALL = 20  # with DS, while the blocks are joined, and with room left for the analysis


def held(genotypes: Genotypes) -> Genotypes:
    """Return the dataset with calls that are unpacked only once, if it is small. They lack DP and GQ."""
    ids = np.sort(genotypes.variants["variant_id"].to_numpy())
    n_calls, lock = len(ids) * genotypes.n_stored, threading.Lock()
    if not 0 < n_calls <= min(MAX_HELD_CALLS, spare(0) / BYTES_PER_CALL):
        return genotypes

    @functools.cache
    def whole(with_ds: bool) -> Calls:
        blocks = np.array_split(ids, min(len(ids), 1 + n_calls // BLOCK_CALLS))
        return stacked([replace(genotypes.fetch(block, with_ds), dp=None, gq=None) for block in blocks])

    def fetch(variant_ids: Integers, with_ds: bool) -> Calls:
        with lock:
            calls = whole(with_ds and genotypes.has_ds)
        return calls.of_variants(np.searchsorted(ids, variant_ids))

    return replace(genotypes, fetch=fetch)
