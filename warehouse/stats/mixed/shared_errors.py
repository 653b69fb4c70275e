"""The errors of predictions that a fit with independent errors does not see.

The predictions are a linear function Ly of the values. If the errors of the values have the covariance R + S,
where the fit assumed the diagonal R, the PEVs rise by the diagonal of LSL'. A response to a site or a year is
inherited like any other trait, so relatives that were grown together share it. Whole cohorts share the errors
of the trials that compare them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries

Linear = Callable[[Floats], Floats]  # a linear function, applied to each row of a matrix

MAX_EXACT_CELLS = 500_000  # values times predictions
N_SAMPLED = 160  # values, whose rows of S stand for all in a larger fit


@dataclass(frozen=True)
class SharedErrors:
    """S = (EE') ∘ K + CC' off the diagonal, with K centred on the values' accessions."""

    exposures: Floats  # E, (values, environments): an environment's share in a value, times the SD of G×E
    kinship_times: Linear  # by K among the values
    cohorts: Floats  # C, (values, sources): the effect of one standard error of each independent source

    def rows(self, chosen: Indices) -> Floats:
        """Return these rows of S."""
        related = self.kinship_times(_units(chosen, len(self.exposures)) - 1 / len(self.exposures))
        rows = self.exposures[chosen] @ self.exposures.T * (related - related.mean(axis=1, keepdims=True))
        rows += self.cohorts[chosen] @ self.cohorts.T
        rows[np.arange(len(chosen)), chosen] = 0
        return np.asarray(rows)

    def added_pev(self, predict: Linear, pev: Floats, reliability: Floats) -> Floats:
        """Return the diagonal of LSL', where `predict` multiplies by L.

        A large fit gets only its total, from a sample of the values. That is divided in proportion to
        PEV × reliability, which is the part of a PEV that comes from the errors of the values.
        """
        n_values = len(self.cohorts)
        chosen = evenly_spread(n_values, n_values if n_values * len(pev) <= MAX_EXACT_CELLS else N_SAMPLED)
        added = np.einsum("ij,ij->j", predict(_units(chosen, n_values)), predict(self.rows(chosen)))
        if len(chosen) < n_values and (shares := pev * reliability).any():
            added = shares / shares.sum() * added.sum() * n_values / len(chosen)
        return np.asarray(added.clip(min=0))

    def covariance_in_fold(self, predict: Linear, trained: Indices, tested: Indices, n_sampled: int) -> float:
        """Return the covariance that shared errors cause between a fold's values and their predictions.

        `predict` takes the values `trained`, and gives the predictions of `tested`. Cross-validation is
        about the environments that were tested, so a response to their average is no error here. Nor are the
        cohorts' means: they were shrunk, and the error of such an estimate is not correlated with it.
        """
        unequal = SharedErrors(
            self.exposures - self.exposures.mean(axis=0), self.kinship_times, self.cohorts[:, :0]
        )
        chosen = evenly_spread(len(tested), n_sampled)
        predicted = predict(unequal.rows(tested[chosen])[:, trained])
        return float((predicted[np.arange(len(chosen)), chosen] - predicted.mean(axis=1)).mean())


def evenly_spread(size: int, count: int) -> Indices:
    """Return up to `count` of the numbers below `size`. The golden ratio avoids any period in their order."""
    return np.sort(np.argsort(np.arange(size) * (5**0.5 - 1) / 2 % 1)[:count])


def _units(chosen: Indices, size: int) -> Floats:
    return Entries(np.arange(len(chosen)), chosen, np.ones(len(chosen))).dense(len(chosen), size)
