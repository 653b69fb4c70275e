"""Finds the orientation of a dosage matrix from its names, never from its shape."""

import re
from dataclasses import dataclass

from warehouse.errors import InputError, listing
from warehouse.loaders.genotypes.detect import MARKER_CORNERS, RAW_COLUMNS, SAMPLE_CORNERS, header_index
from warehouse.loaders.genotypes.grid import Grid, Row
from warehouse.loaders.genotypes.marker_map import Marker, map_columns
from warehouse.loaders.shared.headers import key
from warehouse.schema.genotype_options import GenotypeOptions

RAW_NAME = re.compile(r"(.+)_([^_()]+)(?:\(/(.+)\))?")  # marker, counted allele, and perhaps the other
UNUSED_COLUMNS = ("alleles", "cm", "maf", "strand", "callrate")


@dataclass(frozen=True)
class Layout:
    line: int
    n_labels: int
    columns: list[str]
    markers_in_rows: bool
    roles: dict[str, int]  # among the labels: the name, and any columns of a map
    program: str | None = None  # plink or tassel, whose files state their coding


def find_layout(grid: Grid, mapped: dict[str, Marker], options: GenotypeOptions) -> Layout:
    index = header_index([row.cells for row in grid.top])
    header, below = grid.top[index], grid.top[index + 1 :]
    if [key(cell) for cell in header.cells[: len(RAW_COLUMNS)]] == RAW_COLUMNS:
        names = grid.names(header, len(RAW_COLUMNS))
        if odd := [name for name in names if not RAW_NAME.fullmatch(name) or name.endswith("_HET")]:
            problem = f"the column {odd[0]} does not end in a counted allele"
            raise grid.error(header.number, problem, "Export it with: plink2 --export A")
        return Layout(header.number, len(RAW_COLUMNS), names, False, {"name": 1}, "plink")
    if header.cells[0] == "<Marker>":
        return Layout(header.number, 1, grid.names(header, 1), False, {"name": 0}, "tassel")
    # R omits the top-left cell. If a short header does have that cell, its last name is missing instead.
    has_corner = key(header.cells[0]) in ("", "id", "name", *MARKER_CORNERS, *SAMPLE_CORNERS)
    if not has_corner and max((len(row.cells) for row in below), default=0) == len(header.cells) + 1:
        header = Row(header.number, ["", *header.cells])
    start = 1 if key(header.cells[0]) in SAMPLE_CORNERS else _n_labels(header.cells)
    roles = {"name": 0} | map_columns(header.cells[:start])
    if start > 1 and roles.get("chrom") == roles["name"]:
        raise grid.error(header.number, "no column names the markers", "Head that column `marker`.")
    names = grid.names(header, start)
    in_rows = "chrom" in roles or _are_markers_in_rows(grid, header, below, mapped, options)
    return Layout(header.number, start, names, in_rows, roles)


def _n_labels(names: list[str]) -> int:
    """Count the first column and those after it that describe a marker."""
    start = 1
    while start < len(names) and (map_columns([names[start]]) or key(names[start]) in UNUSED_COLUMNS):
        start += 1
    roles = map_columns(names[:start])
    if len(alone := roles.keys() & {"ref", "alt"}) == 1:  # a sample called Reference
        return max(1, roles[alone.pop()])
    return start


def _are_markers_in_rows(
    grid: Grid, header: Row, below: list[Row], mapped: dict[str, Marker], options: GenotypeOptions
) -> bool:
    corner, across, down = key(header.cells[0]), header.cells[1:], [row.cells[0] for row in below]
    is_across, is_down = (any(name in mapped for name in names) for names in (across, down))
    if is_across != is_down:
        return is_down
    if corner in MARKER_CORNERS:
        return True
    if corner in SAMPLE_CORNERS and (options.format or mapped):
        return False
    if mapped:
        raise InputError(
            f"{grid.path}: {'both' if is_down else 'neither'} its columns ({listing(across, 3)}) "
            f"{'and' if is_down else 'nor'} its rows ({listing(down, 3)}) are named as the map's markers.",
            fix="Check the map, or head the first column `marker` or `sample`, after what it holds.",
        )
    raise InputError(
        f"{grid.path} looks like a matrix of dosages, but its names do not show which are the markers.",
        fix="Give --marker-map FILE. Without a map, head the first column `marker` or `sample` and give "
        "--format matrix. If these are traits, give --format phenotypes.",
    )
