"""Allows for ancestors that were selected on records which are not loaded.

Relationships take such a parent for an average member of its family, and so miss the gain of its generation.
The values are therefore also regressed on how much of that selection each accession inherits.
"""

from dataclasses import dataclass, replace

import numpy as np

from warehouse.analytics.selection.predict.training import Estimates, Trained
from warehouse.genetics.arrays import Floats

# The records measure only the latest of those choices. The earlier ones may differ by half a genetic SD.
UNMEASURED_SHARE = 0.25


@dataclass(frozen=True)
class WithSelection(Estimates):
    fitted: Estimates
    missed: Floats  # the inherited selection, less the part of it that the relationships predict
    differential: float  # by how much a selected parent beat its sibs
    differential_variance: float

    @property
    def effects(self) -> Floats:
        return self.fitted.effects + self.differential * self.missed

    def effects_from(self, values: Floats, precisions: Floats) -> Floats:
        return self.fitted.effects_from(values, precisions)

    def _variances(self) -> tuple[Floats, Floats]:
        pev, prior = self.fitted.variances
        added = self.differential_variance * (self.missed - self.missed @ self.base_shares) ** 2
        return pev + added, prior + added


def with_unseen_selection(trained: Trained, inherited: Floats) -> Trained:
    """`inherited` is each accession's gain at a differential of 1, which has the prior variance σ²g."""
    if not (np.ptp(inherited) and trained.genetic_variance and trained.residual_variance):
        return trained
    places, precisions = trained.rows["place"].to_numpy(), trained.precisions
    covariate = trained.centred(inherited[None, places])

    def missed_by(estimates: Estimates) -> Floats:
        return np.asarray(inherited - estimates.effects_from(covariate, precisions)[0])

    missed = missed_by(trained.total or trained.gebv)
    residuals = trained.centred(missed[None, places])[0]
    variance = 1 / (1 / trained.genetic_variance + max(float(precisions * residuals @ covariate[0]), 0.0))
    differential = variance * float(precisions * residuals @ trained.rows["value"].to_numpy())
    variance += UNMEASURED_SHARE * trained.genetic_variance
    # The groups' means give up what the accessions in training gain.
    taken = (missed[places] - residuals).mean()
    mean = differential * float(missed @ trained.gebv.base_shares - taken)

    def adjusted(estimates: Estimates, missed: Floats) -> WithSelection:
        return WithSelection(estimates.base_shares, estimates, missed, differential, variance)

    return replace(
        trained,
        gebv=adjusted(trained.gebv, missed_by(trained.gebv) if trained.total else missed),
        total=trained.total and adjusted(trained.total, missed),
        mean=lambda: trained.mean() + mean,
    )
