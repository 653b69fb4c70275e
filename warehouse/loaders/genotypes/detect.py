"""Recognises a genotype file by its first lines. Every load of a table runs this, so it imports little."""

import itertools
import re
from collections import Counter
from pathlib import Path

from warehouse.loaders import Preview
from warehouse.loaders.genotypes.call_forms import (
    NO_DOSAGES,
    alphabet_of,
    count_cells,
    filled_cells,
    first_column_of_letters,
)
from warehouse.loaders.genotypes.columns import (
    FLAPJACK_HEADER,
    MAP_COLUMNS,
    describes_marker,
    is_mappoly,
    words,
)
from warehouse.loaders.shared.headers import ROLE_OF, key
from warehouse.loaders.shared.paths import plain_name

MARKER_CORNERS = frozenset(MAP_COLUMNS["name"]) - {"name", "id"}
SAMPLE_CORNERS = words(
    "taxa taxon sample samples samplename sampleid subjectid accession accessionname germplasmname "
    "genotype line clone individual iid gid samplenamelabid dnaassay lines genotypes accessions individuals "
    "linename variety cultivar germplasm entry"
)
KASP_COLUMNS = {
    "marker": words("snpid markername facilitymarkername"),
    "sample": words("subjectid samplename facilitysamplename"),
    "call": words("call snpcall"),
}
DART_IDS = words("alleleid markername markerid cloneid")
DART_ONLY_COLUMNS = words(
    "allelesequence allelesequenceref trimmedsequence snpposition avgcountref repavg qpmr"
)
RAW_COLUMNS = ["fid", "iid", "pat", "mat", "sex", "phenotype"]

KASP_CALL = re.compile(r"(?i)([ACGTXY]+|-)(:([ACGTXY]+|-))+")
NO_KASP_CALLS = ("", "?", "UNCALLABLE", "MISSING", "BAD", "UNUSED", "EMPTY", "DUPE", "NTC", "NA", "?:?")
MARKER_NAME = re.compile(r"(?i)(snp|rs|marker|ax)[-_.]?[a-z]*\d+.*|(s|chr)\d+[a-z]?[_:]\d{4,}")
DIPLOID_DOSAGE = re.compile(r"(-?[01]([.,]\d+)?|2([.,]0+)?)(E\+0+)?|-9|\d([.,]\d+)?E-\d+")
POLYPLOID_DOSAGE = re.compile(r"-?[0-9]([.,]\d+)?")
MEASUREMENT = re.compile(r"-?(?!0+$)\d+([.,]\d+)?")
WHOLE = re.compile(r"-?\d([.,]0+)?(E\+0+)?|0[.,]50*")  # TASSEL writes a heterozygote as 0.5
DESIGN = frozenset(words("trial env studyname year location loc site rep replicate block plot"))
DESIGN_ROLES = ("trial", "location", "year", "season", "rep", "block", "plot", "trait")
# With at least this many columns of such values, a table more likely holds markers than trait scores.
MIN_COLUMNS = {DIPLOID_DOSAGE: 20, POLYPLOID_DOSAGE: 200}
MIN_COLUMNS_IF_NAMED = {DIPLOID_DOSAGE: 1, POLYPLOID_DOSAGE: 2}  # one may be a rank on a map
MIN_COLUMNS_OF_GRADES = 24  # of single letters or of 1/2, which may also be grades or dates


def is_dart_header(cells: list[str]) -> bool:
    keys = {key(cell) for cell in cells[:100]}
    is_rated = "cloneid" in keys and not keys.isdisjoint(("oneratio", "reproducibility"))
    has_dart_columns = not (keys.isdisjoint(DART_IDS) or keys.isdisjoint(DART_ONLY_COLUMNS))
    return is_rated or "alleleid" in keys or has_dart_columns


def kasp_columns(cells: list[str]) -> dict[str, int] | None:
    """Return the marker, sample and call columns of a table with one call per row."""
    keys = [key(cell) for cell in cells[:30]]
    found = {role: keys.index(n) for role, names in KASP_COLUMNS.items() for n in names[::-1] if n in keys}
    return found if len(found) == len(KASP_COLUMNS) else None


def is_genalex(cells: list[str]) -> bool:
    """Whether a row counts the loci, the samples and the populations, and then each population's samples."""
    numbers = [int(cell) for cell in itertools.takewhile(lambda c: c.isdecimal() and len(c) < 10, cells)]
    if len(numbers) < 4 or not all(numbers[:3]) or len(numbers) < 3 + numbers[2]:
        return False
    return 1 < numbers[1] == sum(numbers[3 : 3 + numbers[2]])


def header_index(rows: list[list[str]]) -> int:
    """Return the index of the first row that is more than half as full as the fullest, to skip titles."""
    filled = [len(row) - row.count("") for row in rows]
    return next((index for index, n in enumerate(filled) if 2 * n > max(filled)), 0)


