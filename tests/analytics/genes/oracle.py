"""What an allele does to a protein, found the slow way: edit the genome, splice it, and translate.

It shares only the gene models with `effects`. It reads the gene's own strand, and tries every place for the
change in length that the two sequences allow. A splice site or start counts as kept if it reads as before.
"""

import itertools
import re
from typing import NamedTuple

from Bio.Seq import reverse_complement, translate

from warehouse.analytics.shared.genes.transcripts import transcripts_of

FLANK = 120
# From the mildest. One that loses a signal is taken only if no alignment keeps all signals.
KINDS = [
    "unchanged", "missense", "inframe_deletion", "inframe_insertion", "frameshift", "stop_gained",
    "start_lost", "stop_lost", "splice_site",
]  # fmt: skip
CHANGE = re.compile(r"([A-Z*])(\d+)(?:_([A-Z*])(\d+))?(delins|del|ins|fs|=|)([A-Z*]*)")


class Outcome(NamedTuple):
    kind: str
    old: str  # each protein ends with its stop, if it reaches one
    new: str = ""


def kind_of(consequences):
    """The oracle's kind for the terms of `effects` or csq."""
    terms = re.sub("splice_(donor|acceptor)", "splice_site", consequences or "").split("&")
    return max({*terms, "unchanged"}.intersection(KINDS), key=KINDS.index)


def _protein(bases):
    return "".join(translate(bases[: len(bases) // 3 * 3]).partition("*")[:2])


def outcome(transcript, chromosome, pos, ref, alt):
    """Return the mildest outcome, or None if the model is not a whole reading frame from ATG to a stop."""
    low, high = (
        max(transcript.exons[0][0] - 1 - FLANK, 0),
        min(transcript.exons[-1][1] + FLANK, len(chromosome)),
    )
    before = chromosome[low:high]
    after = chromosome[low : pos - 1] + alt + chromosome[pos - 1 + len(ref) : high]
    # Cuts lie between bases: the ends of the exons, and of the coding sequence.
    cuts = [cut - low for a, b in transcript.exons for cut in (a - 1, b)]
    start, end = transcript.cds[0][0] - 1 - low, transcript.cds[-1][1] - low
    if transcript.strand == "-":
        before, after = reverse_complement(before), reverse_complement(after)
        cuts, start, end = [len(before) - cut for cut in cuts[::-1]], len(before) - end, len(before) - start
    introns = [(a, b) for a, b in zip(cuts[1::2], cuts[2::2], strict=False) if b > a]
    coding = _spliced(before, introns, start, end)
    if (old := _protein(coding))[:1] + old[-1:] != "M*" or 3 * len(old) != len(coding):
        return None
    growth = len(after) - len(before)
    shared_start = _n_equal(before, after)
    shared_end = _n_equal(before[::-1], after[::-1])
    first, last = sorted([shared_start, min(len(before), len(after)) - shared_end])
    gaps = range(first, last + 1) if growth else [0]
    found = [_with_gap(before, after, gap, introns, start, end, old) for gap in gaps]
    return min(found, key=lambda one: KINDS.index(one.kind))


def _n_equal(one, other):
    return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, one, other)))


def _spliced(bases, introns, start, end):
    cuts = [start, *itertools.chain(*((a, b) for a, b in introns if start <= a and b <= end)), end]
    return "".join(bases[a:b] for a, b in zip(cuts[::2], cuts[1::2], strict=True))


def _with_gap(before, after, gap, introns, start, end, old):
    growth = len(after) - len(before)

    def moved(cut, *, follows_insertion):
        return cut if cut < gap + (not follows_insertion) else max(cut + growth, gap)

    def span(a, b):
        return moved(a, follows_insertion=True), moved(b, follows_insertion=False)

    for a, b in introns:
        is_removed_whole = (gap, gap - growth) == (a, b)
        if not is_removed_whole and any(
            after[slice(*span(at, at + 2))] != before[at : at + 2] for at in (a, b - 2)
        ):
            return Outcome("splice_site", old)
    introns, (new_start, new_end) = list(itertools.starmap(span, introns)), span(start, end)
    new = _protein(_spliced(after, introns, new_start, len(after)))
    added = len(_spliced(after, introns, new_start, new_end)) - 3 * len(old)
    if new == old:
        kind = "unchanged"
    elif not new.startswith("M"):
        kind = "start_lost"
    elif gap < end < gap - growth:
        kind = "stop_lost"
    elif added % 3:
        kind = "stop_lost" if new.startswith(old[:-1]) or gap - min(growth, 0) > end - 3 else "frameshift"
    elif len(new) > len(old) + added // 3 or not new.endswith("*"):
        kind = "stop_lost"
    elif len(new) < len(old) + added // 3 and not new.startswith(old[:-1]):
        kind = "stop_gained"
    else:
        kind = "inframe_insertion" if added > 0 else "inframe_deletion" if added else "missense"
    return Outcome(kind, old, new)


def is_described(truth, change):
    """Whether a name such as K7del turns the old protein into the new one."""
    kind, old, new = truth
    if kind in ("splice_site", "start_lost", "stop_lost") or change is None:
        return kind in ("unchanged", "splice_site", "start_lost", "stop_lost")
    residue, first, last_residue, last, how, added = CHANGE.fullmatch(change).groups()
    first, last = int(first), int(last or first)
    if (old[first - 1], old[last - 1]) != (residue, last_residue or residue):
        return False
    if how == "fs":
        return new[: first - 1] == old[: first - 1] and new[first - 1 : first] != residue
    head, tail = (old[:first], old[first:]) if how == "ins" else (old[: first - 1], old[last:])
    return new == (old if how == "=" else "".join((head + added + tail).partition("*")[:2]))


def judged(rows, features, sequences):
    """Yield each row of `effects` on a whole reading frame, with the oracle's outcome."""
    transcripts = {transcript.name: transcript for transcript in transcripts_of(features) if transcript.cds}
    for row in rows.iter_rows(named=True):
        transcript, allele = transcripts.get(row["transcript"]), (row["pos"], row["ref"], row["alt"])
        if (
            transcript
            and transcript.strand
            and row["pos"]
            and (truth := outcome(transcript, sequences[row["chrom"]], *allele))
        ):
            yield row, truth
