"""Builds genes, transcripts, exons and coding segments from the lines of GFF3 or GTF."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from warehouse.errors import count
from warehouse.loaders.genes import naming
from warehouse.loaders.genes.gff import no_genes_error, read_lines, refuse
from warehouse.notes import Note, info

GENE_TYPES = r"(?i)gene$"
TRANSCRIPT_TYPES = r"(?i)rna|transcript$"
KEY = ["chrom", "id"]
TRANSCRIPT_KEY = ["chrom", "transcript_id"]
SPAN = [pl.min("start_pos"), pl.max("end_pos")]
LENGTH = pl.col("end_pos") - pl.col("start_pos") + 1
MAX_LEVELS = 3  # above a transcript: a miRNA has a precursor, which has a gene
FEATURES = ["gene", "transcript", "exon", "cds"]
COLUMNS = [
    "chrom", "feature", "gene", "transcript", "start_pos", "end_pos", "strand", "phase", "biotype",
    "is_primary", "symbol", "description",
]  # fmt: skip


class Models(NamedTuple):
    features: pl.DataFrame
    assembly: str | None
    notes: list[Note]


def read_models(path: Path) -> Models:
    lines = read_lines(path)
    nodes, parts = (_from_gtf if lines.is_gtf else _from_gff)(path, lines.rows)
    nodes = nodes.group_by(KEY).agg(*SPAN, pl.exclude("start_pos", "end_pos", "phase").first()).sort("line")
    nodes = naming.with_attributes(nodes, lines.is_gtf)
    transcripts = _transcripts(nodes, parts)
    parents = transcripts.select("chrom", id="gene_id")
    is_gene = pl.col("type").str.contains(GENE_TYPES) & pl.col("parent").is_null()
    genes = nodes.join(pl.concat([parents, nodes.filter(is_gene).select(KEY)]), KEY, "semi")
    if genes.is_empty():
        raise no_genes_error(path)
    notes: list[Note] = []
    genes = naming.named(genes, "gene", notes).rename({"id": "gene_id"})
    transcripts = naming.named(transcripts, "transcript", notes).rename({"id": "transcript_id"})
    transcripts = transcripts.join(genes.select("chrom", "gene_id", "gene"), ["chrom", "gene_id"])
    parts = parts.join(
        transcripts.select(*TRANSCRIPT_KEY, "transcript", parent_strand="strand"), TRANSCRIPT_KEY
    )
    parts = parts.with_columns(strand=pl.coalesce("strand", "parent_strand"))
    cds = _coding(parts, lines.is_gtf, notes)
    exons = _exons(parts, transcripts)
    transcripts = _complete_transcripts(transcripts, exons, cds)
    genes = _complete_genes(genes, transcripts)
    facts = transcripts.select("transcript", "chrom", "gene", "biotype", "is_primary")
    frames = [genes, transcripts, exons.join(facts, "transcript"), cds.join(facts, "transcript")]
    frames = [
        rows.select(name for name in COLUMNS if name in rows.columns).with_columns(feature=pl.lit(kind))
        for kind, rows in zip(FEATURES, frames, strict=True)
    ]
    features = pl.concat(frames, how="diagonal_relaxed")
    order: list[str | pl.Expr] = ["chrom", pl.min("start_pos").over("gene"), "gene", "transcript"]
    features = features.sort(*order, pl.col("feature").cast(pl.Enum(FEATURES)), "start_pos", "end_pos")
    return Models(features.select(COLUMNS), lines.assembly, notes)


def _from_gff(path: Path, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the features that may have parts, and the parts, each with its `transcript_id`."""
    is_node = pl.col("part").is_null()
    # A coding segment without a parent is itself a gene, as in organelles and bacteria.
    is_alone = (pl.col("part") == "cds") & pl.col("parent").is_null()
    is_unlinked = pl.col("id").is_null() & pl.col("parent").is_null()
    unlinked = rows.filter(is_unlinked, (pl.col("part") == "cds") | pl.col("type").is_in(["gene", "mRNA"]))
    fix = "Convert the file to GFF3 or GTF, for example with gffread."
    refuse(path, unlinked, "the {type} has neither an ID nor a Parent", fix)
    nodes = rows.filter(is_node | is_alone, pl.col("id").is_not_null())
    nodes = nodes.with_columns(pl.col("parent").str.split(",").list.first())
    parents = pl.when(is_alone).then("id").otherwise("parent").str.split(",")
    parts = rows.filter(~is_node).with_columns(transcript_id=parents).explode("transcript_id")
    parts = parts.drop_nulls("transcript_id").with_columns(pl.col("transcript_id").str.strip_chars())
    linked = parts.join(nodes.select("chrom", transcript_id="id"), TRANSCRIPT_KEY, "semi")
    orphans = parts.filter(pl.col("part") == "cds").join(linked, "line", "anti")
    fix = "Load the whole file, with its gene and mRNA lines."
    refuse(path, orphans, "the {type}'s Parent {parent} is not the ID of a transcript on {chrom}", fix)
    return nodes, linked


