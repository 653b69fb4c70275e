"""Fits y = Xb + g + e, with var(g) = σ²g K, by REML, and gives the basis in which SNPs are then tested.

An eigendecomposition of K serves any number of traits and finds the global optimum. For one trait of a
large panel, two or three Cholesky factors in float32 reach the same optimum several times sooner.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.linalg import triangular
from warehouse.stats.linalg.triangular import Strips
from warehouse.stats.mixed import duplicate_genotypes, gls
from warehouse.stats.mixed.carried import Factor
from warehouse.stats.mixed.gls import Projection

SMALL_PANEL = 400  # up to this many accessions, float64 eigenvectors are quick enough for everything
MANY_TRAITS = 3  # from this many, one eigendecomposition is quicker than Cholesky factors for each
FLOAT32_BYTES, FLOAT64_BYTES = 22, 50  # per cell of the kinship, while it is decomposed
MAX_CONDITION = 3e4  # of γK + I in float32; above it, float64 is used
MIN_FACTORED_RATIO = 1e-3  # below it, γK is lost to rounding beside I in float32
MAX_FACTORIZATIONS = 8
MAX_RISE = 6  # factor by which γ may grow in one step; the quadratures are inaccurate beyond it
STEP_ERROR = 0.03  # share of a step by which the probes may misplace the optimum
PROBES, LANCZOS_STEPS = 15, 3


@dataclass(frozen=True)
class Kinship:
    """K = strips / n_snps."""

    strips: Strips
    n_snps: int
    hidden: int = 0  # dimensions left out of K and the data, as all are zero there; `by_eigenvectors` only

    def lower(self, scale: float = 1, dtype: Any = None) -> Matrix:
        return triangular.lower(self.strips, scale / self.n_snps, dtype)

    @property
    def mean_diagonal(self) -> float:
        diagonal = np.concatenate([strip[:, -len(strip) :].diagonal() for strip in self.strips])
        return float(diagonal.mean(dtype=np.float64)) / self.n_snps


@dataclass(frozen=True)
class NullModel:
    """The fitted null models of some traits. `y` and `fixed` are rotated, with accessions along rows."""

    rotate: Callable[[Matrix], Matrix]
    y: Floats
    fixed: Floats
    ratios: Floats  # γ = σ²g / σ²e of each trait
    projection: Projection
    eigenvalues: Floats | None = None
    error: float = 0  # how far log γ may still be from the optimum
    sharper: "NullModel | None" = None  # nearer the optimum, but three times as slow to rotate
    hidden: int = 0  # as in `Kinship`
    factor: Factor | None = None  # with which `carried` tests SNPs at the optimum

    @property
    def freedom(self) -> int:
        return int(self.y.shape[1]) + self.hidden - len(self.fixed)


def without_kinship(y: Floats, fixed: Floats) -> NullModel:
    return NullModel(lambda x: x, y, fixed, np.zeros(len(y)), gls.project(np.ones(y.shape), fixed))


def on_grid(eigenvalues: Floats, fixed: Floats) -> Projection:
    return gls.project(1 / (1 + gls.RATIOS[:, None] * eigenvalues), fixed)


def likelihoods(eigenvalues: Floats, y: Floats, fixed: Floats, hidden: int = 0) -> Floats:
    """Return twice the restricted log-likelihood, but for a constant, as (rotated traits, grid of γ)."""
    grid = on_grid(eigenvalues, fixed)
    yy = grid.weights @ np.square(y.T) - np.square(grid.basis @ y.T).sum(axis=1)
    twice: Floats = -grid.log_det - (y.shape[1] + hidden - len(fixed)) * np.log(yy.T)
    return twice


def by_eigenvectors(kinship: Kinship, y: Floats, fixed: Floats, dtype: Any) -> NullModel:
    side = kinship.strips[-1].shape[1]  # a scan that began with factors has not counted on this
    if dtype == np.float32:
        from warehouse.stats.linalg.eigen import eigh_float32

        check_memory(FLOAT32_BYTES * side**2, f"Decomposing the kinship of {side:,} accessions")
        values, vectors = eigh_float32(kinship.lower())
    else:
        check_memory(FLOAT64_BYTES * side**2, f"A model of {side:,} accessions in float64")
        values, vectors = np.linalg.eigh(kinship.lower(dtype=np.float64))
    eigenvalues = values.astype(np.float64).clip(min=0)

    def rotate(x: Matrix) -> Matrix:
        rotated: Matrix = x.astype(dtype, copy=False) @ vectors
        return rotated

    rotated_y, rotated_fixed = (rotate(rows).astype(np.float64) for rows in (y, fixed))
    ratios = gls.best_ratios(likelihoods(eigenvalues, rotated_y, rotated_fixed, kinship.hidden))
    if dtype == np.float32 and ratios.max() * eigenvalues[-1] > MAX_CONDITION:
        return by_eigenvectors(kinship, y, fixed, np.float64)
    projection = gls.project(1 / (1 + ratios[:, None] * eigenvalues), rotated_fixed)
    return NullModel(rotate, rotated_y, rotated_fixed, ratios, projection, eigenvalues, hidden=kinship.hidden)


def by_cholesky(kinship: Kinship, y: Floats, fixed: Floats, start: float, tolerance: float) -> NullModel:
    """Fit one trait until log γ is within `tolerance` of the optimum.

    `start` is the γ of a like kinship, whose peak the search keeps to. Without one it is NaN.
    """
    if not np.isnan(start):
        return _climb(kinship, y, fixed, start, tolerance)
    model = _climb(kinship, y, fixed, 1, tolerance)
    residual = np.vdot(model.y, model.projection.apply(model.y)) / model.freedom
    if model.eigenvalues is None and duplicate_genotypes.may_peak_again(
        kinship.strips, 1 / kinship.n_snps, y[0], model.ratios[0], residual
    ):
        del model
        return by_eigenvectors(kinship, y, fixed, np.float32)
    return model


def _climb(kinship: Kinship, y: Floats, fixed: Floats, start: float, tolerance: float) -> NullModel:
    # The Frobenius norm bounds the largest eigenvalue.
    norm = np.sqrt(2 * sum(float(np.vdot(strip, strip)) for strip in kinship.strips)) / kinship.n_snps
    ratio = start
    for _ in range(MAX_FACTORIZATIONS):
        ratio = max(ratio, MIN_FACTORED_RATIO)
        if ratio * norm > MAX_CONDITION:
            break
        whitener = whitener_of(kinship, ratio)
        best = _predict_optimum(whitener, ratio, y, fixed)
        if best <= ratio == MIN_FACTORED_RATIO:
            return (
                _whitened(whitener_of(kinship, best), best, y, fixed) if best else without_kinship(y, fixed)
            )
        if best and (error := abs(np.log(best / ratio))) <= tolerance:
            sharper = _whitened(whitener, best, y, fixed, shift=1 - ratio / best)
            sharper = dataclasses.replace(sharper, error=error * (error + STEP_ERROR))
            model = _whitened(whitener, best, y, fixed)
            return dataclasses.replace(
                model, error=error, sharper=sharper, factor=Factor(whitener, 1 - ratio / best)
            )
        ratio = min(best, MAX_RISE * ratio)
    return by_eigenvectors(kinship, y, fixed, np.float64)


def whitener_of(kinship: Kinship, ratio: float) -> Matrix:
    """Return the lower triangular W with W'W = (γK + I)⁻¹."""
    matrix = kinship.lower(ratio)
    matrix.flat[:: len(matrix) + 1] += 1
    triangular.invert_cholesky(matrix)
    return matrix


