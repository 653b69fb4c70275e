"""All the variance parameters of a model at one point of the search, and the points where it starts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from warehouse.genetics.arrays import Flags, Floats
from warehouse.stats.linalg.entries import sum_by
from warehouse.stats.mixed.engine.covariances.relationships import Features, Independent, Relationship
from warehouse.stats.mixed.engine.covariances.structures import Chart, Diagonal, Structure
from warehouse.stats.mixed.engine.model import Model, RandomTerm

START_RATIO = 0.5  # of each term's variance to the residual one
# The equations need R⁻¹, so each residual variance includes this share of its starting value.
_FLOOR = 1e-6
_FLOOR_WITHOUT_RESIDUAL = 1e-7


@dataclass(frozen=True)
class Parameters:
    """`values` lists the values of each structure's matrix, then those of each relationship."""

    structures: tuple[Structure, ...]  # of the random terms, then of the residual if it has one
    relationships: tuple[Relationship, ...]
    floors: Floats  # added to the residual variance of each component
    has_known_variances: bool
    spans: list[slice]  # the place in `values` of each structure, then of each relationship
    powers: Floats  # multiplying V by c multiplies each value by c to this power
    is_variance: Flags

    @staticmethod
    def of(
        structures: list[Structure], kernels: list[Relationship], floors: Floats, *, has_known_variances: bool
    ) -> "Parameters":
        matrices = [structure.matrix for structure in structures]
        powers = [*(matrix.powers for matrix in matrices), *(0 * kernel.values for kernel in kernels)]
        is_variance = [
            *(matrix.is_variance for matrix in matrices),
            *(np.zeros(len(k.values), np.bool_) for k in kernels),
        ]
        return Parameters(
            tuple(structures),
            tuple(kernels),
            floors,
            has_known_variances,
            _spans(map(len, powers)),
            np.concatenate([np.zeros(0), *powers]),
            np.concatenate([np.zeros(0, np.bool_), *is_variance]),
        )

    @property
    def residual(self) -> Structure | None:
        return self.structures[-1] if len(self.structures) > len(self.relationships) else None

    @cached_property
    def values(self) -> Floats:
        matrices = [structure.matrix.values for structure in self.structures]
        return np.concatenate([np.zeros(0), *matrices, *(kernel.values for kernel in self.relationships)])

    @property
    def count(self) -> int:
        return sum(part.n_parameters for part in self.structures) + sum(
            k.n_parameters for k in self.relationships
        )

    def scaled(self, factor: float) -> "Parameters":
        structures = tuple(structure.scaled(factor) for structure in self.structures)
        return replace(self, structures=structures, floors=self.floors * factor)

    def chart(self, gradient: Floats) -> tuple[Chart["Parameters"], list[slice]]:
        """Return the charts of all the parts as one, and the coordinates that belong to each part."""
        if self.is_variance.all():  # the commonest case, in which small fits spend their time here
            count = len(gradient)
            return Chart(
                np.eye(count), -self.values, np.full(count, np.inf), self._with_variances_moved
            ), self.spans
        structures = [
            part.chart(gradient[span]) for part, span in zip(self.structures, self.spans, strict=False)
        ]
        relationships = [kernel.chart() for kernel in self.relationships]
        charts = [*structures, *relationships]
        spans = _spans(len(chart.lowest) for chart in charts)
        count = sum(len(chart.lowest) for chart in charts)
        jacobian, curvature = np.zeros((len(gradient), count)), np.zeros((count,) * 2)
        lowest, highest = np.zeros((2, count))
        for chart, rows, span in zip(charts, self.spans, spans, strict=True):
            jacobian[rows, span], curvature[span, span] = chart.jacobian, chart.curvature
            lowest[span], highest[span] = chart.lowest, chart.highest

        def move(step: Floats) -> Parameters:
            steps = iter(step[span] for span in spans)
            moved = tuple(chart.move(next(steps)) for chart in structures)
            return replace(
                self,
                structures=moved,
                relationships=tuple(chart.move(next(steps)) for chart in relationships),
            )

        return Chart(jacobian, lowest, highest, move, curvature), spans

    def _with_variances_moved(self, step: Floats) -> "Parameters":
        values = np.maximum(self.values + step, 0)
        parts = zip(self.structures, self.spans, strict=False)
        return replace(self, structures=tuple(part.started(values[span]) for part, span in parts))

    def with_structure(self, index: int, structure: Structure) -> "Parameters":
        return replace(self, structures=(*self.structures[:index], structure, *self.structures[index + 1 :]))


