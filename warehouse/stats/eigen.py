"""Eigendecomposition in float32, which numpy lacks."""

import scipy.linalg

from warehouse.stats.triangular import Matrix


def eigh_float32(lower: Matrix) -> tuple[Matrix, Matrix]:
    """Return ascending eigenvalues, and eigenvectors as columns, of a matrix given by its lower triangle."""
    values, vectors = scipy.linalg.eigh(
        lower.T, lower=False, overwrite_a=True, check_finite=False, driver="evd"
    )
    return values, vectors
