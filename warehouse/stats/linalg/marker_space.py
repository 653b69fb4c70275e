"""Uses the matrix Z'Z instead of the kinship ZZ' when there are more accessions than markers.

The two have the same nonzero eigenvalues. Z is (accessions, markers), held in float32 and multiplied a
band of accessions at a time in float64.
"""

from collections.abc import Callable, Iterator

import numpy as np

from warehouse.genetics.arrays import Floats, Indices, Matrix

BLOCK_CELLS = 2**22
NEGLIGIBLE = 1e-11  # of the largest eigenvalue


def is_smaller(n_accessions: int, n_markers: int) -> bool:
    return n_markers < n_accessions


def held(read: Callable[[Indices], Matrix], n_accessions: int, n_markers: int) -> Matrix:
    """Assemble Z from a function that reads it in (markers, accessions) blocks."""
    z, step = np.empty((n_accessions, n_markers), np.float32), max(1, BLOCK_CELLS // n_accessions)
    for start in range(0, n_markers, step):
        z[:, start : start + step] = read(np.arange(start, min(start + step, n_markers))).T
    return z


def _bands(z: Matrix, rows: Indices | None = None) -> Iterator[tuple[slice, Floats]]:
    step = max(z.shape[1] // 2, BLOCK_CELLS // z.shape[1])
    for start in range(0, len(z if rows is None else rows), step):
        band = slice(start, start + step)
        yield band, z[band if rows is None else rows[band]].astype(np.float64)


def gram(z: Matrix, rows: Indices | None = None, weights: Floats | None = None) -> Floats:
    """Return Z'WZ for the given rows of Z, where W is the diagonal matrix of weights."""
    total = np.zeros((z.shape[1],) * 2)
    for band, values in _bands(z, rows):
        if weights is not None:
            values *= np.sqrt(weights[band, None])
        total += values.T @ values
    return total


def summed(x: Matrix, z: Matrix, rows: Indices | None = None) -> Floats:
    """Return XZ for the given rows of Z."""
    return sum((x[:, band] @ values for band, values in _bands(z, rows)), np.zeros((len(x), z.shape[1])))


def scores(z: Matrix, vectors: Floats) -> Floats:
    """Return ZV."""
    return np.vstack([values @ vectors for _, values in _bands(z)])


def spectrum(products: Floats) -> tuple[Floats, Floats]:
    """Return the nonzero eigenvalues λ of a Gram matrix, and V√λ for their eigenvectors V.

    The rows of V√λ are the coordinates of the original vectors in an orthonormal basis. For any other
    vector, multiply its dot products with the original vectors by V√λ / λ.
    """
    values, vectors = np.linalg.eigh(products)
    first = np.searchsorted(values, NEGLIGIBLE * max(values[-1], 0), side="right")
    values, vectors = values[first:], vectors[:, first:]
    vectors *= np.sqrt(values)
    return values, vectors
