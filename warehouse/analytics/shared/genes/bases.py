"""Trimming of alleles, and the IUPAC ambiguity codes."""

from Bio.Data.IUPACData import ambiguous_dna_values

IUPAC_CODES = {frozenset(bases): code for code, bases in ambiguous_dna_values.items() if code != "X"}


def n_shared(one: str, other: str) -> int:
    """Return the length of the common prefix."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def trimmed(pos: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Drop the bases that two alleles share. An insertion then comes before the position.

    Padding on the right goes first, so that it cannot move an indel along a repeat.
    """
    end = min(n_shared(ref[::-1], alt[::-1]), min(len(ref), len(alt)) - (ref[0] == alt[0]))
    ref, alt = ref[: len(ref) - end], alt[: len(alt) - end]
    start = n_shared(ref, alt)
    return pos + start, ref[start:], alt[start:]
