"""Compares a table with the files that hold some of its plots, and settles which of them count."""

import dataclasses
from dataclasses import dataclass, field

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.phenotypes import versions
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.phenotypes.versions import DIFFERS, SAME_DAY, SUBJECT, Version, paired
from warehouse.loaders.shared.table.exports import BREEDBASE, DATABASE_FORM
from warehouse.loaders.shared.table.sheet import where
from warehouse.loaders.sources.questions import AmbiguousError, Flags

OUTDATED = "of this file are left out."
UNDATED = "of these values too, with dates; they count once."


@dataclass(frozen=True)
class Outcome:
    read: Phenotypes  # what to store
    notes: list[str] = field(default_factory=list)
    replacements: list[tuple[int, int]] = field(default_factory=list)  # the replaced load, and by which


def compare(
    load_id: int, read: Phenotypes, stored: list[Version], main: dict[str, str], replace: bool
) -> Outcome:
    """`main` has the main name of each synonym, and `replace` accepts what contradicts earlier files."""
    new = versions.new_version(load_id, read)
    newer = [] if replace else [old for old in stored if versions.is_newer(old, new)]
    is_version = read.export or read.is_placed
    replaced = [old for old in stored if is_version and old not in newer and versions.covers(new, old)]
    notes = []
    if not replace:
        notes = _compare_plots(read, stored, main, {old.load_id for old in [*newer, *replaced]}, bool(newer))
    for old in newer:
        if versions.covers(old, new):
            note = (
                f"{old.source} is a later version, so this file does not count. To make it count: --replace."
            )
            return Outcome(read, [note], [(load_id, old.load_id)])
        before, read = len(read.observations), versions.without_outdated(read, old)
        if n := before - len(read.observations):
            notes.append(f"{old.source} is a later export, so {count(n, 'value')} {OUTDATED}")
    for old in reversed(replaced):
        read = versions.with_design_of(read, old)
        notes += _describe_replacement(new, old)
    others = [old for old in stored if old not in replaced and old not in newer]
    for old in (old for old in others if old.origin == DATABASE_FORM):
        read = _without_undated_copies(read, old, notes)
    if others:
        latest = pl.concat([old.observations for old in others])
        latest = latest.filter(pl.col("load_id") == pl.max("load_id").over(*SUBJECT, "date"))
        for old in others:
            own = latest.filter(load_id=old.load_id)
            is_correction = replace or (old.origin == new.origin == BREEDBASE and versions.is_newer(new, old))
            notes += _overlap(read, own, old.source, is_correction) + _emptied(read, own, old.source)
        notes += _other_dates(read, latest)
    return Outcome(read, notes, [(old.load_id, load_id) for old in replaced])


def has_yielded(summary: list[str], source: str) -> bool:
    """Tell from a load's summary whether it left values out because that file had them."""
    return any(note.startswith(f"{source} ") and note.endswith((OUTDATED, UNDATED)) for note in summary)


def _compare_plots(
    read: Phenotypes, stored: list[Version], main: dict[str, str], own_versions: set[int], is_older: bool
) -> list[str]:
    """Refuse a plot that an earlier file gives to another accession or replicate.

    A new version corrects those, as Breedbase does under the same id; but if the trial differs too,
    it is another database's plot.
    """
    old = (
        pl.concat([version.plots for version in stored])
        .drop_nulls("accession")
        .unique("plot_id", keep="last")
    )
    pairs = read.plots.join(old, "plot_id", suffix="_old", maintain_order="left").with_columns(
        is_other=(pl.col("accession").replace(main) != pl.col("accession_old").replace(main)).fill_null(False)
    )
    is_corrected = pl.col("load_id").is_in(list(own_versions))
    if read.has_global_ids:
        is_corrected = (pl.col("trial_name") == pl.col("trial_name_old")) | ~pl.col("is_other")
    clashes = pairs.filter(pl.col("is_other") | (pl.col("rep") != pl.col("rep_old")))
    if clashes.is_empty():
        return []
    plot = (
        clashes.with_columns(is_corrected=is_corrected)
        .sort("is_corrected", maintain_order=True)
        .row(0, named=True)
    )
    change = f"is in replicate {plot['rep']}, but {plot['rep_old']}"
    if plot["is_other"]:
        change = f"holds {plot['accession']!r}, but {plot['accession_old']!r}"
    source = next(version.source for version in stored if version.load_id == plot["load_id"])
    problem = f"plot {plot['plot']!r} of trial {plot['trial_name']!r} {change} in {source}"
    if not plot["is_corrected"]:
        raise _contradiction(read, f"{read.where(plot['plot_id'])}: {problem}.")
    return [] if is_older else [f"Warning: {problem}. For this and any other such plot, the new file counts."]


