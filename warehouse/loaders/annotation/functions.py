"""Reads what genes do, from Phytozome's annotation_info or a plain table."""

import csv
import io
import re
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count
from warehouse.loaders.annotation.signatures import FUNCTION_FIELDS, is_function
from warehouse.loaders.annotation.table import open_table
from warehouse.loaders.annotation.vcf_predictions import bare_name
from warehouse.loaders.table.sheet import Score, Sheet, _read_table, read_sheet
from warehouse.loaders.text import MOST_LINE_CHARACTERS, is_workbook, open_text
from warehouse.schema.annotation_options import AnnotationOptions

TEXTS = ("symbol", "description", "best_hit")
TERMS = ("pfam", "panther", "interpro", "kog", "ec", "ko", "go")
PHYTOZOME = re.compile(r"#?pacId\t")
NEEDS = "Functional annotation needs a column of genes, and one such as description, symbol, pfam or go."


def read_functions(path: Path, options: AnnotationOptions) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of `gene_functions`, and notes. A gene's rows, one for each transcript, are joined."""

    def read(score: Score, fix: str) -> Sheet:
        quoted = None if is_workbook(path) else _phytozome(path)
        return (
            _read_table(path, None, quoted, score, fix)
            if quoted
            else read_sheet(path, score, fix, options.sheet)
        )

    table = open_table(path, options, FUNCTION_FIELDS, is_function, NEEDS, read)
    rows = pl.DataFrame([table.filled("gene"), *map(table.text, TEXTS + TERMS)])
    terms = pl.col(TERMS).str.replace_all("(GO:)+", "GO:").str.extract_all(r"[^,;|\s]+(?: [^,;|\s:\d]+\b)*")
    genes = (
        rows.with_columns(terms, gene=bare_name(pl.col("gene")))
        .group_by("gene")
        .agg(
            pl.col(TEXTS).drop_nulls().unique().sort().str.join("; "),
            pl.col(TERMS).explode().drop_nulls().unique().sort().str.join(","),
        )
        .with_columns(pl.col(TEXTS + TERMS).replace("", None))
        .sort("gene")
    )
    known = genes.filter(pl.any_horizontal(pl.exclude("gene").is_not_null()))
    if known.is_empty():
        raise InputError(f"{path}: nothing is said of any gene.", fix=NEEDS)
    notes = [*table.sheet.notes, *table.unread_note()]
    if len(known) < len(genes):
        notes.append(f"Left out {count(len(genes) - len(known), 'gene')} of which nothing is said.")
    return known, notes


def _phytozome(path: Path) -> io.StringIO | None:
    """Phytozome quotes nothing, though its text holds quotes, and may leave out a row's last cells."""
    with open_text(path) as file:
        header = file.readline(MOST_LINE_CHARACTERS)
        if not PHYTOZOME.match(header):
            return None
        text, width = io.StringIO(), header.count("\t") + 1
        rows = (line.rstrip("\r\n").split("\t") for line in file)
        text.write(header)
        csv.writer(text, delimiter="\t").writerows(row + [""] * (width - len(row)) for row in rows)
    text.seek(0)
    return text
