"""Fits each trial by a model of its own, and prepares its means for a weighted model across trials."""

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
from warehouse.schema.analysis import Needs
from warehouse.stats.mixed.means import pair_variances

if TYPE_CHECKING:
    from warehouse.analytics.shared.trials.field import Field

FEWEST_DEGREES = 5  # of freedom, for a trial's own residual variance to weight it
MOST_LISTED = 3
WARNING = "Warning: "
TRIAL, INTERACTION = model.term_of("trial"), model.term_of("accession", "trial")


@dataclass(frozen=True, kw_only=True)
class StageOptions(common.CommonOptions):
    two_stage: Annotated[bool, "Fit each trial alone, then weight its means by their precision."] = False
    spatial: Annotated[
        bool,
        "Fit a smooth field trend in each trial with rows and columns; implies --two-stage.",
        Needs("field"),
    ] = False


def check_options(options: StageOptions, formula: Formula | None) -> None:
    if options.spatial and formula:
        raise UsageError("--spatial takes each trial's model from its design.", fix="Leave out --formula.")


def split_formula(plots: pl.DataFrame, given: Formula | None) -> tuple[Formula | None, Formula]:
    """Return the models within and across trials. The second lacks the term `accession`.

    A term belongs across trials if all its variables describe a trial or an accession.
    """
    if given is None:
        return None, Formula((TRIAL,), (INTERACTION,))
    across = {name for name in given.names if _is_outer(plots, name)}

    def part(terms: tuple[Term, ...], is_across: bool) -> tuple[Term, ...]:
        own = (term for term in terms if all(v.name in across for v in term) == is_across)
        return tuple(term for term in own if term != model.ACCESSION)

    first = with_fixed_accession(Formula(part(given.fixed, False), part(given.random, False)))
    fixed, random = part(given.fixed, True), part(given.random, True)
    # Stage one leaves each trial's level in its means.
    return first, Formula(fixed if TRIAL in fixed + random else (*fixed, TRIAL), random)


def _is_outer(plots: pl.DataFrame, name: str) -> bool:
    if name in (*model.WITHIN_TRIAL, "plot"):
        return False
    return name == "is_check" or any(
        model.level_codes(plots, [key, name]).max() + 1 == plots[key].n_unique()
        for key in ("trial", "accession")
    )


def each_trial(
    plots: pl.DataFrame, inputs: Inputs, *, spatial: bool, notes: list[str]
) -> dict[str, Estimate]:
    """Stage one: the means in each trial, in order of name."""
    from threadpoolctl import ThreadpoolController

    given = split_formula(plots, inputs.formula)[0]
    if inputs.formula:
        notes += variable_remarks(plots, inputs.treatments, inputs.formula)
    estimates, untrended, threads = {}, defaultdict(list), ThreadpoolController()
    for own in plots.sort("trial", maintain_order=True).partition_by("trial"):
        trial = own["trial"][0]
        try:
            if spatial:
                estimates[trial] = _with_trend(own, inputs)
                continue
        except DataError as error:
            untrended[error.message].append(trial)
        with threads.limit(limits=1):  # on small matrices, threads only wait for each other
            estimates[trial] = estimate(own, given, inputs.treatments)
    for problem, trials in list(untrended.items())[:MOST_LISTED]:
        notes.append(f"No field trend in {_named(trials)}. {problem}")
    if rest := [trial for trials in list(untrended.values())[MOST_LISTED:] for trial in trials]:
        notes.append(f"No field trend, for other reasons, in {_named(rest)}.")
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
        covariance = np.diag(means.own[chosen]) + means.shared[chosen] @ means.shared[chosen].T
        return pair_variances(covariance), np.full(covariance.shape, error_df)

    return Estimate(
        rows, formula, field.notes, variances, means.mean_difference_variance, df, differences=differences
    )


def weighted_means(
    plots: pl.DataFrame,
    estimates: Mapping[str, Estimate],
    formula: Formula,
    notes: list[str],
    further: Sequence[str] = (),
) -> pl.DataFrame:
    """Return the rows of stage two: each trial's means as VALUE, with ERROR, N_PLOTS and the variables.

    The variables are those of the formula and `further`.
    A trial with too little replication to measure its own error takes the pooled residual variance.
    """
    measured = {trial: own for trial, own in estimates.items() if "residual" in own.variances}
    if not measured:
        raise DataError(
            "No trial has an estimate of its error, so there is nothing to weight the trials by.",
            fix="Leave out --two-stage and --spatial: one model of all plots measures error across trials.",
        )
    residuals = {trial: own.variances["residual"][0] for trial, own in measured.items()}
    degrees = [own.degrees_of_freedom for own in measured.values()]
    pooled = float(np.average(list(residuals.values()), weights=degrees))
    parts, borrowers = [], []
    for trial, own in estimates.items():
        error = 1 / pl.col("weight")
        if own.problem is None and (trial not in measured or own.degrees_of_freedom < FEWEST_DEGREES):
            borrowers.append(trial)
            error = error * pooled / residuals[trial] if trial in measured else pooled / pl.col("n_plots")
        columns = {VALUE: pl.col("blue"), ERROR: error, N_PLOTS: pl.col("n_plots")}
        parts.append(own.rows.select("accession", trial=pl.lit(trial), **columns))
    if borrowers:
        notes.append(
            f"Weighted {_named(borrowers)} by the pooled residual variance, {pooled:.4g}, for want of "
            "a sound estimate of error."
        )
    keys = ["trial", "accession"]
    means = pl.concat(parts).drop_nulls(VALUE).cast({key: plots[key].dtype for key in keys})
    variables = plots.select(*dict.fromkeys([*keys, *formula.names, *further])).unique(keys, keep="first")
    return means.join(variables, keys, maintain_order="left")


def models_used(estimates: Mapping[str, Estimate], unit: str) -> list[str]:
    """Say which models were fitted in the trials or environments, and which of those have gaps."""
    formulas = Counter(own.formula for own in estimates.values() if own.formula).most_common()
    notes = [f"Model in {count(n, unit)}: {formula}" for formula, n in formulas[:MOST_LISTED]]
    if others := sum(n for _, n in formulas[MOST_LISTED:]):
        notes.append(f"Other models in {count(others, unit)}.")
    failed = {name: own.problem for name, own in estimates.items() if own.problem}
    for problem in dict.fromkeys(failed.values()):
        names = [name for name in failed if failed[name] == problem]
        notes.append(f"Warning: no means in {_named(names, unit)}. {problem}")
    fitted = {name: own.rows for name, own in estimates.items() if name not in failed}
    warned = {name: [n for n in estimates[name].notes if n.startswith(WARNING)] for name in fitted}
    if names := [name for name, own in warned.items() if own]:
        first = warned[names[0]][0].removeprefix(WARNING)
        more = f" There are more, for {_named(names[1:], unit)}." if names[1:] else ""
        notes.append(f"{WARNING}in {names[0]}, {first}{more}")
    if bare := [name for name, rows in fitted.items() if not rows["se"].count()]:
        notes.append(f"No standard errors in {_named(bare, unit)}, for want of an estimate of error.")
    if few := [
        name for name in fitted if name not in bare and estimates[name].degrees_of_freedom < FEWEST_DEGREES
    ]:
        notes.append(f"Error has fewer than {FEWEST_DEGREES} degrees of freedom in {_named(few, unit)}.")
    return notes


def _named(names: list[str], unit: str = "trial") -> str:
    return f"{count(len(names), unit)} ({listing(names, 3)})"
