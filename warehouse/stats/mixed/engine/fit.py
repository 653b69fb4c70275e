"""Fits a mixed model, and predicts linear functions of its effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.design import FixedDesign
from warehouse.stats.mixed.engine.estimates import Estimate, Uncertainty
from warehouse.stats.mixed.engine.functions import FIXED, Functions, random_effects
from warehouse.stats.mixed.engine.identifiability import check_sizes
from warehouse.stats.mixed.engine.likelihood import Likelihood
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters, starting_point
from warehouse.stats.mixed.engine.search import Optimum, maximise


def fit_model(
    model: Model, *, start: "Fit | Floats | None" = None, precision: float = 0.0, form: str | None = None
) -> "Fit":
    """Estimate the variance parameters by REML.

    `start` is a fit of a similar model, whose estimates start the terms of the same name and structure,
    or the ratio of each random term's variance to the residual one.
    `precision` ends the search sooner, once the criterion is about so near to its minimum.
    A model that cannot be fitted raises a `DataError`; a fit that has not converged is never returned.
    """
    check_sizes(model)
    likelihood = Likelihood(model, form)
    if isinstance(start, Fit):
        first = _warm_start(likelihood, start)
    else:
        first = likelihood.start if start is None else starting_point(likelihood.model, start)
    optimum = maximise(likelihood, first, precision)
    widened = [structure.widened() for structure in optimum.point.parameters.structures]
    if not any(widened):
        return Fit(model, likelihood, optimum)
    terms = [
        replace(term, structure=wide or term.structure)
        for term, wide in zip(model.random, widened, strict=False)
    ]
    return fit_model(replace(model, random=terms), precision=precision, form=form)


def _warm_start(likelihood: Likelihood, earlier: "Fit") -> Parameters:
    found = earlier.optimum.point.parameters.scaled((earlier.likelihood.scale / likelihood.scale) ** 2)
    by_name = {earlier.model.term_name(index): part for index, part in enumerate(found.structures)}
    start = likelihood.start
    for index, structure in enumerate(start.structures):
        known = by_name.get(likelihood.model.term_name(index))
        is_alike = known and type(known) is type(structure) and known.n_parameters == structure.n_parameters
        if known and is_alike and known.matrix.variances.all():
            start = start.with_structure(index, known)
    return start


@dataclass(frozen=True)
class Prediction:
    values: Floats
    pev: Floats  # prediction error variances, which include the uncertainty of the fixed effects


@dataclass(frozen=True)
class Fit:
    """Errors of prediction take the variance parameters as known."""

    model: Model
    likelihood: Likelihood
    optimum: Optimum

    @property
    def criterion(self) -> float:
        """−2 log restricted likelihood, as lme4 prints it."""
        likelihood, design = self.likelihood, self.model.design
        rescaling = 2 * likelihood.degrees_of_freedom * float(np.log(likelihood.scale))
        basis = design.log_det_in_r - design.log_det if isinstance(design, FixedDesign) else 0.0
        return self.optimum.point.criterion - self.optimum.point.penalty + rescaling + basis

    @property
    def log_likelihood(self) -> float:
        """The restricted log-likelihood as ASReml prints it, without the term in 2π."""
        return float(self.likelihood.degrees_of_freedom * np.log(2 * np.pi) - self.criterion) / 2

    @property
    def n_parameters(self) -> int:
        return self.optimum.point.parameters.count

    @property
    def aic(self) -> float:
        """It counts the variance parameters, and compares only fits of the same data and fixed terms."""
        return self.criterion + 2 * self.n_parameters

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self.optimum.point.parameters, self.optimum.derivatives)

    @cached_property
    def estimates(self) -> list[Estimate]:
        return self.uncertainty.estimates(self.likelihood.scale)

    @cached_property
    def parameters(self) -> Parameters:
        """The estimated structures, in the units of y."""
        return self.optimum.point.parameters.scaled(self.likelihood.scale**2)

    def with_design(self, design: FixedDesign) -> "Fit":
        """Solve again with other columns that span the same fixed effects. REML gives the same variances."""
        model = replace(self.model, design=design)
        likelihood = Likelihood(model)
        point = likelihood.evaluate(self.optimum.point.parameters)
        return Fit(model, likelihood, replace(self.optimum, point=point))

    def covariance(self, term: int) -> Floats:
        """Return Σ of a random term or, with the index after the last, of the residual."""
        matrix = self.parameters.structures[term].matrix.dense
        if term == len(self.model.random):
            return matrix + np.diag(self.parameters.floors * (matrix.diagonal() > 0))
        return matrix

    def share(self, part: Sequence[int], whole: Sequence[int], component: int = 0) -> tuple[float, float]:
        """Return some terms' share of the summed variance of others, such as a heritability, and its SE."""
        parameters = self.optimum.point.parameters
        variances, slopes = np.zeros(2), np.zeros((2, len(parameters.values)))
        for side, terms in enumerate((part, whole)):
            for term in terms:
                structure = parameters.structures[term]
                chosen = np.diag(np.arange(structure.size) == min(component, structure.size - 1)) * 1.0
                variances[side] += np.vdot(structure.matrix.dense, chosen)
                slopes[side, parameters.spans[term]] = structure.matrix.slopes(chosen)
        if not variances[1]:
            return np.nan, np.nan
        share = float(variances[0] / variances[1])
        return share, float(
            np.linalg.norm((slopes[0] - share * slopes[1]) @ self.uncertainty.root) / variances[1]
        )

    @property
    def residuals(self) -> Floats:
        """y less the fixed and the predicted random effects."""
        solution, plan = self.optimum.point.solution, self.likelihood.residuals
        return plan.times(plan.covariances(solution.parameters), solution.weighted) * self.likelihood.scale

    def effects(self, term: int) -> Floats:
        """Return a random term's BLUPs, by component and level."""
        size = self.model.random[term].structure.size
        return np.array([self.values(random_effects(self.model, term, row)) for row in np.eye(size)])

    def values(self, functions: Functions) -> Floats:
        functions = self._without_zeros(functions)
        values = self.optimum.point.solution.values(functions) * self.likelihood.scale
        if FIXED in functions.parts:
            values += functions.parts[FIXED].times(self._least_squares, functions.count)
        return values

    def error_variances(self, functions: Functions) -> Floats:
        """Each function should involve few effects. Pass what many of them share to `predict` instead."""
        variances = self.optimum.point.solution.error_variances(self._without_zeros(functions))
        return np.maximum(variances, 0) * self._variance_unit

    def error_covariances(self, functions: Functions, few: Functions) -> Floats:
        """Return the (functions, few) covariances of the prediction errors. Each of `few` costs a solve."""
        left = self._without_zeros(functions)
        right = left if few is functions else self._without_zeros(few)
        return self.optimum.point.solution.error_covariances(left, right) * self._variance_unit

    def predict(
        self, functions: Functions, shared: Functions | None = None, loadings: Floats | None = None
    ) -> Prediction:
        """Predict functions + loadings @ shared, where `shared` are a few functions, such as cohorts' means.

        `loadings` is (functions, shared), and by default all ones.
        """
        values, pev = self.values(functions), self.error_variances(functions)
        if shared is None:
            return Prediction(values, pev)
        loadings = np.ones((functions.count, shared.count)) if loadings is None else loadings
        cross = 2 * self.error_covariances(functions, shared) + loadings @ self.error_covariances(
            shared, shared
        )
        return Prediction(
            values + loadings @ self.values(shared), (pev + np.vecdot(loadings, cross)).clip(min=0)
        )

    def mean_difference_variance(self, functions: Functions, pev: Floats) -> float:
        """Return the mean error variance of a difference of two functions, given their `error_variances`."""
        if (count := functions.count) < 2:
            return np.nan
        total = self.error_variances(functions.combined(np.ones((1, count))))[0]
        return float(2 * (pev.sum() - total / count) / (count - 1))

    @cached_property
    def _least_squares(self) -> Floats:
        return self.model.design.coefficients(self.model.y)

    @property
    def _variance_unit(self) -> float:
        return self.optimum.point.factor * self.likelihood.scale**2

    def _without_zeros(self, functions: Functions) -> Functions:
        """Drop effects whose variance is zero, so that their predictions are exactly zero."""
        parts = dict(functions.parts)
        for term, entries in functions.parts.items():
            if term != FIXED and not (is_kept := self.parameters.structures[term].matrix.variances > 0).all():
                parts[term] = entries.where(is_kept[entries.columns // self.model.random[term].kernel.size])
        return Functions(functions.count, parts)
