"""Finds the labels, the orientation and the alphabet of a table of calls. Its shape never decides."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from warehouse.errors import InputError, listing
from warehouse.loaders.genotypes.call_forms import (
    NO_DOSAGES,
    Alphabet,
    alphabet_of,
    count_cells,
    first_column_of_letters,
)
from warehouse.loaders.genotypes.columns import describes_marker, is_mappoly
from warehouse.loaders.genotypes.detect import (
    MARKER_CORNERS,
    MARKER_NAME,
    RAW_COLUMNS,
    SAMPLE_CORNERS,
    header_index,
)
from warehouse.loaders.genotypes.grid import Grid, Row
from warehouse.loaders.genotypes.marker_map import MarkerMap, map_columns, with_units
from warehouse.loaders.shared.ambiguity import AmbiguousError, Flags
from warehouse.loaders.shared.headers import ROLE_OF, key
from warehouse.loaders.shared.limits import MAX_LINE_BYTES
from warehouse.loaders.shared.text import bounded_lines, open_text
from warehouse.schema.genotype_options import GenotypeOptions

RAW_NAME = re.compile(r"(.+)_([^_()]+)(?:\(/(.+)\))?")  # marker, counted allele, and perhaps the other
MIN_CERTAIN_COLUMNS = 200  # so many columns of 0, 1 and 2 are not traits
LIKE_A_MARKER = re.compile(rf"(?i).*(contig|scaffold|snp).*|{MARKER_NAME.pattern.removeprefix('(?i)')}")
# More samples than this, and more than so many for each marker, suggest that the two are mistaken.
MANY_SAMPLES, MANY_SAMPLES_PER_MARKER = 1000, 5
FRACTION = re.compile(r"-?\d*[.,]\d+")
DIPLOID_CELLS = {"0", "1", "2", *NO_DOSAGES}
ORIENTATIONS: dict[str, Flags] = {
    "Each row is a marker": {"markers_in": "rows"},
    "Each row is a sample": {"markers_in": "columns"},
}
ORIENTATION_FIX = (
    "Give --marker-map FILE, or --markers-in rows or columns. If these are traits, give --format phenotypes."
)


@dataclass(frozen=True)
class Layout:
    line: int  # the calls start below it
    labels: list[str]  # the headings of the columns before the calls
    columns: list[str]
    markers_in_rows: bool
    roles: dict[str, int]  # among the labels: the name, and any columns of a map
    program: str | None = None  # PLINK, TASSEL or MAPpoly, whose files have their own codes
    alphabet: Alphabet | None = None  # None for dosages
    map_rows: dict[str, Row] = field(default_factory=dict)  # by role, the rows that describe the columns


def find_layout(grid: Grid, mapped: MarkerMap, options: GenotypeOptions) -> tuple[Grid, Layout]:
    """Return the layout, and the grid with all its columns of calls last."""
    index = header_index([row.cells for row in grid.top])
    header, below = grid.top[index], grid.top[index + 1 :]
    if [key(cell) for cell in header.cells[: len(RAW_COLUMNS)]] == RAW_COLUMNS:
        names = grid.names(header, len(RAW_COLUMNS))
        if odd := [name for name in names if not RAW_NAME.fullmatch(name) or name.endswith("_HET")]:
            problem = f"the column {odd[0]} does not end in a counted allele"
            raise grid.error(header.number, problem, "Export it with: plink2 --export A")
        return grid, Layout(header.number, RAW_COLUMNS, names, False, {"name": 1}, "PLINK")
    if is_mappoly(header.cells, [row.cells for row in below]):
        return _mappoly(grid, index)
    # R omits the top-left cell. If a short header does have that cell, its last name is missing instead.
    has_corner = key(header.cells[0]) in ("", "id", "name", *MARKER_CORNERS, *SAMPLE_CORNERS)
    if not has_corner and max((len(row.cells) for row in below), default=0) == len(header.cells) + 1:
        header = Row(header.number, ["", *header.cells])
    map_rows = _map_rows(below)
    rows = [row.cells for row in below[len(map_rows) :]]
    start, alphabet = _find_calls(header.cells, rows, options)
    labels, names = header.cells[:start], grid.names(header, start)
    _refuse_unnamed(grid, header, rows, start, None if has_corner else alphabet)
    line = max(row.number for row in (header, *map_rows.values()))
    if header.cells[0] == "<Marker>":
        return grid, Layout(line, labels, names, False, {"name": 0}, "TASSEL", alphabet)
    roles = {"name": 0} | map_columns(labels)
    sample_column = next((place for place, name in enumerate(labels) if key(name) in SAMPLE_CORNERS), None)
    if options.markers_in or map_rows or "chrom" in roles:
        in_rows = options.markers_in == "rows" if options.markers_in else not map_rows
    else:
        name_column = roles["name"] if sample_column is None else sample_column
        down = [name for row in rows for name in row[name_column : name_column + 1]]
        is_certain = bool(alphabet or options.format or grid.is_flapjack)
        is_certain |= len(names) >= MIN_CERTAIN_COLUMNS and count_cells(rows, start).keys() <= DIPLOID_CELLS
        corner = labels[name_column]
        in_rows = _are_markers_in_rows(grid, options.sheet, corner, names, down, mapped, is_certain)
    if not in_rows:
        roles = {"name": roles["name"] if sample_column is None else sample_column}
        _refuse_measured_names(grid, header, rows, roles["name"])
        return grid, Layout(line, labels, names, False, roles, None, alphabet, map_rows)
    if start > 1 and roles.get("chrom") == roles["name"]:
        if "pos" not in roles:
            raise grid.error(header.number, "no column names the markers", "Add a column `marker`.")
        del roles["name"]  # they are named after their places
    if alphabet and "alleles" in (keys := list(map(key, labels))):
        roles["alleles"] = keys.index("alleles")
    if "bp" not in key(labels[roles.get("pos", 0)]):
        roles = with_units(roles, rows)
    return grid, Layout(header.number, labels, names, True, roles, None, alphabet)


def _refuse_unnamed(
    grid: Grid, header: Row, rows: list[list[str]], start: int, alphabet: Alphabet | None
) -> None:
    """Refuse a table whose first row holds calls, or whose first column holds calls in this alphabet."""
    names = [name.upper() for name in header.cells[start:]]
    if 2 * len(set(names)) < len(names) and set(names) <= count_cells(rows, start).keys():
        fix = "Add a first row with the names of the markers or of the samples."
        raise grid.error(header.number, "the first row holds calls rather than names", fix)
    firsts = count_cells(rows, 0, 1)
    if alphabet and alphabet_of(firsts, 0.9) == alphabet:
        raise grid.error(
            header.number, "the first column holds calls", "Put the names of the rows before it."
        )


def _refuse_measured_names(grid: Grid, header: Row, rows: list[list[str]], place: int) -> None:
    """Refuse a table whose rows start with a trait and have no names, as R/qtl allows."""
    heading = header.cells[place]
    is_named = key(heading) in ("", "id", "name", *SAMPLE_CORNERS) or key(heading) in ROLE_OF
    if not is_named and 2 * sum(bool(FRACTION.fullmatch(row[place])) for row in rows) > len(rows):
        problem = f"the column {heading} holds measurements, and no column names the samples"
        raise grid.error(
            header.number, problem, "Add a first column `id`, or give that heading to the names."
        )


def _mappoly(grid: Grid, index: int) -> tuple[Grid, Layout]:
    """Move the two parents, which are samples, behind the columns that describe the marker."""
    stop = 4 + _n_labels(grid.top[index].cells[4:])
    grid = grid.with_columns_moved(1, 3, stop)
    header, *below = grid.top[index:]
    labels = header.cells[: stop - 2]
    roles = map_columns(labels) | {"name": 0, "chrom": 1, "pos": 2}
    roles = with_units(roles, [row.cells for row in below])
    return grid, Layout(header.number, labels, grid.names(header, len(labels)), True, roles, "MAPpoly")


def _map_rows(below: list[Row]) -> dict[str, Row]:
    """Return the rows under the header that give each column's chromosome and position.

    R/qtl leaves their first cell empty, and gives the chromosome and then cM.
    """
    if len(below) > 2 and not (below[0].cells[0] or below[1].cells[0]) and below[2].cells[0]:
        return {"chrom": below[0], "cm": below[1]}
    rows = list(itertools.takewhile(lambda row: describes_marker(row.cells[0]), below))
    roles = map_columns([row.cells[0] for row in rows])
    is_map = "chrom" in roles and "name" not in roles and len(roles) == len(rows)
    return {role: rows[place] for role, place in roles.items()} if is_map else {}


def _find_calls(
    header: list[str], rows: list[list[str]], options: GenotypeOptions
) -> tuple[int, Alphabet | None]:
    """Return the first column of calls, and how they name alleles."""
    start = first_column_of_letters(header, rows)
    if start and (alphabet := alphabet_of(count_cells(rows, start), 0.5)) in ("bases", "ab"):
        return start, alphabet
    start = 1 if key(header[0]) in SAMPLE_CORNERS else _n_labels(header)
    if options.dosage_coding == "alleles":
        return start, "numbers"
    cells = count_cells(rows, start)
    # Beside 0, 1 and 2, a stray 1/2 is an error. It must not make alleles of the dosages.
    return start, None if cells["0"] and cells["2"] else alphabet_of(cells, 0.5)


def _n_labels(names: list[str]) -> int:
    """Count the first column and those after it that describe a marker."""
    start = 1 + sum(1 for _ in itertools.takewhile(describes_marker, names[1:]))
    roles = map_columns(names[:start])
    if len(alone := roles.keys() & {"ref", "alt"}) == 1:  # a sample called Reference
        return max(1, roles[alone.pop()])
    return start


def _are_markers_in_rows(
    grid: Grid,
    sheet: str | None,
    corner: str,
    across: list[str],
    down: list[str],
    mapped: MarkerMap,
    is_certain: bool,
) -> bool:
    """Decide by the map, or else by the names. `is_certain` says that the table cannot be one of traits."""
    is_across, is_down = (any(name in mapped for name in names) for names in (across, down))
    if is_across != is_down:
        return is_down
    columns, rows = f"its columns ({listing(across, 3)})", f"its rows ({listing(down, 3)})"
    signs = {True} if key(corner) in MARKER_CORNERS else set()
    if (is_certain or mapped) and (key(corner) in SAMPLE_CORNERS or (grid.is_flapjack and not signs)):
        signs.add(False)
    if is_certain and _are_marker_names(down) != _are_marker_names(across):
        signs.add(_are_marker_names(down))
    if len(signs) == 1 and _is_plausible(grid, sheet, True in signs, across, down):
        return signs.pop()
    problem = f"{grid.path} looks like a table of genotypes, but the markers may be {columns} or {rows}."
    if is_down:
        problem = f"{grid.path}: both {columns} and {rows} are named as the map's markers."
    elif mapped:
        problem = f"{grid.path}: neither {columns} nor {rows} are named as the map's markers."
        raise InputError(problem, fix="Check that the map belongs to this file.")
    traits: dict[str, Flags] = {} if is_certain or mapped else {"They are traits": {"format": "phenotypes"}}
    raise AmbiguousError(problem, ORIENTATIONS | traits, ORIENTATION_FIX)


def _is_plausible(grid: Grid, sheet: str | None, in_rows: bool, across: list[str], down: list[str]) -> bool:
    """Check the top-left cell, which some people write as the heading of its row instead of its column."""
    markers, samples = (down, across) if in_rows else (across, down)
    if _are_marker_names(markers, LIKE_A_MARKER):
        return True
    if _are_marker_names(samples, LIKE_A_MARKER):
        return False
    if in_rows and len(across) <= MANY_SAMPLES:
        return True
    if in_rows:
        return _has_more_lines(grid, sheet, len(across) // MANY_SAMPLES_PER_MARKER)
    return not _has_more_lines(grid, sheet, max(MANY_SAMPLES, len(across) * MANY_SAMPLES_PER_MARKER) + 1)


def _has_more_lines(grid: Grid, sheet: str | None, n_lines: int) -> bool:
    with open_text(grid.path, sheet) as file:
        return any(itertools.islice(bounded_lines(grid.path, file, MAX_LINE_BYTES), n_lines, None))


def _are_marker_names(names: Iterable[str], form: re.Pattern[str] = MARKER_NAME) -> bool:
    matches = [bool(form.fullmatch(name)) for name in names]
    return 2 * sum(matches) > len(matches)
