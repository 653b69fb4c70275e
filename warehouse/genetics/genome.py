"""A genome in memory: its sequences' lengths, with bases read from the store when they are needed."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from warehouse.genetics.chromosomes import match_chromosomes

AMINO_ACIDS = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"  # NCBI's table 1
CODONS = dict(zip(map("".join, itertools.product("TCAG", repeat=3)), AMINO_ACIDS, strict=True))
COMPLEMENT = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


@dataclass(frozen=True)
class Genome:
    assembly: str | None
    lengths: Mapping[str, int]  # by sequence name
    bases: Callable[[str, int, int], str]  # (sequence, start, end): 1-based, inclusive, cut to its length

    def with_chromosome_names(self, chroms: Iterable[str]) -> "Genome":
        """Return the genome with its sequences renamed to the matching names among `chroms`."""
        names = match_chromosomes(self.lengths, chroms)
        source = {names.get(name, name): name for name in self.lengths}
        lengths = {name: self.lengths[original] for name, original in source.items()}
        return Genome(self.assembly, lengths, lambda chrom, start, end: self.bases(source[chrom], start, end))


def reverse_complement(bases: str) -> str:
    return bases.translate(COMPLEMENT)[::-1]


def translate(bases: str) -> str:
    """Translate all complete codons, without ending at a stop (*). An unknown base gives X."""
    return "".join([CODONS.get(bases[at : at + 3], "X") for at in range(0, len(bases) - 2, 3)])
