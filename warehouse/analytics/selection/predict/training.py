"""What the models of `predict` have in common: each is trained on records, and predicts accessions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import polars as pl

from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, group_codes
from warehouse.analytics.shared.common import check_varies
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note

MIN_TRAINING = 10


@dataclass(frozen=True)
class Trained(ABC):
    rows: pl.DataFrame  # the columns of `Values.rows`, place and weight
    is_weighted: bool
    genetic_variance: float
    residual_variance: float  # at a weight of 1

    @property
    def places(self) -> Indices:
        return self.rows["place"].to_numpy()

    @property
    def seen(self) -> pl.Series:
        """The accessions whose records were fitted."""
        return self.rows["accession"]

    @property
    def other_variance(self) -> float:
        """The variance of a record that is not that of breeding values."""
        return self.residual_variance

    @property
    def model(self) -> tuple[str | None, str | None]:
        """The formula and the residual, if the plots were fitted."""
        return None, None

    @property
    @abstractmethod
    def mean(self) -> float:
        """The value in trait units at a gebv of zero."""

    @abstractmethod
    def gebv(self, places: Indices) -> Floats: ...

    @abstractmethod
    def predictions(self) -> tuple[Floats, Floats, Floats]:
        """Return every accession's gebv, its PEV, and the variance that it would have without records."""


@dataclass(frozen=True)
class Predictor(ABC):
    accessions: pl.DataFrame  # those to predict: `accession`, and `place`, which counts from 0

    def placed(self, values: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of these accessions, with their `place`."""
        return values.join(self.accessions, "accession").sort("accession")

    def training_rows(self, phenotypes: Phenotypes, left_out: LeftOut | None) -> pl.DataFrame:
        rows = self.placed(phenotypes.without(left_out) if left_out else phenotypes.rows)
        check_trainable(phenotypes.trait, rows)
        return rows

    @abstractmethod
    def train(self, phenotypes: Phenotypes, notes: list[Note], left_out: LeftOut | None = None) -> Trained:
        """Estimate the variances and effects, without the records that a fold leaves out."""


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
