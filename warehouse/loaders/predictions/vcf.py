"""Reads SnpEff's ANN and SIFT4G's SIFTINFO from the INFO column of a VCF."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import polars as pl

from warehouse.loaders.predictions.substitutions import one_letter
from warehouse.loaders.shared.annotation.table import bare_name
from warehouse.loaders.shared.lines import read_chunks

SITE = ["chrom", "pos", "ref", "alt"]
COLUMNS = ("method", *SITE, "gene", "transcript", "protein_change", "prediction", "score")
MIN_FIELDS = {"ANN": 11, "SIFTINFO": 13}
IS_PLACED = (pl.col("chrom") != "") & (pl.col("pos") >= 0) & (pl.col("ref") != "")


class Batch(NamedTuple):
    rows: pl.DataFrame
    bad_lines: list[int]  # of entries that are left out because they cannot be read


def read_vcf_predictions(path: Path) -> Iterator[Batch]:
    with closing(read_chunks(path, 1, lambda _: None)) as chunks:
        for chunk in chunks:
            records = [
                (number, *(cell.decode(errors="replace").strip() for cell in (cells + [b""] * 8)[:8]))
                for number, line in enumerate(chunk.lines, chunk.first_line)
                if (b"ANN=" in line or b"SIFTINFO=" in line) and not line.startswith(b"#")
                for cells in [line.split(b"\t", 8)]
            ]
            if records:
                names = ["line", "chrom", "pos", "id", "ref", "alts", "qual", "filter", "info"]
                yield _batch(pl.DataFrame(records, names, orient="row"))


def _batch(records: pl.DataFrame) -> Batch:
    records = records.with_columns(
        pl.col("pos").cast(pl.Int64, strict=False),
        pl.col("ref").str.to_uppercase(),
        pl.col("alts").str.to_uppercase().str.split(","),
    )
    parts, bad = [], records.filter(pl.col("info") == "")["line"].to_list()
    for tag, columns in (("ANN", _snpeff()), ("SIFTINFO", _sift())):
        entry = pl.col("info").str.extract(rf"(?:^|;){tag}=([^;]*)").replace(".", None)
        entries = records.with_columns(entry=entry.str.split(",")).drop_nulls("entry").explode("entry")
        entries = entries.with_columns(pl.col("entry").str.split("|")).with_columns(
            alt=_field(0).str.to_uppercase(), **columns
        )
        is_whole = pl.col("entry").list.len() >= MIN_FIELDS[tag]
        if tag == "SIFTINFO":
            is_whole &= _field(8).is_null() | pl.col("score").is_between(0, 1)
        is_read = (is_whole & IS_PLACED & pl.col("alts").list.contains(pl.col("alt"))).fill_null(False)
        bad += entries.filter(~is_read)["line"].to_list()
        parts.append(entries.filter(is_read).select(COLUMNS).drop_nulls("prediction"))
    return Batch(pl.concat(parts).unique(maintain_order=True), sorted(bad))


def _field(index: int) -> pl.Expr:
    text = pl.col("entry").list.get(index, null_on_oob=True).str.strip_chars()
    return pl.when(~text.is_in(["", "NA"])).then(text)


def gene_name(name: pl.Expr, gene_id: pl.Expr) -> pl.Expr:
    """Choose a gene's name. `name` may be a symbol, so use it only if the ID is `name` plus a version."""
    is_versioned = gene_id.str.starts_with(name + ".") | gene_id.is_null()
    return pl.when(is_versioned).then(name).otherwise(bare_name(gene_id))


def _snpeff() -> dict[str, pl.Expr]:
    return {
        "method": pl.lit("snpeff"),
        "gene": pl.when(_field(5).ne_missing("intergenic_region")).then(gene_name(_field(3), _field(4))),
        "transcript": pl.when(_field(5) == "transcript").then(bare_name(_field(6))),
        "protein_change": one_letter(_field(10)),
        "prediction": _field(1),
        "score": pl.lit(None, pl.Float64),
    }


def _sift() -> dict[str, pl.Expr]:
    residues = _field(6).str.extract_groups(r"^([A-Z*])/([A-Z*])$")
    return {
        "method": pl.lit("sift"),
        "gene": gene_name(_field(3), _field(2)),
        "transcript": bare_name(_field(1)),
        "protein_change": residues.struct[0] + _field(7) + residues.struct[1],
        "prediction": sift_verdict(_field(12)),
        "score": _field(8).cast(pl.Float64, strict=False),
    }


def sift_verdict(text: pl.Expr) -> pl.Expr:
    """Normalize a verdict. SIFT4G writes DELETERIOUS (*WARNING! Low confidence), older versions DAMAGING."""
    lower = text.str.to_lowercase().str.replace(r"^damaging", "deleterious")
    return lower.str.replace(r"[\W_]+(warning[\W_]+)?low[\W_]confidence.*", "_low_confidence")
