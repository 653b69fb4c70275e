"""Recognises any FASTA file that is not a genome."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.reference.headers import is_fasta


def detect(preview: Preview) -> str | None:
    return "proteins" if is_fasta(preview) else None
