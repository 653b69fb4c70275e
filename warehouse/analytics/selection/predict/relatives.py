"""Fits accessions' values with pedigree, single-step or dominance relationships, by the REML engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from warehouse.analytics.selection.predict.inputs import Inputs
from warehouse.analytics.selection.predict.phenotypes import LeftOut, Phenotypes, group_codes, within_groups
from warehouse.analytics.selection.predict.training import (
    Estimates,
    Predictor,
    Trained,
    overall_mean,
    with_places,
)
from warehouse.analytics.selection.predict.unseen_selection import with_unseen_selection
from warehouse.analytics.shared.relationships import Related, build_relationship, unrelated_notes
from warehouse.analytics.shared.trials.structured.terms import places_in
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note
from warehouse.stats.linalg.entries import sum_by
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.relationships import Features, Relationship
from warehouse.stats.mixed.engine.covariances.single_step import SingleStep
from warehouse.stats.mixed.engine.errors import NotIdentifiableError
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.functions import Functions, fixed_effects, random_effects, record_effects
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual
from warehouse.stats.mixed.gblup import NEAR_ZERO
from warehouse.stats.mixed.single_step_equations import SingleStepEquations, SingleStepSolution

MANY_GENOTYPED = (
    500  # from here on, REML with H is too slow to repeat in every fold, and too precise to need it
)
MAX_REML_GENOTYPED = 1500


@dataclass(frozen=True)
class EngineEstimates(Estimates):
    """The founders' mean would be a poorer base: its error adds to every PEV, and changes no comparison."""

    fit: Fit
    functions: Functions
    terms: Sequence[tuple[float, Relationship, Indices]]  # each one's variance, and the accessions' levels

    @cached_property
    def effects(self) -> Floats:
        return self.fit.values(self.functions)

    def effects_from(self, values: Floats, precisions: Floats) -> Floats:
        model = self.fit.model
        first, *others = (record_effects(model, term) for term in range(len(model.random)))
        return self.fit.error_covariances(self.functions, sum(others, first).combined(values * precisions)).T

    def _variances(self) -> tuple[Floats, Floats]:
        size = self.functions.count
        mean = self.functions.combined(self.base_shares[None])
        pev = self.fit.predict(self.functions, mean, np.full((size, 1), -1.0)).pev
        prior = np.zeros(size)
        for variance, kernel, levels in self.terms:
            is_in = levels >= 0
            shares = sum_by(levels[is_in], self.base_shares[is_in], kernel.size)
            with_mean = kernel.times(shares[None])[0, levels] * is_in
            prior += variance * (
                kernel.diagonal[levels] * is_in - 2 * with_mean + with_mean @ self.base_shares
            )
            # An accession that the relationship lacks has an effect too, of which nothing is known.
            unknown = variance * kernel.diagonal.mean() * ~is_in if not is_in.all() else 0
            pev, prior = pev + unknown, prior + unknown
        return pev, prior.clip(min=0)


@dataclass(frozen=True)
class SingleStepEstimates(Estimates):
    equations: SingleStepEquations
    solution: SingleStepSolution
    levels: Indices
    fitted_levels: Indices  # of the values in training
    variance: float

    @property
    def effects(self) -> Floats:
        return self.solution.effects[self.levels]

    def effects_from(self, values: Floats, precisions: Floats) -> Floats:
        sums = np.zeros((len(values), self.equations.relationship.size))
        sums[:, self.fitted_levels] = values * precisions * self.variance
        return self.solution.effects_from(sums)[:, self.levels]

    def _variances(self) -> tuple[Floats, Floats]:
        pev = self.solution.error_variances(self.levels, self.base_shares)
        prior = self.equations.prior_variances(self.levels, self.base_shares)
        return self.variance * pev, self.variance * prior


