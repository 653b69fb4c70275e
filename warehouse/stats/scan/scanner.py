"""The steps of a scan. Dosages are read a block at a time, twice: for the kinship, and for the tests."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from warehouse.execution.parallel import spread
from warehouse.execution.progress import tracked
from warehouse.execution.resources import check_memory, spare
from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.linalg.triangular import Strips
from warehouse.stats.mixed import carried, gls, null_model
from warehouse.stats.mixed.null_model import MANY_TRAITS, SMALL_PANEL, Kinship, NullModel
from warehouse.stats.population import pca
from warehouse.stats.population.kinship import KinshipSum, centre, standardize
from warehouse.stats.scan import codings, saddlepoint
from warehouse.stats.scan.codings import Coding, code
from warehouse.stats.scan.gene_action import DoseClasses
from warehouse.stats.scan.threads import blas_threads, scan_cores

# Returns new (SNPs, accessions) dosages of the given dtype, NaN where missing, and each SNP's ploidy.
Dosages = Callable[[Indices, Any], tuple[Matrix, NDArray[np.uint8]]]
WholeModels = Callable[[], list[NullModel]]
T = TypeVar("T")
R = TypeVar("R")

BLOCK_CELLS = 2**24
KEPT_KINSHIP_BYTES = 700e6  # above this, the kinships of single chromosomes are computed twice
MAX_KEPT_SIDE = 2000  # a larger model of the whole kinship is fitted again after LOCO, if it is needed
WORKER_BYTES = 1e9
RESULT_BYTES = 150  # of a SNP's test, until it is stored
FIRST_TOLERANCE, MIN_TOLERANCE = 8e-3, 2e-5  # of log γ
NORMAL_UP_TO = 2.0  # |z| within which a skewed trait's statistic is close to normal
ALLOWED_ERROR = 0.005  # in -log10 p, which moves by less than half its value per unit of log γ


@dataclass(frozen=True, kw_only=True)
class Method:
    mixed: bool = True
    loco: bool = True
    exact: bool = False  # estimate the variances again for every SNP
    pcs: int = 0
    coding: Coding = "additive"
    min_count: int = 0  # accessions that a coding other than additive needs in each class
    standardized: bool = True  # give all SNPs the same weight in the kinship, instead of only centring them
    rescaled: bool = False  # keep the ratio of the variances, but estimate their scale again for every SNP

    @property
    def tests_steps(self) -> bool:
        """Whether a SNP's test needs each of its steps, and not one term."""
        return self.coding == "auto" or self.coding in codings.FACTORS

    @property
    def is_f_test(self) -> bool:
        return self.exact or self.rescaled or not self.mixed


class Tests(NamedTuple):
    effect: Floats  # (traits, SNPs)
    se: Floats
    snp_variance: Floats  # (1, SNPs)
    steps: Floats  # (traits, SNPs, steps + 2, steps), for `StepSums`; empty unless the method tests steps

    @property
    def highest_chi2(self) -> Floats:
        """Roughly, each SNP's highest χ² in any trait and coding."""
        chi2: Floats = np.square(np.nan_to_num(self.effect / self.se)).max(axis=0)
        if not self.steps.size:
            return chi2
        squares = np.diagonal(self.steps, axis1=2, axis2=3) + self.steps[:, :, -1] + 1e-300
        return np.asarray(np.maximum(chi2, (np.square(self.steps[:, :, -2]) / squares).max(axis=(0, 2))))


def orthonormal(rows: Floats) -> Floats:
    """Return an orthonormal basis of rows that start with the intercept, skipping collinear rows."""
    basis = rows[:1] / np.linalg.norm(rows[0])
    for row in rows[1:] - rows[1:].mean(axis=1, keepdims=True):
        rest = row - (basis @ row) @ basis
        rest -= (basis @ rest) @ basis
        if np.ptp(row) and np.linalg.norm(rest) > 1e-7 * np.linalg.norm(row):
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return basis


def project_out(rows: Matrix, basis: Floats) -> Floats:
    """Return the residuals of `rows` from the orthonormal rows of `basis`."""
    return np.asarray(rows - (rows @ basis.T) @ basis)


