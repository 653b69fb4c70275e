"""r² of every pair of SNPs within a window: sums by distance of them all, and a random sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from warehouse.genetics.arrays import Floats, Integers
from warehouse.genetics.genotypes import Calls
from warehouse.stats.ld import decay
from warehouse.stats.ld import r2 as ld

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
    key: Floats  # a uniform random number; the pairs with the lowest keys are the sample


@dataclass(frozen=True)
class Rules:
    n_bins: int
    critical: float  # the χ² from which a pair is significant
    min_r2: float  # of a pair that may be kept
    max_key: float
    max_pairs: int  # that are kept
    seed: int
    by_bits: bool = False  # several times faster, once numba has loaded


class Tally(NamedTuple):
    sums: Floats  # as `decay.bin_sums`
    n_significant: int
    n_eligible: int  # pairs that reach min_r2

    def plus(self, other: "Tally") -> "Tally":
        significant, eligible = self.n_significant + other.n_significant, self.n_eligible + other.n_eligible
        return Tally(self.sums + other.sums, significant, eligible)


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
    block, others, strip = _prepared(a, b, rules.by_bits)
    rows, columns = piece
    first = np.arange(rows.start, rows.stop)
    spans = np.stack([first, (first + 1).clip(min=columns.start), ends[rows].clip(max=columns.stop)], axis=1)
    starts, limits = (int(rows.start), int(columns.start)), (rules.critical, rules.min_r2 - 1e-12)
    positions = positions.view()
    positions.flags.writeable = False  # as polars gives them; numba would compile for each kind
    random = np.random.default_rng([rules.seed, rows.start, columns.start])
    sums, n_significant, n_eligible, kept = np.zeros((3, rules.n_bins)), 0, 0, list[Pairs]()
    for low in range(0, len(spans), STRIP):
        n_more, *eligible = strip(block, others, starts, spans[low : low + STRIP], positions, limits, sums)
        keys = random.random(len(eligible[0]))
        n_significant, n_eligible = n_significant + n_more, n_eligible + len(keys)
        drawn = np.flatnonzero(keys <= rules.max_key)
        add(kept, Pairs._make(column[drawn] for column in (*eligible, keys)), rules.max_pairs)
    return Tally(sums, n_significant, n_eligible), joined(kept)


def _strip(
    block: ld.Block,
    others: ld.Block,
    starts: tuple[int, int],
    spans: Integers,
    positions: Integers,
    limits: tuple[float, float],
    sums: Floats,
) -> tuple[int, Integers, Integers, Floats, Floats]:
    """Add pairs to `sums`; return how many reach the χ² of `limits`, and those that reach its r².

    A row of `spans` is a SNP and the start and stop of its partners. The two blocks begin at `starts`.
    """
    first, lefts, rights = spans.T
    left, right = lefts[0], max(lefts[0], rights[-1])
    rows = slice(first[0] - starts[0], first[-1] + 1 - starts[0])
    r2, n = ld.r_squared(block[rows], others[left - starts[1] : right - starts[1]])
    second = np.arange(left, right)
    is_pair = (second >= lefts[:, None]) & (second < rights[:, None]) & (r2 >= 0)
    i, j = np.nonzero(is_pair)
    first, second, r2, n = first[i], second[j], r2[is_pair], n[is_pair]
    sums += decay.bin_sums(positions[second] - positions[first], r2, sums.shape[1])
    is_kept = r2 >= limits[1]
    return int(np.sum(r2 * n >= limits[0])), first[is_kept], second[is_kept], r2[is_kept], n[is_kept]


def _prepared(a: Calls, b: Calls, by_bits: bool) -> tuple[Any, Any, Callable[..., Any]]:
    """Return each side as the function for a strip takes it, and that function."""
    sides = [a] if a is b else [a, b]
    if by_bits and all(calls.ploidies is None and calls.ploidy.max() <= 2 for calls in sides):
        from warehouse.stats.ld import r2_bits

        bits = r2_bits.bits_of([calls.dosage for calls in sides])
        return bits[0], bits[-1], r2_bits.strip
    blocks = [ld.block_of(calls.values(np.float32)) for calls in sides]
    return blocks[0], blocks[-1], _strip


def warm_up(sample: Calls, rules: Rules) -> None:
    """Load any compiled code that calls like these need, which takes most of a second on one core."""
    one = np.ones(1, np.int64)
    tally(Piece(slice(0, 1), slice(0, 1)), sample, sample, one, one, rules)


def add(kept: list[Pairs], more: Pairs, max_pairs: int) -> None:
    """Append pairs. When the list is long, drop those that cannot be in the sample."""
    if len(more.key):
        kept.append(more)
        if sum(len(part.key) for part in kept) > 2 * max_pairs:
            kept[:] = [joined(kept, max_pairs)]


def joined(parts: list[Pairs], max_pairs: int | None = None) -> Pairs:
    """Join pairs in their order, and keep the `max_pairs` with the lowest keys."""
    none = Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0))
    pairs = Pairs(*map(np.concatenate, zip(none, *parts, strict=True)))
    if max_pairs is None or len(pairs.key) <= max_pairs:
        return pairs
    is_kept = pairs.key < np.partition(pairs.key, max_pairs)[max_pairs]
    return Pairs._make(column[is_kept] for column in pairs)
