"""Chooses the default model of the plots' errors: a variance for each trial, and field trends.

Both are judged from the residuals of a quick fit of the design. Plots that show neither keep one variance.
The choices become columns of the plots, which `plot_data.error_terms` reads.
"""

import dataclasses
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import Formula, Term
from warehouse.analytics.shared.trials.layout import find_layout
from warehouse.analytics.shared.trials.plot_data import COL, FIELD, RELATIVE, ROW, VALUE, fit_model
from warehouse.analytics.shared.trials.residual import AXES, Errors
from warehouse.errors import DataError
from warehouse.genetics.arrays import Codes, Floats
from warehouse.notes import Note, info
from warehouse.stats.linalg.entries import sum_by
from warehouse.stats.mixed.reml import RemlFit
from warehouse.stats.trials import error_variances
from warehouse.stats.trials.neighbours import Positions, predict_errors

MAX_PLOTS_IN_ONE_STAGE = 2_000
ROUGH_PRECISION = 1.0  # of the first fit's criterion, which is then within a standard error of its optimum
MIN_START_RATIO = 0.01
MAX_REFITS, SETTLED_CHANGE = 6, 0.1  # of the logarithm of a trial's variance
WIDE_SPREAD = 3.0  # times the variance of the values in the median trial
INFLUENTIAL_SHARE = 0.1  # of all the error that the fitted effects absorb

Solved = TypeVar("Solved")


@dataclass(frozen=True)
class PlotErrors:
    plots: pl.DataFrame  # as they were given
    start: Mapping[Term, float] = field(default_factory=dict)  # variance ratios from the first fit
    trials: pl.DataFrame | None = None  # trial, variance and weight, if the trials' errors differ
    fields: Codes | None = None  # each plot's field or −1, if there is a trend
    trend: Floats | None = None  # as the neighbours predict it
    is_one_stage: bool = False  # whether the trend is fitted with the other terms, or else subtracted first

    @property
    def rows(self) -> pl.DataFrame:
        """The plots to fit."""
        rows = self.plots
        if self.trials is not None:
            weights = self.trials["weight"].to_numpy()
            rows = rows.with_columns(**{RELATIVE: 1 / weights[model.level_codes(rows, ["trial"])]})
        if self.fields is None:
            return rows
        if self.is_one_stage:
            return rows.with_columns(**{FIELD: self.fields, ROW: _axis(rows, "row"), COL: _axis(rows, "col")})
        # The predicted trend includes the effects of rows and columns.
        unplaced = (pl.when(pl.Series(self.fields < 0)).then(axis).alias(axis) for axis in AXES)
        return rows.with_columns(*unplaced, **{VALUE: rows[VALUE] - pl.Series(self.trend)})

    @property
    def residual(self) -> str | None:
        """The model as --residual would spell it, or None for one variance."""
        by = () if self.trials is None else model.term_of("trial")
        if self.is_one_stage:
            return str(Errors(by, AXES, has_nugget=True))
        if self.fields is not None:
            return f"{Errors(by)} + neighbours"
        return str(Errors(by)) if by else None

    def fitted(self, fit: "Callable[[PlotErrors], Solved]", notes: list[Note]) -> "tuple[PlotErrors, Solved]":
        """Call `fit` with this model or, where that raises a DataError, a simpler one. Say what was used."""
        try:
            solved = fit(self)
        except DataError as error:
            if not self.residual:
                raise
            if self.is_one_stage:
                simpler, what = dataclasses.replace(self, is_one_stage=False), "the fit in one stage"
            else:
                simpler, what = PlotErrors(self.plots), "the trials' own errors"
            found = simpler.fitted(fit, notes)
            notes.append(info("simpler_errors", f"Gave up {what}. {error.message}"))
            return found
        notes += self._reasons()
        return self, solved

    def _reasons(self) -> list[Note]:
        """The texts have no figures, so that they are printed once for all the traits that share them."""
        notes = []
        if self.trials is not None:
            text = (
                "Each trial has its own error variance, because they clearly differ. Noisy trials count for "
                "less, and small ones borrow from the others."
            )
            notes.append(info("trial_variances", text))
        if self.fields is not None:
            text = "Field trends are removed, because neighbouring plots are alike. " + (
                "With so few plots, it is quick to fit them (AR1 by AR1) with the other terms in one stage."
                if self.is_one_stage
                else "Each plot is first adjusted by its neighbours, block and replicate, which is quicker "
                "than one stage, and leaves those terms little variance."
            )
            notes.append(info("trend_in_one_stage" if self.is_one_stage else "trend_from_neighbours", text))
        return notes


def choose_errors(plots: pl.DataFrame, design: Formula) -> PlotErrors:
    """`design` is the default formula of the design, with accessions random."""
    trial = model.level_codes(plots, ["trial"])
    fields = _fields(plots, trial)
    if not trial.max() and fields.max() < 0:
        return PlotErrors(plots)
    formula = Formula(design.fixed, tuple(term for term in design.random if term[-1].name not in AXES))
    try:
        formula, first, degrees = _first_fit(plots, formula, trial)
    except DataError:
        return PlotErrors(plots)
    squares, trend = sum_by(trial, first.residuals**2, int(trial.max()) + 1), None
    if (is_placed := fields >= 0).any():
        errors, indices = _with_effects(first, formula, {"trial", "rep", "block"})
        blocks = [first.fit.model.random[index].levels[is_placed] for index in indices]
        accession = model.level_codes(plots, ["accession"])
        places = trial, fields, _axis(plots, "row"), _axis(plots, "col"), accession
        positions = Positions(*(codes[is_placed] for codes in places))
        if (predicted := predict_errors(errors[is_placed], positions, blocks)) is not None:
            trend = np.zeros(len(plots))
            trend[is_placed] = predicted
            squares = np.minimum(squares, np.bincount(trial, (errors - trend) ** 2))
    return PlotErrors(
        plots,
        start=_start(formula, first),
        trials=_trial_errors(plots, formula, first, squares, degrees) if trial.max() else None,
        fields=None if trend is None else fields,
        trend=trend,
        is_one_stage=trend is not None and len(plots) <= MAX_PLOTS_IN_ONE_STAGE,
    )