def _from_gtf(path: Path, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Like `_from_gff`. GTF needs no lines for genes and transcripts, so they are built from their parts."""
    is_part = pl.col("part").is_not_null()
    unlinked = rows.filter(is_part, pl.col("id").is_null() | pl.col("parent").is_null())
    refuse(path, unlinked, "the {type} lacks a gene_id or a transcript_id", "Give each line of GTF both.")
    # NCBI gives the genes of an organelle one transcript_id, unknown_transcript_1.
    is_shared = pl.col("parent").n_unique().over(KEY) > 1
    rows = rows.drop_nulls("parent").with_columns(
        id=pl.when(is_shared).then(pl.format("{}.{}", "parent", "id")).otherwise("id"),
        parent=pl.format("gene:{}", "parent"),
    )
    genes = rows.sort(pl.col("type") != "gene", "line").with_columns(
        id="parent", parent=pl.lit(None, pl.String), type=pl.lit("gene")
    )
    rows = rows.filter(pl.col("type") != "gene").drop_nulls("id")
    transcripts = rows.sort(is_part, "line").with_columns(type=pl.lit("transcript"))
    return pl.concat([genes, transcripts]), rows.filter(is_part).with_columns(transcript_id="id")


def _transcripts(nodes: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """Return the features that have parts or are a kind of RNA, each with its topmost ancestor."""
    with_parts = nodes.join(parts.select("chrom", id="transcript_id"), KEY, "semi")
    is_rna = pl.col("type").str.contains(TRANSCRIPT_TYPES) & ~pl.col("type").str.contains(GENE_TYPES)
    rows = pl.concat([with_parts, nodes.filter(is_rna).join(with_parts, KEY, "anti")])
    rows = rows.with_columns(gene_id="id")
    above = nodes.join(nodes.select("chrom", parent="id"), ["chrom", "parent"], "semi")
    above = above.select("chrom", gene_id="id", above="parent")
    for _ in range(MAX_LEVELS):
        rows = rows.join(above, ["chrom", "gene_id"], "left")
        rows = rows.with_columns(gene_id=pl.coalesce("above", "gene_id")).drop("above")
    return rows


def _merge_adjacent(parts: pl.DataFrame) -> pl.DataFrame:
    """Merge adjacent segments of a transcript. The result keeps the phase of its 5' end."""
    reached = pl.col("end_pos").cum_max().shift().over("transcript")
    rows = parts.sort("transcript", "start_pos", "part")
    rows = rows.with_columns(segment=(pl.col("start_pos") > reached + 1).fill_null(True).cum_sum())
    inward = pl.when(pl.col("strand") == "-").then(-pl.col("end_pos")).otherwise("start_pos")
    segments = rows.sort(inward, "part").group_by("transcript", "segment")
    return segments.agg(*SPAN, pl.first("strand", "phase")).drop("segment")


def _coding(parts: pl.DataFrame, is_gtf: bool, notes: list[Note]) -> pl.DataFrame:
    cds = parts.filter(part="cds")
    if is_gtf:  # GTF leaves the stop codon out of the CDS
        cds = _merge_adjacent(pl.concat([cds, parts.filter(part="stop").join(cds, "transcript", "semi")]))
    cds = cds.select("transcript", "start_pos", "end_pos", "strand", "phase").unique()
    if lacking := cds.filter(pl.col("phase").is_null())["transcript"].n_unique():
        text = f"The phases of {count(lacking, 'transcript')} are missing, and were counted from the start."
        notes.append(info("phases_missing", text))
        cds = cds.sort(pl.when(pl.col("strand") == "-").then(-pl.col("start_pos")).otherwise("start_pos"))
        implied = (pl.first("phase").fill_null(0) + LENGTH - LENGTH.cum_sum()).over("transcript") % 3
        cds = cds.with_columns(pl.col("phase").fill_null(implied))
    return cds


def _exons(parts: pl.DataFrame, transcripts: pl.DataFrame) -> pl.DataFrame:
    """Return exons. Without exon lines, as in Phytozome's gene.gff3, they are the CDS and UTR segments."""
    given = parts.filter(part="exon")
    others = parts.join(given, "transcript", "anti")
    frames = [given, _merge_adjacent(others), transcripts.join(parts, "transcript", "anti")]
    columns = ["transcript", "start_pos", "end_pos", "strand"]
    return pl.concat([rows.select(columns) for rows in frames]).unique()


def _complete_transcripts(transcripts: pl.DataFrame, exons: pl.DataFrame, cds: pl.DataFrame) -> pl.DataFrame:
    """Mark each gene's primary transcript, and extend a transcript that is shorter than its parts."""
    extent = [pl.min("start_pos").alias("first"), pl.max("end_pos").alias("last")]
    extents = pl.concat([exons, cds.drop("phase")]).group_by("transcript").agg(extent)
    rows = transcripts.join(extents, "transcript")
    for name, parts in (("n_coding", cds), ("n_bases", exons)):
        rows = rows.join(parts.group_by("transcript").agg(LENGTH.sum().alias(name)), "transcript", "left")
    rows = rows.sort("transcript")
    rows = rows.sort(
        "is_marked", "n_coding", "n_bases", descending=True, nulls_last=True, maintain_order=True
    )
    is_coding = pl.col("n_coding").is_not_null()
    by_type = pl.when(~pl.col("type").is_in(["mRNA", "transcript", "gene"])).then("type")
    return rows.with_columns(
        start_pos=pl.min_horizontal("start_pos", "first"),
        end_pos=pl.max_horizontal("end_pos", "last"),
        is_primary=pl.col("gene").is_first_distinct(),
        biotype=pl.coalesce("biotype", pl.when(is_coding).then(pl.lit("protein_coding")), by_type),
    )


def _complete_genes(genes: pl.DataFrame, transcripts: pl.DataFrame) -> pl.DataFrame:
    """Extend each gene over its transcripts, and fill its empty fields from the primary one."""
    taken = ["strand", "biotype", "description"]
    by_gene = transcripts.group_by("gene").agg(*SPAN, pl.col(taken).filter("is_primary").first())
    by_type = pl.when(~pl.col("type").is_in(["gene", "mRNA", "CDS", "transcript"])).then("type")
    return genes.join(by_gene, "gene", "left").with_columns(
        start_pos=pl.min_horizontal("start_pos", "start_pos_right"),
        end_pos=pl.max_horizontal("end_pos", "end_pos_right"),
        strand=pl.coalesce("strand", "strand_right"),
        biotype=pl.coalesce("biotype", by_type, "biotype_right"),
        description=pl.coalesce("description", "description_right"),
    )
