"""Turns a fitted model with (1|accession) into BLUPs and adjusted means.

An adjusted mean adds up the effects that belong to the accession, and averages the other fixed effects as
emmeans does. The average covers only the trials of the accession's own group of connected trials.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.blue_grid import averaged_terms
from warehouse.analytics.shared.trials.formula import Formula, Term, source_column
from warehouse.genetics import arrays
from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.design import Columns, Fixed
from warehouse.stats.mixed.genetic_values import JointPrediction, genetic_values, joint_prediction
from warehouse.stats.mixed.reml import RemlFit

# Takes the places of a few accessions, and gives the (accessions, few) error covariances of adjusted means.
Covariances = Callable[[arrays.Indices], Floats]


@dataclass(frozen=True)
class SharedEffects:
    """The k linear functions of effects that adjusted means add to the accessions' own."""

    loadings: Floats  # (accessions, k)
    fixed: Floats  # (k, columns of the design's basis)
    random: dict[int, Floats]  # (k, levels), by the index of a random term
    genetic: arrays.Codes  # the functions that are part of the BLUP
    variables: set[str]  # those that describe accessions
    terms: list[Term]  # of the first functions, which belong to accessions


def accession_values(
    rows: pl.DataFrame,
    formula: Formula,
    fit: RemlFit,
    groups: arrays.Codes,
    genetic: Collection[str],
    omitted: tuple[Floats, float] | None = None,
    shrunken: tuple[Term, float, float] | None = None,
) -> tuple[pl.DataFrame, Covariances, Floats]:
    """Return the estimates of `blups`, by accession in sorted order, their covariances and `cohort_errors`.

    `groups` numbers each accession's group of connected trials from 0. Terms made of the variables in
    `genetic`, such as the cohort, are part of the BLUP. `omitted` are the accessions' loadings on a genetic
    effect that the model leaves out, and its variance. It adds only to the errors. `shrunken` is a fixed
    slope, with the mean and the variance that replace its estimate.
    """
    shared = shared_effects(rows, formula, fit.design.on_basis, groups, genetic)
    joint = joint_prediction(fit, formula.random.index(model.ACCESSION), shared.fixed, shared.random)
    loadings, in_blup = shared.loadings, shared.genetic
    if shrunken is not None:
        joint = joint.with_belief(shared.terms.index(shrunken[0]), *shrunken[1:])
    if omitted is not None:
        loadings, in_blup = np.column_stack([loadings, omitted[0]]), np.append(in_blup, len(joint.shared))
        joint = joint.with_unknown_effect(omitted[1])
    cohort_errors = joint.independent_errors(centred_loadings(loadings, in_blup, groups))
    return (
        values_table(joint, loadings, in_blup, groups),
        partial(joint.sum_covariances, loadings),
        cohort_errors,
    )


