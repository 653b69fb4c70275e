"""The default model of BLUPs: the design's terms, cohorts, checks, and interactions with years and sites."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import cohorts, model
from warehouse.analytics.shared.trials.formula import Formula, Term, spell
from warehouse.analytics.shared.trials.plot_data import FIELD, RELATIVE, fit_model
from warehouse.analytics.shared.trials.plot_errors import PlotErrors, choose_errors
from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.stats.mixed.engine.errors import NotConvergedError
from warehouse.stats.mixed.genetic_values import joint_prediction
from warehouse.stats.mixed.reml import RemlFit

SLOPE, COHORT, OFF_TREND = map(model.term_of, cohorts.VARIABLES)
MIN_ACCESSIONS = 10  # needed besides the checks to fit their mean, and outside one cohort to fit a trend
MIN_INTERACTION_DF = 10
MIN_PLOTS_TO_STOP_EARLY, EARLY_PRECISION = 10_000, 0.01  # a tenth of a standard error from the optimum
MIN_SLOPE_T = 2.0  # standard errors
MIN_LIKELIHOOD_RATIO = 5.41  # of the slope and the cohorts' variance together; p is about 0.04
MAX_PRECISE_RATIO = 0.05  # of the error variance of two cohorts' difference to the genetic variance
PRIOR_ODDS_OF_TREND = 3.0
NO_CLEAR_COHORTS = "Left out the cohorts: these plots show no clear difference between them."


@dataclasses.dataclass(frozen=True)
class FitWithoutTrend(RemlFit):
    """The trend was too uncertain to be fitted, but it may exist, and the PEVs must allow for that."""

    slope_variance: float  # its expected square, given the plots


@dataclasses.dataclass(frozen=True)
class FitWithShrunkenTrend(RemlFit):
    """Two cohorts are too weakly linked for their difference to be taken at face value, or as zero."""

    slope: float
    slope_variance: float


def fit_with_errors(
    plots: pl.DataFrame, treatments: list[str], notes: list[Note]
) -> tuple[PlotErrors, Formula, RemlFit]:
    """Fit the whole default model, with the trials' error variances and field trends."""
    design = model.default_formula(plots, treatments, [])

    def fit(errors: PlotErrors) -> tuple[Formula, RemlFit, list[Note]]:
        rows, fit_notes = errors.rows, list[Note]()
        terms = model.default_formula(rows, treatments, fit_notes)
        return *fit_default(rows, terms, fit_notes, errors.start), fit_notes

    error_notes: list[Note] = []
    errors, (formula, fitted, fit_notes) = choose_errors(plots, design).fitted(fit, error_notes)
    notes += [*model_reasons(formula), *error_notes, *fit_notes]
    return errors, formula, fitted


def default_terms(rows: pl.DataFrame, treatments: list[str], notes: list[Note]) -> Formula:
    """Return the default formula for a fit with other errors, which cannot shrink an unclear slope."""
    fit_notes: list[Note] = []
    formula, fit = fit_default(rows, model.default_formula(rows, treatments, notes), fit_notes)
    notes += [note for note in fit_notes if note.code not in ("trend_shrunk", "genetic_variance_unclear")]
    if shrunken_trend(fit):
        slope, variance = _slope(formula, fit)
        if slope**2 <= MIN_SLOPE_T**2 * variance:
            notes.append(info("cohorts_left_out", NO_CLEAR_COHORTS))
            return dataclasses.replace(formula, fixed=tuple(term for term in formula.fixed if term != SLOPE))
    return formula


def model_reasons(formula: Formula) -> list[Note]:
    """Say in words what the terms of the default formula are for."""
    notes = model.design_reasons(formula)
    if SLOPE in formula.fixed or COHORT in formula.random:
        text = "Each accession is shrunk towards the mean of its year's cohort, because the cohorts differ."
        notes.append(info("cohorts_fitted", text))
    return notes


