"""Principal components: of a relationship matrix, and of a table of traits with missing values."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.linalg import marker_space

MAX_DENSE_ROWS = 500  # Lanczos iteration is faster for larger matrices
NEGLIGIBLE = 1e-6  # of the first eigenvalue: the rounding of float32 sums
TOLERANCE, MAX_STEPS = 1e-10, 5000


@dataclass(frozen=True)
class Components:
    eigenvalues: Floats  # in descending order
    total: float  # the sum of all eigenvalues, including those not returned
    scores: Floats  # (accessions, components)
    loadings: Floats | None = None  # (traits, components): the correlations of traits with scores


def leading_eigen(square: Matrix, k: int) -> tuple[Floats, Floats]:
    """Return the k largest eigenvalues of a Gram matrix, except zeros, and their eigenvectors."""
    n, square = len(square), square.astype(np.float64, copy=False)
    if not square.trace():
        return np.empty(0), np.empty((n, 0))
    if n <= max(MAX_DENSE_ROWS, 10 * k):
        values, vectors = np.linalg.eigh(square)
    else:
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(square, k, which="LA", v0=np.random.default_rng(0).normal(size=n), tol=1e-9)
    order = np.argsort(-values, kind="stable")[:k]
    order = order[values[order] > NEGLIGIBLE * values.max()]
    return values[order], vectors[:, order] * _signs(vectors[:, order])


def _signs(vectors: Floats) -> Floats:
    """Return the signs that make each column's largest entry positive. In a near tie, the first counts."""
    sizes = np.abs(vectors)
    largest = (sizes >= sizes.max(axis=0) * (1 - 1e-5)).argmax(axis=0)
    return np.asarray(np.sign(vectors[largest, np.arange(vectors.shape[1])]))


def of_relationships(square: Matrix, k: int) -> Components:
    """A score is the eigenvector times the root of its eigenvalue, which keeps the accessions' distances."""
    values, vectors = leading_eigen(square, k)
    return Components(values, float(square.trace(dtype=np.float64)), vectors * np.sqrt(values))


def of_markers(z: Matrix, k: int) -> Components:
    """Return the same as `of_relationships` for ZZ' / m, from (accessions, m) standardized dosages."""
    products = marker_space.gram(z)
    products /= z.shape[1]
    values, vectors = leading_eigen(products, k)
    scores = marker_space.scores(z, vectors) / np.sqrt(z.shape[1])
    return Components(values, float(products.trace()), scores * _signs(scores))


def of_traits(table: Floats) -> Components:
    """Return every component of a complete table, scaled with divisor n as in FactoMineR."""
    scaled = (table - table.mean(axis=0)) / table.std(axis=0)
    values, vectors = leading_eigen(scaled.T @ scaled / len(scaled), table.shape[1])
    return Components(values, table.shape[1], scaled @ vectors, vectors * np.sqrt(values))


def impute(table: Floats, rank: int) -> tuple[Floats, bool]:
    """Fill the NaNs by regularized iterative PCA (Josse and Husson 2012), and say whether it converged.

    Each step scales the filled table and refills it from `rank` components, each shrunk by (λ - σ²) / λ,
    where σ² is the noise that the later components imply. The rank must be under p and under n - 1.
    """
    (n, p), missing = table.shape, np.isnan(table)
    filled = np.where(missing, np.nanmean(table, axis=0), table)
    if not rank or not missing.any():
        return filled, True
    for _ in range(MAX_STEPS):
        mean, spread = filled.mean(axis=0), filled.std(axis=0)
        scaled = (filled - mean) / spread
        values, vectors = np.linalg.eigh(scaled.T @ scaled / n)
        kept, axes, rest = values[-rank:].clip(min=1e-12), vectors[:, -rank:], values[:-rank].clip(min=0)
        noise = min(n * p / min(p, n - 1) * rest.sum() / ((n - 1 - rank) * (p - rank)), rest[-1])
        fitted = (scaled @ axes * (1 - noise / kept)) @ axes.T
        filled = np.where(missing, fitted * spread + mean, table)
        if np.mean((fitted - scaled)[missing] ** 2) < TOLERANCE:
            return filled, True
    return filled, False
