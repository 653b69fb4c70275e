"""Symmetric and triangular matrix routines built on numpy's matrix product.

LAPACK has all of these routines, but numpy offers them only in float64. scipy's wrappers are slow to import,
and they hold Python's global lock, so chromosomes could not run on threads.
"""

import functools
from itertools import pairwise
from typing import Any

import numpy as np

from warehouse.genetics.arrays import Matrix

Strips = list[Matrix]  # a symmetric matrix's bands of rows, each up to its diagonal block
MAX_UNSPLIT_SIZE = 96  # larger matrices are inverted in halves
MAX_BANDS, MIN_BAND_WIDTH = 16, 96  # more bands skip more zeros, but narrow ones multiply slowly


@functools.cache
def _bands(n: int) -> list[tuple[int, int]]:
    n_bands = max(1, min(MAX_BANDS, n // MIN_BAND_WIDTH))
    return list(pairwise(np.linspace(0, n, n_bands + 1).astype(int).tolist()))


def gram(z: Matrix) -> Strips:
    """Return Z'Z, in little more than half the time and memory of the whole matrix."""
    return [z[:, start:stop].T @ z[:, :stop] for start, stop in _bands(z.shape[1])]


def lower(strips: Strips, scale: float, dtype: Any = None) -> Matrix:
    """Return the matrix times `scale` as a square array. Only its lower triangle is complete."""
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
    if n <= MAX_UNSPLIT_SIZE:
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
