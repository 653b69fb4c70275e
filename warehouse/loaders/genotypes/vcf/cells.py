"""Parses the sample columns of many records that share a FORMAT, with whole-array operations.

The usual spellings (`0/1`, `./.`, short numbers) are decoded by arithmetic on arrays of their bytes. Other
spellings are collected in a dictionary, so that Python parses each distinct one only once.
"""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from warehouse.genetics.arrays import AnyIntegers, Bytes, Flags, Integers, Words
from warehouse.genetics.genotypes import (
    DS_SCALE,
    MAX_PLOIDY,
    MISSING,
    MISSING_WORD,
    WHOLE_CHROMOSOME,
    Calls,
    PhaseSets,
)
from warehouse.genetics.phase import describe_call
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.vcf.columns import Spans
from warehouse.loaders.genotypes.vcf.separators import WORD_BITS, Finder, find_fields, places

TAB, LINE_FEED, COLON, DOT, SLASH, BAR, ZERO = b"\t\n:./|0"
GT = re.compile(rb"[/|]?(\d+|\.)([/|](\d+|\.))*")
NO_VALUE = {b"", b".", b"NA"}
PHASE_SET_KEYS = (b"PS", b"PID")  # the first that a record has counts; GATK has written PID alone
ALLELE_SETS_KEY = b"PSL"  # gives each allele its own phase set, which cannot be stored


@dataclass(frozen=True)
class Parsed:
    calls: Calls
    alleles: dict[int, list[str | None]] = field(default_factory=dict)  # by row, for multi-allelic records
    n_half_missing: int = 0


def parse_cells(texts: Sequence[bytes], keys: list[bytes], n_alleles: Integers, n: int, ds: bool) -> Parsed:
    """Parse each record's sample columns, which end in a line feed."""
    return parse_spans(Spans.of(texts), keys, n_alleles, n, ds)


def parse_spans(texts: Spans, keys: list[bytes], n_alleles: Integers, n: int, ds: bool) -> Parsed:
    cells = _Cells(texts, len(keys), n)
    if b"GT" in keys:
        parsed = _genotypes(cells, keys.index(b"GT"), n_alleles, keeps_phase=ALLELE_SETS_KEY not in keys)
    else:
        cells.field(0)  # checks the number of samples
        parsed = Parsed(Calls.of_ploidy(np.full(cells.shape, MISSING, np.uint8), 0))
    dp = _whole_numbers(cells, keys.index(b"DP"), "DP", MISSING_WORD) if b"DP" in keys else None
    gq = _whole_numbers(cells, keys.index(b"GQ"), "GQ", MISSING).astype(np.uint8) if b"GQ" in keys else None
    imputed = _thousandths(cells, keys.index(b"DS")) if ds and b"DS" in keys else None
    calls = replace(parsed.calls, dp=dp, gq=gq, ds=imputed)
    if calls.phase is not None and (key := next((key for key in PHASE_SET_KEYS if key in keys), None)):
        calls = replace(calls, phase_sets=_phase_sets(cells, keys.index(key), calls.phase))
    return replace(parsed, calls=calls)


