"""Plans the variants and samples of a merged dataset, before anything is written."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from warehouse.errors import DataError, count, listing
from warehouse.loaders.merging.columns import Column, lay_out
from warehouse.loaders.merging.parts import Part, Recipe, check_parts
from warehouse.loaders.merging.sites import match_variants, merged_sites, read_variants
from warehouse.notes import Note, info, warning
from warehouse.store.catalog import Connection

MIN_MOVED_MARKERS = 10
RECODED = {
    "swapped": "with REF and ALT swapped",
    "complemented": "from the other strand",
    "alts_combined": "with other ALT alleles added",
}
UNMATCHED = {
    "strand_flip": "on the other strand",
    "ambiguous_strand": "A/T or C/G of unknown strand",
    "ambiguous_indel": "either a swapped indel or another one",
    "other_alleles": "with other alleles",
    "other_marker": "at the position of another DArT marker",
    "repeated": "with no single partner at a repeated position or id",
    "unoriented": "whose counted allele is unknown",
    "not_in_all": "that not all samples have",
}


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    parts: Sequence[Part]
    columns: list[Column]
    sites: pl.DataFrame  # a line per variant of the union
    members: pl.DataFrame  # a line per variant of a part: part, variant_id, aligned, merged, line, outcome
    notes: list[Note]


def make_plan(
    connection: Connection, parts: Sequence[Part], recipe: Recipe, arrival: Callable[[int], int]
) -> Plan:
    check_parts(parts)
    members = match_variants(read_variants(connection, parts), parts, recipe)
    _refuse_other_assembly(members, parts)
    rows = members.group_by("row").agg("part")
    part_sets = rows.group_by("part").agg("row")  # each set of parts that have a row, with those rows
    sets = [set(part_set) for part_set in part_sets["part"].to_list()]
    overlaps = {pair for part_set in sets for pair in itertools.product(part_set, part_set)}
    columns = lay_out(connection, parts, overlaps, arrival)
    if not columns:
        raise DataError("Every sample is excluded.", fix="Take some back with `warehouse exclude --restore`.")
    sources = {frozenset(column.slots) for column in columns}
    if recipe.shared_only:
        sources = {frozenset([number]) for number in range(len(parts))}
    complete = part_sets.filter(pl.Series([all(found & source for source in sources) for found in sets]))
    members = members.with_columns(is_complete=pl.col("row").is_in(complete["row"].explode().implode()))
    kept = members.filter("is_complete") if recipe.shared_only else members
    if kept.is_empty():
        reasons = _count_outcomes(members["refusal"], UNMATCHED)
        raise DataError(
            f"No variant matches in all of {listing(part.label for part in parts)}"
            + (f": there are {reasons}." if reasons else "."),
            fix="Check their assemblies and chromosome names, or keep every variant with --all-variants.",
        )
    sites = merged_sites(kept).with_row_index("line")
    members = members.join(sites.select("row", "line"), on="row", how="left").with_columns(outcome=_outcome())
    notes = _describe(members, recipe) + _mismatch_warnings(members, parts, overlaps, columns)
    members = members.select("part", "variant_id", "aligned", "merged", "line", "outcome")
    return Plan(recipe, parts, columns, sites.drop("row", "line"), members, notes)


def _named_markers(members: pl.DataFrame) -> pl.DataFrame:
    """Return the placed variants whose id is unique in their part."""
    return members.drop_nulls(["id", "pos"]).filter(pl.len().over("part", "id") == 1)


def _refuse_other_assembly(members: pl.DataFrame, parts: Sequence[Part]) -> None:
    """Refuse parts that have most of their shared markers at different positions.

    Each such marker would count twice, with some samples missing from each copy. Only markers with equal
    alleles count, because ids such as snp1 and snp2 mean different markers in each file.
    """
    shared = _named_markers(members).filter(pl.len().over("chrom_key", "id") > 1)
    markers = shared.group_by("chrom_key", "id").agg(
        "part",
        is_moved=(pl.col("pos").n_unique() > 1)
        & (pl.col("alleles").str.split(",").list.sort().n_unique() == 1),
    )
    moved = markers.filter("is_moved").sort("id")
    if len(moved) >= MIN_MOVED_MARKERS and 2 * len(moved) > len(markers):
        labels = listing(parts[number].label for number in moved["part"][0])
        raise DataError(
            f"{labels} seem to be on different assemblies: the position differs for {len(moved):,} of their "
            f"{count(len(markers), 'shared marker')}, such as {moved['id'][0]}.",
            fix="Lift one over to the other, or keep them as separate datasets.",
        )


def _outcome() -> pl.Expr:
    aligned_ref, merged_ref = (pl.col(name).str.splitn(",", 2).struct[0] for name in ("aligned", "merged"))
    return pl.coalesce(
        "refusal",
        pl.when(pl.col("line").is_null())
        .then(pl.lit("not_in_all"))
        .when(pl.col("aligned") != pl.col("alleles"))
        .then(pl.lit("complemented"))
        .when(aligned_ref != merged_ref)
        .then(pl.lit("swapped"))
        .when(pl.col("aligned") != pl.col("merged"))
        .then(pl.lit("alts_combined"))
        .when(~pl.col("is_complete"))
        .then(pl.lit("not_in_all")),
    )


def _count_outcomes(outcomes: pl.Series, words: dict[str, str]) -> str:
    tally = dict(outcomes.value_counts().rows())
    return ", ".join(f"{tally[name]:,} {text} ({name})" for name, text in words.items() if name in tally)


def _describe(members: pl.DataFrame, recipe: Recipe) -> list[Note]:
    recoded, unmatched = (_count_outcomes(members["outcome"], words) for words in (RECODED, UNMATCHED))
    fate = "left out" if recipe.shared_only else "kept separately, with the other samples missing"
    notes = [info("variants_recoded", f"Variants recoded: {recoded}.")] if recoded else []
    if unmatched:
        notes.append(warning("variants_unmatched", f"Variants not matched, and {fate}: {unmatched}."))
    return [*notes, info("see_merged_variants", "The view merged_variants lists them.")] if notes else []


def _mismatch_warnings(
    members: pl.DataFrame, parts: Sequence[Part], overlaps: set[tuple[int, int]], columns: list[Column]
) -> list[Note]:
    """Warn of signs of another assembly, or of a file that does not belong."""
    related = overlaps.union(*(itertools.product(p, p) for p in {tuple(c.slots) for c in columns}))
    unrelated = "shares no variant and no sample with the earlier parts. Check its assembly and chromosomes."
    notes = [
        warning("nothing_shared", f"{part.label} {unrelated}")
        for number, part in enumerate(parts)
        if number and all((earlier, number) not in related for earlier in range(number))
    ]
    named = _named_markers(members)
    moved = named.group_by("chrom_key", "id").agg(pl.col("pos").n_unique()).filter(pl.col("pos") > 1)["id"]
    if len(moved):
        text = f"The position differs for {count(len(moved), 'id')} ({listing(moved.sort(), 3)}). "
        notes.append(warning("positions_differ", text + "Variants are matched by position, not by id."))
    return notes
