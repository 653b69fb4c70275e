"""Streams a file of genotypes into the store."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warehouse.errors import InputError, count, line_error
from warehouse.execution.parallel import ordered_map
from warehouse.execution.progress import Listener
from warehouse.genetics.genotypes import MISSING, MISSING_WORD, byte_planes, pack
from warehouse.genetics.phase import without_phase
from warehouse.loaders.genotypes.batches import check_join, has_batches
from warehouse.loaders.genotypes.dosages_alone import with_calls_from_ds
from warehouse.loaders.genotypes.faults import CUT_OFF, CUT_OFF_FIX, DS_OPPOSED, DS_OPPOSED_FIX
from warehouse.loaders.genotypes.genetic_map import store_genetic_map
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, open_genotypes, workers
from warehouse.loaders.genotypes.phase import BlockPhase, phase_of, writing_phase
from warehouse.loaders.genotypes.sample_names import accessions_of
from warehouse.loaders.shared.conditions import first_column
from warehouse.notes import Note, info, warning
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.store import provenance
from warehouse.store.calls import block_size
from warehouse.store.counts import Basis, BlockCounts, count_block, counting, first_variant_id, record_basis
from warehouse.store.draft import Draft
from warehouse.store.sample_pairs import compare_samples

# Why readers store calls as missing, by the name of the tally, which is also the note's code.
MISSING_REASONS = {
    "without_reads": "0/0 with DP 0",
    "half_missing": "half missing, such as 0/.",
    "without_alt": "allele 1 where ALT is a dot",
    "negative_position": "a negative position, which tells PLINK to ignore a variant",
    "neither": "neither allele present",
    "haploid_hets": "heterozygous in a haploid",
    "conflicts": "repeated assays of a well disagree",
}


def load_genotypes(
    draft: Draft, load_id: int, path: Path, form: str, options: GenotypeOptions, listener: Listener
) -> list[Note]:
    """Store the file as the dataset `options.dataset`, and return notes that describe it."""
    task = f"Loading {path.name}"
    start = check_join(draft, path, options.dataset or "") if options.join else []
    with open_genotypes(path, form, options, lambda share: listener.progress(task, 0.99 * share)) as opened:
        file = with_calls_from_ds(path, opened, options.ploidy) if form in ("vcf", "bcf") else opened
        accessions, notes = accessions_of(path, file.accessions or file.samples, options)
        summary = store_dataset(draft, load_id, path, file, accessions, options)
    listener.progress(task, 1)
    return start + summary + notes


def store_dataset(
    draft: Draft,
    load_id: int,
    path: Path,
    file: GenotypeFile,
    accessions: list[str],
    options: GenotypeOptions,
    *,
    is_derived: bool = False,
) -> list[Note]:
    filters, is_batch = draft.filters, not is_derived and has_batches(draft, options.dataset)
    excluded = _excluded_slots(draft, options.dataset, file.samples)

    def work(part: Any) -> tuple[Block, dict[str, Any], BlockCounts, BlockPhase] | None:
        block = file.parse(part)
        if block is None:
            return None
        counts = count_block(block.calls, block.sites["n_alleles"].to_numpy(), filters, excluded)
        n_heterozygous = None if counts.samples["n_masked"].any() else counts.samples["n_heterozygous"]
        return block, _packed(block), counts, phase_of(block, n_heterozygous)

    tallies: Counter[str] = Counter()
    opposed_line = None
    details, genetic_places = [], []
    with (
        draft.stream("variants", owner=load_id, rows_per_group=2**15) as variants,
        draft.stream("genotypes", owner=load_id, rows_per_group=block_size(len(accessions))) as genotypes,
        counting(draft, load_id, len(accessions) - len(excluded)) as tally,
        writing_phase(draft, load_id, len(accessions)) as phases,
    ):
        for block, packed, counts, phase in filter(None, ordered_map(work, file.parts, workers())):
            ids = first_variant_id(load_id) + tally.n_variants + np.arange(len(block.calls.ploidy))
            if "cm" in block.sites:
                genetic_places.append(pa.table(block.sites).select(["variant", "chrom", "pos", "cm"]))
                del block.sites["cm"]
            variants.write({"load_id": np.full(len(ids), load_id), "variant_id": ids} | block.sites)
            genotypes.write({"variant_id": ids} | packed)
            phases.add(ids, phase)
            if block.details:
                details.append(pa.table({"variant_id": ids} | block.details))
            tally.add(counts)
            _check_open_gt(path, block, int(tally.samples["ploidy"].max()))
            tallies += block.tallies
            tallies.update(name for name in ("dp", "gq", "ds") if packed[name].null_count < len(ids))
            opposed_line = opposed_line or block.first_opposed_line
    if not tally.n_variants:
        raise InputError(f"{path}: no record follows the header.", fix="Export or copy the file again.")
    if tallies["ds_opposes"] > tallies["ds_agrees"]:
        raise line_error(path, opposed_line or 1, DS_OPPOSED, DS_OPPOSED_FIX)
    if details:
        draft.append("variant_details", pa.concat_tables(details), load_id=load_id)
    _store_samples(draft, load_id, file, accessions)
    record_basis(draft, load_id, Basis.of(filters, bool(tallies["dp"]), bool(tallies["gq"]), excluded))
    ploidies = sorted(set(tally.samples["ploidy"].tolist()) - {0})
    dataset = {
        "dataset": options.dataset,
        "assembly": options.assembly or file.assembly,
        "ploidy": max(ploidies, default=None),
        "ref_is_genome": file.ref_is_genome,
        "is_imputed": file.is_imputed or bool(tallies["ds"]),
        **{f"has_{name}": bool(tallies[name]) for name in ("dp", "gq", "ds")},
        "n_samples": len(accessions),
        "n_variants": tally.n_variants,
    }
    draft.append_row("datasets", {"load_id": load_id} | dataset)
    has_rounded_calls = file.has_rounded_calls or bool(tallies["rounded_calls"])
    if file.format != "vcf" or has_rounded_calls:
        kinds = {name: getattr(file, name) for name in ("format", "is_dominant", "is_oriented")}
        kinds["is_stranded"] = file.is_stranded and not tallies["unstranded"]
        draft.append_row(
            "dataset_details", {"load_id": load_id, "has_rounded_calls": has_rounded_calls} | kinds
        )
    has_repeats = len(set(accessions)) < len(accessions)
    title = f"{'Batch of' if is_batch else 'Dataset'} {options.dataset}"
    return [
        _describe_dataset(title, tally.n_variants, accessions, ploidies, tallies),
        *phases.describe(),
        *_rename_repeated_variants(draft, load_id),
        *([] if is_batch else _describe_variants(draft, options.dataset)),
        *file.notes,
        *file.describe(tallies),
        *store_genetic_map(draft, load_id, options.dataset or "", genetic_places),
        *(compare_samples(draft, load_id) if has_repeats and not is_batch else []),
        *_describe_calls(tallies, opposed_line),
    ]


def record_derived_load(
    draft: Draft, load_id: int, kind: str, source: str, digest: str, options: object, notes: list[Note]
) -> None:
    """Record the load of a dataset that was computed rather than read from a file."""
    row = {"load_id": load_id, "kind": kind, "source": source, "sha256": digest, "size": 0, "modified_ns": 0}
    row |= {"options": provenance.as_json(options), "summary": list(map(str, notes))}
    draft.append_row("loads", row | {"versions": provenance.versions(), "loaded_at": provenance.now()})


def _excluded_slots(draft: Draft, dataset: str | None, samples: list[str]) -> list[int]:
    """Return the excluded samples. An exclusion names a dataset, so it applies to a corrected file too."""
    if not draft.manifest.tables.get("exclusions"):
        return []
    query = "select sample from stored.standing_exclusions where dataset = ?"
    names = set(first_column(draft.connection, query, dataset))
    return [slot for slot, sample in enumerate(samples) if sample in names]


def _store_samples(draft: Draft, load_id: int, file: GenotypeFile, accessions: list[str]) -> None:
    samples = {"slot": np.arange(len(accessions)), "sample": file.samples, "accession": accessions}
    draft.append("samples", pa.table(samples), load_id=load_id)
    facts = [
        {"slot": slot, "attribute": name, "value": value}
        for name, values in file.sample_attributes.items()
        for slot, value in enumerate(values)
        if value
    ]
    if facts:
        draft.append("sample_attributes", pa.Table.from_pylist(facts), load_id=load_id)


def _check_open_gt(path: Path, block: Block, highest_ploidy: int) -> None:
    """Refuse a last 0/1 without a line break in a file where it could be the start of 0/1/1/1."""
    calls = block.calls
    if block.open_gt_line and calls.dosage[-1, -1] != MISSING and calls.call_ploidy[-1, -1] < highest_ploidy:
        raise line_error(path, block.open_gt_line, CUT_OFF, CUT_OFF_FIX)


def _packed(block: Block) -> dict[str, Any]:
    """Return the columns of `stored.genotypes`, except the ids."""
    calls = block.calls
    m = len(calls.ploidy)
    width, packed = pack(calls)
    columns = {"ploidy": calls.ploidy.astype(np.int64), "width": np.full(m, width), "calls": _blobs(packed)}
    absences = {"ploidies": calls.ploidy[:, None], "dp": MISSING_WORD, "gq": MISSING, "ds": MISSING_WORD}
    for name, absent in absences.items():
        values = getattr(calls, name)
        columns[name] = pa.nulls(m, pa.binary())
        if values is not None:
            columns[name] = _blobs(byte_planes(values), (values != absent).any(axis=1))
    texts = pa.list_(pa.string())
    columns["alleles"] = pa.nulls(m, texts)
    if block.alleles:
        unphased = {row: without_phase(cells) for row, cells in block.alleles.items()}
        columns["alleles"] = pa.array(map(unphased.get, range(m)), texts)
    return columns


def _blobs(rows: NDArray[Any], is_present: NDArray[np.bool_] | None = None) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * (rows.shape[1] * rows.itemsize)
    validity = None if is_present is None else pa.py_buffer(np.packbits(is_present, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(rows).view(np.uint8))
    return pa.Array.from_buffers(pa.binary(), len(rows), [validity, pa.py_buffer(offsets), data])


def _rename_repeated_variants(draft: Draft, load_id: int) -> list[Note]:
    rows = f"from stored.variants where load_id = {load_id}"
    query = f"select count(*) - count(distinct variant) {rows}"
    notes = []
    # A new name may already occur in the file, so repeat until all names differ.
    while repeats := draft.connection.execute(query).fetchall()[0][0]:
        draft.rewrite(
            "variants",
            "select * replace (variant || coalesce('#' || nullif(row_number() over "
            f"(partition by variant order by variant_id), 1), '') as variant) {rows} order by variant_id",
            owner=load_id,
        )
        text = f"Added #2, #3 and so on to {count(repeats, 'variant')} with the name of an earlier one."
        notes.append(info("repeated_names", text))
    return notes


def _describe_dataset(
    title: str, n_variants: int, accessions: list[str], ploidies: list[int], tallies: Counter[str]
) -> Note:
    if not ploidies:
        return warning(
            "no_calls", f"{title} has no called genotype (GT), so every variant fails the filters."
        )
    fields = ", ".join(["GT", *(name.upper() for name in ("dp", "gq", "ds") if tallies[name])])
    text = f"{title}: {count(n_variants, 'variant')}, {count(len(accessions), 'sample')} of "
    text += f"{count(len(set(accessions)), 'accession')}; {fields}"
    return info("dataset", f"{text}; ploidy {' and '.join(map(str, ploidies))}.")


def _describe_calls(tallies: Counter[str], opposed_line: int | None) -> list[Note]:
    notes = [
        info(name, f"Stored {count(tallies[name], 'call')} as missing ({reason}).")
        for name, reason in MISSING_REASONS.items()
        if tallies[name]
    ]
    if opposed_line:
        text = f"DS mostly contradicts GT at {count(tallies['opposed_records'], 'variant')}, first on line "
        notes.append(info("ds_dropped", f"{text}{opposed_line}. Only GT is stored there."))
    return notes


def _describe_variants(draft: Draft, dataset: str | None) -> list[Note]:
    outcomes = draft.connection.execute(
        "select drop_reason, count(*), count_if(is_multiallelic), count_if(is_indel) "
        "from snp_qc where dataset = ? group by all order by 2 desc, 1",
        [dataset],
    ).fetchall()
    kept = sum(n for reason, n, *_ in outcomes if reason is None)
    dropped = ", ".join(f"{n:,} by {reason}" for reason, n, *_ in outcomes if reason)
    notes = [info("filters", f"filtered_snps keeps {kept:,}{f' and drops {dropped}' if dropped else ''}.")]
    multiallelic, indels = sum(n for *_, n, _ in outcomes), sum(n for *_, n in outcomes)
    if multiallelic and not kept:
        text = "Analyses use markers with two alleles, and none of these passes the filters."
        notes.append(warning("only_multiallelic", text))
    if multiallelic or indels:
        text = f"Stored and flagged: {count(multiallelic, 'multi-allelic site')}, {count(indels, 'indel')}."
        notes.append(info("variant_types", text))
    return notes
