"""Stores a file of genotypes, checks it against the reference, and stores its predicted effects."""

from pathlib import Path

from warehouse.loaders import Request
from warehouse.loaders.genotypes.writer import load_genotypes
from warehouse.loaders.predictions.store import predictions_in_vcf
from warehouse.notes import Note
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.store.draft import Draft
from warehouse.store.reference import TABLES


def store_file(
    draft: Draft, load_id: int, path: Path, options: GenotypeOptions, request: Request
) -> list[Note]:
    notes = load_genotypes(draft, load_id, path, request.format, options, request.listener)
    if any(map(draft.manifest.tables.get, TABLES.values())):
        from warehouse.loaders.shared.reference.agreement import check_genotypes

        notes += check_genotypes(draft.connection, load_id, path)
    return notes + predictions_in_vcf(draft, load_id, path, request.format)
