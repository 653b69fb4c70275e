"""What one allele does to one transcript. Terms and splice windows are those of `bcftools csq`."""

import bisect
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from warehouse.analytics.shared.genes.bases import n_shared
from warehouse.analytics.shared.genes.transcripts import Transcript
from warehouse.genetics.genome import Genome, reverse_complement, translate

SITE, REGION_IN_INTRON, REGION_IN_EXON = 2, 8, 3  # bases from an intron's end
SITES = {"splice_acceptor", "splice_donor"}
SIGNALS = {*SITES, "start_lost", "stop_lost"}
MAX_SHIFT = 50


class Change(NamedTuple):
    """The bases from `start` to `end` become `bases`. An insertion has `end` just before `start`."""

    start: int
    end: int
    bases: str
    padding: int = 0  # unchanged bases that the record has after them


class Effect(NamedTuple):
    terms: set[str]
    cds_pos: int | None = None
    protein_pos: int | None = None
    protein_change: str | None = None
    codon_change: str | None = None


def change_of(pos: int, ref: str, alt: str) -> Change:
    """Drop the bases that the alleles share. An insertion stays after the record's first base if it can."""
    padding = min(n_shared(ref[::-1], alt[::-1]), len(ref) - (ref[0] == alt[0]))
    ref, alt = ref[: len(ref) - padding], alt[: len(alt) - padding]
    n = n_shared(ref, alt)
    return Change(pos + n, pos + len(ref) - 1, alt[n:], padding)


def placements(change: Change, base_at: Callable[[int], str]) -> Iterator[Change]:
    """Yield the other places in a repeat where an insertion or deletion gives the same sequence."""
    if change.bases and change.start <= change.end:
        return
    for step in (-1, 1):
        start, end, bases, _ = change
        for _ in range(MAX_SHIFT):
            passed = base_at(start - 1 if step < 0 else end + 1)
            if passed != (bases[min(step, 0)] if bases else base_at(end if step < 0 else start)):
                break
            bases = bases and (passed + bases[:-1] if step < 0 else bases[1:] + passed)
            start, end = start + step, end + step
            yield Change(start, end, bases)


