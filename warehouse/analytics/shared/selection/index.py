"""Ranks possible parents by the selection index, after culling those that miss a level."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl

from warehouse.analytics.shared import common
from warehouse.analytics.shared.selection.cautions import with_cautions
from warehouse.analytics.shared.selection.levels import level_to_relax, limits_of
from warehouse.analytics.shared.selection.merit import best_first, with_merit
from warehouse.analytics.shared.selection.profile import ProfileOptions, read_goals
from warehouse.analytics.shared.selection.values import Trait as Trait
from warehouse.analytics.shared.selection.values import comparable, named_checks, read_values
from warehouse.analytics.shared.trials.cohorts import trial_year
from warehouse.errors import DataError, UsageError, count, listing
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, ResultOf

MIN_PARENTS = 2
OTHER_GROUPS = (
    "Select among them with --accessions (see trial_group in blups), or among all with --source predict."
)


@dataclass(frozen=True, kw_only=True)
class IndexOptions(ProfileOptions):
    source: Annotated[
        Literal["auto", "predict", "blup"],
        "The analysis that provides the values. auto: predict, if genotypes are loaded.",
    ] = "auto"
    predict_name: Annotated[str, "The --name of the predictions to use.", ResultOf("predict")] = "default"
    missing: Annotated[
        Literal["omit", "mean"],
        "Omit an accession that lacks a trait, or give it the candidates' mean, moved by its other traits.",
    ] = "omit"
    min_reliability: Annotated[float, "Leave out accessions with a less reliable merit.", Between(0, 1)] = 0.1


def read_traits(options: IndexOptions, read: Reader, notes: list[Note]) -> list[Trait]:
    goals, source = read_goals(options, read, notes), _source(options, read)
    named, results = (
        named_checks(options.check, read),
        {"predict": options.predict_name, "blup": options.blup_name},
    )
    traits = read_values(goals, source, results, options.scale, read, notes)
    if source == "predict":
        text = "The candidates are the predicted accessions; --source blup takes the phenotyped ones."
        notes.append(info("genotyped_candidates", text))
    return [replace(trait, checks=named or _latest_checks(trait)) for trait in traits]


def _source(options: IndexOptions, read: Reader) -> str:
    names = {"predict": options.predict_name, "blup": options.blup_name}
    asked = {source for source, name in names.items() if name != "default" or options.source == source}
    if len(asked) > 1:
        fix = "--predict-name goes with --source predict, and --blup-name with --source blup."
        raise UsageError("An index takes its values from predict or from blup, not both.", fix=fix)
    return asked.pop() if asked else "predict" if len(read(Read("datasets"))) else "blup"


def _latest_checks(trait: Trait) -> tuple[str, ...]:
    checks = trait.plots.filter("is_check").with_columns(year=trial_year().fill_null(0))
    return tuple(checks.filter(year=pl.max("year"))["accession"].unique().sort())


def rank_parents(
    options: IndexOptions, traits: list[Trait], notes: list[Note]
) -> tuple[pl.DataFrame, list[Trait]]:
    """Return the candidates, best first, and the traits with their final weights.

    The rows have `accession`, `merit`, `reliability`, `caution`, and each trait's value as a
    deviation from its mean, in the columns "0", "1"...
    """
    names = pl.concat(trait.rows.select("accession") for trait in traits if trait.weight).unique()
    names = common.chosen_accessions(names.sort("accession"), options.accessions, notes)
    names, traits = comparable(traits, names, OTHER_GROUPS, notes)
    rows, weighted = with_merit(names, traits, notes)
    counted = {str(i): trait for i, trait in enumerate(traits) if trait.weight}
    if lacking := len(rows) - len(rows.drop_nulls(list(counted))):
        which = listing(trait.name for i, trait in counted.items() if rows[i].null_count())
        who = f"{count(lacking, 'accession')} lacking any of {which}"
        if options.missing == "omit":
            notes.append(info("incomplete_left_out", f"Left out {who}; --missing mean keeps them."))
            rows = rows.drop_nulls(list(counted))
        else:
            notes.append(warning("mean_imputed", f"Took the candidates' mean for {who}."))
    reliable = rows.filter(pl.col("reliability") >= options.min_reliability)
    if unreliable := len(rows) - len(reliable):
        limit = f"a reliability under {options.min_reliability:g}"
        text = f"Left out {count(unreliable, 'accession')} whose merit has {limit}."
        notes.append(info("unreliable_left_out", text))
    if len(reliable) < MIN_PARENTS:
        problem = " ".join(["Fewer than two accessions can be parents.", *map(str, notes)])
        raise DataError(problem, fix="Lower --min-reliability, or use --missing mean or fewer traits.")
    return best_first(with_cautions(_culled(reliable, traits, notes), traits)), weighted


def _culled(rows: pl.DataFrame, traits: list[Trait], notes: list[Note]) -> pl.DataFrame:
    """Keep the accessions that are known to meet every level."""
    if not (limits := limits_of(traits)):
        return rows
    means = {trait.name: trait.mean + rows[str(i)].to_numpy() for i, trait in enumerate(traits)}
    values = [means[limit.trait.name] for limit in limits]
    is_met = np.all([limit.margins(v) >= 0 for limit, v in zip(limits, values, strict=True)], axis=0)
    text = (
        f"{is_met.sum():,} of {count(len(rows), 'candidate')} meet {listing((x.level for x in limits), 10)}."
    )
    if is_met.sum() < MIN_PARENTS:
        raise DataError(
            f"A cross needs two parents, but {text}",
            fix=level_to_relax(limits, np.column_stack(values), MIN_PARENTS),
        )
    if shares := [limit.trait for limit in limits if limit.level.is_share]:
        text += f" The checks are {listing(sorted({name for t in shares for name in t.checks}), 10)}."
    notes.append(info("culled", text))
    return rows.filter(is_met)
