"""The mixed-model equations as one small dense matrix, for the many quick fits of single trials.

It suits independent terms with one variance each, and one residual variance. Its time goes into a few calls
of numpy, where the sparse form makes hundreds.
"""

from collections.abc import Sequence

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg.sparse_fronts import inverse_factor
from warehouse.stats.mixed.engine.covariances.relationships import Independent
from warehouse.stats.mixed.engine.forms.solution import Traces
from warehouse.stats.mixed.engine.functions import FIXED, Functions
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import Residuals
from warehouse.stats.mixed.engine.variates import Variates, stacked

MAX_EFFECTS, MAX_CELLS = 160, 150_000


def is_small(model: Model, residuals: Residuals) -> bool:
    n_effects = model.design.rank + sum(term.kernel.size for term in model.random)
    is_plain = all(term.structure.size == 1 and isinstance(term.kernel, Independent) for term in model.random)
    fits = 0 < n_effects <= MAX_EFFECTS and n_effects * len(model.y) <= MAX_CELLS
    return fits and is_plain and residuals.n_classes == 1


class SmallForm:
    def __init__(self, model: Model, residuals: Residuals) -> None:
        self.model, self.residuals = model, residuals
        self.columns = stacked(
            [*model.design.terms, *(term.incidence[0] for term in model.random)], len(model.y)
        )
        self.weighted_columns = self.columns * residuals.constants
        self.gram = self.weighted_columns @ self.columns.T
        self.counts = [model.design.rank, *(term.kernel.size for term in model.random)]
        self.starts = np.cumsum([0, *self.counts[:-1]])
        self.is_random = np.arange(len(self.gram)) >= model.design.rank
        self.operations = 4.0 * len(self.gram) ** 3
        self.rounding = 0.0

    def solve(self, parameters: Parameters) -> "SmallSolution":
        return SmallSolution(self, parameters)


class SmallSolution:
    """Each random effect is its unknown times the term's standard deviation, as in the sparse form."""

    def __init__(self, form: SmallForm, parameters: Parameters) -> None:
        self.parameters, self._form = parameters, form
        self._inverse_r = inverse_r = form.residuals.invert(parameters)
        deviations = [part.matrix.factor[0, 0] for part in parameters.structures[: len(form.counts) - 1]]
        scales = np.repeat([1.0, *deviations], form.counts)
        self._data = form.gram * np.outer(scales, scales * inverse_r.by_class)
        self._root = inverse_factor(self._data + np.diag(form.is_random))
        self._scales, self._whitener = scales, self._root * scales
        unknowns = self._whitened(form.model.y) @ self._root
        self._effects = unknowns * scales
        errors = form.model.y - self._effects @ form.columns
        self.weighted = errors * inverse_r.entries
        self.squares = float(errors @ self.weighted + np.square(unknowns) @ form.is_random)
        self.log_det = inverse_r.log_det - 2 * float(np.log(self._root.diagonal()).sum())

    def _whitened(self, vectors: Floats) -> Floats:
        return np.asarray(
            vectors @ self._form.weighted_columns.T @ self._whitener.T * self._inverse_r.by_class
        )

    def traces(self) -> Traces:
        used = np.vecdot(self._root.T @ self._root, self._data)  # the diagonal of C⁻¹W'R⁻¹W
        starts = self._form.starts[1:]
        values = np.add.reduceat(used, starts) / self._scales[starts] ** 2 if len(starts) else np.zeros(0)
        if self.parameters.residual:
            residual = self._form.residuals.traces(self._inverse_r, used.sum() / self._inverse_r.by_class)
            values = np.concatenate([values, residual])
        return Traces(values, {})

    def products(self, sets: Sequence[Variates]) -> Floats:
        variates = stacked(sets, len(self.weighted))
        whitened = self._whitened(variates)
        return np.asarray(variates * self._inverse_r.entries @ variates.T - whitened @ whitened.T)

    def _coefficients(self, functions: Functions) -> Floats:
        coefficients = np.zeros((functions.count, len(self._effects)))
        for term, (rows, columns, values) in functions.parts.items():
            np.add.at(
                coefficients, (rows, columns + self._form.starts[0 if term == FIXED else term + 1]), values
            )
        return coefficients

    def values(self, functions: Functions) -> Floats:
        return np.asarray(self._coefficients(functions) @ self._effects)

    def error_variances(self, functions: Functions) -> Floats:
        return np.asarray(np.square(self._coefficients(functions) @ self._whitener.T).sum(axis=1))

    def error_covariances(self, functions: Functions, few: Functions) -> Floats:
        return self._coefficients(functions) @ self._solved(few).T

    def record_weights(self, few: Functions) -> Floats:
        return np.asarray(self._solved(few) @ self._form.columns * self._inverse_r.entries)

    def _solved(self, few: Functions) -> Floats:
        return np.asarray(self._coefficients(few) @ self._whitener.T @ self._whitener)
