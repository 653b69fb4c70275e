"""The packed form of phase, and the haplotypes of a dataset.

Only a heterozygous call has a phase. `Calls.phase` has a bit for each haplotype, the lowest for the first,
which is set if the haplotype has an ALT allele. A heterozygote has at least one, so 0 means no phase.
"""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Flags, Integers
from warehouse.genetics.genotypes import (
    MISSING,
    WHOLE_CHROMOSOME,
    AlleleTexts,
    Calls,
    Genotypes,
    PhaseSets,
    stacked,
)

MAX_PHASED_PLOIDY = 8  # the bits of a byte
NO_PHASE = -1  # in `Haplotypes.phase_sets`
SEPARATOR = re.compile(r"[/|]")


@dataclass(frozen=True)
class Haplotypes:
    """The alleles on each haplotype of some accessions.

    Haplotype 1 at one variant is haplotype 1 at another only if both are on one chromosome, and the
    accession has the same phase set at both. A homozygous call fits every phase set.
    """

    # (variants, accessions, ploidy). 0 is REF, and 1, 2... are the ALT alleles. A missing call is MISSING,
    # and so are the haplotypes beyond a call's ploidy. The alleles of a call without phase are sorted.
    alleles: Bytes
    phase_sets: PhaseSets  # (variants, accessions); NO_PHASE if a call is missing, homozygous or unphased

    @property
    def is_missing(self) -> Flags:
        is_missing: Flags = self.alleles[:, :, 0] == MISSING
        return is_missing

    @property
    def is_heterozygous(self) -> Flags:
        is_heterozygous = np.zeros(self.phase_sets.shape, bool)
        for other in np.moveaxis(self.alleles, 2, 0)[1:]:
            is_heterozygous |= (other != self.alleles[:, :, 0]) & (other != MISSING)
        return is_heterozygous

    @property
    def is_unphased(self) -> Flags:
        """Where a call is heterozygous, and the order of its alleles is unknown."""
        is_unphased: Flags = self.is_heterozygous & (self.phase_sets == NO_PHASE)
        return is_unphased


def read_haplotypes(genotypes: Genotypes, variant_ids: Integers) -> Haplotypes:
    """Read the haplotypes of the accessions at a block of variants. The dataset may be unphased."""
    return haplotypes_of(*read_phased_calls(genotypes, variant_ids))


def read_phased_calls(genotypes: Genotypes, variant_ids: Integers) -> tuple[Calls, AlleleTexts]:
    slots = genotypes.samples["slot"].to_numpy()
    blocks: list[Calls] = []
    texts: AlleleTexts = {}
    start = 0
    for ids in genotypes.pieces(variant_ids):
        calls, found = genotypes.fetch_phase(ids, genotypes.fetch(ids, False))
        blocks.append(calls.of_samples(slots))
        texts |= {start + row: cells for row, cells in texts_of_samples(found, slots).items()}
        start += len(ids)
    return stacked(blocks), texts


def texts_of_samples(texts: AlleleTexts, slots: Integers) -> AlleleTexts:
    return {row: [cells[slot] for slot in slots.tolist()] for row, cells in texts.items()}


def haplotypes_of(calls: Calls, texts: AlleleTexts) -> Haplotypes:
    is_called, ploidy = calls.dosage != MISSING, calls.call_ploidy
    phase = np.zeros_like(calls.dosage) if calls.phase is None else calls.phase * is_called
    alleles = np.empty((*calls.dosage.shape, max(1, int(calls.ploidy.max(initial=0)))), np.uint8)
    n_ref = ploidy - calls.dosage
    for place in range(alleles.shape[2]):
        allele = np.where(phase > 0, phase >> place & 1, place >= n_ref)
        alleles[:, :, place] = np.where(is_called & (place < ploidy), allele, MISSING)
    for row, cells in texts.items():
        numbers = {text: np.minimum(allele_numbers(text), MISSING - 1) for text in set(cells) if text}
        for slot, text in enumerate(cells):
            if text and is_called[row, slot]:
                alleles[row, slot, : len(numbers[text])] = numbers[text]
    sets = np.int32(WHOLE_CHROMOSOME) if calls.phase_sets is None else calls.phase_sets
    return Haplotypes(alleles, np.where(phase > 0, sets, np.int32(NO_PHASE)))


