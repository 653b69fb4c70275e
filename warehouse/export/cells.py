"""Formats calls as text by table lookup. Cells are padded with zero bytes, which `joined` removes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.export.panel import Part
from warehouse.genetics.arrays import Cells, Flags
from warehouse.genetics.genotypes import MISSING
from warehouse.genetics.phase import allele_numbers, biallelic_alleles

Call = Sequence[int | None]  # the numbers of its alleles; all None if it is missing
HAS_BARS, HAS_PHASE = 1 << 15, 1 << 16  # flags beside the ploidy, in the code of a call


def cells_by_lookup(values: NDArray[Any], format_value: Callable[[int], str]) -> Cells:
    codes = values.astype(np.intp)
    present = np.flatnonzero(np.bincount(codes.ravel()))
    texts = np.array([format_value(value).encode() for value in present.tolist()])
    table = np.zeros(present[-1] + 1, texts.dtype)
    table[present] = texts
    return table.take(codes)


def genotype_cells(
    part: Part,
    rows: list[int],
    usual_ploidy: int,
    format_call: Callable[[Call], str],
    is_wholly_phased: Flags | None = None,
) -> Cells:
    """Format the calls of the given rows, each preceded by a tab.

    With a flag for each sample, phased calls are written as in a VCF, and so are the homozygous calls of the
    flagged samples.
    """
    calls = part.calls
    codes = calls.call_ploidy[rows].astype(np.uint16) << 8 | calls.dosage[rows]
    if is_wholly_phased is not None:
        codes = codes | is_wholly_phased * np.uint32(HAS_BARS)
        if calls.phase is not None:
            phase = calls.phase[rows] * (calls.dosage[rows] != MISSING)
            codes = np.where(phase > 0, codes & 0x7F00 | HAS_PHASE | phase, codes)

    def written(alleles: list[int], *, is_phased: bool, has_bars: bool) -> str:
        if is_phased or (has_bars and len(set(alleles)) == 1):
            return "\t" + "|".join(map(str, alleles))
        return "\t" + format_call(alleles)

    def biallelic(code: int) -> str:
        ploidy, value = divmod(code & 0x7FFF, 256)  # the value is the phase if there is one, else the dosage
        if value == MISSING and not code & HAS_PHASE:
            return "\t" + format_call([None] * (ploidy or usual_ploidy))
        alleles = biallelic_alleles(value, ploidy, value if code & HAS_PHASE else 0)
        return written(alleles, is_phased=bool(code & HAS_PHASE), has_bars=bool(code & HAS_BARS))

    cells = cells_by_lookup(codes, biallelic)
    flags = [False] * cells.shape[1] if is_wholly_phased is None else is_wholly_phased.tolist()
    for place, row in enumerate(rows):
        if texts := part.alleles.get(row):
            pairs = list(zip(texts, flags, strict=True))
            known = {
                (text, flag): written(allele_numbers(text), is_phased="|" in text, has_bars=flag)
                if text
                else ""
                for text, flag in set(pairs)
            }
            multiallelic = np.array([known[pair] for pair in pairs], np.bytes_)
            cells = cells.astype(np.promote_types(cells.dtype, multiallelic.dtype), copy=False)
            np.copyto(
                cells[place], multiallelic, where=(calls.dosage[row] != MISSING) & (multiallelic != b"")
            )
    return cells


def joined(fields: list[Cells]) -> list[bytes]:
    """Return each row's text, with a cell's fields side by side."""
    cells = np.empty(fields[0].shape, [("", field.dtype) for field in fields])
    for name, field in zip(cells.dtype.names or (), fields, strict=True):
        cells[name] = field
    texts = (row.tobytes() for row in cells)
    return [text.translate(None, b"\0") if b"\0" in text else text for text in texts]


def lines(starts: Iterable[str], texts: Iterable[bytes]) -> bytes:
    return b"".join(start.encode() + text + b"\n" for start, text in zip(starts, texts, strict=True))
