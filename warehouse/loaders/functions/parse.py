"""Reads gene functions from Phytozome's annotation_info or from a plain table."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count
from warehouse.loaders.functions.detect import FUNCTION_FIELDS, is_function
from warehouse.loaders.shared.annotation.table import Table, bare_name, open_table
from warehouse.loaders.shared.headers import find_fields
from warehouse.loaders.shared.table.sheet import Score, Sheet, read_sheet, read_table
from warehouse.loaders.shared.text import bounded_lines, is_workbook, open_text
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions

TEXTS = ("symbol", "description", "best_hit")
TERMS = ("pfam", "panther", "interpro", "kog", "ec", "ko", "go")
PHYTOZOME = re.compile(r"#?pacId\t")
NEEDED = "Functional annotation needs a column of genes, and one such as description, symbol, pfam or go."


def read_functions(path: Path, options: AnnotationOptions) -> tuple[pl.DataFrame, list[Note]]:
    """Return the rows of `gene_functions`, and notes. A gene's rows, one for each transcript, are joined."""

    def read(score: Score, fix: str) -> Sheet:
        if not is_workbook(path):
            with open_text(path) as file:
                lines = bounded_lines(path, file)
                if PHYTOZOME.match(header := next(lines, "")):
                    return read_table(path, None, _quoted(header, lines), score, fix)
        return read_sheet(path, score, fix, options.sheet)

    table = open_table(path, options, FUNCTION_FIELDS, is_function, NEEDED, read)
    rows = pl.DataFrame([table.filled("gene"), *map(table.text, TEXTS + TERMS)])
    for role, name in _spare_columns(table).items():
        table = dataclasses.replace(table, roles=table.roles | {f"other {role}": name})
        rows = rows.with_columns(pl.col(role).fill_null(table.text(f"other {role}")))
    terms = pl.col(TERMS).str.replace_all("(GO:)+", "GO:").str.replace_all(r"\s+([A-Za-z]+:\S)", ",${1}")
    terms = terms.str.extract_all(r"[^,;|\s]+(?: [^,;|\s:\d]+\b)*")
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
        raise InputError(f"{path}: no gene has any annotation.", fix=NEEDED)
    notes = [*table.sheet.notes, *table.unread_note()]
    if len(known) < len(genes):
        text = f"Left out {count(len(genes) - len(known), 'gene')} without any annotation."
        notes.append(info("genes_left_out", text))
    return known, notes


def _spare_columns(table: Table) -> dict[str, str]:
    """Return the second choice for each text, such as the hit in rice of a gene with none in Arabidopsis."""
    unread = [name for name in table.sheet.cells.columns if name not in table.roles.values()]
    return find_fields(unread, {role: FUNCTION_FIELDS[role] for role in ("description", "best_hit")})


def _quoted(header: str, lines: Iterator[str]) -> Iterator[str]:
    """Quote and pad Phytozome's rows, which hold unescaped quotes and may lack their last cells."""
    yield header
    for line in lines:
        cells = line.rstrip("\r\n").replace('"', '""').split("\t")
        yield '"' + '"\t"'.join(cells) + '"' + "\t" * (header.count("\t") + 1 - len(cells)) + "\n"
