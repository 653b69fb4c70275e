"""Covariance structures over the components of a term: the levels of a factor, traits or slopes.

A structure is an immutable object that holds its current values. It describes the directions in which they
may move as a `Chart`, which is all that the optimiser sees of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.engine.covariances.matrices import FactorMatrix, FullMatrix, Matrix

T_co = TypeVar("T_co", covariant=True)

# Negative correlations need a full matrix, whose cost grows with the square of its size. A larger structure
# gets one only if its correlation ends at zero. Beyond that, the lowest possible correlation is above −0.035.
_MAX_SIZE_ALWAYS_FULL, MAX_SIZE_FOR_NEGATIVE_CORRELATION = 12, 30
_START_CORRELATION = 0.5
_NULL_EIGENVALUE = 1e-10


@dataclass(frozen=True)
class Chart(Generic[T_co]):
    """Coordinates around the current values, in which the allowed steps form a box."""

    jacobian: Floats  # (values of the matrix, coordinates)
    lowest: Floats  # the most negative step in each coordinate; zero at a bound
    highest: Floats
    move: Callable[[Floats], T_co]
    curvature: Floats | float = 0.0  # what the bending of the coordinates adds to the Hessian


class Label(NamedTuple):
    """Names a reported number. `first` and `second` are components, or a component and a factor."""

    kind: str
    first: int | None = None
    second: int | None = None


Report = dict[Label, tuple[float, bool]]  # each estimate, and whether it is at a bound


class Penalty(NamedTuple):
    """What a prior adds to the criterion and to the parts of its derivatives."""

    value: float
    traces: Floats
    squares: Floats
    information: Floats


def _unset() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True)
class Structure(ABC):
    size: int

    @property
    @abstractmethod
    def n_parameters(self) -> int: ...

    @property
    @abstractmethod
    def matrix(self) -> Matrix: ...

    @abstractmethod
    def started(self, variances: Floats, generator: np.random.Generator | None = None) -> Self:
        """Return starting values with these variances. A generator makes the correlations random."""

    @abstractmethod
    def scaled(self, factor: float) -> Self: ...

    @abstractmethod
    def chart(self, gradient: Floats) -> Chart[Self]:
        """`gradient` is that of the criterion, in the values of `matrix`."""

    def correlated(self, correlations: Callable[[], Floats]) -> Self:
        """Adapt starting values to the raw correlations of the components, if the structure needs them."""
        return self

    def extended(self, gradient_matrix: Floats) -> Self | None:
        """Return the start of the next stage of the search, if this is not the last one."""
        return None

    def widened(self) -> "Structure | None":
        """Return a costlier form of the structure, if a bound that only this form has holds the estimates."""
        return None

    def penalty(self) -> Penalty | None:
        """It must not change when the structure is scaled."""
        return None

    def report(self) -> Report:
        """Return the variances, covariances and correlations."""
        matrix = self.matrix.dense
        report = _variances(matrix.diagonal())
        for first, second in combinations(range(self.size), 2):
            product = matrix[first, first] * matrix[second, second]
            correlation = np.clip(matrix[first, second] / np.sqrt(product), -1, 1) if product else np.nan
            report[Label("covariance", first, second)] = matrix[first, second], not product
            report[Label("correlation", first, second)] = correlation, not abs(correlation) < 1 - 1e-9
        return report


def _variances(values: Floats, kind: str = "variance") -> Report:
    return {Label(kind, index): (value, value == 0) for index, value in enumerate(values.tolist())}


@dataclass(frozen=True)
class Diagonal(Structure):
    """A variance for each component, and no correlation. With size 1 it is a plain variance.

    With `prior_df`, each variance borrows so many degrees of freedom from the harmonic mean of them all.
    """

    size: int = 1
    prior_df: float = 0.0
    variances: Floats = field(default_factory=_unset)

    @property
    def n_parameters(self) -> int:
        return self.size

    @cached_property
    def matrix(self) -> FactorMatrix:
        return FactorMatrix(self.variances, np.zeros((self.size, 0)))

    def started(self, variances: Floats, generator: np.random.Generator | None = None) -> Self:
        return type(self)(self.size, self.prior_df, variances)

    def scaled(self, factor: float) -> Self:
        return self.started(self.variances * factor)

    def chart(self, gradient: Floats) -> Chart[Self]:
        def move(step: Floats) -> Any:
            return replace(self, variances=(self.variances + step).clip(min=0))

        return Chart(np.eye(self.size), -self.variances, np.full(self.size, np.inf), move)

    def penalty(self) -> Penalty | None:
        if not self.prior_df:
            return None
        if not self.variances.all():
            raise np.linalg.LinAlgError("A variance with a prior is zero")
        precisions = 1 / self.variances
        ratios = precisions / precisions.mean()
        squares = ratios * precisions
        information = np.diag(squares * precisions) - np.outer(squares, squares) / self.size
        df = self.prior_df
        return Penalty(-df * float(np.log(ratios).sum()), df * precisions, df * squares, df * information)

    def report(self) -> Report:
        return _variances(self.variances)


@dataclass(frozen=True)
class Compound(Structure):
    """A variance for each component, and one correlation, which is estimated unless it is given."""

    given_correlation: float | None = None
    correlation: float = _START_CORRELATION
    deviations: Floats = field(default_factory=_unset)
    units: Floats = field(default_factory=_unset)
    max_full_size: int = _MAX_SIZE_ALWAYS_FULL

    @property
    def n_parameters(self) -> int:
        return self.size + self._is_estimated

    @property
    def _is_estimated(self) -> bool:
        return self.given_correlation is None and self.size > 1

    @property
    def _lowest(self) -> float:
        return -1 / max(self.size - 1, 1) if self.size <= self.max_full_size else 1e-12

    def widened(self) -> "Compound | None":
        is_held = self._is_estimated and self.correlation < 1e-9 and self.deviations.any()
        if is_held and self.max_full_size < self.size <= MAX_SIZE_FOR_NEGATIVE_CORRELATION:
            return Compound(self.size, max_full_size=self.size)
        return None

    @cached_property
    def matrix(self) -> Matrix:
        specific = (1 - self.correlation) * self.deviations**2
        if self._lowest > 0:
            return FactorMatrix(specific, np.sqrt(self.correlation) * self.deviations[:, None])
        common = self.correlation * np.outer(self.deviations, self.deviations)
        return FullMatrix(common + np.diag(specific), self.units)

    def started(self, variances: Floats, generator: np.random.Generator | None = None) -> Self:
        correlation = generator.uniform(0.9 * min(self._lowest, 0) + 0.01, 0.95) if generator else None
        options = (self.given_correlation, correlation, _START_CORRELATION)
        chosen = next(option for option in options if option is not None)
        return replace(self, correlation=chosen, deviations=np.sqrt(variances), units=np.sqrt(variances))

    def scaled(self, factor: float) -> Self:
        return replace(self, deviations=self.deviations * factor**0.5, units=self.units * factor**0.5)

    def chart(self, gradient: Floats) -> Chart[Self]:
        """The coordinates are the standard deviations, then the correlation."""
        size, correlation, deviations, matrix = self.size, self.correlation, self.deviations, self.matrix
        curvature = np.zeros((size + 1, size + 1))
        if isinstance(matrix, FullMatrix):
            rows, columns = np.tril_indices(size)
            pattern = np.where(np.eye(size), 1.0, correlation)
            chosen = np.eye(size)[rows] * deviations[columns, None]
            chosen += np.eye(size)[columns] * deviations[rows, None]
            by_correlation = deviations[rows] * deviations[columns] * (rows != columns)
            jacobian = np.column_stack([chosen * pattern[rows, columns, None], by_correlation])
            slopes = matrix.from_slopes(gradient)
            curvature[:size, :size] = 2 * slopes * pattern
            curvature[-1, :size] = 2 * (slopes @ deviations - slopes.diagonal() * deviations)
        else:
            root, (by_specific, by_loading) = np.sqrt(correlation), np.split(gradient, 2)
            top = np.column_stack([np.diag(2 * (1 - correlation) * deviations), -(deviations**2)])
            jacobian = np.vstack([top, np.column_stack([root * np.eye(size), deviations / (2 * root)])])
            curvature[:size, :size] = np.diag(2 * (1 - correlation) * by_specific)
            curvature[-1, :size] = by_loading / (2 * root) - 2 * deviations * by_specific
            curvature[-1, -1] = -(by_loading @ deviations) / (4 * root**3)
        curvature[:size, -1] = curvature[-1, :size]
        lowest = np.append(-deviations, (self._lowest - correlation) * self._is_estimated)
        highest = np.append(np.full(size, np.inf), (1 - correlation) * self._is_estimated)

        def move(step: Floats) -> Any:
            moved = deviations + step[:-1]
            moved[moved < 1e-6 * self.units] = 0
            nearest = float(np.clip(correlation + step[-1], self._lowest, 1))
            return replace(self, deviations=moved, correlation=nearest)

        return Chart(jacobian, lowest, highest, move, curvature)

    def report(self) -> Report:
        is_inside = self._is_estimated and self._lowest + 1e-12 < self.correlation < 1 - 1e-12
        return _variances(self.deviations**2) | {Label("correlation"): (self.correlation, not is_inside)}


@dataclass(frozen=True)
class FactorAnalytic(Structure):
    """Σ = LL' + diag(ψ), with `rank` factors. The search adds the factors one at a time."""

    rank: int = 1
    specific: Floats = field(default_factory=_unset)
    loadings: Floats = field(default_factory=_unset)
    n_active: int = 1

    @property
    def n_parameters(self) -> int:
        return self.size * (self.rank + 1) - self.rank * (self.rank - 1) // 2

    @cached_property
    def matrix(self) -> FactorMatrix:
        return FactorMatrix(self.specific, self.loadings)

    @property
    def principal_loadings(self) -> Floats:
        """The loadings rotated to their principal components, each with a positive sum."""
        vectors, lengths, _ = np.linalg.svd(self.loadings, full_matrices=False)
        return np.asarray(vectors * lengths * np.where(vectors.sum(axis=0) < 0, -1, 1))

    def started(self, variances: Floats, generator: np.random.Generator | None = None) -> Self:
        n_active = self.rank if generator else 1
        shares = np.zeros((self.size, self.rank))
        shares[:, 0] = 1
        if generator:
            shares = generator.standard_normal(shares.shape) / np.sqrt(self.rank)
        loadings = shares * np.sqrt(_START_CORRELATION * variances)[:, None]
        return replace(
            self, specific=(1 - _START_CORRELATION) * variances, loadings=loadings, n_active=n_active
        )

    def scaled(self, factor: float) -> Self:
        return replace(self, specific=self.specific * factor, loadings=self.loadings * factor**0.5)

    def correlated(self, correlations: Callable[[], Floats]) -> Self:
        """Reverse the loading of a component that clearly opposes the others, as a trait may."""
        leading = np.linalg.eigh(correlations())[1][:, -1]
        is_opposed = leading * np.copysign(1, leading.sum()) < -0.2 * np.abs(leading).max()
        return replace(self, loadings=self.loadings * np.where(is_opposed, -1, 1)[:, None])

    def extended(self, gradient_matrix: Floats) -> Self | None:
        """Give the next factor the direction in which the criterion falls fastest."""
        if self.n_active == self.rank:
            return None
        variances = self.matrix.dense.diagonal()
        deviations = np.sqrt(variances + 1e-3 * variances.mean() + 1e-12)
        slopes = gradient_matrix * np.outer(deviations, deviations)
        np.fill_diagonal(slopes, 0)
        direction = np.linalg.eigh(slopes)[1][:, 0]
        loadings = self.loadings.copy()
        loadings[:, self.n_active] = added = 0.4 * deviations * direction / np.abs(direction).max()
        specific = np.maximum(self.specific - added**2, self.specific / 2)
        return replace(self, specific=specific, loadings=loadings, n_active=self.n_active + 1)

    def chart(self, gradient: Floats) -> Chart[Self]:
        room = np.where(self._held_loadings().ravel(), 0, np.inf)

        def move(step: Floats) -> Any:
            loadings = self.loadings + step[self.size :].reshape(self.rank, self.size).T
            return replace(self, specific=(self.specific + step[: self.size]).clip(min=0), loadings=loadings)

        lowest, highest = np.append(-self.specific, -room), np.append(np.full(self.size, np.inf), room)
        return Chart(np.eye(len(lowest)), lowest, highest, move)

    def _held_loadings(self) -> Floats:
        """Hold the factors of later stages, and for each rotation the loading that it changes most."""
        held = np.zeros((self.rank, self.size))
        held[self.n_active :] = 1
        relative = self.loadings.T / np.sqrt(self.matrix.dense.diagonal().clip(min=1e-300))
        rotations: list[Floats] = []
        for first, second in combinations(range(self.n_active), 2):
            rotation: Floats = np.zeros_like(held)
            rotation[first], rotation[second] = relative[second], -relative[first]
            rotations.append(rotation.ravel())
        while rotations:
            rotation = rotations.pop()
            if rotation[pivot := np.abs(rotation).argmax()]:
                held.ravel()[pivot] = 1
                rotations = [other - rotation * other[pivot] / rotation[pivot] for other in rotations]
        return held

    def report(self) -> Report:
        report = super().report() | _variances(self.specific, "specific_variance")
        for (component, factor), loading in np.ndenumerate(self.principal_loadings):
            report[Label("loading", component, factor)] = float(loading), False
        return report


