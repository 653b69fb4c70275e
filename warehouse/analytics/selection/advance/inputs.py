"""Finds the candidates and their checks, and reads the values that all the data give them."""

from dataclasses import dataclass, replace
from typing import Annotated

import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.selection.profile import ProfileOptions, read_goals
from warehouse.analytics.shared.selection.values import Trait, named_checks, read_blups, read_values
from warehouse.analytics.shared.trials.cohorts import trial_year
from warehouse.errors import DataError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, limited
from warehouse.schema.plot_choice import PlotChoice, choice_of


@dataclass(frozen=True, kw_only=True)
class Options(ProfileOptions):
    trial: Annotated[
        tuple[str, ...],
        "The candidates are the entries of the trials with this name or pattern, such as '*PYT*'; "
        "repeatable. Their values use all the data. Default: the latest year's trials.",
    ] = ()
    year: Annotated[tuple[str, ...], "Take the candidates from this year or season; repeatable."] = ()
    location: Annotated[tuple[str, ...], "Take the candidates from this location; repeatable."] = ()
    where: Annotated[str | None, "Take the candidates from the plots that meet this SQL condition."] = None
    keep: Annotated[
        int | None,
        "Number to advance. Default: all that meet --require or, without it, the best fifth, if they beat "
        "the checks.",
        Between(1),
    ] = None
    retest: Annotated[
        int | None, "Most near misses to retest. Default: --keep, or a fifth of the candidates.", Between(0)
    ] = None


@dataclass(frozen=True)
class Inputs:
    candidates: pl.DataFrame  # their names, sorted
    entries: pl.DataFrame  # the `trial` and `accession` of their plots
    checks: tuple[str, ...]
    traits: list[Trait]
    covariances: dict[str, pl.DataFrame]  # each trait's rows of `check_covariances`
    notes: list[Note]


def gather(options: Options, _: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    choice, whole = choice_of(options), limited(read, PlotChoice())
    named = named_checks(options.check, read)
    goals = read_goals(options, whole, notes)
    traits = read_values(goals, "blup", {"blup": options.blup_name}, options.scale, whole, notes)
    fitted, behind = [trait.name for trait in traits if not trait.is_as_loaded], PlotChoice()
    if fitted:
        behind = whole(Read("plot_choice", trait=fitted[0], name=options.blup_name, attribute="blup"))
    plots = read(Read("plots", plots=PlotChoice(check=behind.check))).drop_nulls("trial")
    entries = read(Read("plots")) if choice.limits_plots else _default_entries(options, plots, traits)
    entries = common.chosen_accessions(entries, options.accessions, notes)
    trials = entries["trial"].unique().sort()
    marked = _marked_checks(plots, trials)
    checks = named or marked
    candidates = entries.select("accession").unique().filter(~pl.col("accession").is_in([*marked, *named]))
    if candidates.is_empty():
        raise DataError(f"Every entry of {listing(trials, 3)} is a check.", fix="Choose other trials.")
    text = (
        f"The candidates are {count(len(candidates), 'accession')} in {count(len(trials), 'trial')} "
        f"({listing(trials, 3)}). Their values use the data of all trials, not only of these."
    )
    notes += [info("candidates", text), _note_on_checks(checks)]
    if not (options.year or options.accessions):
        notes += _notes_on_earlier_years(entries.join(candidates, "accession", "semi"))
    found = [_with_covariances(replace(trait, checks=checks), options.blup_name, whole) for trait in traits]
    covariances = {trait.name: rows for trait, rows in found}
    entries = entries.select("trial", "accession").join(candidates, "accession", "semi")
    traits = [trait for trait, _ in found]
    return Inputs(candidates.sort("accession"), entries, checks, traits, covariances, notes)


def _default_entries(options: Options, plots: pl.DataFrame, traits: list[Trait]) -> pl.DataFrame:
    """Return the plots of the latest year that has values. A list of accessions needs no year."""
    years = [year for trait in traits if (year := trait.plots.select(trial_year().max()).item()) is not None]
    return plots.filter(trial_year() == max(years)) if years and not options.accessions else plots


def _marked_checks(plots: pl.DataFrame, trials: pl.Series) -> tuple[str, ...]:
    """Return the accessions that are marked in at least half of those trials that they are in.

    An entry of one trial that serves as a check in another thus stays a candidate. If these trials mark none,
    their checks are the entries that other trials mark.
    """
    marks = plots.group_by("trial", "accession").agg(pl.col("is_check").any())
    inside = marks.filter(pl.col("trial").is_in(trials.implode()))
    checks = inside.filter(pl.mean("is_check").over("accession") >= 0.5)
    if checks.is_empty():
        checks = marks.filter(pl.mean("is_check").over("accession") >= 0.5).join(inside, "accession", "semi")
    return tuple(checks["accession"].unique().sort())


def _notes_on_earlier_years(entries: pl.DataFrame) -> list[Note]:
    """A pattern such as '*PYT*' also matches the trials of seasons that were decided long ago."""
    years = entries.group_by("accession").agg(year=trial_year().max())["year"].drop_nulls()
    latest = years.max()
    if years.is_empty() or not (n_earlier := (years != latest).sum()):
        return []
    text = f"The chosen trials span several years, and {n_earlier:,} of the candidates are not in those of"
    return [warning("earlier_years", f"{text} {latest!s}. For one season's entries, add --year.")]


def _note_on_checks(checks: tuple[str, ...]) -> Note:
    if checks:
        return info("checks", f"They are compared with the mean of {listing(checks, 10)}.")
    return warning(
        "no_checks", "These trials mark no check, so there is no comparison. Name one with --check."
    )


def _with_covariances(trait: Trait, result: str, read: Reader) -> tuple[Trait, pl.DataFrame]:
    """If the BLUPs lack the covariances of any of the checks, take a copy of the result that does."""
    if trait.is_as_loaded:
        return trait, pl.DataFrame(schema={"accession": pl.String, "covariances": pl.List(pl.Float64)})
    wanted = Read("check_covariances", trait=trait.name, name=result)
    stored, marked = read(wanted), trait.rows.filter("is_check")["accession"]
    needed = set(trait.checks) & set(trait.rows["accession"])
    if needed <= set(stored["accession"]):
        return trait, stored
    read = limited(read, PlotChoice.of({"check": needed.union(marked)}))
    values = read_blups(trait.name, result, read)
    if trait.weight and not values.genetic_sd:
        raise DataError(f"Only the checks differ in {trait.name}.", fix="Leave it out of the index.")
    divisor = values.genetic_sd if trait.divisor == trait.genetic_sd else trait.divisor
    return replace(trait, values=values, blups=values, divisor=divisor or 1.0), read(wanted)
