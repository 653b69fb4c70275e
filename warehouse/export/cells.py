"""Formats calls as text by table lookup. Cells are padded with zero bytes, which `joined` removes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.export.panel import Part
from warehouse.genetics.arrays import Cells
from warehouse.genetics.genotypes import MISSING

Call = Sequence[int | None]  # the numbers of its alleles; all None if it is missing


def cells_by_lookup(values: NDArray[Any], format_value: Callable[[int], str]) -> Cells:
    codes = values.astype(np.intp)
    present = np.flatnonzero(np.bincount(codes.ravel()))
    texts = np.array([format_value(value).encode() for value in present.tolist()])
    table = np.zeros(present[-1] + 1, texts.dtype)
    table[present] = texts
    return table.take(codes)


def genotype_cells(
    part: Part, rows: list[int], usual_ploidy: int, format_call: Callable[[Call], str]
) -> Cells:
    """Format the calls of the given rows, each preceded by a tab."""
    calls = part.calls
    ploidies = calls.call_ploidy[rows].astype(np.uint16)

    def biallelic(code: int) -> str:
        ploidy, dosage = divmod(code, 256)
        if dosage == MISSING:
            return "\t" + format_call([None] * (ploidy or usual_ploidy))
        return "\t" + format_call([0] * (ploidy - dosage) + [1] * dosage)

    cells = cells_by_lookup(ploidies << 8 | calls.dosage[rows], biallelic)
    for place, row in enumerate(rows):
        if texts := part.alleles.get(row):
            known = {text: "\t" + format_call(list(map(int, text.split("/")))) for text in set(texts) if text}
            multiallelic = np.array([known.get(text or "", "") for text in texts], np.bytes_)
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
