"""Streams a VCF into the store."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warehouse.errors import InputError, count
from warehouse.genotypes import MISSING, MISSING_WORD, pack
from warehouse.listener import Listener
from warehouse.loaders.lines import Chunk, read_chunks
from warehouse.loaders.vcf.header import read_header
from warehouse.loaders.vcf.records import Block, parse_records
from warehouse.loading.counts import BlockCounts, count_block, counting, first_variant_id
from warehouse.loading.sample_names import accessions_of
from warehouse.parallel import cores, ordered_map
from warehouse.schema.settings import GenotypeOptions
from warehouse.store.calls import block_size
from warehouse.store.draft import Draft

MOST_WORKERS = 6  # more gain nothing, as splitting lines holds Python's lock, and each costs memory


def load_genotypes(
    draft: Draft, load_id: int, path: Path, options: GenotypeOptions, listener: Listener
) -> list[str]:
    """Store the file as the dataset `options.dataset`, and return the sentences that describe it."""
    workers, filters = min(cores(), MOST_WORKERS), draft.filters
    task = f"Loading {path.name}"
    with closing(read_chunks(path, workers, lambda share: listener.progress(task, 0.99 * share))) as text:
        header, chunks = read_header(path, text)
        accessions, notes = accessions_of(path, header.samples, options)

        def work(chunk: Chunk) -> tuple[Block, dict[str, Any], BlockCounts] | None:
            block = parse_records(header, chunk, not options.ignore_ds)
            if block is None:
                return None
            counts = count_block(block.calls, block.sites["n_alleles"].to_numpy(), filters)
            return block, _packed(block), counts

        tallies: Counter[str] = Counter()
        opposed_line = None
        rows_per_group = block_size(len(accessions))
        with (
            draft.stream("variants", owner=load_id, rows_per_group=2**15) as variants,
            draft.stream("genotypes", owner=load_id, rows_per_group=rows_per_group) as genotypes,
            counting(draft, load_id) as tally,
        ):
            for block, packed, counts in filter(None, ordered_map(work, chunks, workers)):
                ids = first_variant_id(load_id) + tally.n_variants + np.arange(len(block.calls.ploidy))
                variants.write({"load_id": np.full(len(ids), load_id), "variant_id": ids} | block.sites)
                genotypes.write({"variant_id": ids} | packed)
                tally.add(counts)
                tallies += block.tallies
                tallies.update(name for name in ("dp", "gq", "ds") if packed[name].null_count < len(ids))
                opposed_line = opposed_line or block.first_opposed_line
    listener.progress(task, 1)
    if not tally.n_variants:
        raise InputError(f"{path}: no record follows the header.", fix="Export or copy the file again.")
    if tallies["ds_opposes"] > tallies["ds_agrees"]:
        raise InputError(
            f"{path}, line {opposed_line}: DS runs opposite to GT, here and in most calls. It seems to count "
            "REF alleles, as Breedbase's downloads did from 2020 to 2022.",
            fix="Load GT alone with --ignore-ds, or download the file again.",
        )
    samples = {"slot": np.arange(len(accessions)), "sample": header.samples, "accession": accessions}
    draft.append("samples", pa.table(samples), load_id=load_id)
    ploidies = sorted(set(tally.samples["ploidy"].tolist()) - {0})
    draft.append_row(
        "datasets",
        {
            "load_id": load_id,
            "dataset": options.dataset,
            "assembly": options.assembly or header.assembly,
            "ploidy": max(ploidies, default=None),
            "ref_is_genome": header.ref_is_genome,
            "is_imputed": header.is_imputed or bool(tallies["ds"]),
            **{f"has_{name}": bool(tallies[name]) for name in ("dp", "gq", "ds")},
            "n_samples": len(accessions),
            "n_variants": tally.n_variants,
        },
    )
    fields = ", ".join(["GT", *(name.upper() for name in ("dp", "gq", "ds") if tallies[name])])
    summary = [
        f"Dataset {options.dataset}: {count(tally.n_variants, 'variant')}, {count(len(accessions), 'sample')} "
        f"of {count(len(set(accessions)), 'accession')}; {fields}; ploidy {' and '.join(map(str, ploidies))}."
        if ploidies
        else f"Warning: dataset {options.dataset} has no called genotype (GT), so every variant fails the filters."
    ]
    for name, what in (("without_reads", "0/0 with DP 0"), ("half_missing", "half missing, such as 0/.")):
        if tallies[name]:
            notes.append(f"Taken as missing: {count(tallies[name], 'call')} ({what}).")
    return summary + _name_repeats_apart(draft, load_id) + _describe_variants(draft, options.dataset) + notes


def _packed(block: Block) -> dict[str, Any]:
    """Return the columns of `stored.genotypes`, but for the ids."""
    calls = block.calls
    m = len(calls.ploidy)
    width, packed = pack(calls)
    columns = {"ploidy": calls.ploidy.astype(np.int64), "width": np.full(m, width), "calls": _blobs(packed)}
    for name, stored, absent in (
        ("ploidies", "u1", calls.ploidy[:, None]),
        ("dp", ">u2", MISSING_WORD),
        ("gq", "u1", MISSING),
        ("ds", ">u2", MISSING_WORD),
    ):
        values = getattr(calls, name)
        columns[name] = pa.nulls(m, pa.binary())
        if values is not None:
            columns[name] = _blobs(values.astype(stored, copy=False), (values != absent).any(axis=1))
    texts = pa.list_(pa.string())
    columns["alleles"] = (
        pa.array(map(block.alleles.get, range(m)), texts) if block.alleles else pa.nulls(m, texts)
    )
    return columns


def _blobs(rows: NDArray[Any], is_present: NDArray[np.bool_] | None = None) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * (rows.shape[1] * rows.itemsize)
    validity = None if is_present is None else pa.py_buffer(np.packbits(is_present, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(rows).view(np.uint8))
    return pa.Array.from_buffers(pa.binary(), len(rows), [validity, pa.py_buffer(offsets), data])


def _name_repeats_apart(draft: Draft, load_id: int) -> list[str]:
    own = f"from stored.variants where load_id = {load_id}"
    notes = []
    # A new name can itself be in the file, so this goes on until all differ.
    while repeats := draft.connection.execute(f"select count(*) - count(distinct variant) {own}").fetchall()[
        0
    ][0]:
        draft.rewrite(
            "variants",
            "select * replace (variant || coalesce('#' || nullif(row_number() over "
            f"(partition by variant order by variant_id), 1), '') as variant) {own} order by variant_id",
            owner=load_id,
        )
        notes.append(
            f"Named apart by #2, #3...: {count(repeats, 'variant')} with the name of an earlier one."
        )
    return notes


def _describe_variants(draft: Draft, dataset: str | None) -> list[str]:
    outcomes = draft.connection.execute(
        "select drop_reason, count(*), count_if(is_multiallelic), count_if(is_indel) "
        "from snp_qc where dataset = ? group by all order by 2 desc, 1",
        [dataset],
    ).fetchall()
    kept = sum(n for reason, n, *_ in outcomes if reason is None)
    dropped = ", ".join(f"{n:,} by {reason}" for reason, n, *_ in outcomes if reason)
    notes = [f"filtered_snps keeps {kept:,}{f' and drops {dropped}' if dropped else ''}."]
    multiallelic, indels = (sum(row[column] for row in outcomes) for column in (2, 3))
    if multiallelic or indels:
        notes.append(
            f"Stored and flagged: {count(multiallelic, 'multi-allelic site')}, {count(indels, 'indel')}."
        )
    return notes
