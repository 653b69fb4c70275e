"""Reads a trait's plots, and fits mixed models to them: the steps that the analyses of trials share."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

import polars as pl

from warehouse.analytics import common
from warehouse.analytics.traits import attribute_names, how_fitted, read_variable
from warehouse.analytics.trials import model
from warehouse.analytics.trials.formula import Formula, parse_formula, spell
from warehouse.errors import DataError, UsageError, count
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.reml import NotIdentifiableError, RemlFit, fit_reml

VALUE = ""  # the column of the trait: no variable can have that name
ERROR, N_PLOTS = "`error`", "`n_plots`"  # in stage two, a mean's known variance and its plots
TREATMENT = re.compile(r"(?i)(treatment|trt|management|irrigation)s?[\W_]*(name|no|num|number|\d)?")
FEW_REPEATS = 10

Fit = TypeVar("Fit")
Grouping = Literal["trial", "location", "year", "location-year"]
EnvironmentOption = Annotated[Grouping, "What makes an environment: trial, location, year or location-year."]


@dataclass(frozen=True)
class Inputs:
    plots: pl.DataFrame  # the design, plot_id, VALUE, and a column for each name in the formula
    formula: Formula | None
    treatments: list[str]  # those that differ within a trial
    better: str | None = None  # higher or lower, for an analysis that ranks


def given_formula(text: str | None, trait: str) -> Formula | None:
    formula = None if text is None else parse_formula(text)
    if formula and formula.response.casefold() not in ("y", trait.casefold()):
        raise UsageError(f"The formula starts with {formula.response!r}.", fix="Write y for the trait.")
    return formula


def read_plots(trait: str, formula: Formula | None, read: Reader) -> Inputs:
    plots = read(Read("plot_values", trait=trait)).filter(pl.col("trial").is_not_null())
    plots = plots.select(*model.DESIGN, "plot_id", **{VALUE: "value"})
    treatments = [name for name in attribute_names(read) if TREATMENT.fullmatch(name)]
    for name in dict.fromkeys([*treatments, *(formula.names if formula else ())]):
        if name not in model.DESIGN:
            rows = read_variable(name, read, model.DESIGN)[1]
            # A table of one value per accession has no trial, and applies to all the accession's plots.
            key = "plot_id" if rows["trial"].count() else "accession"
            plots = plots.join(rows.select(key, **{name: "value"}), key, "left", maintain_order="left")
    return Inputs(plots, formula, varying_treatments(plots, treatments))


def varying_treatments(plots: pl.DataFrame, treatments: Sequence[str]) -> list[str]:
    return [name for name in treatments if len(plots.unique(["trial", name])) > plots["trial"].n_unique()]


def usable_plots(trait: str, inputs: Inputs, accessions: tuple[str, ...], notes: list[str]) -> pl.DataFrame:
    """Return the plots that a model can use, with `trial` and `accession` as `numbered` gives them."""
    if inputs.plots.is_empty():
        fix = "A table of one value per accession needs no model: `warehouse run gwas` uses it as it is."
        raise DataError(f"{trait} has no plot records.", fix=fix)
    plots = common.chosen_accessions(inputs.plots, accessions, notes)
    names = inputs.formula.names if inputs.formula else []
    if "year" in names:  # such as 2019/20 and Y1, which `year` alone would lose
        plots = plots.with_columns(year=pl.coalesce(pl.col("year").cast(pl.String), "season"))
    for name in names:
        if not plots[name].count():
            raise DataError(f"No plot of {trait} has a value for {name}.", fix="Leave it out of the formula.")
        if name not in model.WITHIN_TRIAL and (lacking := plots[name].null_count()):
            notes.append(f"Warning: left out {count(lacking, 'plot')} with no {name}.")
            plots = plots.drop_nulls(name)
    if plots["accession"].n_unique() < 2:
        raise DataError(f"Only one accession has {trait}.", fix="Models compare accessions: load more.")
    common.check_varies(trait, plots[VALUE], "plots")
    return numbered(plots)


def numbered(plots: pl.DataFrame) -> pl.DataFrame:
    """Make `trial` and `accession` sorted Enums, so that names are numbered once, not for every term."""
    names = ("trial", "accession")
    return plots.cast({name: pl.Enum(plots[name].unique().cast(pl.String).sort()) for name in names})


def with_environments(plots: pl.DataFrame, by: Grouping, notes: list[str]) -> pl.DataFrame:
    """Add the text column `environment`, such as "Ibadan 2019". Plots that have none are left out."""
    year = pl.coalesce(pl.col("year").cast(pl.String), "season")
    label = {
        "trial": pl.col("trial").cast(pl.String),
        "location": pl.col("location"),
        "year": year,
        "location-year": pl.concat_str("location", year, separator=" "),
    }[by]
    plots, needed = plots.with_columns(environment=label), by.replace("-", " and ")
    if not plots["environment"].count():
        raise DataError(f"No plot has a {needed}.", fix="Load them with one, or leave out --environment-by.")
    if lacking := plots["environment"].null_count():
        notes.append(f"Warning: left out {count(lacking, 'plot')} with no {needed}.")
    return plots.drop_nulls("environment")


def fit_model(
    plots: pl.DataFrame, formula: Formula, notes: list[str], *, is_given: bool
) -> tuple[Formula, RemlFit]:
    """Fit a model by REML. One that the user has not given loses any term that proves inseparable."""
    fixed = model.fixed_terms(plots, formula)
    errors = plots[ERROR].to_numpy() if ERROR in plots.columns else None

    def fit(tried: Formula) -> RemlFit:
        random = [model.random_codes(plots, term) for term in tried.random]
        return fit_reml(plots[VALUE].to_numpy(), fixed, random, errors)

    return fit_separable(fit, formula, notes, is_given=is_given)


def fit_separable(
    fit: Callable[[Formula], Fit], formula: Formula, notes: list[str], *, is_given: bool
) -> tuple[Formula, Fit]:
    """Call `fit` with fewer random terms until their variances can be told apart. (1|accession) stays."""
    while True:
        try:
            return formula, fit(formula)
        except NotIdentifiableError as error:
            names = [[*map(spell, formula.random), "the residual"][index] for index in error.terms]
            tangled = [formula.random[i] for i in error.terms if i < len(formula.random)]
            spare = [term for term in tangled if term != model.ACCESSION]
            culprit = spell(spare[-1]) if spare else names[0]
            others = " and ".join(name for name in names if name != culprit) or "the fixed effects"
            if is_given or not spare:
                fix = "Leave one of them out of the formula, or load plots that separate them."
                raise DataError(f"In these plots {culprit} cannot be told from {others}.", fix=fix) from None
            notes.append(f"Left out {culprit}: in these plots it cannot be told from {others}.")
            formula = dataclasses.replace(formula, random=tuple(t for t in formula.random if t != spare[-1]))


def model_remarks(plots: pl.DataFrame, treatments: Sequence[str], formula: Formula) -> list[str]:
    """Say how covariates were fitted, and warn of what makes the model doubtful."""
    notes = variable_remarks(plots, treatments, formula)
    if (repeats := len(plots) - plots["accession"].n_unique()) < FEW_REPEATS:
        notes.append(f"Warning: the residual variance rests on only {count(repeats, 'repeated plot')}.")
    return notes + model.design_warnings(plots, formula)


def variable_remarks(plots: pl.DataFrame, treatments: Sequence[str], formula: Formula) -> list[str]:
    variables = dict.fromkeys(v for term in formula.fixed for v in term if v.name not in model.DESIGN)
    notes = [how_fitted(v.name, plots[v.name].cast(str) if v.as_factor else plots[v.name]) for v in variables]
    fitted = {name.casefold() for name in formula.names}
    for name in (name for name in treatments if name.casefold() not in fitted):
        notes.append(f"Warning: {name} differs within trials, and is not in the formula.")
    return notes
