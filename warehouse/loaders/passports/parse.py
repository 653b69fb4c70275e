"""Reads passport tables, with the FAO/Bioversity descriptors (MCPD 2.1) or columns of any name."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.errors import UsageError, count, listing, suggestion
from warehouse.loaders.passports.coordinates import AXES, degrees
from warehouse.loaders.shared.table.descriptors import FIELD_NAMES, MCPD
from warehouse.loaders.shared.table.design import SUMMARY_ROW
from warehouse.loaders.shared.table.mapping import read_renamed
from warehouse.loaders.shared.table.names import accession_column, names_accessions
from warehouse.loaders.shared.table.readings import OTHER_ATTRIBUTE, of_roles, record
from warehouse.loaders.shared.table.roles import find_column, key
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import parse_numbers, without_missing
from warehouse.loaders.synonyms.parse import Pair, listed_pairs
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions

# MCPD's codes for the biological status.
SAMPSTAT = {
    "100": "wild", "110": "natural", "120": "semi-natural, wild", "130": "semi-natural, sown",
    "200": "weedy", "300": "landrace", "400": "breeding material", "410": "breeder's line",
    "411": "synthetic population", "412": "hybrid", "413": "founder stock", "414": "inbred line",
    "415": "segregating population", "416": "clonal selection", "420": "genetic stock", "421": "mutant",
    "422": "cytogenetic stock", "423": "other genetic stock", "500": "improved cultivar", "600": "GMO",
    "999": "other",
}  # fmt: skip
NO_PARENT = ("0", "unknown", "?")
ALTITUDES = (-500, 9000)  # metres
MAX_COORDINATE_DIFFERENCE = 1.0  # degrees; MCPD lets minutes be unknown
OTHER_FIXES = (
    "If it is a code for a missing value, give --missing CODE; to keep the column as text, --attribute."
)


@dataclass(frozen=True)
class Passports:
    entries: pl.DataFrame  # accession, line
    values: pl.DataFrame  # accession, attribute, value
    synonyms: list[Pair]
    notes: list[Note]


def read_passports(path: Path, options: TableOptions, known: Collection[str] = ()) -> Passports:
    """`known` has the accessions of other files, because a parent may really be named NA or 0."""
    _check_options(path, options)
    chosen = options.column.get("accession")
    described = MCPD.union(*FIELD_NAMES.values())

    def score(header: list[str]) -> int:
        return names_accessions(header, chosen) and 1 + len(described.intersection(map(key, header)))

    fix = "Name the column of accessions with --column accession=NAME."
    sheet = read_renamed(path, score, fix, options)
    accession = accession_column(sheet, chosen)
    names = _accessions(sheet, accession)
    columns = _field_columns(sheet, accession, options)
    readings = of_roles({"accession": accession}, options.column)
    for field, used in columns.items():
        readings |= {name: of_roles({field: name}, options.column)[name] for name in used}
    record(sheet, readings, OTHER_ATTRIBUTE)
    cells = {n: without_missing(sheet.column(n), options.missing) for n in sheet.cells.columns}
    notes = list(sheet.notes)
    na_is_missing = "na" in map(str.lower, options.missing)
    for field in sorted(columns.keys() & {"country", "female", "male"}):
        name = columns[field][0]
        cells[name] = _restore_na(sheet, name, field, cells[name], {*known, *names}, na_is_missing, notes)
    fields = {
        field: _field(sheet, field, {name: cells[name] for name in used}, names, known, options, notes)
        for field, used in columns.items()
    }
    if AXES.keys() <= fields.keys():
        origin = ((fields["latitude"] == "0.0") & (fields["longitude"] == "0.0")).fill_null(False)
        _warn(
            sheet,
            origin,
            "zero_coordinates",
            "latitude and longitude are both 0, which often stands for unknown",
            notes,
        )
    del cells[accession]
    # The view `passports` reads the attributes named like its fields, so other columns get a suffix.
    for name in sorted(cells.keys() & FIELD_NAMES.keys()):
        column = cells.pop(name)
        if name not in columns.get(name, ()):
            cells[f"{name}_text"] = column
    entries = pl.DataFrame({"accession": names, "line": sheet.lines})
    values = _values(sheet, entries, accession, cells | fields)
    entries = entries.unique("accession", keep="first", maintain_order=True)
    if n_repeats := len(names) - len(entries):
        text = f"Merged {count(n_repeats, 'further row')} of the same accessions. Their values agree."
        notes.append(info("rows_repeated", text))
    roles = [f"accession = {accession}", *(f"{f} = {' or '.join(used)}" for f, used in columns.items())]
    filled = [name for name, column in cells.items() if column.count()]
    notes[:0] = [
        info("columns", f"Columns: {', '.join(roles)}."),
        info("attributes", f"Attributes: {listing([*fields, *filled], 12)}."),
    ]
    synonyms = listed_pairs(sheet, accession, options.synonyms, options.missing)
    return Passports(entries, values, synonyms, notes)


def _check_options(path: Path, options: TableOptions) -> None:
    instead = "If the table holds phenotypes, give --format phenotypes."
    if options.numeric or options.categorical:
        raise UsageError(f"{path} is read as passports, which have no traits.", fix=instead)
    for role in sorted(options.column.keys() - {"accession", *FIELD_NAMES}):
        fix = suggestion(role, ["accession", *FIELD_NAMES], "roles")
        raise UsageError(f"--column: passports have no role {role!r}.", fix=f"{fix} {instead}")


def _accessions(sheet: Sheet, column: str) -> pl.Series:
    names = sheet.column(column)
    fix = "Name the accession, or remove the row if it is a note or a total."
    sheet.refuse(names.is_null(), f"{column} is empty", fix)
    sheet.refuse(names.str.contains(SUMMARY_ROW), f"{column} is {{}}", fix, names)
    return names


def _field_columns(sheet: Sheet, accession: str, options: TableOptions) -> dict[str, list[str]]:
    """Return each field's columns. A coordinate may have several, in different notations."""
    chosen = {role: find_column(sheet, name) for role, name in options.column.items()}
    taken = {accession, *chosen.values(), *(find_column(sheet, name) for name in options.attribute)}
    columns = {}
    for field, usual in FIELD_NAMES.items():
        found = [n for k in usual for n in sheet.cells.columns if key(n) == k and n not in taken]
        if used := [chosen[field]] if field in chosen else found if field in AXES else found[:1]:
            columns[field] = used
    return columns


