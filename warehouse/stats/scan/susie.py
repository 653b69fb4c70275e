"""The sum of single effects (SuSiE; Wang et al. 2020), fitted by iterative Bayesian stepwise selection.

y is the sum of a few effects and of independent errors. Each effect belongs to exactly one group of columns,
which is unknown. A group is one column for an additive SNP, and several for a SNP that is fitted as a factor.
An effect's prior is normal, with a variance that maximizes its Bayes factor.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Floats, Indices

MAX_SWEEPS, TOLERANCE = 100, 1e-3  # of the evidence lower bound, as in susieR
MAX_PRIOR_STEPS, PRIOR_TOLERANCE = 25, 1e-4
NEGLIGIBLE = 1e-10  # a probability that need not enter the fitted values
MIN_RESIDUAL_SHARE = 1e-4  # of the variance of y


@dataclass(frozen=True)
class Problem:
    y: Floats
    x: Floats  # (columns, observations); the columns of a group are orthonormal
    group: Indices  # of each column
    log_prior: Floats  # of each group
    freedom: int  # the observations, less the covariates that were projected out
    variance: float | None = None  # of the errors, if it is known

    @cached_property
    def sizes(self) -> Floats:
        return np.bincount(self.group, minlength=len(self.log_prior)).astype(np.float64)


class Effect(NamedTuple):
    """The posterior of one effect."""

    probabilities: Floats  # of the groups
    log_factor: float  # the Bayes factor against no effect
    shrinkage: float  # of the least-squares estimate, from 0 to 1
    fitted: Floats  # its posterior mean at each observation
    spread: float  # its posterior variance, summed over the observations
    divergence: float  # Kullback-Leibler, from the prior


@dataclass(frozen=True)
class Fit:
    effects: list[Effect]  # only those that the data support
    variance: float
    bound: float  # the evidence lower bound, up to a constant

    def residuals(self, y: Floats) -> Floats:
        return y - sum((effect.fitted for effect in self.effects), np.zeros(len(y)))


def single_effect(problem: Problem, y: Floats, variance: float, start: float | None = None) -> Effect:
    """Fit one effect to `y`. The search for its prior variance begins at the shrinkage `start`."""
    scores, sizes = problem.x @ y, problem.sizes
    chi2 = np.bincount(problem.group, scores**2, len(sizes)) / variance

    def posterior(shrinkage: float) -> tuple[Floats, float]:
        logs = problem.log_prior + (shrinkage * chi2 + sizes * np.log1p(-shrinkage)) / 2
        odds = np.exp(logs - (highest := logs.max()))
        return odds / odds.sum(), float(highest + np.log(odds.sum()))

    def best_shrinkage(ratio: float) -> float:
        return min(1 - 1 / max(ratio, 1), 1 - 1e-12)

    shrinkage = start or best_shrinkage(chi2[np.isfinite(problem.log_prior)].max())
    for _ in range(MAX_PRIOR_STEPS):  # expectation-maximization, with the group as the missing data
        probabilities, previous = posterior(shrinkage)[0], shrinkage
        shrinkage = best_shrinkage(float(probabilities @ chi2 / (probabilities @ sizes)))
        if abs(shrinkage - previous) <= PRIOR_TOLERANCE * (1 - shrinkage):
            break
    probabilities, log_factor = posterior(shrinkage)
    means = shrinkage * probabilities[problem.group] * scores
    square = variance * shrinkage * float(probabilities @ (shrinkage * chi2 + sizes))
    rows = np.flatnonzero(probabilities[problem.group] > NEGLIGIBLE)
    fitted = means[rows] @ problem.x[rows] if len(rows) < len(means) / 4 else means @ problem.x
    divergence = (2 * float(means @ scores) - square) / (2 * variance) - log_factor
    return Effect(probabilities, log_factor, shrinkage, fitted, square - float(fitted @ fitted), divergence)


def susie(problem: Problem, max_effects: int, min_log_factor: float = 0, start: Fit | None = None) -> Fit:
    """Update each effect in turn, given the others. An effect under `min_log_factor` is set to zero."""
    total = float(problem.y @ problem.y) / problem.freedom
    fit = replace(start, bound=-np.inf) if start else Fit([], problem.variance or total, -np.inf)
    variance, rest = fit.variance, fit.residuals(problem.y)
    for _ in range(MAX_SWEEPS):
        effects = []
        for index in range(max_effects):
            old = fit.effects[index] if index < len(fit.effects) else None
            rest = rest + old.fitted if old else rest
            new = single_effect(problem, rest, variance, old.shrinkage if old else None)
            if new.shrinkage > 0 and new.log_factor > min_log_factor:
                effects.append(new)
                rest = rest - new.fitted
            elif old is None:
                break  # any further effect would see the same residuals
        squares = float(rest @ rest) + sum(effect.spread for effect in effects)
        bound = -(problem.freedom * np.log(variance) + squares / variance) / 2
        previous, fit = fit.bound, Fit(effects, variance, bound - sum(e.divergence for e in effects))
        if abs(fit.bound - previous) < TOLERANCE:
            break
        variance = problem.variance or max(squares / problem.freedom, MIN_RESIDUAL_SHARE * total)
    return fit
