"""Recodes the parts' calls to the merged alleles, and puts them side by side."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warehouse.genetics.arrays import Integers
from warehouse.genetics.genotypes import DS_SCALE, MISSING, MISSING_WORD, Calls, absent_value, unpack
from warehouse.genetics.phase import allele_numbers, biallelic_alleles, describe_call
from warehouse.loaders.merging.parts import Part
from warehouse.store.phase import PackedPhase, add_phase

Texts = list[str | None]


@dataclass(frozen=True)
class Piece:
    """The calls that one part contributes to a block."""

    part: Part
    slots: Integers  # the part's samples, and their `columns` in the block
    columns: Integers
    rows: Integers  # of the block
    packed: list[Any]
    texts: list[Texts | None]  # each call's allele numbers, where the part has several ALT alleles
    # Each allele's new number, for the rows of the piece that have another REF or several ALT alleles.
    numbers: dict[int, list[int]]
    phases: list[PackedPhase]  # empty if the part is unphased
    separate_sets: Callable[[Calls], Calls] | None  # keeps its phase sets apart from those of other parts


def assemble(pieces: Sequence[Piece], n_alleles: Integers, n: int) -> tuple[Calls, dict[int, Texts]]:
    """Return a block's calls, and the allele numbers of those at multi-allelic sites."""
    m = len(n_alleles)
    alleles = {row: np.full(n, None, object) for row in np.flatnonzero(n_alleles > 2).tolist()}
    recoded = []
    ploidy = np.zeros(m, np.uint8)
    for piece in pieces:
        calls = unpack(piece.packed, piece.part.n_samples)
        calls = dataclasses.replace(calls, dosage=np.require(calls.dosage, requirements="W"))
        known = {index: texts for index, texts in enumerate(piece.texts) if texts}
        calls, known = add_phase(calls, known, piece.phases)
        _swap(
            calls, [index for index in piece.numbers if piece.rows[index] not in alleles], piece.part.ploidy
        )
        for index, numbers in piece.numbers.items():
            if (row := piece.rows[index]) in alleles:
                texts = _renumber(calls, index, known.get(index), numbers, piece.part.ploidy)
                alleles[row][piece.columns] = texts[piece.slots]
        kept = calls.of_samples(piece.slots)
        recoded.append(piece.separate_sets(kept) if piece.separate_sets else kept)
        ploidy[piece.rows] = np.maximum(ploidy[piece.rows], calls.ploidy)
    arrays: dict[str, Any] = {"dosage": np.full((m, n), MISSING, np.uint8)}
    for piece, calls in zip(pieces, recoded, strict=True):
        highest = ploidy[piece.rows]
        given = {name: getattr(calls, name) for name in ("dosage", "dp", "gq", "ds", "phase", "phase_sets")}
        if calls.ploidies is not None or ((calls.ploidy != highest) & (calls.ploidy > 0)).any():
            given["ploidies"] = np.where(calls.dosage == MISSING, highest[:, None], calls.call_ploidy)
        cells = _cells(piece.rows, piece.columns)
        for name, values in given.items():
            if values is not None:
                if name not in arrays:
                    absent = ploidy[:, None] if name == "ploidies" else absent_value(name, values)
                    arrays[name] = np.full((m, n), absent, values.dtype)
                arrays[name][cells] = values
    return Calls(ploidy=ploidy, **arrays), {row: texts.tolist() for row, texts in alleles.items()}


def _cells(rows: Integers, columns: Integers) -> Any:
    """Return an index of these cells. A slice, possible for adjacent columns, is ten times faster."""
    if (np.diff(columns) == 1).all():
        return rows, slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)


def _swap(calls: Calls, rows: list[int], dataset_ploidy: int | None) -> None:
    """Count the other allele in these rows."""
    dosage, ploidy = calls.dosage[rows], calls.call_ploidy[rows]
    calls.dosage[rows] = np.where(dosage == MISSING, MISSING, ploidy - dosage)
    if calls.phase is not None:
        phase = calls.phase[rows]
        calls.phase[rows] = (phase ^ ~(np.uint8(255) << ploidy)) * (phase > 0)
    if calls.ds is not None:
        # A variant may have DS without any GT to show its ploidy.
        top = np.where(ploidy > 0, ploidy, dataset_ploidy or 0).astype(np.int32) * DS_SCALE
        ds = calls.ds[rows]
        calls.ds[rows] = np.where((ds == MISSING_WORD) | (top == 0), MISSING_WORD, (top - ds).clip(min=0))


def _renumber(calls: Calls, row: int, texts: Texts | None, numbers: list[int], ploidy: int | None) -> Any:
    """Recode a row of a multi-allelic site, and return its calls' new allele numbers."""
    if texts is None:
        sizes = np.broadcast_to(calls.call_ploidy[row], calls.dosage[row].shape)
        phases = np.zeros_like(sizes) if calls.phase is None else calls.phase[row]
        cells = list(zip(calls.dosage[row].tolist(), sizes.tolist(), phases.tolist(), strict=True))
        text_of = {cell: _biallelic_text(*cell) for cell in set(cells)}
        texts = [text_of[cell] for cell in cells]
    else:  # a 0/0 without reads is stored as missing, but keeps its text
        is_called = (calls.dosage[row] != MISSING).tolist()
        texts = [text if is_kept else None for text, is_kept in zip(texts, is_called, strict=True)]
    new = {text: [numbers[allele] for allele in allele_numbers(text)] for text in set(texts) if text}
    if numbers[0] != 0:
        if numbers[1:] == [0]:
            _swap(calls, [row], ploidy)
        elif calls.ds is not None:
            calls.ds[row] = MISSING_WORD  # DS of the new REF is unknown: only the sum is stored
        calls.dosage[row] = [sum(map(bool, new[text])) if text else MISSING for text in texts]
    described = {text: describe_call(alleles, is_phased="|" in text) for text, alleles in new.items()}
    if calls.phase is not None:
        calls.phase[row] = [described[text][1] if text else 0 for text in texts]
    return np.array([described[text][0] if text else None for text in texts], object)


def _biallelic_text(dosage: int, ploidy: int, phase: int) -> str | None:
    if dosage == MISSING:
        return None
    return describe_call(biallelic_alleles(dosage, ploidy, phase), is_phased=phase > 0)[0]
