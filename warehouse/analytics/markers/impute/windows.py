"""Runs the built-in method window by window."""

from collections.abc import Iterator

import numpy as np

from warehouse.analytics.markers.impute.target import Filled, Target
from warehouse.execution.parallel import cores, ordered_map
from warehouse.execution.progress import tracked
from warehouse.execution.resources import check_memory, spare
from warehouse.genetics.arrays import Bytes, Integers
from warehouse.genetics.chromosomes import UNPLACED
from warehouse.genetics.genotypes import MISSING

WINDOW = 1500  # variants
FLANK = 150
ANCHORS = 1000  # variants from the whole genome that also serve as predictors of unplaced variants


def by_windows(target: Target, groups: dict[str, Integers]) -> Iterator[Filled]:
    from threadpoolctl import threadpool_limits

    from warehouse.stats.ld.knn_imputation import impute

    def fill(window: tuple[Integers, Integers, Bytes, bool]) -> Filled:
        rows, around, calls, is_ordered = window
        inner = np.searchsorted(around, rows)
        found = impute(calls, calls == MISSING, is_ordered=is_ordered)
        return Filled(rows, found.call[inner], found.dosage[inner], found.variance[inner], shown=calls[inner])

    windows = (
        (rows, around, target.shown(around), group != UNPLACED)
        for group, members in groups.items()
        for rows, around in _windows(members, len(target.variants), group == UNPLACED)
    )
    n, widest = len(target.genotypes.samples), WINDOW + 2 * FLANK + (ANCHORS if UNPLACED in groups else 0)
    check_memory(each := 100 * n * min(widest, len(target.variants)), f"Imputing {n:,} accessions")
    with threadpool_limits(1):
        workers = int(min(cores(), 1 + spare(each) / each))
        n_windows = sum(-(-len(members) // WINDOW) for members in groups.values())
        yield from tracked(ordered_map(fill, windows, workers), "Imputing", n_windows)


def _windows(rows: Integers, n_variants: int, is_unplaced: bool) -> Iterator[tuple[Integers, Integers]]:
    """Yield each window's rows, and the rows used to impute them. `rows` must be consecutive."""
    anchors = np.linspace(0, n_variants - 1, ANCHORS if is_unplaced else 0).astype(np.int64)
    for inner in np.array_split(rows, -(-len(rows) // WINDOW)):
        yield inner, np.union1d(rows[(rows >= inner[0] - FLANK) & (rows <= inner[-1] + FLANK)], anchors)
