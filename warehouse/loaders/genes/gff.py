"""Reads and checks the lines of GFF3 or GTF."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from warehouse.errors import InputError, line_error
from warehouse.loaders.shared.limits import MAX_LINE_BYTES, check_empty_lines, past_limit
from warehouse.loaders.shared.text import bounded_lines, open_text

COLUMNS = ["chrom", "source", "type", "start_pos", "end_pos", "score", "strand", "phase", "attributes"]
PARTS = {
    "cds": "cds",
    "exon": "exon",
    "pseudogenic_exon": "exon",
    "noncoding_exon": "exon",
    "stop_codon": "stop",
    **dict.fromkeys(["five_prime_utr", "three_prime_utr", "utr", "5utr", "3utr"], "utr"),
}
UNUSED = "match|repeat|intron|codon|^(protein|polypeptide|chromosome|region|biological_region)$"
BUILD = re.compile(r"#[#!]genome-build\s+(.*\S)")
BATCH_CHARACTERS = 2**24
MAX_FEATURES = 20_000_000


class Lines(NamedTuple):
    rows: pl.DataFrame  # line, chrom, type, part, start_pos, end_pos, strand, phase, id, parent, attributes
    is_gtf: bool
    assembly: str | None


def read_lines(path: Path) -> Lines:
    batches: list[pl.DataFrame] = []
    assembly, is_gtf, n_empty = None, None, 0
    for lines in _batches(path):
        is_comment = pl.col("text").str.starts_with("#")
        for comment in lines.head(100).filter(is_comment)["text"]:
            if not assembly and (build := BUILD.match(comment)):
                assembly = build[1].split()[-1]
        records = lines.filter(~is_comment, pl.col("text") != "")
        n_empty = 0 if len(records) else n_empty + len(lines)
        check_empty_lines(path, n_empty)
        rows = _checked(path, records)
        if is_gtf is None and len(rows):
            is_gtf = bool(rows["attributes"].str.contains(r"(^|;) *(gene|transcript)_id +[^=]").any())
        batches.append(_linked(rows, bool(is_gtf)))
        if sum(map(len, batches)) > MAX_FEATURES:
            raise past_limit(path, "the file", f"{MAX_FEATURES:,} features", "Keep only the gene models.")
    if is_gtf is None:
        raise no_genes_error(path)
    return Lines(pl.concat(batches), is_gtf, assembly)


def no_genes_error(path: Path) -> InputError:
    fix = "Load the GFF3 of the gene models."
    return InputError(f"{path} has no genes, transcripts or coding sequences.", fix=fix)


def _batches(path: Path) -> Iterator[pl.DataFrame]:
    """Yield numbered lines in batches. Stop at a FASTA section, whose lines may be of any length."""
    first, texts, size = 1, list[str](), 0
    with open_text(path) as file:
        for line in bounded_lines(path, file, MAX_LINE_BYTES):
            if (text := line.strip()).startswith((">", "##FASTA")):
                break
            texts.append(text)
            if (size := size + len(line)) >= BATCH_CHARACTERS:
                yield pl.DataFrame({"text": texts}).with_row_index("line", first)
                first, texts, size = first + len(texts), [], 0
    yield pl.DataFrame({"text": texts}, {"text": pl.String}).with_row_index("line", first)


def refuse(path: Path, bad: pl.DataFrame, problem: str, fix: str) -> None:
    """Raise an error for the first of the `bad` rows, if any. `problem` may name columns in braces."""
    if len(bad):
        row = bad.sort("line").row(0, named=True)
        raise line_error(path, row["line"], problem.format(**row), fix)


def _checked(path: Path, lines: pl.DataFrame) -> pl.DataFrame:
    cells = pl.col("text").str.splitn("\t", len(COLUMNS)).struct.rename_fields(COLUMNS)
    rows = lines.select("line", cells).unnest("text").with_columns(pl.col(COLUMNS).str.strip_chars())
    fix = "Check that this is GFF3 or GTF, and that it is not cut off."
    refuse(path, rows.filter(pl.col("phase").is_null()), "expected nine columns, separated by tabs", fix)
    start, end = (pl.col(name).cast(pl.Int64, strict=False) for name in ("start_pos", "end_pos"))
    kind = pl.col("type").str.to_lowercase()
    # In a region cut out of a genome, a gene may begin before the cut.
    start = pl.when(kind == "gene").then(start.clip(1)).otherwise(start)
    rows = rows.with_columns(part=kind.replace_strict(PARTS, default=None, return_dtype=pl.String))
    rows = rows.filter(pl.col("part").is_not_null() | ~kind.str.contains(UNUSED))
    is_cds = pl.col("part") == "cds"
    for is_bad, problem, fix in [
        (~((start >= 1) & (start <= end)).fill_null(False), "{start_pos} to {end_pos} is not a range",
         "Positions are whole numbers from 1, the lower first on either strand."),
        (~pl.col("strand").is_in(["+", "-", ".", "?", "*"]), "the strand is {strand!r}", "Give + or -."),
        (is_cds & ~pl.col("phase").is_in(["0", "1", "2", "."]), "the phase is {phase!r}", "Give 0, 1 or 2."),
    ]:  # fmt: skip
        refuse(path, rows.filter(is_bad), problem, fix)
    strand = pl.when(pl.col("strand").is_in(["+", "-"])).then("strand")
    phase, attributes = pl.col("phase").cast(pl.Int64, strict=False), pl.col("attributes").fill_null("")
    return rows.select("line", decoded(rows["chrom"]), "type", "part", start, end, strand, phase, attributes)


def _linked(rows: pl.DataFrame, is_gtf: bool) -> pl.DataFrame:
    """Add `id` and `parent`, which in GTF are those of the transcript and its gene."""
    id_key, parent = ("transcript_id", "gene_id") if is_gtf else ("ID", "Parent")
    rows = rows.with_columns(id=attribute(id_key, is_gtf), parent=attribute(parent, is_gtf))
    needs_attributes = pl.col("part").is_null() | pl.col("parent").is_null()
    if is_gtf:
        needs_attributes |= pl.struct("id", "parent").is_first_distinct()
    return rows.with_columns(pl.when(needs_attributes).then("attributes"))


def attribute(key: str, is_gtf: bool) -> pl.Expr:
    pattern = rf'(?:^|;) *{key} +(?:"([^"]*)"|([^;]*))' if is_gtf else rf"(?:^|;) *{key}=()([^;]*)"
    groups = pl.col("attributes").str.extract_groups(pattern).struct
    value = pl.concat_str(groups.field("1"), groups.field("2"), ignore_nulls=True).str.strip_chars()
    return pl.when(value != "").then(value)


def decoded(texts: pl.Series) -> pl.Series:
    escaped = texts.filter(texts.str.contains("%", literal=True)).unique()
    return texts.replace({text: unquote(text) for text in escaped}) if len(escaped) else texts
