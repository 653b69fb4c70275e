"""The r² of `stats/ld.py` for dosages up to 2, counted 64 accessions at a time.

A dosage less 1 is -1, 0 or 1, so two bits give its square and its sign, and sums are counts of bits.
"""

import numba
import numpy as np

from warehouse.genotypes import MISSING, Bytes, Integers
from warehouse.stats.counting import Planes, count_bits
from warehouse.stats.decay import BINS_PER_E, OFFSET
from warehouse.stats.gls import Floats

CALLED, NOT_ONE, TWO = range(3)
WORDS = 16  # that the compiled loops take at once; any left over would go one by one


def planes_of(dosage: Bytes) -> Planes:
    """Turn (SNPs, accessions) into (SNPs, 3, words)."""
    m, n = dosage.shape
    planes = np.zeros((m, 3, 8 * WORDS * -(-n // (64 * WORDS))), np.uint8)
    for plane, flags in enumerate((dosage != MISSING, dosage != 1, dosage == 2)):
        planes[:, plane, : -(-n // 8)] = np.packbits(flags, axis=1)
    planes[:, NOT_ONE] &= planes[:, CALLED]
    return planes.view(np.uint64)


@numba.njit(cache=True, nogil=True)
def _counts(a: Planes, i: int, b: Planes, j: int) -> tuple[int, int, int]:
    """Count the bits of each plane of a[i] where b[j] is called."""
    n = squares = twos = 0
    for w in range(a.shape[2]):
        n += count_bits(a[i, CALLED, w] & b[j, CALLED, w])
        squares += count_bits(a[i, NOT_ONE, w] & b[j, CALLED, w])
        twos += count_bits(a[i, TWO, w] & b[j, CALLED, w])
    return n, squares, twos


@numba.njit(cache=True, nogil=True)
def _totals(planes: Planes, anywhere: Planes) -> Integers:
    """Count the bits of each SNP's planes, and add its calls to `anywhere`."""
    totals = np.empty((len(planes), 3), np.int64)
    for i in range(len(planes)):
        totals[i, CALLED], totals[i, NOT_ONE], totals[i, TWO] = _counts(planes, i, planes, i)
        anywhere |= planes[i, CALLED]
    return totals


def r_squared(a: Planes, b: Planes) -> tuple[Floats, Floats]:
    r2, called = np.full((len(a), len(b)), np.nan), np.empty((len(a), len(b)))
    # Where a SNP has every call that any SNP here has, its partners' own sums serve.
    anywhere = np.zeros(a.shape[2], np.uint64)
    own, others = _totals(a, anywhere), _totals(b, anywhere)
    _fill(a, b, own, others, int(np.bitwise_count(anywhere).sum()), r2, called)
    return r2, called


@numba.njit(cache=True, nogil=True)
def _fill(
    a: Planes, b: Planes, own: Integers, others: Integers, most: int, r2: Floats, called: Floats
) -> None:
    for j in range(len(b)):
        for i in range(len(a)):
            n, xx, x = own[i, CALLED], own[i, NOT_ONE], own[i, TWO]
            yy, y = others[j, NOT_ONE], others[j, TWO]
            if others[j, CALLED] < most:
                n, xx, x = _counts(a, i, b, j)
            if own[i, CALLED] < most:
                _, yy, y = _counts(b, j, a, i)
            x, y = 2 * x - xx, 2 * y - yy
            both = opposed = 0
            for w in range(a.shape[2]):
                neither_one = a[i, NOT_ONE, w] & b[j, NOT_ONE, w]
                both += count_bits(neither_one)
                opposed += count_bits(neither_one & (a[i, TWO, w] ^ b[j, TWO, w]))
            called[i, j], spread = n, float(n * xx - x * x) * float(n * yy - y * y)
            if spread > 0:
                r2[i, j] = min(float(n * (both - 2 * opposed) - x * y) ** 2 / spread, 1.0)


@numba.njit(cache=True, nogil=True, boundscheck=True)
def bin_sums(distances: Integers, r2: Floats, n_bins: int) -> Floats:
    """As `decay.bin_sums`, in one pass that lets other threads run."""
    sums = np.zeros((3, n_bins))
    for i in range(len(r2)):
        own = min(int(np.log(distances[i] / OFFSET + 1) * BINS_PER_E), n_bins - 1)
        sums[0, own] += 1
        sums[1, own] += distances[i]
        sums[2, own] += r2[i]
    return sums
