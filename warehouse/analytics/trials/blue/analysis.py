"""Fits mixed models with accessions fixed, for least-squares means within and across environments."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import polars as pl
from threadpoolctl import threadpool_limits

from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import model, two_stage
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
    CheckOption,
    EnvironmentOption,
    Inputs,
    given_formula,
    model_remarks,
    read_plots,
    usable_plots,
    with_environments,
    zero_variance_notes,
)
from warehouse.errors import DataError, UsageError
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Analysis, Reader, Result

PLACE = ("year", "season", "location")
NO_TRIAL_MEAN = "None of its trials gives it a mean."


@dataclass(frozen=True, kw_only=True)
class Options(two_stage.StageOptions):
    formula: Annotated[
        str | None,
        'Model in lme4\'s notation, such as "y ~ accession + (1|trial:rep)". Default: from the design.',
    ] = None
    environment_by: EnvironmentOption = "trial"
    check: CheckOption = ()


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    formula = given_formula(options.formula, trait)
    if formula and (model.ACCESSION not in formula.fixed or model.ACCESSION in formula.random):
        raise UsageError("BLUEs need accession in the formula as a fixed term, and not as (1|accession).")
    two_stage.check_options(options, formula, None)
    return read_plots(trait, formula, read, options.check)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    plots = usable_plots(trait, inputs, options.accessions, notes)
    labelled = with_environments(plots.select("trial", *PLACE), options.environment_by, notes)
    trials = labelled.unique("trial", keep="first").sort("environment", "trial")
    plots = plots.join(trials.select("trial"), "trial", "semi", maintain_order="left")
    plot_environments = plots.select("trial").join(trials, "trial", maintain_order="left")["environment"]
    rows = plot_environments.to_frame().with_row_index().group_by("environment").agg("index")
    groups = {name: plots[indices] for name, indices in rows.sort("environment").rows()}
    is_staged = options.two_stage or options.spatial
    fit = _in_two_stages(plots, inputs, options, notes) if is_staged else _in_one_stage(inputs)

    overall = fit(plots, True)
    with threadpool_limits(1):  # on small matrices, more threads are slower
        estimates = {name: fit(part, False) if len(groups) > 1 else overall for name, part in groups.items()}
    if overall.problem and all(result.problem for result in estimates.values()):
        raise DataError(overall.problem, fix="Give a simpler --formula, or check the design's columns.")
    if overall.problem:
        notes = [warning("no_overall_means", f"No means across environments. {overall.problem}"), *notes]
    else:
        notes = [
            info("model", f"Model: {overall.formula}"),
            *overall.notes,
            *notes,
            *_remarks(plots, inputs, overall, is_staged),
        ]
    if len(groups) > 1 and not (is_staged and len(groups) == len(trials)):
        notes += two_stage.models_used(estimates, "environment")
    with threadpool_limits(1):
        return Result(_tables({None: overall, **estimates}, {None: plots, **groups}), notes)


Fitter = Callable[[pl.DataFrame, bool], Estimate]  # takes plots, and whether they are those of all trials


def _in_one_stage(inputs: Inputs) -> Fitter:
    given = inputs.formula
    return lambda plots, is_all: estimate(plots, given, inputs.treatments, is_strict=is_all and bool(given))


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
    notes = zero_variance_notes((term, variance) for term, (variance, _) in overall.variances.items())
    if not overall.variances:
        return notes
    linked = plots.filter(in_largest_group(plots, []))
    if is_staged:
        return notes + model.design_warnings(linked, Formula((), ()))
    return notes + model_remarks(linked, inputs.treatments, parse_formula(overall.formula or ""))


def _tables(
    estimates: dict[str | None, Estimate], groups: dict[str | None, pl.DataFrame]
) -> dict[str, pl.DataFrame]:
    summaries, blues = [], []
    for name, result in estimates.items():
        plots = groups[name]
        rows, critical = with_letters(result)
        blues.append(rows)
        place = {key: plots[key][0] if plots[key].n_unique() == 1 else None for key in ("year", "location")}
        year = str(place["year"])  # text if the formula has it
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
                "year": int(year) if year.isdecimal() else None,
                "location": place["location"],
            }
        )
    texts = dict.fromkeys(("environment", "formula", "notes", "location"), pl.String)
    summary = pl.DataFrame(summaries, schema_overrides=texts | {"year": pl.Int64}, infer_schema_length=None)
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
    common.each_trait(compute),
    writes=("blues", "blue_summary", "blue_variances"),
    revision=3,
    revision_reason="the default model has the error of whole plots, and entry codes are no treatment",
)
