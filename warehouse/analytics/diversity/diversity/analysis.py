"""Computes diversity indices over the classes in a group, and over each accession's values."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.analytics.diversity.diversity.tables import TABLES
from warehouse.analytics.shared import common
from warehouse.analytics.shared.distances import trait_table
from warehouse.analytics.shared.distances.trait_table import TraitTable, TraitTableOptions
from warehouse.analytics.shared.genotypes.dosages import PRESENT, block_size, frequency_blocks
from warehouse.analytics.shared.genotypes.panel import Panel, PanelOptions, build_panel, read_genotypes
from warehouse.analytics.shared.groups import GroupOptions, read_groups, with_groups
from warehouse.errors import DataError, count, listing
from warehouse.genetics.arrays import Floats
from warehouse.genetics.genotypes import Genotypes
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Between, Read, Reader, Result
from warehouse.stats.population import diversity_indices
from warehouse.stats.population.diversity_indices import INDICES

MAX_GROUPS = 200
SMALL_GROUP = 5


@dataclass(frozen=True, kw_only=True)
class Options(GroupOptions, TraitTableOptions, PanelOptions, common.ResultOptions):
    data: Annotated[
        Literal["auto", "traits", "markers", "joint"],
        "What to measure; joint is both, separately. auto: traits with --trait, else all that is loaded.",
    ] = "auto"
    phenotype: Annotated[
        Literal["auto", "deregressed", "blup", "blue", "mean", "value"],
        "Each accession's value. blue is adjusted for its trials, and mean is not. auto takes BLUPs.",
    ] = "blue"
    dosages: Annotated[Literal["auto", "calls"], "auto uses imputed dosages (DS) if there are any."] = "calls"
    classes: Annotated[int, "Classes of equal width for a measured trait.", Between(2, 100)] = 10


@dataclass(frozen=True)
class Inputs:
    traits: TraitTable | None
    genotypes: Genotypes | None
    groups: pl.DataFrame | None
    notes: list[Note]


@dataclass(frozen=True)
class Members:
    """Accessions with their `group_name`, and the members of each group. The first group, None, has all."""

    rows: pl.DataFrame
    names: list[str | None]
    within: Floats  # (accessions, groups) of ones and zeros


def gather(options: Options, _: str, read: Reader) -> Inputs:
    notes: list[Note] = []
    on_markers, on_traits = options.data != "traits", options.data != "markers"
    if options.data == "auto":
        on_markers = bool(options.dataset or (not options.trait and len(read(Read("datasets")))))
        on_traits = bool(options.trait or not on_markers or len(read(Read("traits"))))
    traits = trait_table.read_trait_table(options, read, notes) if on_traits else None
    genotypes = read_genotypes(options, read) if on_markers else None
    return Inputs(traits, genotypes, read_groups(options.by, read) if options.by else None, notes)


def compute(options: Options, _: str, inputs: Inputs) -> Result:
    notes, found = list(inputs.notes), {}
    if inputs.traits:
        members = _members(options, inputs.traits.accessions, inputs.groups, "traits", notes)
        table = inputs.traits.of_accessions(members.rows["accession"].to_list())
        # Remove the fit's rounding error, so that the BLUE of an unreplicated score equals that score.
        table = replace(table, values=table.values.round(10))
        notes.append(trait_table.describe_table(table))
        found["traits"] = members, _trait_classes(table, members, options.classes), _trait_sums(table, notes)
    if inputs.genotypes:
        names = inputs.genotypes.samples["accession"].to_list()
        members = _members(options, names, inputs.groups, "markers", notes)
        genotypes = inputs.genotypes.of_accessions(members.rows["accession"].to_list())
        panel = build_panel(genotypes, options)
        notes += panel.notes + panel.dosage_notes
        if panel.snps["alt"].eq_missing(PRESENT).any():
            text = "The classes of a dominant marker are its band's presence and absence, not alleles."
            notes.append(info("dominant_markers", text))
        found["markers"] = members, _marker_classes(panel, members), _marker_sums(panel)
    rows, per_accession = [], []
    for source, (members, classes, sums) in found.items():
        rows.append(classes.with_columns(sense=pl.lit("classes"), source=pl.lit(source)))
        if sums is not None:
            indices = diversity_indices.indices(sums)
            scored = members.rows.with_columns(**indices, source=pl.lit(source)).fill_nan(None)
            per_accession.append(scored)
            rows.append(_means(scored).with_columns(sense=pl.lit("accessions"), source=pl.lit(source)))
    tables = {"diversity_indices": pl.concat(rows, how="diagonal_relaxed")}
    if per_accession:
        tables["accession_indices"] = pl.concat(per_accession)
    return Result(tables, list(dict.fromkeys(notes)))


def _members(
    options: Options, names: list[str], groups: pl.DataFrame | None, source: str, notes: list[Note]
) -> Members:
    chosen = common.chosen_accessions(pl.DataFrame({"accession": names}), options.accessions, notes)
    rows = with_groups(chosen["accession"].to_list(), groups, options.by, [])
    sizes = rows["group_name"].drop_nulls().value_counts().sort("group_name")
    if len(sizes) > MAX_GROUPS:
        problem = f"{options.by} makes {len(sizes):,} groups; the limit is {MAX_GROUPS}."
        raise DataError(problem, fix="Group by something coarser, or choose some with --accessions.")
    if options.by and (lacking := rows["group_name"].null_count()):
        text = f"The overall indices of {source} include {count(lacking, 'accession')} with no group."
        notes.append(info("ungrouped_included", text))
    if len(small := sizes.filter(pl.col("count") < SMALL_GROUP)["group_name"]):
        text = f"In groups of under {SMALL_GROUP}, all indices but unbiased_simpson are biased"
        notes.append(warning("small_groups", f"{text}: {listing(small)}."))
    within = [np.ones(len(rows)), *(rows["group_name"].eq_missing(name) for name in sizes["group_name"])]
    return Members(rows, [None, *sizes["group_name"]], np.column_stack(within))


def _rows(members: Members, sizes: Floats, values: dict[str, Floats], trait: str | None) -> pl.DataFrame:
    columns: dict[str, Any] = {"group_name": pl.Series(members.names, dtype=pl.String), **values}
    rows = pl.DataFrame(columns).fill_nan(None)
    return rows.with_columns(n_accessions=sizes.astype(np.int64), variable=pl.lit(trait, pl.String))


def _trait_classes(table: TraitTable, members: Members, n_classes: int) -> pl.DataFrame:
    """Define the classes on all accessions together, so that groups can be compared."""
    parts = []
    for trait, column in zip(table.traits, table.values.T, strict=True):
        is_known = ~np.isnan(column)
        is_scored = trait.type == "categorical" or (trait.type == "ordinal" and bool(trait.levels))
        max_classes = max(n_classes, len(trait.levels)) if is_scored else n_classes
        classes = diversity_indices.classes_of(column[is_known], max_classes)
        counts = np.zeros((classes.max(initial=0) + 1, len(members.names)))
        np.add.at(counts, classes, members.within[is_known])
        sizes, sums = counts.sum(axis=0), diversity_indices.abundance_sums(counts)
        values = diversity_indices.indices(sums)
        values["unbiased_simpson"] = diversity_indices.unbiased_simpson(sizes, sums[2], sizes, sizes)
        parts.append(_rows(members, sizes, values, trait.name))
    return pl.concat(parts)


def _trait_sums(table: TraitTable, notes: list[Note]) -> Floats | None:
    is_amount = np.array([trait.type != "categorical" for trait in table.traits])
    is_amount &= ~(table.values < 0).any(axis=0)
    if others := [name for name, fits in zip(table.names, is_amount, strict=True) if not fits]:
        text = f"The indices per accession omit classes and traits with negative values: {listing(others)}."
        notes.append(info("traits_not_amounts", text))
    if is_amount.sum() < 2:
        text = "Indices per accession over traits need at least two traits that are amounts."
        notes.append(info("no_accession_indices", text))
        return None
    values = table.values[:, is_amount]
    has_gaps = np.isnan(values).any(axis=1)
    if has_gaps.any():
        lacking = count(int(has_gaps.sum()), "accession")
        text = f"There are no indices per accession for {lacking} with a missing trait."
        notes.append(info("accessions_with_missing_traits", text))
    return np.where(has_gaps, 0, diversity_indices.abundance_sums(values.T))


def _marker_sums(panel: Panel) -> Floats:
    """Scale each accession's sums up to all markers, so that missing calls do not lower its indices."""
    sums, n_called = np.zeros((4, len(panel.genotypes.samples))), np.zeros(len(panel.genotypes.samples))
    for block in frequency_blocks(panel):
        sums += diversity_indices.abundance_sums(block)
        n_called += np.isfinite(block).sum(axis=0)
    sums *= len(panel.snps) / n_called.clip(min=1)
    return sums


