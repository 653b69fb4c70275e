"""Decodes the samples' fields of many BCF records that share a layout, with whole-array operations."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Integers, Words
from warehouse.genetics.genotypes import (
    DS_SCALE,
    MAX_PLOIDY,
    MISSING,
    MISSING_WORD,
    WHOLE_CHROMOSOME,
    Calls,
    PhaseSets,
)
from warehouse.genetics.phase import MAX_PHASED_PLOIDY, describe_call
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.vcf.cells import (
    ALLELE_SETS_KEY,
    PHASE_SET_KEYS,
    Parsed,
    parse_cells,
    phase_set_number,
    variant_ploidy,
)

CHARACTER = 7
TYPES = {
    kind: np.dtype(name) for kind, name in {0: "i1", 1: "i1", 2: "<i2", 3: "<i4", 5: "<f4", 7: "u1"}.items()
}
FLOAT_PADDING = 0x7F800002  # fills up a short vector; the missing value is another NaN
LAST_SPECIAL = 7  # the lowest eight values of an integer type are reserved, for missing and padding first


class Field(NamedTuple):
    key: bytes
    kind: int
    length: int  # values per sample


def parse_fields(data: dict[Field, bytes], n_alleles: Integers, n: int) -> Parsed:
    m = len(n_alleles)
    parsed = Parsed(Calls.of_ploidy(np.full((m, n), MISSING, np.uint8), 0))
    sides: dict[str, Any] = {}
    keeps_phase = all(field.key != ALLELE_SETS_KEY for field in data)
    phase_fields = {}
    for field, content in data.items():
        values = np.frombuffer(content, TYPES[field.kind]).reshape(m, n, field.length)
        name = field.key.decode().lower()
        if name == "gt":
            parsed = _genotypes(values, n_alleles, keeps_phase=keeps_phase)
        elif field.key in (*PHASE_SET_KEYS, ALLELE_SETS_KEY):
            phase_fields[field.key] = values
        elif field.kind == CHARACTER:  # declared as Type=String
            texts = [b"\t".join(row.tolist()) + b"\n" for row in values.view(f"S{field.length}")[:, :, 0]]
            sides[name] = getattr(parse_cells(texts, [field.key], n_alleles, n, True).calls, name)
        elif name == "ds":
            sides[name] = _thousandths(values)
        else:
            missing, dtype = (MISSING_WORD, np.uint16) if name == "dp" else (MISSING, np.uint8)
            first = values[:, :, 0] if values.itemsize == 4 else values[:, :, 0].astype(np.int32)
            with np.errstate(invalid="ignore"):  # the missing float is a signalling NaN
                sides[name] = np.where(first >= 0, np.minimum(first, missing - 1), missing).astype(dtype)
    key = next((key for key in PHASE_SET_KEYS if key in phase_fields), None)
    if key and parsed.calls.phase is not None:
        sides["phase_sets"] = _phase_sets(phase_fields[key], parsed.calls.phase)
    return Parsed(Calls(**vars(parsed.calls) | sides), parsed.alleles, parsed.n_half_missing)


def _genotypes(codes: NDArray[Any], n_alleles: Integers, *, keeps_phase: bool) -> Parsed:
    """Decode GT. A code is (allele + 1) * 2 + phase, so a dot is 0 or 1. Padding is negative."""
    if codes.dtype.kind != "i" or codes.shape[2] > MAX_PLOIDY:
        raise RecordError(0, f"GT is not a genotype of at most {MAX_PLOIDY} alleles")
    # The specification's own examples have allele 1 where ALT is a dot.
    if (beyond := np.flatnonzero(codes.max(axis=(1, 2)) // 2 > n_alleles.clip(min=2))).size:
        slot, place = divmod(int(codes[beyond[0]].argmax()), codes.shape[2])
        problem = f"GT has allele {codes[beyond[0], slot, place] // 2 - 1}, which ALT lacks"
        raise RecordError(beyond[0], problem, slot)
    if codes.min() < 0:
        _check_marks(codes)
    written, known, dosage = np.zeros((3, *codes.shape[:2]), np.uint8)
    has_bars = keeps_phase and bool(np.bitwise_or.reduce(codes, axis=None) & 1)
    phase, has_slash = np.zeros(dosage.shape, np.uint8), np.zeros(dosage.shape, bool)
    for place in range(codes.shape[2]):
        code = codes[:, :, place].copy()
        if has_bars:
            phase |= (code >= 4).view(np.uint8) * np.uint8(1 << place & 255)
            if place:  # the first allele has no separator before it, and padding is odd
                has_slash |= code & 1 == 0
        written += (code >= 0).view(np.uint8)
        known += (code >= 2).view(np.uint8)
        dosage += (code >= 4).view(np.uint8)
    is_half = (known < written) & (known > 0)
    known *= ~is_half
    dosage |= np.negative((known == 0).view(np.uint8))
    if has_bars:
        phase *= (~has_slash & (dosage < known) & (known <= MAX_PHASED_PLOIDY)).view(np.uint8)
    alleles = {}
    for row in np.flatnonzero(n_alleles > 2).tolist():
        alleles[row], phase[row] = _multiallelic(codes[row], keeps_phase)
    calls = Calls(dosage, *variant_ploidy(known), phase=phase if has_bars else None)
    return Parsed(calls, alleles, int(np.count_nonzero(is_half)))


def _check_marks(codes: NDArray[Any]) -> None:
    """Check negative codes. They may only be padding after a call's alleles, or a wholly missing call."""
    missing, is_mark = np.iinfo(codes.dtype).min, codes < 0
    is_wrong = is_mark & (codes > missing + 1)
    later = codes[:, :, 1:]
    is_wrong[:, :, 1:] |= np.where(is_mark[:, :, :-1], later >= 0, later == missing)
    if is_wrong.any():
        row, slot, _ = np.argwhere(is_wrong)[0]
        raise RecordError(row, "GT is damaged", slot)


