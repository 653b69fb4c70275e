"""The null distribution of a scan's best test, from permutations that keep the trait's covariance.

After Abney (2015): the residuals of the null model are turned into uncorrelated contrasts, which are
exchangeable. Those are permuted, and given the fitted covariance γK + I again.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from warehouse.execution.progress import tracked
from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.mixed import null_model
from warehouse.stats.mixed.null_model import Kinship, NullModel
from warehouse.stats.scan import gene_action
from warehouse.stats.scan.association import scaled_residuals
from warehouse.stats.scan.calibration import normal_scores
from warehouse.stats.scan.gene_action import Design, StepSums
from warehouse.stats.scan.scanner import Dosages, Method, Scanner

TOLERANCE = 0.02  # of log γ; its effect on a threshold is far below the sampling error
PRODUCT_CELLS = 2**22
NEGLIGIBLE = 1e-4  # share of a SNP's sum of squares that may be rounding error
# A SNP needs p-values only if its χ², less so much for each degree of freedom, is near the highest.
CHI2_PER_DF, CHI2_MARGIN = 2.5, 10


class Rescan:
    """A scan's fitted model, which tests any number of permuted traits with the same γ."""

    def __init__(
        self,
        dosages: Dosages,
        groups: Sequence[Indices],
        y: Floats,
        covariates: Floats,
        method: Method,
        weights: Floats | None = None,
    ) -> None:
        self.method, self.scanner = method, Scanner(dosages, groups, (1, len(y)), method)
        if method.tests_steps:
            self.scanner.classes = self.scanner.count_classes()
        self.scanner.sum_kinship()
        self.fixed = self.scanner.fixed_effects(covariates)
        self.freedom = len(y) - len(self.fixed)
        self.y = scaled_residuals(y[None], self.fixed, self.freedom - 1)[0]
        if weights is not None:
            self.y, self.fixed = self.scanner.weigh(1 / weights, self.y, self.fixed)
        self.ratio = float(self._fit(self.scanner.kinship, np.nan).ratios[0])

    @property
    def marker_h2(self) -> float:
        genetic = self.ratio * self.scanner.mean_diagonal
        return genetic / (genetic + 1)

    def _fit(self, kinship: Kinship, start: float) -> NullModel:
        return self.scanner.fit(kinship, self.y, self.fixed, np.array([start]), TOLERANCE)[0]

    def null_traits(self, number: int, seed: int, *, normal: bool = False) -> Matrix:
        """Return (permutations, accessions), weighted as `y` is. Each permutation has its own seed.

        With `normal`, the contrasts are replaced by their normal scores.
        """
        from scipy import linalg

        covariance = self.scanner.kinship.lower(self.ratio, np.float64)
        covariance.flat[:: len(covariance) + 1] += 1
        root = linalg.cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        white = linalg.solve_triangular(root, np.vstack([self.y, self.fixed]).T, lower=True)
        # The Householder basis is nearly the identity, so null traits keep the residuals' outliers and skew.
        basis = np.linalg.qr(white[:, 1:], mode="complete")[0][:, len(self.fixed) :]
        contrasts = white[:, 0] @ basis
        contrasts = (normal_scores(contrasts) if normal else contrasts).astype(np.float32)
        shuffled = np.array([np.random.default_rng([seed, i]).permutation(contrasts) for i in range(number)])
        traits: Matrix = shuffled @ (root @ basis).T.astype(np.float32)
        return traits

    def maxima(self, traits: Matrix) -> Floats:
        """Return the highest -log10 p of each trait's scan."""
        scanner, method = self.scanner, self.method
        best_of = _best_step_scores if method.tests_steps else _best_shares
        if method.mixed and method.loco:

            def of_group(kinship: Kinship, rows: Indices) -> Floats:
                return best_of(scanner, self._fit(kinship, self.ratio), traits, rows)

            parts = scanner.leaving_out(of_group, "Permuting")
        else:
            plain = null_model.without_kinship(self.y, self.fixed)
            model = self._fit(scanner.kinship, self.ratio) if method.mixed else plain
            best = functools.partial(best_of, scanner, model, traits)
            shares = scanner.shares(np.concatenate(scanner.groups))
            parts = tracked(scanner.parallel(best, shares), "Permuting", len(shares))
        highest: Floats = np.max(list(parts), axis=0)
        if method.tests_steps:
            return highest
        share = highest.clip(max=1 - 1e-7)
        if not method.is_f_test:
            return p_values.normal_neg_log10_p(np.sqrt(self.freedom * share))
        freedom = self.freedom - 1 - (method.coding == "dominance")
        return p_values.student_neg_log10_p(np.sqrt(freedom * share / (1 - share)), freedom)


