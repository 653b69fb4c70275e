"""Fits accessions' values with pedigree or single-step relationships, by the REML engine."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.training import Predictor, Trained, group_codes, within_groups
from warehouse.analytics.shared.relationships import Related
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.relationships import Relationship
from warehouse.stats.mixed.engine.errors import NotIdentifiableError
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.functions import Functions, fixed_effects, random_effects
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual
from warehouse.stats.mixed.gblup import NEAR_ZERO


@dataclass(frozen=True)
class Relatives(Predictor):
    """`accessions` are the first levels of the relationship. Their other ancestors follow."""

    related: Related

    def train(self, trait: str, rows: pl.DataFrame, *, weighted: bool) -> "TrainedOnRelatives":
        errors = rows["error_variance"].to_numpy()
        is_weighted = weighted and bool((errors > 0).all())
        if not is_weighted:  # a residual variance of zero would make every reliability 1
            errors = np.full(len(rows), NEAR_ZERO * rows.select(within_groups("value").var()).item())
        design = FixedDesign([Fixed(group_codes(rows))])
        term = RandomTerm(rows["place"].to_numpy(), relationship=self.related.relationship, name="accession")
        residual = Residual(known=errors if weighted else None)
        try:
            fit = fit_model(Model(rows["value"].to_numpy(), design, [term], residual))
        except NotIdentifiableError:
            raise DataError(
                f"The accessions with {trait} are all equally related, so their breeding values cannot be "
                "told from their errors.",
                fix="Load their parents or genotypes, or use `warehouse run blup`.",
            ) from None
        variances = fit.covariance(1).item() + errors * weighted
        weights = (variances.mean() / variances).round(9) if is_weighted else np.ones(len(rows))
        rows = rows.with_columns(weight=weights)
        base = random_effects(fit.model, 0, levels=self.places).combined(
            np.full((1, self.size), 1 / self.size)
        )
        means = fit.values(fixed_effects(design.on_basis(np.eye(design.rank))[0])) + fit.values(base)
        genetic = fit.covariance(0).item()
        return TrainedOnRelatives(rows, is_weighted, means, genetic, float(variances.mean()), self, fit, base)


@dataclass(frozen=True)
class TrainedOnRelatives(Trained):
    """Values are deviations from the mean of the predicted accessions, as they are with markers.

    The founders' mean would be a poorer base: its error adds to every PEV, and changes no comparison.
    """

    relatives: Relatives
    fit: Fit
    base: Functions  # that mean

    def gebv(self, places: Indices) -> Floats:
        return self.fit.values(random_effects(self.fit.model, 0, levels=places)) - self.fit.values(self.base)

    def predictions(self) -> tuple[Floats, Floats, Floats]:
        size = self.relatives.size
        effects = random_effects(self.fit.model, 0, levels=self.relatives.places)
        found = self.fit.predict(effects, self.base, np.full((size, 1), -1.0))
        prior = self.genetic_variance * centred_diagonal(self.relatives.related.relationship, size)
        return found.values, np.minimum(found.pev, prior), prior


def centred_diagonal(relationship: Relationship, size: int) -> Floats:
    """Return the variance of each of the first levels about their mean."""
    with_mean = relationship.times((np.arange(relationship.size) < size)[None] / size)[0, :size]
    return np.asarray(relationship.diagonal[:size] - 2 * with_mean + with_mean.mean()).clip(min=0)
