"""Finds the pairs of SNPs whose product may pass a threshold, with nine matrix products for all pairs.

The score of a test is exact. Its information, w'Pw beside the main effects, costs n² a pair, so the screen
takes it with the diagonal of P alone, and lowers it by a bound that is fitted to a sample of exact tests.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.stats import triangular
from warehouse.stats.gls import Floats
from warehouse.stats.pair_tests import Model
from warehouse.stats.scan import Rows
from warehouse.stats.triangular import Matrix

SLACK = 0.9  # of the bound, below the lowest pair of the sample
CLASS_EDGES = (0.25, 0.4, 0.6)  # quantiles of the sample
LEAST_REST = 1e-4  # of 1 - r², in float32


@dataclass(frozen=True)
class Terms:
    """What the screen multiplies, a row a SNP. D is the diagonal of P."""

    x: Matrix  # dosages, with mean 0 and length 1 under the weights D
    squares: Matrix
    back: Matrix  # Px / sqrt(x'Px)
    x_back: Matrix  # x times `back`
    length: Matrix  # sqrt(x'Px), under 1 for a SNP that follows kinship
    along: Matrix  # x'Py / sqrt(x'Px)

    def __getitem__(self, rows: Any) -> "Terms":
        return Terms(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def log_length(self) -> Matrix:
        return np.asarray(np.log(self.length.clip(min=0.01)))


class Bound(NamedTuple):
    """Of log(exact / diagonal information): a regression, and the lowest residual in each class of pairs.

    A pair's class is that of its shorter SNP, since the regression is poorest where a SNP follows kinship.
    """

    slopes: tuple[float, ...]  # of the two log lengths, of their product, and of r²
    edges: Matrix  # log lengths
    floors: Matrix

    def ratios(self, la: Matrix, lb: Matrix, r2: Matrix) -> Matrix:
        each, both, linked = self.slopes
        floor_a, floor_b = (self.floors[np.searchsorted(self.edges, own)] for own in (la, lb))
        fitted = each * la[:, None] + (each + both * la[:, None]) * lb + linked * r2
        return np.asarray(np.exp(fitted + np.minimum(floor_a[:, None], floor_b)))


@dataclass(frozen=True)
class Screen:
    weights: Matrix  # D
    py: Matrix
    total: float  # y'Py
    bound: Bound | None = None

    def terms(self, model: Model, x: Matrix, units: Matrix) -> Terms:
        x = x - (x @ self.weights / self.weights.sum())[:, None]
        x /= np.sqrt(np.square(x) @ self.weights).clip(min=1e-20)[:, None]
        back = triangular.times(units, model.root)
        x_back = x * back
        return Terms(x, np.square(x), back, x_back, x_back.sum(axis=1), units @ model.y)

    def may_pass(self, a: Terms, b: Terms, share: float) -> NDArray[np.bool_]:
        """Return, as (a, b), whether the squared partial correlation can reach `share`."""
        information, r2 = self._information(a, b, lambda left, right: left @ right.T)
        information *= self.bound.ratios(a.log_length, b.log_length, r2) if self.bound else 0
        ab, wa, wb = a.back @ b.x.T, a.x_back @ b.x.T, a.x @ b.x_back.T
        ab /= b.length.clip(min=1e-20)
        ya = a.along[:, None]
        yb = b.along - ab * ya
        rest = 1 - ab**2
        slope_b = yb / rest.clip(min=LEAST_REST)
        score = (a.x * self.py) @ b.x.T - wa * ya - (wb - ab * wa) * slope_b
        left = self.total - ya**2 - yb * slope_b
        passes: NDArray[np.bool_] = (score**2 >= share * left * information) | (rest < LEAST_REST)
        return passes

    def _information(self, a: Terms, b: Terms, dot: Any) -> tuple[Matrix, Matrix]:
        """Return the product's weighted sum of squares beside the mean and both SNPs, and their r²."""
        x, squares = a.x * self.weights, a.squares * self.weights
        r, wa = dot(x, b.x), dot(squares, b.x)
        r2, wb = r**2, dot(x, b.squares) - r * wa
        explained = r2 / self.weights.sum() + wa**2 + wb**2 / (1 - r2).clip(min=LEAST_REST)
        return dot(squares, b.squares) - explained, r2

    def bound_points(self, terms: Terms, x: Matrix, first: Rows, second: Rows, exact: Matrix) -> Floats:
        """Return rows for `fit_bound`, from the `exact` information of some pairs of rows of `x`."""
        a, b = terms[first], terms[second]
        information, r2 = self._information(a, b, np.vecdot)
        scales = np.vecdot(x * self.weights, terms.x) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.log(exact / information / scales[first] / scales[second])
        la, lb = a.log_length, b.log_length
        points = np.column_stack([la + lb, la * lb, r2, np.minimum(la, lb), ratio])
        return np.asarray(points[np.isfinite(ratio)], np.float64)


def screen_of(model: Model) -> Screen:
    return Screen(np.square(model.root).sum(axis=0), model.y @ model.root, float(model.y @ model.y))


def fit_bound(points: Floats) -> Bound:
    """A class's floor lies under all its points, and under those of the classes of longer SNPs."""
    terms, shorter, ratios = points[:, :3], points[:, 3], points[:, 4]
    slopes = np.linalg.lstsq(terms - terms.mean(axis=0), ratios, rcond=1e-4)[0]
    residuals = ratios - terms @ slopes
    edges = np.quantile(shorter, CLASS_EDGES)
    floors = np.array([residuals[shorter >= edge].min() for edge in (-np.inf, *edges)]) + np.log(SLACK)
    return Bound(tuple(slopes.tolist()), edges.astype(np.float32), floors.astype(np.float32))