def allele_numbers(text: str) -> list[int]:
    return list(map(int, SEPARATOR.split(text)))


def biallelic_alleles(dosage: int, ploidy: int, phase: int) -> list[int]:
    """Return a call's alleles, in haplotype order if it has a phase."""
    if phase:
        return [phase >> place & 1 for place in range(ploidy)]
    return [0] * (ploidy - dosage) + [1] * dosage


def describe_call(alleles: Sequence[int], *, is_phased: bool) -> tuple[str, int]:
    """Return a call's text, such as 0/2 or 2|0, and its value in `Calls.phase`."""
    if is_phased and len(set(alleles)) > 1 and len(alleles) <= MAX_PHASED_PLOIDY:
        return "|".join(map(str, alleles)), sum(1 << place for place, allele in enumerate(alleles) if allele)
    return "/".join(map(str, sorted(alleles))), 0


def without_phase(texts: list[str | None]) -> list[str | None]:
    phased = (text for text in set(texts) if text and "|" in text)
    plain: dict[str | None, str] = {t: describe_call(allele_numbers(t), is_phased=False)[0] for t in phased}
    return [plain.get(text, text) for text in texts] if plain else texts


def pack_phase(dosage: Bytes, ploidy: Bytes, phase: Bytes) -> list[bytes]:
    """Return each variant's phase as a row of bits for each haplotype, with the first sample at the top.

    If the calls are diploid and all heterozygotes are phased, the first row implies the second, which is
    left out. This halves the size of the usual phased file.
    """
    is_implied = (ploidy == 2) & ((phase > 0) == (dosage == 1)).all(axis=1)
    n_planes = np.where(is_implied, 1, ploidy.clip(max=MAX_PHASED_PLOIDY))
    planes = np.stack([np.packbits(phase & 1 << place, axis=1) for place in range(n_planes.max())], axis=1)
    return [row[:n].tobytes() for row, n in zip(planes, n_planes.tolist(), strict=True)]


def pack_phase_sets(phase: Bytes, sets: PhaseSets) -> list[bytes | None]:
    """Return each variant's phase sets in four rows of bytes, the highest first, or None if it has none.

    A call without phase repeats the set of the sample's last phased call, so that rows compress well.
    """
    last_phased = np.maximum.accumulate((phase > 0) * np.arange(len(phase), dtype=np.int32)[:, None])
    filled = np.take_along_axis(sets, last_phased, axis=0).astype(">i4")
    planes = filled.view(np.uint8).reshape(*sets.shape, 4).transpose(0, 2, 1)
    has_sets = ((phase > 0) & (sets != WHOLE_CHROMOSOME)).any(axis=1)
    return [row.tobytes() if is_kept else None for row, is_kept in zip(planes, has_sets, strict=True)]


def with_phase(calls: Calls, phases: Sequence[bytes | None], sets: Sequence[bytes | None]) -> Calls:
    """Add the packed phase and phase sets of each variant to the calls of all stored samples."""
    m, n = calls.dosage.shape
    n_planes = np.array([len(blob or b"") for blob in phases]) // -(-n // 8)
    if not n_planes.any():
        return calls
    phase = np.zeros((m, n), np.uint8)
    for count in set(n_planes.tolist()) - {0}:
        rows = np.flatnonzero(n_planes == count)
        planes = np.unpackbits(_planes(phases, rows, count), axis=2, count=n)
        if count == 1:
            phase[rows] = (2 - planes[:, 0]) * (calls.dosage[rows] == 1)
        else:
            phase[rows] = sum(planes[:, place] << place for place in range(count))
    phase_sets = None
    if len(rows := np.flatnonzero([blob is not None for blob in sets])):
        phase_sets = np.full((m, n), WHOLE_CHROMOSOME, np.int32)
        phase_sets[rows] = np.ascontiguousarray(_planes(sets, rows, 4).transpose(0, 2, 1)).view(">i4")[..., 0]
    return dataclasses.replace(calls, phase=phase, phase_sets=phase_sets)


def _planes(blobs: Sequence[bytes | None], rows: NDArray[np.intp], n_planes: int) -> Bytes:
    joined = b"".join(blobs[row] or b"" for row in rows.tolist())
    return np.frombuffer(joined, np.uint8).reshape(len(rows), n_planes, -1)
