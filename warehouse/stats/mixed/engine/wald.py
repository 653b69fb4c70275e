"""Wald tests of fixed effects, with denominator degrees of freedom by Satterthwaite's method."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.general.p_values import f_tail
from warehouse.stats.linalg.sparse_fronts import inverse_factor
from warehouse.stats.mixed.design import FixedDesign
from warehouse.stats.mixed.engine.fit import Fit
from warehouse.stats.mixed.engine.functions import Functions, fixed_effects
from warehouse.stats.mixed.engine.variates import dot, stacked, working_variates

# A term's degrees of freedom are combined from evenly spaced contrasts, each of which costs a solve.
MIN_CONTRASTS, MAX_CONTRASTS = 5, 30
_RECORDS_OF_ALL_CONTRASTS = 100_000


@dataclass(frozen=True)
class WaldTest:
    """A term that earlier ones absorb has no degrees of freedom, and NaN for the rest."""

    f_value: float
    df: int
    denominator_df: float

    @property
    def p_value(self) -> float:
        return f_tail(self.f_value, self.df, self.denominator_df)


def sequential_tests(fit: Fit) -> list[WaldTest]:
    """Test each term of a `FixedDesign` after those before it, as ASReml's incremental tests do."""
    design = fit.model.design
    if not isinstance(design, FixedDesign):
        raise ValueError("Sequential tests need a design that keeps its terms in order.")
    effects = fixed_effects(np.eye(design.rank))
    covariance = fit.error_covariances(effects, effects)
    # With covariance = UU' for an upper triangular U, row i of U⁻¹ ignores the later columns' adjustment.
    contrasts = inverse_factor(covariance[::-1, ::-1])[::-1, ::-1]
    counts = [int((~dropped).sum()) for dropped in design.dropped]
    parts = np.split(contrasts, np.cumsum(counts)[:-1]) if counts else []
    return [_test(fit, part) for part in parts]


def wald_test(fit: Fit, contrasts: Floats) -> WaldTest:
    """Test that independent functions of the fixed effects, given as rows on the basis, are all zero."""
    functions = fixed_effects(contrasts)
    values, vectors = np.linalg.eigh(fit.error_covariances(functions, functions))
    return _test(fit, (vectors / np.sqrt(values)).T @ contrasts)


def _test(fit: Fit, contrasts: Floats) -> WaldTest:
    """Test uncorrelated contrasts of variance 1, with degrees of freedom as in Fai and Cornelius (1996)."""
    count = len(contrasts)
    if not count:
        return WaldTest(np.nan, 0, np.nan)
    effects = fit.values(fixed_effects(np.eye(contrasts.shape[1])))
    f_value = float(np.square(contrasts @ effects).mean())
    n_chosen = int(np.clip(_RECORDS_OF_ALL_CONTRASTS // len(fit.model.y), MIN_CONTRASTS, MAX_CONTRASTS))
    chosen = np.unique(np.linspace(0, count - 1, n_chosen).astype(int))
    each = contrast_degrees_of_freedom(fit, contrasts[chosen])
    if (each <= 2).any():
        return WaldTest(f_value, count, float(each[0]) if np.ptp(each) < 1e-6 else 2.0)
    return WaldTest(f_value, count, float(2 + 1 / np.mean(1 / (each - 2))))


def covariance_changes(fit: Fit, functions: Functions) -> Floats:
    """Return the change in the functions' covariances per standard error of each uncorrelated parameter.

    The squares of the changes add up to the sampling variance of any linear function of that matrix.
    """
    likelihood, point = fit.likelihood, fit.optimum.point
    weights, slopes = point.solution.record_weights(functions), []
    if point.parameters.is_variance.all() and all(part.size == 1 for part in point.parameters.structures):
        # Each variance has one matrix, so all functions can be taken at once.
        for term in likelihood.model.random:
            scores = term.incidence[0].sums(weights)
            slopes.append(term.kernel.times(scores) @ scores.T)
        if point.parameters.residual:
            relative = likelihood.model.residual.relative
            slopes.append(weights @ (weights if relative is None else weights * relative).T)
        by_variance = np.reshape(slopes, (len(slopes), len(weights), len(weights)))
        return np.tensordot(fit.uncertainty.root.T, by_variance, 1) * likelihood.scale**2
    for row in weights:
        variates = working_variates(likelihood.model, likelihood.residuals, point.parameters, row)
        slopes.append(fit.uncertainty.root.T @ (stacked(variates, len(row)) @ weights.T))
    return np.stack(slopes, axis=1) * likelihood.scale**2


def contrast_degrees_of_freedom(fit: Fit, contrasts: Floats) -> Floats:
    """Return 2v² / var(v) for the variance v of each contrast. With weights w on y, dv = w' dV w."""
    likelihood, point = fit.likelihood, fit.optimum.point
    functions, root = fixed_effects(contrasts), fit.uncertainty.root
    variances = fit.error_variances(functions) / likelihood.scale**2
    slopes = [
        dot(working_variates(likelihood.model, likelihood.residuals, point.parameters, weights), weights)
        for weights in point.solution.record_weights(functions)
    ]
    spread = np.square(np.array(slopes) @ root).sum(axis=1)
    return np.asarray(2 * variances**2 / np.maximum(spread, 2e-9 * variances**2))
