"""Opens a table and applies --rename and --constant to it."""

import dataclasses
import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from warehouse.errors import UsageError, suggestion
from warehouse.loaders.shared.headers import ROLE_NAMES, ROLE_OF, find_fields
from warehouse.loaders.shared.table.content import is_numbering
from warehouse.loaders.shared.table.exports import field_name
from warehouse.loaders.shared.table.guesses import may_name_accessions
from warehouse.loaders.shared.table.readings import NOT_READ, of_roles, record
from warehouse.loaders.shared.table.roles import header_score, is_field_book, key, trait_label
from warehouse.loaders.shared.table.sheet import NoHeaderError, Score, Sheet, read_sheet, sheets_with_header
from warehouse.loaders.shared.table.values import LOOKS_NUMERIC, without_missing
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions

CONSTANT_ROLES = ("trial", "year", "season", "location", "rep", "block", "date")
TASSEL_CORNER, TASSEL_MISSING = "<Trait>", "-999"
TASSEL_TYPES = {"taxa", "data", "factor", "covariate"}
PLOT_ROLES = ("rep", "block", "plot")
ROW_NAMES = "row names"
NO_HEADER_FIX = (
    "The first line should name the columns, and one of them should be `accession`. A table with plot ids "
    "alone needs the trial's layout to be loaded first."
)


def plot_header_score(options: TableOptions, has_layouts: bool, is_export: bool = False) -> Score:
    """Return the function that scores a line as a header. With layouts, plot ids can replace accessions."""

    def score(names: list[str]) -> int:
        if _are_tassel_types(names):
            return 0
        renamed = [new_name(name, options.rename) for name in names] if options.rename else names
        if names[0] == TASSEL_CORNER:
            renamed = ["taxa", *renamed[1:]]
        found = header_score(renamed, options.column, has_layouts)
        return found or int(has_layouts and (is_export or is_field_book(names)))

    return score


def _are_tassel_types(names: list[str]) -> bool:
    """Recognise the line above the header in which TASSEL gives the type of each column."""
    return set(names) <= TASSEL_TYPES and (len(set(names)) < len(names) or len(set(names)) > 2)


def _possible_header(names: list[str]) -> int:
    """Rate a line that has none of the usual names of the accession column, but a possible one."""
    if any(re.match(LOOKS_NUMERIC, name) for name in names):
        # Beside numbers, G is one of the varieties A, B, C... and CV is a summary.
        names = ["" if key(name) in ("g", "cv") else name for name in names]
    score = _any_header(names) if any(map(may_name_accessions, names)) else 0
    return score or may_name_accessions(names[0])  # the other headings may be numbers, such as years


def _any_header(names: list[str]) -> int:
    """Rate a line by its known names, and then by its length. A line of mostly numbers is no header."""
    n_words = sum(not re.match(LOOKS_NUMERIC, name) for name in names)
    if _are_tassel_types(names) or 2 * n_words <= len(names):
        return 0
    return len(names) + 100 * sum(key(name) in ROLE_OF for name in names)


def plot_sheets(path: Path, options: TableOptions, has_layouts: bool) -> list[str]:
    """Return the sheets of a workbook that hold plots."""
    found = sheets_with_header(path, plot_header_score(options, has_layouts))
    return found or sheets_with_header(path, _possible_header)


def _read_plots(path: Path, options: TableOptions, has_layouts: bool) -> Sheet:
    """Prefer a header that names the accessions. Any other is read too, so that the user can be asked."""
    named = plot_header_score(options, has_layouts, bool(field_name(path)))

    def of_plots(names: list[str]) -> int:
        return named(names) if any(ROLE_OF.get(key(name)) in PLOT_ROLES for name in names) else 0

    # Beside the only sheet of plots, the others hold means or lists of entries.
    sheets = sheets_with_header(path, named, options.sheet)
    if len(sheets) > 1 and len(only := sheets_with_header(path, of_plots)) == 1 and only[0] in sheets:
        return read_sheet(path, of_plots, NO_HEADER_FIX)
    for score in (named, _possible_header):
        try:
            return read_sheet(path, score, NO_HEADER_FIX, options.sheet)
        except NoHeaderError:
            continue
    return read_sheet(path, _any_header, NO_HEADER_FIX, options.sheet)


