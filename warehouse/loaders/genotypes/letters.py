"""Decodes calls that name their alleles: each distinct text once, and then all cells by table lookup."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.errors import count
from warehouse.genetics.genotypes import MAX_PLOIDY, MISSING, Calls
from warehouse.loaders.genotypes.call_forms import NO_CALL_WORDS
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.vcf.cells import Parsed, variant_ploidy
from warehouse.notes import Note, info, warning

Alleles = tuple[str, ...]
# Takes a call's text and its marker's listed alleles. Returns the call's alleles, none if it is missing, and
# whether it is only half missing. Raises ValueError(problem, fix) if the text is not a call.
Split = Callable[[str, Alleles], tuple[Alleles, bool]]

SYMBOLS = tuple("ACGT+-")
A_AND_B = ("A", "B")
HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
NO_ALLELE = set("NX0.?-")
CALL_FIX = "Write calls as letters, such as AG, R or NN. Declare another code for no call with --missing."
CASE_FIX = "Write the allele a as B, so that the calls AA, Aa and aa become AA, AB and BB."
NUMBER_FIX = "Write calls such as 1/2. Declare another code for no call with --missing."
NOTES = {
    "minus_strand": (info, "The alleles of {} on the - strand were complemented to the forward strand."),
    "unlisted_alleles": (warning, "The calls of {} have alleles that are not listed. The calls were used."),
    "mixed_ploidy": (info, "The calls of {} differ in their number of letters, and so in ploidy."),
}


class Decoded(NamedTuple):
    parsed: Parsed
    alleles: list[Alleles]  # of each row, with REF first
    tallies: Counter[str]


@dataclass(frozen=True)
class Coding:
    ploidy: int | None
    missing: frozenset[str]  # in upper case

    def split_letters(self, spelling: str, listed: Alleles) -> tuple[Alleles, bool]:
        """Split a call such as AG, A/G, R or AAAB."""
        text = spelling.strip().upper()
        if text in self.missing or text in NO_CALL_WORDS:
            return (), False
        if set(spelling) - set("/|: ") == {
            "A",
            "a",
        }:  # in upper case, this heterozygote would be a homozygote
            raise ValueError("tells its alleles apart by letter case", CASE_FIX)
        is_ab = listed == A_AND_B
        if text == "0" and len(listed) == 2 and set(listed) & set("+-"):  # TASSEL's heterozygous indel
            text = "".join(listed)
        heterozygotes = {"H": "AB"} if is_ab else HETEROZYGOTES
        text = heterozygotes.get(text) or re.sub("[/|: ]", "", text * 2 if len(text) == 1 else text)
        unknown = NO_ALLELE - set(listed)
        if not set(text) <= unknown.union(A_AND_B if is_ab else SYMBOLS):
            raise ValueError("is not a genotype", CALL_FIX)
        return self.checked(tuple(text), unknown)

    def split_numbers(self, spelling: str, listed: Alleles) -> tuple[Alleles, bool]:
        """Split a call such as 1/2, or 1 for its homozygote. 0 is an allele only if it is listed."""
        text = spelling.strip().upper()
        if text in self.missing or text in NO_CALL_WORDS:
            return (), False
        alleles = tuple(re.split(" ?[/|] ?", text))
        unknown = NO_ALLELE - set(listed)
        if not all(allele in unknown or (allele.isdecimal() and len(allele) < 4) for allele in alleles):
            raise ValueError("is not a genotype", NUMBER_FIX)
        return self.checked(alleles * 2 if len(alleles) == 1 else alleles, unknown)

    def checked(self, alleles: Alleles, unknown: set[str]) -> tuple[Alleles, bool]:
        """Make a call with an unknown allele missing, and give a homozygote the declared ploidy."""
        if len(alleles) > MAX_PLOIDY:
            raise ValueError("is not a genotype", CALL_FIX)
        if not alleles or unknown.intersection(alleles):
            return (), not unknown.issuperset(alleles)
        if self.ploidy and len(alleles) != self.ploidy:
            if len(set(alleles)) > 1:
                fix = "Correct it, or leave out --ploidy."
                raise ValueError(f"gives no dosage at ploidy {self.ploidy}", fix)
            alleles = alleles[:1] * self.ploidy
        return alleles, False


def describe_tallies(tallies: Counter[str]) -> list[Note]:
    found = {code: count(tallies[code], "marker") for code in NOTES if tallies[code]}
    return [note(code, text.format(found[code])) for code, (note, text) in NOTES.items() if code in found]


def decode_calls(
    codes: NDArray[Any], spellings: Mapping[int, str] | Sequence[str], listed: Sequence[Alleles], split: Split
) -> Decoded:
    """Decode (markers, samples) indices into `spellings`. The first listed allele is REF."""
    dosage, ploidies = np.empty((2, *codes.shape), np.uint8)
    alleles: list[Alleles] = [()] * len(codes)
    texts_of_row, n_half = {}, 0
    tallies: Counter[str] = Counter()
    by_listed = defaultdict(list)
    for row, named in enumerate(listed):
        by_listed[named].append(row)
    for named, rows in by_listed.items():
        group_codes = codes[rows].astype(np.intp)
        times = np.bincount(group_codes.ravel())
        calls = {}
        for code in np.flatnonzero(times).tolist():
            try:
                calls[code], is_half = split(spellings[code], named)
            except ValueError as error:
                row, slot = np.argwhere(group_codes == code)[0]
                problem, fix = error.args
                problem = f"the call {spellings[code][:20]!r} {problem}"
                raise RecordError(rows[row], problem, slot, fix) from None
            n_half += int(times[code]) * is_half
        for found, chosen in _by_alleles(group_codes, calls, named).items():
            part, places = group_codes[chosen], np.array(rows)[chosen]
            ref = found[0] if found else None
            counts = {c: len(call) - call.count(ref) if call else MISSING for c, call in calls.items()}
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
    tallies["half_missing"] = n_half
    return Decoded(Parsed(Calls(dosage, ploidy, mixed), texts_of_row, n_half), alleles, tallies)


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


def _by_alleles(codes: NDArray[np.intp], calls: dict[int, Alleles], named: Alleles) -> dict[Alleles, Any]:
    """Group rows by their listed alleles or, if the calls have other alleles, by those of the calls."""
    others = {allele for call in calls.values() for allele in call} - set(named)
    if not others:
        return {named: slice(None)}
    symbols = [*named, *sorted(others, key=_allele_order)]
    bit_of = {allele: 1 << index for index, allele in enumerate(symbols)}
    masks = {code: sum(map(bit_of.__getitem__, set(call))) for code, call in calls.items()}
    bits = _table(masks, np.min_scalar_type(1 << len(symbols)))
    rows_of_mask = defaultdict(list)
    for row, mask in enumerate(np.bitwise_or.reduce(bits.take(codes), axis=1).tolist()):
        rows_of_mask[mask].append(row)
    groups: dict[Alleles, list[int]] = defaultdict(list)
    for mask, rows in rows_of_mask.items():
        seen = tuple(allele for allele in symbols if mask & bit_of[allele])
        groups[named if set(seen) <= set(named) else seen] += rows
    return groups


def _allele_order(allele: str) -> tuple[bool, int, str]:
    """Sort letters by the alphabet and numbers by size, and put the symbols of indels last."""
    return not allele.isalnum(), len(allele), allele


def _table(values: dict[int, int], dtype: Any = np.uint16) -> NDArray[Any]:
    table = np.zeros(max(values) + 1, dtype)
    table[list(values)] = np.array(list(values.values()), dtype)
    return table


def _allele_texts(codes: list[int], calls: dict[int, Alleles], alleles: Alleles) -> list[str | None]:
    texts = {code: "/".join(map(str, sorted(map(alleles.index, calls[code])))) for code in set(codes)}
    return [texts[code] or None for code in codes]
