"""Tests candidate SNPs with other candidates as covariates, using the kinship of all SNPs.

The variance ratio is that of the null model, and the residual variance is estimated again in each test.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.mixed.null_model import NullModel
from warehouse.stats.scan import calibration, gene_action
from warehouse.stats.scan.calibration import Calibration
from warehouse.stats.scan.gene_action import GeneAction
from warehouse.stats.scan.scanner import Scanner, WholeModels, project_out

NEGLIGIBLE = 1e-4  # share of a SNP's sum of squares that may be rounding error
EXHAUSTED = 1e-6  # share of the trait's sum of squares under which nothing is left to explain


@dataclass(frozen=True)
class TraitModel:
    """One trait's null model. It is fitted only if some SNP is tested in it."""

    scanner: Scanner
    whole: WholeModels
    column: int  # of the trait's values among those of `whole`; any normal scores come next
    scales: Floats  # by which the values, and any normal scores, were divided
    values: Floats
    calibration: Calibration
    action: GeneAction | None = None  # if the scan tested steps; the scanner then has its fitted terms

    def regression(self, rows: Indices, *, tested: bool) -> "Regression":
        """Return the regression on these SNPs, of either the tested values or the values in trait units."""
        offset = len(self.scales) - 1 if tested else 0
        columns = [(model, index) for model in self.whole() for index in range(len(model.y))]
        x, additive, outside = self.scanner.joint_terms(rows)
        return Regression.of(*columns[self.column + offset], x, additive, self.scales[offset]).beside(outside)

    def joint_shares(self, rows: Indices) -> Floats:
        """Return the share of the trait's variance that the first 1, 2, ... of these SNPs explain jointly.

        It is at most their least-squares R². A kinship from few SNPs holds much of a lead's own effect, and
        then the mixed model can overestimate that effect by enough to explain more than all the variance.
        """
        regression, x = self.regression(rows, tested=False), self.scanner.coded(rows, np.float64)
        x, variances = x - x.mean(axis=1, keepdims=True), []
        for size in range(1, len(rows) + 1):
            mixed, plain = regression.joint_effects(range(size)), np.linalg.lstsq(x[:size].T, self.values)[0]
            variances.append(min(np.var(effects @ x[:size]) for effects in (mixed, plain)))
        return np.array(variances, np.float64) / float(self.values.var())


class Estimates(NamedTuple):
    """Estimates are NaN where a SNP is collinear with the covariates."""

    effect: Floats
    se: Floats
    freedom: int


@dataclass(frozen=True)
class Regression:
    """A trait and some SNPs, whitened and with the fixed effects projected out, ready for least squares."""

    y: Floats
    x: Floats
    additive: Floats | None  # each SNP's additive term, where its dominance is tested
    squares: Floats  # sums of squares of x, before the fixed effects were removed
    freedom: int

    @classmethod
    def of(
        cls, model: NullModel, index: int, x: Matrix, additive: Matrix | None, scale: float
    ) -> "Regression":
        roots = np.sqrt(model.projection.weights[index])
        fixed, x = model.projection.basis[index] / roots, model.rotate(x) * roots
        additive = None if additive is None else project_out(model.rotate(additive) * roots, fixed)
        y = project_out(model.y[index] * roots * scale, fixed)
        return cls(y, project_out(x, fixed), additive, np.vecdot(x, x), model.freedom)

    def beside(self, outside: Floats) -> "Regression":
        """Give the SNPs further coordinates, in which the trait and the additive terms are zero."""
        if not (width := outside.shape[1]):
            return self
        additive = None if self.additive is None else np.pad(self.additive, ((0, 0), (0, width)))
        x, squares = np.hstack([self.x, outside]), self.squares + np.vecdot(outside, outside)
        return Regression(np.pad(self.y, (0, width)), x, additive, squares, self.freedom)

    def _terms(self, given: Sequence[int]) -> Floats:
        return np.vstack([terms[list(given)] for terms in (self.x, self.additive) if terms is not None])

    def estimates(self, given: Sequence[int]) -> Estimates:
        """Fit each SNP in turn, with the SNPs at the indices `given` as covariates."""
        _, sizes, basis = np.linalg.svd(self._terms(given), full_matrices=False)
        basis = basis[sizes > 1e-7 * sizes.max(initial=0)]
        y, along = project_out(self.y, basis), self.x @ basis.T
        xx, xy, yy = np.vecdot(self.x, self.x) - np.vecdot(along, along), self.x @ y, y @ y
        freedom = self.freedom - len(basis) - 1 - (self.additive is not None)
        if self.additive is not None:
            additive = project_out(self.additive, basis)
            squares = np.vecdot(additive, additive)
            is_usable = squares > NEGLIGIBLE * np.vecdot(self.additive, self.additive) + 1e-12
            inverse = 1 / np.where(is_usable, squares, np.inf)
            ax, ay = np.vecdot(additive, self.x), additive @ y
            xx, xy, yy = xx - ax * ax * inverse, xy - ax * ay * inverse, yy - ay * ay * inverse
        is_testable = (
            (xx > NEGLIGIBLE * self.squares) & (freedom > 1) & (y @ y > EXHAUSTED * (self.y @ self.y))
        )
        xx, freedom = np.where(is_testable, xx, np.nan), max(freedom, 1)
        residual = np.maximum(yy - xy**2 / xx, 1e-14 * (self.y @ self.y))
        return Estimates(xy / xx, np.sqrt(residual / freedom / xx), freedom)

    def joint_effects(self, given: Sequence[int]) -> Floats:
        return np.asarray(np.linalg.lstsq(self._terms(given).T, self.y)[0][: len(given)], np.float64)


class Candidates:
    """Tests some SNPs as the scan did, but with other SNPs as covariates and with the whole kinship."""

    def __init__(self, model: TraitModel, rows: Indices) -> None:
        self.model, self.rows = model, rows
        self.regression = model.regression(rows, tested=True)

    def z(self, given: Sequence[int]) -> Floats:
        """Return each SNP's z-score, with the SNPs at the indices `given` as covariates."""
        effect, se, freedom = self.regression.estimates(given)
        t, scanner = effect / se, self.model.scanner
        z = p_values.normal_of_t(t, freedom)
        if self.model.calibration.saddlepoint:
            y, neg_log10_p = self.model.calibration.tested(self.model.values), p_values.normal_neg_log10_p(z)
            rest = calibration.residuals(y, scanner.coded(self.rows[list(given)])) if given else y
            scanner.allow_for_skew(neg_log10_p, p_values.score_of_t(t, freedom), rest, self.rows)
            z = np.sign(t) * p_values.normal_deviates(neg_log10_p)
        if action := self.model.action:  # the terms were fitted and chosen, as in the scan
            neg_log10_p = gene_action.score_of(np.square(z), action.df[self.rows]) - action.penalty[self.rows]
            z = np.sign(t) * p_values.normal_deviates(neg_log10_p.clip(min=0))
        return z

    def release_model(self) -> None:
        """Free the kinship and its factors, which `z` does not need."""
        fitted = self.model.scanner
        scanner = Scanner(fitted.dosages, fitted.groups, (1, fitted.n), fitted.method)
        scanner.roots, scanner.step_weights = fitted.roots, fitted.step_weights
        self.model = replace(self.model, scanner=scanner, whole=list)
