"""Thins SNPs in linkage disequilibrium, as PLINK's --indep-pairwise does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Block
from warehouse.stats.ld.r2 import block_of, r_squared

TILE = 64  # SNPs compared with their windows at once
ROUNDING = 1e-12


def prune(
    dosages: Callable[[int, int], Block],
    chromosomes: NDArray[Any],
    maf: NDArray[np.float64],
    *,
    window: int,
    step: int,
    max_r2: float,
    block: int,
) -> NDArray[np.bool_]:
    """Return which SNPs stay. They come in map order, and `dosages(start, stop)` gives `block` or so of them.

    Windows of `window` SNPs start at every `step`-th SNP of a chromosome. Of two SNPs in a window whose r²
    is above `max_r2`, the one of lower MAF goes, or else the later.
    """
    m = len(maf)
    edges = np.concatenate([[0], np.flatnonzero(chromosomes[1:] != chromosomes[:-1]) + 1, [m]])
    first, last = np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:], np.diff(edges))
    ends = np.minimum(first + (np.arange(m) - first) // step * step + window, last)  # of a SNP's last window
    kept, frequency = [True] * m, maf.round(12).tolist()
    for start in range(0, m, block):
        stop = min(start + block, m)
        values = block_of(dosages(start, ends[stop - 1]))
        for low in range(start, stop, TILE):
            rows = np.arange(low, min(low + TILE, stop))
            columns = np.arange(low, ends[rows[-1]])
            near = values[low - start : columns[-1] + 1 - start]
            is_linked = r_squared(near[: len(rows)], near)[0] > max_r2 + ROUNDING
            is_linked &= (columns > rows[:, None]) & (columns < ends[rows, None])
            for i, j in (np.argwhere(is_linked) + low).tolist():
                if kept[i] and kept[j]:
                    kept[i if frequency[i] < frequency[j] else j] = False
    return np.array(kept)
