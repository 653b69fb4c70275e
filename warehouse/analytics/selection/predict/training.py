"""Fits a model of relationships to some accessions' values, by their names. GBLUP is one such model."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from warehouse.analytics.shared.common import check_varies
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.linalg import marker_space
from warehouse.stats.mixed import gblup, marker_gblup
from warehouse.stats.mixed.gblup import Gblup, Records, Spectrum
from warehouse.stats.mixed.marker_gblup import MarkerGblup, Reduced
from warehouse.stats.population.vanraden import Relationships

MIN_TRAINING = 10


@dataclass(frozen=True)
class Trained(ABC):
    rows: pl.DataFrame  # the columns of `Values.rows`, place and weight
    is_weighted: bool
    means: Floats  # of the groups of trials, at a gebv of zero
    genetic_variance: float
    residual_variance: float  # at a weight of 1

    @property
    def places(self) -> Indices:
        return self.rows["place"].to_numpy()

    @property
    def mean(self) -> float:
        """The value in trait units at a gebv of zero, averaged over the groups of trials by their sizes."""
        return float((self.means[group_codes(self.rows)] + self.rows["offset"].to_numpy()).mean())

    @abstractmethod
    def gebv(self, places: Indices) -> Floats: ...

    @abstractmethod
    def predictions(self) -> tuple[Floats, Floats, Floats]:
        """Return every accession's gebv, its PEV, and the variance that it would have without records."""


@dataclass(frozen=True)
class Predictor(ABC):
    accessions: pl.DataFrame  # those to predict: `accession`, and `place`, which counts from 0

    @property
    def size(self) -> int:
        return len(self.accessions)

    @property
    def places(self) -> Indices:
        return self.accessions["place"].to_numpy()

    def placed(self, values: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of these accessions, with their `place`."""
        return values.join(self.accessions, "accession").sort("accession")

    @abstractmethod
    def train(self, trait: str, rows: pl.DataFrame, *, weighted: bool) -> Trained:
        """Give each group of trials its own mean. Unless `weighted`, fit plain REML, as rrBLUP does."""


@dataclass(frozen=True)
class Kinship(Predictor):
    """An accession's place is its row of the genomic matrix K. Those with any value come first."""

    matrix: Relationships
    n_recorded: int
    is_shared: bool = False  # whether enough traits use it to make a decomposition worthwhile
    max_kept: int = 0  # decompositions to cache for later traits with the same accessions
    kept: dict[bytes, Spectrum | Reduced] = field(default_factory=dict)

    def train(self, trait: str, rows: pl.DataFrame, *, weighted: bool) -> "TrainedOnMarkers":
        y, errors, groups = rows["value"].to_numpy(), rows["error_variance"].to_numpy(), group_codes(rows)
        fit = functools.partial(self.fit, rows["place"].to_numpy())
        if is_weighted := weighted and bool((errors > 0).all()):
            found, weights = gblup.fit_with_errors(fit, y, errors, groups)
        else:
            weights = np.ones(len(y))
            records = Records(y, weights, groups)
            found = gblup.fit_without_errors(fit, records) if weighted else fit(records)
        variances = found.genetic_variance, found.residual_variance
        return TrainedOnMarkers(
            rows.with_columns(weight=weights), is_weighted, found.means, *variances, self, found
        )

    def columns_of(self, places: Indices) -> Indices | slice:
        """Return the columns that a fit to these accessions has coefficients for."""
        return slice(None) if self.matrix.of_markers else places

    def fit(self, places: Indices, records: Records) -> Gblup | MarkerGblup:
        is_weighted = bool((records.weights != 1).any())  # no other trait has the same weights
        if not self.matrix.of_markers and (is_weighted or not self.is_shared):
            return gblup.fit_alone(self.matrix.columns[np.ix_(places, places)], records)
        if is_weighted:
            spectrum = self._decompose(places, records.weights)
        else:
            spectrum = self.kept.get(places.tobytes()) or self._decompose(places, records.weights)
            if len(self.kept) < self.max_kept:
                self.kept[places.tobytes()] = spectrum
        if isinstance(spectrum, Reduced):
            return marker_gblup.fit(spectrum, self.matrix.columns, places, records)
        return gblup.fit_gblup(spectrum, records)

    def _decompose(self, places: Indices, weights: Floats) -> Spectrum | Reduced:
        columns = self.matrix.columns
        if not self.matrix.of_markers:
            return gblup.decompose(columns[np.ix_(places, places)], weights)
        others = np.setdiff1d(np.arange(self.n_recorded), places)
        if len(others) < len(places) and (weights == 1).all():
            return marker_gblup.reduce(self._products - marker_space.gram(columns, others))
        return marker_gblup.reduce(marker_space.gram(columns, places, weights))

    @functools.cached_property
    def _products(self) -> Floats:
        return marker_space.gram(self.matrix.columns[: self.n_recorded])


@dataclass(frozen=True)
class TrainedOnMarkers(Trained):
    kinship: Kinship
    fit: Gblup | MarkerGblup

    @property
    def coefficients(self) -> Floats:
        """The coefficient of each column of the kinship."""
        coefficients = np.zeros(self.kinship.matrix.columns.shape[1])
        coefficients[self.kinship.columns_of(self.places)] = self.fit.coefficients
        return coefficients

    def gebv(self, places: Indices) -> Floats:
        columns: Matrix = self.kinship.matrix.columns[places][:, self.kinship.columns_of(self.places)]
        values: Floats = np.einsum("ij,j", columns, self.fit.coefficients)
        return values

    def predictions(self) -> tuple[Floats, Floats, Floats]:
        matrix = self.kinship.matrix
        pev = self.fit.pev(matrix.columns[:, self.kinship.columns_of(self.places)], matrix.diagonal)
        return (
            np.einsum("ij,j", matrix.columns, self.coefficients),
            pev,
            self.genetic_variance * matrix.diagonal,
        )


def group_codes(rows: pl.DataFrame) -> Indices:
    return np.unique(rows["trial_group"].to_numpy(), return_inverse=True)[1]


def within_groups(column: str) -> pl.Expr:
    return pl.col(column) - pl.mean(column).over("trial_group")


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


def trainable(trait: str, predictor: Predictor, values: pl.DataFrame) -> pl.DataFrame:
    rows = predictor.placed(values)
    check_trainable(trait, rows)
    return rows
