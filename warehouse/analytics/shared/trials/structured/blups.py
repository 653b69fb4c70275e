"""Predicts the accessions' genetic values from a fit with structures.

A genetic value is the sum of all the terms of accessions, each averaged over its environments.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import adjusted_means, model
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.structured.data import without_trait
from warehouse.analytics.shared.trials.structured.fit import StructuredFit
from warehouse.analytics.shared.trials.structured.results import mean_variances, record_variances
from warehouse.analytics.shared.trials.structured.terms import RESIDUAL, labelled_levels, places_in
from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed.engine.covariances.structures import FactorAnalytic
from warehouse.stats.mixed.engine.functions import Functions, fixed_effects, random_effects
from warehouse.stats.mixed.genetic_values import JointPrediction, covariances_with

MAX_ENVIRONMENT_VALUES = 500_000  # beyond this, only the tested combinations are stored


@dataclass(frozen=True)
class GeneticTerms:
    """Terms of accessions, for one trait and a list of accessions."""

    fitted: StructuredFit
    trait: str
    accessions: pl.Series
    levels: Mapping[int, Codes]  # for the index of each term, each accession's level or −1

    def functions(
        self, weights: Mapping[int, Floats] | None = None, chosen: Codes | None = None
    ) -> Functions:
        """Return the sums of the terms, for all or the `chosen` accessions. `weights` replace the means."""
        chosen = np.arange(len(self.accessions)) if chosen is None else chosen
        total = Functions(len(chosen))
        for index, levels in self.levels.items():
            row = (
                weights[index]
                if weights and index in weights
                else self.fitted.mean_weights(index, self.trait)
            )
            total += random_effects(self.fitted.fit.model, index, row, levels[chosen])
        return total

    def scale(self, index: int) -> float:
        """Return the variance of a term's mean, for an accession whose relationship with itself is 1."""
        weights = self.fitted.mean_weights(index, self.trait)
        return max(0.0, float(weights @ self.fitted.fit.covariance(index) @ weights))

    def variances(self) -> Floats:
        """Return the variance of each accession's value before any plot is seen."""
        random = self.fitted.fit.model.random
        parts = (
            self.scale(i) * random[i].kernel.diagonal[levels] * (levels >= 0)
            for i, levels in self.levels.items()
        )
        return sum(parts, np.zeros(len(self.accessions)))

    def cullis(self, pev: Floats) -> float:
        """Return the share of the variance of a difference of two accessions that the plots explain."""
        fit, n, of_sum = self.fitted.fit, len(pev), 0.0
        for index, levels in self.levels.items():
            kernel = fit.model.random[index].kernel
            counts = np.bincount(levels[levels >= 0], minlength=kernel.size).astype(np.float64)
            of_sum += self.scale(index) * float(kernel.times(counts[np.newaxis])[0] @ counts)
        before = 2 * (self.variances().sum() - of_sum / n) / (n - 1)
        return max(0.0, 1 - fit.mean_difference_variance(self.functions(), pev) / before) if before else 0.0


def genetic_terms(
    fitted: StructuredFit, trait: str, accessions: pl.Series, relationships: Collection[str] | None = None
) -> GeneticTerms:
    """Take all terms of accessions, or only those with these relationships, such as the additive ones."""
    tested = fitted.rows["accession"].unique().sort()
    levels = {}
    for index, term in enumerate(fitted.formula.all_random):
        if not term.is_of_accessions or (
            relationships is not None and term.relationship not in relationships
        ):
            continue
        names = fitted.related[term.relationship].accessions if term.relationship else tested
        levels[index] = places_in(names, accessions)
    return GeneticTerms(fitted, trait, accessions, levels)


@dataclass(frozen=True)
class Blups:
    terms: GeneticTerms
    groups: Codes  # each accession's group of connected trials
    values: pl.DataFrame  # as `adjusted_means.values_table` gives them
    cullis: float
    shared: Functions
    cohort_loadings: Floats  # the part of `shared` that each BLUP includes
    covariances: adjusted_means.Covariances


