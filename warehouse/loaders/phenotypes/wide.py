"""Reads the columns of plain numbers in a very wide table, such as one of spectra, a column at a time.

Stacking all cells as text would take about 300 bytes for each. Here the observations of the columns share
the memory of their plots, so a cell costs only its number and its trait.
"""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from warehouse.loaders.phenotypes.headings import may_be_covariate
from warehouse.loaders.phenotypes.measurements import Known
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.table.content import COMPACT_DATE, MAX_LEVELS
from warehouse.loaders.shared.table.design import TRIAL
from warehouse.loaders.shared.table.roles import ONTOLOGY_TRAIT, is_breedbase, match_names
from warehouse.loaders.shared.table.sheet import Sheet
from warehouse.loaders.shared.table.traits import CODE_NAME, is_label
from warehouse.loaders.shared.table.values import without_missing
from warehouse.schema.table_options import TableOptions

MIN_CELLS = 500_000  # smaller tables are quicker to read all at once
MIN_COLUMNS = 100
ROWS_TESTED = 1_000
FIRST_DATE = 19_000_101  # as a number


def plain_numbers(
    sheet: Sheet, names: list[str], options: TableOptions, known: Known
) -> dict[str, pl.Series]:
    """Return the values of the columns whose cells are all missing, or numbers with a decimal point."""
    is_wide = len(names) >= MIN_COLUMNS and len(names) * len(sheet.lines) >= MIN_CELLS
    # With semicolons, a point may separate thousands.
    has_points = options.decimal == "." or not (options.decimal or sheet.separator == ";")
    if not (is_wide and has_points) or is_breedbase(sheet.cells.columns):
        return {}
    declared = match_names([*options.categorical, *options.ordinal], names)
    stored = {name.casefold() for name in (*known.categorical, *known.ordinal)}
    times = Counter(name.casefold() for name in names)
    numbers = {}
    for name in names:
        cells = sheet.column(name)
        is_special = name in declared or name.casefold() in stored or ONTOLOGY_TRAIT.fullmatch(name)
        values = None if is_special or times[name.casefold()] > 1 else _values(cells, options.missing)
        if values is not None:
            numbers[name] = values
        elif not options.decimal and cells.str.contains(r"^[^A-Za-z]*\d,\d").any():
            return {}  # the decimal mark must be decided from all the cells
    return numbers


def _values(cells: pl.Series, codes: tuple[str, ...]) -> pl.Series | None:
    values = cells.cast(pl.Float64, strict=False)
    if codes or values.is_finite().sum() < cells.count():
        cells = without_missing(cells, codes)
        values = cells.cast(pl.Float64, strict=False)
    if not 0 < values.is_finite().sum() == cells.count():
        return None
    may_be_dates = (values >= FIRST_DATE).any() and cells.str.contains(COMPACT_DATE).any()
    return None if may_be_dates else values


def continuous_columns(numbers: Mapping[str, pl.Series], design: pl.DataFrame) -> list[str]:
    """Return the columns that have fractions and too many values to be labels, factors or facts of trials."""
    min_distinct, names = max(MAX_LEVELS, design.select(TRIAL).n_unique()), list(numbers)
    found = []
    for name, values in numbers.items():
        top = set(values.head(ROWS_TESTED).to_list()) - {None}
        is_named = is_label(name, names) or CODE_NAME.fullmatch(key(name)) or may_be_covariate(name)
        if len(top) > min_distinct and not is_named and not all(map(float.is_integer, top)):
            found.append(name)
    return found


def count_repeats(numbers: Mapping[str, pl.Series], design: pl.DataFrame) -> int:
    """Count the values of a plot or plant that already has one of that trait."""
    subjects = design.select("plot_id", "unit").hash_rows()
    if subjects.n_unique() == len(subjects):
        return 0
    return sum(
        values.count() - subjects.filter(values.is_not_null()).n_unique() for values in numbers.values()
    )


def with_numbers(
    traits: pl.DataFrame,
    observations: pl.DataFrame,
    numbers: Mapping[str, pl.Series],
    named: Mapping[str, tuple[str, str | None]],
    design: pl.DataFrame,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Add the traits and observations of `numbers`. `named` has each header's trait and ontology id."""
    all_rows = design.select("plot_id", "level", "unit", "date", "line", category=pl.lit(None, pl.String))
    all_rows = pl.DataFrame([column.cast(observations.schema[column.name]) for column in all_rows]).rechunk()
    parts, rows, kept = [observations], all_rows, None
    for header in sorted(numbers, key=lambda header: named[header][0]):
        values = numbers[header]
        # A plot usually lacks a whole spectrum, so successive columns can share their remaining rows.
        if kept is None or not kept.equals(values.is_not_null()):
            kept = values.is_not_null()
            rows = all_rows.filter(kept)
        trait = pl.Series("trait", [named[header][0]]).new_from_index(0, len(rows))
        columns = {column.name: column for column in rows} | {"trait": trait, "value": values.drop_nulls()}
        parts.append(pl.DataFrame({name: columns[name] for name in observations.columns}))
    added = [(named[header][0], "numeric", None, named[header][1]) for header in numbers]
    order = {name: place for place, (name, _) in enumerate(named.values())}
    traits = pl.concat([traits, pl.DataFrame(added, traits.schema, orient="row")])
    return traits.sort(pl.col("trait").replace_strict(order, default=-1)), pl.concat(parts, rechunk=False)
