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
ANCHORS = 1000  # variants from all over the genome, among which an unplaced one also finds its partners


def by_windows(target: Target, groups: dict[str, Integers]) -> Iterator[Filled]:
    from threadpoolctl import threadpool_limits

    from warehouse.stats.ld.knn_imputation import impute

    def fill(window: tuple[Integers, Integers, Bytes, bool]) -> Filled:
        rows, around, calls, is_ordered = window
        own = np.searchsorted(around, rows)
        found = impute(calls, calls == MISSING, is_ordered=is_ordered)
        return Filled(rows, found.call[own], found.dosage[own], found.variance[own])

    windows = (
        (rows, around, target.shown(around), group != UNPLACED)
        for group, own in groups.items()
        for rows, around in _windows(own, len(target.variants), group == UNPLACED)
    )
    n, widest = len(target.genotypes.samples), WINDOW + 2 * FLANK + ANCHORS * (UNPLACED in groups)
    check_memory(each := 100 * n * min(widest, len(target.variants)), f"Imputing {n:,} accessions")
    with threadpool_limits(1):
        workers = int(min(cores(), 1 + spare(each) / each))
        n_windows = sum(-(-len(own) // WINDOW) for own in groups.values())
        yield from tracked(ordered_map(fill, windows, workers), "Imputing", n_windows)


def _windows(rows: Integers, n_variants: int, is_unplaced: bool) -> Iterator[tuple[Integers, Integers]]:
    """Yield each window's rows, and those together with the rows that inform them. `rows` has no gaps."""
    anchors = np.linspace(0, n_variants - 1, ANCHORS * is_unplaced).astype(np.int64)
    for own in np.array_split(rows, -(-len(rows) // WINDOW)):
        yield own, np.union1d(rows[(rows >= own[0] - FLANK) & (rows <= own[-1] + FLANK)], anchors)
