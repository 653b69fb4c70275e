"""The likelihood from the covariance matrix V of the records, which suits dense relationships."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg import triangular
from warehouse.stats.linalg.entries import Entries, chunks
from warehouse.stats.mixed.engine.covariances.relationships import Independent
from warehouse.stats.mixed.engine.forms.solution import Traces
from warehouse.stats.mixed.engine.functions import FIXED, Functions
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import Residuals
from warehouse.stats.mixed.engine.variates import Variates, stacked

_FUNCTIONS_AT_ONCE = 256


class Whitener(Protocol):
    """A matrix T with T'T = V⁻¹."""

    log_det: float  # of V

    def whiten(self, vectors: Floats) -> Floats:
        """Return Tv for each row v."""

    def transposed(self, vectors: Floats) -> Floats:
        """Return T'v for each row v."""

    def traces(self, absorbed: Floats) -> tuple[list[Floats], Floats]:
        """For P = V⁻¹ − absorbed'absorbed, return each term's tr(PZₐKZᵦ'), and P at the places of R."""


@dataclass
class RecordForm:
    model: Model
    residuals: Residuals
    whitener: Callable[[Parameters], Whitener]
    operations: float
    rounding: float = 0.0

    def __post_init__(self) -> None:
        self.fixed = stacked(self.model.design.terms, len(self.model.y))

    def solve(self, parameters: Parameters) -> "RecordSolution":
        return RecordSolution(self, parameters)


class RecordSolution:
    def __init__(self, form: RecordForm, parameters: Parameters) -> None:
        self.parameters, self._model, self._residuals = parameters, form.model, form.residuals
        self._whitener = form.whitener(parameters)
        whitened = self._whitener.whiten(np.vstack([form.fixed, form.model.y]))
        fixed, y = whitened[:-1], whitened[-1]
        self._root = fixed @ fixed.T  # becomes the triangular B with B'B = (X'V⁻¹X)⁻¹
        triangular.invert_cholesky(self._root)
        self._basis = self._root @ fixed  # orthonormal rows
        self._fixed_effects = (self._basis @ y) @ self._root
        left = y - (self._basis @ y) @ self._basis
        self.weighted = self._whitener.transposed(left[None])[0]
        self.squares = float(left @ left)
        self.log_det = self._whitener.log_det - 2 * float(np.log(self._root.diagonal()).sum())

    def traces(self) -> Traces:
        matrices, entries = self._whitener.traces(self._whitener.transposed(self._basis))
        values = [
            part.matrix.slopes(matrix)
            for part, matrix in zip(self.parameters.structures, matrices, strict=False)
        ]
        if self.parameters.residual:
            values.append(self._residuals.traces_of(entries))
        return Traces(np.concatenate([np.zeros(0), *values]), dict(enumerate(matrices)))

    def products(self, sets: Sequence[Variates]) -> Floats:
        whitened = self._whitener.whiten(stacked(sets, len(self.weighted)))
        whitened -= whitened @ self._basis.T @ self._basis
        return whitened @ whitened.T

    def _with_effects(self, index: int, entries: Entries, count: int) -> Floats:
        """Return the (functions, cells) covariances of one term's part with all its effects."""
        kernel, matrix = self.parameters.relationships[index], self.parameters.structures[index].matrix.dense
        components, levels = np.divmod(entries.columns, kernel.size)
        if isinstance(kernel, Independent):
            used = np.arange(kernel.size)
        else:
            used, levels = np.unique(levels, return_inverse=True)
        weights = Entries(entries.rows * len(matrix) + components, levels, entries.values)
        mixed = matrix @ weights.dense(count * len(matrix), len(used)).reshape(count, len(matrix), len(used))
        if not isinstance(kernel, Independent):
            mixed = mixed.reshape(count * len(matrix), len(used)) @ kernel.rows(used)
        return mixed.reshape(count, -1)

    def _errors(self, functions: Functions) -> tuple[dict[int, Floats], Floats, Floats]:
        """Return the covariances with each term's effects, the whitened ones with y, and what b̂ adds."""
        count = functions.count
        with_effects, with_records = {}, np.zeros((count, len(self.weighted)))
        for index, entries in functions.parts.items():
            if index != FIXED:
                with_effects[index] = covariances = self._with_effects(index, entries, count)
                with_records += [self._model.random[index].spread(row) for row in covariances]
        whitened = self._whitener.whiten(with_records) if with_effects else with_records
        from_fixed = -whitened @ self._basis.T
        if FIXED in functions.parts:
            from_fixed += functions.parts[FIXED].dense(count, len(self._root)) @ self._root.T
        return with_effects, whitened, from_fixed

    def values(self, functions: Functions) -> Floats:
        values = np.zeros(functions.count)
        for index, entries in functions.parts.items():
            effects = self._fixed_effects
            if index != FIXED:
                smoothed = self.parameters.relationships[index].times(
                    self._model.random[index].sums(self.weighted)
                )
                effects = (self.parameters.structures[index].matrix.dense @ smoothed).ravel()
            values += entries.times(effects, functions.count)
        return values

    def error_variances(self, functions: Functions) -> Floats:
        variances = np.zeros(functions.count)
        for span in chunks(functions.count, _FUNCTIONS_AT_ONCE):
            part = functions[span]
            with_effects, whitened, from_fixed = self._errors(part)
            variances[span] = np.vecdot(from_fixed, from_fixed) - np.vecdot(whitened, whitened)
            for index, covariances in with_effects.items():
                rows, columns, weights = part.parts[index]
                variances[span] += np.bincount(rows, weights * covariances[rows, columns], part.count)
        return variances

    def error_covariances(self, functions: Functions, few: Functions) -> Floats:
        covariances = np.zeros((functions.count, few.count))
        for span in chunks(few.count, _FUNCTIONS_AT_ONCE):
            with_effects, whitened, from_fixed = self._errors(few[span])
            weights = self._whitener.transposed(whitened + from_fixed @ self._basis)
            for index, entries in functions.parts.items():
                if index == FIXED:
                    with_errors = from_fixed @ self._root
                else:
                    term, matrix = self._model.random[index], self.parameters.structures[index].matrix.dense
                    scores = np.vstack([matrix @ term.sums(row) for row in weights])
                    predicted = self.parameters.relationships[index].times(scores).reshape(len(weights), -1)
                    with_errors = with_effects.get(index, 0) - predicted
                covariances[:, span] += np.array(
                    [entries.times(row, functions.count) for row in with_errors]
                ).T
        return covariances

    def record_weights(self, few: Functions) -> Floats:
        _, whitened, from_fixed = self._errors(few)
        return self._whitener.transposed(whitened + from_fixed @ self._basis)