def predict_blups(fitted: StructuredFit, trait: str, genetic: Collection[str]) -> Blups:
    """Predict the accessions of the records. Terms made of the variables in `genetic` are part of the BLUP.

    With several traits, one that lacks this trait takes the fixed effects of an accession like it.
    """
    fit, rows, is_chosen = fitted.fit, fitted.rows, fitted.is_of(trait)
    accession, groups = model.level_codes(rows, ["accession"]), model.trial_groups(rows)
    measured = np.unique(accession[is_chosen])
    effects, shared = _shared_effects(
        fitted, trait, np.unique(groups[measured], return_inverse=True)[1], genetic
    )
    first_rows = rows[np.unique(accession, return_index=True)[1]].with_columns(**{"`group`": groups})
    kinds = model.level_codes(first_rows, [*sorted(effects.variables), "`group`"])
    examples = np.full(kinds.max() + 1, -1)
    examples[kinds[measured]] = np.arange(len(measured))
    sources = examples[kinds]
    sources[measured] = np.arange(len(measured))
    is_kept = sources >= 0
    groups, loadings = np.unique(groups[is_kept], return_inverse=True)[1], effects.loadings[sources[is_kept]]

    terms = genetic_terms(fitted, trait, first_rows["accession"].filter(is_kept).cast(pl.String))
    functions = terms.functions()
    joint = JointPrediction(
        terms.variances(),
        fit.values(functions),
        fit.error_variances(functions),
        fit.values(shared),
        fit.error_covariances(shared, shared),
        fit.error_covariances(functions, shared),
        partial(covariances_with, fit, functions),
    )
    values = adjusted_means.values_table(joint, loadings, effects.genetic, groups)
    centred = adjusted_means.centred_loadings(loadings, effects.genetic, groups)
    return Blups(
        terms,
        groups,
        values,
        terms.cullis(joint.pev),
        shared,
        centred,
        partial(joint.sum_covariances, loadings),
    )


def _shared_effects(
    fitted: StructuredFit, trait: str, groups: Codes, genetic: Collection[str]
) -> tuple[adjusted_means.SharedEffects, Functions]:
    """Find the effects that adjusted means add, from one trait's records, as functions in the whole model."""
    formula, is_chosen = fitted.formula, fitted.is_of(trait)
    rows, whole = fitted.rows.filter(is_chosen), model.fixed_terms(fitted.rows, formula)
    alone = Formula(formula.fixed, tuple(term.group for term in formula.all_random), formula.has_intercept)
    if formula.has_several_traits:  # the first term, `trait`, becomes the intercept
        alone = Formula(tuple(map(without_trait, formula.fixed[1:])), alone.random)
    starts = np.cumsum([0, *(term.codes.max() + 1 for term in whole)])
    columns = [start + np.unique(term.codes[is_chosen]) for term, start in zip(whole, starts, strict=False)]

    def on_basis(functions: Floats) -> tuple[Floats, Floats]:
        widened = np.zeros((len(functions), starts[-1]))
        widened[:, np.concatenate([np.arange(0), *columns])] = functions
        return fitted.design.on_basis(widened)

    effects = adjusted_means.shared_effects(rows, alone, on_basis, groups, genetic)
    shared, engine = fixed_effects(effects.fixed), fitted.fit.model
    for index, coefficients in effects.random.items():
        levels = np.unique(engine.random[index].levels[is_chosen])
        shared += random_effects(engine, index, fitted.mean_weights(index, trait), levels).combined(
            coefficients
        )
    return effects, shared


