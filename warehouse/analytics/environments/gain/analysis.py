"""Separates a trait's genetic trend from its non-genetic one in one mixed model (Piepho et al. 2014).

Accession effects are regressed on the year of origin, and year effects on the year of trial.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from warehouse.analytics.environments.gain.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.trials import cohorts, model, plot_data
from warehouse.analytics.shared.trials.formula import Formula, Term, Variable
from warehouse.analytics.shared.trials.plot_data import VALUE, fit_model, read_plots
from warehouse.analytics.shared.trials.plot_data import Inputs as Plots
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Codes, Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader, Result, limited
from warehouse.schema.plot_choice import PlotChoice, choice_of
from warehouse.stats.mixed.engine.functions import fixed_effects
from warehouse.stats.mixed.reml import RemlFit
from warehouse.stats.trials.connectivity import linked_groups, shared_accessions

MIN_YEARS, FEW_YEARS = 3, 5
SLOPES = ("origin_year", "trial_year")
GENETIC = {"accession", "cohort"}


@dataclass(frozen=True, kw_only=True)
class Options(common.CommonOptions):
    origin: Annotated[
        str | None,
        "Column with each accession's year of release or crossing. "
        "Default: one named like yor or release_year, or else the first trial's year.",
    ] = None
    first_year: Annotated[int | None, "Leave out trials before this year."] = None
    last_year: Annotated[int | None, "Leave out trials after this year."] = None

    @property
    def spared_traits(self) -> tuple[str, ...]:
        return (self.origin,) if self.origin else ()


@dataclass(frozen=True)
class Inputs:
    plots: Plots
    entries: pl.DataFrame  # the accession, year, season and is_check of all plots, whichever traits they have
    origins: tuple[str, pl.DataFrame] | None  # the name and rows of a column with years of origin


def gather(options: Options, trait: str, read: Reader) -> Inputs:
    # An accession's year of origin does not depend on the choice of plots.
    read_all = limited(read, PlotChoice(check=choice_of(options).check))
    entries = read_all(Read("plots")).filter(pl.col("trial").is_not_null())
    entries = entries.select("accession", "year", "season", "is_check")
    origins = cohorts.read_origins(options.origin, entries, read_all)
    return Inputs(read_plots(trait, None, read), entries, origins)


def compute(options: Options, trait: str, inputs: Inputs) -> Result:
    notes: list[Note] = []
    plots = _dated_plots(options, trait, inputs, notes)
    _check_years(plots, notes)
    formula, fit = fit_model(plots, _formula(plots, inputs.plots.treatments, notes), notes, is_given=False)
    # One column of off_trend is always redundant.
    if sum(dropped.sum() for dropped in fit.dropped) > plots["cohort"].has_nulls():
        raise DataError("Year of origin and year of trial cannot be told apart.", fix="Load more years.")
    codes = [model.random_codes(plots, term) for term in formula.random]
    starts = np.cumsum([len(dropped) for dropped in fit.dropped])  # the intercept comes first
    columns = starts[[formula.fixed.index(model.term_of(name)) for name in SLOPES]]
    functions = fixed_effects(fit.design.on_basis(np.eye(starts[-1])[columns])[0])
    slopes, covariance = fit.fit.values(functions), fit.fit.error_covariances(functions, functions)
    years = _years(_add_trends(plots, formula, fit, codes, slopes))
    n_origins, n_years = (len(years.filter(trend=trend)) for trend in ("genetic", "non-genetic"))
    trends = _trends(slopes, covariance, np.array([n_origins, n_years, min(n_origins, n_years)]))
    baseline = years["fitted"][0]
    gains = trends.with_columns(
        percent=100 * pl.col("slope") / baseline if baseline > 0 else pl.lit(None, pl.Float64),
        baseline=baseline,
        n_accessions=plots.drop_nulls("cohort")["accession"].n_unique(),
        formula=pl.lit(str(formula)),
        origin=pl.lit(inputs.origins[0] if inputs.origins else None, pl.String),
    )
    if baseline <= 0:
        notes.append(info("no_percentages", "There are no percentages, as the baseline is not positive."))
    return Result({"gains": gains, "gain_years": years}, [info("model", f"Model: {formula}"), *notes])


def _dated_plots(options: Options, trait: str, inputs: Inputs, notes: list[Note]) -> pl.DataFrame:
    """Add the columns of the cohorts, and `trial_year`, which counts from the first year."""
    plots = inputs.plots.plots.with_columns(year=cohorts.trial_year())
    if len(plots) and not plots["year"].count():
        raise DataError(f"No plot of {trait} has a year.", fix="Load the trials with --column year=NAME.")
    if undated := plots["year"].null_count():
        notes.append(warning("plots_left_out", f"Left out {count(undated, 'plot')} with no year."))
    dated = plots.filter(pl.col("year").is_between(options.first_year or 0, options.last_year or 9999))
    if len(plots) and dated.is_empty():
        raise DataError(f"No plot of {trait} is from these years.", fix="See --first-year and --last-year.")
    plots = plot_data.usable_plots(trait, Plots(dated, None, []), options.accessions, notes)
    dates = cohorts.date_accessions(inputs.entries, inputs.origins, notes)
    notes += cohorts.off_trend_notes(plots, dates)
    trial_year = (pl.col("year") - pl.min("year")).cast(pl.Float64)
    return cohorts.with_cohorts(plots, dates).with_columns(trial_year=trial_year)


def _check_years(plots: pl.DataFrame, notes: list[Note]) -> None:
    years, n_origins = plots["year"].unique().sort(), plots["cohort"].drop_nulls().n_unique()
    span = f"{count(len(years), 'year')} of trials and {count(n_origins, 'year')} of origin"
    if min(len(years), n_origins) < MIN_YEARS:
        fix = "Load more years, or give years of release with --origin."
        raise DataError(f"A trend needs {MIN_YEARS} years, but the data have {span}.", fix=fix)
    if min(len(years), n_origins) < FEW_YEARS:
        notes.append(warning("few_years", f"With only {span}, the trends are imprecise."))
    shared = shared_accessions(model.level_codes(plots, ["year"]), model.level_codes(plots, ["accession"]))
    for min_shared in (1, model.WELL_LINKED):
        if (groups := linked_groups(shared >= min_shared)).any():
            other_years = listing(years.filter(groups != np.bincount(groups).argmax()))
            if min_shared == 1:
                raise DataError(
                    f"No accession links {other_years} to the other years, so genetic change cannot be "
                    "separated from environmental change.",
                    fix="Load trials with common checks, or choose years with --first-year and --last-year.",
                )
            text = f"Fewer than {min_shared} accessions link {other_years} to any of the other years."
            notes.append(warning("weakly_connected_years", text))


def _formula(plots: pl.DataFrame, treatments: list[str], notes: list[Note]) -> Formula:
    """Return the design's terms, plus the deviations of years and cohorts from their trends."""
    design = model.default_formula(plots, [], notes).random
    extra_terms = [("cohort",), ("year",), ("trial",), *(("trial", name) for name in treatments)]
    extra_terms.append(("accession", "year"))
    if 1 < plots["location"].n_unique() < plots["trial"].n_unique():
        extra_terms += [("location",), ("location", "year"), ("accession", "location")]
    # If two terms group the plots alike (year and trial, with one trial a year), keep the first.
    random: dict[Term, Codes] = {}
    for term in (*design, *(model.term_of(*names) for names in extra_terms)):
        codes = model.random_codes(plots, term)
        first = np.unique(codes, return_index=True, return_inverse=True)
        canonical = first[1][first[2]]
        if len(first[0]) < len(plots) and not any(np.array_equal(canonical, c) for c in random.values()):
            random[term] = canonical
    fixed = [*SLOPES, *(["off_trend"] if plots["cohort"].has_nulls() else [])]
    return Formula(tuple((Variable(name),) for name in fixed), tuple(random))