def _restore_na(
    sheet: Sheet, name: str, field: str, cells: pl.Series, names: set[str], is_code: bool, notes: list[Note]
) -> pl.Series:
    """Restore NA where it is Namibia among two-letter codes, or the name of an accession."""
    is_na = (sheet.column(name) == "NA").fill_null(False)
    is_value = (cells.str.len_chars() == 2).all() and cells.count() if field == "country" else "NA" in names
    if is_code or not is_value:
        return cells
    meaning = "Namibia" if field == "country" else "the accession"
    _warn(
        sheet,
        is_na,
        "na_is_a_value",
        f"{name} is NA, which is read as {meaning} unless you give --missing NA",
        notes,
    )
    return cells.set(is_na, "NA")


def _field(
    sheet: Sheet,
    field: str,
    columns: dict[str, pl.Series],
    names: pl.Series,
    known: Collection[str],
    options: TableOptions,
    notes: list[Note],
) -> pl.Series:
    """Return a field's values as text that SQL can cast."""
    name, cells = next(iter(columns.items()))
    if field in AXES:
        first, *others = (_coordinates(sheet, field, *column) for column in columns.items())
        for other in others:
            is_apart = ((first - other).abs() > MAX_COORDINATE_DIFFERENCE).fill_null(False)
            _warn(
                sheet,
                is_apart,
                "coordinates_disagree",
                f"{' and '.join(columns)} disagree, and {name} is used",
                notes,
            )
        return pl.select(pl.coalesce(first, *others)).to_series().cast(pl.String)
    if field == "altitude":
        return _altitudes(sheet, name, cells, options).cast(pl.String)
    if field == "type" and key(name) != "type":
        codes = cells.str.replace(r"^(\d+)[.,]0+$", "${1}")
        is_odd = (codes.str.contains(r"^\d+$") & ~codes.is_in(list(SAMPSTAT))).fill_null(False)
        _warn(
            sheet, is_odd, "unknown_status_code", f"{name} is not an MCPD code, and is kept unchanged", notes
        )
        return codes.replace(SAMPSTAT)
    if field in ("female", "male"):
        is_unknown = cells.str.to_lowercase().is_in(NO_PARENT) & ~cells.is_in([*known, *names])
        _warn(
            sheet,
            (cells == names).fill_null(False),
            "own_parent",
            f"the accession is its own {field} parent",
            notes,
        )
        return cells.set(is_unknown.fill_null(False), None)
    return cells


