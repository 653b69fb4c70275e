"""Recognises gene models in GFF3 or GTF."""

from warehouse.loaders import Preview
from warehouse.loaders.shared.paths import plain_name
from warehouse.loaders.shared.reference.headers import is_fasta

GENE_ENDINGS = (".gff", ".gff3", ".gtf")


def _is_feature(row: list[str]) -> bool:
    has_ids = len(row) == 9 and any(key in row[8] for key in ("ID=", "Parent=", "gene_id "))
    if not has_ids:
        return False
    _, _, _, start, end, _, strand, *_ = row
    return (start + end).isdecimal() and strand in ("+", "-", ".")


def detect(preview: Preview) -> str | None:
    rows = [row for row in preview.rows if any(row)]
    has_header = bool(rows) and rows[0][0].startswith("##gff-version")
    if has_header or plain_name(preview.path).suffix.lower() in GENE_ENDINGS:
        return "genes"
    records = [row for row in rows if not row[0].startswith("#")]
    return "genes" if records and not is_fasta(preview) and all(map(_is_feature, records[:5])) else None
