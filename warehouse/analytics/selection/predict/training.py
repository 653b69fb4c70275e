"""What the models of `predict` have in common: each is trained on records, and predicts accessions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, group_codes
from warehouse.analytics.shared.common import check_varies
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note
from warehouse.stats.mixed.gblup import indicators

MIN_TRAINING = 10


@dataclass(frozen=True)
class Estimates(ABC):
    """A genetic value for each accession of a predictor."""

    base_shares: Floats  # each accession's weight in the mean that the values are deviations from

    @property
    @abstractmethod
    def effects(self) -> Floats:
        """The values about the model's own base, such as the founders' mean."""

    @abstractmethod
    def _variances(self) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def effects_from(self, values: Floats, precisions: Floats) -> Floats:
        """Return the effects that each row of other training values would give, at the same variances.

        The values are centred in each group. `precisions` are their inverse residual variances.
        """

    @cached_property
    def variances(self) -> tuple[Floats, Floats]:
        """The PEVs of `values`, and the variances that the true values have without records."""
        return self._variances()

    @property
    def base(self) -> float:
        return float(self.effects @ self.base_shares)

    @property
    def values(self) -> Floats:
        return self.effects - self.base

    def table(self, added_pev: Floats | float = 0.0) -> pl.DataFrame:
        pev, prior = self.variances
        pev = np.minimum(pev + added_pev, prior)
        reliability = np.divide(prior - pev, prior, out=np.zeros(len(pev)), where=prior > 0)
        return pl.DataFrame({"gebv": self.values, "pev": pev, "reliability": reliability, "prior": prior})


@dataclass(frozen=True)
class PlotFit:
    formula: str
    residual: str
    seen: pl.Series  # the accessions with plots of any of its traits
    other_variance: float  # of a plot, without that of the breeding values
    tables: Callable[[], dict[str, pl.DataFrame]]


@dataclass(frozen=True, kw_only=True)
class Trained:
    """What a fold of cross-validation does not need is a function, and so costs nothing there."""

    rows: pl.DataFrame  # the columns of `Values.rows`, place and weight
    is_weighted: bool
    genetic_variance: float
    residual_variance: float  # at a weight of 1
    common_variance: float = 0.0  # the part of it that is not a known error
    dominance_variance: float | None = None
    gebv: Estimates
    total: Estimates | None = None  # with dominance
    mean: Callable[[], float]  # the value in trait units at a gebv of zero
    coefficients: Callable[[], Floats]  # what the predictor finds marker effects from
    plot_fit: PlotFit | None = None  # if the plots were fitted, and not the values of `rows`

    @property
    def seen(self) -> pl.Series:
        """The accessions whose records were fitted."""
        return self.plot_fit.seen if self.plot_fit else self.rows["accession"]

    @property
    def precisions(self) -> Floats:
        """The inverse residual variances of `rows`."""
        return np.asarray(self.rows["weight"].to_numpy() / self.residual_variance)

    def centred(self, values: Floats) -> Floats:
        """Subtract the weighted means of the groups of trials from each row of values."""
        members = indicators(group_codes(self.rows), len(self.rows))
        weighted = members * self.rows["weight"].to_numpy()
        return np.asarray(values - values @ weighted.T / weighted.sum(axis=1) @ members)

    def predicted_from(self, estimates: Estimates, values: Floats) -> Floats:
        """Return what `estimates.values` would be, if `rows` had the values of each row of this matrix."""
        effects = estimates.effects_from(self.centred(values), self.precisions)
        return np.asarray(effects - (effects @ estimates.base_shares)[:, None])


@dataclass(frozen=True)
class Predictor(ABC):
    accessions: pl.DataFrame  # those to predict: `accession`, and `place`, which counts from 0
    panel: Panel | None
    marker_weight: float  # the markers' share in the relationships of genotyped accessions

    def placed(self, values: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of these accessions, with their `place`."""
        return values.join(self.accessions, "accession").sort("accession")

    def training_rows(self, phenotypes: Phenotypes, left_out: LeftOut | None) -> pl.DataFrame:
        rows = self.placed(phenotypes.without(left_out) if left_out else phenotypes.rows)
        check_trainable(phenotypes.trait, rows)
        return rows

    @abstractmethod
    def train(
        self,
        phenotypes: Phenotypes,
        notes: list[Note],
        left_out: LeftOut | None = None,
        whole: tuple[float, float] | None = None,
    ) -> Trained:
        """Fit the model without the records that a fold leaves out.

        `whole` has the genetic and the common variance of all the records, which a large model may keep.
        """

    @abstractmethod
    def marker_effects(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return the SNPs' mean dosages and (SNPs, traits) effects, from a column for each trait."""

    @abstractmethod
    def kinship_times(self, places: Indices, vectors: Floats) -> Floats:
        """Multiply each row by the additive relationships among the accessions at these places."""


def with_places(names: list[str]) -> pl.DataFrame:
    return pl.DataFrame({"accession": names, "place": np.arange(len(names))})


def overall_mean(rows: pl.DataFrame, group_means: Floats) -> float:
    """Average the means of the groups of trials by their sizes, in trait units."""
    return float((group_means[group_codes(rows)] + rows["offset"].to_numpy()).mean())


def check_trainable(trait: str, rows: pl.DataFrame) -> None:
    # Each further group of trials uses one degree of freedom for its mean.
    if (n := len(rows) - max(rows["trial_group"].n_unique() - 1, 0)) < MIN_TRAINING:
        problem = (
            f"Training needs {MIN_TRAINING} accessions with {trait} and genotypes or a pedigree, not {n}."
        )
        raise DataError(problem, fix="Load more, or check that their names match.")
    check_varies(trait, rows["value"], "accessions in training")
    if rows.n_unique(["trial_group", "value"]) == rows["trial_group"].n_unique():
        raise DataError(
            f"{trait} is constant within each group of trials.", fix="Choose a trait that varies."
        )