def _coordinates(sheet: Sheet, axis: str, name: str, cells: pl.Series) -> pl.Series:
    values = pl.Series([cell and degrees(cell, axis) for cell in cells], dtype=pl.Float64)
    limit, example = AXES[axis][0], "103020S" if axis == "latitude" else "0762510W"
    fix = f"Write decimal degrees from -{limit} to {limit}, or as {example}. {OTHER_FIXES}"
    _refuse(sheet, values.is_null() & cells.is_not_null(), name, f"not a valid {axis}", fix)
    return values


def _altitudes(sheet: Sheet, name: str, cells: pl.Series, options: TableOptions) -> pl.Series:
    texts = cells.str.replace(r"(?i)\s*m(asl)?$", "")
    rows = pl.DataFrame({"text": texts, "trait": name, "line": sheet.lines}).with_row_index().drop_nulls()
    values = pl.Series([None] * len(cells), dtype=pl.Float64)
    if len(rows):
        values = values.scatter(rows["index"], parse_numbers(sheet, rows, options.decimal))
    fix = f"Write metres, from {ALTITUDES[0]} to {ALTITUDES[1]}. {OTHER_FIXES}"
    _refuse(sheet, ~values.is_between(*ALTITUDES).fill_null(True), name, "not a valid altitude", fix)
    return values


def _refuse(sheet: Sheet, is_bad: pl.Series, name: str, what: str, fix: str) -> None:
    sheet.refuse(is_bad, f"{name} is {{}}, which is {what}", fix, sheet.column(name))


def _warn(sheet: Sheet, is_odd: pl.Series, code: str, problem: str, notes: list[Note]) -> None:
    if len(lines := sheet.lines.filter(is_odd)):
        notes.append(warning(code, f"In {count(len(lines), 'row')} (first on line {lines[0]}), {problem}."))


def _values(sheet: Sheet, entries: pl.DataFrame, column: str, cells: dict[str, pl.Series]) -> pl.DataFrame:
    """Return the filled cells, refusing rows of one accession that contradict each other."""
    empty = pl.Series([None] * len(entries), dtype=pl.String)
    rows = pl.concat(
        entries.with_columns(attribute=pl.lit(name), value=column_cells).drop_nulls("value")
        for name, column_cells in (cells or {"": empty}).items()
    ).unique(["accession", "attribute", "value"], keep="first", maintain_order=True)
    rows = rows.with_columns(
        pl.col("line", "value").first().over("accession", "attribute").name.prefix("old_")
    )
    if len(clashes := rows.filter(pl.col("line") != pl.col("old_line"))):
        row = clashes.sort("line", maintain_order=True).row(0, named=True)
        raise sheet.error(
            row["line"],
            f"{row['accession']!r} has {row['attribute']} {row['value']!r}, but {row['old_value']!r} on line "
            f"{row['old_line']}",
            f"Keep one of the rows. If they are different accessions, {column} does not tell them apart: "
            "name a column that does with --column accession=NAME.",
        )
    return rows.select("accession", "attribute", "value")
