"""Spells blocks of calls by look-up. Cells are padded with zero bytes, which `joined` takes out again."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.export.panel import Part
from warehouse.genetics.arrays import Cells
from warehouse.genetics.genotypes import MISSING

Call = Sequence[int | None]  # the numbers of its alleles; all None if it is missing


def looked_up(values: NDArray[Any], spell: Callable[[int], str]) -> Cells:
    codes = values.astype(np.intp)
    present = np.flatnonzero(np.bincount(codes.ravel()))
    texts = np.array([spell(value).encode() for value in present.tolist()])
    table = np.zeros(present[-1] + 1, texts.dtype)
    table[present] = texts
    return table.take(codes)


def genotype_cells(part: Part, rows: list[int], usual_ploidy: int, spell: Callable[[Call], str]) -> Cells:
    """Spell the calls of some rows, each after a tab."""
    calls = part.calls
    ploidies = calls.call_ploidy[rows].astype(np.uint16)

    def biallelic(code: int) -> str:
        ploidy, dosage = divmod(code, 256)
        if dosage == MISSING:
            return "\t" + spell([None] * (ploidy or usual_ploidy))
        return "\t" + spell([0] * (ploidy - dosage) + [1] * dosage)

    cells = looked_up(ploidies << 8 | calls.dosage[rows], biallelic)
    for place, row in enumerate(rows):
        if texts := part.alleles.get(row):
            known = {text: "\t" + spell(list(map(int, text.split("/")))) for text in set(texts) if text}
            own = np.array([known.get(text or "", "") for text in texts], np.bytes_)
            cells = cells.astype(np.promote_types(cells.dtype, own.dtype), copy=False)
            np.copyto(cells[place], own, where=(calls.dosage[row] != MISSING) & (own != b""))
    return cells


def joined(fields: list[Cells]) -> list[bytes]:
    """Return each row's text, with a cell's fields side by side."""
    cells = np.empty(fields[0].shape, [("", field.dtype) for field in fields])
    for name, field in zip(cells.dtype.names or (), fields, strict=True):
        cells[name] = field
    texts = (row.tobytes() for row in cells)
    return [text.translate(None, b"\0") if b"\0" in text else text for text in texts]


def lines(starts: Iterable[str], texts: Iterable[bytes]) -> bytes:
    return b"".join(
        x for start, text in zip(starts, texts, strict=True) for x in (start.encode(), text, b"\n")
    )