def _add_trends(
    plots: pl.DataFrame, formula: Formula, fit: RemlFit, codes: list[Codes], slopes: Floats
) -> pl.DataFrame:
    """Add each plot's adjusted and fitted value for each trend. Both lines start at the baseline."""
    genetic, other = (slope * plots[name].to_numpy() for slope, name in zip(slopes, SLOPES, strict=True))
    lines, noise = (genetic.copy(), other.copy()), fit.residuals.copy()
    place = np.zeros(len(plots))  # location effects belong to neither trend, because locations change
    for term, levels, effects in zip(formula.random, codes, fit.effects, strict=True):
        names = {variable.name for variable in term}
        part = noise if names > {"accession"} else genetic if names <= GENETIC else other
        part = place if names == {"location"} else part
        part += np.append(effects, 0)[levels]
    intercepts = plots[VALUE].to_numpy() - genetic - other - noise - place
    baseline = intercepts[plots["cohort"].is_not_null().to_numpy()].mean()
    values = {"genetic": baseline + genetic + noise, "other": baseline + other + noise}
    return plots.with_columns(**values, genetic_line=baseline + lines[0], other_line=baseline + lines[1])


def _years(plots: pl.DataFrame) -> pl.DataFrame:
    parts = []
    trends = ("genetic", "cohort", "accession", "genetic"), ("non-genetic", "year", "trial", "other")
    for trend, year, unit, value in trends:
        means = plots.drop_nulls(year).group_by(unit, year, maintain_order=True)
        means = means.agg(pl.mean(value), fitted=pl.first(f"{value}_line")).group_by(year=year)
        by_year = means.agg(mean_value=pl.mean(value), fitted=pl.first("fitted"), n_means=pl.len())
        parts.append(by_year.sort("year").with_columns(trend=pl.lit(trend)))
    return pl.concat(parts, how="vertical_relaxed")


def _trends(slopes: Floats, covariance: Floats, n_years: Codes) -> pl.DataFrame:
    """Return the slopes with t intervals. The degrees of freedom come from years, not from plots."""
    from scipy.special import stdtr, stdtrit

    sums = np.array([[1, 0], [0, 1], [1, 1]])
    slope, se = sums @ slopes, np.sqrt(np.vecdot(sums @ covariance, sums))
    margin = stdtrit(n_years - 2, 0.975) * se
    trends = pl.DataFrame({"trend": ["genetic", "non-genetic", "total"], "slope": slope, "se": se})
    p_value = 2 * stdtr(n_years - 2, -np.abs(slope / se))
    return trends.with_columns(low=slope - margin, high=slope + margin, p_value=p_value, n_years=n_years)


REASON = "undated and old accessions are kept off the trend"
ANALYSIS = common.trait_analysis(
    Options, gather, compute, TABLES, revision=2, reason=REASON, in_processes=True
)
