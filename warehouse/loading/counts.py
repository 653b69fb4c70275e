"""Counts calls per variant and per sample, under the DP and GQ thresholds in force.

The counts are stored because SQL would take seconds to redo them for each query of `filtered_snps`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warehouse.genotypes import MISSING, MISSING_WORD, Calls, Integers, totals
from warehouse.listener import Listener
from warehouse.parallel import cores, ordered_map
from warehouse.schema.settings import Filters
from warehouse.stats.hwe import hwe_p_values
from warehouse.store.calls import block_size, call_reader
from warehouse.store.draft import Draft
from warehouse.store.stream import Stream

Columns = dict[str, NDArray[Any]]
VARIANTS_PER_WRITE = 2**17  # many, since variants written together share the work of the HWE test


@dataclass(frozen=True)
class BlockCounts:
    variants: Columns
    samples: Columns


def count_block(raw: Calls, n_alleles: Integers, filters: Filters) -> BlockCounts:
    calls = raw.masked(filters.min_dp, filters.min_gq)
    m, n = calls.dosage.shape
    counts = calls.counts()
    is_complete = counts.n_called.min() == n
    # In bytes, a dosage of 0 minus 1 is 255, so one comparison finds those strictly inside the range.
    between = calls.dosage - np.uint8(1) < calls.call_ploidy.clip(min=1) - np.uint8(1)
    variants: Columns = counts._asdict()
    samples: Columns = {"n_called": np.full(n, m) if is_complete else totals(calls.dosage != MISSING, 0)}
    masked = None if calls is raw else calls.dosage != raw.dosage
    known = None if raw.dp is None else raw.dp != MISSING_WORD
    depths = None if known is None else raw.dp * known
    for columns, axis, size in ((variants, 1, m), (samples, 0, n)):
        columns["n_heterozygous"] = totals(between, axis)
        for name, values in (("n_masked", masked), ("n_depths", known), ("depth", depths)):
            columns[name] = np.zeros(size, np.int64) if values is None else totals(values, axis)
    variants["is_diploid"] = (
        (n_alleles <= 2) & (raw.ploidy == 2) & (counts.allele_count == 2 * counts.n_called)
    )
    is_plain = raw.ploidies is None and is_complete
    samples["ploidy"] = (
        np.full(n, raw.ploidy.max()) if is_plain else (raw.call_ploidy * (raw.dosage != MISSING)).max(axis=0)
    )
    return BlockCounts(variants, samples)


class Tally:
    """Adds up the blocks of a load, in order."""

    def __init__(self, stream: Stream, load_id: int) -> None:
        self._stream, self._load_id = stream, load_id
        self._pending: list[Columns] = []
        self._n_written = self.n_variants = 0
        self.samples: Columns = {}

    def add(self, block: BlockCounts) -> None:
        for name, values in block.samples.items():
            combine = np.maximum if name == "ploidy" else np.add
            self.samples[name] = combine(self.samples.get(name, 0), values)
        self._pending.append(block.variants)
        self.n_variants += len(block.variants["n_called"])
        if self.n_variants - self._n_written >= VARIANTS_PER_WRITE:
            self.write_variants()

    def write_variants(self) -> None:
        if not self._pending:
            return
        rows = {name: np.concatenate([block[name] for block in self._pending]) for name in self._pending[0]}
        tested = rows.pop("is_diploid") & (rows["n_called"] > 0)
        hwe_p = np.zeros(len(tested))
        hwe_p[tested] = hwe_p_values(*(rows[c][tested] for c in ("n_called", "alt_count", "n_heterozygous")))
        ids = first_variant_id(self._load_id) + np.arange(self._n_written, self.n_variants)
        keys = {"load_id": np.full(len(ids), self._load_id), "variant_id": ids}
        self._stream.write(
            keys
            | _with_mean_depth(rows, len(self.samples["ploidy"]))
            | {"hwe_p": pa.array(hwe_p, mask=~tested)}
        )
        self._pending, self._n_written = [], self.n_variants


def first_variant_id(load_id: int) -> int:
    return load_id << 32


@contextmanager
def counting(draft: Draft, load_id: int) -> Iterator[Tally]:
    """Yield a tally, and store it in the place of the load's earlier counts."""
    with draft.stream("variant_counts", owner=load_id, rows_per_group=1) as stream:
        tally = Tally(stream, load_id)
        yield tally
        tally.write_variants()
    if tally.samples:
        ploidy = tally.samples["ploidy"]
        columns = _with_mean_depth(tally.samples, tally.n_variants)
        columns |= {"slot": np.arange(len(ploidy)), "ploidy": pa.array(ploidy, mask=ploidy == 0)}
        draft.append("sample_counts", pa.table(columns), owner=load_id, load_id=load_id)


def _with_mean_depth(columns: Columns, divisor: int) -> dict[str, Any]:
    kept: dict[str, Any] = {name: v for name, v in columns.items() if name not in ("depth", "n_depths")}
    return kept | {"mean_depth": pa.array(columns["depth"] / divisor, mask=columns["n_depths"] == 0)}


def count_again(draft: Draft, listener: Listener) -> None:
    """Redo the counts from the stored calls, after `min_dp` or `min_gq` has changed."""
    query = "select load_id, dataset, n_samples, n_variants from datasets where has_dp or has_gq"
    for load_id, dataset, n_samples, n_variants in draft.connection.execute(query).fetchall():
        listener.say(f"Applying the new min_dp and min_gq to {dataset}.")
        _count_dataset(draft, load_id, n_samples, n_variants)


def _count_dataset(draft: Draft, load_id: int, n_samples: int, n_variants: int) -> None:
    query = f"select n_alleles from stored.variants where load_id = {load_id} order by variant_id"
    n_alleles = np.asarray(draft.connection.execute(query).fetchnumpy()["n_alleles"])
    read, size = call_reader(draft.connection, n_samples, {"dp", "gq"}), block_size(n_samples)

    def count_from(start: int) -> BlockCounts:
        rows = np.arange(start, min(start + size, n_variants))
        return count_block(read(first_variant_id(load_id) + rows), n_alleles[rows], draft.filters)

    with counting(draft, load_id) as tally:
        for block in ordered_map(count_from, range(0, n_variants, size), cores()):
            tally.add(block)