@dataclass(frozen=True)
class Unstructured(Structure):
    """Any positive semidefinite matrix, singular ones included."""

    covariance: Floats = field(default_factory=_unset)
    units: Floats = field(default_factory=_unset)

    @property
    def n_parameters(self) -> int:
        return self.size * (self.size + 1) // 2

    @cached_property
    def matrix(self) -> FullMatrix:
        return FullMatrix(self.covariance, self.units)

    def started(self, variances: Floats, generator: np.random.Generator | None = None) -> Self:
        root = generator.standard_normal((self.size, self.size + 1)) if generator else np.eye(self.size)
        root *= (np.sqrt(variances) / np.linalg.norm(root, axis=1))[:, None]
        return replace(self, covariance=root @ root.T, units=np.sqrt(variances))

    def correlated(self, correlations: Callable[[], Floats]) -> Self:
        shrunk = 0.95 * correlations() + 0.05 * np.eye(self.size)
        return replace(self, covariance=shrunk * np.outer(self.units, self.units))

    def scaled(self, factor: float) -> Self:
        return replace(self, covariance=self.covariance * factor, units=self.units * factor**0.5)

    def chart(self, gradient: Floats) -> Chart[Self]:
        """The coordinates are the entries of Σ in its own eigenvectors, so each eigenvalue has its bound.

        A move gives LDL' with a unit triangular L, which stays semidefinite. So a step x between a small
        eigenvalue and a larger one λ also lifts the small one by x²/λ, which is the curvature.
        """
        values, vectors = (array.copy() for array in self.matrix.spectrum)
        is_null = values < _NULL_EIGENVALUE * max(values[-1], 1)
        values[is_null] = 0
        scales = np.outer(self.units, self.units)
        slopes = self.matrix.from_slopes(gradient) * scales
        null = vectors[:, is_null]
        vectors[:, is_null] = null @ np.linalg.eigh(null.T @ slopes @ null)[1]
        pushes = np.einsum("ai,ab,bi->i", vectors, slopes, vectors).clip(min=0)

        large, small = np.tril_indices(self.size)  # the eigenvalues ascend
        is_diagonal, basis = large == small, self.units[:, None] * vectors
        jacobian = (
            basis[large][:, large] * basis[small][:, small] + basis[large][:, small] * basis[small][:, large]
        )
        room = np.where(is_diagonal, np.inf, values[large])
        bends = np.where(is_diagonal | is_null[large], 0, 2 * pushes[small] / values[large].clip(min=1e-300))

        def move(step: Floats) -> Any:
            triangle = np.eye(self.size)
            triangle[small, large] = np.where(is_diagonal, 1, step / values[large].clip(min=1e-300))
            root = basis @ triangle * np.sqrt((values + step[is_diagonal]).clip(min=0))
            return replace(self, covariance=root @ root.T)

        lowest = np.where(is_diagonal, -values[large], -room)
        return Chart(jacobian / (1 + is_diagonal), lowest, room, move, np.diag(bends))
