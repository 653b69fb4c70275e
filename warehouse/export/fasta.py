"""Writes a gene's sequences, or an alignment, as FASTA."""

from collections.abc import Iterable

import polars as pl

from warehouse.analytics.shared.proteins.haplotypes import labels
from warehouse.errors import DataError, count
from warehouse.export.panel import replace_forbidden
from warehouse.notes import Note, info

WIDTH = 60


def sequences_text(rows: pl.DataFrame, molecule: str, notes: list[Note]) -> str:
    """Return the FASTA text. Each header says whether its sequence is a known haplotype."""
    facts = rows.select("transcript", "status", "haplotype", copies="n_copies", group="haplotype_group")
    details = [
        "".join(f" {key}={'_'.join(str(value).split())}" for key, value in row.items() if value is not None)
        for row in facts.to_dicts()
    ]
    if n_unresolved := rows["haplotype"].null_count():
        text = f"The haplotype of {count(n_unresolved, 'sequence')} is not known."
        notes.append(info("unresolved_haplotypes", f"{text} IUPAC codes, N or X mark the uncertain sites."))
    return fasta_text(labels(rows), rows[molecule], notes, details)


def fasta_text(
    names: pl.Series, sequences: Iterable[str], notes: list[Note], details: list[str] | None = None
) -> str:
    if len(twice := names.filter(names.is_duplicated())):
        raise DataError(f"Two sequences would both be named {twice[0]}.", fix="Rename an accession.")
    records = zip(
        replace_forbidden(names, r"\s", "name", notes), details or [""] * len(names), sequences, strict=True
    )
    return "".join(
        f">{name}{detail}\n" + "".join(f"{text[at : at + WIDTH]}\n" for at in range(0, len(text), WIDTH))
        for name, detail, text in records
    )
