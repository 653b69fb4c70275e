"""Writes a variant with its flanks, as `ACGT[A/G]TRCA`, and lists reasons why its assay may fail."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from warehouse.analytics.shared.genes.bases import IUPAC_CODES, trimmed
from warehouse.genetics.genome import COMPLEMENT

BASES = re.compile("[ACGT]+")
MIN_FLANK = 50
PRIMER = 20  # length of the allele-specific primers, which end at the variant
GC_RANGE = (0.3, 0.7)
REPEAT = re.compile(r"([ACGT])\1{7}|([ACGT]{2})\2{5}")


class Site(NamedTuple):
    pos: int
    alleles: tuple[str, ...]  # REF first


@dataclass(frozen=True)
class Stretch:
    start: int
    bases: str

    def at(self, pos: int, length: int) -> str:
        return self.bases[max(pos - self.start, 0) : max(pos - self.start + length, 0)]

    def has(self, pos: int, allele: str) -> bool:
        return self.at(pos, len(allele)) == allele


@dataclass(frozen=True)
class Design:
    warnings: list[str] = field(default_factory=list)
    sequence: str | None = None
    ref: str | None = None
    alt: str | None = None
    n_masked: int | None = None
    gc_share: float | None = None


def marker_name(variant: str) -> str:
    """Return a name that is safe in laboratory software and spreadsheets."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", variant).lstrip("-")


def as_ordered(pos: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Return the position and alleles as on an order sheet: trimmed, with - for an empty allele."""
    start, ref, alt = trimmed(pos, ref, alt)
    return start, ref or "-", alt or "-"


def design(
    site: Site,
    neighbours: Sequence[Site],
    genome: Stretch,
    flank: int,
    *,
    as_n: bool,
    may_be_swapped: bool = False,
    is_either_strand: bool = False,
) -> Design:
    """`may_be_swapped`: REF may differ from the genome. `is_either_strand`: SNPs may be complemented."""
    if len(site.alleles) != 2 or not all(map(BASES.fullmatch, site.alleles)):
        return Design([f"an assay needs two alleles spelt in bases, not {'/'.join(site.alleles)[:40]}"])
    alleles = _on_genome(site, genome, may_be_swapped)
    if alleles is None or (alleles != site.alleles and not is_either_strand):
        found = genome.at(site.pos, len(site.alleles[0]))[:40] or "ended"
        return Design([f"the genome has {found} here, which fits neither allele"])
    fits = [genome.has(site.pos, allele) for allele in alleles]
    if all(fits) and may_be_swapped:
        return Design(["both alleles fit the genome, so it may be an insertion or a deletion"])
    start, ref, alt = as_ordered(site.pos, *alleles)
    end = start + len((ref if fits[0] else alt).strip("-"))
    masked = _masked(genome, neighbours, as_n, may_be_swapped)
    left, right = masked.at(start - flank, flank), masked.at(end, flank)
    plain = genome.at(start - flank, flank), genome.at(end, flank)
    core = plain[0][-MIN_FLANK:], plain[1][:MIN_FLANK]
    known = re.sub("[^ACGT]", "", "".join(core))
    gc = sum(map(known.count, "GC")) / len(known) if known else None
    is_blocked = not any(BASES.fullmatch(side) for side in (left[-PRIMER:], right[:PRIMER]))
    risks = {
        "the dataset has its alleles on the other strand": alleles != site.alleles,
        "its strand is unknown, so each allele may be the dataset's other one": is_either_strand
        and {ref, alt} in ({"A", "T"}, {"C", "G"}),
        f"a flank is shorter than {MIN_FLANK} bases": min(map(len, core)) < MIN_FLANK,
        f"both sides have a variant or unknown base within {PRIMER} bases": is_blocked,
        f"the genome has unknown bases within {MIN_FLANK} bases": len(known) < sum(map(len, core)),
        f"GC content is {gc or 0:.0%}": gc is not None and not GC_RANGE[0] <= gc <= GC_RANGE[1],
        f"a simple repeat lies within {MIN_FLANK} bases": any(map(REPEAT.search, core)),
        "an indel: check that its alleles differ at the primers' ends": len(alleles[0]) != len(alleles[1]),
        "another variant overlaps it": any(
            pos < max(end, start + 1) and pos + len(bases[0]) > start for pos, bases in neighbours
        ),
    }
    n_masked = sum(a != b for a, b in zip(left + right, "".join(plain), strict=True))
    warnings = [text for text, applies in risks.items() if applies]
    return Design(warnings, f"{left}[{ref}/{alt}]{right}", ref, alt, n_masked, gc)


def non_reference_share(site: Site, alt_frequency: float, genome: Stretch) -> float:
    """Return the share of a site's alleles that differ from the genome."""
    if (alleles := _on_genome(site, genome)) is None:
        return 1.0 if len(site.alleles[0]) == 1 else alt_frequency
    if genome.has(site.pos, alleles[0]):
        return alt_frequency
    return 1 - alt_frequency if len(alleles) == 2 else 1.0


def _on_genome(site: Site, genome: Stretch, may_be_swapped: bool = True) -> tuple[str, ...] | None:
    """Return the alleles on the genome's strand. REF need not be the genome's allele."""
    found = genome.at(site.pos, len(site.alleles[0]))
    if any(len(allele) != 1 for allele in site.alleles):
        is_swapped = len(site.alleles) == 2 and genome.has(site.pos, site.alleles[1])
        return site.alleles if found == site.alleles[0] or (is_swapped and may_be_swapped) else None
    flipped = tuple(allele.translate(COMPLEMENT) for allele in site.alleles)
    return next((alleles for alleles in (site.alleles, flipped) if found in alleles), None)


def _masked(genome: Stretch, neighbours: Sequence[Site], as_n: bool, may_be_swapped: bool) -> Stretch:
    """A SNP becomes its IUPAC code. Any other variant turns the bases that it touches into N."""
    seen: dict[int, set[str]] = {}
    for site in neighbours:
        alleles = _on_genome(site, genome)
        if alleles and not as_n and set(alleles) <= set("ACGT"):
            seen.setdefault(site.pos, set()).update(alleles)
            continue
        length = len(site.alleles[0]) if BASES.fullmatch(site.alleles[0]) else 1
        if may_be_swapped:
            length = max([length, *(len(allele) for allele in site.alleles if genome.has(site.pos, allele))])
        for pos in range(site.pos, site.pos + length):
            seen[pos] = set("ACGT")
    bases = (
        IUPAC_CODES[frozenset(seen[pos])] if pos in seen else base
        for pos, base in enumerate(genome.bases, genome.start)
    )
    return Stretch(genome.start, "".join(bases))