def _first_fit(plots: pl.DataFrame, formula: Formula, trial: Codes) -> tuple[Formula, RemlFit, Floats]:
    """Return a rough fit, and each trial's residual degrees of freedom in it.

    With equal weights, the noise of a large unreplicated trial passes for genetic variance. So where one
    trial has much influence, the fit is repeated with the trials' variances until they settle.
    """
    n_plots = np.bincount(trial)
    relative, start = _first_variances(plots, trial), None
    for _ in range(1 + MAX_REFITS):
        rows = plots.with_columns(**{RELATIVE: relative[trial]}) if np.ptp(relative) else plots
        formula, fit = fit_model(rows, formula, [], is_given=False, start=start, precision=ROUGH_PRECISION)
        if len(n_plots) == 1:
            return formula, fit, np.zeros(1)  # a single trial needs no variance of its own
        degrees = sum_by(trial, error_variances.residual_degrees(fit.fit, relative[trial]), len(n_plots))
        variances = error_variances.borrowed_variances(sum_by(trial, fit.residuals**2, len(n_plots)), degrees)
        if variances is None:
            break
        previous, relative = relative, variances / np.average(variances, weights=n_plots)
        absorbed = (n_plots - degrees) * variances
        is_influential = absorbed > INFLUENTIAL_SHARE * absorbed.sum()
        if (np.abs(np.log(relative / previous))[is_influential] < SETTLED_CHANGE).all():
            break
        start = _start(formula, fit)
    return formula, fit, degrees


def _first_variances(plots: pl.DataFrame, trial: Codes) -> Floats:
    """Take an unreplicated trial to be noisy if it spreads far more than the typical trial."""
    trials = plots.group_by(number=pl.Series(trial)).agg(
        spread=pl.var(VALUE).fill_null(0), is_unreplicated=pl.len() < 1.5 * pl.n_unique("accession")
    )
    limit = WIDE_SPREAD * pl.col("spread").quantile(0.5, "lower")
    excess = pl.when("is_unreplicated", limit > 0).then(pl.col("spread") / limit).otherwise(1).clip(1)
    relative = trials.sort("number").select(excess).to_series().to_numpy()
    return np.asarray(relative / relative[trial].mean())


def _start(formula: Formula, fit: RemlFit) -> dict[Term, float]:
    return dict(zip(formula.random, fit.ratios.clip(min=MIN_START_RATIO), strict=True))


def _trial_errors(
    plots: pl.DataFrame, formula: Formula, fit: RemlFit, squares: Floats, degrees: Floats
) -> pl.DataFrame | None:
    trial, accession = (model.level_codes(plots, [name]) for name in ("trial", "accession"))
    variances = error_variances.borrowed_variances(squares, degrees)
    if variances is None:
        return None
    of_terms = dict(zip(formula.random, fit.variances, strict=False))
    genetic, interaction = of_terms[model.ACCESSION], of_terms.get(model.term_of("accession", "trial"), 0.0)
    deviations = _with_effects(fit, formula, {"accession", "trial"})[0]
    exponent = error_variances.scale_exponent(deviations, trial, accession, variances, genetic, interaction)
    names = plots["trial"].gather(np.unique(trial, return_index=True)[1]).cast(pl.String)
    weights = error_variances.plot_weights(variances, np.bincount(trial), exponent)
    return pl.DataFrame({"trial": names, "variance": variances, "weight": weights})


def _with_effects(fit: RemlFit, formula: Formula, names: set[str]) -> tuple[Floats, list[int]]:
    """Return the residuals plus the effects of the random terms made of these variables, and those terms."""
    indices = [index for index, term in enumerate(formula.random) if {v.name for v in term} <= names]
    effects = (fit.fit.model.random[index].spread(fit.fit.effects(index)) for index in indices)
    return sum(effects, fit.residuals), indices


def _axis(plots: pl.DataFrame, name: str) -> Codes:
    return plots[name].fill_null(1).cast(pl.Int64).to_numpy()


def _fields(plots: pl.DataFrame, trial: Codes) -> Codes:
    """Number the fields over all trials. A plot without a position of its own has −1."""
    fields, n_fields = np.full(len(plots), -1), 0
    has_axis = plots.select(pl.any_horizontal(pl.col(AXES).is_not_null())).to_series().to_numpy()
    design = plots.select(model.WITHIN_TRIAL)
    members = np.split(np.argsort(trial, kind="stable"), np.cumsum(np.bincount(trial))[:-1])
    for indices in (members[number] for number in np.unique(trial[has_axis])):
        with suppress(DataError):
            parts = find_layout(design[indices]).part
            fields[indices] = np.where(parts < 0, -1, parts + n_fields)
            n_fields += parts.max() + 1
    return fields