def variance_components(terms: GeneticTerms) -> pl.DataFrame:
    """Sum the terms of accessions into the variance of the genetic value, and that of each interaction."""
    fitted, is_chosen = terms.fitted, terms.fitted.is_of(terms.trait)
    random, means = fitted.formula.all_random, mean_variances(fitted, terms.trait)
    rows, first = fitted.rows.filter(is_chosen), random[next(iter(terms.levels))]
    is_single = len(terms.levels) == 1 and not without_trait(first.over)
    genetic = means[first.label] if is_single else (float(terms.variances().mean()), np.nan)
    found = [("accession", *genetic, len(terms.accessions))]
    for index, term in enumerate(random):
        engine_term, over = fitted.fit.model.random[index], without_trait(term.over)
        n_levels = int(model.random_codes(rows, term.group).max()) + 1
        if index not in terms.levels:
            found.append((term.label if over else spell(term.group), *means[term.label], n_levels))
        elif over:
            if engine_term.components is None:
                total = float(record_variances(fitted, index)[is_chosen].mean())
                main = terms.scale(index) * engine_term.kernel.diagonal[engine_term.levels[is_chosen]].mean()
            else:
                diagonal = engine_term.kernel.diagonal[terms.levels[index]].mean()
                variances = fitted.fit.covariance(index).diagonal()
                total, main = (
                    diagonal * (fitted.mean_weights(index, terms.trait) @ variances),
                    diagonal * terms.scale(index),
                )
            name = f"{term.relationship}(accession)" if term.relationship else "accession"
            found.append((f"{name}:{spell(over)}", max(0.0, total - main), np.nan, n_levels))
    found.append((RESIDUAL, *means[RESIDUAL], len(rows)))
    table = pl.DataFrame(found, ["term", "variance", "se", "n_levels"], orient="row")
    merged = pl.sum("variance"), pl.when(pl.len() == 1).then(pl.first("se")), pl.max("n_levels")
    return (
        table.group_by("term", maintain_order=True).agg(merged).with_columns(at_zero=pl.col("variance") == 0)
    )


def environment_values(blups: Blups) -> pl.DataFrame:
    """Predict each accession in each level of the factors that its terms have a structure over."""
    terms, fitted = blups.terms, blups.terms.fitted
    by_factor: dict[frozenset[str], list[int]] = {}
    for index in terms.levels:
        over = fitted.formula.all_random[index].over
        if fitted.fit.model.random[index].components is not None and without_trait(over):
            by_factor.setdefault(frozenset(variable.name for variable in over), []).append(index)
    parts = [_values_in_levels(blups, indices) for indices in by_factor.values()]
    return pl.concat(parts) if parts else pl.DataFrame()


def _values_in_levels(blups: Blups, indices: Sequence[int]) -> pl.DataFrame:
    terms, fitted = blups.terms, blups.terms.fitted
    records = np.flatnonzero(fitted.is_of(terms.trait))
    factor: Term = without_trait(fitted.formula.all_random[indices[0]].over)
    rows = fitted.rows[records]
    environment, names = labelled_levels(rows, factor)
    n_plots = np.zeros((len(names), len(terms.accessions)), np.int64)
    np.add.at(n_plots, (environment, places_in(terms.accessions, rows["accession"])), 1)
    parts = []
    for level, record in enumerate(records[np.unique(environment, return_index=True)[1]]):
        chosen = np.flatnonzero(n_plots[level] >= int(n_plots.size > MAX_ENVIRONMENT_VALUES))
        weights = {index: fitted.fit.model.random[index].weights[:, record] for index in indices}
        functions = terms.functions(weights, chosen)
        if blups.cohort_loadings.any():
            found = fitted.fit.predict(functions, blups.shared, blups.cohort_loadings[chosen])
        else:
            found = fitted.fit.predict(functions)
        numbers = {"value": found.values, "se": np.sqrt(found.pev), "n_plots": n_plots[level, chosen]}
        part = pl.DataFrame({"accession": terms.accessions[chosen], **numbers})
        parts.append(part.with_columns(factor=pl.lit(spell(factor)), environment=pl.lit(names[level])))
    return pl.concat(parts)


def factor_stability(terms: GeneticTerms) -> pl.DataFrame:
    """Return the overall performance and stability of Smith and Cullis (2018), for each term with fa()."""
    fitted, parts = terms.fitted, []
    for index, levels in terms.levels.items():
        structure, weights = fitted.fit.parameters.structures[index], fitted.mean_weights(index, terms.trait)
        if not isinstance(structure, FactorAnalytic) or np.count_nonzero(weights) < 2:
            continue
        loadings = structure.principal_loadings
        inverse = np.linalg.pinv(fitted.fit.covariance(index), rtol=1e-10, hermitian=True)
        scores = loadings.T @ inverse @ fitted.fit.effects(index)[:, levels]
        numbers = {
            "performance": (weights @ loadings[:, 0]) * scores[0],
            "rmsd": np.sqrt(weights @ np.square(loadings[:, 1:] @ scores[1:])),
        }
        part = pl.DataFrame({"accession": terms.accessions, **numbers})
        parts.append(part.with_columns(term=pl.lit(fitted.term_name(index))))
    return pl.concat(parts) if parts else pl.DataFrame()
