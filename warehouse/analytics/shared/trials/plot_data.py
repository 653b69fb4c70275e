"""Reads a trait's plots, and fits mixed models to them: the steps that the analyses of trials share."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.traits import attribute_names, how_fitted, read_unscreened, read_variable
from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import Formula, Term, parse_formula, source_column, spell
from warehouse.analytics.shared.trials.residual import Errors
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.mixed.design import FixedDesign
from warehouse.stats.mixed.engine import fit as engine
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual, field_term
from warehouse.stats.mixed.reml import START, NotIdentifiableError, RemlFit

if TYPE_CHECKING:
    from warehouse.analytics.shared.relationships import Sources

VALUE = ""  # the trait's column; no variable can have an empty name
ERROR, N_PLOTS = "`error`", "`n_plots`"  # in stage two, a mean's known variance and its plots
RELATIVE = "`relative`"  # a plot's error variance, as a multiple of the estimated one
FIELD = "`field`"  # the field of a plot whose trend is fitted with the other terms, or −1
ROW, COL = "`row`", "`col`"  # its place in that field
TREATMENT = re.compile(
    r"(?i)(treatment|trt|treat|trat|traitement|tratamento|tratamiento|management|irrigation)s?[\W_]*(name|no|num|number|\d)?"
)
BREEDBASE_TREATMENT = re.compile(r".+\|\w*TREATMENT\w*:\d+")  # as in nitrogen|EXPERIMENT_TREATMENT:0000002
FEW_REPEATS = 10
MIN_SHARE_OF_ENTRY_CODES = 0.9  # of a column's codes in a trial that each belong to one accession

Fit = TypeVar("Fit")
Grouping = Literal["trial", "location", "year", "location-year"]
EnvironmentOption = Annotated[
    Grouping, "What defines an environment: trial, location, year or location-year."
]


@dataclass(frozen=True)
class Inputs:
    plots: pl.DataFrame  # the design, plot_id, VALUE, and a column for each name in the formula
    formula: Formula | None
    treatments: list[str]  # those that differ within a trial
    better: str | None = None  # higher or lower, for an analysis that ranks
    origins: tuple[str, pl.DataFrame] | None = None  # the name and rows of a column with years of origin
    entry_codes: tuple[str, ...] = ()  # columns headed like treatments that number the entries of some trial
    errors: Errors | None = None  # as --residual gives them
    traits: dict[str, pl.DataFrame] | None = None  # the plots of each trait, if the formula has several
    sources: "Sources | None" = None  # of the formula's relationships

    @property
    def is_structured(self) -> bool:
        return bool(self.errors or (self.formula and not self.formula.is_plain))

    @property
    def names(self) -> list[str]:
        """The variables of the formula and of the residual."""
        return list(
            dict.fromkeys(name for part in (self.formula, self.errors) if part for name in part.names)
        )


def given_formula(text: str | None, trait: str, *, allows_structures: bool = False) -> Formula | None:
    if text is None:
        return None
    formula = parse_formula(text)
    if not formula.is_plain and not allows_structures:
        problem = "This analysis takes one untransformed trait, and random terms such as (1|g) only."
        raise UsageError(problem, fix="`warehouse run blup` fits this formula, and tests its fixed terms.")
    if not formula.has_several_traits and (name := formula.responses[0].name).casefold() not in (
        "y",
        trait.casefold(),
    ):
        raise UsageError(f"The formula starts with {name!r}.", fix="Write y for the trait.")
    return formula


def read_plots(
    trait: str,
    formula: Formula | None,
    read: Reader,
    derived: Collection[str] = (),
    errors: Errors | None = None,
) -> Inputs:
    """A name in `derived` is read only if it has been loaded."""
    plots = read(Read("plot_values", trait=trait)).filter(pl.col("trial").is_not_null())
    plots = plots.select(*model.DESIGN, "plot_id", **{VALUE: "value"})
    treatments = [name for name in attribute_names(read) if TREATMENT.fullmatch(name)]
    factors = [name for name in attribute_names(read) if BREEDBASE_TREATMENT.fullmatch(name)]
    variables = [name for part in (formula, errors) if part for name in part.names]
    named = list(map(source_column, variables))
    for name in dict.fromkeys([*treatments, *factors, *named]):
        if name in model.DESIGN:
            continue
        try:
            if errors and name == errors.known:
                rows = read_unscreened(name, read)
            else:
                rows = read_variable(name, read, [*model.DESIGN, *derived])[1]
        except DataError:
            if name in derived or (name == "treatment" and factors):
                continue
            raise
        # A table of one value per accession has no trial, and applies to all the accession's plots.
        key = "plot_id" if rows["trial"].count() else "accession"
        plots = plots.join(rows.select(key, **{name: "value"}), key, "left", maintain_order="left")
    if factors and ("treatment" in named or not set(factors) & set(named)):
        plots, treatments = _with_one_treatment(plots, factors), [*dict.fromkeys([*treatments, "treatment"])]
    linear = dict.fromkeys(name for name in variables if name not in plots and source_column(name) in plots)
    plots = plots.with_columns(_centred_numbers(plots, name) for name in linear)
    entry_codes = []
    for name in (name for name in treatments if name not in named):
        if (is_code := _is_entry_code(plots, name)).any():
            entry_codes.append(name)
            plots = plots.with_columns(pl.when(~is_code).then(name).alias(name))
    treatments = varying_treatments(plots, treatments)
    return Inputs(plots, formula, treatments, entry_codes=tuple(entry_codes), errors=errors)


def _centred_numbers(plots: pl.DataFrame, name: str) -> pl.Series:
    """Return the column lin(x). It is null where x is not a number."""
    numbers = plots[source_column(name)].cast(pl.Float64, strict=False)
    return (numbers - numbers.mean() if numbers.count() else numbers).alias(name)


def _with_one_treatment(plots: pl.DataFrame, factors: list[str]) -> pl.DataFrame:
    """Fill `treatment` from Breedbase's columns, each of which may hold a factor or mark one level of it."""
    labels = (pl.lit(f"{name.rpartition('|')[0]}: ") + pl.col(name).cast(pl.String) for name in factors)
    combined = pl.concat_str(labels, separator="; ", ignore_nulls=True).replace("", None)
    given = [pl.col("treatment").cast(pl.String)] if "treatment" in plots.columns else []
    return plots.with_columns(treatment=pl.coalesce(*given, combined))


