"""Compares a table with the files that hold some of its plots, and decides which values to use."""

import dataclasses
from dataclasses import dataclass, field

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.phenotypes import versions
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.phenotypes.versions import DIFFERS, SAME_DAY, SUBJECT, Version, paired
from warehouse.loaders.shared.ambiguity import PLACEHOLDER, AmbiguousError, Flags
from warehouse.loaders.shared.table.exports import BREEDBASE, DATABASE_FORM
from warehouse.loaders.shared.table.sheet import where
from warehouse.notes import Note, info, warning


@dataclass(frozen=True)
class Outcome:
    read: Phenotypes  # what to store
    notes: list[Note] = field(default_factory=list)
    replacements: list[tuple[int, int]] = field(default_factory=list)  # the replaced and the replacing load
    deferrals: list[int] = field(default_factory=list)  # the loads that have values left out of this one


def compare(
    load_id: int, read: Phenotypes, stored: list[Version], main: dict[str, str], replace: bool
) -> Outcome:
    """`main` has the main name of each synonym. With `replace`, the file may contradict earlier files."""
    new = versions.new_version(load_id, read)
    newer = [] if replace else [old for old in stored if versions.is_newer(old, new)]
    is_version = read.export or read.is_placed
    replaced = [old for old in stored if is_version and old not in newer and versions.covers(new, old)]
    notes, deferrals = [], []
    if not replace:
        notes = _compare_plots(read, stored, main, {old.load_id for old in [*newer, *replaced]}, bool(newer))
    for old in newer:
        if versions.covers(old, new):
            text = f"{old.source} is a later version, so this file does not count. To use it, give --replace."
            return Outcome(read, [info("file_outdated", text)], [(load_id, old.load_id)])
        before, read = len(read.observations), versions.without_outdated(read, old)
        if n := before - len(read.observations):
            text = f"Left out {count(n, 'value')} of this file, because {old.source} is a later export."
            notes.append(info("values_outdated", text))
            deferrals.append(old.load_id)
    for old in reversed(replaced):
        read = versions.with_design_of(read, old)
        notes += _describe_replacement(new, old)
    others = [old for old in stored if old not in replaced and old not in newer]
    for old in (old for old in others if old.origin == DATABASE_FORM):
        before, read = len(read.observations), _without_undated_copies(read, old)
        if n := before - len(read.observations):
            text = f"{old.source} has {n:,} of these values too, with dates. They count once."
            notes.append(info("values_undated", text))
            deferrals.append(old.load_id)
    if others:
        latest = pl.concat([old.observations for old in others])
        latest = latest.filter(pl.col("load_id") == pl.max("load_id").over(*SUBJECT, "date"))
        for old in others:
            old_values = latest.filter(load_id=old.load_id)
            is_correction = replace or (old.origin == new.origin == BREEDBASE and versions.is_newer(new, old))
            notes += _overlap(read, old_values, old.source, is_correction) + _emptied(
                read, old_values, old.source
            )
        notes += _other_dates(read, latest)
    return Outcome(read, notes, [(old.load_id, load_id) for old in replaced], deferrals)


def _compare_plots(
    read: Phenotypes, stored: list[Version], main: dict[str, str], version_ids: set[int], is_older: bool
) -> list[Note]:
    """Refuse a plot that has another accession or replicate in an earlier file.

    A new version of the file may correct those, as Breedbase does without changing the plot's id. If the
    trial differs too, the plot is from another database.
    """
    old = pl.concat([version.plots for version in stored]).drop_nulls("accession")
    old = old.unique("plot_id", keep="last")
    pairs = read.plots.join(old, "plot_id", suffix="_old", maintain_order="left").with_columns(
        is_other=(pl.col("accession").replace(main) != pl.col("accession_old").replace(main)).fill_null(False)
    )
    is_corrected = pl.col("load_id").is_in(list(version_ids))
    if read.has_global_ids:
        is_corrected = (pl.col("trial_name") == pl.col("trial_name_old")) | ~pl.col("is_other")
    clashes = pairs.filter(pl.col("is_other") | (pl.col("rep") != pl.col("rep_old")))
    if clashes.is_empty():
        return []
    clashes = clashes.with_columns(is_corrected=is_corrected).sort("is_corrected", maintain_order=True)
    plot = clashes.row(0, named=True)
    change = f"is in replicate {plot['rep']}, but {plot['rep_old']}"
    if plot["is_other"]:
        change = f"holds {plot['accession']!r}, but {plot['accession_old']!r}"
    source = next(version.source for version in stored if version.load_id == plot["load_id"])
    problem = f"plot {plot['plot']!r} of trial {plot['trial_name']!r} {change} in {source}"
    if not plot["is_corrected"]:
        raise _contradiction(read, f"{read.where(plot['plot_id'])}: {problem}.")
    text = f"The {problem}. For this and any similar plot, the new file counts."
    return [] if is_older else [warning("plots_corrected", text)]


