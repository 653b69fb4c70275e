"""Counts calls per variant and per sample, under the current DP and GQ thresholds.

The counts of a variant leave out excluded samples, but those samples are still counted individually.
The counts are stored because SQL would take seconds to compute them for each query of `filtered_snps`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warehouse.errors import count
from warehouse.execution.parallel import cores, ordered_map
from warehouse.execution.progress import Listener
from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import MISSING, MISSING_WORD, Calls, totals, unpack
from warehouse.schema.settings import Filters
from warehouse.stats.population.hwe import hwe_p_values
from warehouse.store.calls import block_size, packed_rows
from warehouse.store.draft import Draft
from warehouse.store.stream import Stream

R = TypeVar("R")
Columns = dict[str, NDArray[Any]]
VARIANTS_PER_WRITE = 2**17  # many, since variants written together share the work of the HWE test


@dataclass(frozen=True)
class BlockCounts:
    variants: Columns
    samples: Columns


class Basis(NamedTuple):
    """Everything that a load's counts depend on, apart from its calls."""

    min_dp: int
    min_gq: int
    excluded: tuple[int, ...]

    @classmethod
    def of(cls, filters: Filters, has_dp: bool, has_gq: bool, excluded: Sequence[int]) -> "Basis":
        return cls(filters.min_dp if has_dp else 0, filters.min_gq if has_gq else 0, tuple(excluded))

    @property
    def sides(self) -> set[str]:
        """The scores that mask calls."""
        return {name for name, threshold in (("dp", self.min_dp), ("gq", self.min_gq)) if threshold}


class Shown(NamedTuple):
    """The current load of a dataset."""

    load_id: int
    dataset: str
    n_samples: int
    n_variants: int
    basis: Basis  # that applies now
    counted: Basis | None  # of its stored counts, if known


def count_block(raw: Calls, n_alleles: Integers, filters: Filters, excluded: Sequence[int]) -> BlockCounts:
    counts = _count_all(raw, n_alleles, filters)
    if not excluded:
        return counts
    kept = raw.of_samples(np.delete(np.arange(raw.dosage.shape[1]), excluded))
    return BlockCounts(_count_all(kept, n_alleles, filters).variants, counts.samples)


def _count_all(raw: Calls, n_alleles: Integers, filters: Filters) -> BlockCounts:
    calls = raw.masked(filters.min_dp, filters.min_gq)
    m, n = calls.dosage.shape
    counts = calls.counts()
    is_complete = counts.n_called.min() == n
    is_heterozygous = calls.is_heterozygous
    variants: Columns = counts._asdict()
    variants["alt_dosage"] = np.full(m, np.nan) if calls.ds is None else calls.alt_dosage()
    samples: Columns = {"n_called": np.full(n, m) if is_complete else totals(calls.dosage != MISSING, 0)}
    masked = None if calls is raw else calls.dosage != raw.dosage
    known = None if raw.dp is None else raw.dp != MISSING_WORD
    depths = None if known is None else raw.dp * known
    for columns, axis, size in ((variants, 1, m), (samples, 0, n)):
        columns["n_heterozygous"] = totals(is_heterozygous, axis)
        columns["has_depth"] = np.zeros(size, bool) if known is None else known.any(axis=axis)
        for name, values in (("n_masked", masked), ("depth", depths)):
            columns[name] = np.zeros(size, np.int64) if values is None else totals(values, axis)
    # The variant's stored ploidy may come from an excluded sample.
    is_diploid = raw.ploidy == 2
    if raw.ploidies is not None:
        is_diploid = ((raw.ploidies == 2) | (calls.dosage == MISSING)).all(axis=1)
    variants["is_diploid"] = (n_alleles <= 2) & is_diploid
    is_plain = raw.ploidies is None and is_complete
    samples["ploidy"] = (
        np.full(n, raw.ploidy.max()) if is_plain else (raw.call_ploidy * (raw.dosage != MISSING)).max(axis=0)
    )
    return BlockCounts(variants, samples)


class Tally:
    """Adds up the blocks of a load, in order."""

    def __init__(self, stream: Stream, load_id: int, n_counted: int) -> None:
        self._stream, self._load_id, self._n_counted = stream, load_id, n_counted
        self._pending: list[Columns] = []
        self._n_written = self.n_variants = 0
        self.samples: Columns = {}

    def add(self, block: BlockCounts) -> None:
        for name, values in block.samples.items():
            combine = np.maximum if name in ("ploidy", "has_depth") else np.add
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
        hwe_p[tested] = _hwe(*(rows[c][tested] for c in ("n_called", "alt_count", "n_heterozygous")))
        ids = first_variant_id(self._load_id) + np.arange(self._n_written, self.n_variants)
        keys = {"load_id": np.full(len(ids), self._load_id), "variant_id": ids}
        columns = _with_mean_depth(rows, max(self._n_counted, 1))
        columns["alt_dosage"] = pa.array(rows["alt_dosage"], mask=np.isnan(rows["alt_dosage"]))
        self._stream.write(keys | columns | {"hwe_p": pa.array(hwe_p, mask=~tested)})
        self._pending, self._n_written = [], self.n_variants


