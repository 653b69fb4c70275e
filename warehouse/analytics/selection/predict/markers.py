"""Predicts from markers alone, by GBLUP, with one kinship matrix for all traits."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.inputs import Inputs, Options, with_places
from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, group_codes
from warehouse.analytics.selection.predict.results import result_of
from warehouse.analytics.selection.predict.training import Predictor, Trained, overall_mean
from warehouse.analytics.shared.genotypes.panel import (
    Panel,
    build_panel,
)
from warehouse.analytics.shared.relationships import (
    panel_notes,
)
from warehouse.errors import DataError
from warehouse.execution.resources import TooLargeError, check_memory, spare
from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.notes import Note
from warehouse.schema.analysis import Outcomes, Result
from warehouse.stats.linalg import marker_space
from warehouse.stats.linalg.marker_space import is_smaller
from warehouse.stats.mixed import gblup, marker_gblup
from warehouse.stats.mixed.gblup import Gblup, Records, Spectrum
from warehouse.stats.mixed.marker_gblup import MarkerGblup, Reduced
from warehouse.stats.mixed.null_model import MANY_TRAITS
from warehouse.stats.population.vanraden import Relationships, marker_columns, marker_effects, relationships

MAX_RECORDED = 10_000
MAX_KINSHIP_CELLS = 4e8
KEPT_BYTES = 1e9


@dataclass(frozen=True)
class Kinship(Predictor):
    """An accession's place is its row of the genomic matrix K. Those with any value come first."""

    matrix: Relationships
    n_recorded: int
    is_shared: bool = False  # whether enough traits use it to make a decomposition worthwhile
    max_kept: int = 0  # decompositions to cache for later traits with the same accessions
    kept: dict[bytes, Spectrum | Reduced] = field(default_factory=dict)

    def train(
        self, phenotypes: Phenotypes, notes: list[Note], left_out: LeftOut | None = None
    ) -> "TrainedOnMarkers":
        """Unless the phenotypes are weighted, fit plain REML, as rrBLUP does."""
        rows, weighted = self.training_rows(phenotypes, left_out), phenotypes.weighted
        y, errors, groups = rows["value"].to_numpy(), rows["error_variance"].to_numpy(), group_codes(rows)
        fit = functools.partial(self.fit, rows["place"].to_numpy())
        if is_weighted := weighted and bool((errors > 0).all()):
            found, weights = gblup.fit_with_errors(fit, y, errors, groups)
        else:
            weights = np.ones(len(y))
            records = Records(y, weights, groups)
            found = gblup.fit_without_errors(fit, records) if weighted else fit(records)
        variances = found.genetic_variance, found.residual_variance
        return TrainedOnMarkers(rows.with_columns(weight=weights), is_weighted, *variances, self, found)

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
    def mean(self) -> float:
        return overall_mean(self.rows, self.fit.means)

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


def _kinship(options: Options, panel: Panel, n_recorded: int, n_traits: int) -> Kinship:
    names, m = panel.genotypes.samples["accession"], len(panel.snps)
    n_all, of_markers = len(names), is_smaller(n_recorded, m)
    if (n_recorded > MAX_RECORDED or n_recorded * n_all > MAX_KINSHIP_CELLS) and not is_smaller(n_all, m):
        raise DataError(
            f"{n_recorded:,} phenotyped accessions among {n_all:,} exceed the limit of "
            f"{MAX_RECORDED:,}, or of {MAX_KINSHIP_CELLS:,.0f} for their product.",
            fix="Choose fewer with --accessions, or fewer SNPs than accessions with --snps.",
        )
    side = min(n_recorded, m)
    needed = (5 if of_markers else 12) * n_all * side + 60 * side**2
    check_memory(needed, f"Predicting {n_all:,} accessions from {n_recorded:,} with {m:,} SNPs")
    if of_markers:
        matrix = marker_columns(panel.dosages, m, n_all)
    else:
        matrix = relationships(panel.dosages, m, n_all, n_recorded)
    cache_bytes = min(KEPT_BYTES, spare(needed)) if n_traits > 1 else 0
    places = with_places(names.to_list())
    is_shared = n_traits >= MANY_TRAITS
    return Kinship(places, matrix, n_recorded, is_shared, int(cache_bytes // (8 * side**2)))


def from_markers(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    """Compute one kinship matrix for all traits, and all marker effects in one more pass over the SNPs."""
    first = next(iter(inputs.values()))
    genotypes = first.sources.genotypes
    assert genotypes
    recorded = sorted({name for given in inputs.values() for name in given.recorded})
    names = recorded + sorted(set(first.accessions).difference(recorded))
    try:
        panel = build_panel(genotypes.of_accessions(names), options)
        kinship = _kinship(options, panel, len(recorded), len(inputs))
    except (DataError, TooLargeError) as error:
        if any(len(given.recorded) < len(recorded) for given in inputs.values()):  # alone, a trait may fit
            for trait, given in inputs.items():
                yield from from_markers(options, {trait: given})
        elif isinstance(error, DataError):
            yield from dict.fromkeys(inputs, error).items()
        else:
            raise
        return
    matrix = kinship.matrix
    fits: dict[str, tuple[Result, Floats]] = {}
    for _, same_accessions in groupby(
        sorted(inputs, key=lambda t: inputs[t].recorded), lambda t: inputs[t].recorded
    ):
        kinship.kept.clear()
        for trait in same_accessions:
            trained = kinship.train(inputs[trait].phenotypes, [])
            result = result_of(options, inputs[trait], kinship, trained, panel, panel_notes(panel))
            fits[trait] = result, trained.coefficients
    fits = {trait: fits[trait] for trait in inputs}
    of_recorded = dataclasses.replace(panel, genotypes=genotypes.of_accessions(recorded))
    effects = marker_effects(of_recorded.dosages, matrix, np.column_stack([c for _, c in fits.values()]))
    markers = panel.snps.select(
        *("variant_id", "variant", "chrom", "pos"),
        dataset=pl.lit(genotypes.dataset),
        effect_allele="alt",
        other_allele="ref",
        mean_dosage=matrix.means,
    )
    for (trait, (result, _)), effect in zip(fits.items(), effects.T, strict=True):
        result.tables["marker_effects"] = markers.with_columns(effect=effect)
        yield trait, result