def _spans(lengths: Iterable[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(lengths, initial=0))]


def starting_point(
    model: Model, ratios: Floats | None = None, generator: np.random.Generator | None = None
) -> Parameters:
    """Share the variance of y, which is free of the fixed effects, between the terms in these ratios."""
    residual = model.residual
    ratios = np.full(len(model.random), START_RATIO) if ratios is None else ratios
    components = np.zeros(len(model.y), np.int64) if residual.components is None else residual.components
    variances = variances_of_y(model) / (1 + ratios.sum())
    size = len(variances)
    structures = [
        term.structure.started(ratio * _typical_variances(term, variances[components]), generator)
        for term, ratio in zip(model.random, ratios, strict=True)
    ]
    if residual.relative is not None:
        variances = variances / residual.relative.mean()
    if residual.structure:
        structures.append(residual.structure.started(variances, generator))
    if not generator:
        terms = [
            *model.random,
            RandomTerm(components if residual.units is None else residual.units, Diagonal(size), components),
        ]
        structures = [
            part.correlated(partial(_raw_correlations, term, model.y))
            for part, term in zip(structures, terms, strict=False)
        ]
    kernels = [term.kernel.started(generator) for term in model.random]
    floors = variances * _floor_share(model)
    return Parameters.of(structures, kernels, floors, has_known_variances=residual.known is not None)


def variances_of_y(model: Model) -> Floats:
    """Return the mean square of y in each component of the residual."""
    residual = model.residual
    if residual.components is None:
        return np.array([np.square(model.y).mean() or 1.0])
    size = residual.structure.size if residual.structure else int(residual.components.max()) + 1
    variances = sum_by(residual.components, model.y**2, size) / np.bincount(
        residual.components, minlength=size
    ).clip(min=1)
    return np.where(variances > 1e-24, variances, 1.0)


def _typical_variances(term: RandomTerm, by_record: Floats) -> Floats:
    """Return the variances at which each component would add about `by_record` to its records."""
    is_in = term.levels >= 0
    shares = (
        term.kernel.typical_diagonal[term.levels[is_in]] / by_record[is_in] if is_in.any() else np.zeros(0)
    )
    size = term.structure.size
    if term.covariates is not None:
        totals, counts = shares @ term.covariates[is_in] ** 2 * size, np.full(size, len(shares))
    else:
        components = np.zeros(len(shares), np.int64) if term.components is None else term.components[is_in]
        totals, counts = sum_by(components, shares, size), np.bincount(components, minlength=size)
    return np.asarray(np.divide(counts, totals, out=np.ones(size), where=totals > 0))


def _raw_correlations(term: RandomTerm, y: Floats) -> Floats:
    """Return the correlations of the components' means by level, where a missing mean counts as zero."""
    size = term.structure.size
    if term.covariates is not None:
        return np.eye(size)
    means = term.sums(y) / term.sums(np.ones(len(y))).clip(min=1)
    means /= np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-300)
    return np.where(np.eye(size), 1.0, means @ means.T)


def _floor_share(model: Model) -> float:
    """One residual variance beside independent effects needs no floor: if it vanishes, the fit is refused."""
    residual = model.residual
    if residual.known is not None:
        return 0.0
    if residual.structure is None:
        return _FLOOR_WITHOUT_RESIDUAL
    are_independent = all(
        isinstance(kernel := term.kernel, Independent)
        or (isinstance(kernel, Features) and kernel.matrix.shape[1] < kernel.size)
        for term in model.random
    )
    return 0.0 if are_independent and residual.structure.size == 1 else _FLOOR
