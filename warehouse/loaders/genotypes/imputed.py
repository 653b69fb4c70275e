"""Stores the dataset that an imputation run made, and withdraws it together with the run."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from warehouse.analytics.results import DATASET_MAKERS
from warehouse.execution.progress import Listener
from warehouse.genetics.genotypes import DS_SCALE, Calls
from warehouse.loaders.genotypes.parse import Block, GenotypeFile, sites_of
from warehouse.loaders.genotypes.writer import record_derived_load, store_dataset
from warehouse.notes import Note
from warehouse.schema.analysis import NewCalls, NewDataset
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.store import provenance
from warehouse.store.catalog import literal
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame
from warehouse.store.run_inputs import imputed_datasets


def store_imputed(draft: Draft, new: NewDataset, given: dict[str, Any], listener: Listener) -> list[Note]:
    """Store the dataset, replacing any earlier build, and return notes that describe it."""
    raw = frame(draft.connection, f"from datasets where dataset = {literal(new.origin)}").row(0, named=True)
    earlier, load_id = imputed_datasets(draft.connection).get(new.name), draft.new_load_id()
    if earlier:
        draft.append_row("replacements", {"replaced_load_id": earlier, "by_load_id": load_id})
    digest = hashlib.sha256()

    def blocks() -> Iterator[Block]:
        n_done = 0
        for part in new.blocks:
            digest.update(np.ascontiguousarray(part.dosage).data)
            n_done += len(part.sites)
            listener.progress(f"Making {new.name}", n_done / new.n_variants)
            yield _block(part)

    kept = ("format", "assembly", "ref_is_genome", "is_dominant", "is_stranded", "is_oriented")
    samples, accessions = new.samples["sample"].to_list(), new.samples["accession"].to_list()
    file = GenotypeFile(samples=samples, parts=blocks(), is_imputed=True, **{key: raw[key] for key in kept})
    options = GenotypeOptions(dataset=new.name)
    summary = store_dataset(draft, load_id, Path(new.name), file, accessions, options, is_derived=True)
    asked = {name: value for name, value in given.items() if name not in ("dataset", "into", "name")}
    source, recorded = f"imputation of {new.origin}", {"dataset": new.name, "impute": asked}
    record_derived_load(draft, load_id, "imputation", source, digest.hexdigest(), recorded, summary)
    return summary


def _block(part: NewCalls) -> Block:
    texts = part.sites.select(pl.col("variant", "chrom", "pos", "ref", "alt").cast(pl.String).fill_null("."))
    sites = sites_of(*(column.to_list() for column in texts))
    sites["dr2"] = pa.array(part.sites["r2"].round(4).to_numpy(), pa.float64())
    ploidy = part.sites["ploidy"].to_numpy().astype(np.uint8)
    ds = np.rint(part.dosage * DS_SCALE).astype(np.uint16)
    return Block(sites, Calls(part.call, ploidy, ds=ds, phase=part.phase, phase_sets=part.phase_sets))


def withdraw_imputed(draft: Draft, name: str, reason: str | None) -> None:
    """Drop the result and hide every build. Hiding only the last would restore the previous one."""
    now, quoted = provenance.now(), literal(name)
    builds = f"from loads where kind = 'imputation' and not is_undone and (options ->> 'dataset') = {quoted}"
    loads = frame(draft.connection, builds)
    runs = frame(draft.connection, f"from runs where is_current and name = {quoted}")
    runs = runs.filter(pl.col("analysis").is_in(DATASET_MAKERS))
    undos = loads.select(undone_load_id="load_id", reason=pl.lit(reason, pl.String), undone_at=now)
    draft.append("undos", undos)
    draft.append("dropped_runs", runs.select("run_id", dropped_at=now))