def _contradiction(read: Phenotypes, message: str) -> AmbiguousError:
    """A season tells other plots apart, where the file has no column for it and its ids are not global."""
    readings: dict[str, Flags] = {"This file corrects that one": {"replace": True}}
    others = "These are other plots"
    if not read.names_trial and not read.has_global_ids:
        readings[f"{others} (write their trial's name for NAME)"] = {"constant": {"trial": "NAME"}}
    elif read.plots["season"].null_count() == len(read.plots) and not read.has_global_ids:
        readings[f"{others} (write their season for NAME, or correct the file)"] = {
            "constant": {"season": "NAME"}
        }
    else:
        message += f" If {others.lower()}, give them their own trial or ids in the file."
    return AmbiguousError(message, readings)


def _describe_replacement(new: Version, old: Version) -> list[str]:
    pairs = paired(old.observations, new.observations).filter(SAME_DAY)
    changed = pairs.group_by("index").agg(differs=DIFFERS.all())["differs"].sum()
    notes = [
        f"It is a later version of {old.source} (load {old.load_id}) and takes its place, "
        f"changing {count(int(changed), 'value')}."
    ]
    if gone := len(old.observations) - pairs["index"].n_unique():
        notes.append(f"Warning: only {old.source} had {count(gone, 'value')}, which no longer count.")
    return notes


def _without_undated_copies(read: Phenotypes, database: Version, notes: list[str]) -> Phenotypes:
    """Field Book's table form repeats one of a plot's measures without its date, which would count twice."""
    pairs = paired(read.observations, database.observations)
    copies = pairs.filter(pl.col("date").is_null(), pl.col("date_other").is_not_null(), ~DIFFERS)[
        "index"
    ].unique()
    if copies.is_empty():
        return read
    notes.append(f"{database.source} has {len(copies):,} {UNDATED}")
    kept = read.observations.filter(~pl.row_index().is_in(copies.implode()))
    return dataclasses.replace(read, observations=kept)


def _overlap(read: Phenotypes, old: pl.DataFrame, source: str, is_correction: bool) -> list[str]:
    """Report measurements that an earlier file holds too; refuse them if most differ."""
    pairs = paired(read.observations, old).filter(pl.col("date").eq_missing(pl.col("date_other")))
    cells = pairs.group_by("index").agg(pl.first("line"), differs=DIFFERS.all())
    shared, changed = len(cells), cells.filter("differs")
    if not shared:
        return []
    if 2 * len(changed) > shared and not is_correction:
        place = where(read.sheet.path, read.sheet.name, min(changed["line"]))
        problem = (
            f"{len(changed):,} of the {count(shared, 'value')} that {source} has for the same plots differ"
        )
        raise _contradiction(read, f"{place}: {problem}.")
    note = f"{source} has {shared:,} of these values too; they count once"
    return [f"Warning: {note}, and this file changes {len(changed):,}." if len(changed) else f"{note}."]


def _emptied(read: Phenotypes, old: pl.DataFrame, source: str) -> list[str]:
    """Warn of cells that are empty here and filled in an earlier file, which may have been deleted."""
    lacking = old.filter(pl.col("trait").is_in(list(read.columns)))
    lacking = lacking.join(read.observations, SUBJECT, "anti", nulls_equal=True)
    lacking = lacking.drop("line").join(read.rows, read.rows.drop("line").columns, nulls_equal=True)
    if lacking.is_empty():
        return []
    first = lacking.sort("line", "trait").row(0, named=True)
    cells = count(len(lacking.unique(SUBJECT)), "cell")
    return [
        f"Warning: {source} fills {cells} that this file leaves empty (first on line {first['line']}: "
        f"{first['trait']}), and those values still count. To replace that file whole, give --cumulative."
    ]


def _other_dates(read: Phenotypes, old: pl.DataFrame) -> list[str]:
    """Say where the file adds a date to a plot's trait, as the dates are averaged."""
    others = old.join(read.observations, [*SUBJECT, "date"], "anti", nulls_equal=True)
    traits = others.join(read.observations, SUBJECT, "semi", nulls_equal=True)["trait"].unique().sort()
    note = (
        f"Other files have {listing(traits)} for these plots on other dates; "
        "a plot's value is the mean over dates."
    )
    return [note] if len(traits) else []
