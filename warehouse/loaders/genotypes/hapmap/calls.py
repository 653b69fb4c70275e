"""Splits the calls of many HapMap rows into codes, and decodes them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.letters import A_AND_B, SYMBOLS, Alleles, Coding, Decoded, decode_calls
from warehouse.loaders.genotypes.vcf.cells import TAB


def parse_calls(texts: list[bytes], listed: Sequence[str], n: int, coding: Coding) -> Decoded:
    codes, spellings = _encode(texts, n)
    alleles = {cell: _listed_alleles(cell) for cell in set(listed)}
    return decode_calls(codes, spellings, [alleles[cell] for cell in listed], coding.split_letters)


def _listed_alleles(cell: str) -> Alleles:
    named = tuple(dict.fromkeys(re.split(r"[/|,:\s]", cell.upper())))
    return A_AND_B if set(named) in ({"A", "B"}, {"B"}) else tuple(a for a in named if a in SYMBOLS)


def _encode(texts: list[bytes], n: int) -> tuple[NDArray[Any], dict[int, str]]:
    """Return a code for each cell, and the spelling that a code stands for."""
    for width in (1, 2):
        if all(len(text) == n * (width + 1) - 1 for text in texts):
            data = np.frombuffer(b"\t".join([*texts, b""]), np.uint8)
            if (data[width :: width + 1] == TAB).all() and np.count_nonzero(data == TAB) == len(texts) * n:
                strides = (n * (width + 1), width + 1)
                return np.ndarray((len(texts), n), f"<u{width}", data, 0, strides), _ByteSpellings()
    for row, text in enumerate(texts):
        found = text.count(b"\t") + 1
        if found > n and not text[n - found :].strip(b"\t"):
            texts[row] = text[: n - found]
        elif found != n:
            raise RecordError(row, f"the row has {found:,} calls, the header {n:,} samples")
    encoded = pc.split_pattern(pa.array(texts, pa.large_binary()), b"\t").flatten().dictionary_encode()
    spellings = (spelling.decode(errors="replace") for spelling in encoded.dictionary.to_pylist())
    return encoded.indices.to_numpy().reshape(len(texts), n), dict(enumerate(spellings))


class _ByteSpellings(dict[int, str]):
    """Maps a code that consists of a cell's one or two bytes back to its text."""

    def __missing__(self, code: int) -> str:
        return code.to_bytes(1 + (code > 255), "little").decode(errors="replace")
