"""Fits mixed models with accessions fixed, for least-squares means within and across environments."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import model, retesting, two_stage
from warehouse.analytics.shared.trials.blue_model import (
    Estimate,
    estimate,
    failure,
    in_largest_group,
    with_fixed_accession,
    with_letters,
)
from warehouse.analytics.shared.trials.formula import Formula, parse_formula
from warehouse.analytics.shared.trials.plot_data import (
    EnvironmentOption,
    Inputs,
    data_digest,
    given_formula,
    model_remarks,
    read_plots,
    with_environments,
    zero_variance_notes,
)
from warehouse.analytics.shared.trials.plot_errors import PlotErrors, choose_errors
from warehouse.analytics.shared.trials.residual import Errors, ResidualOption, parse_residual
from warehouse.analytics.shared.trials.scale import transform_of
from warehouse.analytics.shared.trials.structured import data, results, terms
from warehouse.analytics.trials.blue.tables import TABLES
from warehouse.errors import DataError, UsageError
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Analysis, Reader, Result
from warehouse.stats.mixed.design import FixedDesign

MIN_REPEATS_FOR_ONE_STAGE = 50
PLACE = ("year", "season", "location")
NO_TRIAL_MEAN = "None of its trials gives it a mean."


@dataclass(frozen=True, kw_only=True)
class Options(two_stage.StageOptions):
    formula: Annotated[
        str | None,
        'Model in lme4\'s notation, such as "y ~ accession + (1|trial:rep)". Default: from the design.',
    ] = None
    residual: ResidualOption = None
    environment_by: EnvironmentOption = "trial"


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    formula = given_formula(options.formula, trait, allows_structures=True)
    if formula and (model.ACCESSION not in formula.fixed or model.ACCESSION in formula.random):
        raise UsageError("BLUEs need accession in the formula as a fixed term, and not as (1|accession).")
    if formula and (formula.has_several_traits or formula.relationships):
        problem = "BLUEs are of one trait, and borrow nothing from relatives or other traits."
        raise UsageError(problem, fix="`warehouse run blup` fits such a formula, with accessions random.")
    two_stage.check_options(options, formula, options.residual)
    data.check_one_trait(formula, errors := parse_residual(options.residual))
    return read_plots(trait, formula, read, [retesting.RETESTED], errors)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    if inputs.formula is None or retesting.RETESTED in inputs.names:
        inputs = dataclasses.replace(inputs, plots=retesting.with_retested(inputs.plots))
    plots = data.records(trait, inputs, options.accessions, notes)
    labelled = with_environments(plots.select("trial", *PLACE), options.environment_by, notes)
    trials = labelled.unique("trial", keep="first").sort("environment", "trial")
    plots = plots.join(trials.select("trial"), "trial", "semi", maintain_order="left")
    is_staged = options.two_stage or options.spatial
    is_default = not (is_staged or inputs.formula or inputs.errors)
    fit = _in_two_stages(plots, inputs, options, notes) if is_staged else _in_one_stage(inputs)
    errors, overall = (
        _with_default_errors(plots, inputs) if is_default else (PlotErrors(plots), fit(plots, True))
    )
    plot_environments = plots.select("trial").join(trials, "trial", maintain_order="left")["environment"]
    rows = plot_environments.to_frame().with_row_index().group_by("environment").agg("index")
    adjusted = errors.rows
    groups = {name: adjusted[indices] for name, indices in rows.sort("environment").rows()}
    if overall.problem and inputs.errors:
        raise DataError(overall.problem, fix="Give a simpler --residual, or check the design's columns.")
    with threadpool_limits(1):  # on small matrices, more threads are slower
        estimates = {name: fit(part, False) if len(groups) > 1 else overall for name, part in groups.items()}
    if overall.problem and all(result.problem for result in estimates.values()):
        raise DataError(overall.problem, fix="Give a simpler --formula, or check the design's columns.")
    if overall.problem:
        notes = [warning("no_overall_means", f"No means across environments. {overall.problem}"), *notes]
    else:
        residual = f"; residual: {overall.structured.errors}" if overall.structured else ""
        notes = [
            info("model", f"Model: {overall.formula}{residual}"),
            *overall.notes,
            *notes,
            *_remarks(plots, inputs, overall, is_staged),
        ]
    if len(groups) > 1 and not (is_staged and len(groups) == len(trials)):
        notes += two_stage.models_used(estimates, "environment")
    with threadpool_limits(1):
        tables = _tables(
            {None: overall, **estimates}, {None: plots, **groups}, is_staged or bool(errors.residual)
        )
    residual_used = pl.coalesce("residual", pl.lit(errors.residual, pl.String))
    tables["blue_summary"] = tables["blue_summary"].with_columns(
        residual=residual_used, is_default=is_default
    )
    transform = pl.lit(transform_of(trait, inputs.formula), pl.String)
    tables["blue_summary"] = tables["blue_summary"].with_columns(transform=transform)
    return Result(tables | _model_tables(overall, tables["blue_variances"], notes), notes)


def _with_default_errors(plots: pl.DataFrame, inputs: Inputs) -> tuple[PlotErrors, Estimate]:
    """Fit all trials with their own error variances and field trends."""
    chosen = choose_errors(plots, model.design_formula(plots, inputs.treatments, []))
    # With accessions fixed, only the repeated plots of a trial can measure its trend.
    if (
        plots["trial"].n_unique() > 1
        or len(plots) - plots["accession"].n_unique() < MIN_REPEATS_FOR_ONE_STAGE
    ):
        chosen = dataclasses.replace(chosen, is_one_stage=False)

    def fit(errors: PlotErrors) -> Estimate:
        found = estimate(errors.rows, None, inputs.treatments)
        if found.problem and errors.residual:
            raise DataError(found.problem, fix="")
        return found

    notes: list[Note] = []
    errors, found = chosen.fitted(fit, notes)
    words = model.design_reasons(parse_formula(found.formula)) if found.formula else []
    return errors, dataclasses.replace(found, notes=[*words, *notes, *found.notes])


Fitter = Callable[[pl.DataFrame, bool], Estimate]  # takes plots, and whether they are those of all trials


def _in_one_stage(inputs: Inputs) -> Fitter:
    def fit(plots: pl.DataFrame, is_all: bool) -> Estimate:
        errors = (inputs.errors or Errors()) if inputs.is_structured else None
        if errors and errors.axes and not is_all:
            try:
                terms.field_parts(plots, errors, [])
            except DataError:  # no plot of this environment has a position
                errors = Errors(errors.by)
        return estimate(
            plots, inputs.formula, inputs.treatments, errors, is_strict=is_all and bool(inputs.formula)
        )

    return fit


def _in_two_stages(plots: pl.DataFrame, inputs: Inputs, options: Options, notes: list[Note]) -> Fitter:
    first = two_stage.each_trial(plots, inputs, spatial=options.spatial, notes=notes)
    formula = with_fixed_accession(two_stage.split_formula(plots, inputs.formula)[1])
    if len(first) > 1:
        notes += two_stage.models_used(first, "trial")
        means = two_stage.weighted_means(plots, first, formula, notes)

    def fit(subset: pl.DataFrame, is_all: bool) -> Estimate:
        if len(trials := subset["trial"].unique()) == 1:
            return first[trials[0]]
        without_means = failure(subset, NO_TRIAL_MEAN)
        if (rows := means.filter(pl.col("trial").is_in(trials.implode()))).is_empty():
            return without_means
        second = estimate(rows, formula, ())
        missing = without_means.rows.join(second.rows, "accession", "anti")
        return dataclasses.replace(second, rows=pl.concat([second.rows, missing]).sort("accession"))

    return fit


def _remarks(plots: pl.DataFrame, inputs: Inputs, overall: Estimate, is_staged: bool) -> list[Note]:
    variances = ((term, variance) for term, (variance, _) in overall.variances.items())
    notes = [] if overall.structured else zero_variance_notes(variances)
    if not overall.variances:
        return notes
    linked = plots.filter(in_largest_group(plots, []))
    if is_staged:
        return notes + model.design_warnings(linked, Formula((), ()))
    return notes + model_remarks(linked, inputs.treatments, parse_formula(overall.formula or ""))


def _model_tables(overall: Estimate, variances: pl.DataFrame, notes: list[Note]) -> dict[str, pl.DataFrame]:
    """Describe the model across all environments."""
    tables = {"blue_parameters": results.plain_parameters(variances.filter(pl.col("environment").is_null()))}
    if overall.structured:
        tables["blue_parameters"] = results.variance_parameters(overall.structured)
        tables["blue_field_residuals"] = results.field_residuals(overall.structured)
    if overall.fit and overall.fitted and results.can_be_tested(overall.fit, notes):
        # Accessions are tested after the other main effects, which takes a design in that order.
        formula, plots = overall.fitted
        fixed = sorted(formula.fixed, key=lambda term: (len(term), term == model.ACCESSION))
        formula = dataclasses.replace(formula, fixed=tuple(fixed))
        fit = overall.fit.with_design(FixedDesign(model.fixed_terms(plots, formula)))
        tables["blue_wald_tests"] = results.wald_tests(formula, fit, notes)
    return tables


def _tables(
    estimates: dict[str | None, Estimate], groups: dict[str | None, pl.DataFrame], is_staged: bool
) -> dict[str, pl.DataFrame]:
    summaries, blues = [], []
    for name, result in estimates.items():
        plots = groups[name]
        rows, critical = with_letters(result)
        blues.append(rows)
        place = {key: plots[key][0] if plots[key].n_unique() == 1 else None for key in ("year", "location")}
        year = str(place["year"])  # text if the formula has it
        fit = None if is_staged else result.fit
        summaries.append(
            {
                "environment": name,
                "formula": result.formula,
                "n_plots": len(plots),
                "n_accessions": len(result.rows),
                "n_trials": plots["trial"].n_unique(),
                "n_estimated": result.rows["blue"].count(),
                "mean_difference_variance": result.mean_difference_variance,
                "tukey_difference": critical,
                "notes": " ".join(map(str, result.notes)) or None,
                "residual": str(result.structured.errors) if result.structured else None,
                "reml_criterion": fit.criterion if fit else np.nan,
                "n_parameters": fit.n_parameters if fit else None,
                "aic": fit.aic if fit else np.nan,
                "data_digest": data_digest(plots) if fit and name is None else None,
                "year": int(year) if year.isdecimal() else None,
                "location": place["location"],
            }
        )
    texts = dict.fromkeys(
        ("environment", "formula", "notes", "location", "residual", "data_digest"), pl.String
    )
    summary = pl.DataFrame(
        summaries,
        schema_overrides=texts | dict.fromkeys(("year", "n_parameters"), pl.Int64),
        infer_schema_length=None,
    )
    owners = [index for index, result in enumerate(estimates.values()) for _ in range(len(result.rows))]
    places = summary.select("environment", "year", "location")[owners]
    variances = pl.DataFrame(
        [
            (name, term, *pair)
            for name, result in estimates.items()
            for term, pair in result.variances.items()
        ],
        {"environment": pl.String, "term": pl.String, "variance": pl.Float64, "se": pl.Float64},
        orient="row",
    )
    return {
        "blues": pl.concat(blues).hstack(places),
        "blue_summary": summary.drop("year", "location").fill_nan(None),
        "blue_variances": variances.fill_nan(None),
    }


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute, in_processes=True),
    writes=tuple(TABLES),
    revision=4,
    revision_reason="the default model allows for whole plots, noisy trials, field trends, entry codes "
    "and selection",
    traits=lambda options, read: data.traits_to_fit(options.formula, options.trait, read),
)