class Model:
    """A transcript, prepared for predicting the effects of many alleles."""

    def __init__(self, transcript: Transcript, genome: Genome) -> None:
        self.transcript, self.genome, self.is_reverse = transcript, genome, transcript.strand == "-"
        exons, cds = transcript.exons, transcript.cds
        self.introns = [(a + 1, b - 1) for (_, a), (b, _) in itertools.pairwise(exons) if b - a > 1]
        self.intron_ends = [end for _, end in self.introns]
        self.cds_ends = [end for _, end in cds]
        self.before = [0, *itertools.accumulate(end - start + 1 for start, end in cds)]
        self.sequence = transcript.coding_sequence(genome)
        self.protein = translate(self.sequence)
        self.has_start = self.protein.startswith("M") and not transcript.phase
        self.doubt = "The gene model has a stop codon inside it." if "*" in self.protein[:-1] else None

    def effect(self, change: Change) -> Effect:
        """Predict the effect of a change. In a repeat, prefer a placement that keeps a signal intact."""
        effect = self._mildest_effect(change)
        if not change.bases and self.has_start and effect.terms == {"5_prime_utr"}:
            first, stop = self._offset(change.start), self._offset(change.end + change.padding + 1)
            if stop > first:
                effect.terms.add("start_retained")
        return effect

    def _mildest_effect(self, change: Change) -> Effect:
        effect = self._as_placed(change)
        if SIGNALS.isdisjoint(effect.terms):
            return effect
        chrom, exons = self.transcript.chrom, self.transcript.exons
        for other in placements(change, lambda pos: self.genome.bases(chrom, pos, pos)):
            is_inside = other.end >= exons[0][0] and other.start <= exons[-1][1]
            if is_inside and SIGNALS.isdisjoint((milder := self._as_placed(other)).terms):
                return milder
        return effect

    def _as_placed(self, change: Change) -> Effect:
        start, end, *_ = change
        cds = self.transcript.cds
        terms, is_exonic = self._splicing(start, end)
        if not cds:
            return Effect(terms | {"non_coding"})
        if not is_exonic:
            return Effect(terms or {"intron"})
        is_insertion = end < start
        left, right = ("3_prime_utr", "5_prime_utr") if self.is_reverse else ("5_prime_utr", "3_prime_utr")
        first, last = cds[0][0], cds[-1][1]
        if start - is_insertion < first and self._is_in_exon(start, min(end, first - 1), is_insertion):
            terms.add(left)
        if end + is_insertion > last and self._is_in_exon(max(start, last + 1), end, is_insertion):
            terms.add(right)
        if end < first or start > last:
            return Effect(terms or {"coding_sequence"})
        effect = self._coding(change)
        if terms & SITES:  # the protein cannot be predicted
            return Effect(terms | (effect.terms & SIGNALS), effect.cds_pos, effect.protein_pos)
        effect.terms.update(terms)
        return effect

    def _is_in_exon(self, start: int, end: int, is_insertion: bool) -> bool:
        return is_insertion or any(a <= end and start <= b for a, b in self.transcript.exons)

    def _splicing(self, start: int, end: int) -> tuple[set[str], bool]:
        """Return what the change does to splicing, and whether it reaches an exon.

        With `end` before `start`, the change is an insertion, which must lie inside a window to count.
        An insertion between an exon and an intron belongs to the feature on its right, as in csq.
        """
        terms, is_exonic = set(), True
        sites = ("splice_acceptor", "splice_donor")[:: 1 if self.is_reverse else -1]
        for first, last in self.introns[bisect.bisect_left(self.intron_ends, start - REGION_IN_EXON - 1) :]:
            if end < first - REGION_IN_EXON - 1:
                break
            is_exonic &= not (first <= start and max(start, end) <= last)
            if start < first + SITE and max(start, end) >= first:
                terms.add(sites[0])
            if start <= last and end > last - SITE:
                terms.add(sites[1])
            if (start < first + REGION_IN_INTRON and end >= first - REGION_IN_EXON) or (
                start <= last + REGION_IN_EXON + (end < start) and end > last - REGION_IN_INTRON
            ):
                terms.add("splice_region")
        return (terms - {"splice_region"} or terms), is_exonic

    def _offset(self, pos: int) -> int:
        """Return the number of coding bases left of a position."""
        at = bisect.bisect_left(self.cds_ends, pos)
        return self.before[at] + (max(0, pos - self.transcript.cds[at][0]) if at < len(self.cds_ends) else 0)

    def _coding(self, change: Change) -> Effect:
        start, end, bases, _ = change
        first, stop = self._offset(start), self._offset(end + 1)
        is_whole = stop - first == end - start + 1
        if not is_whole and len(bases) == end - start + 1:
            pieces = [(max(a, start), min(b, end)) for a, b in self.transcript.cds]
            bases, is_whole = "".join(bases[a - start : b - start + 1] for a, b in pieces if a <= b), True
        if self.is_reverse:
            first, stop, bases = self.before[-1] - stop, self.before[-1] - first, reverse_complement(bases)
        if is_whole and (bases or stop > first):
            return self._translated(first, stop, bases)
        # The change also covers bases of an intron or UTR, so the protein cannot be predicted.
        terms = set()
        if self.has_start and first < 3:
            terms.add("start_lost")
        if self.protein.endswith("*") and stop > (last := 3 * len(self.protein) - 3):
            codon = self.sequence[last:first] + bases + self._after(change)
            if first >= last and stop == self.before[-1] and translate(codon[:3]) == "*":
                return Effect({"stop_retained"}, first + 1, len(self.protein), f"*{len(self.protein)}*")
            terms.add("stop_lost")
        # csq reports the frame only if the deletion starts in the CDS and removes two or more coding bases.
        if terms and not bases and stop - first > 1 and self.transcript.cds_position(start):
            terms.add("frameshift" if (stop - first) % 3 else "inframe_deletion")
        return Effect(terms or {"coding_sequence"}, first + 1, first // 3 + 1)

    def _after(self, change: Change) -> str:
        """Return the genome's three bases on the 3' side of a change."""
        first = change.start - 3 if self.is_reverse else change.end + 1
        bases = self.genome.bases(self.transcript.chrom, first, first + 2)
        return reverse_complement(bases) if self.is_reverse else bases

    def _translated(self, first: int, stop: int, bases: str) -> Effect:
        """Return the effect of replacing `sequence[first:stop]` with `bases`."""
        sequence, at = self.sequence, first // 3
        growth, reach = len(bases) - (stop - first), -(-stop // 3) * 3
        codons, changed = sequence[3 * at : reach], sequence[3 * at : first] + bases + sequence[stop:reach]
        old, new = translate(codons), translate(changed)
        if growth:
            return self._indel(first, growth, translate(changed + sequence[reach:]), old, new)
        if "X" in old + new or len(codons) % 3:
            return Effect({"coding_sequence"}, first + 1, at + 1)
        terms = set()
        for place, (a, b) in enumerate(zip(old, new, strict=True), at):
            if a != b:
                term = "stop_gained" if b == "*" else "stop_lost" if a == "*" else "missense"
                terms.add("start_lost" if place == 0 and self.has_start else term)
            if "*" in (a, b) or "start_lost" in terms:
                break
        terms = terms - {"missense"} or terms or {"stop_retained" if "*" in old else "synonymous"}
        if old != new:
            same = n_shared(old, new)
            at, (old, new) = at + same, _differing(old[same:], new[same:])
        return Effect(terms, first + 1, at + 1, _hgvs_name(self.protein, at, old, new), f"{codons}>{changed}")

    def _indel(self, first: int, growth: int, rest: str, old: str, new: str) -> Effect:
        """`rest` is the changed protein from the codon of `first` on; `old` and `new` are the codons hit."""
        at, protein = first // 3, self.protein
        terms = {"frameshift" if growth % 3 else "inframe_insertion" if growth > 0 else "inframe_deletion"}
        same = n_shared(protein[at:], rest)
        if protein.endswith("*") and at + same >= len(protein):
            return Effect({"stop_retained"}, first + 1, len(protein), f"*{len(protein)}*")
        if at == same == 0 and self.has_start:
            return Effect({"start_lost"}, first + 1, 1, "M1?")
        at, rest = at + same, rest[same:]
        if at >= len(protein):
            return Effect(terms, first + 1, first // 3 + 1)
        if ("*" in old and "*" not in new) or (growth % 3 and protein[at] == "*"):
            terms.add("stop_lost")
        if growth % 3 == 0 and "*" in new and "*" not in old:
            terms.add("stop_gained")
        if rest.startswith("*") and ("stop_gained" in terms or growth % 3):
            name = f"{protein[at]}{at + 1}*"
        elif growth % 3:
            name = f"{protein[at]}{at + 1}fs"
        else:
            name = _hgvs_name(protein, at, *_differing(protein[at:], rest))
        return Effect(terms, first + 1, at + 1, name)


def _differing(old: str, new: str) -> tuple[str, str]:
    """Drop the end that both share, and what follows a new stop."""
    n = n_shared(old[::-1], new[::-1])
    old, new = old[: len(old) - n], new[: len(new) - n]
    return old, "".join(new.partition("*")[:2])


def _hgvs_name(protein: str, at: int, old: str, new: str) -> str:
    """Name a change that starts at index `at` in HGVS notation, with one-letter codes."""
    if new == "*" or len(old) == len(new) == 1:
        return f"{protein[at]}{at + 1}{new}"
    if not old and at:
        return f"{protein[at - 1]}{at}_{protein[at]}{at + 1}ins{new}"
    if not old:
        old, new = protein[0], new + protein[0]
    span = f"{old[0]}{at + 1}" + (f"_{old[-1]}{at + len(old)}" if len(old) > 1 else "")
    return f"{span}=" if old == new else f"{span}delins{new}" if new else f"{span}del"
