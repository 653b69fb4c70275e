"""Splits the lines of a VCF into the fixed columns and the samples' cells.

There is no Python loop over lines and no copy of a whole line, since either would block other threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from warehouse.genetics.arrays import Bytes, Integers
from warehouse.loaders.genotypes.faults import RecordError

TAB = ord("\t")
N_FIXED = 9  # CHROM to FORMAT
USUAL_FIXED_BYTES = 96
SPARE = b" " * 192  # padding, so that reads may run beyond the last field


@dataclass(frozen=True)
class Spans:
    """Ordered slices of a text that starts with a line feed and ends in `SPARE`."""

    text: Bytes
    starts: Integers
    stops: Integers

    @classmethod
    def of(cls, parts: Sequence[bytes]) -> "Spans":
        bounds = np.cumsum([1, *map(len, parts)])
        return cls(np.frombuffer(b"".join([b"\n", *parts, SPARE]), np.uint8), bounds[:-1], bounds[1:])

    def __getitem__(self, rows: Integers) -> "Spans":
        return Spans(self.text, self.starts[rows], self.stops[rows])

    def joined(self, spare: int = 0) -> Bytes:
        """Return the slices concatenated, between the text's first byte and its last `spare` bytes."""
        offsets = np.empty(2 * len(self.starts) + 4, np.int64)
        offsets[:2], offsets[-2:] = (0, 1), (len(self.text) - spare, len(self.text))
        offsets[2:-2:2], offsets[3:-2:2] = self.starts, self.stops
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.text)]
        parts_and_gaps = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        parts = parts_and_gaps.take(np.arange(0, len(offsets), 2))
        return np.frombuffer(parts.buffers()[2], np.uint8)


def split_columns(lines: Spans, n_samples: int) -> tuple[list[list[bytes]], Spans]:
    """Return the fixed columns, and each line's cells with its line feed."""
    cuts = _after_fixed(lines, n_samples)
    fixed = Spans(lines.text, lines.starts, cuts).joined()[1:-1].tobytes().split(b"\t")
    return [fixed[column::N_FIXED] for column in range(N_FIXED)], Spans(lines.text, cuts, lines.stops)


def _after_fixed(lines: Spans, n_samples: int) -> Integers:
    """Return the offset after each line's ninth tab, searching a longer prefix until all are found."""
    reach, lengths = USUAL_FIXED_BYTES, lines.stops - lines.starts
    while True:
        sizes = np.minimum(lengths, reach)
        tabs = np.flatnonzero(Spans(lines.text, lines.starts, lines.starts + sizes).joined()[1:] == TAB)
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        first_tabs = np.searchsorted(tabs, offsets)
        n_tabs = np.diff(first_tabs)
        if n_tabs.min() >= N_FIXED:
            cuts: Integers = lines.starts + tabs[first_tabs[:-1] + N_FIXED - 1] + 1 - offsets[:-1]
            return cuts
        row = int(np.argmax(n_tabs < N_FIXED))
        if lengths[row] > reach:
            reach *= 4
        elif lines.text[lines.starts[row]] == ord("#"):
            raise RecordError(row, "a header line follows the records", fix="Join VCFs with bcftools concat.")
        else:
            n_columns = N_FIXED + n_samples
            raise RecordError(row, f"the record has {n_tabs[row] + 1} columns, the header {n_columns:,}")
