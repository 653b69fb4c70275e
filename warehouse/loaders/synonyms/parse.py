"""Reads other names of accessions, from a table of their own or from columns of another."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from warehouse.errors import UsageError
from warehouse.loaders.shared.table.mapping import read_renamed
from warehouse.loaders.shared.table.names import SYNONYM_NAME, accession_column, names_accessions
from warehouse.loaders.shared.table.roles import find_column, key
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.notes import Note
from warehouse.schema.table_options import TableOptions

Pair = tuple[int, str, str]  # line, synonym, accession
LISTED = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*(?=[,;|]|$)|([^,;|]+))')
NEEDS_QUOTES = re.compile(r'[,;|]|^["=+\-@]')
COLUMNS = (
    "A table of synonyms needs the columns `synonym` and `accession`. "
    "Name others with --column synonym=NAME and --column accession=NAME."
)


def split_names(cell: str) -> list[str]:
    """Split a list at commas, semicolons and bars, except within double quotes."""
    names = (quoted.replace('""', '"') or bare for quoted, bare in LISTED.findall(cell))
    return [name.strip() for name in names if name.strip()]


def as_cell(name: str) -> str:
    """Quote a name if it would be split as a list, or run by a spreadsheet as a formula."""
    return '"' + name.replace('"', '""') + '"' if NEEDS_QUOTES.search(name) else name


def read_synonyms(path: Path, options: TableOptions) -> tuple[list[Pair], list[Note]]:
    """Return the pairs, and notes on the file."""
    if others := options.column.keys() - {"synonym", "accession"}:
        raise UsageError(f"--column: synonyms have no role {min(others)!r}.", fix=COLUMNS)
    chosen = [*options.synonyms, *filter(None, [options.column.get("synonym")])]
    chosen_accession = options.column.get("accession")

    def synonym_columns(header: list[str]) -> list[str]:
        wanted = set(map(key, chosen))
        return [n for n in header if (key(n) in wanted if chosen else SYNONYM_NAME.fullmatch(key(n)))]

    def score(header: list[str]) -> int:
        return bool(synonym_columns(header)) and names_accessions(header, chosen_accession)

    sheet = read_renamed(path, score, COLUMNS, options)
    pairs = listed_pairs(
        sheet,
        accession_column(sheet, chosen_accession),
        chosen or synonym_columns(sheet.cells.columns),
        options.missing,
    )
    return [(line, synonym, _unquoted(accession)) for line, synonym, accession in pairs], list(sheet.notes)


def _unquoted(cell: str) -> str:
    names = split_names(cell)
    return names[0] if names and as_cell(names[0]) == cell else cell


def listed_pairs(sheet: Sheet, accession: str, columns: Iterable[str], codes: Iterable[str]) -> list[Pair]:
    """Return the names in some columns. NA is a name like any other, unless `codes` has it as missing."""
    missing = {"-", ".", *map(str.casefold, codes)}
    pairs = []
    for column in (find_column(sheet, name) for name in columns):
        cells = {"line": sheet.lines, "cell": sheet.column(column), "main": sheet.column(accession)}
        rows = pl.DataFrame(cells).drop_nulls("cell")
        for line, cell, main in rows.unique(["cell", "main"], keep="first", maintain_order=True).rows():
            names = [name for name in split_names(cell) if name.casefold() not in missing]
            if names and main is None:
                raise sheet.error(line, f"{accession} is empty", "Name the accession, or remove the row.")
            pairs += [(line, name, main) for name in names if name != main]
    return sorted(pairs)
