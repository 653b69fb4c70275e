"""Stores the functional annotation of genes."""

from pathlib import Path

from warehouse.errors import count, listing
from warehouse.loaders import Request
from warehouse.loaders.functions.parse import read_functions
from warehouse.loaders.shared.annotation.checks import describe_genes
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.store.draft import Draft


def store_file(draft: Draft, load_id: int, path: Path, options: AnnotationOptions, _: Request) -> list[Note]:
    rows, notes = read_functions(path, options)
    draft.append("gene_functions", rows, load_id=load_id)
    filled = (f"{column.name} ({column.count():,})" for column in rows.drop("gene") if column.count())
    text = f"Functions of {count(len(rows), 'gene')}: {listing(filled, 10)}."
    return [info("functions", text), *describe_genes(draft, rows["gene"]), *notes]