def _marker_classes(panel: Panel, members: Members) -> pl.DataFrame:
    columns = (*INDICES, "unbiased_simpson")
    totals = np.zeros((2, len(columns), len(members.names)))
    for block in panel.snps.iter_slices(block_size(panel.genotypes)):
        calls = panel.genotypes.calls(block["variant_id"].to_numpy(), with_ds=panel.with_ds)
        dosages = replace(calls, ploidies=None).values(np.float64)  # not rescaled to a common ploidy
        x, k = np.nan_to_num(dosages), calls.call_ploidy * np.isfinite(dosages).astype(np.float64)
        alt, every, same, pairs = (v @ members.within for v in (x, k, x**2 + (k - x) ** 2, k**2))
        sums = diversity_indices.abundance_sums(np.array([alt, every - alt]))
        unbiased = diversity_indices.unbiased_simpson(every, sums[2], pairs, same)
        values = np.array([*diversity_indices.indices(sums).values(), unbiased])
        totals += [np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1)]
    means = totals[0] / np.where(totals[1] > 0, totals[1], np.nan)
    return _rows(members, members.within.sum(axis=0), dict(zip(columns, means, strict=True)), None)


def _means(rows: pl.DataFrame) -> pl.DataFrame:
    every = pl.concat([rows.with_columns(group_name=pl.lit(None, pl.String)), rows.drop_nulls("group_name")])
    means = every.group_by("group_name").agg(pl.mean(*INDICES), n_accessions=pl.count("shannon").cast(int))
    return means.sort("group_name")


REASON = "indices allow for trials, missing values and group size"
ANALYSIS = common.joint_analysis(Options, gather, compute, TABLES, revision=3, reason=REASON)
