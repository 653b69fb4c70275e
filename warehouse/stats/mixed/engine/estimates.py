"""The variance parameters as they are reported, with standard errors from the average information."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.engine.covariances.field import AXES
from warehouse.stats.mixed.engine.covariances.structures import Chart, Diagonal, Label, Report
from warehouse.stats.mixed.engine.likelihood import Derivatives
from warehouse.stats.mixed.engine.parameters import Parameters

_POWERS = {"variance": 1.0, "covariance": 1.0, "specific_variance": 1.0, "loading": 0.5}
_DIFFERENCE = 1e-5  # in standard errors, for the delta method


@dataclass(frozen=True)
class Estimate:
    term: int  # the residual comes after the random terms
    kind: str  # variance, covariance, correlation, specific_variance, loading, row_ or col_correlation
    first: int | None  # a component
    second: int | None  # another component, or a loading's factor
    value: float
    se: float  # given the parameters that are at their bounds; NaN for those
    at_bound: bool


class Uncertainty:
    """The sampling covariance of the free coordinates, as `root` with root root' = the covariance."""

    def __init__(self, parameters: Parameters, derivatives: Derivatives) -> None:
        self._parameters = parameters
        self._chart, _ = parameters.chart(derivatives.gradient)
        chart = self._chart
        information = chart.jacobian.T @ derivatives.information @ chart.jacobian / 2
        lengths = np.sqrt(information.diagonal().clip(min=0))
        is_free = (chart.lowest < -1e-12) & (chart.highest > 1e-12) & (lengths > 0)
        lengths = lengths[is_free]
        values, vectors = np.linalg.eigh(information[np.ix_(is_free, is_free)] / np.outer(lengths, lengths))
        self._is_flat = values < 1e-10
        self._root = np.zeros((len(is_free), len(values)))
        self._root[is_free] = vectors / np.sqrt(np.where(self._is_flat, 1, values)) / lengths[:, None]
        self._is_free = is_free
        self._gradient = derivatives.gradient

    @property
    def root(self) -> Floats:
        """The same for the values of the parameters."""
        return self._chart.jacobian @ self._root[:, ~self._is_flat]

    def estimates(self, scale: float) -> list[Estimate]:
        """Return the estimates for y times `scale`, by term."""
        parameters, estimates, start = self._parameters, [], 0
        structures = zip(parameters.structures, parameters.spans, strict=False)
        charts: list[tuple[int, Chart[Any]]] = [
            (term, part.chart(self._gradient[span])) for term, (part, span) in enumerate(structures)
        ]
        charts += enumerate(kernel.chart() for kernel in parameters.relationships)
        for term, chart in charts:
            span = slice(start, start + len(chart.lowest))
            start = span.stop
            part = chart.move(np.zeros(len(chart.lowest)))
            report, is_plain = part.report(), isinstance(part, Diagonal)
            errors = self._errors(
                np.eye(len(report)) if is_plain else self._slopes(chart, span, report), span
            )
            for (label, (value, at_bound)), se in zip(report.items(), errors, strict=True):
                units = scale ** (2 * _POWERS.get(label.kind, 0.0))
                if term == len(parameters.relationships) and label.kind == "variance" and value:
                    value += parameters.floors[label.first]
                if label.kind in AXES and not at_bound and se == 0:  # the trend has no variance
                    value, at_bound = np.nan, True
                is_unknown = at_bound or not se > 0
                estimates.append(
                    Estimate(
                        term,
                        label.kind,
                        label.first,
                        label.second,
                        value * units,
                        np.nan if is_unknown else se * units,
                        bool(at_bound),
                    )
                )
        return sorted(estimates, key=lambda estimate: estimate.term)

    def _slopes(self, chart: Chart[Any], span: slice, report: Report) -> Floats:
        """Return numerical derivatives of the reported numbers."""

        def numbers(step: Floats) -> Floats:
            moved: dict[Label, tuple[float, bool]] = chart.move(step).report()
            return np.array([value for value, _ in moved.values()])

        root = self._root[span]
        slopes, here = np.zeros((len(report), len(root))), numbers(np.zeros(len(root)))
        for index in np.flatnonzero(self._is_free[span]):
            step = np.zeros(len(root))
            room = min(-chart.lowest[index], chart.highest[index])
            step[index] = size = min(_DIFFERENCE * np.linalg.norm(root[index]), room / 100)
            slopes[:, index] = (numbers(step) - here) / size
        return slopes

    def _errors(self, slopes: Floats, span: slice) -> Floats:
        """Apply the delta method. A number that moves along a flat direction has no standard error."""
        spread = np.square(slopes @ self._root[span])
        known, unknown = spread[:, ~self._is_flat].sum(axis=1), spread[:, self._is_flat].sum(axis=1)
        return np.where(unknown > 1e-6 * known, np.nan, np.sqrt(known))
