"""Symmetric and triangular matrix routines built on numpy's matrix product.

LAPACK has all of these, but scipy's wrappers of it hold Python's lock, so chromosomes could not run on
threads, and importing them takes longer than a mid-sized scan spends here. numpy's own work in float64 only.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from warehouse.genetics.arrays import Matrix

Strips = list[Matrix]  # a symmetric matrix's bands of rows, each up to its diagonal block
SMALLEST_SPLIT = 96
MOST_BANDS, LEAST_BAND = 16, 96  # more bands skip more zeros, but narrow ones multiply slowly


def _bands(n: int) -> list[tuple[int, int]]:
    return list(
        pairwise(np.linspace(0, n, 1 + max(1, min(MOST_BANDS, n // LEAST_BAND))).astype(int).tolist())
    )


def gram(z: Matrix) -> Strips:
    """Return Z'Z, in little more than half the time and memory of the whole matrix."""
    return [z[:, start:stop].T @ z[:, :stop] for start, stop in _bands(z.shape[1])]


def lower(strips: Strips, scale: float, dtype: Any = None) -> Matrix:
    """Return a square whose lower triangle is that of the matrix times `scale`."""
    n = strips[-1].shape[1]
    square = np.zeros((n, n), dtype or strips[0].dtype)
    for strip in strips:
        stop = strip.shape[1]
        np.multiply(strip, scale, out=square[stop - len(strip) : stop, :stop], dtype=square.dtype)
    return square


def times_transposed(x: Matrix, triangle: Matrix, out: Matrix | None = None) -> Matrix:
    """Return X T' for a lower triangular T, skipping most of its zeros."""
    out = np.empty(x.shape, x.dtype) if out is None else out
    for start, stop in _bands(len(triangle)):
        np.matmul(x[:, :stop], triangle[start:stop, :stop].T, out=out[:, start:stop])
    return out


def times(x: Matrix, triangle: Matrix) -> Matrix:
    """Return X T for a lower triangular T."""
    out = np.empty(x.shape, x.dtype)
    for start, stop in _bands(len(triangle)):
        np.matmul(x[:, start:], triangle[start:, start:stop], out=out[:, start:stop])
    return out


def invert_cholesky(a: Matrix) -> None:
    """Overwrite A, given by its lower triangle, with the lower triangular W for which W A W' = I."""
    n = len(a)
    if n <= SMALLEST_SPLIT:
        a[:] = np.tril(np.linalg.inv(np.linalg.cholesky(a)))
        return
    half = n // 2
    first, below, second = a[:half, :half], a[half:, :half], a[half:, half:]
    a[:half, half:] = 0
    invert_cholesky(first)
    factor = times_transposed(below, first)
    for start, stop in _bands(n - half):
        second[start:stop, :stop] -= factor[start:stop] @ factor[:stop].T
    invert_cholesky(second)
    factor = times(factor, first)
    np.negative(factor, out=factor)
    for start, stop in _bands(n - half):
        np.matmul(second[start:stop, :stop], factor[:stop], out=below[start:stop])
