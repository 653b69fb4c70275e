"""Finds the plots and checks that --trial, --year, --location, --where and --check choose."""

import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass

import duckdb
import polars as pl

from warehouse.errors import DataError, UsageError, listing, suggestion
from warehouse.notes import Note, scope
from warehouse.queries import FOLDER as QUERIES
from warehouse.schema.plot_choice import CHECKS_NAMED, LIMITED, PlotChoice
from warehouse.store.catalog import Connection, identifier, literal
from warehouse.store.expressions import parse_expression
from warehouse.store.inputs import frame
from warehouse.text.spelling import composed, match_name, name_suggestion

PLOTS = (
    "select plots.* exclude (load_id), trials.trial_name, trials.design, trials.planting_date, "
    "trials.harvest_date from plots inner join trials using (trial)"
)
# For each kind of column that --where may name: the view, the column of its names, and its key and value.
VARIABLES = (
    ("plot_values", "trait", "plot_id", "value"),
    ("observations", "trait", "plot_id", "category"),
    ("plot_attributes", "attribute", "plot_id", "value"),
    ("trial_attributes", "attribute", "trial", "value"),
    ("passport_attributes", "attribute", "accession", "value"),
)
VARIABLE_NAMES = (
    "select trait, if(type = 'categorical', 1, 0) from traits union all select attribute, 2 from attributes "
    "union all select distinct attribute, 3 from trial_attributes "
    "union all select attribute, 4 from passport_columns order by 2 desc"
)