def fit_default(
    rows: pl.DataFrame, design: Formula, notes: list[Note], start: Mapping[Term, float] | None = None
) -> tuple[Formula, RemlFit]:
    """Fit the design's model with every additional term that these rows can support.

    `rows` has the columns of `cohorts.with_cohorts`. The interactions are dropped if they absorb all the
    genetic variance. If the fit fails, the interactions are dropped first, then the cohorts, and last
    the replicates and blocks. A field trend is given up before any of them, so its failure is raised.
    """
    fixed, random = cohort_terms(rows)
    grouped = Formula((*design.fixed, *fixed), (*design.random, *random))
    full = dataclasses.replace(grouped, random=(*grouped.random, *accession_interactions(rows)))
    simplest = Formula(design.fixed, (model.ACCESSION,))
    *richer, _ = candidates = list(dict.fromkeys([full, grouped, design, simplest]))
    for formula, simpler in zip(richer, candidates[1:], strict=True):
        fit_notes: list[Note] = []
        try:
            fitted, fit = _fit_with_clear_cohorts(rows, formula, fit_notes, start)
        except DataError as error:
            if FIELD in rows.columns or (formula == design and not isinstance(error, NotConvergedError)):
                raise
            reason = error.message
        else:
            if formula in (grouped, design) or fit.variances[fitted.random.index(model.ACCESSION)]:
                notes += fit_notes
                return fitted, fit
            reason = "No variance of accessions remains."
        dropped = [
            term for term in formula.fixed + formula.random if term not in simpler.fixed + simpler.random
        ]
        text = f"Left out {' and '.join(map(spell, dropped))} after trying the larger model. {reason}"
        notes.append(info("term_left_out", text))
    return _fit(rows, simplest, notes, start)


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
    rows: pl.DataFrame, formula: Formula, notes: list[Note], start: Mapping[Term, float] | None
) -> tuple[Formula, RemlFit]:
    """Leave out a slope that is not clear, and with it the cohorts, unless they clearly differ.

    Cohorts are compared through a few checks and retested accessions. Where there is no gain, the errors of
    those comparisons would move whole cohorts up or down the ranking.
    """
    formula, fit = _fit(rows, formula, notes, start)
    if SLOPE not in formula.fixed:
        return formula, fit
    slope, variance = _slope(formula, fit)
    if COHORT not in formula.random and (shrunken := _with_weak_link(formula, fit, variance, notes)):
        return formula, shrunken
    if (evidence := slope**2 / variance if variance > 0 else 0.0) > MIN_SLOPE_T**2:
        return formula, fit
    if COHORT in formula.random:
        evidence += fit.rise_without(formula.random.index(COHORT))
    if evidence > MIN_LIKELIHOOD_RATIO:
        text = "Left out origin_year: the cohorts differ, but show no clear trend."
        notes.append(info("trend_left_out", text))
        unclear = [SLOPE]
    else:
        notes.append(info("cohorts_left_out", NO_CLEAR_COHORTS))
        unclear = [SLOPE, COHORT]
    fixed, random = (tuple(t for t in terms if t not in unclear) for terms in (formula.fixed, formula.random))
    start = dict(zip(formula.random, fit.ratios, strict=False))
    formula, fit = _fit(rows, Formula(fixed, random), notes, start)
    if COHORT in formula.random:
        return formula, fit
    # Before these plots are seen, the gain of a year is taken to have the genetic variance.
    prior = fit.variances[formula.random.index(model.ACCESSION)]
    share = prior / (prior + variance) if variance > 0 else 0.0
    return formula, FitWithoutTrend(fit.fit, fit.design, (share * slope) ** 2 + (1 - share) * prior)


def _with_weak_link(
    formula: Formula, fit: RemlFit, slope_variance: float, notes: list[Note]
) -> FitWithShrunkenTrend | None:
    """If two cohorts are weakly linked, shrink their difference and keep the genetic variance from zero.

    The few accessions that link the cohorts are also all that measures the genetic variance.
    """
    accession = formula.random.index(model.ACCESSION)
    interactions = [
        i for i, term in enumerate(formula.random) if len(term) > 1 and model.ACCESSION[0] in term
    ]
    # With several interactions, `fit_default` first tries a smaller model.
    is_absorbed = not fit.variances[accession] and len(interactions) == 1 and fit.variances[interactions[0]]
    if is_absorbed:
        fit = fit.off_boundary(accession, interactions[0])
    if not (genetic := fit.variances[accession]) or slope_variance / genetic <= MAX_PRECISE_RATIO:
        return None
    text = "The difference between the two cohorts is shrunk, because these plots measure it poorly."
    notes.append(info("trend_shrunk", text))
    if is_absorbed:
        text = (
            "Too few accessions were tested again to measure the genetic variance. Its best fit is zero, "
            "so a small value that these plots also allow is used. The BLUPs are a weak guide."
        )
        notes.append(warning("genetic_variance_unclear", text))
    else:
        fit = fit.away_from_zero(accession)
    posterior = _posterior_slope(*_slope(formula, fit), fit.variances[accession])
    return FitWithShrunkenTrend(fit.fit, fit.design, *posterior)


def _posterior_slope(estimate: float, variance: float, genetic: float) -> tuple[float, float]:
    """Return the slope's mean and variance, if before the plots it was zero or had the genetic variance."""
    share = genetic / (genetic + variance)
    odds_against = np.exp(-share * estimate**2 / variance / 2) / np.sqrt(1 - share) / PRIOR_ODDS_OF_TREND
    chance, mean = 1 / (1 + odds_against), share * estimate
    return chance * mean, chance * (share * variance + (1 - chance) * mean**2)


def shrunken_trend(fit: RemlFit) -> tuple[Term, float, float] | None:
    return (SLOPE, fit.slope, fit.slope_variance) if isinstance(fit, FitWithShrunkenTrend) else None


def omitted_trend(rows: pl.DataFrame, fit: RemlFit) -> tuple[Floats, float] | None:
    """Return the accessions' centred years of origin and the slope's variance, if the trend was left out."""
    if not isinstance(fit, FitWithoutTrend):
        return None
    years = rows["cohort"].gather(np.unique(model.level_codes(rows, ["accession"]), return_index=True)[1])
    return (years - years.mean()).fill_null(0).to_numpy(), fit.slope_variance


def _fit(
    rows: pl.DataFrame, formula: Formula, notes: list[Note], start: Mapping[Term, float] | None
) -> tuple[Formula, RemlFit]:
    precision = EARLY_PRECISION if len(rows) >= MIN_PLOTS_TO_STOP_EARLY or RELATIVE in rows.columns else 0.0
    return fit_model(rows, formula, notes, is_given=False, start=start, precision=precision)


def _slope(formula: Formula, fit: RemlFit) -> tuple[float, float]:
    """Return the slope over the cohorts and its variance, which is zero if the trials absorb it."""
    widths = [len(dropped) for dropped in fit.dropped]  # the intercept comes first
    slope = np.eye(1, sum(widths), sum(widths[: 1 + formula.fixed.index(SLOPE)]))
    joint = joint_prediction(fit, formula.random.index(model.ACCESSION), fit.design.on_basis(slope)[0], {})
    return float(joint.shared[0]), float(joint.shared_covariance[0, 0])
