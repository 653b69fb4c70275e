"""Fits accessions' values with pedigree or single-step relationships, by the REML engine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, group_codes, within_groups
from warehouse.analytics.selection.predict.training import Predictor, Trained, overall_mean
from warehouse.analytics.shared.relationships import Related
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.relationships import Relationship
from warehouse.stats.mixed.engine.errors import NotIdentifiableError
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.functions import Functions, fixed_effects, random_effects
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual
from warehouse.stats.mixed.gblup import NEAR_ZERO


@dataclass(frozen=True)
class Deviations:
    """Breeding values as deviations from their mean, as they are with markers.

    The founders' mean would be a poorer base: its error adds to every PEV, and changes no comparison.
    """

    fit: Fit
    functions: Functions

    @cached_property
    def mean(self) -> float:
        return float(self.fit.values(self.functions).mean())

    @cached_property
    def values(self) -> Floats:
        return self.fit.values(self.functions) - self.mean

    @property
    def pev(self) -> Floats:
        size = self.functions.count
        mean = self.functions.combined(np.full((1, size), 1 / size))
        return self.fit.predict(self.functions, mean, np.full((size, 1), -1.0)).pev


def centred_diagonal(relationship: Relationship, size: int) -> Floats:
    """Return the variance of each of the first levels about their mean."""
    with_mean = relationship.times((np.arange(relationship.size) < size)[None] / size)[0, :size]
    return np.asarray(relationship.diagonal[:size] - 2 * with_mean + with_mean.mean()).clip(min=0)


@dataclass(frozen=True)
class Relatives(Predictor):
    """`accessions` are the first levels of the relationship. Their other ancestors follow."""

    related: Related

    def train(
        self, phenotypes: Phenotypes, notes: list[Note], left_out: LeftOut | None = None
    ) -> "TrainedOnRelatives":
        rows, weighted = self.training_rows(phenotypes, left_out), phenotypes.weighted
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
                f"The accessions with {phenotypes.trait} are all equally related, so their breeding values "
                "cannot be told from their errors.",
                fix="Load their parents or genotypes, or use `warehouse run blup`.",
            ) from None
        variances = fit.covariance(1).item() + errors * weighted
        weights = (variances.mean() / variances).round(9) if is_weighted else np.ones(len(rows))
        return TrainedOnRelatives(
            rows=rows.with_columns(weight=weights),
            is_weighted=is_weighted,
            genetic_variance=fit.covariance(0).item(),
            residual_variance=float(variances.mean()),
            group_means=fit.values(fixed_effects(design.on_basis(np.eye(design.rank))[0])),
            deviations=Deviations(fit, random_effects(fit.model, 0, levels=np.arange(len(self.accessions)))),
        )


@dataclass(frozen=True)
class TrainedOnRelatives(Trained):
    group_means: Floats  # at the founders' mean
    deviations: Deviations

    @property
    def mean(self) -> float:
        return overall_mean(self.rows, self.group_means) + self.deviations.mean

    def gebv(self, places: Indices) -> Floats:
        return self.deviations.values[places]

    def predictions(self) -> tuple[Floats, Floats, Floats]:
        values, relationship = self.deviations.values, self.deviations.fit.model.random[0].kernel
        prior = self.genetic_variance * centred_diagonal(relationship, len(values))
        return values, np.minimum(self.deviations.pev, prior), prior
