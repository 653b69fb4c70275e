"""Fits a formula with any structures, and a residual, to records."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import TRAIT, Formula, Random
from warehouse.analytics.shared.trials.plot_data import VALUE
from warehouse.analytics.shared.trials.residual import Errors
from warehouse.analytics.shared.trials.structured import terms
from warehouse.errors import listing
from warehouse.genetics.arrays import Codes, Flags, Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed.design import FixedDesign
from warehouse.stats.mixed.engine.errors import NotIdentifiableError
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual

Solved = TypeVar("Solved")


@dataclass(frozen=True)
class StructuredFit:
    """The engine's random terms are `formula.all_random`, followed by any field trend."""

    formula: Formula
    errors: Errors
    rows: pl.DataFrame
    related: terms.Relationships
    parts: Codes | None  # as `terms.field_parts` gives them, if there is a trend
    fit: Fit

    @property
    def design(self) -> FixedDesign:
        design = self.fit.model.design
        assert isinstance(design, FixedDesign)
        return design

    @property
    def all_terms(self) -> list[RandomTerm | Residual]:
        return [*self.fit.model.random, self.fit.model.residual]

    def is_of(self, trait: str) -> Flags:
        """Mark the records of a trait."""
        if not self.formula.has_several_traits:
            return np.ones(len(self.rows), np.bool_)
        return (self.rows[TRAIT] == trait).to_numpy()

    def mean_weights(self, index: int, trait: str) -> Floats:
        """Return the weights that average a term over its levels in a trait, or hold slopes at their mean."""
        term = self.fit.model.random[index]
        if term.covariates is not None:
            return np.asarray(term.covariates[self.is_of(trait)].mean(axis=0))
        if term.components is None:
            return np.ones(1)
        is_used = np.bincount(term.components[self.is_of(trait)], minlength=term.structure.size) > 0
        return np.asarray(is_used / is_used.sum())

    def term_name(self, index: int) -> str:
        random = self.fit.model.random
        return random[index].name if index < len(random) else terms.RESIDUAL


def fit_records(
    rows: pl.DataFrame,
    formula: Formula,
    errors: Errors,
    notes: list[Note],
    related: terms.Relationships | None = None,
    *,
    is_given: bool = True,
) -> StructuredFit:
    """Fit by REML. Unless the user gave the formula, drop any term that the records cannot separate."""
    design = FixedDesign(model.fixed_terms(rows, formula))

    def solve(random: list[RandomTerm], residual: Residual) -> Fit:
        return fit_model(Model(rows[VALUE].to_numpy(), design, random, residual))

    formula, parts, fit = solve_separable(
        solve, rows, formula, errors, notes, related or {}, is_given=is_given
    )
    fitted = StructuredFit(formula, errors, rows, related or {}, parts, fit)
    notes += bound_notes(fitted)
    return fitted


def solve_separable(
    solve: Callable[[list[RandomTerm], Residual], Solved],
    rows: pl.DataFrame,
    formula: Formula,
    errors: Errors,
    notes: list[Note],
    related: terms.Relationships,
    *,
    is_given: bool,
) -> tuple[Formula, Codes | None, Solved]:
    """Build the terms and pass them to `solve`. Return the formula that was fitted, and the field's parts."""
    built = {
        term: terms.random_term(rows, term, related, has_several_traits=formula.has_several_traits)
        for term in formula.all_random
    }
    parts = terms.field_parts(rows, errors, notes) if errors.axes else None
    trends = [] if parts is None else [terms.trend_term(rows, errors, parts)]
    residual = terms.residual_of(rows, errors)
    while True:
        random = formula.all_random
        try:
            return formula, parts, solve([*(built[term] for term in random), *trends], residual)
        except NotIdentifiableError as error:
            droppable = [random[i] for i in error.terms if i < len(random)]
            droppable = [term for term in droppable if term != Random(model.ACCESSION)]
            if is_given or not droppable:
                raise
            notes.append(info("term_left_out", f"Left out {droppable[-1].label}. {error.message}"))
            formula = _without(formula, droppable[-1])


def _without(formula: Formula, dropped: Random) -> Formula:
    random = tuple(term for term in formula.random if Random(term) != dropped)
    structured = tuple(term for term in formula.structured if term != dropped)
    return dataclasses.replace(formula, random=random, structured=structured)


def bound_notes(fitted: StructuredFit) -> list[Note]:
    """Report the variances that are zero, and the correlations that are at their limits."""
    engine, notes = fitted.fit.model, []
    at_bound = [estimate for estimate in fitted.fit.estimates if estimate.at_bound]
    for index, term in enumerate(fitted.all_terms):
        name, labels = fitted.term_name(index), term.component_names
        found = [estimate for estimate in at_bound if estimate.term == index]
        if zeros := [estimate.first or 0 for estimate in found if estimate.kind == "variance"]:
            where = f" in {listing(labels[level] for level in zeros)}" if labels else ""
            text = f"The variance of {name}{where} is zero."
            is_only_error = name == (terms.RESIDUAL if engine.residual.structure else terms.TREND)
            if is_only_error and not (fitted.errors.has_nugget or fitted.errors.known):
                text += " Those plots are fitted exactly, so their accessions' standard errors are too small."
                notes.append(warning("zero_residual", text))
            else:
                notes.append(info("zero_variance", text))
        if any(estimate.kind.endswith("correlation") and abs(estimate.value) > 0 for estimate in found):
            text = f"A correlation of {name} is at its limit, and so has no standard error."
            notes.append(info("correlation_at_bound", text))
    return notes