def _multiallelic(codes: NDArray[Any], keeps_phase: bool) -> tuple[list[str | None], list[int]]:
    """Return the alleles and the phase of each call of a record."""
    calls = list(map(tuple, codes.tolist()))
    described: dict[tuple[int, ...], tuple[str | None, int]] = dict.fromkeys(calls, (None, 0))
    for call in described:
        numbers = [code // 2 - 1 for code in call if code >= 0]
        if numbers and min(numbers) >= 0:
            is_phased = keeps_phase and all(code & 1 for code in call[1:])
            described[call] = describe_call(numbers, is_phased=is_phased)
    return [described[call][0] for call in calls], [described[call][1] for call in calls]


def _phase_sets(values: NDArray[Any], phase: Bytes) -> PhaseSets:
    sets = np.full(phase.shape, WHOLE_CHROMOSOME, np.int32)
    given = values[phase > 0]
    if values.dtype == TYPES[CHARACTER]:
        texts, which = np.unique(given.view(f"S{values.shape[2]}")[:, 0], return_inverse=True)
        sets[phase > 0] = np.array([phase_set_number(text) for text in texts.tolist()], np.int32)[which]
    else:
        with np.errstate(invalid="ignore"):  # the missing float is a signalling NaN
            sets[phase > 0] = np.where(given[:, 0] >= 0, given[:, 0], np.int64(WHOLE_CHROMOSOME))
    return sets


def _thousandths(values: NDArray[Any]) -> Words:
    """Convert DS to thousandths. The dosages of several ALT alleles are added."""
    if values.dtype.kind == "f":
        # Six decimals remove the error of single precision, so that ties round as they do in a VCF.
        with np.errstate(invalid="ignore"):
            numbers = values.astype(np.float64).round(6)
        is_padding = values.view("<u4") == FLOAT_PADDING
    else:
        lowest = np.iinfo(values.dtype).min
        numbers, is_padding = np.where(values <= lowest + LAST_SPECIAL, np.nan, values), values == lowest + 1
    numbers[:, :, 1:][is_padding[:, :, 1:]] = 0
    total = numbers.sum(axis=2)
    if (wrong := np.argwhere((numbers <= -0.01).any(axis=2) | (total > MAX_PLOIDY))).size:
        row, slot = wrong[0]
        raise RecordError(row, f"DS is {total[row, slot]:g}, which is not a dosage", slot)
    thousandths = np.where(np.isnan(total), MISSING_WORD, np.rint(total * DS_SCALE).clip(min=0))
    return thousandths.astype(np.uint16)
