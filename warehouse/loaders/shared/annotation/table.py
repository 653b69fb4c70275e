"""Opens a table about genes or markers, and gives its columns by their roles."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.errors import UsageError, listing, suggestion
from warehouse.loaders.shared.annotation.headers import Fields, roles_of
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.table.mapping import new_name, renamed_columns
from warehouse.loaders.shared.table.readings import of_roles, record
from warehouse.loaders.shared.table.roles import find_column
from warehouse.loaders.shared.table.sheet import Score, Sheet, read_sheet
from warehouse.loaders.shared.table.values import parse_numbers, without_missing
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions

TOTALS = "(grand )?totals?|sum|mean|average"
PLOT_OPTIONS = ("constant", "cumulative", "numeric", "ordinal", "categorical", "date_format", "synonyms")
POSITION_FIX = "Write a bare number, or leave the cell empty. For a code of missing values: --missing CODE"


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    roles: dict[str, str]
    options: AnnotationOptions

    def unread_note(self) -> list[Note]:
        others = [name for name in self.sheet.cells.columns if name not in self.roles.values()]
        text = f"These columns are not read: {listing(others, 12)}."
        return [info("columns_not_read", text)] if others else []

    def text(self, role: str) -> pl.Series:
        """Return a role's cells, null where missing and all null without a column."""
        if role not in self.roles:
            return pl.repeat(None, len(self.sheet.lines), dtype=pl.String, eager=True).alias(role)
        cells = without_missing(self.sheet.column(self.roles[role]), self.options.missing).alias(role)
        # pandas writes 2.0 in a column that has a gap.
        is_numbered = role in ("chrom", "linkage_group") and cells.str.contains(r"^\d+\.0$").all()
        return cells.str.strip_suffix(".0") if is_numbered else cells

    def filled(self, role: str) -> pl.Series:
        cells = self.sheet.column(self.roles[role]).alias(role)
        self.sheet.refuse(cells.is_null(), f"{self.roles[role]} is empty", "Fill it in, or remove the row.")
        return cells

    def number(self, role: str) -> pl.Series:
        if role not in self.roles:
            return self.text(role).cast(pl.Float64)
        return self.numbers([self.roles[role]], self.options.decimal)[0].alias(role)

    def position(self, role: str) -> pl.Series:
        """Return whole numbers. A comma separates thousands, as does a point in a file with semicolons."""
        if role not in self.roles:
            return self.text(role).cast(pl.Int64)
        cells = self.text(role)
        is_grouped = cells.str.contains(r"^[1-9]\d{0,2}([.,'\s]\d{3})+$").fill_null(False)
        has_fractions = cells.filter(~is_grouped).str.contains(r"^\d+[.,]\d*[1-9]\d*$").any()
        is_point_alone = self.sheet.separator != ";" and not cells.str.contains(r"\..*\.").any()
        marks = r"[,'\s]" if is_point_alone or has_fractions else r"[.,'\s]"
        plain = cells.str.replace_all(marks, "").zip_with(is_grouped, cells)
        numbers = plain.str.replace(",", ".").cast(pl.Float64, strict=False)
        is_whole = (numbers.is_between(0, 2**53) & (numbers == numbers.floor())).fill_null(False)
        problem = f"{self.roles[role]} is {{}}, which is not a whole number of 0 or more"
        self.sheet.refuse(cells.is_not_null() & ~is_whole, problem, POSITION_FIX, cells)
        return numbers.cast(pl.Int64)

    def numbers(self, names: list[str], decimal: str | None) -> list[pl.Series]:
        """Read several columns together, because they share one decimal mark."""
        n_rows = len(self.sheet.lines)
        cells = pl.concat([self.sheet.column(name) for name in names], rechunk=True)
        rows = pl.DataFrame({"text": without_missing(cells, self.options.missing)}).with_row_index()
        rows = rows.drop_nulls().with_columns(
            trait=pl.lit(pl.Series(names, dtype=pl.Categorical)).gather(pl.col("index") // n_rows),
            line=pl.lit(self.sheet.lines).gather(pl.col("index") % n_rows),
        )
        values = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
        values.scatter(rows["index"], parse_numbers(self.sheet, rows, decimal))
        return [values.slice(index * n_rows, n_rows) for index in range(len(names))]


def open_table(
    path: Path,
    options: AnnotationOptions,
    usual: Fields,
    is_enough: Callable[[Fields], bool],
    needs: str,
    read: Callable[[Score, str], Sheet] | None = None,
) -> Table:
    """Open a table. `needs` describes the columns that `is_enough` requires; `read` replaces `read_sheet`."""
    for name in PLOT_OPTIONS:
        if getattr(options, name):
            fix = "If the file holds plots, give --format phenotypes."
            raise UsageError(f"{path}: --{name.replace('_', '-')} applies to tables of plots.", fix=fix)
    for role in options.column.keys() - usual.keys():
        fix = f"{suggestion(role, usual, 'roles')} If the file holds plots, give --format phenotypes."
        raise UsageError(f"--column: there is no role {role!r} in {path}.", fix=fix)

    def roles(names: list[str], chosen: dict[str, str]) -> dict[str, str]:
        free = [name for name in names if name not in (*chosen.values(), *options.attribute)]
        return roles_of(free, {role: keys for role, keys in usual.items() if role not in chosen}) | chosen

    def score(cells: list[str]) -> int:
        names = {key(name): name for name in (new_name(cell, options.rename) for cell in cells)}
        chosen = {role: names.get(key(name)) for role, name in options.column.items()}
        found = roles(list(names.values()), {role: name for role, name in chosen.items() if name})
        return len(found) if is_enough(found) else 0

    fix = f"{needs} Name one with --column ROLE=NAME; the roles are {listing(usual, 20)}."
    sheet = read(score, fix) if read else read_sheet(path, score, fix, options.sheet)
    sheet = renamed_columns(sheet, options.rename)
    chosen = {role: find_column(sheet, name) for role, name in options.column.items()}
    table = Table(sheet, roles(sheet.cells.columns, chosen), options)
    record(sheet, of_roles(table.roles, chosen), ("other", "see the summary"))
    for names in map(table.text, ("gene", "variant")):
        is_total = names.str.contains(f"(?i)^({TOTALS}):?$")
        table.sheet.refuse(is_total, "the row {} sums up the others", "Remove it.", names)
    return table


def bare_name(name: pl.Expr) -> pl.Expr:
    """Remove the prefix that Ensembl and NCBI add to an ID, and the version that Phytozome appends."""
    return name.str.replace(r"^(gene|transcript|rna)[:-]", "").str.replace(r"\.(v\d+(\.\d+)*|TAIR10)$", "")