@dataclass(frozen=True)
class ChosenPlots:
    plot_ids: pl.Series | None  # None if every plot is used
    checks: tuple[str, ...]
    load_ids: frozenset[int]  # of the traits and attributes in --where
    notes: tuple[Note, ...]

    def limit(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of the chosen plots. A variable that no trial has describes accessions, and stays."""
        if self.plot_ids is None or not rows["trial"].count():
            return rows
        return rows.filter(pl.col("plot_id").is_in(self.plot_ids.implode()))

    def mark_checks(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not self.checks or "is_check" not in rows.columns:
            return rows
        return rows.with_columns(is_check=pl.col("accession").is_in(self.checks))


def choose_plots(connection: Connection, choice: PlotChoice) -> ChosenPlots:
    """Raise an error if a value matches no plot, or if the values together leave none."""
    plots = frame(connection, PLOTS)
    if plots.is_empty():
        raise DataError("No trial has been loaded, so there are no plots to choose from.")
    checks = _main_names(connection, choice.check, plots["accession"].unique().sort().to_list())
    notes = (
        [scope(CHECKS_NAMED, f"The checks are those in --check: {listing(checks, 10)}.")] if checks else []
    )
    if not choice.limits_plots:
        return ChosenPlots(None, checks, frozenset(), tuple(notes))
    conditions = [
        pl.any_horizontal(_matches(plots, columns, value) for value in values)
        for columns, values in (
            (("trial", "trial_name"), choice.trial),
            (("year", "season"), choice.year),
            (("location",), choice.location),
        )
        if values
    ]
    load_ids: frozenset[int] = frozenset()
    if choice.where:
        marked = ChosenPlots(None, checks, load_ids, ()).mark_checks(plots)
        meeting, load_ids = _meeting(connection, marked, choice.where)
        conditions.append(pl.col("plot_id").is_in(meeting.implode()))
    if (chosen := plots.filter(conditions)).is_empty():
        fix = 'To see what is loaded: warehouse sql "from trials"'
        raise DataError(f"No plot matches {choice.flags}.", fix=fix)
    notes.insert(0, scope(LIMITED, f"Limited to the plots that match {choice.flags}."))
    return ChosenPlots(chosen["plot_id"], checks, load_ids, tuple(notes))


def _matches(plots: pl.DataFrame, columns: tuple[str, ...], value: str) -> pl.Expr:
    """Match a name in the first column that has it, or else a pattern in any of the columns."""
    known = {
        column: plots[column].drop_nulls().unique().sort().cast(pl.String).to_list() for column in columns
    }
    value = value.strip()
    for column, names in known.items():
        if (name := match_name(value, names)) is not None:
            return pl.col(column).cast(pl.String) == name
    pattern = composed(value).casefold()
    found = {
        column: [name for name in names if fnmatch.fnmatchcase(composed(name).casefold(), pattern)]
        for column, names in known.items()
    }
    if not any(found.values()):
        noun, names = columns[0], [name for names in known.values() for name in names]
        is_part = any(pattern in name.casefold() for name in names) and noun != "year"
        fix = suggestion(value, names, f"{noun}s")
        fix += f" For all that contain it: --{noun} '*{value}*'" if is_part else ""
        if noun == "year" and names:
            fix = f"The years are: {listing(dict.fromkeys(names), 50)}. Repeat the flag for several."
        raise DataError(f"No {noun} matches {value!r}.", fix=fix)
    return pl.any_horizontal(pl.col(column).cast(pl.String).is_in(names) for column, names in found.items())


def _main_names(connection: Connection, names: Iterable[str], grown: list[str]) -> tuple[str, ...]:
    main = dict(connection.execute("select synonym, accession from synonyms").fetchall()) if names else {}
    found = set()
    for name in names:
        if (match := match_name(main.get(composed(name), name), grown)) is None:
            raise DataError(f"No trial has the check {name!r}.", fix=name_suggestion(name, grown))
        found.add(match)
    return tuple(sorted(found))


def _meeting(connection: Connection, plots: pl.DataFrame, where: str) -> tuple[pl.Series, frozenset[int]]:
    """Return the plots for which a condition is true, and the loads of the variables that it names."""
    try:
        condition = parse_expression(where, [path.stem for path in sorted(QUERIES.glob("*.sql"))])
    except UsageError as error:
        raise UsageError(f"--where {error.message}", fix=error.fix) from None
    kinds, load_ids = dict(connection.execute(VARIABLE_NAMES).fetchall()), set()
    for typed in condition.columns:
        if typed.lower() not in map(str.lower, plots.columns) and (name := match_name(typed, list(kinds))):
            rows, loads = _variable(connection, name, *VARIABLES[kinds[name]])
            plots = plots.join(rows.rename({"value": typed}), rows.columns[0], "left")
            load_ids |= loads
    query = f"select plot_id, ({condition.sql}) as is_chosen from chosen_from"
    try:
        answers = pl.DataFrame(connection.from_arrow(plots.to_arrow()).query("chosen_from", query))
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
        columns = [*plots.columns, *kinds]
        unknown = [name for name in condition.columns if not match_name(name, columns)]
        fix = f"{suggestion(unknown[0], columns, 'columns')} Put text in single quotes." if unknown else ""
        raise DataError(f"--where fails: {str(error).splitlines()[0]}", fix=fix) from None
    finally:
        connection.unregister("chosen_from")
    if answers.schema.dtypes()[1:] != [pl.Boolean]:
        raise UsageError("--where must be true or false for each plot.", fix='Compare: "year >= 2020"')
    return answers.filter("is_chosen")["plot_id"], frozenset(load_ids)


def _variable(
    connection: Connection, name: str, view: str, names: str, key: str, value: str
) -> tuple[pl.DataFrame, set[int]]:
    """Return a trait or attribute as `value` by its key, and its loads. Text of only numbers is numeric."""
    rows = frame(connection, f"from {view} where {identifier(names)} = {literal(name)}")
    loads = rows.select(pl.selectors.starts_with("load_id"))
    load_ids = {number for column in loads for number in column.explode().drop_nulls().unique()}
    if key == "plot_id" and not rows["trial"].count():
        key = "accession"
    rows = rows.select(key, value=value).unique().filter(pl.col(key).is_unique())
    numbers = rows["value"].cast(pl.Float64, strict=False)
    return rows.with_columns(numbers) if numbers.count() == rows["value"].count() else rows, load_ids