def _with_row_names(sheet: Sheet, options: TableOptions) -> Sheet:
    """Make the row names a column if they may be the accessions."""
    names = [new_name(name, options.rename) for name in sheet.cells.columns]
    is_named = "accession" in map(ROLE_OF.get, map(key, names)) or ROW_NAMES in names
    if sheet.row_names is None or not sheet.row_names.count():
        return sheet
    if key(options.column.get("accession", "")) != key(ROW_NAMES):
        is_number = sheet.row_names.str.contains(r"^\d+$").all()
        is_counter = is_number and (is_numbering(sheet.row_names) or any(map(may_name_accessions, names)))
        if is_named or is_counter or "accession" in options.column:
            return sheet
    return dataclasses.replace(sheet, cells=pl.DataFrame([sheet.row_names.alias(ROW_NAMES), *sheet.cells]))


def tassel_covariates(sheet: Sheet) -> list[str]:
    """Return the columns that TASSEL's lines above the header declare as covariates or factors."""
    words = [word for word in re.split(r"[\s,;\"]+", sheet.title) if word]
    if words[:1] == ["<Covariate>"]:
        return sheet.cells.columns[1:]
    if words[:1] != ["<Phenotype>"]:
        return []
    kinds = zip(sheet.cells.columns, map(str.lower, words[1:]), strict=False)
    return [
        name for name, kind in kinds if kind == "covariate" or (kind == "factor" and key(name) not in ROLE_OF)
    ]


def open_table(path: Path, options: TableOptions, has_layouts: bool) -> tuple[Sheet, TableOptions]:
    """Return the table with its columns renamed, and the options including those that its format implies."""
    for role, value in options.constant.items():
        if role not in CONSTANT_ROLES:
            fix = suggestion(role, CONSTANT_ROLES, "roles that can be constant")
            raise UsageError(f"--constant: there is no role {role!r}.", fix=fix)
        if not value.strip():
            raise UsageError(f"--constant: {role} is empty.", fix="Give it a value, or leave it out.")
    sheet = _with_row_names(_read_plots(path, options, has_layouts), options)
    if sheet.cells.columns[0] == TASSEL_CORNER:
        is_header = sheet.column(TASSEL_CORNER).str.starts_with("<Header")
        fix = "Give each environment's column its own name, and remove the line."
        sheet.refuse(is_header, "TASSEL's <Header> lines are not supported", fix)
        column = {"accession": TASSEL_CORNER} | options.column
        options = dataclasses.replace(options, column=column, missing=(*options.missing, TASSEL_MISSING))
    renamed = renamed_columns(sheet, options.rename, report=False)
    if options.rename:
        # In a long table, the traits to rename are cells.
        chosen = options.column.get("trait")
        trait_keys = {key(chosen)} if chosen else set().union(*ROLE_NAMES["trait"])
        listed = [renamed.column(name) for name in renamed.cells.columns if key(name) in trait_keys]
        names = sheet.cells.columns + [n for cells in listed for n in cells.drop_nulls().unique().sort()]
        renamed = dataclasses.replace(renamed, notes=(*renamed.notes, *unused_renames(names, options.rename)))
    return renamed, options


def read_renamed(path: Path, score: Score, no_header_fix: str, options: TableOptions) -> Sheet:
    """Like `read_sheet`, with --rename applied."""

    def renamed_score(names: list[str]) -> int:
        return score([new_name(name, options.rename) for name in names])

    return renamed_columns(read_sheet(path, renamed_score, no_header_fix, options.sheet), options.rename)


