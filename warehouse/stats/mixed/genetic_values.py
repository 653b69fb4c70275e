"""Predicts an accession's random effect plus other effects of its model, with the exact error of the sum.

The other effects are a few linear functions of the unknowns, such as a cohort's mean or the average trial.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.reml import RemlFit

MIN_RELIABILITY = 1e-8  # anything lower is zero but for rounding


@dataclass(frozen=True)
class JointPrediction:
    """The accessions' effects, k shared effects, and the covariances of their prediction errors."""

    variance: float  # of the accessions' effects
    effects: Floats
    pev: Floats
    shared: Floats
    shared_covariance: Floats  # (k, k)
    cross_covariance: Floats  # (accessions, k)

    def sums(self, loadings: Floats) -> tuple[Floats, Floats]:
        """Return effects + loadings @ shared, and its PEVs. `loadings` is (accessions, k)."""
        added = np.vecdot(loadings, 2 * self.cross_covariance + loadings @ self.shared_covariance)
        return self.effects + loadings @ self.shared, (self.pev + added).clip(min=0)


@dataclass(frozen=True)
class GeneticValues:
    """Arrays by accession. The last two are NaN where the reliability is zero."""

    blup: Floats
    pev: Floats
    reliability: Floats
    deregressed: Floats
    error_variance: Floats


def joint_prediction(fit: RemlFit, term: int, fixed: Floats, random: Mapping[int, Floats]) -> JointPrediction:
    """Predict the random term `term` together with k linear functions of the other effects.

    `fixed` has their (k, columns) coefficients on the kept columns of `fit.design`, and `random` has their
    (k, levels) coefficients on any of the other random terms.
    """
    best = fit.optimum
    solution, rank = best.solution, fit.design.rank
    starts = np.cumsum([rank, *map(len, fit.effects)])
    places = np.concatenate([np.arange(rank), *(np.arange(starts[i], starts[i + 1]) for i in random)])
    functions = np.hstack([fixed, *random.values()])
    cross, covariance = np.zeros((len(fit.pev[term]), len(fixed))), np.zeros((len(fixed),) * 2)
    for index, function in enumerate(functions):
        right_side = np.zeros(len(solution.unknowns))
        right_side[places] = function
        column = solution.factor.solve(right_side) * fit.variances[-1]
        cross[:, index] = column[starts[term] : starts[term + 1]]
        covariance[:, index] = functions @ column[places]
    shared = functions @ solution.unknowns[places] * best.scale + fixed @ fit.least_squares
    variance = float(fit.variances[term])
    return JointPrediction(variance, fit.effects[term], fit.pev[term], shared, covariance, cross)


def genetic_values(joint: JointPrediction, loadings: Floats) -> GeneticValues:
    """Add each accession's group mean m = loadings @ shared to its effect u, and deregress the sum.

    Only u was shrunk, so the deregressed value is m + u / r. The reliability r is that of u when the group
    means are known, which measures the accession's own plots: an only check has u = 0, but a high r.
    A prediction error is uncorrelated with u, so the variance of the deregressed value's error is
    PEV + var(u) (1/r − 1)². Without groups that is the usual PEV / r.
    """
    blup, pev = joint.sums(loadings)
    is_used = loadings.any(axis=0)
    cross, covariance = joint.cross_covariance[:, is_used], joint.shared_covariance[np.ix_(is_used, is_used)]
    explained = np.vecdot(cross @ np.linalg.pinv(covariance, rtol=1e-12, hermitian=True), cross)
    reliability = 1 - (joint.pev - explained) / joint.variance if joint.variance else np.zeros(len(blup))
    reliability[reliability < MIN_RELIABILITY] = 0
    stretch = 1 / np.where(reliability > 0, reliability, np.nan) - 1
    error = pev + (joint.variance - joint.pev).clip(min=0) * stretch**2
    return GeneticValues(blup, pev, reliability, blup + joint.effects * stretch, error)