@dataclass(frozen=True)
class Relatives(Predictor):
    related: Mapping[str, Related]  # by kind, the additive one first
    equations: SingleStepEquations | None  # for an additive model with many genotyped accessions
    base_shares: Floats  # as in `Estimates`

    @property
    def additive(self) -> Related:
        return next(iter(self.related.values()))

    @cached_property
    def levels(self) -> Indices:
        """Each accession's level in the additive relationship."""
        return places_in(self.additive.accessions, self.accessions["accession"])

    def for_trait(self, inputs: Inputs, notes: list[Note]) -> Self:
        """The base leaves out those known only from the pedigree, so that old ancestors do not move it."""
        notes += unrelated_notes(inputs.kind, inputs.sources, inputs.accessions)
        accessions = with_places(inputs.accessions)
        known = inputs.recorded + (inputs.sources.genotyped if inputs.kind != "A" else [])
        is_base = accessions["accession"].is_in(known).to_numpy()
        return replace(self, accessions=accessions, base_shares=is_base / is_base.sum())

    def kinship_times(self, places: Indices, vectors: Floats) -> Floats:
        by_level = np.zeros((len(vectors), self.additive.relationship.size))
        by_level[:, self.levels[places]] = vectors
        return (self.equations or self.additive.relationship).times(by_level)[:, self.levels[places]]

    def _inherited_selection(self, rows: pl.DataFrame) -> Floats:
        """A genotyped accession counts as seen, because any choice by its markers is in the model."""
        kernel = self.additive.relationship
        is_unseen = np.ones(kernel.size, np.bool_)
        is_unseen[self.levels[rows["place"].to_numpy()]] = False
        if isinstance(kernel, SingleStep):
            is_unseen[kernel.genotyped], kernel = False, kernel.pedigree
        if not isinstance(kernel, Pedigree):
            return np.zeros(len(self.levels))
        return kernel.selection_inherited(is_unseen)[self.levels]

    def marker_effects(self, coefficients: Floats) -> tuple[Floats, Floats]:
        return self.additive.marker_effects(coefficients)

    def train(
        self,
        phenotypes: Phenotypes,
        notes: list[Note],
        left_out: LeftOut | None = None,
        whole: tuple[float, float] | None = None,
    ) -> Trained:
        rows = self.training_rows(phenotypes, left_out)
        errors = rows["error_variance"].to_numpy()
        is_weighted = phenotypes.weighted and bool((errors > 0).all())
        if not is_weighted:  # a residual variance of zero would make every reliability 1
            spread = rows.select(within_groups("value").var()).item()
            errors = np.full(len(rows), NEAR_ZERO * spread * phenotypes.weighted)
        terms = [(self.additive.relationship, self.levels), *self._dominance_terms()]
        if self.equations and whole and whole[0]:
            fit, (variance, unexplained) = None, whole
        else:
            fit = self._reml(phenotypes.trait, rows, errors, terms)
            variance, unexplained = fit.covariance(0).item(), fit.covariance(len(terms)).item()
        variances = unexplained + errors
        weights = (variances.mean() / variances).round(9) if is_weighted else np.ones(len(rows))
        gebv: Estimates
        total = None
        if self.equations and variance:
            fitted_levels = self.levels[rows["place"].to_numpy()]
            solution = self.equations.solve(
                fitted_levels,
                rows["value"].to_numpy(),
                variance / variances.clip(min=1e-6 * variance),
                group_codes(rows),
                np.float32 if left_out else np.float64,  # a correlation needs few digits
            )
            gebv = SingleStepEstimates(
                self.base_shares, self.equations, solution, self.levels, fitted_levels, variance
            )
            means, effects = solution.means, solution.effects
        else:
            assert fit
            design = fit.model.design
            assert isinstance(design, FixedDesign)
            means, effects = (
                fit.values(fixed_effects(design.on_basis(np.eye(design.rank))[0])),
                fit.effects(0)[0],
            )
            gebv = _estimates(self.base_shares, fit, terms[:1])
            total = _estimates(self.base_shares, fit, terms) if len(terms) > 1 else None
        trained = Trained(
            rows=rows.with_columns(weight=weights),
            is_weighted=is_weighted,
            genetic_variance=variance,
            residual_variance=float(variances.mean()),
            common_variance=unexplained,
            dominance_variance=fit.covariance(1).item() if fit and total else None,
            mean=lambda: overall_mean(rows, means) + (total or gebv).base,
            gebv=gebv,
            total=total,
            coefficients=lambda: effects,
        )
        return with_unseen_selection(trained, self._inherited_selection(self.placed(phenotypes.rows)))

    def _dominance_terms(self) -> list[tuple[Relationship, Indices]]:
        """Return the dominance deviations, and a slope on inbreeding for the direction that they share."""
        if not (dominance := self.related.get("D")):
            return []
        assert dominance.inbreeding is not None
        levels = places_in(dominance.accessions, self.accessions["accession"])
        deviations = dominance.inbreeding - dominance.inbreeding.mean()
        slope = (
            [(Features(deviations[:, None] / deviations.std()), levels)] if deviations.std() > 1e-6 else []
        )
        return [(dominance.relationship, levels), *slope]

    def _reml(
        self, trait: str, rows: pl.DataFrame, errors: Floats, terms: Sequence[tuple[Relationship, Indices]]
    ) -> Fit:
        """Two variances need only a sample of many genotypes. The pedigree relates the other accessions."""
        places = rows["place"].to_numpy()
        random = [RandomTerm(levels[places], relationship=kernel) for kernel, levels in terms]
        if self.equations:
            sampled = self.equations.relationship.with_sample(random[0].levels, MAX_REML_GENOTYPED)
            random = [replace(random[0], relationship=sampled)]
        design, residual = (
            FixedDesign([Fixed(group_codes(rows))]),
            Residual(known=errors if errors.any() else None),
        )
        try:
            return fit_model(Model(rows["value"].to_numpy(), design, random, residual))
        except NotIdentifiableError as error:
            if any(0 < term < len(terms) for term in error.terms):
                problem = f"In the accessions with {trait}, dominance cannot be told from other effects."
                raise DataError(problem, fix="Leave out --dominance.") from None
            raise DataError(
                f"The accessions with {trait} are all equally related, so their breeding values "
                "cannot be told from their errors.",
                fix="Load their parents or genotypes, or use `warehouse run blup`.",
            ) from None


