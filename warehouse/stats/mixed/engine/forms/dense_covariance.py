"""The covariance matrix of the records as one dense matrix, of which only the lower triangle is formed."""

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg import triangular
from warehouse.stats.linalg.entries import chunks
from warehouse.stats.mixed.engine.covariances.relationships import Independent, Kernel
from warehouse.stats.mixed.engine.model import Model, RandomTerm
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import Residuals

_STRIP = 192  # rows


class DenseCovariance:
    """Holds each term's relationships between the records, in strips of rows up to the diagonal."""

    def __init__(self, model: Model, residuals: Residuals) -> None:
        self.model, self.residuals = model, residuals
        self.strips = list(chunks(len(model.y), _STRIP))
        self.is_plain = [len(term.weights) == 1 and bool((term.weights == 1).all()) for term in model.random]
        self.kernels = [self._between_records(term) for term in model.random]

    def _between_records(self, term: RandomTerm) -> list[np.ndarray]:
        if isinstance(term.kernel, Independent):
            return [term.levels[span, None] == term.levels[: span.stop] for span in self.strips]
        if isinstance(term.kernel, Kernel) and np.array_equal(term.levels, np.arange(term.kernel.size)):
            return [term.kernel.matrix[span, : span.stop] for span in self.strips]
        used, levels = np.unique(term.levels.clip(min=0), return_inverse=True)
        matrix = np.vstack([term.kernel.rows(used[span])[:, used] for span in chunks(len(used), _STRIP)])
        return [matrix[levels[span]].take(levels[: span.stop], axis=1) for span in self.strips]

    def __call__(self, parameters: Parameters) -> "DenseWhitener":
        return DenseWhitener(self, parameters)


class DenseWhitener:
    def __init__(self, plan: DenseCovariance, parameters: Parameters) -> None:
        self._plan = plan
        self._root = root = np.zeros((len(plan.model.y),) * 2)
        matrices = [structure.matrix.dense for structure in parameters.structures]
        terms = list(zip(plan.model.random, matrices, plan.kernels, plan.is_plain, strict=False))
        for index, span in enumerate(plan.strips):
            total, part = np.zeros((2, span.stop - span.start, span.stop))
            for term, matrix, kernel, is_plain in terms:
                if matrix.any():
                    weights = term.weights[:, : span.stop]
                    between = (
                        matrix[0, 0]
                        if is_plain
                        else np.matmul(weights[:, span].T @ matrix, weights, out=part)
                    )
                    total += np.multiply(between, kernel[index], out=part)
            root[span, : span.stop] = total
        root[plan.residuals.first, plan.residuals.second] += plan.residuals.covariances(parameters)
        triangular.invert_cholesky(root)
        self.log_det = -2 * float(np.log(root.diagonal()).sum())

    def whiten(self, vectors: Floats) -> Floats:
        return np.asarray(triangular.times_transposed(vectors, self._root), np.float64)

    def transposed(self, vectors: Floats) -> Floats:
        return np.asarray(triangular.times(vectors, self._root), np.float64)

    def traces(self, absorbed: Floats) -> tuple[list[Floats], Floats]:
        plan, root = self._plan, self._root
        halves = [np.zeros((term.structure.size,) * 2) for term in plan.model.random]
        first, second = plan.residuals.first, plan.residuals.second
        rows, columns, entries = np.maximum(first, second), np.minimum(first, second), np.empty(len(first))
        for index, span in enumerate(plan.strips):
            strip = root[span.start :, span].T @ root[span.start :, : span.stop]
            strip -= absorbed[:, span].T @ absorbed[:, : span.stop]
            is_in = (rows >= span.start) & (rows < span.stop)
            entries[is_in] = strip[rows[is_in] - span.start, columns[is_in]]
            strip[:, span] /= 2  # the diagonal block has no mirror image
            for term, kernel, half, is_plain in zip(
                plan.model.random, plan.kernels, halves, plan.is_plain, strict=True
            ):
                if is_plain:
                    half += np.vecdot(strip, kernel[index]).sum()
                else:
                    half += term.weights[:, span] @ (strip * kernel[index]) @ term.weights[:, : span.stop].T
        return [half + half.T for half in halves], entries