def _is_entry_code(plots: pl.DataFrame, name: str) -> pl.Series:
    """Mark the plots of trials in which a "treatment" column only numbers the entries.

    A real treatment is given to several accessions. A check may have several entry numbers.
    """
    coded = plots.drop_nulls(name)
    codes = coded.group_by("trial", name).agg(is_single=pl.n_unique("accession") == 1)
    codes = codes.group_by("trial").agg(share=pl.mean("is_single"), n_codes=pl.len())
    trials = codes.join(coded.group_by("trial").agg(n_accessions=pl.n_unique("accession")), "trial").filter(
        pl.col("share") >= MIN_SHARE_OF_ENTRY_CODES,
        2 * pl.col("n_accessions") > pl.col("n_codes"),
        pl.col("n_codes") > 1,
    )
    return plots["trial"].is_in(trials["trial"].implode())


def varying_treatments(plots: pl.DataFrame, treatments: Sequence[str]) -> list[str]:
    return [name for name in treatments if len(plots.unique(["trial", name])) > plots["trial"].n_unique()]


def usable_plots(trait: str, inputs: Inputs, accessions: tuple[str, ...], notes: list[Note]) -> pl.DataFrame:
    """Return the plots that a model can use, with `trial` and `accession` as `numbered` gives them."""
    if inputs.plots.is_empty():
        fix = "A table of one value per accession needs no model: `warehouse run gwas` uses it as it is."
        raise DataError(f"{trait} has no plot records.", fix=fix)
    plots = common.chosen_accessions(inputs.plots, accessions, notes)
    if inputs.entry_codes:
        text = f"Where {listing(inputs.entry_codes)} only numbers the entries, it is not a treatment."
        notes.append(info("entry_codes", text))
    names = [name for name in inputs.names if name in plots.columns]
    if "year" in names:  # such as 2019/20 and Y1, which `year` alone would lose
        plots = plots.with_columns(year=year_label())
    for name in names:
        if not plots[name].count():
            raise DataError(f"No plot of {trait} has a value for {name}.", fix="Leave it out of the formula.")
        if name not in model.WITHIN_TRIAL and (n_missing := plots[name].null_count()):
            notes.append(warning("plots_left_out", f"Left out {count(n_missing, 'plot')} with no {name}."))
            plots = plots.drop_nulls(name)
    if plots["accession"].n_unique() < 2:
        raise DataError(f"Only one accession has {trait}.", fix="Models compare accessions: load more.")
    common.check_varies(trait, plots[VALUE], "plots")
    return numbered(plots)


def data_digest(plots: pl.DataFrame) -> str:
    """Identify the plots and values of a fit. Likelihoods are comparable only if it is the same."""
    ordered = plots.select("trial", "accession", value=VALUE).sort(pl.all())
    return hashlib.sha256(ordered.write_csv().encode()).hexdigest()[:16]


def year_label() -> pl.Expr:
    return pl.coalesce(pl.col("year").cast(pl.String), "season")


def numbered(plots: pl.DataFrame) -> pl.DataFrame:
    """Make `trial` and `accession` sorted Enums, so that their codes are computed only once."""
    names = ("trial", "accession")
    return plots.cast({name: pl.Enum(plots[name].unique().cast(pl.String).sort()) for name in names})


