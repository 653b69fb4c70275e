"""The two ways in which a small covariance matrix Σ enters the likelihood.

Derivatives are taken in a matrix's own `values`, and `structures` turns them into derivatives in the
parameters. The equations use only a factor Λ with ΛΛ' = Σ, so Σ may be singular (Thompson et al. 2003).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices

# Stands in for a variance of zero in Λ. It changes no other number, and leaves the derivatives defined.
_ZERO_VARIANCE = 1e-30


@dataclass(frozen=True)
class FactorMatrix:
    """Σ = LL' + diag(ψ). Its values are ψ, then L by columns. A diagonal matrix has no loadings."""

    specific: Floats
    loadings: Floats  # (size, rank)

    @property
    def values(self) -> Floats:
        return (
            np.concatenate([self.specific, self.loadings.T.ravel()]) if self.loadings.size else self.specific
        )

    @property
    def is_variance(self) -> Flags:
        return np.arange(len(self.values)) < len(self.specific)

    @property
    def powers(self) -> Floats:
        """Multiplying Σ by c multiplies each value by c to this power."""
        return np.where(self.is_variance, 1.0, 0.5)

    @property
    def variances(self) -> Floats:
        return np.asarray(self.specific + np.vecdot(self.loadings, self.loadings))

    @property
    def dense(self) -> Floats:
        return np.diag(self.specific) + self.loadings @ self.loadings.T

    @property
    def factor_columns(self) -> Indices:
        """The columns of Λ in which each of its rows has entries."""
        size, rank = self.loadings.shape
        return np.column_stack([np.tile(np.arange(rank), (size, 1)), rank + np.arange(size)])

    @cached_property
    def factor(self) -> Floats:
        """The entries of Λ in `factor_columns`."""
        roots = np.sqrt(np.maximum(self.specific, _ZERO_VARIANCE))[:, None]
        return np.hstack([self.loadings, roots]) if self.loadings.size else roots

    def slopes(self, matrix: Floats) -> Floats:
        """Return the derivatives of tr(SΣ) for a symmetric S."""
        return np.concatenate([matrix.diagonal(), 2 * (matrix @ self.loadings).T.ravel()])

    def slopes_from_product(self, product: Floats) -> Floats:
        """Return the same from the entries of SΛ in `factor_columns`."""
        return np.concatenate([product[:, -1] / self.factor[:, -1], 2 * product[:, :-1].T.ravel()])


@dataclass(frozen=True)
class FullMatrix:
    """Any positive semidefinite Σ. Its values are the lower triangle, by rows."""

    dense: Floats
    units: Floats  # a typical standard deviation of each component

    @property
    def values(self) -> Floats:
        return self.dense[np.tril_indices(len(self.dense))]

    @property
    def is_variance(self) -> Flags:
        """No value can grow alone without changing a correlation."""
        return np.zeros(len(self.values), np.bool_)

    @property
    def powers(self) -> Floats:
        return np.ones(len(self.values))

    @property
    def variances(self) -> Floats:
        return self.dense.diagonal()

    @property
    def factor_columns(self) -> Indices:
        return np.tile(np.arange(len(self.dense)), (len(self.dense), 1))

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues, in ascending order, and the eigenvectors of Σ in `units`."""
        return np.linalg.eigh(self.dense / np.outer(self.units, self.units))

    @cached_property
    def factor(self) -> Floats:
        values, vectors = self.spectrum
        return np.asarray(self.units[:, None] * vectors * np.sqrt(values.clip(min=_ZERO_VARIANCE)))

    def slopes(self, matrix: Floats) -> Floats:
        rows, columns = np.tril_indices(len(matrix))
        return np.asarray((matrix + matrix.T)[rows, columns] / (1 + (rows == columns)))

    def slopes_from_product(self, product: Floats) -> Floats:
        values, vectors = self.spectrum
        return self.slopes(product / np.sqrt(values.clip(min=_ZERO_VARIANCE)) @ vectors.T / self.units)

    def from_slopes(self, slopes: Floats) -> Floats:
        """Return the symmetric S that has these `slopes`."""
        lower = np.zeros_like(self.dense)
        lower[np.tril_indices(len(lower))] = slopes
        return (lower + lower.T) / 2


Matrix = FactorMatrix | FullMatrix
