"""The r² of `stats/ld/r2.py` for dosages up to 2, counted 64 accessions at a time.

A dosage minus 1 is -1, 0 or 1, so two bits give its square and its sign, and sums are counts of bits.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Floats, Integers, PackedBits
from warehouse.genetics.genotypes import MISSING
from warehouse.stats.ld.decay import BINS_PER_E, OFFSET
from warehouse.stats.linalg.bit_counts import count_bits

CALLED, NOT_ONE, TWO = range(3)
WORDS = 16  # that the compiled loops take at once; any left over would go one by one


class Bits(NamedTuple):
    planes: PackedBits  # (SNPs, 3, words)
    totals: Integers  # (SNPs, 3): the bits set in each plane
    is_whole: NDArray[np.bool_]  # the SNP has every call that another has, so its partners' totals serve


def bits_of(dosages: list[Bytes]) -> list[Bits]:
    """Turn blocks of (SNPs, accessions) into bits that can be paired with each other."""
    blocks = list(map(_planes, dosages))
    anywhere = np.bitwise_or.reduce([np.bitwise_or.reduce(planes[:, CALLED]) for planes in blocks])
    totals = [np.bitwise_count(planes).sum(axis=2, dtype=np.int64) for planes in blocks]
    n_called = int(np.bitwise_count(anywhere).sum())
    return [
        Bits(planes, sums, sums[:, CALLED] == n_called) for planes, sums in zip(blocks, totals, strict=True)
    ]


def _planes(dosage: Bytes) -> PackedBits:
    m, n = dosage.shape
    planes = np.zeros((m, 3, 8 * WORDS * -(-n // (64 * WORDS))), np.uint8)
    flags = np.empty((m, n), bool)
    tests = ((np.not_equal, MISSING), (np.not_equal, 1), (np.equal, 2))
    for plane, (test, value) in enumerate(tests):
        planes[:, plane, : -(-n // 8)] = np.packbits(test(dosage, value, out=flags), axis=1)
    planes[:, NOT_ONE] &= planes[:, CALLED]
    return planes.view(np.uint64)


@numba.njit(cache=True, nogil=True)
def _counts(a: PackedBits, i: int, b: PackedBits, j: int) -> tuple[int, int, int]:
    """Count the bits of each plane of a[i] where b[j] is called."""
    n = squares = twos = 0
    for w in range(a.shape[2]):
        n += count_bits(a[i, CALLED, w] & b[j, CALLED, w])
        squares += count_bits(a[i, NOT_ONE, w] & b[j, CALLED, w])
        twos += count_bits(a[i, TWO, w] & b[j, CALLED, w])
    return n, squares, twos


@numba.njit(cache=True, nogil=True)
def strip(
    block: Bits,
    others: Bits,
    starts: tuple[int, int],
    spans: Integers,
    positions: Integers,
    limits: tuple[float, float],
    sums: Floats,
) -> tuple[int, Integers, Integers, Floats, Floats]:
    """The compiled equivalent of `windows._strip`."""
    a, b, (critical, min_r2) = block.planes, others.planes, limits
    size = 0
    for row in range(len(spans)):
        size += max(spans[row, 2] - spans[row, 1], 0)
    firsts, seconds = np.empty(size, np.int64), np.empty(size, np.int64)
    values, called = np.empty(size), np.empty(size)
    n_significant = n_kept = 0
    for row in range(len(spans)):
        first = spans[row, 0]
        for second in range(spans[row, 1], spans[row, 2]):
            i, j = first - starts[0], second - starts[1]
            n, xx, x = block.totals[i, CALLED], block.totals[i, NOT_ONE], block.totals[i, TWO]
            yy, y = others.totals[j, NOT_ONE], others.totals[j, TWO]
            if not others.is_whole[j]:
                n, xx, x = _counts(a, i, b, j)
            if not block.is_whole[i]:
                _, yy, y = _counts(b, j, a, i)
            x, y = 2 * x - xx, 2 * y - yy
            spread = float(n * xx - x * x) * float(n * yy - y * y)
            if spread <= 0:
                continue
            both = opposed = 0
            for w in range(a.shape[2]):
                neither_one = a[i, NOT_ONE, w] & b[j, NOT_ONE, w]
                both += count_bits(neither_one)
                opposed += count_bits(neither_one & (a[i, TWO, w] ^ b[j, TWO, w]))
            r2 = min(float(n * (both - 2 * opposed) - x * y) ** 2 / spread, 1.0)
            distance = positions[second] - positions[first]
            at = min(int(np.log(distance / OFFSET + 1) * BINS_PER_E), sums.shape[1] - 1)
            sums[0, at] += 1
            sums[1, at] += distance
            sums[2, at] += r2
            n_significant += r2 * n >= critical
            if r2 >= min_r2:
                firsts[n_kept], seconds[n_kept], values[n_kept], called[n_kept] = first, second, r2, n
                n_kept += 1
    return n_significant, firsts[:n_kept], seconds[:n_kept], values[:n_kept], called[:n_kept]
