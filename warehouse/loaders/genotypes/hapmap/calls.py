"""Decodes the calls of many HapMap rows: each distinct text once, and then all cells by table lookup."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from warehouse.genetics.genotypes import MAX_PLOIDY, MISSING, Calls
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.vcf.cells import TAB, Parsed, variant_ploidy

SYMBOLS = "ACGT+-"
HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
NO_ALLELE = set("NX0.?-")
WHOLLY_MISSING = ("", "NA", "N/A")
CALL_FIX = "Write calls as letters, such as AG, R or NN. Declare another code for no call with --missing."


@dataclass(frozen=True)
class Coding:
    ploidy: int | None
    missing: frozenset[str]


def parse_calls(
    texts: list[bytes], listed: Sequence[str], n: int, coding: Coding
) -> tuple[Parsed, list[str], Counter[str]]:
    """Return the calls, each row's alleles with REF first, and counts of the unusual rows."""
    codes, spellings = _encode(texts, n)
    dosage, ploidies = np.empty((2, *codes.shape), np.uint8)
    alleles, texts_of_row, n_half = [""] * len(texts), {}, 0
    tallies: Counter[str] = Counter()
    by_listed = defaultdict(list)
    for row, cell in enumerate(listed):
        by_listed[cell].append(row)
    for cell, rows in by_listed.items():
        named = "".join(dict.fromkeys(a for a in re.split(r"[/|,:\s]", cell.upper()) if a in set(SYMBOLS)))
        group_codes = codes[rows].astype(np.intp)
        times = np.bincount(group_codes.ravel())
        calls = {}
        for code in np.flatnonzero(times).tolist():
            try:
                calls[code], is_half = _decode(spellings[code], named, coding)
            except ValueError as error:
                row, slot = np.argwhere(group_codes == code)[0]
                problem, fix = error.args
                problem = f"the call {spellings[code][:20]!r} {problem}"
                raise RecordError(rows[row], problem, slot, fix) from None
            n_half += int(times[code]) * is_half
        for found, chosen in _by_alleles(group_codes, calls, named).items():
            part, places = group_codes[chosen], np.array(rows)[chosen]
            counts = {c: len(call) - call.count(found[:1]) if call else MISSING for c, call in calls.items()}
            # One look-up gives both bytes.
            both = _table({code: 256 * len(calls[code]) + c for code, c in counts.items()}).take(part)
            dosage[places], ploidies[places] = both.astype(np.uint8), both >> 8
            for place, row_codes in zip(places.tolist(), part, strict=True):
                alleles[place] = found
                if len(found) > 2:
                    texts_of_row[place] = _allele_texts(row_codes.tolist(), calls, found)
            tallies["unlisted_alleles"] += len(places) * bool(named and set(found) - set(named))
    _refuse_shortened_homozygotes(dosage, ploidies)
    ploidy, mixed = variant_ploidy(ploidies)
    if mixed is not None:
        tallies["mixed_ploidy"] = int(np.count_nonzero(mixed.min(axis=1) != ploidy))
    return Parsed(Calls(dosage, ploidy, mixed), texts_of_row, n_half), alleles, tallies


def _refuse_shortened_homozygotes(dosage: NDArray[np.uint8], ploidies: NDArray[np.uint8]) -> None:
    """Refuse a polyploid sample whose homozygotes are written as `G` or `GG`: their dosage would be 2."""
    if ploidies.max() <= 2:
        return
    is_short = ploidies == 2
    is_shortened = is_short.any(axis=0) & (ploidies.max(axis=0) > 2) & ~(is_short & (dosage == 1)).any(axis=0)
    if is_shortened.any():
        slot = int(is_shortened.argmax())
        ploidy = ploidies[:, slot].max()
        problem = f"the call has one or two letters, but others of this sample have {ploidy}"
        fix = f"If homozygotes are shortened, give --ploidy {ploidy}. Otherwise correct the call."
        raise RecordError(int(is_short[:, slot].argmax()), problem, slot, fix)


