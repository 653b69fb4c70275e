"""Keeps tables of genotypes and of relationships from being read as traits."""

import re
from collections.abc import Mapping

import polars as pl

from warehouse.errors import count, listing
from warehouse.loaders.genotypes.call_forms import NO_DOSAGES
from warehouse.loaders.genotypes.columns import MAP_COLUMNS, describes_marker
from warehouse.loaders.genotypes.detect import MARKER_CORNERS
from warehouse.loaders.shared.headers import ROLE_OF, key
from warehouse.loaders.shared.table.guesses import may_name_accessions
from warehouse.loaders.shared.table.mapping import ROW_NAMES
from warehouse.loaders.shared.table.roles import is_breedbase, match_names
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.schema.table_options import TableOptions

LETTERS = re.compile(r"[ACGT-]( ?[/:|]? ?[ACGT-]){1,7}|[AB]( ?[/:|]? ?[AB]){1,7}|\d([/|]\d)+")
SINGLE_LETTER = re.compile(r"[ACGTRYSWKMBH]")
DOSAGE = re.compile(r"(-1|[012])([.,]0+)?|0[.,]5")
POLYPLOID_DOSAGE = re.compile(r"[0-4]([.,]0+)?")
ANY_DOSAGE = re.compile(r"-?[0-4]([.,]\d+)?")
NUMBERED_MARKER = re.compile(r"(?i)(m|mk|mrk|marker|snp|locus)[-_. ]?\d+")
NO_CALLS = {*NO_DOSAGES, "-9", "N", "NN", "--", "./.", "?:?", "N/N", "N / N"}
# The fewest columns of such cells that are more likely markers than traits.
MIN_COLUMNS = {LETTERS: 2, SINGLE_LETTER: 24, DOSAGE: 24, POLYPLOID_DOSAGE: 48}
ROWS_TESTED = 200
DOSAGE_ADVICE = (
    "If they are markers, load them from a file without traits: with --marker-map FILE, or with "
    "--format matrix and --markers-in columns. Add --dosage-coding share if 0 and 1 are the two "
    "homozygotes, --dosage-coding centred if those are -1 and 1, or --ploidy for a polyploid"
)
CONVERT = "To load a table of genotypes, give --format matrix."
AS_MAP = (
    "A map in bases or Mb is loaded with its genotypes: warehouse load GENOTYPES --marker-map FILE. "
    "For a map in centimorgans, give --format map --column cm=NAME."
)


def refuse_markers(sheet: Sheet, options: TableOptions) -> None:
    """Stop at a table that is mostly marker calls, unless its format or its traits are declared."""
    names = sheet.cells.columns
    if options.format or is_breedbase(names):
        return
    declared = match_names(
        [*options.numeric, *options.ordinal, *options.categorical, *options.attribute], names
    )
    others = [name for name in names[1:] if name not in declared and key(name) not in ROLE_OF]
    keys = set(map(key, names))
    has_map = not (keys.isdisjoint(MAP_COLUMNS["chrom"]) or keys.isdisjoint(MAP_COLUMNS["pos"]))
    has_markers = key(names[0]) in MARKER_CORNERS or not (
        keys.isdisjoint(MARKER_CORNERS) or options.column or any(map(may_name_accessions, names))
    )
    if (has_map or has_markers) and "accession" not in map(ROLE_OF.get, map(key, names)):
        has_samples = sum(not describes_marker(name) for name in names[1:]) > 2
        fix = f"{CONVERT} {AS_MAP}" if has_samples else f"{AS_MAP} {CONVERT}"
        fix += " If the rows are plots or accessions, give --format phenotypes."
        raise sheet.error(
            sheet.header_line, "the rows of this table are markers, not plots or accessions", fix
        )
    top = sheet.cells.head(ROWS_TESTED)
    _refuse_square(sheet, others)
    values = {name: _distinct(top.get_column(name)) for name in others}
    filled = {name: cells for name, cells in values.items() if cells}
    is_named = all(NUMBERED_MARKER.fullmatch(name) for name in filled)
    for form, minimum in MIN_COLUMNS.items():
        calls = [name for name, cells in filled.items() if all(map(form.fullmatch, cells))]
        if form is DOSAGE and is_named:
            calls = [name for name, cells in filled.items() if all(map(ANY_DOSAGE.fullmatch, cells))]
        is_whole_table = (
            form is DOSAGE and (is_named or names[0] == ROW_NAMES) and 1 < len(calls) == len(filled)
        )
        are_counts = form in (DOSAGE, POLYPLOID_DOSAGE) and _are_rare_counts(calls, filled)
        if (len(calls) < minimum or are_counts) and not is_whole_table:
            continue
        problem = f"{count(len(calls), 'column')} hold values like the calls of markers ({listing(calls, 3)})"
        if form in (DOSAGE, POLYPLOID_DOSAGE):
            readings = {"They are traits": {"format": "phenotypes"}}
            raise sheet.doubt(
                f"{problem}.\n{DOSAGE_ADVICE}", readings, "For traits, give --format phenotypes."
            )
        # A few markers beside the traits are kept as attributes.
        if not any(any(cell[-1].isdigit() for cell in filled[name]) for name in filled.keys() - set(calls)):
            raise sheet.error(sheet.header_line, f"{problem}, and none holds measurements", CONVERT)


def _are_rare_counts(calls: list[str], values: Mapping[str, set[str]]) -> bool:
    """Return whether these are a minority of the columns, and most of them never vary, unlike markers."""
    return 2 * len(calls) < len(values) and 2 * sum(len(values[name]) > 1 for name in calls) < len(calls)


def _distinct(cells: pl.Series) -> set[str]:
    return {cell.upper() for cell in set(cells.to_list()) if cell} - NO_CALLS


def _refuse_square(sheet: Sheet, names: list[str]) -> None:
    first = sheet.column(sheet.cells.columns[0]) if sheet.row_names is None else sheet.row_names
    is_square = len(names) > 3 and abs(len(names) - len(first)) <= 1
    if is_square and first.is_in(sheet.cells.columns).sum() > 0.9 * len(first):
        problem = "the columns have the same names as the rows, as in a matrix of relationships"
        fix = (
            "Load the pedigree or the genotypes instead. If the columns are traits, give --format phenotypes."
        )
        raise sheet.error(sheet.header_line, problem, fix)
