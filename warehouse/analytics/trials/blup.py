"""Fits a mixed model to a trait's plots by REML, with accessions random, to predict their genetic values."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics import common
from warehouse.analytics.traits import attribute_names, how_fitted, read_variable
from warehouse.analytics.trials import model
from warehouse.analytics.trials.formula import Formula, Term, parse_formula, spell
from warehouse.errors import DataError, UsageError, count
from warehouse.schema.analysis import Analysis, Read, Reader, Result
from warehouse.stats.reml import NotIdentifiableError, RemlFit, fit_reml

TREATMENT = re.compile(r"(?i)(treatment|trt|management|irrigation)s?[\W_]*(name|no|num|number|\d)?")
FEW_REPEATS = 10
NO_RELIABILITY = 1e-8  # zero but for rounding


@dataclass(frozen=True, kw_only=True)
class Options(common.CommonOptions):
    formula: Annotated[
        str | None,
        'Model in lme4\'s notation, such as "y ~ trial + (1|accession)". Default: from the design.',
    ] = None


@dataclass(frozen=True)
class Inputs:
    plots: pl.DataFrame  # with a column for each name in the formula
    formula: Formula | None
    treatments: list[str]  # those that differ within a trial


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    plots = read(Read("plot_values", trait=trait)).filter(pl.col("trial").is_not_null())
    plots = plots.select(*model.DESIGN, "plot_id", **{"": "value"})  # no variable can have that name
    formula = None if options.formula is None else parse_formula(options.formula)
    if formula and formula.response.casefold() not in ("y", trait.casefold()):
        raise UsageError(f"The formula starts with {formula.response!r}.", fix="Write y for the trait.")
    if formula and (model.ACCESSION not in formula.random or model.ACCESSION in formula.fixed):
        raise UsageError("BLUPs need (1|accession) in the formula, and accession not as a fixed term.")
    treatments = [name for name in attribute_names(read) if TREATMENT.fullmatch(name)]
    for name in dict.fromkeys([*treatments, *(formula.names if formula else ())]):
        if name not in model.DESIGN:
            rows = read_variable(name, read, model.DESIGN)[1]
            # A table of one value per accession has no trial, and applies to all the accession's plots.
            key = "plot_id" if rows["trial"].count() else "accession"
            plots = plots.join(rows.select(key, **{name: "value"}), key, "left", maintain_order="left")
    varying = [name for name in treatments if len(plots.unique(["trial", name])) > plots["trial"].n_unique()]
    return Inputs(plots, formula, varying)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[str] = []
    plots = _usable_plots(options, trait, inputs, notes)
    formula, fit = _fit(plots, inputs, notes)
    notes = [f"Model: {formula}", *notes, *_remarks(plots, inputs, formula)]
    codes = [model.random_codes(plots, term) for term in formula.random]
    terms = [*map(spell, formula.random), "residual"]
    notes += [
        f"The variance of {term} is zero." for term, v in zip(terms, fit.variances, strict=True) if not v
    ]

    genetic = formula.random.index(model.ACCESSION)
    variance, blup, pev = fit.variances[genetic], fit.effects[genetic], fit.pev[genetic]
    reliability = 1 - pev / variance if variance else np.zeros(len(pev))
    reliability[reliability < NO_RELIABILITY] = 0
    accessions = plots.group_by("accession").agg(n_plots=pl.len(), n_trials=pl.n_unique("trial"))
    blups = accessions.sort("accession").with_columns(
        pl.col("accession").cast(pl.String),
        blup=blup,
        pev=pev,
        reliability=reliability,
        deregressed=blup / np.where(reliability > 0, reliability, np.nan),
    )
    components = {
        "term": terms,
        "variance": fit.variances,
        "se": fit.variance_se,
        "n_levels": [int(own.max()) + 1 for own in codes] + [len(plots)],
        "at_zero": fit.variances == 0,
    }
    summary = {
        "formula": str(formula),
        "n_plots": len(plots),
        "n_accessions": len(blups),
        "n_trials": plots["trial"].n_unique(),
        "mean": float(plots[""].to_numpy().mean()),
        "reml_criterion": fit.criterion,
        "h2_holland": _holland(formula.random, codes, fit),
        "h2_cullis": max(0.0, 1 - fit.mean_difference_pev[genetic] / (2 * variance)) if variance else 0.0,
    }
    tables = {"variance_components": pl.DataFrame(components), "blup_summary": pl.DataFrame([summary])}
    return Result({"blups": blups} | tables, notes)


def _usable_plots(options: Options, trait: str, inputs: Inputs, notes: list[str]) -> pl.DataFrame:
    if inputs.plots.is_empty():
        fix = "A table of one value per accession needs no BLUPs: `warehouse run gwas` uses it as it is."
        raise DataError(f"{trait} has no plot records.", fix=fix)
    plots = common.chosen_accessions(inputs.plots, options.accessions, notes)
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
        raise DataError(f"Only one accession has {trait}.", fix="BLUPs compare accessions: load more.")
    common.check_varies(trait, plots[""], "plots")
    # Names are numbered once here, not for every term that has them.
    return plots.cast({name: pl.Enum(plots[name].unique().sort()) for name in ("trial", "accession")})


def _fit(plots: pl.DataFrame, inputs: Inputs, notes: list[str]) -> tuple[Formula, RemlFit]:
    """Fit the given model, or the default one less any term that proves inseparable."""
    given = inputs.formula
    formula = given or model.default_formula(plots, inputs.treatments, notes)
    fixed = model.fixed_terms(plots, formula)
    while True:
        try:
            random = [model.random_codes(plots, term) for term in formula.random]
            return formula, fit_reml(plots[""].to_numpy(), fixed, random)
        except NotIdentifiableError as error:
            names = [[*map(spell, formula.random), "the residual"][index] for index in error.terms]
            spare = [formula.random[i] for i in error.terms if 0 < i < len(formula.random)]
            culprit = spell(spare[-1]) if spare else names[0]
            others = " and ".join(name for name in names if name != culprit) or "the fixed effects"
            if given or not spare:
                fix = "Leave one of them out of the formula, or load plots that separate them."
                raise DataError(f"In these plots {culprit} cannot be told from {others}.", fix=fix) from None
            notes.append(f"Left out {culprit}: in these plots it cannot be told from {others}.")
            formula = dataclasses.replace(formula, random=tuple(t for t in formula.random if t != spare[-1]))


def _remarks(plots: pl.DataFrame, inputs: Inputs, formula: Formula) -> list[str]:
    variables = dict.fromkeys(v for term in formula.fixed for v in term if v.name not in model.DESIGN)
    notes = [how_fitted(v.name, plots[v.name].cast(str) if v.as_factor else plots[v.name]) for v in variables]
    fitted = {name.casefold() for name in formula.names}
    for name in (name for name in inputs.treatments if name.casefold() not in fitted):
        notes.append(f"Warning: {name} differs within trials, and is not in the formula.")
    if (repeats := len(plots) - plots["accession"].n_unique()) < FEW_REPEATS:
        notes.append(f"Warning: the residual variance rests on only {count(repeats, 'repeated plot')}.")
    return notes + model.design_warnings(plots, formula)


def _holland(terms: tuple[Term, ...], codes: list[model.Codes], fit: RemlFit) -> float:
    """Return σ²g / (σ²g + σ²ge / t + σ²rep / r + σ²e / p), after Holland et al. (2003).

    t, r and p are the harmonic means of each accession's environments, replicates and plots.
    """
    genetic = terms.index(model.ACCESSION)
    accession = codes[genetic]
    total = fit.variances[-1] * np.mean(1 / np.bincount(accession))
    for term, own, variance in zip(terms, codes, fit.variances, strict=False):
        names = {variable.name for variable in term}
        if "accession" in names or names & set(model.WITHIN_TRIAL) == {"rep"}:
            base = own.max() + 2
            total += variance * np.mean(1 / np.bincount(np.unique(accession * base + own + 1) // base))
    return float(fit.variances[genetic] / total)


ANALYSIS = Analysis(
    Options,
    gather,
    common.each_trait(compute),
    writes=("blups", "variance_components", "blup_summary"),
    revision=1,
)