def _contradiction(read: Phenotypes, message: str) -> AmbiguousError:
    """Ask whether the file is a correction, or holds the plots of another trial or season."""
    readings: dict[str, Flags] = {"This file corrects that one": {"replace": True}}
    others = "These are other plots"
    if not read.names_trial and not read.has_global_ids:
        readings[f"{others} (write their trial's name for NAME)"] = {"constant": {"trial": PLACEHOLDER}}
    elif read.plots["season"].null_count() == len(read.plots) and not read.has_global_ids:
        reading = f"{others} (write their season for NAME, or correct the file)"
        readings[reading] = {"constant": {"season": PLACEHOLDER}}
    else:
        message += f" If {others.lower()}, give them their own trial or ids in the file."
    return AmbiguousError(message, readings)


def _describe_replacement(new: Version, old: Version) -> list[Note]:
    pairs = paired(old.observations, new.observations).filter(SAME_DAY)
    changed = pairs.group_by("index").agg(differs=DIFFERS.all())["differs"].sum()
    text = f"It is a later version of {old.source} (load {old.load_id}) and replaces it"
    notes = [info("version_replaced", f"{text}, changing {count(int(changed), 'value')}.")]
    if gone := len(old.observations) - pairs["index"].n_unique():
        text = f"Only {old.source} had {count(gone, 'value')}, which no longer count."
        notes.append(warning("values_dropped", text))
    return notes


def _without_undated_copies(read: Phenotypes, database: Version) -> Phenotypes:
    """Field Book's table form repeats one of a plot's measurements without its date. Drop it."""
    pairs = paired(read.observations, database.observations)
    copies = pairs.filter(pl.col("date").is_null(), pl.col("date_other").is_not_null(), ~DIFFERS)
    kept = read.observations.filter(~pl.row_index().is_in(copies["index"].implode()))
    return dataclasses.replace(read, observations=kept)


def _overlap(read: Phenotypes, old: pl.DataFrame, source: str, is_correction: bool) -> list[Note]:
    """Report measurements that an earlier file also has, and refuse them if most differ."""
    pairs = paired(read.observations, old).filter(pl.col("date").eq_missing(pl.col("date_other")))
    cells = pairs.group_by("index").agg(pl.first("line"), differs=DIFFERS.all())
    shared, changed = len(cells), cells.filter("differs")
    if not shared:
        return []
    if 2 * len(changed) > shared and not is_correction:
        place = where(read.sheet.path, read.sheet.name, min(changed["line"]))
        values = f"{count(shared, 'value')} that {source} has for the same plots"
        raise _contradiction(read, f"{place}: {len(changed):,} of the {values} differ.")
    text = f"{source} has {shared:,} of these values too. They count once"
    if len(changed):
        return [warning("values_changed", f"{text}, and this file changes {len(changed):,}.")]
    return [info("values_repeated", f"{text}.")]


def _emptied(read: Phenotypes, old: pl.DataFrame, source: str) -> list[Note]:
    """Warn of cells that are empty here but filled in an earlier file. They may be deleted values."""
    lacking = old.filter(pl.col("trait").is_in(list(read.columns)))
    lacking = lacking.join(read.observations, SUBJECT, "anti", nulls_equal=True)
    lacking = lacking.drop("line").join(read.rows, read.rows.drop("line").columns, nulls_equal=True)
    if lacking.is_empty():
        return []
    first = lacking.sort("line", "trait").row(0, named=True)
    cells = count(len(lacking.unique(SUBJECT)), "cell")
    text = (
        f"{source} fills {cells} that this file leaves empty (first on line {first['line']}: "
        f"{first['trait']}). Those values still count. To replace that whole file, give --cumulative."
    )
    return [warning("cells_emptied", text)]


def _other_dates(read: Phenotypes, old: pl.DataFrame) -> list[Note]:
    """Report the traits for which the file adds another date to a plot."""
    others = old.join(read.observations, [*SUBJECT, "date"], "anti", nulls_equal=True)
    traits = others.join(read.observations, SUBJECT, "semi", nulls_equal=True)["trait"].unique().sort()
    text = f"Other files have {listing(traits)} for these plots on other dates. The dates are averaged."
    return [info("other_dates", text)] if len(traits) else []
