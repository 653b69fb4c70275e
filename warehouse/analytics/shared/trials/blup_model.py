"""The default model of BLUPs: the design's terms, cohorts, checks, and interactions with years and sites."""

import dataclasses

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import cohorts, model
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.plot_data import fit_model
from warehouse.errors import DataError
from warehouse.notes import Note, info
from warehouse.stats.mixed.genetic_values import joint_prediction
from warehouse.stats.mixed.reml import RemlFit

SLOPE, COHORT, OFF_TREND = map(model.term_of, cohorts.VARIABLES)
MIN_ACCESSIONS = 10  # needed besides the checks to fit their mean, and outside one cohort to fit a trend
MIN_INTERACTION_DF = 10
MIN_SLOPE_T = 2.0  # standard errors
MIN_LIKELIHOOD_RATIO = 5.41  # of the slope and the cohorts' variance together; p is about 0.04


def fit_default(rows: pl.DataFrame, design: Formula, notes: list[Note]) -> tuple[Formula, RemlFit]:
    """Fit the design's model with every additional term that these rows can support.

    `rows` has the columns of `cohorts.with_cohorts`. The interactions are dropped if they absorb all the
    genetic variance. If the fit fails, the interactions are dropped first, and then the cohorts.
    """
    fixed, random = cohort_terms(rows)
    grouped = Formula((*design.fixed, *fixed), (*design.random, *random))
    full = dataclasses.replace(grouped, random=(*grouped.random, *accession_interactions(rows)))
    *richer, _ = candidates = list(dict.fromkeys([full, grouped, design]))
    for formula, simpler in zip(richer, candidates[1:], strict=True):
        fit_notes: list[Note] = []
        try:
            fitted, fit = _fit_with_clear_cohorts(rows, formula, fit_notes)
        except DataError as error:
            reason = error.message
        else:
            if formula == grouped or fit.variances[fitted.random.index(model.ACCESSION)]:
                notes += fit_notes
                return fitted, fit
            reason = "No variance of accessions remains."
        dropped = [
            term for term in formula.fixed + formula.random if term not in simpler.fixed + simpler.random
        ]
        text = f"Left out {' and '.join(map(spell, dropped))} after trying the larger model. {reason}"
        notes.append(info("term_left_out", text))
    return fit_model(rows, design, notes, is_given=False)


def cohort_terms(rows: pl.DataFrame) -> tuple[list[Term], list[Term]]:
    """Return the fixed and the random terms for checks and cohorts."""
    sizes = (
        rows.select("accession", "cohort").drop_nulls().unique().group_by("cohort").len()["len"].to_numpy()
    )
    if sizes.sum() < MIN_ACCESSIONS:
        return [], []
    fixed = [OFF_TREND] if rows["cohort"].has_nulls() else []
    if sizes.sum() - sizes.max() < MIN_ACCESSIONS:  # one panel, with at most a few late additions
        return fixed, []
    return [*fixed, SLOPE], [COHORT] if len(sizes) > 2 else []


def accession_interactions(rows: pl.DataFrame) -> list[Term]:
    """Return accession:year and accession:location, where enough accessions span years or locations."""
    if rows["trial"].n_unique() == 1:
        return []
    n_accessions, terms = rows["accession"].n_unique(), []
    groupings = [model.level_codes(rows, ["accession", "trial"])]
    for name in ("year", "location"):
        term = model.term_of("accession", name)
        codes = model.random_codes(rows, term)
        degrees = codes.max() + 1 - n_accessions - (rows[name].n_unique() - 1)
        if degrees >= MIN_INTERACTION_DF and not any(model.same_groups(codes, other) for other in groupings):
            groupings.append(codes)
            terms.append(term)
    return terms


def _fit_with_clear_cohorts(
    rows: pl.DataFrame, formula: Formula, notes: list[Note]
) -> tuple[Formula, RemlFit]:
    """Leave out a slope that is not clear, and with it the cohorts, unless they clearly differ.

    Cohorts are compared through a few checks and retested accessions. Where there is no gain, the errors of
    those comparisons would move whole cohorts up or down the ranking.
    """
    formula, fit = fit_model(rows, formula, notes, is_given=False)
    if SLOPE not in formula.fixed or (evidence := _squared_t_of_slope(formula, fit)) > MIN_SLOPE_T**2:
        return formula, fit
    if COHORT in formula.random:
        evidence += fit.rise_without(formula.random.index(COHORT))
    if evidence > MIN_LIKELIHOOD_RATIO:
        text = "Left out origin_year: the cohorts differ, but show no clear trend."
        notes.append(info("trend_left_out", text))
        unclear = [SLOPE]
    else:
        text = "Left out the cohorts: these plots show no clear difference between them."
        notes.append(info("cohorts_left_out", text))
        unclear = [SLOPE, COHORT]
    fixed, random = (tuple(t for t in terms if t not in unclear) for terms in (formula.fixed, formula.random))
    start = dict(zip(formula.random, fit.ratios, strict=True))
    return fit_model(rows, Formula(fixed, random), notes, is_given=False, start=start)


def _squared_t_of_slope(formula: Formula, fit: RemlFit) -> float:
    widths = [len(dropped) for dropped in fit.dropped]  # the intercept comes first
    slope = np.eye(1, sum(widths), sum(widths[: 1 + formula.fixed.index(SLOPE)]))
    joint = joint_prediction(fit, formula.random.index(model.ACCESSION), fit.design.on_basis(slope)[0], {})
    variance = joint.shared_covariance[0, 0]  # zero if the trials absorb the slope
    return float(joint.shared[0] ** 2 / variance) if variance > 0 else 0.0
