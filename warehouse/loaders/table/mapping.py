"""Opens a table of plots under the names and constants that its options give it."""

import dataclasses
from pathlib import Path

import polars as pl

from warehouse.errors import UsageError, suggestion
from warehouse.loaders.table.exports import field_name
from warehouse.loaders.table.roles import header_score, is_field_book
from warehouse.loaders.table.sheet import Score, Sheet, read_sheet
from warehouse.schema.table_options import TableOptions

CONSTANT_ROLES = ("trial", "year", "season", "location", "rep", "block", "date")
TASSEL_CORNER, TASSEL_MISSING = "<Trait>", "-999"
TASSEL_TYPES = {"taxa", "data", "factor", "covariate"}
NO_HEADER_FIX = (
    "Name the column of accessions with --column accession=NAME. A table with plot ids alone needs the "
    "trial's layout to be loaded first."
)


def plot_header_score(options: TableOptions, has_layouts: bool, is_export: bool = False) -> Score:
    """Return what rates a line as the header. Plot ids do without accessions once there are layouts."""

    def score(names: list[str]) -> int:
        if set(names) <= TASSEL_TYPES and (len(set(names)) < len(names) or len(set(names)) > 2):
            return 0  # TASSEL's line of column types, above the header
        renamed = [new_name(name, options.rename) for name in names] if options.rename else names
        if names[0] == TASSEL_CORNER:
            renamed = ["taxa", *renamed[1:]]
        found = header_score(renamed, options.column, has_layouts)
        return found or int(has_layouts and (is_export or is_field_book(names)))

    return score


def open_table(path: Path, options: TableOptions, has_layouts: bool) -> tuple[Sheet, TableOptions]:
    """Return the table with its columns renamed, and the options with what its format implies."""
    for role, value in options.constant.items():
        if role not in CONSTANT_ROLES:
            fix = suggestion(role, CONSTANT_ROLES, "roles that can be constant")
            raise UsageError(f"--constant: there is no role {role!r}.", fix=fix)
        if not value.strip():
            raise UsageError(f"--constant: {role} is empty.", fix="Give it a value, or leave it out.")
    score = plot_header_score(options, has_layouts, bool(field_name(path)))
    sheet = read_sheet(path, score, NO_HEADER_FIX, options.sheet)
    if sheet.cells.columns[0] == TASSEL_CORNER:
        if (is_header := sheet.column(TASSEL_CORNER).str.starts_with("<Header")).any():
            fix = "Give each environment's column its own name, and remove the line."
            raise sheet.error(sheet.lines.filter(is_header)[0], "TASSEL's <Header> lines are not read", fix)
        column = {"accession": TASSEL_CORNER} | options.column
        options = dataclasses.replace(options, column=column, missing=(*options.missing, TASSEL_MISSING))
    return renamed_columns(sheet, options.rename), options


def read_renamed(path: Path, score: Score, no_header_fix: str, options: TableOptions) -> Sheet:
    """Like `read_sheet`, under the names that --rename gives."""

    def renamed_score(names: list[str]) -> int:
        return score([new_name(name, options.rename) for name in names])

    return renamed_columns(read_sheet(path, renamed_score, no_header_fix, options.sheet), options.rename)


def new_name(name: str, rename: dict[str, str]) -> str:
    """Letter case and spacing are ignored, but not punctuation, which may tell `DM` from `DM%`."""
    alike = (new for old, new in rename.items() if old.casefold().split() == name.casefold().split())
    return rename.get(name, next(alike, name)).strip() or name


def renamed_columns(sheet: Sheet, rename: dict[str, str]) -> Sheet:
    """A name that the file lacks is no fault, as one mapping may serve many files."""
    if not rename:
        return sheet
    columns: dict[str, pl.Series] = {}
    for old in sheet.cells.columns:
        if (new := new_name(old, rename)) in columns:
            problem = f"two columns would be named {new!r}"
            raise sheet.error(sheet.header_line, problem, "Rename one of them to something else.")
        columns[new] = sheet.column(old).alias(new)
    return dataclasses.replace(sheet, cells=pl.DataFrame(list(columns.values())))


def with_constants(
    sheet: Sheet, roles: dict[str, str], constants: dict[str, str]
) -> tuple[Sheet, dict[str, str]]:
    """Add a column for each constant whose role the file leaves empty or lacks."""
    cells, roles, notes = sheet.cells, dict(roles), list(sheet.notes)
    for role, value in constants.items():
        if role in roles and sheet.column(roles[role]).null_count() < len(cells):
            notes.append(f"The column {roles[role]} gives the {role}, so the constant {value!r} is not used.")
            continue
        roles[role] = f"the constant {value.strip()!r} ({role})"
        cells = cells.hstack([pl.repeat(value.strip(), len(cells), eager=True).alias(roles[role])])
    return dataclasses.replace(sheet, cells=cells, notes=tuple(notes)), roles
