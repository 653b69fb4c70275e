"""What one allele does to one transcript. Terms and splice windows are those of `bcftools csq`.

The effect depends only on the sequence that the allele gives, and not on the strand or on how a record
spells it. Where that sequence can be aligned to the genome in several ways, the mildest is taken.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from warehouse.analytics.genes.effects.tables import RANKS
from warehouse.analytics.shared.genes.bases import n_shared, trimmed
from warehouse.analytics.shared.genes.transcripts import Stretch, Transcript
from warehouse.genetics.genome import Genome, reverse_complement, translate

SITE, REGION_IN_INTRON, REGION_IN_EXON = 2, 8, 3  # bases from an intron's end
SITES = {"splice_acceptor", "splice_donor"}
SIGNALS = {*SITES, "start_lost", "stop_lost"}
MAX_SHIFT = 50
BEYOND = 60  # bases past a transcript's end that may complete a stop, as many models have no UTR


class Change(NamedTuple):
    """The bases from `start` to `end` become `bases`. An insertion has `end` just before `start`."""

    start: int
    end: int
    bases: str

    @property
    def growth(self) -> int:
        return len(self.bases) - (self.end - self.start + 1)


class Effect(NamedTuple):
    terms: set[str]
    cds_pos: int | None = None
    protein_pos: int | None = None
    protein_change: str | None = None
    codon_change: str | None = None


def change_of(pos: int, ref: str, alt: str) -> Change:
    start, removed, added = trimmed(pos, ref, alt)
    return Change(start, start + len(removed) - 1, added)


def alignments(change: Change, bases_at: Callable[[int, int], str]) -> Iterator[list[Change]]:
    """Yield the ways to make a trimmed change from substitutions of single bases and at most one indel."""
    start, end, alt = change
    if not alt or end < start:
        yield from ([placed] for placed in _placements(change, bases_at))
        return
    ref, growth = bases_at(start, end), change.growth
    n_paired, n_deleted, n_inserted = min(len(ref), len(alt)), max(-growth, 0), max(growth, 0)
    for gap in [0] if not growth else range(n_paired + 1) if n_paired <= MAX_SHIFT else [0, n_paired]:
        pairs = ((at, at) if at < gap else (at + n_deleted, at + n_inserted) for at in range(n_paired))
        parts = [Change(start + a, start + a, alt[b]) for a, b in pairs if ref[a : a + 1] != alt[b]]
        indel = Change(start + gap, start + gap + n_deleted - 1, alt[gap : gap + n_inserted])
        yield sorted([*parts, indel]) if growth else parts


def _placements(change: Change, bases_at: Callable[[int, int], str]) -> Iterator[Change]:
    """Yield the places in a repeat where an insertion or deletion gives the same sequence."""
    yield change
    for step in (-1, 1):
        start, end, bases = change
        for _ in range(MAX_SHIFT):
            outer, inner = (start - 1, end) if step < 0 else (end + 1, start)
            passed = bases_at(outer, outer)
            if passed != (bases[min(step, 0)] if bases else bases_at(inner, inner)):
                break
            bases = bases and (passed + bases[:-1] if step < 0 else bases[1:] + passed)
            start, end = start + step, end + step
            yield Change(start, end, bases)


def _severity(effect: Effect) -> tuple[bool, list[int], list[int], str]:
    """Order effects from the mildest. Among equals, the one nearest to the 3' end comes first, as in HGVS."""
    ranks = sorted((-RANKS[term] for term in effect.terms), reverse=True)
    places = [-(effect.cds_pos or 0), -(effect.protein_pos or 0)]
    return (
        not SIGNALS.isdisjoint(effect.terms),
        ranks,
        places,
        f"{effect.codon_change} {effect.protein_change}",
    )