def _encode(texts: list[bytes], n: int) -> tuple[NDArray[Any], dict[int, str]]:
    """Return a code for each cell, and the spelling that a code stands for."""
    for width in (1, 2):
        if all(len(text) == n * (width + 1) - 1 for text in texts):
            data = np.frombuffer(b"\t".join([*texts, b""]), np.uint8)
            if (data[width :: width + 1] == TAB).all() and np.count_nonzero(data == TAB) == len(texts) * n:
                strides = (n * (width + 1), width + 1)
                return np.ndarray((len(texts), n), f"<u{width}", data, 0, strides), _ByteSpellings()
    for row, text in enumerate(texts):
        found = text.count(b"\t") + 1
        if found > n and not text[n - found :].strip(b"\t"):
            texts[row] = text[: n - found]
        elif found != n:
            raise RecordError(row, f"the row has {found:,} calls, the header {n:,} samples")
    encoded = pc.split_pattern(pa.array(texts, pa.large_binary()), b"\t").flatten().dictionary_encode()
    spellings = (spelling.decode(errors="replace") for spelling in encoded.dictionary.to_pylist())
    return encoded.indices.to_numpy().reshape(len(texts), n), dict(enumerate(spellings))


class _ByteSpellings(dict[int, str]):
    """Maps a code that consists of a cell's one or two bytes back to its text."""

    def __missing__(self, code: int) -> str:
        return code.to_bytes(1 + (code > 255), "little").decode(errors="replace")


def _decode(spelling: str, named: str, coding: Coding) -> tuple[str, bool]:
    """Return a call's alleles, none if it is missing, and whether it is only half missing."""
    text = spelling.strip().upper()
    if text in coding.missing or text in WHOLLY_MISSING:
        return "", False
    if text == "0" and len(named) == 2 and set(named) & set("+-"):  # TASSEL's heterozygous indel
        text = named
    text = HETEROZYGOTES.get(text) or re.sub("[/|:]", "", text * 2 if len(text) == 1 else text)
    unknown = NO_ALLELE - set(named)
    if not set(text) <= unknown | set(SYMBOLS) or len(text) > MAX_PLOIDY:
        raise ValueError("is not a genotype", CALL_FIX)
    if not text or set(text) & unknown:
        return "", not set(text) <= unknown
    if coding.ploidy and len(text) != coding.ploidy:
        if len(set(text)) > 1:
            fix = "Correct it, or leave out --ploidy."
            raise ValueError(f"gives no dosage at ploidy {coding.ploidy}", fix)
        text = text[0] * coding.ploidy
    return text, False


def _by_alleles(codes: NDArray[np.intp], calls: dict[int, str], named: str) -> dict[str, Any]:
    """Group rows by their listed alleles or, if the calls have other alleles, by those of the calls."""
    if set("".join(calls.values())) <= set(named):
        return {named: slice(None)}
    bits = _table({code: sum(1 << SYMBOLS.index(a) for a in set(call)) for code, call in calls.items()})
    groups = defaultdict(list)
    for row, mask in enumerate(np.bitwise_or.reduce(bits.take(codes), axis=1).tolist()):
        seen = [a for a in dict.fromkeys(named + SYMBOLS) if mask >> SYMBOLS.index(a) & 1]
        groups[named if set(seen) <= set(named) else "".join(seen)].append(row)
    return groups


def _table(values: dict[int, int]) -> NDArray[np.uint16]:
    table = np.zeros(max(values) + 1, np.uint16)
    table[list(values)] = list(values.values())
    return table


def _allele_texts(codes: list[int], calls: dict[int, str], alleles: str) -> list[str | None]:
    texts = {code: "/".join(sorted(str(alleles.index(a)) for a in calls[code])) for code in set(codes)}
    return [texts[code] or None for code in codes]
