"""Genotypes in memory: blocks of calls, their packed form, and a dataset that names its rows and columns."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Flags, Integers, Words

if TYPE_CHECKING:
    import polars as pl


MISSING = 255  # in arrays of bytes
MISSING_WORD = 65535  # in arrays of 16-bit words
DS_SCALE = 1000
MAX_DROPPED_CALLS = 2**23  # of the samples left out, in one read
MAX_PLOIDY = 64  # the highest dosage in thousandths must fit a word
WHOLE_CHROMOSOME = 2**31 - 1  # the phase set of a phased call that names none

PhaseSets = NDArray[np.int32]
AlleleTexts = dict[int, list[str | None]]  # by row, at multi-allelic sites: each call's, such as 1/2 or 2|0


class PackedRow(NamedTuple):
    """One variant's columns of `stored.genotypes`."""

    ploidy: int
    width: int
    calls: bytes
    ploidies: bytes | None
    dp: bytes | None
    gq: bytes | None
    ds: bytes | None


class Counts(NamedTuple):
    n_called: Integers
    alt_count: Integers
    allele_count: Integers


@dataclass(frozen=True)
class Calls:
    """A block of (variants, samples) calls. An optional array is None if no call of the block has it."""

    dosage: Bytes  # counts of non-REF alleles, or MISSING
    ploidy: Bytes  # per variant: the highest among its calls
    ploidies: Bytes | None = None  # per call, where a variant's calls differ in ploidy
    dp: Words | None = None
    gq: Bytes | None = None
    ds: Words | None = None  # in thousandths
    phase: Bytes | None = None  # see `genetics.phase`; it means nothing where the dosage is missing
    phase_sets: PhaseSets | None = None  # they mean nothing where a call has no phase

    @classmethod
    def of_ploidy(cls, dosage: Bytes, ploidy: int, ds: Words | None = None) -> "Calls":
        """Build calls that all have one ploidy. A variant without any call gets ploidy 0."""
        return cls(dosage, np.uint8(ploidy) * (dosage.min(axis=1) != MISSING), ds=ds)

    @property
    def call_ploidy(self) -> Bytes:
        """Each call's ploidy, in a shape that broadcasts against `dosage`."""
        return self.ploidy[:, None] if self.ploidies is None else self.ploidies

    @property
    def is_heterozygous(self) -> Flags:
        """Where a call has both REF and an ALT allele."""
        # In bytes, a dosage of 0 minus 1 is 255, so one comparison finds those strictly inside the range.
        is_inside: Flags = self.dosage - np.uint8(1) < self.call_ploidy.clip(min=1) - np.uint8(1)
        return is_inside

    def masked(self, min_dp: int, min_gq: int) -> "Calls":
        """Make the calls below a threshold missing. A missing score is the highest value, so it passes."""
        low = None
        for scores, threshold in ((self.dp, min_dp), (self.gq, min_gq)):
            if scores is not None and threshold:
                low = scores < threshold if low is None else low | (scores < threshold)
        if low is None:
            return self
        ds = None if self.ds is None else self.ds | (low * np.uint16(MISSING_WORD))
        return dataclasses.replace(self, dosage=self.dosage | (low * np.uint8(MISSING)), ds=ds)

    def with_sample_ploidy(self, highest: Bytes) -> "Calls":
        """Give each DS without a GT the ploidy of its sample, if known, instead of the variant's."""
        if self.ds is None:
            return self
        lacks_gt = (self.dosage == MISSING) & (self.ds != MISSING_WORD) & (highest > 0)
        return dataclasses.replace(self, ploidies=np.where(lacks_gt, highest, self.call_ploidy))

    def of_variants(self, rows: Integers) -> "Calls":
        return Calls(**{name: array[rows] for name, array in vars(self).items() if array is not None})

    def of_samples(self, slots: Integers) -> "Calls":
        if np.array_equal(slots, np.arange(self.dosage.shape[1])):
            return self
        arrays = {name: a.take(slots, axis=1) for name, a in vars(self).items() if np.ndim(a) == 2}
        return dataclasses.replace(self, **arrays)

    def counts(self) -> Counts:
        """Count each variant's calls and alleles."""
        n = self.dosage.shape[1]
        n_missing = np.zeros(len(self.dosage), np.int64)
        if self.dosage.max(initial=0) == MISSING:
            n_missing = totals(self.dosage == MISSING, axis=1)
        alt_count = totals(self.dosage, axis=1) - MISSING * n_missing
        if self.ploidies is None:
            return Counts(n - n_missing, alt_count, (n - n_missing) * self.ploidy)
        return Counts(n - n_missing, alt_count, totals(self.ploidies * (self.dosage != MISSING), axis=1))

    def alt_dosage(self) -> NDArray[np.float64]:
        """Sum each variant's ALT copies over its calls: DS where a call has it, else GT."""
        is_called = self.dosage != MISSING
        if self.ds is None:
            return totals(self.dosage * is_called, axis=1).astype(np.float64)
        thousandths = self.ds
        if not is_called.all() or self.ds.max(initial=0) == MISSING_WORD:
            thousandths = (
                np.where(self.ds == MISSING_WORD, self.dosage * np.uint16(DS_SCALE), self.ds) * is_called
            )
        return totals(thousandths, axis=1) / DS_SCALE

    def values(self, dtype: type[np.floating[Any]]) -> NDArray[Any]:
        """Return dosages as numbers, NaN where missing: DS where a call has it, else GT.

        Where ploidy is mixed, each call is put on the scale of the variant's highest ploidy.
        """
        values = self.dosage.astype(dtype)
        if self.dosage.max(initial=0) == MISSING:
            np.putmask(values, self.dosage == MISSING, np.nan)
        if self.ds is not None:
            np.copyto(values, self.ds / dtype(DS_SCALE), where=self.ds != MISSING_WORD)
        if self.ploidies is not None:
            values *= self.ploidy[:, None].clip(min=1) / self.ploidies.clip(min=1).astype(dtype)
        return values


