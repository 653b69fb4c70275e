"""Stores the phase of a load's calls, beside their dosages."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import MISSING, WHOLE_CHROMOSOME, totals
from warehouse.genetics.phase import pack_phase, pack_phase_sets
from warehouse.loaders.genotypes.parse import Block
from warehouse.notes import Note, info, warning
from warehouse.store.calls import block_size
from warehouse.store.draft import Draft
from warehouse.store.stream import Stream

COUNTS = ("n_phased", "n_unphased", "n_in_phase_sets")
MIN_SUSPECT_CALLS = 100  # phased along whole chromosomes, and all with REF first


class BlockPhase(NamedTuple):
    rows: Integers  # those that have a phased call
    columns: dict[str, object]  # of `stored.phases`, except the ids
    counts: Integers  # (COUNTS, samples)
    has_alt_first: bool = False  # whether any phased call has an ALT allele on its first haplotype


def phase_of(block: Block, n_heterozygous: Integers | None = None) -> BlockPhase:
    """Pack and count a block's phase. Give each sample's heterozygous calls if they are already counted."""
    calls = block.calls
    counts = np.zeros((len(COUNTS), calls.dosage.shape[1]), np.int64)
    if calls.phase is None:
        counts[1] = totals(calls.is_heterozygous, 0) if n_heterozygous is None else n_heterozygous
        return BlockPhase(np.arange(0), {}, counts)
    phase = calls.phase * (calls.dosage != MISSING)
    is_phased = phase > 0
    counts[:2] = totals(is_phased, 0), totals(calls.is_heterozygous & ~is_phased, 0)
    if not len(rows := np.flatnonzero(is_phased.any(axis=1))):
        return BlockPhase(rows, {}, counts)
    phase = phase[rows]
    columns: dict[str, object] = {
        "phase": pack_phase(calls.dosage[rows], calls.ploidy[rows], phase),
        "phase_sets": [None] * len(rows),
        "alleles": [block.alleles.get(row) for row in rows.tolist()],
    }
    if calls.phase_sets is not None:
        columns["phase_sets"] = pack_phase_sets(phase, calls.phase_sets[rows])
        counts[2] = totals(is_phased & (calls.phase_sets != WHOLE_CHROMOSOME), 0)
    return BlockPhase(rows, columns, counts, has_alt_first=bool((phase & 1).any()))


class PhaseWriter:
    """Writes the blocks of a load in order. An unphased load gets no file."""

    def __init__(self, draft: Draft, load_id: int, n_samples: int, files: ExitStack) -> None:
        self._draft, self._load_id, self._n_samples, self._files = draft, load_id, n_samples, files
        self._stream: Stream | None = None
        self._counts = np.zeros((len(COUNTS), n_samples), np.int64)
        self._has_alt_first = False

    def add(self, variant_ids: Integers, block: BlockPhase) -> None:
        self._counts += block.counts
        self._has_alt_first |= block.has_alt_first
        if len(block.rows):
            self._stream = self._stream or self._files.enter_context(
                self._draft.stream("phases", owner=self._load_id, rows_per_group=block_size(self._n_samples))
            )
            self._stream.write({"variant_id": variant_ids[block.rows], **block.columns})

    @property
    def has_phase(self) -> bool:
        return self._stream is not None

    def store_counts(self) -> None:
        rows = pa.table({"slot": np.arange(self._n_samples), **dict(zip(COUNTS, self._counts, strict=True))})
        self._draft.append("phase_counts", rows, owner=self._load_id, load_id=self._load_id)

    def describe(self) -> list[Note]:
        n_phased, n_unphased, n_in_sets = self._counts.sum(axis=1).tolist()
        if not n_phased:
            return []
        share = f"{n_phased:,} of {n_phased + n_unphased:,}" if n_unphased else "all"
        text = f"Stored the phase of {share} heterozygous calls."
        if n_in_sets:
            which = "It holds" if n_in_sets == n_phased else f"For {n_in_sets:,} of them, it holds"
            text += f" {which} only within phase sets (PS), not along a whole chromosome."
        notes = [info("phase", text)]
        if n_phased - n_in_sets >= MIN_SUSPECT_CALLS and not self._has_alt_first:
            text = (
                "Every phased call has REF first, as in 0|1. If the file was made by replacing / with |, its "
                "phase is false, and so are haplotypes and cross variances. Load the original file instead."
            )
            notes.append(warning("phase_suspect", text))
        return notes


@contextmanager
def writing_phase(draft: Draft, load_id: int, n_samples: int) -> Iterator[PhaseWriter]:
    with ExitStack() as files:
        yield (writer := PhaseWriter(draft, load_id, n_samples, files))
    if writer.has_phase:
        writer.store_counts()
