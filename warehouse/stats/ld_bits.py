"""The r² of `stats/ld.py` for dosages up to 2, counted 64 accessions at a time.

A dosage less 1 is -1, 0 or 1, so two bits give its square and its sign, and sums are counts of bits.
"""

import numba
import numpy as np

from warehouse.genotypes import MISSING, Bytes
from warehouse.stats.counting import Planes, _bits
from warehouse.stats.gls import Floats

CALLED, NOT_ONE, TWO = range(3)


def planes_of(dosage: Bytes) -> Planes:
    """Turn (SNPs, accessions) into (SNPs, 3, words)."""
    m, n = dosage.shape
    planes = np.zeros((m, 3, 8 * -(-n // 64)), np.uint8)
    for plane, flags in enumerate((dosage != MISSING, dosage != 1, dosage == 2)):
        planes[:, plane, : -(-n // 8)] = np.packbits(flags, axis=1)
    planes[:, NOT_ONE] &= planes[:, CALLED]
    return planes.view(np.uint64)


@numba.njit(cache=True, nogil=True, inline="always")
def _sums(a: Planes, i: int, b: Planes, j: int) -> tuple[int, int, int]:
    """Return the calls, sum and sum of squares of a[i] where b[j] is called."""
    n = squares = twos = 0
    for w in range(a.shape[2]):
        n += _bits(a[i, CALLED, w] & b[j, CALLED, w])
        squares += _bits(a[i, NOT_ONE, w] & b[j, CALLED, w])
        twos += _bits(a[i, TWO, w] & b[j, CALLED, w])
    return n, 2 * twos - squares, squares


@numba.njit(cache=True, nogil=True)
def r_squared(a: Planes, b: Planes) -> tuple[Floats, Floats]:
    r2, called = np.full((len(a), len(b)), np.nan), np.empty((len(a), len(b)))
    own, others = [_sums(a, i, a, i) for i in range(len(a))], [_sums(b, j, b, j) for j in range(len(b))]
    # Two SNPs that have every call which any SNP here has need no sums of their own.
    anywhere = np.zeros((1, 3, a.shape[2]), np.uint64)
    for planes in (a, b):
        for i in range(len(planes)):
            anywhere[0, CALLED] |= planes[i, CALLED]
    most = _sums(anywhere, 0, anywhere, 0)[0]
    for j in range(len(b)):
        for i in range(len(a)):
            n, x, xx = own[i] if others[j][0] == most else _sums(a, i, b, j)
            _, y, yy = others[j] if own[i][0] == most else _sums(b, j, a, i)
            both = opposed = 0
            for w in range(a.shape[2]):
                neither_one = a[i, NOT_ONE, w] & b[j, NOT_ONE, w]
                both += _bits(neither_one)
                opposed += _bits(neither_one & (a[i, TWO, w] ^ b[j, TWO, w]))
            called[i, j], spread = n, float(n * xx - x * x) * float(n * yy - y * y)
            if spread > 0:
                r2[i, j] = min(float(n * (both - 2 * opposed) - x * y) ** 2 / spread, 1.0)
    return r2, called