def stacked(blocks: Sequence[Calls]) -> Calls:
    """Join blocks of the same samples."""
    if len(blocks) == 1:
        return blocks[0]

    def side(name: str, absent: Callable[[Calls], Any]) -> Any:
        arrays = [getattr(block, name) for block in blocks]
        if all(array is None for array in arrays):
            return None
        filled = (np.broadcast_to(absent(block), block.dosage.shape) for block in blocks)
        return np.vstack(
            [fill if array is None else array for array, fill in zip(arrays, filled, strict=True)]
        )

    return Calls(
        np.vstack([block.dosage for block in blocks]),
        np.concatenate([block.ploidy for block in blocks]),
        side("ploidies", lambda block: block.call_ploidy),
        side("dp", lambda _: np.uint16(MISSING_WORD)),
        side("gq", lambda _: np.uint8(MISSING)),
        side("ds", lambda _: np.uint16(MISSING_WORD)),
        side("phase", lambda _: np.uint8(0)),
        side("phase_sets", lambda _: np.int32(WHOLE_CHROMOSOME)),
    )


def absent_value(name: str, values: NDArray[Any]) -> int:
    """Return what stands in this array of `Calls` for a call that lacks the field."""
    return 0 if name == "phase" else int(np.iinfo(values.dtype).max)


def totals(values: NDArray[Any], axis: int) -> Integers:
    """Sum booleans, bytes or words in the narrowest type that is safe, which is several times faster."""
    highest = 1 if values.dtype == bool else int(values.max(initial=0))
    narrow = np.promote_types(np.min_scalar_type(highest * values.shape[axis]), np.uint16)
    unsigned = values.view(np.uint8) if values.dtype == bool else values
    sums: Integers = unsigned.sum(axis=axis, dtype=narrow).astype(np.int64)
    return sums