def _hwe(n_called: Integers, alt_count: Integers, n_heterozygous: Integers) -> NDArray[np.float64]:
    """Run the Hardy-Weinberg test on all cores. Variants with the same allele count share a core."""
    core_of = np.minimum(alt_count, 2 * n_called - alt_count) % cores()
    shares = [np.flatnonzero(core_of == core) for core in range(cores())]
    p, counts = np.empty(len(n_called)), (n_called, alt_count, n_heterozygous)
    tested = ordered_map(lambda i: hwe_p_values(*(column[i] for column in counts)), shares, cores())
    p[np.concatenate(shares)] = np.concatenate(list(tested))
    return p


def first_variant_id(load_id: int) -> int:
    return load_id << 32


@contextmanager
def counting(draft: Draft, load_id: int, n_counted: int) -> Iterator[Tally]:
    """Yield a tally, and then store it in place of the load's earlier counts."""
    with draft.stream("variant_counts", owner=load_id, rows_per_group=1) as stream:
        tally = Tally(stream, load_id, n_counted)
        yield tally
        tally.write_variants()
    if tally.samples:
        ploidy = tally.samples["ploidy"]
        columns = _with_mean_depth(tally.samples, tally.n_variants)
        columns |= {"slot": np.arange(len(ploidy)), "ploidy": pa.array(ploidy, mask=ploidy == 0)}
        draft.append("sample_counts", pa.table(columns), owner=load_id, load_id=load_id)


def _with_mean_depth(columns: Columns, divisor: int) -> dict[str, Any]:
    kept: dict[str, Any] = {name: v for name, v in columns.items() if name not in ("depth", "has_depth")}
    return kept | {"mean_depth": pa.array(columns["depth"] / divisor, mask=columns["has_depth"] == 0)}


def shown_datasets(draft: Draft) -> list[Shown]:
    rows = draft.connection.execute(
        """
        with excluded as (
            select load_id, list(slot order by slot) as slots
            from stored.named_samples where is_excluded group by load_id
        )
        select load_id, dataset, n_samples, n_variants, has_dp, has_gq, slots, min_dp, min_gq, excluded_slots
        from stored.current_datasets
        left join excluded using (load_id)
        left join stored.count_bases using (load_id)
        order by load_id
        """
    ).fetchall()
    shown = []
    for *head, has_dp, has_gq, slots, min_dp, min_gq, counted_without in rows:
        # A load without a stored basis excluded no sample, but its thresholds are unknown.
        counted = None if has_dp or has_gq else Basis(0, 0, ())
        if counted_without is not None:
            counted = Basis(min_dp, min_gq, tuple(json.loads(counted_without)))
        basis = Basis.of(draft.filters, has_dp, has_gq, slots or ())
        shown.append(Shown._make([*head, basis, counted]))
    return shown


def record_basis(draft: Draft, load_id: int, basis: Basis) -> None:
    row = pa.table({"excluded_slots": [json.dumps(basis.excluded)]})
    draft.append("count_bases", row, owner=load_id, load_id=load_id, min_dp=basis.min_dp, min_gq=basis.min_gq)


def map_blocks(
    draft: Draft, shown: Shown, sides: set[str], work: Callable[[Integers, Calls], R]
) -> Iterator[R]:
    """Apply `work` to the row numbers and unmasked calls of each block, on threads."""
    size = block_size(shown.n_samples)
    blocks = (np.arange(at, min(at + size, shown.n_variants)) for at in range(0, shown.n_variants, size))
    fetched = (
        (rows, packed_rows(draft.connection, first_variant_id(shown.load_id) + rows, sides)[0])
        for rows in blocks
    )
    return ordered_map(lambda block: work(block[0], unpack(block[1], shown.n_samples)), fetched, cores())


def count_again(draft: Draft, listener: Listener) -> None:
    """Recount the stored calls of each dataset whose thresholds or excluded samples have changed."""
    for shown in shown_datasets(draft):
        if shown.counted != shown.basis:
            if shown.counted and shown.counted.excluded == shown.basis.excluded:
                listener.say(f"Applying the new min_dp and min_gq to {shown.dataset}.")
            else:
                kept = count(shown.n_samples - len(shown.basis.excluded), "sample")
                listener.say(f"Counting the calls of {shown.dataset} again, over {kept}.")
            _count_dataset(draft, shown)


def _count_dataset(draft: Draft, shown: Shown) -> None:
    query = f"select n_alleles from stored.variants where load_id = {shown.load_id} order by variant_id"
    n_alleles = np.asarray(draft.connection.execute(query).fetchnumpy()["n_alleles"])
    filters, excluded = draft.filters, shown.basis.excluded

    def count_rows(rows: Integers, calls: Calls) -> BlockCounts:
        return count_block(calls, n_alleles[rows], filters, excluded)

    with counting(draft, shown.load_id, shown.n_samples - len(excluded)) as tally:
        for block in map_blocks(draft, shown, {"dp", "gq", "ds"}, count_rows):
            tally.add(block)
    record_basis(draft, shown.load_id, shown.basis)
