"""Predicts an accession's random effect plus other effects of its model, with the exact error of the sum.

The other effects are a few linear functions of the unknowns, such as a cohort's mean or the average trial.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices
from warehouse.stats.linalg.entries import Entries
from warehouse.stats.mixed.engine.fit import Fit
from warehouse.stats.mixed.engine.functions import Functions, fixed_effects, random_effects, stacked_functions
from warehouse.stats.mixed.reml import RemlFit

MIN_RELIABILITY = 1e-8  # anything lower is zero but for rounding
MIN_SOURCE_SHARE = 0.01  # of the error variance of the shared effects


@dataclass(frozen=True)
class JointPrediction:
    """The accessions' effects, k shared effects, and the covariances of their prediction errors."""

    variance: float | Floats  # of the accessions' effects, or of each
    effects: Floats
    pev: Floats
    shared: Floats
    shared_covariance: Floats  # (k, k)
    cross_covariance: Floats  # (accessions, k)
    effect_covariances: Callable[[Indices], Floats]  # of all the accessions' effects with those of a few

    def sums(self, loadings: Floats) -> tuple[Floats, Floats]:
        """Return effects + loadings @ shared, and its PEVs. `loadings` is (accessions, k)."""
        added = np.vecdot(loadings, 2 * self.cross_covariance + loadings @ self.shared_covariance)
        return self.effects + loadings @ self.shared, (self.pev + added).clip(min=0)

    def with_unknown_effect(self, variance: float) -> "JointPrediction":
        """Add a shared effect, about which the data say nothing."""
        covariance = np.pad(self.shared_covariance, (0, 1))
        covariance[-1, -1] = variance
        cross = np.pad(self.cross_covariance, ((0, 0), (0, 1)))
        return replace(
            self, shared=np.append(self.shared, 0), shared_covariance=covariance, cross_covariance=cross
        )

    def with_belief(self, index: int, mean: float, variance: float) -> "JointPrediction":
        """Give a fixed shared effect the mean and variance that a prior leads to. The others follow it."""
        own = self.shared_covariance[index, index]
        of_effects, of_shared = self.cross_covariance[:, index] / own, self.shared_covariance[index] / own
        shift, change = mean - self.shared[index], variance - own
        return JointPrediction(
            self.variance,
            self.effects + shift * of_effects,
            self.pev + change * of_effects**2,
            self.shared + shift * of_shared,
            self.shared_covariance + change * np.outer(of_shared, of_shared),
            self.cross_covariance + change * np.outer(of_effects, of_shared),
            lambda chosen: (
                self.effect_covariances(chosen) + change * np.outer(of_effects, of_effects[chosen])
            ),
        )

    def independent_errors(self, loadings: Floats) -> Floats:
        """Return a (sources, accessions) matrix E, such that loadings @ shared has the error covariance E'E.

        The largest sources come first, and negligible ones are left out.
        """
        is_used = loadings.any(axis=0)
        basis, triangle = np.linalg.qr(loadings[:, is_used])
        covariance = triangle @ self.shared_covariance[np.ix_(is_used, is_used)] @ triangle.T
        variances, directions = np.linalg.eigh(covariance)
        is_kept = variances > MIN_SOURCE_SHARE * variances.sum()
        return np.asarray(basis @ directions[:, is_kept] * np.sqrt(variances[is_kept])).T[::-1]

    def sum_covariances(self, loadings: Floats, chosen: Indices) -> Floats:
        """Return the (accessions, chosen) covariances of the prediction errors of `sums`."""
        if not len(chosen):
            return np.zeros((len(loadings), 0))
        with_shared = self.cross_covariance + loadings @ self.shared_covariance
        added = with_shared @ loadings[chosen].T + loadings @ self.cross_covariance[chosen].T
        return np.asarray(self.effect_covariances(chosen) + added)


@dataclass(frozen=True)
class GeneticValues:
    """Arrays by accession. The last two are NaN where the reliability is zero."""

    blup: Floats
    cohort_mean: Floats
    pev: Floats
    reliability: Floats
    deregressed: Floats
    error_variance: Floats


def joint_prediction(fit: RemlFit, term: int, fixed: Floats, random: Mapping[int, Floats]) -> JointPrediction:
    """Predict the random term `term` together with k linear functions of the other effects.

    `fixed` has their (k, columns) coefficients on the kept columns of `fit.design`, and `random` has their
    (k, levels) coefficients on any of the other random terms.
    """
    shared = fixed_effects(fixed) + Functions(
        len(fixed), {index: Entries.of(rows) for index, rows in random.items()}
    )
    effects = random_effects(fit.fit.model, term)
    covariances = fit.fit.error_covariances(stacked_functions(effects, shared), shared)
    cross, covariance = np.split(covariances, [effects.count])
    return JointPrediction(
        float(fit.variances[term]),
        fit.fit.values(effects),
        fit.fit.error_variances(effects),
        fit.fit.values(shared),
        covariance,
        cross,
        partial(covariances_with, fit.fit, effects),
    )


def covariances_with(fit: Fit, functions: Functions, chosen: Indices) -> Floats:
    """Return the covariances of the prediction errors of all the functions with those of the chosen ones."""
    return fit.error_covariances(
        functions, functions.combined(1.0 * (chosen[:, None] == np.arange(functions.count)))
    )


def genetic_values(joint: JointPrediction, loadings: Floats) -> GeneticValues:
    """Add each accession's group mean m = loadings @ shared to its effect u, and deregress the sum.

    The reliability is that of u when the group means are known, which measures the accession's own plots: an
    only check has u = 0, but a high reliability. Only u was shrunk, so the deregressed value is m + u / r.
    This r takes the overall mean as known too; otherwise n accessions would overshoot by n / (n − 1).
    A prediction error is uncorrelated with u, so the variance of the deregressed value's error is
    PEV + var(u) (1/r − 1)².
    """
    blup, pev = joint.sums(loadings)
    reliability = _reliability(joint, np.asarray(loadings.any(axis=0)))
    shrinkage = _reliability(joint, np.ones(len(joint.shared), np.bool_))
    stretch = 1 / np.where(reliability > 0, np.maximum(shrinkage, reliability), np.nan) - 1
    error = pev + (joint.variance - joint.pev).clip(min=0) * stretch**2
    return GeneticValues(blup, blup - joint.effects, pev, reliability, blup + joint.effects * stretch, error)


def _reliability(joint: JointPrediction, is_known: Flags) -> Floats:
    """Return the reliabilities of the accessions' effects, if some of the shared effects were known."""
    cross, covariance = (
        joint.cross_covariance[:, is_known],
        joint.shared_covariance[np.ix_(is_known, is_known)],
    )
    explained = np.vecdot(cross @ np.linalg.pinv(covariance, rtol=1e-12, hermitian=True), cross)
    reliability = 1 - np.divide(
        joint.pev - explained, joint.variance, np.ones(len(cross)), where=joint.variance > 0
    )
    return np.where(reliability < MIN_RELIABILITY, 0.0, reliability)