def shared_effects(
    rows: pl.DataFrame,
    formula: Formula,
    to_basis: Callable[[Floats], tuple[Floats, Floats]],
    groups: arrays.Codes,
    genetic: Collection[str],
) -> SharedEffects:
    """`to_basis` is the design's `on_basis`. The other arguments are as in `accession_values`."""
    accession = model.level_codes(rows, ["accession"])
    first_rows = np.unique(accession, return_index=True)[1]
    names = _accession_variables(rows, formula, accession, first_rows)
    terms: list[Term] = [*([()] if formula.has_intercept else []), *formula.fixed, *formula.random]
    fixed = model.fixed_terms(rows, formula)
    widths = [int(term.codes.max()) + 1 for term in fixed]
    starts = np.cumsum([0, *widths])

    # One linear function for each effect that belongs to accessions, then one for each group's average.
    accession_terms = [i for i, term in enumerate(terms) if term and {v.name for v in term} <= names]
    columns = [
        fixed[i] if i < len(fixed) else Fixed(model.random_codes(rows, terms[i])) for i in accession_terms
    ]
    blocks = [_loadings(term, first_rows) for term in columns]
    term_of_column = np.repeat(np.array(accession_terms, np.int64), [block.shape[1] for block in blocks])
    loadings = np.hstack([*blocks, _loadings(Fixed(groups), np.arange(len(groups)))])
    on_fixed, on_random = np.zeros((loadings.shape[1], starts[-1])), {}
    for index, block in zip(accession_terms, blocks, strict=True):
        places, levels = np.flatnonzero(term_of_column == index), np.arange(block.shape[1])
        if index < len(fixed):
            on_fixed[places, starts[index] + levels] = 1
        else:
            on_random[index - len(fixed)] = np.eye(len(on_fixed), len(levels), -places[0])

    others = [index for index in range(len(fixed)) if index not in accession_terms]
    is_by_trial = any(v.name == "trial" for term in formula.fixed for v in term)
    row_groups = groups[accession] if is_by_trial else np.zeros_like(accession)
    for is_weighted in (False, True):  # with an empty cell, only the average over the plots is estimable
        averages = _averages(rows, [terms[i] for i in others], row_groups, is_weighted=is_weighted)
        for index, average in zip(others, averages, strict=True):
            on_fixed[len(term_of_column) :, starts[index] : starts[index + 1]] = average
        on_basis, bias = to_basis(on_fixed)
        if np.abs(loadings @ bias).max() < 1e-6:
            break

    is_genetic = [all(v.name in genetic for v in terms[index]) for index in term_of_column]
    return SharedEffects(
        loadings,
        on_basis,
        on_random,
        np.flatnonzero(is_genetic),
        names,
        [terms[index] for index in term_of_column],
    )


def centred_loadings(loadings: Floats, genetic: arrays.Codes, groups: arrays.Codes) -> Floats:
    """Return the loadings of the BLUPs: the columns `genetic`, centred in each group."""
    centred, levels = np.zeros_like(loadings), Columns(groups, int(groups.max()) + 1)
    for index in genetic:
        column = loadings[:, index]
        centred[:, index] = column - levels.spread(levels.sums(column) / levels.squares())
    return centred


def values_table(
    joint: JointPrediction, loadings: Floats, genetic: arrays.Codes, groups: arrays.Codes
) -> pl.DataFrame:
    """`loadings` give the adjusted means. Their columns `genetic`, centred in each group, give the BLUPs."""
    of_blups = centred_loadings(loadings, genetic, groups)
    means, variances = joint.sums(loadings)
    values = vars(genetic_values(joint, of_blups)) | {"adjusted_mean": means, "se": np.sqrt(variances)}
    return pl.DataFrame(values, nan_to_null=True)


def _accession_variables(
    rows: pl.DataFrame, formula: Formula, accession: arrays.Codes, first_rows: arrays.Codes
) -> set[str]:
    """Return the variables that have one value per accession, and no fixed interaction with any other."""
    names = set()
    for name in (
        name for name in formula.names if name == "is_check" or source_column(name) not in model.DESIGN
    ):
        codes = model.level_codes(rows, [name])
        if (codes[first_rows][accession] == codes).all():
            names.add(name)
    in_terms = [{variable.name for variable in term} for term in formula.fixed]
    return names.difference(*(in_term for in_term in in_terms if not in_term <= names))


def _loadings(term: Fixed, rows: arrays.Codes) -> Floats:
    """Return the given rows of a term's design matrix. The code −1 has no column."""
    matrix: Floats = (term.codes[rows, np.newaxis] == np.arange(term.codes.max() + 1)).astype(np.float64)
    return matrix if term.values is None else matrix * term.values[rows, np.newaxis]


def _averages(
    rows: pl.DataFrame, terms: list[Term], groups: arrays.Codes, *, is_weighted: bool
) -> list[Floats]:
    """Return for each fixed term the (groups, columns) coefficients of its average in each group of rows."""
    by_group, averages = Columns(groups, int(groups.max()) + 1), []
    for item in averaged_terms(rows, terms):
        term = Columns(item.term.codes, len(item.shares), item.term.values if is_weighted else None)
        group, column, sums = by_group.cross(term)
        average = np.zeros((by_group.count, term.count))
        if is_weighted:
            average[group, column] = sums / by_group.squares()[group]
        else:
            shares = item.shares[column]
            totals = np.bincount(group, shares)[group] / item.shares.sum()
            average[group, column] = item.at * shares / totals
        averages.append(average)
    return averages