class _Cells:
    """Locates the fields of (records, samples) cells in their joined text."""

    def __init__(self, texts: Spans, n_keys: int, n: int) -> None:
        sizes = texts.stops - texts.starts
        self.shape = (len(sizes), n)
        self._texts, self._n_keys, self._size = texts, n_keys, int(sizes.sum())
        self._bytes = texts.joined(2 * WORD_BITS + -(1 + self._size) % WORD_BITS)
        self._finder: Finder | None = None
        self.is_four_bytes_each = n_keys == 1 and (sizes == 4 * n).all()

    def four_bytes(self) -> list[Bytes]:
        """Return the four bytes of four-byte cells, as four arrays. A cast is the fastest way to get them."""
        shifted = (self._bytes[offset : offset + self._size] for offset in range(1, 5))
        return [view.view("<u4").astype(np.uint8).reshape(self.shape) for view in shifted]

    def leading_bytes(self, starts: Integers, count: int) -> list[Bytes]:
        """Return the first, second... byte of each field."""
        return [self._bytes[offset:].take(starts) for offset in range(count)]

    def field(self, index: int) -> tuple[Integers, AnyIntegers]:
        """Return the start and length of a field in every cell. The length is 0 where it is omitted."""
        self._finder = self._finder or self._find_fields()
        return self._finder(index)

    def _find_fields(self) -> Finder:
        m, n = self.shape
        flags = self._bytes <= LINE_FEED
        separators = places(flags)
        is_even = len(separators) == m * n + 1 and (self._bytes[separators[::n]] == LINE_FEED).all()
        if not is_even or self._bytes.min() < TAB:
            raise self._ragged()
        separators += 1
        n_fields, finder = find_fields(np.equal(self._bytes, COLON, out=flags), separators)
        if n_fields.max() > self._n_keys:
            cell = int(np.argmax(n_fields > self._n_keys))
            raise self.fault(cell, "there are more fields than FORMAT names")
        return finder

    def _ragged(self) -> RecordError:
        bounds = zip(self._texts.starts, self._texts.stops, strict=True)
        texts = [self._texts.text[start:stop].tobytes() for start, stop in bounds]
        for row, text in enumerate(texts):
            if (found := text.count(b"\t") + 1) != self.shape[1]:
                return RecordError(row, f"the record has {found:,} samples, the header {self.shape[1]:,}")
        row = next(row for row, text in enumerate(texts) if min(text[:-1], default=TAB) < TAB)
        return RecordError(row, "the record holds control characters")

    def fault(self, cell: int, problem: str) -> RecordError:
        row, slot = divmod(int(cell), self.shape[1])
        return RecordError(row, problem, slot)

    def parse_distinct(
        self, chosen: Integers, starts: Integers, lengths: AnyIntegers, parse: Callable[[bytes], Any]
    ) -> tuple[list[Any], Integers]:
        """Parse each distinct spelling among the chosen cells; return the results and each cell's index."""
        starts, lengths = starts[chosen], lengths[chosen].astype(np.int64)
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        data = self._bytes[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        encoded = pa.Array.from_buffers(pa.large_binary(), len(chosen), buffers).dictionary_encode()
        indices = encoded.indices.to_numpy().astype(np.int64)
        results = []
        for index, spelling in enumerate(encoded.dictionary.to_pylist()):
            try:
                results.append(parse(spelling.strip()))
            except ValueError as error:
                shown = repr(spelling[:40].decode(errors="replace"))
                raise self.fault(chosen[np.argmax(indices == index)], str(error).format(shown)) from None
        return results, indices

    def parse_remaining(self, values: Words, done: Flags, index: int, parse: Callable[[bytes], int]) -> Words:
        """Fill in the values of a field that array arithmetic could not decode."""
        if (odd := np.flatnonzero(~done)).size:
            parsed, which = self.parse_distinct(odd, *self.field(index), parse)
            values[odd] = np.array(parsed, np.uint16)[which]
        return values.reshape(self.shape)


def _diploid(first: Bytes, between: Bytes, second: Bytes) -> tuple[Bytes, Bytes | None, Flags]:
    """Decode three bytes of GT into dosage and phase, and flag the plain forms, such as 0/1, 1|1 or ./."""
    is_missing, has_bar = (first == DOT) & (second == DOT), between == BAR
    first -= ZERO
    second -= ZERO
    is_plain = (((first | second) < 2) | is_missing) & ((between == SLASH) | has_bar)
    first += second
    first |= np.negative(is_missing.view(np.uint8))
    if not has_bar.any():
        return first, None, is_plain
    has_bar &= first == 1
    second += 1
    second *= has_bar.view(np.uint8)
    return first, second, is_plain


def _genotypes(cells: _Cells, index: int, n_alleles: Integers, *, keeps_phase: bool) -> Parsed:
    m, n = cells.shape
    if cells.is_four_bytes_each and (n_alleles == 2).all():
        *call, separator = cells.four_bytes()
        dosage, phase, is_plain = _diploid(*call)
        if is_plain.all() and np.count_nonzero(separator == TAB) == m * (n - 1):
            return Parsed(replace(Calls.of_ploidy(dosage, 2), phase=phase))

    starts, lengths = cells.field(index)
    dosage, phase, is_plain = _diploid(*cells.leading_bytes(starts, 3))
    phase = phase.reshape(m, n) if keeps_phase and phase is not None else None
    is_plain &= lengths == 3
    is_plain.reshape(m, n)[n_alleles != 2] = False
    odd = np.flatnonzero(~is_plain)
    if not odd.size:
        return Parsed(replace(Calls.of_ploidy(dosage.reshape(m, n), 2), phase=phase))

    spellings, which = cells.parse_distinct(odd, starts, lengths, lambda text: _parse_gt(text, keeps_phase))
    counts, sizes, highest, is_half, texts, phases = (
        np.array(c, object) for c in zip(*spellings, strict=True)
    )
    # The specification's own examples have allele 1 where ALT is a dot.
    if (beyond := np.flatnonzero(highest.astype(np.int64)[which] >= n_alleles.clip(min=2)[odd // n])).size:
        raise cells.fault(odd[beyond[0]], f"GT has allele {highest[which[beyond[0]]]}, which ALT lacks")
    ploidies = np.uint8(2) * (dosage != MISSING)
    dosage[odd], ploidies[odd] = counts.astype(np.uint8)[which], sizes.astype(np.uint8)[which]
    if phase is not None or phases.any():
        phase = np.zeros((m, n), np.uint8) if phase is None else phase
        phase.put(odd, phases.astype(np.uint8)[which])
    multiallelic = np.flatnonzero(n_alleles > 2).tolist()
    offsets = np.searchsorted(odd, np.array(multiallelic) * n)
    alleles = {row: texts[which[at : at + n]].tolist() for row, at in zip(multiallelic, offsets, strict=True)}
    n_half = int(is_half.astype(bool)[which].sum())
    calls = Calls(dosage.reshape(m, n), *variant_ploidy(ploidies.reshape(m, n)), phase=phase)
    return Parsed(calls, alleles, n_half)


def variant_ploidy(ploidies: Bytes) -> tuple[Bytes, Bytes | None]:
    """Turn each call's ploidy, 0 where it is missing, into `ploidy` and `ploidies` of `Calls`."""
    ploidy = ploidies.max(axis=1)
    if not ((ploidies != ploidy[:, None]) & (ploidies != 0)).any():
        return ploidy, None
    return ploidy, np.where(ploidies == 0, ploidy[:, None], ploidies)


def _parse_gt(text: bytes, keeps_phase: bool) -> tuple[int, int, int, bool, str | None, int]:
    """Return the dosage, ploidy and highest allele, whether it is half missing, the alleles and the phase."""
    if text in NO_VALUE:
        return MISSING, 0, 0, False, None, 0
    if not GT.fullmatch(text):
        raise ValueError("GT is {}, which is not a genotype")
    parts = re.split(rb"[/|]", text.lstrip(b"/|"))
    if len(parts) > MAX_PLOIDY or max(map(len, parts)) > 6:
        raise ValueError(f"GT is {{}}, beyond the limits of {MAX_PLOIDY} alleles and 6 digits")
    known = [int(part) for part in parts if part != b"."]
    if len(known) < len(parts):
        return MISSING, 0, max(known, default=0), bool(known), None, 0
    # A separator before the first allele is ignored: if the others are placed, so is the first.
    is_phased = keeps_phase and b"/" not in text[1:]
    return sum(map(bool, known)), len(known), max(known), False, *describe_call(known, is_phased=is_phased)


def _phase_sets(cells: _Cells, index: int, phase: Bytes) -> PhaseSets:
    sets = np.full(cells.shape, WHOLE_CHROMOSOME, np.int32)
    if (phased := np.flatnonzero(phase)).size:
        numbers, which = cells.parse_distinct(phased, *cells.field(index), phase_set_number)
        sets.put(phased, np.array(numbers, np.int32)[which])
    return sets


def phase_set_number(text: bytes) -> int:
    """Return the number of a phase set. One that has a name instead, as some programs write, gets a hash."""
    if text in NO_VALUE:
        return WHOLE_CHROMOSOME
    if text.isdigit() and len(text) <= 10 and int(text) < WHOLE_CHROMOSOME:
        return int(text)
    return zlib.crc32(text) % WHOLE_CHROMOSOME


def _whole_numbers(cells: _Cells, index: int, key: str, missing: int) -> Words:
    """Parse DP or GQ, rounding down and capping below `missing`. A negative number is missing."""
    starts, lengths = cells.field(index)
    first, *others = cells.leading_bytes(starts, int(lengths.max().clip(1, 4)))
    is_missing = (lengths == 0) | ((lengths == 1) & (first == DOT))
    first -= ZERO
    values, is_plain = first.astype(np.uint16), (first < 10) & (lengths <= 4)
    for place, digit in enumerate(others, 1):
        more = lengths > place
        digit -= ZERO
        digit *= more
        is_plain &= digit < 10
        values *= more * np.uint8(9) + np.uint8(1)
        values += digit
    if values.max() >= missing:
        np.minimum(values, missing - 1, out=values)
    values |= is_missing * np.uint16(missing)

    def parse(text: bytes) -> int:
        number = _number(text, key)
        return missing if number is None or number < 0 else int(min(number, missing - 1))

    return cells.parse_remaining(values, is_plain | is_missing, index, parse)


def _thousandths(cells: _Cells, index: int) -> Words:
    """Parse DS. The dosages of several ALT alleles are added."""
    starts, lengths = cells.field(index)
    whole, point, *decimals = cells.leading_bytes(starts, 5)
    whole -= ZERO
    values = whole * np.uint16(DS_SCALE)
    is_plain = (whole < 10) & ((lengths == 1) | ((lengths > 2) & (lengths < 6) & (point == DOT)))
    for place, digit in enumerate(decimals, 1):
        digit -= ZERO
        digit *= lengths > place + 1
        is_plain &= digit < 10
        values += digit * np.uint16(DS_SCALE // 10**place)

    def parse(text: bytes) -> int:
        numbers = [_number(item, "DS") for item in text.split(b",")]
        total = sum(number or 0 for number in numbers)
        if min(number or 0 for number in numbers) <= -0.01 or total > MAX_PLOIDY:
            raise ValueError("DS is {}, which is not a dosage")
        return MISSING_WORD if None in numbers else max(0, round(total * DS_SCALE))

    return cells.parse_remaining(values, is_plain, index, parse)


def _number(text: bytes, key: str) -> float | None:
    try:
        number = float(b"nan" if text in NO_VALUE else text.replace(b"_", b"?"))  # Python allows 1_0
    except ValueError:
        raise ValueError(f"{key} is {{}}, which is not a number") from None
    return number if number == number else None
