"""Reads the positions and alleles of markers, from a map file or from the columns beside their calls."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from warehouse.errors import InputError, count, line_error, listing
from warehouse.genetics.chromosomes import UNPLACED, without_decimals
from warehouse.loaders.genotypes.columns import MAP_COLUMNS
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.grid import open_grid
from warehouse.loaders.genotypes.parse import sites_of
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


class Marker(NamedTuple):
    name: str
    chrom: str = ""
    pos: int = 0
    ref: str = ""
    alt: str = ""


MarkerMap = dict[str, Marker]


def position(path: Path, line: int, cell: str) -> int:
    """Return a position in bases, or 0 for none."""
    if cell.upper() in (*BLANKS, "-"):
        return 0
    if not WHOLE.fullmatch(cell) or float(cell) % 1:
        fix = "Give it in bases, with all its digits and no other marks, or leave it empty."
        raise line_error(path, line, f"the position is {cell!r}, which is not a whole number", fix)
    return int(float(cell))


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
    if not row.get("name"):
        raise line_error(path, line, "the marker has no name", "Name it, or remove the row.")
    chrom, ref, alt = ("" if row.get(r, "").upper() in BLANKS else row[r] for r in ("chrom", "ref", "alt"))
    # PLINK writes 0 for an allele that it has not seen.
    ref, alt = ("" if allele == "0" else allele.upper() for allele in (ref, alt))
    if ref and ref == alt:
        raise line_error(path, line, f"both alleles of {row['name']} are {ref}", "Correct one.")
    return Marker(row["name"], without_decimals(chrom), position(path, line, row.get("pos", "")), ref, alt)


def read_map(name: str | None) -> dict[str, Marker]:
    """Return a map's markers by name, by a laboratory's alias, and by their name as R rewrites it."""
    if name is None:
        return {}
    path = Path(name)
    with open_grid(path) as grid:
        check_size(path)
        header = next((row for row in grid.top if len(map_columns(row.cells)) > 1), None)
        columns = map_columns(header.cells) if header else PLINK_COLUMNS.get(plain_name(path).suffix.lower())
        if columns and "alias" in columns:
            columns.setdefault("name", columns["alias"])
        if not columns or "name" not in columns or ("chrom" in columns) != ("pos" in columns):
            line, cells = header or grid.top[0]
            fix = "Name them marker, chrom and pos, and the alleles ref and alt."
            raise grid.error(line, f"the columns of a map were not found among: {listing(cells, 10)}", fix)
        markers: dict[str, Marker] = {}
        aliases = {}
        for line, cells in grid.rows(header.number if header else 0):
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
    names, chroms, positions, refs, alts = zip(*markers, strict=True)
    places = [str(pos if chrom else 0) for chrom, pos in zip(chroms, positions, strict=True)]
    sequences = [chrom.replace("\t", " ") or UNPLACED for chrom in chroms]
    try:
        return sites_of([name.replace("\t", " ") for name in names], sequences, places, refs, alts)
    except RecordError as error:
        raise InputError(f"{path}: at {names[error.row]}, {error.problem}.", fix="Correct them.") from None
