"""Counts the allele differences between pairs of diploid accessions, 64 SNPs at a time."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, PackedBits
from warehouse.genetics.genotypes import MISSING

BAND = 32  # accessions whose bits stay in the fastest cache


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


@numba.njit(cache=True, nogil=True)
def bit_planes(dosage: Bytes) -> PackedBits:
    """Pack (SNPs, accessions) dosages as (accessions, 3, words) flags: called, above 0 and above 1."""
    m, n = dosage.shape
    planes = np.zeros((n, 3, -(-m // 64)), np.uint64)
    for word in range(planes.shape[2]):
        bits = np.zeros((3, n), np.uint64)
        for bit in range(min(64, m - 64 * word)):
            row, place = dosage[64 * word + bit], np.uint64(bit)
            for i in range(n):
                bits[0, i] |= np.uint64(row[i] != MISSING) << place
                bits[1, i] |= np.uint64(row[i] > 0) << place
                bits[2, i] |= np.uint64(row[i] > 1) << place
        planes[:, :, word] = bits.T
    return planes


@numba.njit(cache=True, nogil=True)
def add_band(planes: PackedBits, first: int, has_gaps: bool, counts: NDArray[np.int32]) -> None:
    """Compare BAND accessions, starting at `first`, with all earlier ones.

    Add each pair's differing alleles to `counts[..., 0]`, and with missing calls, the SNPs that are called
    in both to `counts[..., 1]`.
    """
    last, words = min(first + BAND, len(planes)), planes.shape[2]
    for j in range(last):
        for i in range(max(first, j), last):
            differing = shared = 0
            if has_gaps:
                for w in range(words):
                    both = planes[i, 0, w] & planes[j, 0, w]
                    shared += count_bits(both)
                    differing += count_bits((planes[i, 1, w] ^ planes[j, 1, w]) & both)
                    differing += count_bits((planes[i, 2, w] ^ planes[j, 2, w]) & both)
            else:
                for w in range(words):
                    differing += count_bits(planes[i, 1, w] ^ planes[j, 1, w])
                    differing += count_bits(planes[i, 2, w] ^ planes[j, 2, w])
            counts[i, j, 0] += differing
            counts[i, j, 1] += shared
