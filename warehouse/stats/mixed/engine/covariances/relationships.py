"""Covariances K between the levels of a random term. The term's covariance is Σ ⊗ K."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Flags, Floats, Indices
from warehouse.stats.linalg import triangular
from warehouse.stats.linalg.entries import Entries
from warehouse.stats.mixed.engine.covariances.structures import Chart, Report

# Shares of the mean diagonal that are tried in turn to make a singular kernel invertible. The first is
# the rounding error of a kernel that was summed in single precision.
_RIDGES = (1e-7, 1e-6, 1e-5)


class Precision(NamedTuple):
    """The upper triangle of K⁻¹, with each place listed once, and log |K⁻¹|."""

    entries: Entries
    log_det: float


class Relationship(ABC):
    """The methods that concern parameters do nothing here, since most relationships have none."""

    size: int
    n_dense_effects = 0  # the size of the dense block that it adds to the equations
    n_parameters = 0

    @abstractmethod
    def times(self, vectors: Floats) -> Floats:
        """Return Kv for each row v."""

    @property
    @abstractmethod
    def diagonal(self) -> Floats: ...

    @property
    def typical_diagonal(self) -> Floats:
        """An approximation that is good enough for starting values."""
        return self.diagonal

    @property
    @abstractmethod
    def precision(self) -> Precision: ...

    @property
    def blocks(self) -> Indices:
        """Levels in different blocks are independent."""
        return np.zeros(self.size, np.int64)

    def rows(self, levels: Indices) -> Floats:
        """Return these rows of K."""
        return self.times(
            Entries(np.arange(len(levels)), levels, np.ones(len(levels))).dense(len(levels), self.size)
        )

    @property
    def values(self) -> Floats:
        return np.zeros(0)

    def started(self, generator: np.random.Generator | None) -> Self:
        return self

    def chart(self) -> Chart[Self]:
        return Chart(np.zeros((0, 0)), self.values, self.values, lambda _: self)

    def retried(self, is_unused: Flags) -> Self | None:
        """Return other values to try for levels whose variance is zero, which the search cannot move."""
        return None

    def precision_slopes(self, weights: Floats, copies: Floats) -> Floats:
        """Return the derivatives of the weighted sum of `precision.entries`, less those of log |K⁻¹|.

        The determinant of each block counts as many times as its levels have `copies`.
        """
        return np.zeros(0)

    def slopes_times(self, vectors: Floats) -> list[tuple[Indices, int, Floats]]:
        """Return dK v for all parameters, in sets that change separate levels.

        A set is the parameter that changes each level, the number of parameters, and the products.
        """
        return []

    def report(self) -> Report:
        return {}


class Independent(Relationship):
    def __init__(self, size: int) -> None:
        self.size = size

    def times(self, vectors: Floats) -> Floats:
        return vectors

    @property
    def diagonal(self) -> Floats:
        return np.ones(self.size)

    @property
    def blocks(self) -> Indices:
        return np.arange(self.size)

    @cached_property
    def precision(self) -> Precision:
        return Precision(Entries(self.blocks, self.blocks, self.diagonal), 0.0)


class Kernel(Relationship):
    """A dense positive semidefinite matrix, such as G or D. It may be singular."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = np.asarray(matrix, np.float64)
        self.size = self.n_dense_effects = len(matrix)

    def times(self, vectors: Floats) -> Floats:
        return vectors @ self.matrix

    def rows(self, levels: Indices) -> Floats:
        return self.matrix[levels]

    @property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    @cached_property
    def precision(self) -> Precision:
        inverse, log_det = invert_kernel(self.matrix)
        rows, columns = np.triu_indices(self.size)
        return Precision(Entries(rows, columns, inverse[rows, columns]), log_det)


class Features(Relationship):
    """K = MM' for a (levels, features) matrix M, such as scaled marker dosages or a spline's basis.

    The equations hold the features' independent effects, so `precision` and `blocks` are theirs.
    """

    def __init__(self, matrix: Floats) -> None:
        self.matrix = np.ascontiguousarray(matrix, np.float64)
        self.size, self.n_dense_effects = matrix.shape

    def times(self, vectors: Floats) -> Floats:
        return vectors @ self.matrix @ self.matrix.T

    def rows(self, levels: Indices) -> Floats:
        return self.matrix[levels] @ self.matrix.T

    @cached_property
    def diagonal(self) -> Floats:
        return np.asarray(np.vecdot(self.matrix, self.matrix))

    @cached_property
    def precision(self) -> Precision:
        return Independent(self.matrix.shape[1]).precision

    @property
    def blocks(self) -> Indices:
        return np.zeros(self.matrix.shape[1], np.int64)


def invert_kernel(matrix: Floats, ridges: tuple[float, ...] = _RIDGES) -> tuple[Floats, float]:
    """Return the inverse and its log-determinant, after adding a negligible ridge to the diagonal."""
    for ridge in ridges:
        root = matrix.copy()
        root[np.diag_indices(len(root))] += ridge * matrix.diagonal().mean()
        try:
            triangular.invert_cholesky(root)
        except np.linalg.LinAlgError:
            continue
        return root.T @ root, 2 * float(np.log(root.diagonal()).sum())
    raise DataError(
        "The relationship matrix is not positive semidefinite.", fix="Compute it again from the genotypes."
    )
