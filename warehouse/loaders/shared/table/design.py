"""Determines which trial, plot and plant each row of a table describes."""

import functools
import hashlib
from collections.abc import Iterable, Mapping

import polars as pl

from warehouse.errors import InputError, count
from warehouse.loaders.shared.headers import WORDS
from warehouse.loaders.shared.table.content import groups_of
from warehouse.loaders.shared.table.roles import is_breedbase, is_field_book, is_treatment, key
from warehouse.loaders.shared.table.sheet import Sheet, where
from warehouse.loaders.shared.table.values import parse_dates, without_missing
from warehouse.notes import Note, warning
from warehouse.text.quoting import quoted

TRIAL = ["trial_name", "location", "year", "season"]
POSITION = ["rep", "block", "row", "col"]
PLACE = [*TRIAL, *POSITION, "accession"]
MEASUREMENT = ["trait", "unit", "date"]
PLOT_COLUMNS = [*TRIAL, *POSITION, "plot", "accession", "is_check"]
SUMMARY_ROW = (  # such as "Trial mean", "Média geral" and "LSD (0.05)"
    rf"(?i)^((grand|overall|general|trial|test|site|location) )?({'|'.join(WORDS['summaries'])}|c\.v)s?\b"
    r"( geral| general| g[ée]n[ée]rale)?\W*((p\W*)?0?[.,]\d\d?\W*|(5|10) ?%\W*)?$"
)
ROUNDED_ID = r"^\d(\.\d+)?E\+\d\d+$"
PART_OF_PLOT = r"_(subplot|plant)_\d+.*$"


class RepeatedPlotError(InputError):
    """Several rows have the same plot id or position."""


def role_cells(sheet: Sheet, roles: Mapping[str, str], role: str) -> pl.Series:
    if role not in roles:
        return pl.repeat(None, len(sheet.lines), dtype=pl.String, eager=True).alias(role)
    cells = sheet.column(roles[role]).alias(role)
    return cells if role in ("accession", "plot") else without_missing(cells)


def trial_columns(
    sheet: Sheet, roles: Mapping[str, str], known: Mapping[str, Iterable[str]]
) -> dict[str, pl.Series]:
    column = functools.partial(role_cells, sheet, roles)
    year = _plain_labels(column("year").str.replace(r"^([12])[.,\s]([09]\d\d)$", "${1}${2}"))
    is_number = year.str.contains(r"^\d{1,4}$")
    return {
        "trial_name": one_spelling(column("trial"), known["trial_name"]),
        "location": one_spelling(column("location"), known["location"]),
        "year": year.str.extract(r"^([0-9]{4}|[0-9]{1,3}$)").cast(pl.Int64),
        "season": one_spelling(_joined([year.set(is_number.fill_null(False), None), column("season")])),
    }


def read_design(
    sheet: Sheet,
    roles: Mapping[str, str],
    date_format: str | None,
    known: Mapping[str, Iterable[str]],
    default_trial: str,
    is_one_of_several: bool,
) -> pl.DataFrame:
    """Return each row's design.

    The design has the columns of a plot, `plot_id`, `level`, `unit`, `date`, `line` and `is_repeat`.
    `known` has the stored spellings of trial names and locations, which replace other letter cases. The trial
    is called `default_trial` if nothing names it, or if this is one of several sheets with no trial column.
    """
    column = functools.partial(role_cells, sheet, roles)
    plot, unit = _plot_ids(column("plot")), _plain_labels(column("plant"))
    if key(roles.get("plot", "")) == "plantname":
        unit = unit.fill_null(plot.str.extract(r"_plant_(\d+)$"))
        plot = plot.str.replace(PART_OF_PLOT, "")
    rows = pl.DataFrame(
        {
            **trial_columns(sheet, roles, known),
            "rep": one_spelling(_plain_labels(column("rep"))),
            "block": one_spelling(_plain_labels(column("block"))),
            "row": _whole_numbers(sheet, column("row"), roles),
            "col": _whole_numbers(sheet, column("col"), roles),
            "plot": plot,
            "accession": column("accession"),
            "is_check": _check_marks(column("check")),
            "unit": unit,
            "date": parse_dates(sheet, column("date"), sheet.lines, date_format),
            "moment": _moments(sheet, column("date")),
            "trait": column("trait").str.replace_all(r"\s+", " ").str.to_lowercase(),
            "line": sheet.lines,
        }
    ).with_columns(level=pl.when(pl.col("unit").is_null()).then(pl.lit("plot")).otherwise(pl.lit("plant")))
    _check_names(sheet, rows, roles)
    has_design = bool(roles.keys() - {"accession", "trait", "value", "check"})
    is_per_accession = not (has_design or is_one_of_several)
    if is_per_accession and not rows.select("accession", "trait").is_duplicated().any():
        rows = rows.with_columns(level=pl.lit("accession"))
        return rows.with_columns(plot_id=_hash_rows(rows.select("accession")), is_repeat=False)

    is_instance = key(roles.get("location", "")) in WORDS["instance"]  # a number, which names no trial
    if "trial" not in roles and not (is_one_of_several or is_instance):
        # The view `trials` adds the year to a name that is used in several years.
        rows = rows.with_columns(trial_name=pl.coalesce("location", pl.col("year").cast(pl.String), "season"))
    rows = rows.with_columns(pl.col("trial_name").fill_null(pl.lit(default_trial)))
    is_global = "plot" in roles and key(roles["plot"]) == "observationunitdbid"
    if is_breedbase(sheet.cells.columns):
        rows = _breedbase_units(sheet, rows)
        if "trait" not in roles:  # a download can have a line for each repeated measure
            rows = rows.with_columns(moment=pl.col("line").cast(pl.String))
    return _identify_plots(sheet, rows, is_global)


