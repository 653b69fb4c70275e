"""Recognises a FASTA file of bases."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.reference.headers import is_fasta, is_nucleotides


def detect(preview: Preview) -> str | None:
    letters = (row[0] for row in preview.rows if any(row) and not row[0].startswith((">", ";")))
    return "genome" if is_fasta(preview) and is_nucleotides("".join(letters)) else None