def _estimates(
    base_shares: Floats, fit: Fit, terms: Sequence[tuple[Relationship, Indices]]
) -> EngineEstimates:
    """Return the sum of the model's first terms."""
    first, *others = (random_effects(fit.model, i, levels=levels) for i, (_, levels) in enumerate(terms))
    variances = [
        (fit.covariance(i).item(), fit.model.random[i].kernel, terms[i][1]) for i in range(len(terms))
    ]
    return EngineEstimates(base_shares, fit, sum(others, first), variances)


def relate(inputs: Sequence[Inputs], notes: list[Note]) -> Relatives:
    """Build the relationships among the accessions of all traits. Those that a trait lacks do not move it."""
    first, names = inputs[0], sorted({name for given in inputs for name in given.accessions})
    genotyped, build_notes = sorted(set(first.sources.genotyped).intersection(names)), list[Note]()
    related = {
        kind: build_relationship(kind, first.sources, genotyped if kind == "D" else names, build_notes)
        for kind in first.kinds
    }
    notes += [note for note in build_notes if note.code != "unrelated_accessions"]  # they differ by trait
    additive, equations = related[first.kind], None
    if len(related) == 1 and not first.plots and isinstance(kernel := additive.relationship, SingleStep):
        equations = SingleStepEquations(kernel) if len(kernel.genotyped) >= MANY_GENOTYPED else None
    shares = np.full(len(names), 1 / len(names))
    return Relatives(with_places(names), additive.panel, additive.marker_weight, related, equations, shares)
