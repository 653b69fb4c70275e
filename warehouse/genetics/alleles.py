"""Decides whether two records at one position are the same variant."""

import re
from typing import NamedTuple

from warehouse.genetics.genome import reverse_complement

FILE_ENDING = re.compile(r"(?i)\.(fa|fasta|fna|fas|2bit)(\.b?gz)?$")
MAX_AT_ONE_POSITION = 20  # a position that more records share is a placeholder for "unknown"
ASSAYS = ("dart", "kasp")  # in these formats a marker's id fixes its strand


class Verdict(NamedTuple):
    refusal: str | None  # why the records do not match
    rank: int  # among several candidates, the lowest rank wins
    aligned: str = ""  # the new record's alleles, on the strand of the known one
    merged: str = ""  # the known record's alleles, followed by any that it lacked


def assembly_key(name: str | None) -> str | None:
    """Normalize an assembly's name for comparison. A VCF often gives the name of the FASTA file."""
    return FILE_ENDING.sub("", name).casefold() if name else None


def compare_alleles(known: str, new: str, *, is_one_strand: bool, fix_strand: bool) -> Verdict:
    """Compare two lists of alleles, joined by commas with REF first.

    `is_one_strand` says that both are known to be on the same strand.
    """
    old, incoming = known.split(","), new.split(",")
    flipped = [_complement(allele) for allele in incoming]
    fits, fits_flipped = (_fits(old, alleles, is_one_strand) for alleles in (incoming, flipped))
    if fits and fits_flipped and flipped != incoming and not is_one_strand and len({*old, *incoming}) > 1:
        return Verdict("ambiguous_strand", 10)
    if not fits:
        if not fits_flipped:
            return Verdict("other_alleles", 13)
        if len({*old, *flipped}) == 1:  # A alone and T alone may be the two alleles of one site
            return Verdict("ambiguous_strand", 10)
        if not fix_strand:
            return Verdict("strand_flip", 11)
        incoming = flipped
    # A/AT is an insertion and AT/A a deletion, unless a program has swapped the alleles.
    if len(old[0]) != len(incoming[0]) and not {"-", "+"} & {*old, *incoming}:
        return Verdict("ambiguous_indel" if set(old) == set(incoming) else "other_alleles", 12)
    rank = (0 if old == incoming else 1 if set(old) == set(incoming) else 2) + (0 if fits else 3)
    return Verdict(None, rank, ",".join(incoming), ",".join(dict.fromkeys([*old, *incoming])))


def _fits(old: list[str], incoming: list[str], is_one_strand: bool) -> bool:
    """Whether the lists agree. One may be a subset, because a batch lists only the alleles that it saw."""
    fewer, more = sorted((set(old), set(incoming)), key=len)
    return fewer == more or (fewer < more and (is_one_strand or len(more) == 2))


def _complement(allele: str) -> str:
    return allele if allele.strip("ACGT") else reverse_complement(allele)
