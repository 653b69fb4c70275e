"""Streams a planned merge into the store, as if it were a file."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from warehouse.execution.progress import Listener
from warehouse.loaders.genotypes.parse import Block, GenotypeFile
from warehouse.loaders.genotypes.writer import store_dataset
from warehouse.loaders.merging.phase_sets import PhaseSetNumbers, rival_parts
from warehouse.loaders.merging.plan import RECODED, Plan
from warehouse.loaders.merging.recode import Piece, assemble
from warehouse.notes import Note, info
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.store.calls import block_size, packed_rows
from warehouse.store.counts import first_variant_id
from warehouse.store.draft import Draft
from warehouse.store.phase import packed_phase, phased_loads

DETAILS = ["reproducibility", "n_alignments"]
SIDES = {"dp", "gq", "ds", "alleles"}


def write_union(draft: Draft, load_id: int, plan: Plan, listener: Listener) -> list[Note]:
    parts, name = plan.parts, plan.recipe.dataset
    has_details = any(plan.sites[column].is_not_null().any() for column in DETAILS)

    def parse(fetched: tuple[pa.Table, list[Piece]]) -> Block:
        table, pieces = fetched
        sites = {column: table[column].combine_chunks() for column in table.column_names}
        details = {column: sites.pop(column) for column in DETAILS}
        calls, alleles = assemble(pieces, sites["n_alleles"].to_numpy(), len(plan.columns))
        return Block(sites, calls, alleles, details=details if has_details else {})

    phased_ids = phased_loads(draft.connection)
    phased = {number for number, part in enumerate(parts) if part.load_id in phased_ids}
    rivals = rival_parts(plan, phased)
    fetched = _fetch(draft, plan, phased, PhaseSetNumbers(plan.sites, rivals) if rivals else None, listener)
    formats, claims = {part.format for part in parts}, {part.ref_is_genome for part in parts}
    file = GenotypeFile(
        format=formats.pop() if len(formats) == 1 else "mixed",
        samples=[column.sample for column in plan.columns],
        # Phase sets are numbered in the order in which they appear, so that cannot be left to threads.
        parts=map(parse, fetched) if rivals else fetched,
        parse=(lambda block: block) if rivals else parse,
        sample_attributes=_attributes(draft, plan),
        assembly=next((part.assembly for part in parts if part.assembly), None),
        ref_is_genome=False if False in claims else None if None in claims else True,
        is_imputed=any(part.is_imputed for part in parts),
        is_dominant=parts[0].is_dominant,
        is_stranded=all(part.is_stranded for part in parts),
        is_oriented=all(part.is_oriented for part in parts),
        has_rounded_calls=any(part.has_rounded_calls for part in parts),
    )
    accessions, options = [column.accession for column in plan.columns], GenotypeOptions(dataset=name)
    summary = store_dataset(draft, load_id, Path(name), file, accessions, options, is_derived=True)
    _record(draft, load_id, plan)
    if rivals:
        text = "Some samples have phased calls of one chromosome from several files. The phase between the "
        summary.append(info("phase_sets_apart", text + "files is unknown, so each has its own phase sets."))
    return summary + plan.notes


def _fetch(
    draft: Draft, plan: Plan, phased: set[int], set_numbers: PhaseSetNumbers | None, listener: Listener
) -> Iterator[tuple[pa.Table, list[Piece]]]:
    """Yield each block's sites, and the stored calls of the parts at those sites."""
    size, task = block_size(len(plan.columns)), f"Making {plan.recipe.dataset}"
    places = [
        np.array([(c.slots[number], at) for at, c in enumerate(plan.columns) if number in c.slots]).T
        for number in range(len(plan.parts))
    ]
    aligned, merged = (pl.col(name).str.split(",") for name in ("aligned", "merged"))
    is_recoded = (aligned.list.first() != merged.list.first()) | (merged.list.len() > 2)
    members = plan.members.drop_nulls("line").sort("line")
    for start in range(0, len(plan.sites), size):
        listener.progress(task, start / len(plan.sites))
        low, high = members["line"].search_sorted(pl.Series([start, start + size]), "left")
        pieces = []
        for block in members[low:high].with_columns(is_recoded=is_recoded).partition_by("part"):
            number = block["part"][0]
            if not places[number].size:
                continue
            recoded = block.with_row_index().filter("is_recoded").select("index", aligned, merged)
            numbers = {row: [new.index(allele) for allele in old] for row, old, new in recoded.iter_rows()}
            ids = block["variant_id"].to_numpy()
            packed, texts = packed_rows(draft.connection, ids, SIDES)
            phases = packed_phase(draft.connection, ids) if number in phased else []
            separate = (
                functools.partial(set_numbers.renumbered, number, block["line"]) if set_numbers else None
            )
            rows = block["line"].to_numpy().astype(np.int64) - start
            slots, columns = places[number]
            pieces.append(
                Piece(plan.parts[number], slots, columns, rows, packed, texts, numbers, phases, separate)
            )
        yield plan.sites[start : start + size].to_arrow(), pieces
    listener.progress(task, 1)


def _attributes(draft: Draft, plan: Plan) -> dict[str, Sequence[str | None]]:
    """Return the attributes of the merged samples. If a sample's files disagree, the first one wins."""
    column_of = {
        (plan.parts[number].load_id, slot): at
        for at, column in enumerate(plan.columns)
        for number, slot in column.slots.items()
    }
    facts: dict[str, list[str | None]] = {}
    for load_id, slot, attribute, value in draft.connection.execute(
        "select load_id, slot, attribute, value from stored.sample_attributes "
        "where list_contains($parts, load_id) order by list_position($parts, load_id) desc, attribute",
        {"parts": [part.load_id for part in plan.parts]},
    ).fetchall():
        if (load_id, slot) in column_of:
            if attribute not in facts:
                facts[attribute] = [None] * len(plan.columns)
            facts[attribute][column_of[load_id, slot]] = value
    return dict(facts)


def _record(draft: Draft, load_id: int, plan: Plan) -> None:
    draft.append("merge_parts", pa.table({"part_load_id": [p.load_id for p in plan.parts]}), load_id=load_id)
    origins = [
        (slot, *origin)
        for slot, column in enumerate(plan.columns)
        for part_origins in column.origins.values()
        for origin in part_origins
    ]
    samples = pl.DataFrame(origins, ["slot", "file_load_id", "file_sample"], orient="row")
    draft.append("merge_samples", samples, owner=load_id, load_id=load_id)
    listed = plan.members.drop_nulls("outcome").select(
        "outcome",
        part_variant_id="variant_id",
        merged_variant_id=pl.col("line").cast(pl.Int64) + first_variant_id(load_id),
        is_recoded=pl.col("outcome").is_in(list(RECODED)),
    )
    draft.append("merge_variants", listed, owner=load_id, load_id=load_id)
