"""Writes variants into a coding sequence, and names what they do to its protein.

A coding sequence is held as slots: its bases at the even places, and insertions between them at the odd ones.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from warehouse.analytics.shared.genes.bases import IUPAC_CODES, n_shared, trimmed
from warehouse.genetics.genome import reverse_complement

Edit = Mapping[int, str]  # the slots that an allele changes, with what it puts there


class EditedSequence(NamedTuple):
    cds: str
    protein: str  # up to the first stop, without it
    changes: tuple[str, ...]  # such as A12T, numbered on the reference


def edit_of(pos: int, ref: str, alt: str, slot_at: Mapping[int, int], *, is_minus: bool) -> Edit:
    """`slot_at` maps coding positions to slots. Changes outside the CDS, or at its edges, are ignored."""
    pos, ref, alt = trimmed(pos, ref, alt)
    edit = {
        slot_at[pos + i]: alt[i : i + 1]
        for i, base in enumerate(ref)
        if pos + i in slot_at and alt[i : i + 1] != base
    }
    after = pos + len(ref)
    if len(alt) > len(ref) and after - 1 in slot_at and after in slot_at:
        edit[(slot_at[after - 1] + slot_at[after]) // 2] = alt[len(ref) :]
    return {slot: reverse_complement(text) for slot, text in edit.items()} if is_minus else edit


def apply_edits(
    reference: str, certain: Iterable[Edit], possible: Iterable[Edit] = (), unknown: Iterable[Edit] = ()
) -> EditedSequence:
    """Write a `possible` base as an IUPAC code, and an `unknown` one as N.

    Bases that may or may not be there are N too. If they may shift the frame, the rest of the protein is X.
    """
    slots = [""] * (2 * len(reference))
    slots[::2] = reference
    choices: dict[int, set[str]] = {}
    for edit in certain:
        for slot, text in edit.items():
            choices.setdefault(slot, set()).add(text)
    deleted = {slot for slot, texts in choices.items() if "" in texts}
    shifts = []
    for is_unknown, edits in enumerate([possible, unknown]):
        for edit in edits:
            left = {slot: text for slot, text in edit.items() if slot not in deleted}
            for slot, text in left.items():
                choices.setdefault(slot, {slots[slot]}).add("N" * len(text) if is_unknown else text)
            if sum(len(text) - len(slots[slot]) for slot, text in left.items()) % 3:
                shifts.append(min(left))
    for slot, texts in choices.items():
        slots[slot] = "" if slot in deleted else _either(texts)
    shift = min(shifts, default=None)
    protein = _translated("".join(slots[:shift]))
    if shift is not None and not protein.endswith("*"):
        protein += "X" * max(1, len(reference) // 3 - 1 - shift // 6)
    return EditedSequence("".join(slots), protein.rstrip("*"), _changes(reference, slots, choices, shift))


def _either(texts: set[str]) -> str:
    if len({len(text) for text in texts}) > 1:
        return "N" * max(map(len, texts))
    return "".join(IUPAC_CODES.get(frozenset(bases), "N") for bases in zip(*texts, strict=True))


@functools.cache
def _residue(codon: str) -> str:
    """Translate a codon that may be ambiguous: GCN is alanine."""
    from Bio.Seq import translate

    residue: str = translate(codon)
    return "X" if residue in "BJZ" else residue


def _translated(cds: str) -> str:
    """Translate the whole codons, up to and including the first stop."""
    before, stop, _ = "".join(_residue(cds[at : at + 3]) for at in range(0, len(cds) - 2, 3)).partition("*")
    return before + stop


def _changes(
    reference: str, slots: Sequence[str], edited: Iterable[int], shift: int | None
) -> tuple[str, ...]:
    """Compare each edited codon, and after an indel the codons up to where the frame is restored."""
    changes, done, n_codons = [], 0, len(reference) // 3
    for first in sorted({slot // 6 for slot in edited}):
        if not done <= first < n_codons:
            continue
        done, text = first + 1, "".join(slots[6 * first : 6 * first + 6])
        while done < n_codons and (len(text) % 3 or not any([text, *slots[6 * done : 6 * done + 6]])):
            done, text = done + 1, text + "".join(slots[6 * done : 6 * done + 6])
        old, new = _translated(reference[3 * first : 3 * done]), _translated(text)
        # A deletion of whole codons can begin within one, and leaves at most two codons of what it spans.
        is_shifted = len(text) % 3 > 0 or (done - first > 2 and len(text) > 6)
        if shift is not None and shift < 6 * done:
            changes.append(f"{old[0]}{first + 1}fs?")
            break
        if old != new:
            changes.append(_named(first, old, new, is_shifted=is_shifted))
        if new.endswith("*"):
            break
    return tuple(changes)


def _named(first: int, old: str, new: str, *, is_shifted: bool) -> str:
    shared = n_shared(old, new)
    number, removed = first + shared + 1, old[shared:]
    added = new[shared:].replace("X", "?")  # W20X can mean a stop
    if not removed:
        return f"{old[-1]}{number - 1}ins{added}"
    if added == "*" or (len(removed) == len(added) == 1 and not is_shifted):
        return f"{removed[0]}{number}{added}"
    if is_shifted:
        return f"{removed[0]}{number}fs"
    return f"{removed}{number}del" + (f"ins{added}" if added else "")
