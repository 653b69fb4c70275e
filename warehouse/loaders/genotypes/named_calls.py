"""Makes blocks from tables whose calls name their alleles, such as AG, AAAB or 1/2."""

import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warehouse.genetics.arrays import Words
from warehouse.genetics.genotypes import MISSING_WORD
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.letters import Alleles, Split, decode_calls
from warehouse.loaders.genotypes.marker_map import Marker, sites
from warehouse.loaders.genotypes.parse import Block
from warehouse.loaders.genotypes.sites import BASES
from warehouse.loaders.shared.limits import past_limit

MAX_SPELLINGS = MISSING_WORD - 1


class Spellings:
    """Numbers the distinct texts of a file's calls, so that a call is held in two bytes."""

    def __init__(self, path: Path) -> None:
        self.texts: list[str] = []
        self._path, self._codes, self._lock = path, dict[str, int](), threading.Lock()

    def code(self, text: str) -> int:
        with self._lock:
            if text not in self._codes:
                if len(self.texts) == MAX_SPELLINGS:
                    raise past_limit(self._path, "the file", f"{MAX_SPELLINGS:,} different calls")
                self._codes[text] = len(self.texts)
                self.texts.append(text)
            return self._codes[text]

    def encode(self, alleles: pa.Array, ploidy: int) -> Words:
        """Return the codes of calls that have a cell for each allele. Their texts are joined by tabs."""
        offsets = np.arange(0, len(alleles) + 1, ploidy, dtype=np.int32)
        calls = pc.binary_join(pa.ListArray.from_arrays(offsets, alleles), "\t").dictionary_encode()
        codes = np.array([self.code(text) for text in calls.dictionary.to_pylist()], np.uint16)
        encoded: Words = codes.take(calls.indices.to_numpy())
        return encoded


def named_blocks(
    path: Path,
    parts: Iterator[tuple[list[Marker], Words]],
    samples: list[str],
    spellings: Spellings,
    split: Split,
    fixed: Alleles = (),
) -> Iterator[Block]:
    """Yield a block for each part. `fixed` has the alleles of every marker, such as A and B."""
    for markers, codes in parts:
        listed = [fixed or ((m.ref, m.alt) if m.ref and m.alt else ()) for m in markers]
        try:
            parsed, alleles, tallies = decode_calls(codes, spellings.texts, listed, split)
        except RecordError as error:
            raise error.at(f"{path}, marker {markers[error.row].name}", samples) from None
        named = [_with_alleles(marker, found) for marker, found in zip(markers, alleles, strict=True)]
        yield Block(sites(path, named), parsed.calls, parsed.alleles, tallies)


def _with_alleles(marker: Marker, alleles: Alleles) -> Marker:
    """Write alleles that are not bases as symbols, such as <215>. As in a VCF, 0 is REF and 1 is ALT."""
    if alleles == ("0", "1"):
        return marker if marker.ref and marker.alt else marker._replace(ref="<REF>", alt="<ALT>")
    are_bases = all(a in ("+", "-") or (BASES.fullmatch(a) and a != "D") for a in alleles)
    ref, *alts = [a if are_bases else f"<{a}>" for a in alleles] or ["N"]
    return marker._replace(ref=ref, alt=",".join(alts))
