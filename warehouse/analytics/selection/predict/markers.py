"""Predicts from markers alone, by GBLUP, with one kinship matrix for all traits."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from warehouse.analytics.selection.predict.inputs import Inputs
from warehouse.analytics.selection.predict.options import Options
from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, group_codes
from warehouse.analytics.selection.predict.training import (
    Estimates,
    Predictor,
    Trained,
    overall_mean,
    with_places,
)
from warehouse.analytics.shared.genotypes.panel import build_panel
from warehouse.analytics.shared.relationships import panel_notes
from warehouse.errors import DataError
from warehouse.execution.resources import check_memory, spare
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note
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
    kept_for: list[str] = field(default_factory=list)  # those accessions

    def for_trait(self, inputs: Inputs, notes: list[Note]) -> Self:
        if self.kept_for != inputs.recorded:
            self.kept.clear()
            self.kept_for[:] = inputs.recorded
        return self

    def marker_effects(self, coefficients: Floats) -> tuple[Floats, Floats]:
        assert self.panel
        recorded = self.panel.genotypes.of_accessions(
            self.accessions["accession"][: self.n_recorded].to_list()
        )
        dosages = replace(self.panel, genotypes=recorded).dosages
        return self.matrix.means, marker_effects(dosages, self.matrix, coefficients)

    def train(
        self,
        phenotypes: Phenotypes,
        notes: list[Note],
        left_out: LeftOut | None = None,
        whole: tuple[float, float] | None = None,
    ) -> Trained:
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
        shares = np.full(len(self.accessions), 1 / len(self.accessions))
        gebv = MarkerEstimates(shares, self.matrix, rows["place"].to_numpy(), found)
        return Trained(
            rows=rows.with_columns(weight=weights),
            is_weighted=is_weighted,
            genetic_variance=found.genetic_variance,
            residual_variance=found.residual_variance,
            common_variance=found.residual_variance - (errors * weights).mean() if is_weighted else 0.0,
            gebv=gebv,
            mean=lambda: overall_mean(rows, found.means) + gebv.base,
            coefficients=gebv.coefficients,
        )

    def kinship_times(self, places: Indices, vectors: Floats) -> Floats:
        columns = self.matrix.columns
        if self.matrix.of_markers:
            return marker_space.scores(columns, marker_space.summed(vectors, columns, places).T)[places].T
        return np.asarray(vectors @ columns[np.ix_(places, places)])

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
class MarkerEstimates(Estimates):
    """K is centred on the predicted accessions, so its effects need no other base."""

    matrix: Relationships
    places: Indices  # of the accessions in training
    fit: Gblup | MarkerGblup

    @property
    def columns(self) -> Indices | slice:
        """Those that the fit has coefficients for."""
        return slice(None) if self.matrix.of_markers else self.places

    def coefficients(self) -> Floats:
        coefficients = np.zeros(self.matrix.columns.shape[1])
        coefficients[self.columns] = self.fit.coefficients
        return coefficients

    @functools.cached_property
    def effects(self) -> Floats:
        return np.asarray(np.einsum("ij,j", self.matrix.columns, self.coefficients()))

    def effects_from(self, values: Floats, precisions: Floats) -> Floats:
        columns = self.matrix.columns
        if isinstance(self.fit, Gblup):
            return np.asarray(self.fit.coefficients_from(values) @ columns[:, self.places].T)
        sums = marker_space.summed(values * precisions, columns, self.places)
        return marker_space.scores(columns, self.fit.coefficients_from(sums).T).T

    def _variances(self) -> tuple[Floats, Floats]:
        diagonal = self.matrix.diagonal
        return self.fit.pev(
            self.matrix.columns[:, self.columns], diagonal
        ), self.fit.genetic_variance * diagonal


def kinship_of(options: Options, inputs: Sequence[Inputs], notes: list[Note]) -> Kinship:
    genotypes = inputs[0].sources.genotypes
    assert genotypes
    recorded = sorted({name for given in inputs for name in given.recorded})
    names = recorded + sorted(set(inputs[0].accessions).difference(recorded))
    panel = build_panel(genotypes.of_accessions(names), options)
    notes += panel_notes(panel)
    n_all, n_recorded, m, n_traits = len(names), len(recorded), len(panel.snps), len(inputs)
    of_markers = is_smaller(n_recorded, m)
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
    max_kept = int(cache_bytes // (8 * side**2))
    return Kinship(with_places(names), panel, 1.0, matrix, n_recorded, n_traits >= MANY_TRAITS, max_kept)