class Model:
    """A transcript, prepared for predicting the effects of many alleles."""

    def __init__(self, transcript: Transcript, genome: Genome) -> None:
        self.transcript, self.is_reverse = transcript, transcript.strand == "-"
        self.bases_at = functools.partial(genome.bases, transcript.chrom)
        self.introns = [
            (a + 1, b - 1) for (_, a), (b, _) in itertools.pairwise(transcript.exons) if b - a > 1
        ]
        self.intron_ends = [end for _, end in self.introns]
        self.sequence = transcript.coding_sequence(genome)
        self.protein = translate(self.sequence)
        self.has_start = self.protein.startswith("M") and not transcript.phase
        self.has_stop = self.protein.endswith("*")
        self.doubt = "The gene model has a stop codon inside it." if "*" in self.protein[:-1] else None
        # A ribosome may read the coding sequence and what follows it. `before` counts bases from the left.
        self.trailer = self._trailer(genome.lengths[transcript.chrom]) if self.has_stop else []
        self.stretches = sorted([*transcript.cds, *self.trailer])
        self.stretch_ends = [end for _, end in self.stretches]
        self.before = [0, *itertools.accumulate(end - start + 1 for start, end in self.stretches)]

    def _trailer(self, chrom_length: int) -> list[Stretch]:
        exons, cds = self.transcript.exons, self.transcript.cds
        if self.is_reverse:
            longer = [(max(exons[0][0] - BEYOND, 1), exons[0][1]), *exons[1:]]
            return [(a, min(b, cds[0][0] - 1)) for a, b in longer if a < cds[0][0]]
        longer = [*exons[:-1], (exons[-1][0], min(exons[-1][1] + BEYOND, chrom_length))]
        return [(max(a, cds[-1][1] + 1), b) for a, b in longer if b > cds[-1][1]]

    @functools.cached_property
    def readable(self) -> str:
        """The coding sequence, and the spliced bases that follow it."""
        bases = "".join(itertools.starmap(self.bases_at, self.trailer))
        return self.sequence + (reverse_complement(bases) if self.is_reverse else bases)

    def effect(self, change: Change) -> Effect:
        """Predict the effect of a trimmed change."""
        is_snp = change.start == change.end and len(change.bases) == 1
        effect = self._as_aligned([change]) if is_snp else self._mildest(change)
        # An exon between two coding stretches may lack a CDS in a faulty model.
        return effect if effect.terms else Effect({"coding_sequence"})

    def _mildest(self, change: Change) -> Effect:
        effects = []
        for parts in alignments(change, self.bases_at):
            effects.append(self._as_aligned(parts))
            if effects[-1].terms == {"intron"}:  # nothing is milder
                return effects[-1]
        retained = {term for effect in effects for term in self._codons_at_stake(effect)}
        # An effect without terms lies outside the transcript, and counts only if it spares the start or stop.
        counted = [effect for effect in effects if effect.terms or retained]
        mildest = min(counted or effects, key=_severity)
        return mildest if mildest.cds_pos or mildest.terms & SITES else Effect(mildest.terms | retained)

    def _codons_at_stake(self, effect: Effect) -> Iterator[str]:
        """Yield the terms that apply if another alignment than this one leaves the protein alone."""
        if self.has_start and effect.cds_pos in (1, 2, 3):
            yield "start_retained"
        if effect.terms & {"stop_lost", "stop_retained"}:
            yield "stop_retained"

    def _as_aligned(self, parts: Sequence[Change]) -> Effect:
        terms, exonic = set[str](), []
        for part in parts:
            splicing, is_exonic = self._splicing(part)
            terms |= splicing
            if is_exonic:
                exonic.append(part)
        if terms & SITES:
            terms.discard("splice_region")
        if not self.transcript.cds:
            return Effect(terms | {"non_coding"})
        if not exonic:
            return Effect(terms or {"intron"})
        for part in exonic:
            terms |= self._untranslated(part)
        if not (effect := self._coding(exonic)):
            return Effect(terms)
        if terms & SITES:  # the protein cannot be predicted
            return Effect(terms | (effect.terms & SIGNALS), effect.cds_pos, effect.protein_pos)
        effect.terms.update(terms)
        return effect

    def _splicing(self, change: Change) -> tuple[set[str], bool]:
        """Return what the change does to splicing, and whether it reaches an exon.

        An insertion must lie inside a site or region to count. Beside an intron, it lengthens the exon.
        """
        start, end, _ = change
        terms, is_exonic = set(), True
        sites = ("splice_acceptor", "splice_donor")[:: 1 if self.is_reverse else -1]
        for first, last in self.introns[bisect.bisect_left(self.intron_ends, start - REGION_IN_EXON) :]:
            if end < first - REGION_IN_EXON:
                break
            if change == (first, last, ""):  # the loss of exactly an intron leaves the mRNA as it is
                return set(), False
            is_exonic &= not (first <= min(start, end) and max(start, end) <= last)
            if start < first + SITE and end >= first:
                terms.add(sites[0])
            if start <= last and end > last - SITE:
                terms.add(sites[1])
            if start < first + REGION_IN_INTRON or end > last - REGION_IN_INTRON:
                terms.add("splice_region")
        return terms, is_exonic

    def _untranslated(self, change: Change) -> set[str]:
        """Return the UTRs that the change reaches."""
        cds, exons = self.transcript.cds, self.transcript.exons
        start, end = min(change.start, change.end), max(change.start, change.end)  # an insertion's neighbours
        if (
            (start >= cds[0][0] and end <= cds[-1][1])
            or change.end < exons[0][0]
            or change.start > exons[-1][1]
        ):
            return set()
        names = ("5_prime_utr", "3_prime_utr")[:: -1 if self.is_reverse else 1]
        sides = ((start, min(end, cds[0][0] - 1)), (max(start, cds[-1][1] + 1), end))
        return {
            name
            for name, (first, last) in zip(names, sides, strict=True)
            if first <= last and (change.growth > 0 or any(a <= last and first <= b for a, b in exons))
        }

    def _offset(self, pos: int) -> int:
        """Return the number of readable bases left of a position."""
        at = bisect.bisect_left(self.stretch_ends, pos)
        return self.before[at] + (max(0, pos - self.stretches[at][0]) if at < len(self.stretches) else 0)

    def _edits(self, parts: Sequence[Change]) -> Iterator[tuple[int, int, str]]:
        """Yield (first, stop, bases) where `bases` replace `readable[first:stop]`, from 5' to 3'."""
        total = self.before[-1]
        for start, end, bases in reversed(parts) if self.is_reverse else parts:
            first, stop = self._offset(start), self._offset(end + 1)
            if self.is_reverse:
                first, stop, bases = total - stop, total - first, reverse_complement(bases)
            if stop > first or (end < start and 0 < first < total):
                yield first, stop, bases

    def _coding(self, parts: Sequence[Change]) -> Effect | None:
        """Return the effect on the protein, or None if no coding base changes."""
        edits, length = list(self._edits(parts)), len(self.sequence)
        if not (coding := [edit for edit in edits if edit[0] < length]):
            return None
        growth = sum(len(bases) - (stop - first) for first, stop, bases in coding)
        edits, sequence = (edits, self.readable) if growth else (coding, self.sequence)
        first = edits[0][0]
        stop, bases = first, ""
        for start, end, new in edits:
            stop, bases = end, bases + sequence[stop:start] + new
        if not growth:
            return self._substitution(first, stop, bases)
        cds = self.transcript.cds
        overhangs = any(start < cds[0][0] <= end or start <= cds[-1][1] < end for start, end, _ in parts)
        if overhangs and not (self.has_start if first == 0 else self.has_stop):
            return Effect({"coding_sequence"}, first + 1, first // 3 + 1)  # the model's end is incomplete
        gap_end = next(end for start, end, new in coding if len(new) != end - start)
        return self._indel(first, stop, bases, growth, gap_end)

    def _substitution(self, first: int, stop: int, bases: str) -> Effect:
        """Return the effect of replacing `sequence[first:stop]` with as many `bases`."""
        sequence, at, reach = self.sequence, first // 3, -(-stop // 3) * 3
        codons, changed = sequence[3 * at : reach], sequence[3 * at : first] + bases + sequence[stop:reach]
        old, new = translate(codons), translate(changed)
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

    def _indel(self, first: int, stop: int, bases: str, growth: int, gap_end: int) -> Effect:
        """Return the effect of replacing `readable[first:stop]` with `bases`, which adds `growth` to the CDS.

        `gap_end` is where the inserted or deleted bases end.
        """
        at, protein = first // 3, self.protein
        changed = self.readable[3 * at : first] + bases + self.readable[stop:]
        rest = translate(changed[: len(self.sequence) - 3 * at + max(growth, 0)])
        same = n_shared(protein[at:], rest)
        if self.has_stop and at + same == len(protein):
            return Effect({"stop_retained"}, first + 1, len(protein), f"*{len(protein)}*")
        if at == same == 0 and self.has_start:
            return Effect({"start_lost"}, first + 1, 1, "M1?")
        if gap_end > len(self.sequence):
            return Effect({"stop_lost"}, first + 1, at + same + 1)
        terms = {"frameshift" if growth % 3 else "inframe_insertion" if growth > 0 else "inframe_deletion"}
        if at + same >= len(protein):
            return Effect(terms, first + 1, at + 1)
        if growth % 3:
            at += same
            if protein[at] == "*" or (self.has_stop and gap_end > len(self.sequence) - 3):
                terms.add("stop_lost")
            return Effect(
                terms, first + 1, at + 1, f"{protein[at]}{at + 1}{'*' if rest[same:][:1] == '*' else 'fs'}"
            )
        rest = rest[: len(protein) - at + growth // 3]
        at += same
        old, new = _differing(protein[at:], rest[same:])
        if "*" in new and protein[at] != "*":
            terms.add("stop_gained")
        elif "*" in old and "*" not in new:
            terms.add("stop_lost")
        return Effect(terms, first + 1, at + 1, _hgvs_name(protein, at, old, new))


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