def one_spelling(labels: pl.Series, known: Iterable[str] = ()) -> pl.Series:
    """Give one spelling to labels that differ only in case: the stored one, or else the most frequent."""
    counted = labels.drop_nulls().alias("label").value_counts().rows()
    preferred = [label for label, _ in sorted(counted, key=lambda item: (-item[1], item[0]))]
    spelling = {label.casefold(): label for label in reversed([*known, *preferred])}
    unified = [spelling[label.casefold()] for label in preferred]
    return labels if unified == preferred else labels.replace(preferred, unified)


def _check_marks(cells: pl.Series) -> pl.Series:
    """An empty mark is false, unless the whole column is empty."""
    marks = _plain_labels(cells).str.to_lowercase().str.replace_many(["é", "í", " "], ["e", "i", ""])
    marks = marks.is_in(WORDS["checks"])
    return marks.fill_null(False) if marks.null_count() < len(marks) else marks


def _moments(sheet: Sheet, dates: pl.Series) -> pl.Series:
    """Return what distinguishes a plot's measurements on one day: the time, and Field Book's `number`."""
    names = sheet.cells.columns
    numbers = [sheet.column(name) for name in names if key(name) == "number" and is_field_book(names)]
    return _joined([dates.str.extract(r"(\d{1,2}:\d\d.*)$"), *numbers[-1:]])


def _joined(parts: list[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)).to_series()


def _plain_labels(labels: pl.Series) -> pl.Series:
    """Write 01 and 1.0 as 1."""
    return labels.str.replace(r"^0*(\d+)([.,]0+)?$", "${1}")


def _plot_ids(cells: pl.Series) -> pl.Series:
    """Remove the .0 that pandas adds to a whole column of numeric ids if one is missing."""
    return cells.str.replace(r"[.,]0+$", "") if cells.str.contains(r"^\d+[.,]0+$").all() else cells


def _whole_numbers(sheet: Sheet, cells: pl.Series, roles: Mapping[str, str]) -> pl.Series:
    numbers = cells.str.extract(r"(?i)^(?:r|c|row|col)?[ _]?(-?[0-9]{1,9})(?:[.,]0+)?$").cast(pl.Int64)
    name = roles.get(cells.name)
    fix = f"Correct the cell, or keep the column as text with --attribute {quoted(name or '')}."
    is_bad = numbers.is_null() & cells.is_not_null()
    sheet.refuse(is_bad, f"{name} is {{}}, which is not a whole number", fix, cells)
    return numbers


def refuse_totals(sheet: Sheet, names: pl.Series, noun: str) -> None:
    problem = f"the {noun} is {{}}, which looks like a summary of other rows"
    sheet.refuse(names.str.contains(SUMMARY_ROW), problem, "Remove the row.", names)


