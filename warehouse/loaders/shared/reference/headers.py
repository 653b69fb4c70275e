"""Tells a genome, proteins and gene models by their first lines."""

from pathlib import Path

from warehouse.loaders.shared.paths import plain_name

GENE_ENDINGS = (".gff", ".gff3", ".gtf")
FASTA_ENDINGS = (".fa", ".fasta", ".fna", ".fas", ".faa", ".pep")
LEAST_BASE_SHARE = 0.9  # of the letters; these six make under 40% of a protein


def is_nucleotides(letters: str) -> bool:
    letters = "".join(filter(str.isalpha, letters.upper()))
    return sum(map(letters.count, "ACGTUN")) >= LEAST_BASE_SHARE * len(letters)


def reference_format(path: Path, rows: list[list[str]]) -> str | None:
    ending = plain_name(path).suffix.lower()
    rows = [row for row in rows if any(row)]
    first = rows[0][0] if rows else ""
    if ending in GENE_ENDINGS or first.startswith("##gff-version"):
        return "genes"
    if ending in FASTA_ENDINGS or (first.startswith(">") and all(len(row) == 1 for row in rows[1:2])):
        letters = "".join(row[0] for row in rows if not row[0].startswith((">", ";")))
        return "genome" if is_nucleotides(letters) else "proteins"
    records = [row for row in rows if not row[0].startswith("#")]
    return "genes" if records and all(map(_is_feature, records[:5])) else None


def _is_feature(row: list[str]) -> bool:
    return (
        len(row) == 9
        and (row[3] + row[4]).isdecimal()
        and row[6] in ("+", "-", ".")
        and any(key in row[8] for key in ("ID=", "Parent=", "gene_id "))
    )
