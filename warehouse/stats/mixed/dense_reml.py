"""REML for one trial whose random terms may have any columns, such as a spline's.

Accessions are absorbed before the search, so each step costs the same however many of them there are.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

from warehouse.errors import DataError
from warehouse.genetics.arrays import Codes, Floats

MAX_COLUMNS = 1_500
# The search is over log(1 + ratio x the term's largest sum of squares), which reaches zero and is near
# to linear in the criterion. At the upper bound, a term is as good as fixed.
_HIGHEST = 20.0
_START = 1.5
_RESTARTS = 4
_FLAT = 0.02  # the largest slope of the criterion at an optimum
_EXACT = 1e-6  # a residual variance under this share of the total is zero
_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class Model:
    """y = fixed effects + accession + terms + residual. Each term has independent effects of one variance."""

    y: Floats
    fixed: Floats  # (plots, columns) of full rank, the intercept first
    accession: Codes  # from 0. If all differ, the genetic variance stays in the residual
    terms: Sequence[Floats]  # each (plots, effects)

    @property
    def is_replicated(self) -> bool:
        return bool(0 < self.accession.max() < len(self.y) - 1)

    def columns(self, ratios: Floats) -> tuple[Floats, Floats]:
        """Return all columns but the accessions', scaled so that their penalty is 0 or 1, and that."""
        scaled = [term * np.sqrt(ratio) for term, ratio in zip(self.terms, ratios, strict=True)]
        columns = np.hstack([self.fixed, *scaled])
        return columns, (np.arange(columns.shape[1]) >= self.fixed.shape[1]).astype(np.float64)


@dataclass(frozen=True)
class Variances:
    residual: float
    genetic_ratio: float  # to the residual variance, as are the terms'
    ratios: Floats
    criterion: float  # −2 log restricted likelihood


@dataclass(frozen=True)
class Prediction:
    blups: Floats
    pev: Floats
    heritability: float  # Cullis's, which is also the generalized heritability of SpATS
    parts: list[Floats]  # each term's share of each plot's fitted value
    dimensions: list[float]  # each term's effective degrees of freedom
    residuals: Floats
    fixed: Floats  # the fixed effects
    fixed_covariance: Floats
    cross_covariance: Floats  # (accessions, fixed effects), of their prediction errors
    shared: Floats  # the covariance of two accessions' prediction errors is the product of their rows

    def covariances(self, chosen: Codes) -> Floats:
        """Return the covariances of all the accessions' prediction errors with those of a few."""
        found = self.shared @ self.shared[chosen].T
        found[chosen, np.arange(len(chosen))] = self.pev[chosen]
        return found


@dataclass(frozen=True)
class Means:
    """The means of fixed accessions. Their covariance is diag(separate) + shared shared'."""

    values: Floats
    separate: Floats
    shared: Floats
    weights: Floats  # the diagonal of the inverse of the covariance

    @property
    def se(self) -> Floats:
        return np.asarray(np.sqrt(self.separate + np.square(self.shared).sum(axis=1)))

    @property
    def mean_difference_variance(self) -> float:
        if len(self.separate) < 2:
            return np.nan
        return float(2 * (self.separate.mean() + self.shared.var(axis=0, ddof=1).sum()))


class _Products(NamedTuple):
    """Cross-products of [fixed, terms, y]: within accessions, and between those of each number of plots."""

    within: Floats
    between: Floats
    sizes: Codes
    n_of_size: Codes
    term: Codes  # of each column but y; −1 if fixed
    degrees_of_freedom: int


@contextmanager
def one_thread() -> Iterator[None]:
    """numpy and scipy each have a pool of threads, which on matrices this small only wait for each other."""
    with _THREADS.limit(limits=1):
        yield


def indicators(codes: Codes) -> Floats:
    """Return a factor's columns. A plot with the code −1 has no level."""
    return np.asarray(codes[:, np.newaxis] == np.arange(codes.max() + 1), dtype=np.float64)


