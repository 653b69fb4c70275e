"""Gives genes and transcripts their published names, whichever database the file comes from."""

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.genes.gff import attribute, decoded
from warehouse.loaders.shared.repeats import make_distinct
from warehouse.notes import Note, warning

PREFIX = r"^(gene|transcript|mRNA|rna|cds|id)[:-](.)"  # Ensembl, Sol Genomics and NCBI
COUNTER = r"^(gene|rna|mRNA|cds|id|PAC:)\d+$"  # IDs that only number the lines
MARKS = r"(^|;) *(longest=1|canonical_transcript=1)( *;|$)|Ensembl_canonical|(MANE|RefSeq)[ _]Select"
TAIR_KINDS = r"^(protein_coding_gene|transposable_element_gene|pseudogene|other_RNA|(mi|sno?|[rt])RNA)$"


def with_attributes(nodes: pl.DataFrame, is_gtf: bool) -> pl.DataFrame:
    """Replace the column `attributes` by the name, symbol, biotype and description that it holds."""
    is_gene = pl.col("type").str.contains("(?i)gene$")

    def first(*keys: str) -> pl.Expr:
        return pl.coalesce(attribute(key, is_gtf) for key in keys)

    note = first("Note")
    is_kind = note.str.contains(TAIR_KINDS)
    facts = nodes.select(
        name=first("Name"),
        symbol=pl.when(is_gene).then(first("symbol", "gene_name", "gene")),
        biotype=pl.coalesce(
            first("biotype"),
            pl.when(is_gene)
            .then(first("gene_biotype", "gene_type", "locus_type"))
            .otherwise(first("transcript_biotype", "transcript_type")),
            pl.when(is_kind).then(note.str.replace("protein_coding_gene", "protein_coding")),
        ),
        description=pl.coalesce(
            first("description", "product", "full_name"), pl.when(~is_kind).then(note)
        ).str.replace(r" *\[Source:.*\]$", ""),
    )
    is_marked = pl.col("attributes").str.contains(MARKS).fill_null(False)
    return nodes.with_columns(*map(decoded, facts), is_marked=is_marked).drop("attributes")


def named(rows: pl.DataFrame, kind: str, notes: list[Note]) -> pl.DataFrame:
    """Add the column `kind`: the ID without its prefix, or Name if the ID is Name plus a version."""
    rows = rows.with_columns(bare=decoded(rows["id"]).str.replace(PREFIX, "${2}"))
    name, bare = pl.col("name"), pl.col("bare")
    is_better = bare.str.starts_with(name + ".") | bare.str.contains(COUNTER)
    is_better &= name.is_not_null() & ~name.str.contains(" ") & name.is_unique()
    rows = rows.with_columns(pl.when(is_better).then(name).otherwise(bare).alias(kind)).sort("chrom", "line")
    other = pl.when(name != pl.col(kind), name != pl.col("id")).then(name)
    has_words = other.str.contains(" ")
    symbol = pl.coalesce("symbol", pl.when(~has_words).then(other))
    rows = rows.with_columns(
        symbol=pl.when(symbol != pl.col(kind), kind == "gene").then(symbol),
        description=pl.coalesce("description", pl.when(has_words).then(other)),
    )
    if len(repeated := rows.filter(pl.col(kind).is_duplicated())[kind].unique(maintain_order=True)):
        text = f"{count(len(repeated), f'{kind} name')} occurred more than once, so repeats end in #2, #3"
        notes.append(warning("repeated_names", f"{text} and so on: {listing(repeated)}."))
        rows = rows.with_columns(pl.Series(kind, make_distinct(rows[kind])))
    return rows
