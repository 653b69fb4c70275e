"""Finds the pairs of SNPs whose interaction may pass a threshold, with a few matrix products for all pairs.

The score of each test is computed exactly. Its information is w'Pw after fitting the main effects, where w is
the product of the dosages. That costs n² per pair, so the screen approximates it with the diagonal of P. It
then scales the approximation down to a lower bound, which is fitted to a sample of exact tests.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.linalg import triangular
from warehouse.stats.scan.pair_tests import Model

Dot = Callable[[Matrix, Matrix], Matrix]

REFIT_OVERHEAD = 700  # operations per accession, in addition to the product with T
SLACK = 0.9  # factor that puts the bound below the lowest pair of the sample
CLASS_EDGES = (0.25, 0.4, 0.6)  # quantiles of the sample
MIN_REST = 1e-4  # the smallest 1 - r² that is reliable in float32


@dataclass(frozen=True)
class Terms:
    """The arrays that the screen multiplies, with one row per SNP. D is the diagonal of P."""

    x: Matrix  # dosages, with mean 0 and length 1 under the weights D
    squares: Matrix
    back: Matrix  # Px / sqrt(x'Px)
    x_back: Matrix  # x times `back`
    length: Matrix  # sqrt(x'Px); under 1 if kinship explains part of the SNP
    along: Matrix  # x'Py / sqrt(x'Px)

    def __getitem__(self, rows: Any) -> "Terms":
        return Terms(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def log_length(self) -> Matrix:
        return np.asarray(np.log(self.length.clip(min=0.01)))


class Bound(NamedTuple):
    """A lower bound on log(exact / diagonal information): a regression plus each class's lowest residual.

    A pair's class depends on its smaller `length`, as the regression is poorest where kinship explains a SNP.
    """

    slopes: tuple[float, ...]  # of the two log lengths, of their product, and of r²
    edges: Matrix  # log lengths
    floors: Matrix

    def ratios(self, la: Matrix, lb: Matrix, r2: Matrix) -> Matrix:
        each, both, linked = self.slopes
        floor_a, floor_b = (self.floors[np.searchsorted(self.edges, lengths)] for lengths in (la, lb))
        fitted = each * la[:, None] + (each + both * la[:, None]) * lb + linked * r2
        return np.asarray(np.exp(fitted + np.minimum(floor_a[:, None], floor_b)))


@dataclass(frozen=True)
class Screen:
    weights: Matrix  # D
    py: Matrix
    total: float  # y'Py
    is_rough: bool = False  # saves three matrix products, but more pairs are refitted
    bound: Bound | None = None

    def terms(self, model: Model, x: Matrix, units: Matrix) -> Terms:
        x = x - (x @ self.weights / self.weights.sum())[:, None]
        x /= np.sqrt(np.square(x) @ self.weights).clip(min=1e-20)[:, None]
        back = triangular.times(units, model.root)
        x_back = x * back
        return Terms(x, np.square(x), back, x_back, x_back.sum(axis=1), units @ model.y)

    def may_pass(self, a: Terms, b: Terms, share: float) -> NDArray[np.bool_]:
        """Return an (a, b) array of whether each pair's squared partial correlation can reach `share`."""
        ab, wa, wb, rest = mains = _mains(a, b, _each_with_each)
        squares, r2, explained = self._approximate(a, b, _each_with_each, mains)
        squares *= self.bound.ratios(a.log_length, b.log_length, r2) if self.bound else 0
        ya = a.along[:, None]
        yb = b.along - ab * ya
        slope_b = yb / rest
        score = (a.x * self.py) @ b.x.T - wa * ya - wb * slope_b
        left = self.total - ya**2 - yb * slope_b
        passes: NDArray[np.bool_] = (score**2 >= share * left * (squares - explained)) | (rest <= MIN_REST)
        return passes

    def _approximate(
        self, a: Terms, b: Terms, dot: Dot, mains: Sequence[Matrix]
    ) -> tuple[Matrix, Matrix, Any]:
        """Return the product's weighted sum of squares, r², and the amount to subtract after the bound.

        The rough form subtracts the main effects after the bound, so it is loose where they explain much.
        """
        squares = a.squares * self.weights
        if self.is_rough:
            ab, wa, wb, rest = mains
            return dot(squares, b.squares), ab**2, wa**2 + wb**2 / rest
        x = a.x * self.weights
        r, wa = dot(x, b.x), dot(squares, b.x)
        r2, wb = r**2, dot(x, b.squares) - r * wa
        explained = r2 / self.weights.sum() + wa**2 + wb**2 / (1 - r2).clip(min=MIN_REST)
        return dot(squares, b.squares) - explained, r2, 0

    def bound_points(self, terms: Terms, x: Matrix, first: Indices, second: Indices, exact: Matrix) -> Floats:
        """Return rows for `fitted`, from the `exact` information of some pairs of rows of `x`."""
        a, b = terms[first], terms[second]
        squares, r2, explained = self._approximate(a, b, np.vecdot, _mains(a, b, np.vecdot))
        scales = np.vecdot(x * self.weights, terms.x) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            exact = exact / scales[first] / scales[second]
            ratio, la, lb = np.log((exact + explained) / squares), a.log_length, b.log_length
            points = np.column_stack([la + lb, la * lb, r2, np.minimum(la, lb), ratio, explained / exact])
        return np.asarray(points[np.isfinite(ratio)], np.float64)

    def fitted(self, points: Floats, n_random: int, chi2: float) -> tuple[float, "Screen"]:
        """Return the expected number of operations per pair, and the screen with its fitted bound.

        The first `n_random` points are random pairs. The floor of a class lies below all its points, and
        below those of all classes with a larger `length`.
        """
        terms, (shorter, ratios, explained) = points[:, :3], points[:, 3:].T
        slopes = np.linalg.lstsq(terms - terms.mean(axis=0), ratios, rcond=1e-4)[0]
        residuals, edges = ratios - terms @ slopes, np.quantile(shorter, CLASS_EDGES)
        floors = np.array([residuals[shorter >= edge].min() for edge in (-np.inf, *edges)]) + np.log(SLACK)
        bound = Bound(tuple(slopes.tolist()), edges.astype(np.float32), floors.astype(np.float32))
        kept = np.exp(floors[np.searchsorted(edges, shorter)] - residuals) * (1 + explained) - explained
        passing = np.mean(10 ** -p_values.normal_neg_log10_p(np.sqrt(chi2 * kept[:n_random].clip(min=0))))
        n = len(self.py)
        cost = float(passing * n * (n + REFIT_OVERHEAD) + 2 * n * (6 if self.is_rough else 9))
        return cost, replace(self, bound=bound)


def _each_with_each(left: Matrix, right: Matrix) -> Matrix:
    return left @ right.T


def _mains(a: Terms, b: Terms, dot: Dot) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """Return the terms of the main effects, with P as the inner product.

    They are the SNPs' correlation r, the inner products of their product with the first SNP and with the
    residual of the second, and 1 - r².
    """
    ab, wa = dot(a.back, b.x) / np.where(b.length > 0, b.length, np.inf), dot(a.x_back, b.x)
    return ab, wa, dot(a.x, b.x_back) - ab * wa, (1 - ab**2).clip(min=MIN_REST)


def screen_of(model: Model) -> Screen:
    return Screen(np.square(model.root).sum(axis=0), model.y @ model.root, float(model.y @ model.y))
