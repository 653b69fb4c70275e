"""Finds the plots and checks that --trial, --year, --location, --where and --check choose."""

import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from warehouse.errors import DataError, UsageError, listing, suggestion
from warehouse.notes import Note, scope
from warehouse.queries import FOLDER as QUERIES
from warehouse.schema.plot_choice import CHECKS_NAMED, LIMITED, PlotChoice
from warehouse.store.catalog import Connection
from warehouse.store.expressions import evaluate, parse_expression
from warehouse.store.plot_variables import PlotVariables
from warehouse.text.spelling import composed, match_name, name_suggestion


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
    variables = PlotVariables(connection)
    plots = variables.plots.drop_nulls("trial")
    if plots.is_empty():
        raise DataError("No trial has been loaded, so there are no plots to choose from.")
    checks = _main_names(connection, choice.check, plots["accession"].unique().sort().to_list())
    notes = (
        [scope(CHECKS_NAMED, f"The checks are those in --check: {listing(checks, 10)}.")] if checks else []
    )
    if not choice.limits_plots:
        return ChosenPlots(None, checks, frozenset(), tuple(notes))
    conditions = {
        columns[0]: pl.any_horizontal(_matches(plots, columns, value) for value in values)
        for columns, values in (
            (("trial", "trial_name"), choice.trial),
            (("year", "season"), choice.year),
            (("location",), choice.location),
        )
        if values
    }
    load_ids: frozenset[int] = frozenset()
    if choice.where:
        marked = ChosenPlots(None, checks, load_ids, ()).mark_checks(plots)
        meeting, load_ids = _meeting(connection, variables, marked, choice.where)
        conditions["where"] = pl.col("plot_id").is_in(meeting.implode())
    if (chosen := plots.filter(conditions.values())).is_empty():
        alone = (f"--{name} matches {len(plots.filter(part)):,}" for name, part in conditions.items())
        fix = f'Of the {len(plots):,} plots, {", ".join(alone)}. To see them: warehouse sql "from plots"'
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


def _meeting(
    connection: Connection, variables: PlotVariables, plots: pl.DataFrame, where: str
) -> tuple[pl.Series, frozenset[int]]:
    """Return the plots for which a condition is true, and the loads of the variables that it names."""
    load_ids, unknown = frozenset[int](), []
    try:
        condition = parse_expression(where, [path.stem for path in sorted(QUERIES.glob("*.sql"))])
        for typed in condition.columns:
            if name := variables.find(typed):
                plots = variables.read(name).added_to(plots, typed)
                load_ids |= variables.read(name).load_ids
            elif not variables.is_design(typed):
                unknown.append(typed)
        answers = evaluate(condition, plots, connection)
    except (DataError, UsageError) as error:
        fix = error.fix
        if unknown:
            near = suggestion(unknown[0], [*plots.columns, *variables.sources], "columns")
            fix = f"{near} Put text in single quotes."
        raise type(error)(f"--where {error.message}", fix=fix) from None
    if answers["value"].dtype != pl.Boolean:
        raise UsageError("--where must be true or false for each plot.", fix='Compare: "year >= 2020"')
    return answers.filter("value")["plot_id"], load_ids
