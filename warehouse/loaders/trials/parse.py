"""Reads the attributes of trials, from a table with a row per trial or from columns beside the plots."""

from pathlib import Path

import polars as pl

from warehouse.errors import InputError
from warehouse.loaders.shared.headers import find_fields
from warehouse.loaders.shared.table.design import TRIAL, refuse_totals, trial_columns
from warehouse.loaders.shared.table.mapping import read_fields
from warehouse.loaders.shared.table.readings import OTHER_ATTRIBUTE
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.values import parse_dates, without_missing
from warehouse.loaders.trials.detect import TRIAL_FIELDS
from warehouse.notes import Note, warning
from warehouse.schema.table_options import TableOptions

TYPED = ("design", "planting_date", "harvest_date")
FACTS = {
    **dict.fromkeys(["trial_name", "location"], pl.String),
    "year": pl.Int64,
    **dict.fromkeys(["season", "attribute", "value"], pl.String),
}


def read_trials(path: Path, options: TableOptions) -> tuple[pl.DataFrame, list[Note]]:
    """Return a row per trial and attribute, and notes."""

    sheet = read_fields(path, TRIAL_FIELDS, "trial", options, OTHER_ATTRIBUTE)
    fields = find_fields(sheet.cells.columns, TRIAL_FIELDS)
    trials = pl.DataFrame(trial_columns(sheet, fields, {"trial_name": [], "location": []}))
    sheet.refuse(trials["trial_name"].is_null(), f"{fields['trial']} is empty", "Name the trial.")
    refuse_totals(sheet, trials["trial_name"], "trial")
    is_repeated = ~trials.select(pl.struct(TRIAL).is_first_distinct()).to_series()
    fix = "Remove one. For plots, give --column accession=NAME --format phenotypes."
    sheet.refuse(is_repeated, "trial {} has a row already", fix, trials["trial_name"])
    columns = {field: _typed(sheet, field, fields[field], options) for field in TYPED if field in fields}
    for name in sheet.cells.columns:
        if name not in fields.values() and name not in TYPED:
            columns[name] = without_missing(sheet.column(name), options.missing)
    return _facts(trials, columns), list(sheet.notes)


def facts_beside_plots(
    sheet: Sheet, design: pl.DataFrame, attributes: list[str], options: TableOptions, notes: list[Note]
) -> pl.DataFrame:
    """Return each trial's design, and its earliest dates of planting and harvest."""
    columns = {}
    for field, name in find_fields(attributes, {field: TRIAL_FIELDS[field] for field in TYPED}).items():
        try:
            columns[field] = _typed(sheet, field, name, options)
        except InputError as error:
            notes.append(
                warning("date_kept_as_text", f"{name} is kept as text only. {error.message} {error.fix}")
            )
    return _facts(design.select(TRIAL), columns).drop_nulls("trial_name")


def _typed(sheet: Sheet, field: str, name: str, options: TableOptions) -> pl.Series:
    cells = without_missing(sheet.column(name), options.missing)
    if field == "design":
        return cells
    return parse_dates(sheet, cells, sheet.lines, options.date_format).cast(pl.Date).cast(pl.String)


def _facts(trials: pl.DataFrame, columns: dict[str, pl.Series]) -> pl.DataFrame:
    frames = [trials.with_columns(attribute=pl.lit(name), value=cells) for name, cells in columns.items()]
    facts = pl.concat([pl.DataFrame(schema=FACTS), *frames]).drop_nulls("value")
    return facts.group_by(*TRIAL, "attribute", maintain_order=True).agg(pl.min("value"))