class Scanner:
    """Holds the kinship and weights of a scan, fits its null models and tests its SNPs."""

    def __init__(
        self, dosages: Dosages, groups: Sequence[Indices], shape: tuple[int, ...], method: Method
    ) -> None:
        self.dosages, self.groups, self.method = dosages, groups, method
        self.n_traits, self.n = shape
        self.kinship = Kinship([], sum(map(len, groups)))
        is_precise = self.side <= SMALL_PANEL or method.exact or not method.mixed
        self.dtype = np.float64 if is_precise else np.float32
        self.group_sums: dict[int, Strips] = {}  # each chromosome's part of the kinship, if memory allows
        self.mean_diagonal = np.nan  # of the kinship, before any weights
        self.roots: Matrix | None = None  # of the accessions' weights
        self.classes: DoseClasses | None = None  # if the method tests steps
        self.step_weights: Floats | None = None  # if each SNP's term is its own sum of steps

    @property
    def side(self) -> int:
        """The number of rows of the square matrices."""
        return self.n

    @property
    def n_steps(self) -> int:
        return 0 if self.classes is None else self.classes.counts.shape[1] - 1

    @property
    def result_bytes(self) -> int:
        """The memory of all traits' tests of one SNP."""
        return self.n_traits * (RESULT_BYTES + 16 * self.n_steps**2) + 50 * self.n_steps**2

    @property
    def peak_bytes(self) -> float:
        """Peak memory on one thread, without the kinships of single chromosomes."""
        per_cell = 12 if self.n_traits < MANY_TRAITS else null_model.FLOAT32_BYTES
        if self.dtype == np.float64 or self.method.pcs:
            per_cell = null_model.FLOAT64_BYTES if self.dtype == np.float64 else 44
        squares = per_cell * self.side**2 if self.method.mixed or self.method.pcs else 0
        return squares + self.result_bytes * self.kinship.n_snps

    def check_memory(self) -> None:
        check_memory(self.peak_bytes, f"A scan of {self.n:,} accessions and {self.kinship.n_snps:,} SNPs")

    def blocks(self, rows: Indices, n_terms: int = 1) -> list[Indices]:
        grid_width = 2000 if self.method.exact else 0  # --exact fits each SNP on a grid of variance ratios
        width = max(self.n * np.dtype(self.dtype).itemsize // 4, grid_width, 10 * self.n_traits)
        return np.array_split(rows, -(-len(rows) * width * n_terms // BLOCK_CELLS))

    def parallel(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Run items on as many threads as memory allows, and give the remaining cores to BLAS."""
        each = np.dtype(self.dtype).itemsize * 4 * self.side**2 + 8 * BLOCK_CELLS
        room = min(WORKER_BYTES, each + spare(self.peak_bytes) / 2)
        workers = max(1, min(scan_cores(), len(items), int(room // each)))
        with blas_threads(scan_cores() // workers):
            yield from spread(function, items, workers)

    def count_classes(self) -> DoseClasses:
        def count(rows: Indices) -> DoseClasses:
            values, ploidy = self.dosages(rows, np.float32)
            return DoseClasses(ploidy, codings.class_counts(values, max(int(ploidy.max()), 1)))

        parts = list(self.parallel(count, self.shares(np.arange(self.kinship.n_snps))))
        width = max(part.counts.shape[1] for part in parts)
        counts = [np.pad(part.counts, ((0, 0), (0, width - part.counts.shape[1]))) for part in parts]
        return DoseClasses(np.concatenate([part.ploidy for part in parts]), np.vstack(counts))

    def scaled(self, values: Matrix, ploidy: NDArray[np.uint8]) -> Matrix:
        """Turn dosages, in place, into the Z of the kinship Z'Z."""
        if self.method.standardized:
            return standardize(values, ploidy)
        centre(values)
        return values

    def gram(self, rows: Indices) -> Strips:
        total = KinshipSum()
        for block in self.blocks(rows):
            total.add(self.weighted(self.scaled(*self.dosages(block, self.dtype))), in_bands=True)
        return total.strips

    def sum_kinship(self) -> None:
        self.check_memory()
        total = KinshipSum()
        room = min(KEPT_KINSHIP_BYTES, spare(self.peak_bytes) / 2)
        is_loco = self.method.mixed and self.method.loco
        parts = self.groups if is_loco else self.shares(np.concatenate(self.groups))
        grams = tracked(self.parallel(self.gram, parts), "Summing the kinship", len(parts))
        for index, part in enumerate(grams):
            total.add_products(part)
            if is_loco and (index + 1) * sum(strip.nbytes for strip in part) <= room:
                self.group_sums[index] = part
        self.kinship = replace(self.kinship, strips=total.strips)
        self.mean_diagonal = self.kinship.mean_diagonal

    def kinship_among(self, accessions: Indices) -> Matrix:
        return self.kinship.lower()[np.ix_(accessions, accessions)]

    def principal_components(self) -> Matrix:
        lower = np.tril(self.kinship.lower(dtype=np.float64))
        return pca.leading_eigen(lower + np.tril(lower, -1).T, self.method.pcs)[1].T

    def fixed_effects(self, covariates: Floats) -> Floats:
        """Return an orthonormal basis of the intercept, the covariates and the PCs of the summed kinship."""
        if self.method.pcs:
            with blas_threads(scan_cores()):
                covariates = np.vstack([covariates, self.principal_components()])
        return orthonormal(np.vstack([np.ones(self.n), covariates]))

    def leaving_out(
        self, function: Callable[[Kinship, Indices], R], task: str = "Testing SNPs"
    ) -> Iterator[R]:
        """Call a function with each group's SNPs and the kinship of all the others."""

        def of_group(piece: tuple[Indices, Strips]) -> R:
            rows, kept = piece
            strips = kept.copy() or self.gram(rows)
            kept.clear()  # so that they are freed with this call
            for strip, total in zip(strips, self.kinship.strips, strict=True):
                np.subtract(total, strip, out=strip)
            return function(Kinship(strips, self.kinship.n_snps - len(rows)), rows)

        pieces = [(rows, self.group_sums.pop(i, [])) for i, rows in enumerate(self.groups)]
        return tracked(self.parallel(of_group, pieces), task, len(pieces))

    def fork(self) -> "Scanner":
        """Return a scanner with a copy of the summed kinships, which weights and LOCO overwrite."""
        other = copy.copy(self)
        other.kinship = replace(self.kinship, strips=[strip.copy() for strip in self.kinship.strips])
        other.group_sums = {i: [strip.copy() for strip in strips] for i, strips in self.group_sums.items()}
        return other

    @property
    def can_fork(self) -> bool:
        kept = sum(strip.nbytes for strips in self.group_sums.values() for strip in strips)
        return kept <= KEPT_KINSHIP_BYTES / 2 and spare(2 * (self.peak_bytes + kept)) > 0

    def weigh(self, variances: Floats, y: Floats, fixed: Floats) -> tuple[Floats, Floats]:
        """Divide each accession's data and kinship by its residual SD, which equalizes the variances."""
        roots: Matrix = np.asarray(variances**-0.5, self.dtype)
        self.roots = roots
        for strip in itertools.chain(self.kinship.strips, *self.group_sums.values()):
            stop = strip.shape[1]
            strip *= roots[stop - len(strip) : stop, None] * roots[:stop]
        y, fixed = y * roots, np.linalg.qr((fixed * roots).T)[0].T
        return project_out(y, fixed), fixed

    def weighted(self, values: Matrix) -> Matrix:
        if self.roots is not None:
            values *= self.roots
        return values

    def recoded(self, step_weights: Floats) -> "Scanner":
        """Return a scanner whose term for each SNP is the sum of its steps with these weights."""
        other = copy.copy(self)
        other.step_weights = step_weights / np.abs(step_weights).max(axis=1, keepdims=True).clip(min=1e-300)
        return other

    def coded(self, rows: Indices, dtype: Any = None) -> Matrix:
        """Return the centred term to test, without weights."""
        return self._term(rows, *self.dosages(rows, dtype or self.dtype))

    def _term(self, rows: Indices, values: Matrix, ploidy: NDArray[np.uint8]) -> Matrix:
        if self.step_weights is None:
            x = code(values, ploidy, self.method.coding, self.method.min_count)
        else:
            x = codings.summed_steps(values, self.step_weights[rows])
        centre(x)
        return x

    def allow_for_skew(self, neg_log10_p: Floats, z: Floats, y: Floats, rows: Indices | None = None) -> None:
        """Increase, in place, the p-values that the saddlepoint approximation for `y` shows to be too small.

        The p-values and scores are those of `rows`, or by default of all SNPs.
        """
        far = np.flatnonzero(np.abs(z) > NORMAL_UP_TO)
        for part in np.array_split(far, 1 + len(far) * max(self.n, 500) // 2**20) if len(far) else []:
            x = self.weighted(self.coded(part if rows is None else rows[part]))
            neg_log10_p[part] = np.fmin(neg_log10_p[part], saddlepoint.neg_log10_p(z[part], x, y))

    def shares(self, rows: Indices) -> list[Indices]:
        """Split SNPs into parts for threads, independently of the number of threads."""
        return np.array_split(rows, max(len(self.blocks(rows)), min(12, -(-len(rows) // 2000))))

    def fit(
        self, kinship: Kinship, y: Floats, fixed: Floats, starts: Floats, tolerance: float
    ) -> list[NullModel]:
        if self.dtype == np.float64 or self.n_traits >= MANY_TRAITS:
            return [null_model.by_eigenvectors(kinship, y, fixed, self.dtype)]
        traits = zip(y[:, None], starts, strict=True)
        return [null_model.by_cholesky(kinship, trait, fixed, start, tolerance) for trait, start in traits]

    def fit_whole(self, y: Floats, fixed: Floats, starts: Floats | None = None) -> list[NullModel]:
        """Fit the null models with the kinship of all SNPs, if the method has a kinship."""
        if not self.method.mixed:
            return [null_model.without_kinship(y, fixed)]
        tolerance = FIRST_TOLERANCE * 4 if self.method.loco else MIN_TOLERANCE * 5
        starts = np.full(len(y), np.nan) if starts is None else starts
        return self.fit(self.kinship, y, fixed, starts, tolerance)

    def run(self, y: Floats, fixed: Floats) -> tuple[Tests, Floats, WholeModels]:
        """Return the tests, each trait's marker heritability, and a function that gives the whole models."""
        whole = self.fit_whole(y, fixed)
        starts = np.concatenate([model.ratios for model in whole])
        genetic = starts * self.mean_diagonal if self.method.mixed else np.full(len(y), np.nan)
        marker_h2 = genetic / (genetic + 1)
        if not (self.method.mixed and self.method.loco):
            parts = self.shares(np.concatenate(self.groups))
            tests = self.parallel(lambda rows: self.test(whole, rows), parts)
            return joined(tracked(tests, "Testing SNPs", len(parts))), marker_h2, lambda: whole
        if self.side > MAX_KEPT_SIDE:
            whole.clear()  # frees their factors
        tests = self.leaving_out(lambda kinship, rows: self.fit_and_test(kinship, y, fixed, starts, rows))
        return joined(tests), marker_h2, functools.cache(lambda: whole or self.fit_whole(y, fixed, starts))

    def fit_and_test(
        self, kinship: Kinship, y: Floats, fixed: Floats, starts: Floats, rows: Indices
    ) -> Tests:
        """Strong hits are more sensitive to γ, so they are tested again with a more precise estimate."""
        can_carry = not (
            self.method.tests_steps or self.method.is_f_test or self.method.coding == "dominance"
        )
        models = self.fit(kinship, y, fixed, starts, carried.MAX_STEP if can_carry else FIRST_TOLERANCE)
        tests = self.test(models, rows)
        strength = tests.highest_chi2 / (2 * np.log(10))
        needed = np.maximum(2 * ALLOWED_ERROR / strength.clip(min=1), MIN_TOLERANCE)
        if (strong := needed < max(map(_error_of_tests, models))).any():
            models = [model.sharper or model for model in models]
            if needed.min() < max(model.error for model in models):
                ratios = np.concatenate([model.ratios for model in models])
                models.clear()  # frees their factors
                models = self.fit(kinship, y, fixed, ratios, needed.min())
            for column, sharper in zip(tests, self.test(models, rows[strong]), strict=True):
                column[:, strong] = sharper
        return tests

    def test(self, models: list[NullModel], rows: Indices) -> Tests:
        if self.method.tests_steps:
            return joined(self.test_steps(models, block) for block in self.blocks(rows, self.n_steps))
        return joined(self.test_block(models, block) for block in self.blocks(rows))

    def terms(self, rows: Indices) -> tuple[Matrix, Matrix | None, Floats]:
        """Return the weighted term to test, any term fitted with it, and its unweighted variance."""
        values, ploidy = self.dosages(rows, self.dtype)
        x = self._term(rows, values, ploidy)
        snp_variance = np.vecdot(x, x)[None].astype(np.float64) / self.n
        self.weighted(x)
        additive = values if self.method.coding == "dominance" else None
        if additive is not None:
            centre(additive)
            self.weighted(additive)
        return x, additive, snp_variance

    def joint_terms(self, rows: Indices) -> tuple[Matrix, Matrix | None, Floats]:
        """Return the terms for fitting SNPs together, and their coordinates outside the models' basis."""
        return *self.terms(rows)[:2], np.empty((len(rows), 0))

    def step_terms(self, rows: Indices) -> tuple[Matrix, Floats | float, Floats]:
        """Return the weighted steps, their products outside the models' basis, and the dose's variance."""
        values = self.dosages(rows, self.dtype)[0]
        x = codings.steps(values, self.n_steps)
        for rows_to_centre in (*x, values):
            centre(rows_to_centre)
        return self.weighted(x), 0.0, np.vecdot(values, values)[None].astype(np.float64) / self.n

    def test_steps(self, models: list[NullModel], rows: Indices) -> Tests:
        """Return the sums of the steps, and the additive effects with the null model's variance."""
        x, outside, snp_variance = self.step_terms(rows)
        varies, parts = np.vecdot(x, x) > 0, []  # few SNPs of a polyploid have every dose
        varying, rotated = x[varies], x  # the constant steps are zero, and stay so
        for model in models:
            if rotated.shape[2] != model.y.shape[1]:
                rotated = np.zeros((*varies.shape, model.y.shape[1]), x.dtype)
            rotated[varies] = model.rotate(varying)
            sums = gls.cross_products(model.projection, model.y, rotated, outside)
            parts.append(sums / _null_variance(model)[:, None, None, None])
        steps = np.concatenate(parts)
        squares = steps[:, :, :-2].sum(axis=(2, 3))
        squares[squares <= steps[:, :, -1].sum(axis=2)] = np.nan
        return Tests(steps[:, :, -2].sum(axis=2) / squares, squares**-0.5, snp_variance, steps)

    def test_block(self, models: list[NullModel], rows: Indices) -> Tests:
        x, additive, snp_variance = self.terms(rows)
        pairs = []
        for model in models:
            if model.factor and model.error > FIRST_TOLERANCE:
                pairs.append(carried.wald(model.factor, model.y[0], model.fixed, x))
                continue
            rotated = model.rotate(x), None if additive is None else model.rotate(additive)
            if self.method.exact and model.eigenvalues is not None:
                pairs += _refitted(model, null_model.on_grid(model.eigenvalues, model.fixed), *rotated)
            else:
                pairs += _wald(model, not self.method.is_f_test, *rotated)
        effect, se = (np.array(column) for column in zip(*pairs, strict=True))
        return Tests(effect, se, snp_variance, np.empty((*effect.shape, 0, 0)))


def joined(parts: Iterator[Tests]) -> Tests:
    return Tests(*(np.hstack(column) for column in zip(*parts, strict=True)))


def _error_of_tests(model: NullModel) -> float:
    """Return how far from the optimum log γ may be in a model's tests, which are carried if it is far."""
    return model.error * (null_model.STEP_ERROR if model.error > FIRST_TOLERANCE else 1)


def _residual(sums: gls.Products) -> Floats:
    """Return y'Py with the SNP in the model. It is kept positive even if the SNP explains everything."""
    return np.maximum(sums.yy - sums.xy**2 / sums.xx, 1e-14 * np.abs(sums.yy) + 1e-300)


def _null_variance(model: NullModel) -> Floats:
    return np.asarray(np.vecdot(model.y, model.projection.apply(model.y)) / model.freedom)


def _wald(
    model: NullModel, keeps_variance: bool, x: Matrix, nuisance: Matrix | None
) -> list[tuple[Floats, Floats]]:
    """Return effects and errors, with the null model's residual variance or with one for each SNP."""
    sums = gls.products(model.projection, model.y, x, nuisance)
    if keeps_variance:
        variance = _null_variance(model)
    else:
        variance = _residual(sums) / (model.freedom - 1 - (nuisance is not None))
    return list(zip((sums.xy / sums.xx).T, np.sqrt(variance / sums.xx).T, strict=True))


def _refitted(
    model: NullModel, grid: gls.Projection, x: Matrix, nuisance: Matrix | None
) -> list[tuple[Floats, Floats]]:
    """Maximize the restricted likelihood separately for each SNP, as GEMMA's `-lmm 1` does."""
    freedom = model.freedom - 1 - (nuisance is not None)
    pairs = []
    for y in model.y:
        sums = gls.products(grid, np.broadcast_to(y, grid.weights.shape), x, nuisance)
        log_xx, log_residual = np.log(sums.xx), np.log(_residual(sums))
        position = gls.peak(np.nan_to_num(-sums.log_det - log_xx - freedom * log_residual, nan=-1e100))
        log_variance = gls.interpolate(log_residual - log_xx, position)
        pairs.append((gls.interpolate(sums.xy / sums.xx, position), np.sqrt(np.exp(log_variance) / freedom)))
    return pairs
