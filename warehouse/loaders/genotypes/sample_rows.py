"""Holds the calls of a file that has a row per sample, and gives them back marker by marker."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from warehouse.genetics.arrays import Words
from warehouse.loaders.genotypes.marker_map import Marker
from warehouse.loaders.shared.limits import MAX_HELD_CALLS, check_samples, past_limit

BLOCK_CELLS = 2**21
Parts = Iterator[tuple[list[Marker], Words]]  # markers, and their (markers, samples) values


class SampleRows:
    def __init__(self, path: Path) -> None:
        self._path, self._held, self._n_samples = path, list[Words](), 0

    def add(self, values: Words) -> None:
        """Add (samples, markers) values."""
        self._held.append(values)
        self._n_samples += len(values)
        check_samples(self._path, self._n_samples)
        if self._n_samples * values.shape[1] > MAX_HELD_CALLS:
            fix = "Export it with markers in rows, or as VCF or PLINK bed."
            raise past_limit(self._path, "a matrix with samples in rows", f"{MAX_HELD_CALLS:,} calls", fix)

    def by_marker(self, markers: Sequence[Marker]) -> Parts:
        size = max(1, BLOCK_CELLS // self._n_samples)
        for start in range(0, len(markers), size):
            cut = slice(start, start + size)
            yield list(markers[cut]), np.vstack([values[:, cut] for values in self._held]).T.copy()
