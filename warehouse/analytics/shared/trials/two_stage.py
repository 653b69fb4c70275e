"""Fits a separate model to each trial, and prepares its means for a weighted model across trials."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.blue_model import Estimate, estimate, with_fixed_accession
from warehouse.analytics.shared.trials.formula import Formula, Term
from warehouse.analytics.shared.trials.plot_data import (
    ERROR,
    N_PLOTS,
    VALUE,
    Inputs,
    variable_remarks,
    varying_treatments,
)
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.genetics.arrays import Floats, Indices
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Needs
from warehouse.stats.mixed.means import pair_variances

if TYPE_CHECKING:
    from warehouse.analytics.shared.trials.field import Field

MIN_ERROR_DF = 5  # a trial with fewer is weighted by the pooled residual variance
MAX_LISTED = 3
TRIAL, INTERACTION = model.term_of("trial"), model.term_of("accession", "trial")


@dataclass(frozen=True, kw_only=True)
class StageOptions(common.CommonOptions):
    two_stage: Annotated[bool, "Fit each trial separately, then weight its means by their precision."] = False
    spatial: Annotated[
        bool,
        "Fit a smooth field trend in each trial with rows and columns; implies --two-stage.",
        Needs("field"),
    ] = False


def check_options(options: StageOptions, formula: Formula | None, residual: str | None) -> None:
    if (options.spatial or options.two_stage) and (
        residual is not None or (formula and not formula.is_plain)
    ):
        flag, what = (
            "--spatial" if options.spatial else "--two-stage",
            "--residual" if residual else "this formula",
        )
        fix = (
            f'Leave out {flag}. --residual "by(trial, ar1(row):ar1(col))" fits each trial\'s error and trend.'
        )
        raise UsageError(f"{flag} cannot be used with {what}, which is fitted in one stage.", fix=fix)
    if options.spatial and formula:
        raise UsageError("--spatial takes each trial's model from its design.", fix="Leave out --formula.")


def split_formula(plots: pl.DataFrame, given: Formula | None) -> tuple[Formula | None, Formula]:
    """Return the models within and across trials. The second lacks the term `accession`.

    A term belongs across trials if all its variables describe a trial or an accession.
    """
    if given is None:
        return None, Formula((TRIAL,), (INTERACTION,))
    across = {name for name in given.names if _describes_trial_or_accession(plots, name)}

    def part(terms: tuple[Term, ...], is_across: bool) -> tuple[Term, ...]:
        chosen = (term for term in terms if all(v.name in across for v in term) == is_across)
        return tuple(term for term in chosen if term != model.ACCESSION)

    first = with_fixed_accession(Formula(part(given.fixed, False), part(given.random, False)))
    fixed, random = part(given.fixed, True), part(given.random, True)
    # Stage one leaves each trial's level in its means.
    return first, Formula(fixed if TRIAL in fixed + random else (*fixed, TRIAL), random)


def _describes_trial_or_accession(plots: pl.DataFrame, name: str) -> bool:
    if name in (*model.WITHIN_TRIAL, "plot"):
        return False
    return name == "is_check" or any(
        model.level_codes(plots, [key, name]).max() + 1 == plots[key].n_unique()
        for key in ("trial", "accession")
    )


def each_trial(
    plots: pl.DataFrame, inputs: Inputs, *, spatial: bool, notes: list[Note]
) -> dict[str, Estimate]:
    """Stage one: return the means of each trial, sorted by trial name."""
    from threadpoolctl import ThreadpoolController

    given = split_formula(plots, inputs.formula)[0]
    if inputs.formula:
        notes += variable_remarks(plots, inputs.treatments, inputs.formula)
    estimates, without_trend, threads = {}, defaultdict(list), ThreadpoolController()
    for trial_plots in plots.sort("trial", maintain_order=True).partition_by("trial"):
        trial = trial_plots["trial"][0]
        try:
            if spatial:
                estimates[trial] = _with_trend(trial_plots, inputs)
                continue
        except DataError as error:
            without_trend[error.message].append(trial)
        with threads.limit(limits=1):  # on small matrices, more threads are slower
            estimates[trial] = estimate(trial_plots, given, inputs.treatments)
    for problem, trials in list(without_trend.items())[:MAX_LISTED]:
        notes.append(info("no_field_trend", f"No field trend in {_count_and_list(trials)}. {problem}"))
    if rest := [trial for trials in list(without_trend.values())[MAX_LISTED:] for trial in trials]:
        text = f"No field trend, for other reasons, in {_count_and_list(rest)}."
        notes.append(info("no_field_trend", text))
    return estimates


def field_of(plots: pl.DataFrame, inputs: Inputs) -> "Field":
    from warehouse.analytics.shared.trials.field import fit_field  # scipy is slow to import

    return fit_field(plots, varying_treatments(plots, inputs.treatments))


def _with_trend(plots: pl.DataFrame, inputs: Inputs) -> Estimate:
    from warehouse.analytics.shared.trials.field import field_means

    field = field_of(plots, inputs)
    rows, means = field_means(field)
    rows = rows.select(
        "accession", pl.col("n_plots").cast(pl.Int64), "blue", "se", "weight", problem=pl.lit(None, pl.String)
    )
    formula = field.formula.replace("(1|accession) + ", "").replace("y ~ ", "y ~ accession + ")
    if means is None:
        return Estimate(rows, formula, field.notes)
    variances = {"residual": (field.fit.variances.residual, np.nan)}
    df = len(plots) - len(rows)
    error_df = df - sum(field.fit.prediction.dimensions) - (field.fit.model.fixed.shape[1] - 1)

    def differences(chosen: Indices) -> tuple[Floats, Floats]:
        covariance = np.diag(means.separate[chosen]) + means.shared[chosen] @ means.shared[chosen].T
        return pair_variances(covariance), np.full(covariance.shape, error_df)

    return Estimate(
        rows, formula, field.notes, variances, means.mean_difference_variance, df, differences=differences
    )


def weighted_means(
    plots: pl.DataFrame,
    estimates: Mapping[str, Estimate],
    formula: Formula,
    notes: list[Note],
    further: Sequence[str] = (),
) -> pl.DataFrame:
    """Return the rows of stage two: each trial's means as VALUE, with ERROR, N_PLOTS and the variables.

    The variables are those of the formula and `further`.
    A trial with too little replication to measure its own error takes the pooled residual variance.
    """
    measured = {trial: result for trial, result in estimates.items() if "residual" in result.variances}
    if not measured:
        raise DataError(
            "No trial has an estimate of its error, so there is nothing to weight the trials by.",
            fix="Leave out --two-stage and --spatial: one model of all plots measures error across trials.",
        )
    residuals = {trial: result.variances["residual"][0] for trial, result in measured.items()}
    degrees = [result.degrees_of_freedom for result in measured.values()]
    pooled = float(np.average(list(residuals.values()), weights=degrees))
    parts, pooled_trials = [], []
    for trial, result in estimates.items():
        error = 1 / pl.col("weight")
        if result.problem is None and (trial not in measured or result.degrees_of_freedom < MIN_ERROR_DF):
            pooled_trials.append(trial)
            error = error * pooled / residuals[trial] if trial in measured else pooled / pl.col("n_plots")
        columns = {VALUE: pl.col("blue"), ERROR: error, N_PLOTS: pl.col("n_plots")}
        parts.append(result.rows.select("accession", trial=pl.lit(trial), **columns))
    if pooled_trials:
        text = (
            f"Weighted {_count_and_list(pooled_trials)} by the pooled residual variance, {pooled:.4g}, "
            "because there are too few replicates to estimate the error."
        )
        notes.append(info("pooled_error", text))
    keys = ["trial", "accession"]
    means = pl.concat(parts).drop_nulls(VALUE).cast({key: plots[key].dtype for key in keys})
    variables = plots.select(*dict.fromkeys([*keys, *formula.names, *further])).unique(keys, keep="first")
    return means.join(variables, keys, maintain_order="left")


def models_used(estimates: Mapping[str, Estimate], unit: str) -> list[Note]:
    """Say which models were fitted in the trials or environments, and which of those have gaps."""
    formulas = Counter(result.formula for result in estimates.values() if result.formula).most_common()
    notes = [
        info("stage_one_model", f"Model in {count(n, unit)}: {formula}")
        for formula, n in formulas[:MAX_LISTED]
    ]
    if others := sum(n for _, n in formulas[MAX_LISTED:]):
        notes.append(info("stage_one_model", f"Other models in {count(others, unit)}."))
    failed = {name: result.problem for name, result in estimates.items() if result.problem}
    for problem in dict.fromkeys(failed.values()):
        names = [name for name in failed if failed[name] == problem]
        notes.append(warning("no_means", f"No means in {_count_and_list(names, unit)}. {problem}"))
    fitted = {name: result.rows for name, result in estimates.items() if name not in failed}
    warned = [(name, note) for name in fitted for note in estimates[name].notes if note.level == "warning"]
    if warned:
        (name, first), names = warned[0], list(dict(warned))
        more = f" There are more warnings for {_count_and_list(names[1:], unit)}." if names[1:] else ""
        notes.append(warning(first.code, f"{name}: {first.text}{more}"))
    if without_se := [name for name, rows in fitted.items() if not rows["se"].count()]:
        text = f"No standard errors in {_count_and_list(without_se, unit)}: the error cannot be estimated."
        notes.append(info("no_standard_errors", text))
    if few := [
        name
        for name in fitted
        if name not in without_se and estimates[name].degrees_of_freedom < MIN_ERROR_DF
    ]:
        text = f"Error has fewer than {MIN_ERROR_DF} degrees of freedom in {_count_and_list(few, unit)}."
        notes.append(info("few_error_df", text))
    return notes


def _count_and_list(names: list[str], unit: str = "trial") -> str:
    return f"{count(len(names), unit)} ({listing(names, 3)})"
