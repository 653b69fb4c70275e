"""Fits GBLUP to some accessions' values, by their names."""

import functools
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from warehouse.analytics.common import check_varies
from warehouse.errors import DataError, count
from warehouse.stats import gblup, marker_gblup, marker_space
from warehouse.stats.gblup import Gblup, Spectrum
from warehouse.stats.gls import Floats
from warehouse.stats.marker_gblup import MarkerGblup, Reduced
from warehouse.stats.triangular import Matrix
from warehouse.stats.vanraden import Relationships, Rows

LEAST_TRAINING = 10


@dataclass(frozen=True)
class Kinship:
    """`accessions` has `accession` and `place`, its row of K. Those with any value come first."""

    accessions: pl.DataFrame
    matrix: Relationships
    n_recorded: int
    is_shared: bool = False  # by enough traits for decompositions to pay
    most_kept: int = 0  # of those, for later traits with the same accessions
    kept: dict[bytes, Spectrum | Reduced] = field(default_factory=dict)

    def placed(self, values: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of the accessions in K, with their `place`."""
        return values.join(self.accessions, "accession").sort("accession")

    def columns_of(self, places: Rows) -> Rows | slice:
        """Return the columns that a fit to these accessions has coefficients for."""
        return slice(None) if self.matrix.of_markers else places

    def fit(self, places: Rows, y: Floats, weights: Floats) -> Gblup | MarkerGblup:
        if not (self.is_shared or self.matrix.of_markers):
            return gblup.fit_alone(self.matrix.columns[np.ix_(places, places)], y, weights)
        key = places.tobytes() + weights.tobytes()
        spectrum = self.kept.get(key) or self._decompose(places, weights)
        if len(self.kept) < self.most_kept:
            self.kept[key] = spectrum
        if isinstance(spectrum, Reduced):
            return marker_gblup.fit(spectrum, self.matrix.columns, places, y, weights)
        return gblup.fit_gblup(spectrum, y)

    def _decompose(self, places: Rows, weights: Floats) -> Spectrum | Reduced:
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
class Trained:
    rows: pl.DataFrame  # accession, value, error_variance, place and weight
    fit: Gblup | MarkerGblup

    @property
    def places(self) -> Rows:
        return self.rows["place"].to_numpy()

    def gebv(self, kinship: Kinship, places: Rows) -> Floats:
        own: Matrix = kinship.matrix.columns[places][:, kinship.columns_of(self.places)]
        values: Floats = np.einsum("ij,j", own, self.fit.coefficients)
        return values


def check_trainable(trait: str, rows: pl.DataFrame, *, weighted: bool) -> None:
    if len(rows) < LEAST_TRAINING:
        problem = f"Training needs {LEAST_TRAINING} accessions with genotypes and {trait}, not {len(rows)}."
        raise DataError(problem, fix="Load more, or check that their names match.")
    check_varies(trait, rows["value"], "genotyped accessions")
    if weighted and (lacking := len(rows) - int((rows["error_variance"] > 0).sum())):
        problem = f"The precision of {trait} is unknown for {count(lacking, 'accession')}."
        raise DataError(problem, fix="Leave out --weighted: it needs replicated plots.")


def train(trait: str, kinship: Kinship, values: pl.DataFrame, *, weighted: bool) -> Trained:
    rows = kinship.placed(values)
    check_trainable(trait, rows, weighted=weighted)
    y, places = rows["value"].to_numpy(), rows["place"].to_numpy()
    weights = gblup.precision_weights(y, rows["error_variance"].to_numpy()) if weighted else np.ones(len(y))
    return Trained(rows.with_columns(weight=weights), kinship.fit(places, y, weights))
