"""Stores gene models."""

from pathlib import Path

import polars as pl

from warehouse.errors import count
from warehouse.loaders import Request
from warehouse.loaders.genes.parse import read_models
from warehouse.loaders.shared.reference import assemblies
from warehouse.loaders.shared.reference.chrom_map import check_renaming, read_chrom_map
from warehouse.notes import Note, info
from warehouse.schema.reference_options import ReferenceOptions
from warehouse.store.draft import Draft


def store_file(draft: Draft, load_id: int, path: Path, options: ReferenceOptions, _: Request) -> list[Note]:
    names = read_chrom_map(options.chrom_map)
    features, named, notes = read_models(path)
    notes += check_renaming(path, features["chrom"].unique(maintain_order=True), names, options.chrom_map)
    assembly = options.assembly or named
    features = features.with_columns(pl.col("chrom").replace(names), assembly=pl.lit(assembly, pl.String))
    draft.append("gene_features", features, load_id=load_id)
    n_genes, n_transcripts = (len(features.filter(feature=kind)) for kind in ("gene", "transcript"))
    text = f"Gene models{f' of the assembly {assembly}' if assembly else ''}: {count(n_genes, 'gene')} "
    text += f"({features.filter(feature='cds')['gene'].n_unique():,} coding) with "
    text += f"{count(n_transcripts, 'transcript')}, on {count(features['chrom'].n_unique(), 'sequence')}. "
    size = info("gene_models", f"{text}The first is {features['gene'][0]}.")
    return [size, *notes, *assemblies.settle(draft, load_id, path, "genes", assembly)]
