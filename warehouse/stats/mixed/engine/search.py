"""Maximises the restricted likelihood by average-information steps within the parameters' bounds.

A step that does not lower the criterion is shortened. If that fails, it is damped towards the scaled
gradient, which is the direction of the EM algorithm. The search knows structures only by their charts.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from warehouse.errors import DataError
from warehouse.execution.progress import tracked
from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.engine.errors import ExactFitError, NotConvergedError
from warehouse.stats.mixed.engine.identifiability import check_identifiable
from warehouse.stats.mixed.engine.likelihood import Derivatives, Likelihood, Point
from warehouse.stats.mixed.engine.parameters import Parameters, starting_point
from warehouse.stats.mixed.engine.steps import Quadratic, bounded_step, corrected_hessian, local_quadratic

MAX_ITERATIONS = 300

# The search ends when the next step would move no value by more than this share of itself, or would lower
# the criterion by less than `_GAIN`. A stage that only starts another ends sooner.
_TOLERANCE = 1e-5
_GAIN, _STAGE_GAIN = 1e-10, 0.5
# Rounding or a flat ridge may hide the last of the gain. This much per ten parameters may be left.
_HIDDEN_GAIN = 1e-4
_NEGLIGIBLE = 1e-7  # a value this many standard errors from its bound is on it
_DAMPINGS = (0.0, 1e-2, 1.0, 1e2)
_MAX_SHORTENINGS = 8
_STEEP_SHARE = 0.3  # roughly a reliability; a variance with more is not expected to be zero
_MAX_FALL, _MAX_CAUTIOUS_FALL = 0.9, 0.75  # of a steep variance, in one step
_FEW_DEGREES_OF_FREEDOM = 100
_RESTART_OPERATIONS = 4e7  # for each iteration of all random restarts together
_MAX_RANDOM_RESTARTS = 6
_SLOW_OPERATIONS = 2e10  # such iterations stop within 0.3% of a standard error of the optimum
_MANY_PARAMETERS = 20  # with more, the last digits of the least certain ones take a third of the iterations
_NEAR = 0.1  # variances within this share of each other belong to one optimum
_MIN_RESIDUAL = 1e-11  # the equations lose about as many digits as the residual's share of the variance has


@dataclass(frozen=True)
class Optimum:
    point: Point
    derivatives: Derivatives
    iterations: int


def maximise(likelihood: Likelihood, start: Parameters, precision: float) -> Optimum:
    """Search from `start`. A small model may have several optima, so it keeps the best of several starts."""
    if likelihood.form.operations > _SLOW_OPERATIONS:
        precision = max(precision, _HIDDEN_GAIN / 10)
    if start.count > _MANY_PARAMETERS:
        precision = max(precision, _HIDDEN_GAIN / 100 * start.count / 10)
    best = None
    with suppress(NotConvergedError):
        best = _search(likelihood, start, precision, None)
    for other_start in _restarts(likelihood, best):
        with suppress(DataError):
            other = _search(likelihood, other_start, precision, best)
            if best is None or other.point.criterion < best.point.criterion - 1e-4:
                best = other
    if best is None:
        raise NotConvergedError
    return best


def _restarts(likelihood: Likelihood, best: Optimum | None) -> Iterator[Parameters]:
    model, start = likelihood.model, likelihood.start
    if not model.random:
        return
    is_small = likelihood.degrees_of_freedom <= _FEW_DEGREES_OF_FREEDOM * max(1, start.count / 4)
    affordable = int(_RESTART_OPERATIONS / (likelihood.form.operations + 1))
    if is_small and affordable:
        found = best.point.parameters if best else start
        is_zero = np.array([not part.matrix.values.any() for part in found.structures[: len(model.random)]])
        yield starting_point(model, np.full(len(is_zero), 30.0))
        yield starting_point(model, np.where(is_zero, 2.0, 1e-3))
    if not start.is_variance.all():
        generator = np.random.default_rng(0)
        for _ in range(min(affordable, _MAX_RANDOM_RESTARTS)):
            yield starting_point(model, np.exp(generator.normal(-0.5, 1, len(model.random))), generator)


def _search(likelihood: Likelihood, start: Parameters, precision: float, known: Optimum | None) -> Optimum:
    """A search that heads for the `known` optimum returns it."""
    try:
        point = likelihood.evaluate(start)
    except np.linalg.LinAlgError as error:
        raise NotConvergedError from error
    path: list[Quadratic] = []
    criteria: list[float] = []
    is_cautious = any(kernel.n_parameters for kernel in start.relationships)
    # The number of iterations is unknown, so each counts for a share of what is left.
    shares = (0.85 ** np.arange(MAX_ITERATIONS)).tolist()
    for iteration in tracked(range(1, MAX_ITERATIONS + 1), "Fitting the mixed model", shares):
        derivatives = likelihood.differentiate(point)
        if known is None and iteration == 1:
            check_identifiable(likelihood, point.parameters, derivatives)
        if not len(derivatives.traces):
            return Optimum(point, derivatives, iteration)
        path.append(local_quadratic(point.parameters, derivatives, likelihood.degrees_of_freedom))
        del path[:-20]
        criteria.append(point.criterion)
        stepper = _Stepper(point.parameters, derivatives, path, is_cautious=is_cautious)
        step = stepper.step(0.0)
        gain = -float(stepper.gradient @ step)
        if known and point.parameters.is_variance.all():
            target, found = point.parameters.values + step, known.point.parameters.values
            if (np.abs(target - found) <= _NEAR * found).all():
                return known
        if gain < _STAGE_GAIN and (extended := _next_stage(point.parameters, derivatives)):
            point, path, criteria = likelihood.evaluate(extended), [], []
            continue
        _refuse_exact_fit(likelihood, point.parameters, derivatives)
        hidden = _HIDDEN_GAIN * max(1, len(step) / 10)
        is_crawling = len(criteria) > 5 and criteria[-6] - point.criterion < hidden / 5
        rounding = _rounding(likelihood, point.parameters)
        is_done = stepper.is_settled(step, gain, max(rounding / 100, precision)) or (
            is_crawling and gain < 10 * hidden
        )
        if not is_done and (lower := _descend(likelihood, point, stepper, step, rounding)):
            point, is_cautious = lower, stepper.is_cautious
        elif not is_done and gain >= hidden:
            break
        elif retried := _with_other_correlations(likelihood, point.parameters):
            point, path, criteria = likelihood.evaluate(retried), [], []
        else:
            return Optimum(point, derivatives, iteration)
    raise NotConvergedError


def _next_stage(parameters: Parameters, derivatives: Derivatives) -> Parameters | None:
    extended = parameters
    for index, matrix in derivatives.gradient_matrices.items():
        if structure := parameters.structures[index].extended(matrix):
            extended = extended.with_structure(index, structure)
    return None if extended is parameters else extended


def _with_other_correlations(likelihood: Likelihood, parameters: Parameters) -> Parameters | None:
    kernels = list(parameters.relationships)
    for index, (term, kernel) in enumerate(zip(likelihood.model.random, kernels, strict=True)):
        if kernel.n_parameters:
            variances = parameters.structures[index].matrix.variances
            components = 0 * term.levels if term.components is None else term.components
            is_unused = term.by_level.sums(variances.take(components)) == 0
            kernels[index] = kernel.retried(is_unused) or kernel
    return (
        None
        if tuple(kernels) == parameters.relationships
        else replace(parameters, relationships=tuple(kernels))
    )


class _Stepper:
    """Finds steps in the chart of the current parameters."""

    def __init__(
        self, parameters: Parameters, derivatives: Derivatives, path: list[Quadratic], *, is_cautious: bool
    ) -> None:
        self._here = here = path[-1]
        chart, spans = parameters.chart(here.gradient)
        jacobian = chart.jacobian
        self.gradient = here.gradient @ jacobian
        self._hessian = jacobian.T @ corrected_hessian(path) @ jacobian + chart.curvature
        diagonal = np.einsum("ij,ij->j", jacobian, here.information @ jacobian)
        self._is_live = (diagonal > 0) & (chart.lowest < chart.highest)
        self._lengths = np.sqrt(np.maximum(diagonal, np.abs(self._hessian.diagonal())))
        self.chart, self.is_cautious = chart, is_cautious
        # The criterion may be steep near a variance of zero, unless other terms can take its place.
        traces = np.abs(derivatives.traces @ jacobian)
        is_variance = (chart.highest == np.inf) & (chart.lowest > -np.inf)
        shares = np.where(is_variance, -chart.lowest, 0) * diagonal / traces.clip(min=1e-300)
        self._is_steep = shares > _STEEP_SHARE
        self._is_guarded = np.zeros(len(traces), np.bool_)
        if parameters.residual:
            span = spans[len(parameters.structures) - 1]
            can_vanish = parameters.floors.all() or parameters.has_known_variances
            self._is_guarded[span] = self._is_steep[span] if can_vanish else True

    def step(self, damping: float) -> Floats:
        lowest = self.chart.lowest * np.where(self._is_guarded, _MAX_FALL, 1)
        if self.is_cautious:
            lowest = np.where(self._is_steep, _MAX_CAUTIOUS_FALL * self.chart.lowest, lowest)
        live, highest = self._is_live, self.chart.highest
        lengths = self._lengths[live]
        hessian = self._hessian[live][:, live] / np.outer(lengths, lengths)
        low, high = lowest[live] * lengths, highest[live] * lengths
        scaled = bounded_step(hessian, self.gradient[live] / lengths, low, high, damping)
        step = np.zeros(len(live))
        step[live] = np.where(
            scaled < low + _NEGLIGIBLE, lowest[live], np.minimum(scaled / lengths, highest[live])
        )
        return step

    def become_cautious(self, failed: Floats) -> bool:
        """Limit how far variances fall from here on, if that would have changed a step that failed."""
        if self.is_cautious or not (self._is_steep & (failed < _MAX_CAUTIOUS_FALL * self.chart.lowest)).any():
            return False
        self.is_cautious = True
        return True

    def is_settled(self, step: Floats, gain: float, noise: float) -> bool:
        if ((step == self.chart.lowest) & (step < 0) & (self.chart.highest == np.inf)).any():
            return False
        changes = np.abs(self.chart.jacobian @ step)
        is_small = changes <= _TOLERANCE * np.abs(self._here.values)
        is_unseen = changes**2 * self._here.information.diagonal() < _GAIN
        return gain < max(_GAIN, noise) or bool((is_small | is_unseen).all() and gain < _HIDDEN_GAIN)


def _descend(
    likelihood: Likelihood, point: Point, stepper: _Stepper, step: Floats, rounding: float
) -> Point | None:
    """Take the step, or a shorter or damped one that lowers the criterion, allowing for rounding."""
    for damping in _DAMPINGS:
        step = stepper.step(damping) if damping else step
        for _ in range(_MAX_SHORTENINGS if damping == _DAMPINGS[-1] else 3):
            slope, share = float(stepper.gradient @ step), 0.25
            with suppress(np.linalg.LinAlgError):
                moved = likelihood.evaluate(stepper.chart.move(step))
                rise = moved.criterion - point.criterion
                if rise <= 1e-2 * slope + rounding:
                    return moved
                share = float(np.clip(-slope / (2 * (rise - slope)), 0.2, 0.6))
            step = stepper.step(damping) if stepper.become_cautious(step) else share * step
    return None


def _rounding(likelihood: Likelihood, parameters: Parameters) -> float:
    """Return a bound on the rounding error of the criterion, which grows as the residual vanishes."""
    by_record = 1e-12 + 3e-16 / _residual_share(likelihood, parameters)
    return len(likelihood.model.y) * by_record + likelihood.form.rounding


def _residual_share(likelihood: Likelihood, parameters: Parameters) -> float:
    """Return the smallest share that a residual variance has in the variance of its records."""
    if parameters.has_known_variances:
        return 1.0
    residual = parameters.residual
    variances = parameters.floors + (residual.matrix.variances if residual else 0)
    return float(np.clip((variances / likelihood.variances_of_y).min(), 1e-300, 1))


def _refuse_exact_fit(likelihood: Likelihood, parameters: Parameters, derivatives: Derivatives) -> None:
    """A residual variance may vanish only where it has a floor, and other terms take its place."""
    residual = parameters.residual
    if residual is None or parameters.has_known_variances:
        return
    span = parameters.spans[len(parameters.structures) - 1]
    traces, gradient = derivatives.traces[span], derivatives.gradient[span]
    if not parameters.floors.any():
        # tr(P) times the residual variance is the residual's share of the degrees of freedom.
        is_spent = traces[0] * parameters.values[span][0] < 1e-4 and gradient[0] > 0
        if is_spent or _residual_share(likelihood, parameters) < _MIN_RESIDUAL:
            raise ExactFitError(
                "The model fits the values exactly: the residual variance goes to zero.",
                fix="Leave out a random term with nearly as many levels as there are plots, "
                "and check that values were not copied between plots.",
            )
        return
    is_variance = (
        residual.matrix.slopes(np.eye(residual.size)) if len(traces) > residual.size else np.ones(len(traces))
    )
    is_exact = (residual.matrix.variances < parameters.floors) & (
        gradient[is_variance == 1] * parameters.floors > 0.4
    )
    if is_exact.any():
        names = likelihood.model.residual.component_names
        where = f" of {names[int(is_exact.argmax())]}" if names else ""
        raise ExactFitError(
            f"The model fits the values{where} exactly: their residual variance goes to zero.",
            fix="Check that values were not copied between plots, or use one residual variance.",
        )
