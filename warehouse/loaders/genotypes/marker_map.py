"""Reads the positions and alleles of markers, from a map file or from the columns beside their calls."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from warehouse.errors import InputError, count, line_error, listing
from warehouse.genetics.chromosomes import UNPLACED, without_decimals
from warehouse.loaders.genotypes.columns import MAP_COLUMNS
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.grid import Grid, Row, open_grid
from warehouse.loaders.genotypes.parse import sites_of
from warehouse.loaders.map.detect import MAX_CM, MAX_MB, is_flapjack_map
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.paths import plain_name
from warehouse.loaders.shared.text import check_size
from warehouse.notes import Note, warning

# Placeholders for alleles that a file does not name. snp_qc.sql lets these pass `snps_only`.
UNNAMED_ALLELES = ("<REF>", "<ALT>")
UNORIENTED = ("<OTHER>", "<COUNTED>")
DOMINANT = ("<ABSENT>", "<PRESENT>")
BLANKS = ("", ".", "NA", "N/A", "#N/A", "NAN")
PLINK_COLUMNS = {
    ".bim": {"chrom": 0, "name": 1, "pos": 3, "alt": 4, "ref": 5},
    ".map": {"chrom": 0, "name": 1, "pos": 3},
}
WHOLE = re.compile(r"\d{1,15}(\.0{1,2})?|\d(\.\d+)?e\+(0\d|10)")  # R writes 100000 as 1e+05
DECIMAL = re.compile(r"-?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
ALLELE_PAIR = re.compile(r"\[?([ACGT+-])/(?!\1)([ACGT+-])\]?")
PLACES = ("pos", "mb", "cm")
FLAPJACK_COLUMNS = {"name": 0, "chrom": 1, "pos": 2}


class Marker(NamedTuple):
    name: str
    chrom: str = ""
    pos: int = 0
    ref: str = ""
    alt: str = ""
    cm: float | None = None


MarkerMap = dict[str, Marker]


def position(path: Path, line: int, cell: str) -> int:
    """Return a position in bases, or 0 for none."""
    if cell.upper() in (*BLANKS, "-"):
        return 0
    if not WHOLE.fullmatch(cell) or float(cell) % 1:
        fix = (
            "Give it in bases, with all its digits and no other marks. If it is cM or Mb, head its column so."
        )
        raise line_error(path, line, f"the position is {cell!r}, which is not a whole number", fix)
    return int(float(cell))


def _decimal(path: Path, line: int, cell: str, unit: str, highest: int) -> float | None:
    if cell.upper() in (*BLANKS, "-"):
        return None
    if not DECIMAL.fullmatch(cell) or abs(value := float(cell.replace(",", "."))) > highest:
        fix = "Head the column bp, Mb or cM after its unit, or correct the cell."
        raise line_error(path, line, f"the position is {cell!r}, which is not in {unit}", fix)
    return value


def with_units(
    columns: dict[str, int], rows: Iterable[Sequence[str]], *, is_flapjack: bool = False
) -> dict[str, int]:
    """Take a position of no stated unit for cM if it is small, and has fractions or is in a Flapjack map."""
    if "pos" not in columns or "cm" in columns:
        return columns
    cells = {cell.strip() for row in rows for cell in row[columns["pos"] : columns["pos"] + 1]}
    numbers = [float(cell.replace(",", ".")) for cell in cells if DECIMAL.fullmatch(cell)]
    fractions = [cell for cell in cells if re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell)]
    # In 1,500 and 1.500 the mark may separate thousands.
    has_fractions = not all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell) for cell in fractions)
    if numbers and max(numbers) <= MAX_CM and (has_fractions or is_flapjack):
        return {"cm" if role == "pos" else role: place for role, place in columns.items()}
    return columns


def map_columns(names: Sequence[str]) -> dict[str, int]:
    """Return the index of each map column that is among these names."""
    keys = [key(name) for name in names]
    return {
        role: keys.index(found[0])
        for role, spellings in MAP_COLUMNS.items()
        if (found := [spelling for spelling in spellings if spelling in keys])
    }


def marker_of(path: Path, line: int, cells: Sequence[str], columns: dict[str, int]) -> Marker:
    row = {role: cells[place].strip() for role, place in columns.items() if place < len(cells)}
    if "name" not in columns and row.get("chrom") and row.get("pos"):
        row["name"] = f"{row['chrom']}:{row['pos']}"
    if not row.get("name"):
        raise line_error(path, line, "the marker has no name", "Name it, or remove the row.")
    chrom, ref, alt = ("" if row.get(r, "").upper() in BLANKS else row[r] for r in ("chrom", "ref", "alt"))
    # PLINK writes 0 for an allele that it has not seen.
    ref, alt = ("" if allele == "0" else allele.upper() for allele in (ref, alt))
    if ref and ref == alt:
        raise line_error(path, line, f"both alleles of {row['name']} are {ref}", "Correct one.")
    if not (ref or alt) and (pair := ALLELE_PAIR.fullmatch(row.get("alleles", "").upper())):
        ref, alt = pair.groups()
    pos = position(path, line, row.get("pos", ""))
    if "mb" in row and "pos" not in row:
        pos = max(0, round(1e6 * (_decimal(path, line, row["mb"], "megabases", MAX_MB) or 0)))
    cm = _decimal(path, line, row["cm"], "centimorgans", MAX_CM) if "cm" in row else None
    return Marker(row["name"], without_decimals(chrom), pos, ref, alt, cm)


def read_map(name: str | None) -> dict[str, Marker]:
    """Return a map's markers by name, by a laboratory's alias, and by their name as R rewrites it."""
    if name is None:
        return {}
    path = Path(name)
    with open_grid(path) as grid:
        check_size(path)
        header = next((row for row in grid.top if len(map_columns(row.cells)) > 1), None)
        rows = list(grid.rows(header.number if header else 0))
        if is_flapjack := not header and is_flapjack_map([cells for _, cells in rows]):
            rows = [row for row in rows if len(row.cells) != 2]  # these give the lengths of chromosomes
        columns = _columns(grid, header, is_flapjack)
        states_unit = not is_flapjack and (not header or "bp" in key(header.cells[columns.get("pos", 0)]))
        if not states_unit:
            columns = with_units(columns, (cells for _, cells in rows), is_flapjack=is_flapjack)
        markers: dict[str, Marker] = {}
        aliases = {}
        for line, cells in rows:
            if header and len(cells) > len(header.cells):
                raise grid.ragged(line, len(cells), len(header.cells))
            marker = marker_of(path, line, cells, columns)
            if markers.setdefault(marker.name, marker) != marker:
                raise grid.error(line, f"{marker.name} has a second, different row", "Remove one of them.")
            if columns.get("alias", len(cells)) < len(cells):
                aliases[cells[columns["alias"]]] = marker
    if not markers:
        raise InputError(f"{path}: the map has no markers.", fix="Export or copy it again.")
    rewritten = [re.sub(r"^(?=[^A-Za-z.])", "X", re.sub(r"[^\w.]", ".", name)) for name in markers]
    times = Counter(rewritten)
    by_r = {
        name: marker for name, marker in zip(rewritten, markers.values(), strict=True) if times[name] == 1
    }
    return by_r | aliases | markers


def _columns(grid: Grid, header: Row | None, is_flapjack: bool) -> dict[str, int]:
    if is_flapjack:
        return FLAPJACK_COLUMNS
    columns = map_columns(header.cells) if header else PLINK_COLUMNS.get(plain_name(grid.path).suffix.lower())
    if columns and "alias" in columns:
        columns.setdefault("name", columns["alias"])
    if not columns or "name" not in columns or ("chrom" in columns) == columns.keys().isdisjoint(PLACES):
        line, cells = header or grid.top[0]
        fix = "Name them marker, chrom and pos (or cM), and the alleles ref and alt."
        raise grid.error(line, f"the columns of a map were not found among: {listing(cells, 10)}", fix)
    return columns


def describe_absent(path: Path, names: Sequence[str], markers: dict[str, Marker]) -> list[Note]:
    absent = [name for name in names if name not in markers]
    if markers and len(absent) == len(names):
        fix = f"It has {listing(names, 3)}; the map has {listing(reversed(markers), 3)}."
        raise InputError(f"{path}: none of its markers is in the map.", fix=fix)
    if markers and absent:
        text = f"The map lacks {count(len(absent), 'marker')}: {listing(absent)}."
        return [warning("markers_not_in_map", text)]
    return []


def sites(path: Path, markers: Sequence[Marker]) -> dict[str, pa.Array]:
    """Return a block's `sites`, with a further column `cm` if a marker has a genetic position."""
    names, chroms, positions, refs, alts, cm = zip(*markers, strict=True)
    places = [str(pos if chrom else 0) for chrom, pos in zip(chroms, positions, strict=True)]
    sequences = [chrom.replace("\t", " ") or UNPLACED for chrom in chroms]
    try:
        columns = sites_of([name.replace("\t", " ") for name in names], sequences, places, refs, alts)
    except RecordError as error:
        raise InputError(f"{path}: at {names[error.row]}, {error.problem}.", fix="Correct them.") from None
    return columns if cm.count(None) == len(cm) else columns | {"cm": pa.array(cm, pa.float64())}
