"""The covariance matrix of balanced records, in the eigenvectors of their one relationship matrix.

If every level has the same records, V = K ⊗ A + I ⊗ B for two small matrices A and B. The eigenvectors of K,
and those of A relative to B, make it diagonal. An iteration then costs no factorisation.
"""

from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.mixed.engine.covariances.relationships import Independent
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import BlockResiduals, Residuals


def balanced_layout(model: Model, residuals: Residuals) -> Indices | None:
    """Return the records as a (positions, levels) table whose columns are alike, or None if there is none."""
    related = [term for term in model.random if not isinstance(term.kernel, Independent)]
    if not related or any(term.kernel is not related[0].kernel for term in related):
        return None
    levels, residual = related[0].levels, model.residual
    sizes = np.unique(levels, return_counts=True)[1]
    if levels.min() < 0 or sizes.min() != sizes.max():
        return None
    properties = [residual.components, residual.known, residual.relative]
    properties += [row for term in model.random for row in term.weights]
    alike = [values for values in properties if values is not None]
    units = [residuals.term.levels] if isinstance(residuals, BlockResiduals) else []
    layout = np.lexsort([*alike, *units, levels]).reshape(len(sizes), -1).T
    if any((values[layout] != values[layout[:, :1]]).any() for values in alike):
        return None
    for term in model.random:
        table = term.levels[layout]
        is_same = (
            (table == levels[layout]).all() if term.kernel is related[0].kernel else (table == table[0]).all()
        )
        if not is_same or len(np.unique(table[0])) < len(sizes):
            return None
    positions, columns = np.divmod(np.argsort(layout.ravel()), len(sizes))
    pairs = np.bincount(positions[residuals.first] * len(layout) + positions[residuals.second])
    is_regular = (columns[residuals.first] == columns[residuals.second]).all() and set(pairs) <= {
        0,
        len(sizes),
    }
    return layout if is_regular else None


class BalancedCovariance:
    def __init__(self, model: Model, residuals: Residuals, layout: Indices) -> None:
        self.model, self.residuals, self.layout = model, residuals, layout
        self.is_related = [not isinstance(term.kernel, Independent) for term in model.random]
        self.weights = [term.weights[:, layout[:, 0]] for term in model.random]
        self.places = np.argsort(layout.ravel())
        self.first, self.second = (
            self.places[side] // layout.shape[1] for side in (residuals.first, residuals.second)
        )

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        term = self.model.random[self.is_related.index(True)]
        levels = term.levels[self.layout[0]]
        values, vectors = np.linalg.eigh(term.kernel.rows(levels)[:, levels])
        return values.clip(min=0), vectors

    def __call__(self, parameters: Parameters) -> "BalancedWhitener":
        return BalancedWhitener(self, parameters)


class BalancedWhitener:
    def __init__(self, plan: BalancedCovariance, parameters: Parameters) -> None:
        self._plan = plan
        self._values, self._vectors = plan.spectrum
        independent, related = np.zeros((2, len(plan.layout), len(plan.layout)))
        independent[plan.first, plan.second] = plan.residuals.covariances(parameters)
        for weights, structure, is_related in zip(
            plan.weights, parameters.structures, plan.is_related, strict=False
        ):
            total = related if is_related else independent
            total += weights.T @ structure.matrix.dense @ weights
        root = np.linalg.cholesky(independent)
        inverse = np.linalg.inv(root.T).T
        ratios, turn = np.linalg.eigh(inverse @ related @ inverse.T)
        self._mixer = turn.T @ inverse
        self._scales = 1 / np.sqrt(np.outer(ratios.clip(min=0), self._values) + 1)
        self.log_det = 2 * float(
            len(self._values) * np.log(root.diagonal()).sum() - np.log(self._scales).sum()
        )

    def _rotated(self, vectors: Floats) -> Floats:
        tables = vectors[:, self._plan.layout]
        return (tables.reshape(-1, len(self._values)) @ self._vectors).reshape(tables.shape)

    def whiten(self, vectors: Floats) -> Floats:
        return np.reshape(self._mixer @ self._rotated(vectors) * self._scales, vectors.shape)

    def transposed(self, vectors: Floats) -> Floats:
        tables: Floats = self._mixer.T @ (vectors.reshape(-1, *self._scales.shape) * self._scales)
        return (tables.reshape(-1, len(self._values)) @ self._vectors.T).reshape(vectors.shape)[
            :, self._plan.places
        ]

    def traces(self, absorbed: Floats) -> tuple[list[Floats], Floats]:
        plan, rotated = self._plan, self._rotated(absorbed)
        independent, related = (
            self._mixer.T * (self._scales**2 @ values) @ self._mixer
            - (rotated * values @ rotated.mT).sum(axis=0)
            for values in (np.ones(len(self._values)), self._values)
        )
        matrices = [
            weights @ (related if is_related else independent) @ weights.T
            for weights, is_related in zip(plan.weights, plan.is_related, strict=True)
        ]
        # Only sums over the levels are used, so each level gets the mean.
        return matrices, independent[plan.first, plan.second] / len(self._values)