def pack(calls: Calls) -> tuple[int, Bytes]:
    """Return the bits per call, and each variant's calls in that width with the first in the top bits."""
    highest = int(calls.ploidy.max(initial=0))
    width = 2 if highest < 3 else 4 if highest < 15 else 8
    per_byte = 8 // width
    m, n = calls.dosage.shape
    codes = np.zeros((m, -(-n // per_byte) * per_byte), np.uint8)
    np.bitwise_and(calls.dosage, 2**width - 1, out=codes[:, :n])
    # One multiplication moves all the codes of a little-endian word into its top byte.
    words = codes.view(f"<u{per_byte}")
    words *= {2: 0x40100401, 4: 0x1001, 8: 1}[width]
    words >>= 8 * (per_byte - 1)
    return width, words.astype(np.uint8)


def byte_planes(values: Bytes | Words) -> Bytes:
    """Split each row into its high bytes, if any, and then its low bytes. This compresses fastest."""
    low = values.astype(np.uint8, copy=False)
    return low if values.itemsize == 1 else np.hstack([(values >> 8).astype(np.uint8), low])


def unpack(rows: Sequence[PackedRow], n_samples: int) -> Calls:
    ploidy, widths, calls, ploidies, dp, gq, ds = zip(*rows, strict=True)

    def side(blobs: Sequence[bytes | None], size: int) -> Any:
        if not any(blobs):
            return None
        absent = b"\xff" * (n_samples * size)
        planes = np.frombuffer(b"".join(blob or absent for blob in blobs), np.uint8).reshape(len(rows), -1)
        return planes if size == 1 else planes[:, :n_samples] * np.uint16(256) + planes[:, n_samples:]

    if len(set(widths)) == 1:
        dosage = _widen(calls, widths[0], n_samples)
    else:
        dosage = np.vstack([_widen([c], w, n_samples) for c, w in zip(calls, widths, strict=True)])
    highest = np.array(ploidy, np.uint8)
    mixed = side(ploidies, 1)
    if mixed is not None:
        mixed = np.minimum(mixed, highest[:, None])
    return Calls(dosage, highest, mixed, side(dp, 2), side(gq, 1), side(ds, 2))


def _widen(blobs: Sequence[bytes], width: int, n_samples: int) -> Bytes:
    ones = 2**width - 1
    codes = (np.arange(256)[:, None] >> np.arange(8 - width, -1, -width)) & ones
    table = np.where(codes == ones, MISSING, codes).astype(np.uint8).view(f"u{8 // width}").ravel()
    packed = np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
    return table.take(packed).view(np.uint8)[:, :n_samples]


@dataclass(frozen=True)
class Genotypes:
    """A dataset, read from the store a block at a time. Calls come masked, one sample per accession."""

    dataset: str
    has_ds: bool
    min_maf: float  # the thresholds that an analysis applies among its own accessions
    min_call_rate: float
    samples: "pl.DataFrame"  # accession, sample, slot, n_samples; sorted by accession
    variants: "pl.DataFrame"  # variant_id, variant, chrom, pos, ref, alt, is_eligible; in the file's order
    fetch: Callable[[Integers, bool], Calls]
    snp_set: str | None = None  # with one, `variants` has is_in_set, and no other variant is eligible
    n_stored: int = 0  # the samples that `fetch` gives
    stored_counts: "pl.DataFrame | None" = None  # variant_id, and `Counts` over all of those
    has_phase: bool = False  # whether any call is phased; `phase.read_haplotypes` reads them
    fetch_phase: Callable[[Integers, Calls], tuple[Calls, AlleleTexts]] = lambda ids, calls: (calls, {})
    has_rounded_calls: bool = False  # the file had only DS, so allele frequencies are to come from that

    def of_accessions(self, accessions: Sequence[str]) -> "Genotypes":
        """Keep these accessions, in this order."""
        row = {accession: i for i, accession in enumerate(self.samples["accession"])}
        return dataclasses.replace(self, samples=self.samples[[row[name] for name in accessions]])

    def calls(self, variant_ids: Integers, *, with_ds: bool = False) -> Calls:
        slots = self.samples["slot"].to_numpy()
        return stacked([self.fetch(ids, with_ds).of_samples(slots) for ids in self.pieces(variant_ids)])

    def pieces(self, variant_ids: Integers) -> list[Integers]:
        """Split a read. Callers size blocks by the samples kept, but all stored samples are unpacked."""
        n_pieces = len(variant_ids) * (self.n_stored - len(self.samples)) // MAX_DROPPED_CALLS
        return np.array_split(variant_ids, 1 + max(n_pieces, 0))

    def known_counts(self, variant_ids: Integers) -> Counts | None:
        """Return the counts stored by the load, if they were taken over exactly these samples."""
        counts = self.stored_counts
        if counts is None or not self.n_stored == len(self.samples) == self.samples["slot"].n_unique():
            return None
        rows = np.searchsorted(counts["variant_id"].to_numpy(), variant_ids)
        return Counts(*(counts[name].to_numpy()[rows] for name in Counts._fields))
