"""Reads a set of proteins from FASTA."""

import string
from pathlib import Path

from warehouse.errors import InputError
from warehouse.loaders.shared.reference.fasta import Header, empty_sequence_error, read_fasta
from warehouse.loaders.shared.reference.headers import is_nucleotides

RESIDUES = string.ascii_uppercase.encode() + b"*-."
MAX_RESIDUES = 100_000  # titin has 35,000
MAX_PROTEIN_LETTERS = 500_000_000


def read_proteins(path: Path) -> list[tuple[str, str | None, str]]:
    """Return each protein's name, description and amino acids, without gaps or a final stop."""
    records: list[tuple[Header, bytearray]] = []
    total = 0
    for item in read_fasta(path, RESIDUES, "an amino acid"):
        if isinstance(item, Header):
            records.append((item, bytearray()))
            continue
        header, letters = records[-1]
        letters += item.translate(None, b"-.")
        total += len(item)
        if len(letters) > MAX_RESIDUES or total > MAX_PROTEIN_LETTERS:
            raise InputError(
                f"{path}, line {header.line}: {header.name} exceeds the limit of {MAX_RESIDUES:,} amino "
                f"acids per protein, or {MAX_PROTEIN_LETTERS:,} per file.",
                fix="If this is a genome, load it with --format genome.",
            )
    for header, letters in records:
        if not letters.rstrip(b"*"):
            raise empty_sequence_error(path, header)
    proteins = [(h.name, h.description or None, letters.rstrip(b"*").decode()) for h, letters in records]
    sample = "".join(sequence for *_, sequence in proteins[:50])
    if len(sample) > 50 and is_nucleotides(sample):
        raise InputError(f"{path} holds bases, not amino acids.", fix="Load the proteins' FASTA.")
    return proteins