def _check_names(sheet: Sheet, rows: pl.DataFrame, roles: Mapping[str, str]) -> None:
    """Refuse incomplete descriptions of a trial, ids that a workbook has rounded, and rows of totals."""
    described = {"trial": ["trial_name"], "location": ["location"], "year": ["year", "season"]}
    for role, columns in described.items():
        is_blank = pl.all_horizontal(pl.col(columns).is_null())
        # A trial may lack a year or location, but not in only some rows. Such gaps come from merged cells.
        named = ["trial_name"] if "trial" in roles else [pl.lit(0)]
        is_gap = is_blank if role == "trial" else is_blank & ~is_blank.all().over(named)
        if role in roles and len(gaps := rows.filter(is_gap)):
            fix = "Fill in the cell; merged cells must be filled down. Remove notes and totals."
            raise sheet.error(gaps["line"][0], f"{roles[role]} is empty", fix)
    for role in ("accession", "plot") if sheet.name is not None else ():
        problem = f"{roles.get(role)} is the number {{}}, of which a workbook keeps only 15 digits"
        fix = "Format the column as text, and enter the ids again."
        sheet.refuse(rows[role].str.contains(ROUNDED_ID), problem, fix, rows[role])
    refuse_totals(sheet, rows["accession"], "accession")


def _breedbase_units(sheet: Sheet, rows: pl.DataFrame) -> pl.DataFrame:
    """Assign each plant and subplot to its plot. Their names start with the name of the plot."""
    columns = {key(name): sheet.column(name) for name in sheet.cells.columns}
    if "observationunitname" not in columns:
        return rows
    name, is_part = pl.col("name"), pl.col("level") != "plot"
    level = name.str.extract(r"_(subplot|plant)_\d+$").fill_null(pl.col("level"))
    if "observationlevel" in columns:
        level = pl.lit(columns["observationlevel"]).str.to_lowercase().fill_null(level)
    rows = rows.with_columns(name=columns["observationunitname"]).with_columns(level=level)
    rows = rows.with_columns(
        parent=pl.when(is_part).then(name.str.replace(PART_OF_PLOT, "")).otherwise(name),
        unit=pl.when(is_part).then(name.str.extract(r"_((subplot|plant)_\d+.*)$").fill_null(name)),
    )
    if len(lost := rows.filter(is_part & (pl.col("parent") == name))):
        problem = f"the name of {lost['level'][0]} {lost['name'][0]!r} does not show its plot"
        raise sheet.error(lost["line"][0], problem, "Download the data at the level of plots.")
    # A plant takes the design of its plot's row, where the file has one.
    described = [*POSITION, "plot", "is_check"]
    plots = rows.filter(~is_part).unique([*TRIAL, "parent"]).select(*TRIAL, "parent", *described, found=True)
    rows = rows.join(plots, [*TRIAL, "parent"], "left", suffix="_of", nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(
        plot=pl.when(is_part | pl.col("plot").is_null()).then("parent").otherwise("plot")
    ).with_columns(
        pl.when(is_part & pl.col("found")).then(pl.coalesce(f"{c}_of", c)).otherwise(c).alias(c)
        for c in described
    )
    return _split_treated_subplots(sheet, rows)


def _split_treated_subplots(sheet: Sheet, rows: pl.DataFrame) -> pl.DataFrame:
    """Make each subplot a plot in trials whose subplots differ in treatment, to avoid averaging them."""
    treatments = [sheet.column(n) for n in sheet.cells.columns if is_treatment(n) or key(n) == "treatment"]
    if not treatments or not (rows["level"] == "subplot").any():
        return rows
    subplot, is_subplot = pl.col("name").str.extract(r"^(.*_subplot_\d+)"), pl.col("level") == "subplot"
    n_treatments = pl.col("treatment").filter(is_subplot).n_unique().over(*TRIAL, "parent")
    rows = rows.with_columns(treatment=_joined(treatments)).with_columns(n_treatments=n_treatments)
    is_split = (pl.max("n_treatments").over(TRIAL) > 1) & subplot.is_not_null()
    return rows.with_columns(
        plot=pl.when(is_split).then(subplot).otherwise("plot"),
        level=pl.when(is_split & is_subplot).then(pl.lit("plot")).otherwise("level"),
        unit=pl.when(is_split).then(pl.col("name").str.extract(r"_(plant_\d+)$")).otherwise("unit"),
    )


def _identify_plots(sheet: Sheet, rows: pl.DataFrame, is_global: bool) -> pl.DataFrame:
    """Add `plot_id`: from the plot's id where it has one, else from its place and accession."""
    has_id = pl.col("plot").is_not_null()
    rows = rows.with_columns(scope=pl.lit(None, pl.String))
    if not is_global:
        rows = _scoped(_scoped(rows, ["rep"]), ["rep", "block"])
    rows = rows.with_columns(repeat=pl.int_range(pl.len()).over(*PLACE, "plot", *MEASUREMENT))
    # Without an id, an accession that recurs in one block is on another plot, unless row and column agree.
    is_located = has_id | (pl.col("row").is_not_null() & pl.col("col").is_not_null())
    parts = rows.select(
        *(pl.when(~has_id | (not is_global)).then(name).alias(name) for name in TRIAL),
        "scope",
        "plot",
        *(pl.when(~has_id).then(name).alias(name) for name in [*POSITION, "accession"]),
        pl.when(~is_located).then("repeat").alias("repeat"),
    )
    rows = rows.with_columns(plot_id=_hash_rows(parts))
    _refuse_repeated_plots(sheet, rows)
    return rows.with_columns(is_repeat=(pl.col("repeat") > 0) & ~is_located)


def repeat_warnings(design: pl.DataFrame, treatments: list[pl.Series]) -> list[Note]:
    """Warn of accessions with several plots in a block, unless ids, positions or treatments differ."""
    if not design["is_repeat"].any():
        return []
    is_first = groups_of(len(design), [*design.select(*PLACE, *MEASUREMENT), *treatments]).is_first_distinct()
    is_placed = pl.col("rep").is_not_null() | pl.col("block").is_not_null()
    if (repeats := design.filter("is_repeat", is_placed, ~is_first)).is_empty():
        return []
    text = (
        f"In {count(len(repeats), 'row')}, an accession is repeated within its replicate and block "
        f"(first on line {repeats['line'][0]}). Each row is treated as a separate plot."
    )
    return [warning("accession_repeated", text)]


def _scoped(rows: pl.DataFrame, within: list[str]) -> pl.DataFrame:
    """Make plot ids local to the replicate or block, in trials where their numbering restarts."""
    scope = pl.concat_str(within, separator="\t", ignore_nulls=True)
    rows = rows.with_columns(recurs=scope.n_unique().over(*TRIAL, "scope", "plot") > 1)
    ids = pl.col("plot").drop_nulls().n_unique()
    recurring = pl.col("plot").filter("recurs").drop_nulls().n_unique()
    restarts = ((2 * recurring > ids) & (ids > 1)).over(TRIAL)
    return rows.with_columns(scope=pl.when(restarts).then(scope).otherwise("scope"))


def _refuse_repeated_plots(sheet: Sheet, rows: pl.DataFrame) -> None:
    """Refuse a plot that is in two places, holds two accessions, or has one measurement twice."""
    first = pl.col("line").first().over("plot_id")
    same = pl.col("line").first().over("plot_id", *MEASUREMENT, "moment")
    differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(c).first().over("plot_id")) for c in PLACE)
    clashes = rows.with_columns(earlier=pl.when(differs).then(first).otherwise(same))
    if len(clashes := clashes.filter(pl.col("earlier") != pl.col("line"))):
        row = clashes.row(0, named=True)
        plot = repr(row["plot"]) if row["plot"] else f"at row {row['row']}, column {row['col']}"
        place = where(sheet.path, sheet.name, row["line"])
        raise RepeatedPlotError(
            f"{place}: plot {plot} of trial {row['trial_name']!r} is also on line {row['earlier']}.",
            fix="If these are different trials, plants or dates, name the column that says so with --column "
            "trial=NAME, plant=NAME or date=NAME. Otherwise correct the plot's id or position. Remove a row "
            "only if it is a copy.",
        )


def _hash_rows(parts: pl.DataFrame) -> pl.Series:
    """Hash each row to a number that is the same in every file and release. This is part of the format."""
    keys = parts.select(pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\x1f")).to_series()
    distinct = keys.unique().to_list()
    ids = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1 for text in distinct]
    return keys.replace_strict(distinct, ids, return_dtype=pl.Int64)
