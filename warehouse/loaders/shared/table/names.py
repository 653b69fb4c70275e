"""Reads sample maps and lists of accessions, and finds the columns of names in other tables."""

import re
from collections.abc import Iterable
from pathlib import Path

from warehouse.loaders.shared.headers import ROLE_NAMES, key
from warehouse.loaders.shared.table.guesses import which_column
from warehouse.loaders.shared.table.roles import find_column
from warehouse.loaders.shared.table.sheet import Sheet, read_sheet
from warehouse.loaders.shared.text import held_lines
from warehouse.text.spelling import composed

SAMPLE_NAMES = {"sample", "samplename", "sampleid"}
ACCESSION_NAMES = set().union(*ROLE_NAMES["accession"])
# Names of the accession column in passports and tables of synonyms, the best first.
MAIN_NAME_COLUMNS = [
    {"accession"},
    {"accenumb"},
    {"mainname", "preferredname", "canonicalname", "uniquename"},
    *ROLE_NAMES["accession"][:3],
    {"accessionnumber", "accessionno"},
    {"id", "name", "accename"},
    *ROLE_NAMES["accession"][3:],
    {"acc", "ind", "indiv", "individual", "individu", "individuo", "nom", "nome", "nombre"},
]
SYNONYM_NAME = re.compile(
    r"((germplasm|accession)?synonyms?|alias(es)?|(other|alternate|alternative)names?)\d*"
)


def names_accessions(header: Iterable[str], chosen: str | None = None) -> bool:
    keys = set(map(key, header))
    return key(chosen) in keys if chosen else any(keys & tier for tier in MAIN_NAME_COLUMNS)


def accession_column(sheet: Sheet, chosen: str | None) -> str:
    """Return the accession column of a table for which `names_accessions` is true."""
    if chosen:
        return find_column(sheet, chosen)
    matches = next(
        filter(None, ([n for n in sheet.cells.columns if key(n) in tier] for tier in MAIN_NAME_COLUMNS))
    )
    if len(matches) > 1:
        raise which_column(sheet, "accession", matches)
    return matches[0]


def read_sample_map(path: Path) -> dict[str, str]:
    """Return each listed sample's accession."""

    def score(names: list[str]) -> int:
        keys = set(map(key, names))
        return bool(keys & SAMPLE_NAMES and keys & ACCESSION_NAMES)

    sheet = read_sheet(path, score, "A sample map needs the columns `sample` and `accession`.")
    columns = []
    for wanted in (SAMPLE_NAMES, ACCESSION_NAMES):
        matches = [name for name in sheet.cells.columns if key(name) in wanted]
        if len(matches) > 1:
            problem = f"either {matches[0]!r} or {matches[1]!r} could be meant"
            raise sheet.error(sheet.header_line, problem, "Rename or remove one of them.")
        columns.append(sheet.column(matches[0]))
    mapping: dict[str, str] = {}
    for line, sample, accession in zip(sheet.lines, *columns, strict=True):
        if sample is None or accession is None:
            raise sheet.error(line, "the sample or its accession is empty", "Fill it in, or remove the row.")
        if mapping.setdefault(sample, accession) != accession:
            problem = f"sample {sample!r} is mapped to both {mapping[sample]!r} and {accession!r}"
            raise sheet.error(line, problem, "Keep one of the two rows.")
    return mapping


def read_names(path: Path) -> list[str]:
    """Return the names in a file that has one on each line, perhaps under a heading such as `accession`."""
    names = [name for line in held_lines(path) if (name := composed(line).strip().rstrip(",;").strip('"'))]
    return names[1:] if names and key(names[0]) in ACCESSION_NAMES else names