def read_fields(
    path: Path, usual: dict[str, str], needed: str, options: TableOptions, others: tuple[str, str] = NOT_READ
) -> Sheet:
    """Read a table that has the field `needed`, among fields with the `usual` column names."""

    def score(names: list[str]) -> int:
        return len(fields) if needed in (fields := find_fields(names, usual)) else 0

    fix = f"Name the column of {needed}s `{needed}`, or give --rename NAME={needed}."
    sheet = read_renamed(path, score, fix, options)
    record(sheet, of_roles(find_fields(sheet.cells.columns, usual), {}), others)
    return sheet


def new_name(name: str, rename: dict[str, str]) -> str:
    old = _old_name(name, rename)
    return name if old is None else rename[old].strip() or name


def new_names(names: list[str], rename: dict[str, str]) -> dict[str, str]:
    """Map each name to its new name, which may refer to another trait of the file without its ontology id."""
    kept = [name for name in names if _old_name(name, rename) is None]
    found = {}
    for old in names:
        new = new_name(old, rename)
        namesakes = [name for name in kept if trait_label(name) == new] if new != old else []
        found[old] = namesakes[0] if len(namesakes) == 1 else new
    return found


def _old_name(name: str, names: Collection[str]) -> str | None:
    """Letter case and spacing are ignored, but not punctuation, which may distinguish `DM` from `DM%`."""
    if name in names:
        return name
    spellings = [name.casefold().split(), trait_label(name).casefold().split()]
    return next((old for spelling in spellings for old in names if old.casefold().split() == spelling), None)


def unused_renames(names: Collection[str], rename: dict[str, str]) -> list[Note]:
    """Report the names that a file lacks. This is not an error, as one mapping may serve many files."""
    used = {_old_name(name, rename) for name in names}
    present = {new_name(name, rename) for name in names}
    return [
        info("rename_not_needed", f"--rename {old}={new} was not needed.")
        if any(_old_name(name, [new]) for name in present)
        else warning(
            "rename_not_used",
            f"--rename {old}={new} was not used, as the file has no {old!r}. "
            + suggestion(old, map(trait_label, names), "names"),
        )
        for old, new in rename.items()
        if old not in used
    ]


def renamed_columns(sheet: Sheet, rename: dict[str, str], *, report: bool = True) -> Sheet:
    """Rename the columns. Those that get the same name are merged, unless they differ in a row."""
    if not rename:
        return sheet
    columns: dict[str, pl.Series] = {}
    for old, new in new_names(sheet.cells.columns, rename).items():
        cells = sheet.column(old)
        if new in columns:
            first, cells = without_missing(columns[new]), without_missing(cells)
            problem = f"two columns would be named {trait_label(new)!r}, and they differ in this row"
            sheet.refuse(first != cells, problem, "Rename one of them to something else.")
            cells = first.fill_null(cells)
        columns[new] = cells.alias(new)
    notes = (*sheet.notes, *(unused_renames(sheet.cells.columns, rename) if report else ()))
    return dataclasses.replace(sheet, cells=pl.DataFrame(list(columns.values())), notes=notes)


def with_constants(
    sheet: Sheet, roles: dict[str, str], constants: dict[str, str]
) -> tuple[Sheet, dict[str, str]]:
    """Add a column for each constant whose role the file leaves empty or lacks."""
    cells, roles, notes = sheet.cells, dict(roles), list(sheet.notes)
    for role, value in constants.items():
        if role in roles and sheet.column(roles[role]).null_count() < len(cells):
            text = f"The column {roles[role]} gives the {role}, so the constant {value!r} is not used."
            notes.append(info("constant_not_used", text))
            continue
        roles[role] = f"the constant {value.strip()!r} ({role})"
        cells = cells.hstack([pl.repeat(value.strip(), len(cells), eager=True).alias(roles[role])])
    return dataclasses.replace(sheet, cells=cells, notes=tuple(notes)), roles