def detect(preview: Preview) -> str | None:
    path, rows, marker_map = preview
    if is_genalex(next(filter(any, rows), [])) and any(
        c.strip("0123456789.-NA") for r in rows[:4] for c in r
    ):
        return "genalex"
    for row in filter(any, rows):
        if (flapjack := FLAPJACK_HEADER.match(row[0])) and key(flapjack[1] or "") == "genotype":
            return "matrix"
        keys = [key(cell) for cell in row[:6]]
        if keys[:2] == ["rs", "alleles"]:
            return "hapmap"
        if is_dart_header(row) or row[:3] == ["*"] * 3:  # the header may lie beyond the preview
            return "dart"
        if kasp_columns(row) or keys[0] in ("samplenamelabid", "dnaassay", "kbiosciencesgenotypingreport"):
            return "kasp"
        if row[0] in ("<Numeric>", "<Marker>"):
            return "matrix"
    if plain_name(path).suffix.lower() == ".raw":
        return "matrix"
    rows = [row for row in rows if any(row)]
    if rows and all(len(row) == 1 for row in rows):
        rows = [row[0].replace('"', "").split() or row for row in rows]
    if not any(rows):
        return None
    rows = rows[header_index(rows) :]
    return _by_cells(rows) or ("matrix" if marker_map and _is_named_by(marker_map, rows) else None)


def _is_named_by(marker_map: Path, rows: list[list[str]]) -> bool:
    """Whether most of a table's columns, or of its rows, are the markers of a map."""
    from warehouse.loaders.genotypes.marker_map import read_map

    markers = read_map(str(marker_map)) if marker_map.is_file() else {}
    sides = (rows[0][1:], [row[0] for row in rows[1:] if row])
    return any(2 * sum(name in markers for name in names) > len(names) for names in sides)


def _by_cells(rows: list[list[str]]) -> str | None:
    """Assume a matrix if the values could be dosages. Its loader asks the user if the names are unclear."""
    header, *below = rows
    keys = [key(cell) for cell in header[:6]]
    if (keys == RAW_COLUMNS and len(header) > len(RAW_COLUMNS)) or is_mappoly(header, below):
        return "matrix"
    start = 1
    while start < len(header) and describes_marker(header[start]):
        start += 1
    names = [name for name in header[start:] if name]
    cells = count_cells(below, start)
    if keys[0] in SAMPLE_CORNERS and _mostly(KASP_CALL, cells, NO_KASP_CALLS):
        return "kasp"
    if not below:  # a very long header fills the whole preview
        return "matrix" if len(names) > 1000 else None
    sides = (names, [row[0] for row in below])
    has_map_rows = len(below) > 3 and not (below[0][0] or below[1][0]) and bool(below[2][0])  # as in R/qtl
    if has_map_rows:
        first = next((place for place, chrom in enumerate(below[0]) if chrom), start)
        if alphabet_of(count_cells(below[2:], first), 0.9) == "ab":
            return "matrix"
    is_placed = start > 1 and keys[0] in MAP_COLUMNS["chrom"] and keys[1] in MAP_COLUMNS["pos"]
    is_named = (
        is_placed or keys[0] in MARKER_CORNERS or any(all(map(MARKER_NAME.fullmatch, side)) for side in sides)
    )
    if _holds_alleles(header, below, start, is_named):
        return "matrix"
    if not is_named and not _may_be_calls(header, cells):
        return None
    fewest = MIN_COLUMNS_IF_NAMED if is_named else MIN_COLUMNS
    kinds = [kind for kind, minimum in fewest.items() if len(names) >= minimum]
    return "matrix" if any(_mostly(kind, cells, NO_DOSAGES) for kind in kinds) else None


def _holds_alleles(header: list[str], below: list[list[str]], start: int, is_named: bool) -> bool:
    """Whether the table has calls that name their alleles, and no design or measurements beside them."""
    first = first_column_of_letters(header, below) or start
    cells = count_cells(below, first)
    if not (alphabet := alphabet_of(cells, 0.9)):
        return False
    is_of_markers = key(header[0]) in MARKER_CORNERS or start > 1
    if not is_of_markers:
        has_design = any(ROLE_OF.get(key(name)) in DESIGN_ROLES for name in header[:first])
        others = count_cells(below, 1 if alphabet != "numbers" else len(header))
        if (
            has_design
            or sum(bool(MEASUREMENT.fullmatch(cell)) * n for cell, n in others.items()) > len(below) / 2
        ):
            return False
    columns = (count_cells(below, index, index + 1) for index in range(first, len(header)))
    n_columns = len(list(itertools.islice(filter(filled_cells, columns), MIN_COLUMNS_OF_GRADES)))
    longer = Counter({cell: cells[cell] for cell in filled_cells(cells) if len(cell) > 1})
    is_plain = alphabet != "numbers" and bool(longer and alphabet_of(longer, 0.9))
    return n_columns >= (2 if is_plain else 3 if is_named else MIN_COLUMNS_OF_GRADES)


def _may_be_calls(header: list[str], cells: Counter[str]) -> bool:
    """Distinguish dosages from plot data, from measurements such as spectra, and from 0/1 descriptors."""
    whole = {cell: n for cell, n in cells.items() if WHOLE.fullmatch(cell)}
    filled = sum(n for cell, n in cells.items() if cell not in NO_DOSAGES)
    codes = {float(cell.replace(",", ".")) for cell in whole}
    return DESIGN.isdisjoint(map(key, header)) and 2 * sum(whole.values()) > filled and not codes <= {0, 1}


def _mostly(form: re.Pattern[str], cells: Counter[str], blanks: tuple[str, ...]) -> bool:
    """Whether over 90% of the filled cells match. A few bad cells must not turn markers into traits."""
    filled = {cell: n for cell, n in cells.items() if cell not in blanks}
    return sum(n for cell, n in filled.items() if form.fullmatch(cell)) > 0.9 * sum(filled.values())