def _whitened(model: NullModel, values: Matrix) -> tuple[Matrix, Matrix]:
    """Whiten rows and project out the fixed effects. Also return their sums of squares before that."""
    roots = np.sqrt(model.projection.weights[0])
    basis = (model.projection.basis[0] / roots).astype(np.float32)
    white: Matrix = model.rotate(values).astype(np.float32, copy=False) * roots.astype(np.float32)
    total = np.vecdot(white, white)
    white -= (white @ basis.T) @ basis
    return white, total


def _directions(model: NullModel, values: Matrix, nuisance: Matrix | None = None) -> Matrix:
    """Return the whitened rows scaled to length 1, or to 0 if nothing remains."""
    white, total = _whitened(model, values)
    if nuisance is not None:
        white -= np.vecdot(white, nuisance)[:, None] * nuisance
    left = np.vecdot(white, white)
    white /= np.sqrt(np.where(left > NEGLIGIBLE * total, left, np.inf))[:, None]
    return white


def _best_shares(scanner: Scanner, model: NullModel, traits: Matrix, rows: Indices) -> Floats:
    """Return the largest share of each trait's y'Py that one of these SNPs explains."""
    method, y, best = scanner.method, _directions(model, traits).T, np.zeros(len(traits))
    for block in scanner.blocks(rows):
        x, additive, _ = scanner.terms(block)
        if additive is not None:
            additive = _directions(model, additive)
        x, step = _directions(model, x, additive), max(1, PRODUCT_CELLS // len(traits))
        for start in range(0, len(x), step):
            shares = np.square(x[start : start + step] @ y)
            if additive is not None and method.is_f_test:  # an F test also removes it from the residual
                shares /= (1 - np.square(additive[start : start + step] @ y)).clip(min=1e-7)
            best = np.maximum(best, shares.max(axis=0))
    return best


def _best_step_scores(scanner: Scanner, model: NullModel, traits: Matrix, rows: Indices) -> Floats:
    """Return each trait's highest -log10 p among these SNPs, for a method that tests steps."""
    assert scanner.classes is not None
    method, y = scanner.method, _directions(model, traits).T * np.float32(model.freedom**0.5)
    freedom, best = model.freedom if method.is_f_test else None, np.zeros(len(traits))
    n_blocks = -(-len(rows) * scanner.n_steps * max(len(traits), scanner.n) // PRODUCT_CELLS)
    for block in np.array_split(rows, min(n_blocks, len(rows))):
        x, total = zip(*(_whitened(model, step) for step in scanner.step_terms(block)[0]), strict=True)
        by_snp = np.stack(x, axis=1).astype(np.float64)
        xy = (np.vstack(x) @ y).reshape(len(x), len(block), -1).transpose(1, 0, 2)
        sums = StepSums(by_snp @ by_snp.mT, xy[..., 0], NEGLIGIBLE * np.transpose(total).astype(np.float64))
        tried = list(gene_action.designs(method.coding, sums, scanner.classes.of(block), method.min_count))
        strength = np.full((len(block), len(traits)), -np.inf)
        for _, inverse, df in tried:
            used = np.flatnonzero(df)
            chi2 = (inverse[used].astype(np.float32) @ xy[used] * xy[used]).sum(axis=1)
            strength[used] = np.maximum(strength[used], chi2 - CHI2_PER_DF * df[used, None])
        snps, columns = np.nonzero(strength > strength.max(axis=0) - CHI2_MARGIN)
        chosen = (Design(coding, inverse[snps], df[snps]) for coding, inverse, df in tried)
        found = gene_action.best_action(chosen, xy[snps, :, columns].astype(np.float64), freedom)
        np.fmax.at(best, columns, found.neg_log10_p)
    return best


def family_wise_p(neg_log10_p: Floats, maxima: Floats) -> Floats:
    """Return (1 + permutations whose best test is at least as strong) / (1 + permutations). NaN stays NaN."""
    as_strong = len(maxima) - np.searchsorted(np.sort(maxima), neg_log10_p)
    return np.where(np.isnan(neg_log10_p), np.nan, (1 + as_strong) / (1 + len(maxima)))


def threshold_rank(permutations: int, alpha: float) -> int:
    """Return the rank of the null maximum that a significant test must exceed, or 0 if there is none."""
    return math.floor(alpha * (permutations + 1) + 1e-9)


def threshold(maxima: Floats, alpha: float) -> tuple[float, float, float]:
    """Return the threshold and its 95% interval, from order statistics. A bound outside the sample is NaN."""
    from scipy.special import bdtr

    n = len(maxima)
    ranked = np.concatenate([[np.nan], np.sort(maxima)[::-1], [np.nan]])
    lower, upper = np.searchsorted(bdtr(np.arange(n + 1), n, alpha), [0.025, 0.975])
    return float(ranked[threshold_rank(n, alpha)]), float(ranked[upper + 1]), float(ranked[lower])
