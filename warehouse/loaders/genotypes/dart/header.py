"""Reads the header of a DArT report: its kind, its columns, and its samples with their plates and wells."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from warehouse.errors import UsageError, listing, suggestion
from warehouse.loaders.genotypes.detect import DART_IDS, is_dart_header
from warehouse.loaders.genotypes.grid import Grid, Row
from warehouse.loaders.shared.headers import key

Kind = Literal["one-row", "two-row", "silico", "dose"]
METRIC = re.compile(
    r"(allele|clone|marker)id|markername|(allele|trimmed|clusterconsensus)sequence.*|snp|variant|snpposition"
    r"|callrate|oneratio.*|freq(homref|homsnp|hets)|(avg)?pic(ref|snp)?|avgcount.*|(avg|stdev)readdepth|qpmr"
    r"|repavg|reproducibility|(snp)?chrom.*|aln(cnt|evalue).*|strand.*|rdepth"
)
COLUMNS = {
    "id": DART_IDS,
    "snp": ("snp", "variant"),
    "offset": ("snpposition",),
    "reproducibility": ("repavg", "reproducibility"),
    "ref_share": ("freqhomref",),
    "het_share": ("freqhets",),
    "alt_share": ("freqhomsnp",),
}
ON_ASSEMBLY = {  # each is followed by the assembly's name
    "chrom": ("chrom",),
    "snp_pos": ("chrompossnp", "snpchrompos"),
    "tag_pos": ("chrompostag", "chrompos"),
    "strand": ("strand",),
    "n_alignments": ("alncnt",),
}
READS_NAME = re.compile(r"(?i)(?<![a-z])(madc|(snp)?counts?)(?![a-z])")
READS_ID = re.compile(r"\|(Ref|Alt)(Match)?(_\d+)?$")
REF_ROW_ID = re.compile(r"\|\d+--\d+:")
READS_FIX = "Load the order's SNP report or Allele Dose Report instead."
MAX_PLAUSIBLE_DOSE = 12
PLATE_ROWS = {
    "order": r"[A-Za-z]+\d\d-\d+",
    "plate_barcode": r"\d{9,}|\d([.,]\d+)?E\+\d\d",
    "well_row": r"[A-P]",
    "well": r"[A-P]\d\d?",
}
FOLLOWING_ROWS = {"plate_barcode": "plate", "well_row": "well_column", "well_column": "comment"}


@dataclass(frozen=True)
class Header:
    kind: Kind
    line: int
    labels: list[str]  # the names of the columns before the samples
    columns: dict[str, int]
    assembly: str | None
    samples: list[str]
    attributes: dict[str, Sequence[str | None]]


def read_header(grid: Grid, assembly: str | None) -> Header:
    index = next((i for i, row in enumerate(grid.top) if is_dart_header(row.cells)), None)
    if index is None:
        fix = "A DArT report has a row that starts with AlleleID, CloneID or MarkerID. Export it again."
        raise grid.error(grid.top[0].number, "there is no header of a DArT report", fix)
    header = grid.top[index]
    stars = [row.cells for row in grid.top[:index] if "*" in row.cells[:2]]
    start = _first_sample(header.cells, stars)
    labels, samples = header.cells[:start], grid.names(header, start)
    assembly = _assembly(grid, labels, assembly)
    keys = [key(label) for label in labels]
    suffix = key(assembly or "")
    wanted = COLUMNS | {role: tuple(name + suffix for name in names) for role, names in ON_ASSEMBLY.items()}
    columns = {role: keys.index(n) for role, names in wanted.items() for n in names[::-1] if n in keys}
    if "id" not in columns:
        raise grid.error(header.number, "no column of marker names precedes the calls", "Export it again.")
    kind = _kind(grid, keys, columns, grid.top[index + 1 :])
    above = [(row[start:] + [""] * len(samples))[: len(samples)] for row in stars]
    attributes = _attributes([row for row in above if row != samples])
    if kind == "dose" and attributes and all(name.isdecimal() for name in samples):
        # DArTag may label the columns with its own numbers, and put the customer's names in the row above.
        role, names = list(attributes.items())[-1]
        if role.startswith(("comment", "header")) and all(names) and 2 * len(set(names)) > len(names):
            del attributes[role]
            attributes["dart_id"], samples = samples, names
    return Header(kind, header.number, labels, columns, assembly, samples, dict(attributes))


def is_ref_row(cells: list[str], columns: dict[str, int]) -> bool:
    """Whether this is the first row of a pair in a two-row report."""
    has_ref_id = bool(REF_ROW_ID.search(cells[columns["id"]]))
    return has_ref_id or not cells[columns.get("snp", columns["id"])].strip()


def _first_sample(names: list[str], stars: list[list[str]]) -> int:
    leads = ([*itertools.takewhile(lambda cell: cell in ("*", ""), row)] for row in stars)
    ends = [len(lead) - lead[::-1].index("*") for lead in leads if "*" in lead]
    last = [i + 1 for i, name in enumerate(names[:100]) if key(name) in COLUMNS["reproducibility"]]
    start = max([min(ends, default=0), *last[:1]])
    while start < len(names) and METRIC.fullmatch(key(names[start])) and not (ends and last):
        start += 1
    return start


def _assembly(grid: Grid, labels: list[str], given: str | None) -> str | None:
    names = [label[6:] for label in labels if label.lower().startswith("chrom_")]
    if len(names) < 2:
        return next(iter(names), None)
    if given is None:
        problem = f"{grid.path} has positions on {len(names)} assemblies: {listing(names, 20)}."
        raise UsageError(problem, fix="Choose one with --assembly.")
    for name in names:
        if name.casefold() == given.casefold():
            return name
    fix = suggestion(given, names, "assemblies")
    raise UsageError(f"{grid.path} has no positions on {given!r}.", fix=fix)


def _kind(grid: Grid, keys: list[str], columns: dict[str, int], below: list[Row]) -> Kind:
    rows = [Row(number, cells + [""] * len(keys)) for number, cells in below]
    for number, cells in rows:
        if READS_ID.search(cells[columns["id"]]):
            raise grid.error(number, "this DArTag counts or MADC file holds reads, not calls", READS_FIX)
    counts = (int(cell) for row in rows for cell in row.cells[len(keys) :] if cell.isdecimal())
    if READS_NAME.search(grid.path.name) and max(counts, default=0) > MAX_PLAUSIBLE_DOSE:
        raise grid.error(rows[0].number, "this DArT counts file holds reads, not calls", READS_FIX)
    if "snp" in columns or "offset" in columns or "alleleid" in keys:
        return "two-row" if any(is_ref_row(row.cells, columns) for row in rows[:2]) else "one-row"
    return "dose" if "avgcountref" in keys else "silico"


def _attributes(rows: list[list[str]]) -> dict[str, list[str]]:
    """Name the unlabelled rows above the header, from their content and their order."""
    named: dict[str, list[str]] = {}
    role = ""
    for number, row in enumerate(rows, 1):
        values = set(row) - {"", "-"}
        fitting = [
            r for r, form in PLATE_ROWS.items() if values and all(re.fullmatch(form, v) for v in values)
        ]
        roles = [*fitting, FOLLOWING_ROWS.get(role), f"header_row_{number}"]
        role = next(r for r in roles if r and r not in named)
        named[role] = row
    return named
