"""The residual covariance matrix R, which is diagonal or has a small block for each unit.

R and R⁻¹ have entries at the places (`first`, `second`). The entries of R⁻¹ are `constants` times one value
for each class of places, so that the equations can sum their cross-products by class once.
"""

from dataclasses import dataclass

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg.entries import distinct, pairs_within, sum_by
from warehouse.stats.mixed.engine.covariances.structures import Diagonal
from warehouse.stats.mixed.engine.model import RandomTerm, Residual
from warehouse.stats.mixed.engine.parameters import Parameters


@dataclass(frozen=True)
class ResidualInverse:
    by_class: Floats
    entries: Floats
    log_det: float  # of R


class DiagonalResiduals:
    def __init__(self, residual: Residual, n_records: int) -> None:
        self.first = self.second = np.arange(n_records)
        self.size = residual.structure.size if residual.structure else 0
        self.components = (
            np.zeros(n_records, np.int64) if residual.components is None else residual.components
        )
        self.relative = np.ones(n_records) if residual.relative is None else residual.relative
        self._known = residual.known
        if self._known is None:
            self.classes, self.constants = self.components, 1 / self.relative
        elif not self.size:
            self.classes, self.constants = np.zeros(n_records, np.int64), 1 / self._known
        else:
            self.classes, self.constants = self.first, np.ones(n_records)
        self.n_classes = int(self.classes.max()) + 1
        self._member = np.zeros(self.n_classes, np.int64)  # any record of each class
        self._member[self.classes] = self.first
        self._counts = np.bincount(self.classes)
        self._log_constants = float(np.log(self.constants).sum())

    def covariances(self, parameters: Parameters, records: np.ndarray | slice = slice(None)) -> Floats:
        variances = parameters.floors + (parameters.residual.matrix.values if parameters.residual else 0)
        estimated: Floats = variances[self.components[records]] * self.relative[records]
        return estimated if self._known is None else estimated + self._known[records]

    def invert(self, parameters: Parameters) -> ResidualInverse:
        variances = self.covariances(parameters, self._member) * self.constants[self._member]
        if not (variances > 0).all():
            raise np.linalg.LinAlgError("A residual variance is zero")
        log_det = float(self._counts @ np.log(variances)) - self._log_constants
        return ResidualInverse(1 / variances, (1 / variances).take(self.classes) * self.constants, log_det)

    def times(self, entries: Floats, vectors: Floats) -> Floats:
        return vectors * entries

    def traces(self, inverse: ResidualInverse, by_class: Floats) -> Floats:
        """Return tr(P dR) from the derivatives of log |C| in the values of the classes."""
        sums = inverse.by_class * (self._counts - inverse.by_class * by_class)
        member = self._member
        return sum_by(self.components[member], sums * (self.relative * self.constants)[member], self.size)

    def traces_of(self, entries: Floats) -> Floats:
        """Return tr(M dR) from the entries of M at the places of R."""
        return sum_by(self.components, entries * self.relative, self.size)


class BlockResiduals:
    """Units with the same components and no known variances have the same block: they share a pattern."""

    def __init__(self, residual: Residual, n_records: int) -> None:
        if residual.structure is None or residual.components is None or residual.units is None:
            raise ValueError("Correlated residuals need a structure, components and units.")
        self.size = size = residual.structure.size
        _, units = distinct(residual.units, int(residual.units.max()) + 1)
        self.term = RandomTerm(units, residual.structure, residual.components)
        counts = self.term.sums(np.ones(n_records)).T
        if counts.max() > 1:
            raise DataError(
                "A plot has several values of one trait, so its residuals cannot be paired across traits.",
                fix="Average the repeated values, or give each its own plot.",
            )
        if residual.known is None:
            present, patterns = np.unique(counts, axis=0, return_inverse=True)
            self._known = np.zeros_like(present)
        else:
            present, patterns, self._known = counts, np.arange(len(counts)), self.term.sums(residual.known).T
        self._is_present = present[:, :, None] * present[:, None, :]
        self._counts = np.bincount(patterns)
        self.first, self.second = pairs_within(units)
        self._cells = residual.components[self.first] * size + residual.components[self.second]
        self.classes = patterns[units[self.first]] * size**2 + self._cells
        self.n_classes, self.constants = self._is_present.size, np.ones(len(self.first))
        self._lower = np.tril_indices(size)

    def _blocks(self, parameters: Parameters) -> Floats:
        """Return each pattern's block, with ones on the diagonal for the components that it lacks."""
        matrix = parameters.structures[-1].matrix.dense + np.diag(parameters.floors)
        blocks = np.where(self._is_present, matrix, np.eye(self.size))
        return np.asarray(blocks + self._known[:, :, None] * np.eye(self.size))

    def covariances(self, parameters: Parameters) -> Floats:
        return self._blocks(parameters).take(self.classes)

    def invert(self, parameters: Parameters) -> ResidualInverse:
        roots = np.linalg.cholesky(self._blocks(parameters))
        log_det = 2 * self._counts @ np.log(np.linalg.diagonal(roots)).sum(axis=1)
        inverse_roots = np.linalg.inv(roots.mT)
        inverses = (inverse_roots @ inverse_roots.mT * self._is_present).ravel()
        return ResidualInverse(inverses, inverses.take(self.classes), float(log_det))

    def times(self, entries: Floats, vectors: Floats) -> Floats:
        n_records = vectors.shape[-1]
        rows = vectors.reshape(-1, n_records)
        products = [sum_by(self.first, entries * row.take(self.second), n_records) for row in rows]
        return np.array(products).reshape(vectors.shape)

    def traces(self, inverse: ResidualInverse, by_class: Floats) -> Floats:
        inverses, slopes = (array.reshape(self._is_present.shape) for array in (inverse.by_class, by_class))
        return self._fold((self._counts[:, None, None] * inverses - inverses @ slopes @ inverses).sum(axis=0))

    def traces_of(self, entries: Floats) -> Floats:
        return self._fold(sum_by(self._cells, entries, self.size**2).reshape(self.size, self.size))

    def _fold(self, matrix: Floats) -> Floats:
        return np.asarray((matrix + matrix.T - np.diag(matrix.diagonal()))[self._lower])


Residuals = DiagonalResiduals | BlockResiduals


def plan_residuals(residual: Residual, n_records: int) -> Residuals:
    if residual.structure is None or isinstance(residual.structure, Diagonal):
        return DiagonalResiduals(residual, n_records)
    return BlockResiduals(residual, n_records)