def group_means(columns: Floats, codes: Codes) -> Floats:
    counts = np.bincount(codes)
    sums = np.add.reduceat(columns[np.argsort(codes, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray((sums.T / counts).T)


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise DataError(
            f"Its rows, columns, blocks and trend need {n_columns:,} effects; the limit is {MAX_COLUMNS:,}.",
            fix="Check the rows, columns and blocks, or load each field as a trial of its own.",
        )


@one_thread()
def estimate(model: Model, nested: Variances | None = None) -> Variances:
    """Maximise the restricted likelihood. `nested`, a fit of the first terms alone, is a second start."""
    spread = float(model.y.std())
    if spread <= 1e-12 * np.abs(model.y).max():
        raise DataError("All its values are equal.", fix="Check that the trait was measured on each plot.")
    products = _products(model, (model.y - model.y.mean()) / spread)
    largest = [products.sizes[-1], *(np.square(term).sum(axis=0).max() for term in model.terms)]
    units = 1 / np.array(largest)
    highest = np.append(_HIGHEST * model.is_replicated, np.full(len(model.terms), _HIGHEST))

    def objective(point: Floats) -> tuple[float, Floats]:
        criterion, gradient, _ = _criterion(products, units * np.expm1(point))
        return criterion, gradient * units * np.exp(point)

    starts = [np.minimum(_START, highest)]
    if nested:
        known = np.append(nested.genetic_ratio, nested.ratios)
        starts.append(np.log1p(np.pad(known, (0, len(units) - len(known))) / units))
    _, point, is_flat = min((_search(objective, x, highest) for x in starts), key=lambda found: found[0])
    ratios = units * np.expm1(point)
    criterion, _, residual = _criterion(products, ratios)
    if residual < _EXACT:
        raise _exact_fit()
    if not is_flat:
        raise DataError("Its variances did not converge.", fix="Check the trait for extreme values.")
    criterion += 2 * products.degrees_of_freedom * float(np.log(spread))
    return Variances(residual * spread**2, float(ratios[0]), ratios[1:], criterion)


def _search(
    objective: Callable[[Floats], tuple[float, Floats]], point: Floats, highest: Floats
) -> tuple[float, Floats, bool]:
    """Return the lowest value, where it is, and whether that is an optimum. A stalled search restarts."""
    settings = {"ftol": 1e-11, "gtol": 1e-4, "maxcor": 25}
    for _ in range(_RESTARTS):
        found = minimize(objective, point, jac=True, bounds=[(0, x) for x in highest], options=settings)
        point = found.x
        if is_flat := bool(np.abs(np.clip(point - found.jac, 0, highest) - point).max() < _FLAT):
            break
    return found.fun, point, is_flat


def _products(model: Model, y: Floats) -> _Products:
    widths = [part.shape[1] for part in (model.fixed, *model.terms)]
    check_width(sum(widths))
    if len(y) < widths[0] + 2:
        raise DataError("It has too few plots.", fix="Load more.")
    columns = np.column_stack([model.fixed, *model.terms, y])
    counts, means = np.bincount(model.accession), group_means(columns, model.accession)
    columns -= means[model.accession]
    sizes, n_of_size = np.unique(counts, return_counts=True)
    between = np.array([size * (alike := means[counts == size]).T @ alike for size in sizes])
    term = np.repeat(np.arange(-1, len(model.terms)), widths)
    return _Products(columns.T @ columns, between, sizes, n_of_size, term, len(y) - widths[0])


def _criterion(products: _Products, ratios: Floats) -> tuple[float, Floats, float]:
    """Return the criterion and its gradient in the ratios, genetic first, and the residual variance."""
    within, between, sizes, n_of_size, term, freedom = products
    kept = 1 / (1 + ratios[0] * sizes)
    whole = within + np.tensordot(kept, between, 1)
    gram, right = whole[:-1, :-1], whole[:-1, -1]
    scales = np.sqrt(np.append(ratios[1:], 1.0))[term]
    inverse, log_det = _inverse(gram * np.outer(scales, scales) + np.diag(1.0 * (term >= 0)))
    spread = inverse * np.outer(scales, scales)
    contrast = np.append(-spread @ right, 1.0)
    left = whole @ contrast  # Z'Py, then y'Py
    squares = left[-1]
    if squares < 1e-12 * freedom:
        raise _exact_fit()
    # The diagonal of Z'PZ has two forms. One loses digits at a large ratio and the other at a small one.
    is_small = scales**2 * gram.diagonal() < 1e-2
    traces = (1 - inverse.diagonal()) / np.where(is_small, 1, scales**2)
    rows = gram[is_small]
    traces[is_small] = gram.diagonal()[is_small] - np.einsum("ij,ij->i", rows @ spread, rows)
    by_column = traces - freedom * left[:-1] ** 2 / squares
    change = np.tensordot(sizes * kept**2, between, 1)
    genetic = n_of_size @ (sizes * kept) - (spread * change[:-1, :-1]).sum()
    genetic -= freedom * (contrast @ change @ contrast) / squares
    gradient = np.append(genetic, np.bincount(term + 1, by_column)[1:])
    criterion = log_det - n_of_size @ np.log(kept) + freedom * (1 + np.log(2 * np.pi * squares / freedom))
    return float(criterion), gradient, float(squares / freedom)


def _inverse(matrix: Floats) -> tuple[Floats, float]:
    root = inverse_root(matrix)
    return root @ root.T, -2 * float(np.log(root.diagonal()).sum())


def inverse_root(matrix: Floats) -> Floats:
    """Return a triangular R whose RR' is the inverse of a positive definite matrix."""
    if not len(matrix):
        return matrix
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise _exact_fit()
    return np.asarray(lapack.dtrtri(factor)[0])


def _exact_fit() -> DataError:
    return DataError(
        "The model fits its values exactly: the residual variance goes to zero.",
        fix="Check that values were not copied between plots.",
    )


@one_thread()
def predict(model: Model, variances: Variances) -> Prediction:
    """Solve the mixed-model equations with accessions random."""
    columns, penalty = model.columns(variances.ratios)
    y, counts = model.y - model.y.mean(), np.bincount(model.accession)
    shrink = 1 - 1 / (1 + variances.genetic_ratio * counts)
    shrunk = shrink[:, np.newaxis] * group_means(columns, model.accession)
    absorbed = columns - shrunk[model.accession]
    root = inverse_root(columns.T @ absorbed + np.diag(penalty))
    effects = root @ (root.T @ (absorbed.T @ y))
    left = y - columns @ effects
    blups = shrink * group_means(left, model.accession)
    separate, shared = shrink / counts, shrunk @ root
    pev = separate + np.square(shared).sum(axis=1)
    heritability = 0.0
    if variances.genetic_ratio:
        total = separate.sum() + np.square(shared.sum(axis=0)).sum()
        heritability = 1 - (pev.sum() - total / len(pev)) / (len(pev) - 1) / variances.genetic_ratio
    widths = [term.shape[1] for term in (model.fixed, *model.terms)]
    spans = np.split(np.arange(len(effects)), np.cumsum(widths)[:-1])[1:]
    return Prediction(
        blups=blups,
        pev=pev * variances.residual,
        heritability=max(0.0, float(heritability)),
        parts=[columns[:, span] @ effects[span] for span in spans],
        dimensions=[float(len(span) - np.square(root[span]).sum()) for span in spans],
        residuals=left - blups[model.accession],
        fixed=effects[: widths[0]] + model.y.mean() * (np.arange(widths[0]) == 0),
        fixed_covariance=root[: widths[0]] @ root[: widths[0]].T * variances.residual,
        cross_covariance=-shared @ root[: widths[0]].T * variances.residual,
        shared=shared * np.sqrt(variances.residual),
    )


@one_thread()
def fixed_means(model: Model, variances: Variances) -> Means:
    """Solve them with accessions fixed, at the given variances. A mean has all other columns at zero."""
    columns, penalty = (part[..., 1:] for part in model.columns(variances.ratios))
    counts, means = np.bincount(model.accession), group_means(columns, model.accession)
    within = columns - means[model.accession]
    others = within[:, penalty == 0]
    if others.size and np.linalg.matrix_rank(others, 1e-8) < others.shape[1]:
        raise DataError(
            "Its treatments have no accessions in common, so their effects cannot be told from genetic ones.",
            fix="Load each treatment as a trial of its own.",
        )
    root = inverse_root(within.T @ within + np.diag(penalty))
    effects = root @ (root.T @ (within.T @ (model.y - model.y.mean())))
    explained = (counts[:, np.newaxis] * means) @ inverse_root(columns.T @ columns + np.diag(penalty))
    return Means(
        values=group_means(model.y, model.accession) - means @ effects,
        separate=variances.residual / counts,
        shared=means @ root * np.sqrt(variances.residual),
        weights=(counts - np.square(explained).sum(axis=1)) / variances.residual,
    )
