"""The REML criterion, −2 log restricted likelihood, and its derivatives in the values of `Parameters`."""

from dataclasses import dataclass, replace

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.engine.covariances.matrices import FactorMatrix
from warehouse.stats.mixed.engine.covariances.relationships import Independent
from warehouse.stats.mixed.engine.errors import ExactFitError
from warehouse.stats.mixed.engine.forms.choice import choose_form, with_cheapest_kernels
from warehouse.stats.mixed.engine.forms.solution import Solution, Traces
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters, starting_point, variances_of_y
from warehouse.stats.mixed.engine.residuals import plan_residuals
from warehouse.stats.mixed.engine.variates import Variates, by_component, dot, working_variates

_PROBES = 2


@dataclass(frozen=True)
class Point:
    """`parameters` are those of the solution times `factor`, the best multiple of V for the data."""

    parameters: Parameters
    solution: Solution
    factor: float
    criterion: float  # includes the penalty
    penalty: float


@dataclass(frozen=True)
class Derivatives:
    traces: Floats  # tr(P dV)
    squares: Floats  # y'P dV Py
    information: Floats  # y'P dVᵢ P dVⱼ Py, twice the average information
    gradient_matrices: dict[int, Floats]  # the gradient in Σ of each term with loadings, in part approximate

    @property
    def gradient(self) -> Floats:
        return self.traces - self.squares


class Likelihood:
    """REML sees y only through its least-squares residuals, so `model` has those, divided by `scale`."""

    def __init__(self, model: Model, form: str | None = None) -> None:
        y, rank = model.design.unexplained(model.y), model.design.rank
        self.degrees_of_freedom = len(y) - rank
        known = model.residual.known
        if known is not None and model.residual.structure is None:
            self.scale = float(np.sqrt(max(np.square(y).mean(), known.mean())))
        else:
            self.scale = _residual_scale(y, rank)
        residual = model.residual if known is None else replace(model.residual, known=known / self.scale**2)
        self.model = with_cheapest_kernels(replace(model, y=y / self.scale, residual=residual))
        self.residuals = plan_residuals(residual, len(y))
        self.variances_of_y = variances_of_y(self.model)
        self.start = starting_point(self.model)
        self.form = choose_form(self.model, self.residuals, self.start, form)

    def evaluate(self, parameters: Parameters) -> Point:
        if self.start.floors.any():
            parameters = replace(parameters, floors=self.start.floors)  # rescaling must not let them drift
        solution, count = self.form.solve(parameters), self.degrees_of_freedom
        factor = solution.squares / count if self.model.residual.known is None else 1.0
        if not (np.isfinite(solution.log_det) and factor > 0):
            raise np.linalg.LinAlgError("The covariance matrix is singular")
        criterion = solution.log_det + count * float(np.log(2 * np.pi * factor)) + solution.squares / factor
        penalty = sum(found.value for part in parameters.structures if (found := part.penalty()))
        return Point(parameters.scaled(factor), solution, factor, criterion + penalty, penalty)

    def differentiate(self, point: Point) -> Derivatives:
        solution, factor = point.solution, point.factor
        parameters, traces = solution.parameters, solution.traces()
        variates = working_variates(self.model, self.residuals, parameters, solution.weighted)
        squares = dot(variates, solution.weighted)
        with_loadings = [
            index
            for index, structure in enumerate(parameters.structures[: len(self.model.random)])
            if isinstance(matrix := structure.matrix, FactorMatrix) and matrix.loadings.size
        ]
        probed = [index for index in with_loadings if index not in traces.matrices]
        products = solution.products(variates + [part for index in probed for part in self._probes(index)])
        count = start = len(squares)
        gradients = {}
        for index in with_loadings:
            if index in probed:
                expected, start = self._estimated_traces(index, parameters, traces, products, start)
            else:
                expected = traces.matrices[index]
            scores = self.model.random[index].sums(solution.weighted)
            observed = parameters.relationships[index].times(scores) @ scores.T
            gradients[index] = (expected - observed / factor) / factor
        units = factor**parameters.powers
        information = products[:count, :count] / np.outer(units, units) / factor
        expected, squares = traces.values / units, squares / units / factor
        for structure, span in zip(point.parameters.structures, parameters.spans, strict=False):
            if penalty := structure.penalty():
                expected[span] += penalty.traces
                squares[span] += penalty.squares
                information[span, span] += penalty.information
        return Derivatives(expected, squares, information, gradients)

    def _probes(self, index: int) -> list[Variates]:
        """Return Zₐw, and then ZₐKw unless K = I, for random vectors w of the levels."""
        term = self.model.random[index]
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, term.kernel.size))
        vectors = (
            signs if isinstance(term.kernel, Independent) else np.vstack([signs, term.kernel.times(signs)])
        )
        return [by_component(term, np.tile(vector, (term.structure.size, 1))) for vector in vectors]

    def _estimated_traces(
        self, index: int, parameters: Parameters, traces: Traces, products: Floats, start: int
    ) -> tuple[Floats, int]:
        """Estimate S = tr(PZₐKZᵦ') from the probes (Hutchinson 1989), and return where their products end.

        The sparse equations give only the diagonal of S and its product with the loadings, which is all that
        the gradient needs. The rest shapes the steps, but cannot change the optimum.
        """
        term, matrix = self.model.random[index], parameters.structures[index].matrix
        size, offset = term.structure.size, 0 if isinstance(term.kernel, Independent) else _PROBES
        stop = start + (_PROBES + offset) * size
        blocks = products[start:stop, start:stop].reshape(_PROBES + offset, size, _PROBES + offset, size)
        estimate = np.mean([blocks[probe, :, probe + offset] for probe in range(_PROBES)], axis=0)
        estimate = (estimate + estimate.T) / 2
        diagonal, by_loading = np.split(traces.values[parameters.spans[index]], [size])
        np.fill_diagonal(estimate, diagonal)
        loadings = matrix.values[size:].reshape(-1, size).T
        missed = by_loading.reshape(-1, size).T / 2 - estimate @ loadings
        inverse = np.linalg.pinv(loadings, rtol=1e-6)
        correction = (missed - inverse.T @ (loadings.T @ missed) / 2) @ inverse
        return estimate + correction + correction.T, stop


def _residual_scale(unexplained: Floats, rank: int) -> float:
    if len(unexplained) <= rank:
        raise DataError(
            f"{len(unexplained):,} observations leave no degrees of freedom after {rank:,} fixed effects.",
            fix="Add observations, or leave out a fixed term.",
        )
    scale = float(np.sqrt(np.square(unexplained).mean()))
    if scale == 0:
        raise ExactFitError(
            "The values do not vary once the fixed effects are removed.",
            fix="Check that the trait was measured on each plot, or leave out a fixed term.",
        )
    return scale
