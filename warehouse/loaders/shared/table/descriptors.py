"""Distinguishes a table that only describes accessions from one that may hold plots or traits."""

import re

from warehouse.loaders.shared.headers import NAMES, ROLE_NAMES, has_word, key
from warehouse.loaders.shared.table.names import ACCESSION_NAMES, SYNONYM_NAME, names_accessions
from warehouse.loaders.shared.table.traits import is_code, is_label
from warehouse.loaders.shared.table.values import LOOKS_NUMERIC, MISSING_CODES, WITH_UNIT
from warehouse.loaders.shared.text import HEADER_WITHIN

DESCRIPTORS = (
    "puid instcode accenumb collnumb collcode collname collinstaddress collmissid genus species spauthor "
    "subtaxa subtauthor cropname accename acqdate origcty collsite declatitude latitude declongitude "
    "longitude coorduncert coorddatum georefmeth elevation colldate bredcode bredname sampstat ancest "
    "collsrc donorcode donorname donornumb othernumb duplsite duplinstname storage mlsstat remarks"
)
MCPD = set(DESCRIPTORS.split())
FIELD_NAMES = {field: names.split() for field, names in NAMES["passports"].items()}
PLOT_ROLES = ("trial", "rep", "block", "row", "col", "plot", "plant", "trait", "value")
DESIGN_NAMES = {name for role in PLOT_ROLES for tier in ROLE_NAMES[role] for name in tier}
FIELD_COLUMNS = {name for names in FIELD_NAMES.values() for name in names}
# Columns that identify a passport table. A type or an altitude does not, since any table may have one.
MARKS = (MCPD | FIELD_COLUMNS) - {
    "type",
    "altitude",
    "altitud",
    "elevation",
    "longitud",
    "remarks",
    "storage",
}
# Columns that are never traits. Those left out here can be, as in days to male flowering.
UNAMBIGUOUS = (MCPD | FIELD_COLUMNS) - {"male", "female", "type", "storage", "lat", "lon", "long", "longitud"}
PARENTS = UNAMBIGUOUS.intersection(FIELD_NAMES["female"] + FIELD_NAMES["male"])
MIN_DESCRIPTORS = 6  # with this many descriptors, other numeric columns are not taken for traits
RECORD_NAME = re.compile(r"(transfer|release|collection|acquisition)(year|date)|(other|donor)id\d*|pc\d")
NUMBER = re.compile(f"{LOOKS_NUMERIC}|(?i:{WITH_UNIT.removeprefix('(?i)')})")


def descriptor_header(rows: list[list[str]]) -> list[str]:
    """Return the header of a table about accessions, or an empty list if it may hold plots or traits."""
    widths = [sum(map(bool, row)) for row in rows]
    for index, (header, width) in enumerate(zip(rows, widths, strict=True)):
        keys = set(map(key, header))
        is_named = keys & (MARKS | ACCESSION_NAMES) or any(map(SYNONYM_NAME.fullmatch, keys))
        if width > 1 and 2 * width >= max(widths) and is_named:
            return [] if _may_hold_traits(header, rows[index + 1 :], len(rows) < HEADER_WITHIN) else header
    return []


def _may_hold_traits(header: list[str], rows: list[list[str]], is_whole_file: bool) -> bool:
    keys = set(map(key, header))
    if keys & DESIGN_NAMES:
        return True
    if "accenumb" in keys and len(keys & MCPD) >= MIN_DESCRIPTORS:
        return False
    if len(header) == 3 and key(header[1]) in PARENTS and key(header[2]) in PARENTS:
        return False  # a pedigree, whose names may be numbers
    for index, name in enumerate(header):
        cells = [row[index] for row in rows if index < len(row)]
        if not _is_known(name, header) and _may_be_trait(cells, is_whole_file or key(name) in FIELD_COLUMNS):
            return True
    return False


def _is_known(name: str, header: list[str]) -> bool:
    folded = key(name)
    is_listed = not folded or folded in UNAMBIGUOUS or is_code(name) or names_accessions([name])
    is_listed = is_listed or has_word(name, "conditions", "origins")
    return bool(
        is_listed or is_label(name, header) or RECORD_NAME.fullmatch(folded) or SYNONYM_NAME.fullmatch(folded)
    )


def _may_be_trait(cells: list[str], is_whole_file: bool) -> bool:
    filled = [cell for cell in cells if cell and cell.lower() not in MISSING_CODES]
    if not filled:
        return not is_whole_file
    numbers = [cell for cell in filled if NUMBER.match(cell)]
    return 2 * len(numbers) >= len(filled) or 2 * len(set(numbers)) > len(set(filled))