def with_environments(plots: pl.DataFrame, by: Grouping, notes: list[Note]) -> pl.DataFrame:
    """Add the text column `environment`, such as "Ibadan 2019". Plots that have none are left out."""
    year = year_label()
    label = {
        "trial": pl.col("trial").cast(pl.String),
        "location": pl.col("location"),
        "year": year,
        "location-year": pl.concat_str("location", year, separator=" "),
    }[by]
    plots, needed = plots.with_columns(environment=label), by.replace("-", " and ")
    if not plots["environment"].count():
        raise DataError(f"No plot has a {needed}.", fix="Load them with one, or leave out --environment-by.")
    if n_missing := plots["environment"].null_count():
        notes.append(warning("plots_left_out", f"Left out {count(n_missing, 'plot')} with no {needed}."))
    return plots.drop_nulls("environment")


def fit_model(
    plots: pl.DataFrame,
    formula: Formula,
    notes: list[Note],
    *,
    is_given: bool,
    start: Mapping[Term, float] | None = None,
    precision: float = 0.0,
) -> tuple[Formula, RemlFit]:
    """Fit a model by REML. Unless the user gave the formula, drop any term that is not identifiable.

    `start` has the variance ratios of a similar model, which shorten the search.
    """
    design, (trends, residual) = FixedDesign(model.fixed_terms(plots, formula)), error_terms(plots)
    y = plots[VALUE].cast(pl.Float64).to_numpy()

    def fit(tried: Formula) -> RemlFit:
        random = [RandomTerm(model.random_codes(plots, term)) for term in tried.random]
        ratios = [start.get(term, START) for term in tried.random] if start else []
        first = np.array(ratios + [START] * len(trends)) if start else None
        whole = Model(y, design, [*random, *trends], residual)
        return RemlFit(engine.fit_model(whole, start=first, precision=precision), design)

    return fit_separable(fit, formula, notes, is_given=is_given)


def error_terms(plots: pl.DataFrame) -> tuple[list[RandomTerm], Residual]:
    """Return any field trend and the residual, from the columns ERROR, RELATIVE and FIELD."""
    if ERROR in plots.columns:
        return [], Residual(None, known=plots[ERROR].to_numpy())
    relative = plots[RELATIVE].to_numpy() if RELATIVE in plots.columns else None
    if FIELD not in plots.columns:
        return [], Residual(relative=relative)
    trend = field_term(plots[ROW].to_numpy(), plots[COL].to_numpy(), plots[FIELD].to_numpy())
    if relative is not None:  # a noisy trial has a stronger trend too
        trend = dataclasses.replace(trend, components=None, covariates=np.sqrt(relative)[:, np.newaxis])
    return [trend], Residual(relative=relative)


def fit_separable(
    fit: Callable[[Formula], Fit], formula: Formula, notes: list[Note], *, is_given: bool
) -> tuple[Formula, Fit]:
    """Call `fit` with fewer random terms until their variances can be told apart. (1|accession) stays."""
    while True:
        try:
            return formula, fit(formula)
        except NotIdentifiableError as error:
            names = [
                spell(formula.random[i]) if i < len(formula.random) else "the residual" for i in error.terms
            ]
            confounded = [formula.random[i] for i in error.terms if i < len(formula.random)]
            droppable = [term for term in confounded if term != model.ACCESSION]
            term_name = spell(droppable[-1]) if droppable else names[0]
            others = " and ".join(name for name in names if name != term_name) or "the fixed effects"
            if is_given or not droppable:
                fix = "Leave one of them out of the formula, or load plots that separate them."
                raise DataError(
                    f"In these plots {term_name} cannot be told from {others}.", fix=fix
                ) from None
            text = f"Left out {term_name}: in these plots it cannot be told from {others}."
            notes.append(info("term_left_out", text))
            formula = dataclasses.replace(
                formula, random=tuple(t for t in formula.random if t != droppable[-1])
            )


def model_remarks(plots: pl.DataFrame, treatments: Sequence[str], formula: Formula) -> list[Note]:
    """Return notes on how covariates were fitted, and warnings about the design."""
    notes = variable_remarks(plots, treatments, formula) + few_repeats_warning(plots)
    return notes + model.design_warnings(plots, formula)


def few_repeats_warning(plots: pl.DataFrame) -> list[Note]:
    repeats = len(plots) - plots["accession"].n_unique()
    text = f"The residual variance is estimated from only {count(repeats, 'repeated plot')}."
    return [warning("few_repeats", text)] if repeats < FEW_REPEATS else []


def zero_variance_notes(variances: Iterable[tuple[str, float]]) -> list[Note]:
    return [info("zero_variance", f"The variance of {term} is zero.") for term, v in variances if not v]


def variable_remarks(plots: pl.DataFrame, treatments: Sequence[str], formula: Formula) -> list[Note]:
    variables = dict.fromkeys(v for term in formula.fixed for v in term if v.name not in model.DESIGN)
    notes = [how_fitted(v.name, plots[v.name].cast(str) if v.as_factor else plots[v.name]) for v in variables]
    fitted = {source_column(name).casefold() for name in formula.names}
    for name in (name for name in treatments if name.casefold() not in fitted):
        if any(plots.n_unique([v.name, name]) == plots[v.name].n_unique() for v in variables):
            continue  # it is fitted under the name that it had in the file
        text = f"{name} differs within trials, and is not in the formula."
        notes.append(warning("treatment_not_fitted", text))
    return notes
