"""Fits y = Xb + Z₁u₁ + … + e, with independent random effects, and gives the results as plain arrays.

This is the simplest use of the REML engine, which also fits covariance structures and relationships.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Codes, Flags, Floats
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.errors import ExactFitError, NotIdentifiableError
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.functions import random_effects
from warehouse.stats.mixed.engine.likelihood import Point
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual, check_numbers
from warehouse.stats.mixed.engine.parameters import START_RATIO as START

__all__ = ["START", "ExactFitError", "Fixed", "NotIdentifiableError", "RemlFit", "checked", "fit_reml"]

SHARES = 0.9 / 1.5 ** np.arange(12)  # that `off_boundary` tries


@dataclass(frozen=True)
class RemlFit:
    """A converged fit. Lists have one item per random term, except `dropped`."""

    fit: Fit
    design: FixedDesign

    @cached_property
    def variances(self) -> Floats:
        """Per random term, then the residual; exactly 0.0 on the boundary."""
        return mean_variances(self.fit)

    @property
    def variance_se(self) -> Floats:
        """From the inverse average information; NaN for a variance at zero."""
        return variance_errors(self.fit)

    @property
    def ratios(self) -> Floats:
        return np.asarray(self.variances[:-1] / self.variances[-1])

    @property
    def criterion(self) -> float:
        return self.fit.criterion

    @property
    def dropped(self) -> list[Flags]:
        """Per fixed term and column, whether it is collinear with earlier columns."""
        return self.design.dropped

    @cached_property
    def effects(self) -> list[Floats]:
        return [self.fit.effects(term)[0] for term in self._terms]

    @cached_property
    def pev(self) -> list[Floats]:
        return [self.fit.error_variances(random_effects(self.fit.model, term)) for term in self._terms]

    @cached_property
    def mean_difference_pev(self) -> list[float]:
        """The mean variance of a difference of two BLUPs; NaN for one level."""
        return [
            self.fit.mean_difference_variance(random_effects(self.fit.model, term), self.pev[term])
            for term in self._terms
        ]

    @property
    def residuals(self) -> Floats:
        return self.fit.residuals

    @property
    def _terms(self) -> range:
        return range(len(self.fit.model.random))

    def rise_without(self, term: int) -> float:
        """Return how much the criterion rises without a random term, at the other terms' fitted ratios."""
        return self._point_with(term, 0.0).criterion - self.fit.optimum.point.criterion

    def away_from_zero(self, term: int) -> "RemlFit":
        """Solve again with a variance, which must not be zero, at the mode of the likelihood times itself.

        REML often puts an imprecise variance near zero, where every PEV is too small. This weak penalty
        (Chung et al. 2013) raises it by up to its standard error. The likelihood is taken to be normal.
        """
        relative_se = np.nan_to_num(self.variance_se[term] / self.variances[term])
        return self._at(self._point_with(term, 0.5 + np.hypot(0.5, relative_se)))

    def off_boundary(self, term: int, donor: int) -> "RemlFit":
        """Apply the same penalty to a variance at zero. It takes a share of the term that absorbed it."""
        parameters = self.fit.optimum.point.parameters
        whole = parameters.structures[donor]

        def point_at(share: float) -> Point:
            moved = parameters.with_structure(term, whole.scaled(share))
            return self.fit.likelihood.evaluate(moved.with_structure(donor, whole.scaled(1 - share)))

        return self._at(point_at(min(SHARES, key=lambda s: point_at(s).criterion - 2 * np.log(s))))

    def _at(self, point: Point) -> "RemlFit":
        return RemlFit(replace(self.fit, optimum=replace(self.fit.optimum, point=point)), self.design)

    def _point_with(self, term: int, factor: float) -> Point:
        parameters = self.fit.optimum.point.parameters
        scaled = parameters.structures[term].scaled(factor)
        return self.fit.likelihood.evaluate(parameters.with_structure(term, scaled))


def fit_reml(
    y: Floats,
    fixed: Sequence[Fixed],
    random: Sequence[Codes],
    errors: Floats | None = None,
    start: Floats | None = None,
) -> RemlFit:
    """Estimate the variances, BLUPs and PEVs of a mixed model.

    A random term gives each row's level, from 0, or −1 for a row that has none. `errors` are the rows'
    residual variances, if they are known; the fit's residual variance is then their mean. `start` has the
    ratios of the variances to the residual one at which the search begins.
    """
    y, fixed, terms = checked(y, fixed, random)
    design = FixedDesign(fixed)
    return RemlFit(fit_model(Model(y, design, terms, residual_of(errors)), start=start), design)


def fit_known_errors(y: Floats, errors: Floats, groups: Codes | None = None) -> RemlFit:
    """Fit a mean for each group, and an independent effect for each value beside its known error."""
    groups = np.zeros(len(y), np.int64) if groups is None else groups
    return fit_reml(y, [Fixed(groups)], [np.arange(len(y))], errors.clip(min=1e-10 * (y.var() or 1)))


def residual_of(errors: Floats | None) -> Residual:
    return Residual() if errors is None else Residual(None, known=errors)


def mean_variances(fit: Fit) -> Floats:
    """Return each random term's variance, averaged over its components, and then the residual's."""
    terms = [fit.covariance(term).diagonal().mean() for term in range(len(fit.model.random))]
    residuals, parameters = fit.likelihood.residuals, fit.optimum.point.parameters
    by_record = residuals.covariances(parameters)[residuals.first == residuals.second]
    return np.array([*terms, by_record.mean() * fit.likelihood.scale**2])


def variance_errors(fit: Fit) -> Floats:
    """Return the standard errors of `mean_variances`, for the terms that have one variance."""
    errors = np.full(len(fit.model.random) + 1, np.nan)
    for estimate in fit.estimates:
        if estimate.kind == "variance" and fit.parameters.structures[estimate.term].size == 1:
            errors[estimate.term] = estimate.se
    return errors


def checked(
    y: Floats, fixed: Sequence[Fixed], random: Sequence[Codes | RandomTerm]
) -> tuple[Floats, list[Fixed], list[RandomTerm]]:
    def numbers(values: Floats) -> Floats:
        values = np.ascontiguousarray(values, dtype=np.float64)
        check_numbers(values, len(y))
        return values

    def levels(codes: Codes, lowest: int) -> Codes:
        codes = np.asarray(codes)
        if codes.shape != (len(y),) or codes.dtype.kind not in "iu" or codes.min() < lowest:
            raise ValueError(f"Codes must be integers from {lowest}, one per row.")
        return codes.astype(np.int64)

    y = numbers(y)
    terms = [term if isinstance(term, RandomTerm) else RandomTerm(levels(term, -1)) for term in random]
    return (
        y,
        [Fixed(levels(t.codes, 0), None if t.values is None else numbers(t.values)) for t in fixed],
        terms,
    )
