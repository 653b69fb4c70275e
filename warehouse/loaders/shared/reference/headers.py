"""Recognises FASTA, and distinguishes bases from amino acids."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.paths import plain_name

FASTA_ENDINGS = (".fa", ".fasta", ".fna", ".fas", ".faa", ".pep")
MIN_BASE_SHARE = 0.9  # of the letters; A, C, G, T, U and N make up under 40% of a protein


def is_nucleotides(letters: str) -> bool:
    letters = "".join(filter(str.isalpha, letters.upper()))
    return sum(map(letters.count, "ACGTUN")) >= MIN_BASE_SHARE * len(letters)


def is_fasta(preview: Preview) -> bool:
    rows = [row for row in preview.rows if any(row)]
    has_header = bool(rows) and rows[0][0].startswith(">") and all(len(row) == 1 for row in rows[1:2])
    return has_header or plain_name(preview.path).suffix.lower() in FASTA_ENDINGS