def _whitened(whitener: Matrix, ratio: float, y: Floats, fixed: Floats, shift: float = 0) -> NullModel:
    """With `shift` = 1 - γ/γ', W is carried from γ to γ' to first order, as (I + shift WW' / 2) W."""

    def rotate(x: Matrix) -> Matrix:
        rotated = triangular.times_transposed(x.astype(whitener.dtype, copy=False), whitener)
        if shift:
            rotated += shift / 2 * triangular.times_transposed(triangular.times(rotated, whitener), whitener)
        return rotated

    y, fixed = (rotate(rows).astype(np.float64) for rows in (y, fixed))
    return NullModel(rotate, y, fixed, np.array([ratio]), gls.project(np.ones(y.shape), fixed))


def _predict_optimum(whitener: Matrix, ratio: float, y: Floats, fixed: Floats) -> float:
    """Return the γ that maximizes a model of the likelihood whose slope at `ratio` is exact.

    The likelihood depends on K only through the eigenvalues μ = 1 / (1 + γλ) of P and the share of y along
    each. A few Lanczos steps give both as Gauss quadratures: from y, and from random probes. The probes'
    weights are then tilted to give the exact tr(P), so they steer the search but do not affect its end.
    """
    dtype, n = whitener.dtype, len(whitener)
    freedom = n - len(fixed)
    basis = np.linalg.qr(triangular.times_transposed(fixed.astype(dtype), whitener).T)[0]
    explained = triangular.times(np.ascontiguousarray(basis.T), whitener)
    trace = np.vecdot(whitener, whitener).sum(dtype=np.float64) - np.square(explained, dtype=np.float64).sum()

    vectors = np.vstack([y, np.random.default_rng(0).choice([-1.0, 1.0], (PROBES, n))])
    vectors -= (vectors @ fixed.T) @ fixed
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    before, beta = np.zeros_like(vectors), np.zeros((len(vectors), 1))
    tridiagonal = np.zeros((len(vectors), LANCZOS_STEPS + 1, LANCZOS_STEPS))
    for step in range(LANCZOS_STEPS):
        narrow = vectors.astype(dtype)
        image = triangular.times(triangular.times_transposed(narrow, whitener), whitener)
        image = (image - (narrow @ explained.T) @ explained).astype(np.float64)
        alpha = np.vecdot(image, vectors)[:, None]
        image -= alpha * vectors + beta * before
        beta = np.linalg.norm(image, axis=1, keepdims=True)
        tridiagonal[:, step : step + 2, step] = np.hstack([alpha, beta])
        before, vectors = vectors, image / beta.clip(min=1e-30)
    nodes, rotations = np.linalg.eigh(tridiagonal[:, :-1])
    nodes, shares = nodes.clip(1e-9, 1), np.square(rotations[:, 0])

    spectrum, weights = nodes[1:].ravel(), shares[1:].ravel() / PROBES
    deviation = spectrum - weights @ spectrum
    weights *= 1 + deviation * (trace / freedom - weights @ spectrum) / max(weights @ deviation**2, 1e-30)

    def likelihood(ratios: Floats) -> Floats:
        relative = ratios[:, None] / ratio  # 1 + γ'λ = 1 + (1/μ - 1) γ'/γ
        log_det = np.log1p(relative * (1 / spectrum - 1)) @ weights
        doubled: Floats = -log_det - np.log(1 / (1 + relative * (1 / nodes[0] - 1)) @ shares[0])
        return doubled

    return gls.best_ratio(likelihood)
