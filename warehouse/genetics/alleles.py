"""Decides whether two records at one place are the same variant."""

import re
from typing import NamedTuple

from warehouse.genetics.genome import reverse_complement

FILE_ENDING = re.compile(r"(?i)\.(fa|fasta|fna|fas|2bit)(\.b?gz)?$")
MOST_AT_ONE_PLACE = 20  # more records of a dataset share a position only if that stands for "unknown"
ASSAYS = ("dart", "kasp")  # in these formats a marker's id fixes its strand


class Verdict(NamedTuple):
    refusal: str | None  # why they are not matched
    rank: int  # among several candidates the lowest counts
    own: str = ""  # the new record's alleles, on the strand of the known one
    merged: str = ""  # the known record's alleles, followed by any that it lacked


def assembly_key(name: str | None) -> str | None:
    """Return what the spellings of an assembly's name share. A VCF often names the FASTA file instead."""
    return FILE_ENDING.sub("", name).casefold() if name else None


def compare_alleles(known: str, new: str, *, is_one_strand: bool, fix_strand: bool) -> Verdict:
    """Alleles are joined by commas, REF first. `is_one_strand` says that both are on the same strand."""
    old, own = known.split(","), new.split(",")
    flipped = [_complement(allele) for allele in own]
    fits, fits_flipped = (_fits(old, alleles, is_one_strand) for alleles in (own, flipped))
    if fits and fits_flipped and flipped != own and not is_one_strand and len({*old, *own}) > 1:
        return Verdict("ambiguous_strand", 10)
    if not fits:
        if not fits_flipped:
            return Verdict("other_alleles", 13)
        if len({*old, *flipped}) == 1:  # A alone and T alone may be the two alleles of one site
            return Verdict("ambiguous_strand", 10)
        if not fix_strand:
            return Verdict("strand_flip", 11)
        own = flipped
    # A/AT is an insertion and AT/A a deletion, unless a program has swapped the alleles.
    if len(old[0]) != len(own[0]) and not {"-", "+"} & {*old, *own}:
        return Verdict("ambiguous_indel" if set(old) == set(own) else "other_alleles", 12)
    rank = (0 if old == own else 1 if set(old) == set(own) else 2) + (0 if fits else 3)
    return Verdict(None, rank, ",".join(own), ",".join(dict.fromkeys([*old, *own])))


def _fits(old: list[str], own: list[str], is_one_strand: bool) -> bool:
    """A batch lists only the alleles that it has seen, so one list may be part of the other."""
    fewer, more = sorted((set(old), set(own)), key=len)
    return fewer == more or (fewer < more and (is_one_strand or len(more) == 2))


def _complement(allele: str) -> str:
    return allele if allele.strip("ACGT") else reverse_complement(allele)
