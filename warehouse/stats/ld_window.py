"""r² of every pair of SNPs within a window: sums by distance of them all, and a random sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from warehouse.genotypes import Calls, Integers
from warehouse.stats import decay, ld
from warehouse.stats.gls import Floats

STRIP = 64  # SNPs multiplied at once; more would compute more pairs outside the window


class Piece(NamedTuple):
    """Pairs each SNP of `rows` with the later ones among `columns`."""

    rows: slice
    columns: slice


class Pairs(NamedTuple):
    first: Integers
    second: Integers
    r2: Floats
    n: Floats
    lot: Floats  # uniform; the pairs with the lowest are the sample


@dataclass(frozen=True)
class Rules:
    n_bins: int
    critical: float  # the χ² from which a pair is significant
    min_r2: float  # of a pair that may be kept
    highest_lot: float
    seed: int
    by_bits: bool = False  # several times faster, once numba has loaded


class Tally(NamedTuple):
    sums: Floats  # as `decay.bin_sums`
    n_significant: int
    n_eligible: int  # pairs that reach min_r2

    def plus(self, other: "Tally") -> "Tally":
        return Tally(
            self.sums + other.sums,
            self.n_significant + other.n_significant,
            self.n_eligible + other.n_eligible,
        )


def window_ends(sequences: Integers, positions: Integers, window: int) -> Integers:
    """Return, for sorted SNPs, the index after the last SNP within each one's window."""
    places = sequences * (positions.max() + window + 1) + positions
    return np.asarray(np.searchsorted(places, places + window, side="right"), np.int64)


def pieces(start: int, stop: int, ends: Integers, size: int) -> list[Piece]:
    """Cover the pairs of SNPs start:stop. No piece has over `size` rows or twice as many columns."""
    found = []
    for low in range(start, stop, size):
        high = min(low + size, stop)
        for left in range(low, last := int(ends[high - 1]), 2 * size):
            found.append(Piece(slice(low, high), slice(left, min(left + 2 * size, last))))
    return found


def tally(
    piece: Piece, a: Calls, b: Calls, positions: Integers, ends: Integers, rules: Rules
) -> tuple[Tally, Pairs]:
    """`b` has the calls of the piece's columns, and `a` starts with those of its rows."""
    own, others, r_squared, bin_sums = _prepared(a, b, rules.by_bits)
    rows, columns = piece
    random = np.random.default_rng([rules.seed, rows.start, columns.start])
    sums, n_significant, n_eligible, kept = np.zeros((3, rules.n_bins)), 0, 0, []
    for low in range(rows.start, rows.stop, STRIP):
        high = min(low + STRIP, rows.stop)
        left, right = max(low + 1, columns.start), min(int(ends[high - 1]), columns.stop)
        if left >= right:
            continue
        r2, n = r_squared(
            own[low - rows.start : high - rows.start], others[left - columns.start : right - columns.start]
        )
        second = np.arange(left, right)
        is_pair = (second > np.arange(low, high)[:, None]) & (second < ends[low:high, None]) & (r2 >= 0)
        cells = np.flatnonzero(is_pair)
        distances = (positions[left:right] - positions[low:high, None]).take(cells)
        n_significant += int(np.count_nonzero((r2 * n >= rules.critical) & is_pair))
        values = r2.take(cells)
        sums += bin_sums(distances, values, rules.n_bins)
        if rules.min_r2:
            cells = cells[values >= rules.min_r2 - 1e-12]
        n_eligible += len(cells)
        lots = random.random(len(cells))
        is_drawn = lots <= rules.highest_lot
        i, j = np.divmod(cells[is_drawn], right - left)
        kept.append(Pairs(low + i, left + j, r2[i, j], n[i, j], lots[is_drawn]))
    return Tally(sums, n_significant, n_eligible), joined(kept)


def _prepared(a: Calls, b: Calls, by_bits: bool) -> tuple[Any, Any, Callable[..., Any], Callable[..., Any]]:
    """Return each side as the function for r² takes it, that function, and one for the bins' sums."""
    sides = [a] if a is b else [a, b]
    if by_bits and all(calls.ploidies is None and calls.ploidy.max() <= 2 for calls in sides):
        from warehouse.stats import ld_bits

        planes = [ld_bits.planes_of(calls.dosage) for calls in sides]
        return planes[0], planes[-1], ld_bits.r_squared, ld_bits.bin_sums
    blocks = [ld.block_of(calls.values(np.float32)) for calls in sides]
    return blocks[0], blocks[-1], ld.r_squared, decay.bin_sums


def joined(parts: list[Pairs], most: int | None = None) -> Pairs:
    """Join pairs in their order, keeping the `most` with the lowest lots."""
    none = Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0))
    pairs = Pairs(*map(np.concatenate, zip(none, *parts, strict=True)))
    if most is None or len(pairs.lot) <= most:
        return pairs
    is_kept = pairs.lot < np.partition(pairs.lot, most)[most]
    return Pairs._make(column[is_kept] for column in pairs)
