"""Stores a trait dictionary, and checks the stored measurements against it."""

from pathlib import Path

import polars as pl

from warehouse.errors import InputError, UsageError, count, line_error, listing
from warehouse.loaders import Request
from warehouse.loaders.shared.conditions import CURRENT, first_column
from warehouse.loaders.traits.parse import are_codes, read_dictionary
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.formulas import CircularError, Formula, in_steps, parse_formula
from warehouse.text.quoting import quoted

TRAITS = "(select * replace (string_split(levels, ';') as levels) from traits)"
WORDS = "[lower(level) for level in levels]"
CODES = "[try_cast(level as double) for level in levels]"


def store_file(draft: Draft, load_id: int, path: Path, options: TableOptions, _: Request) -> list[Note]:
    traits, notes = read_dictionary(path, options)
    traits = _with_checked_formulas(draft.connection, path, traits, notes)
    draft.append("trait_definitions", traits, load_id=load_id)
    connection = draft.connection
    _refuse_other_ranks(connection, path)
    text = f"{count(len(traits), 'trait')} described: {listing(traits['trait'], 40) or 'none'}."
    notes = [info("loaded", text), *notes]
    return notes + _misread_traits(connection) + invalid_values(connection, "true")


def _with_checked_formulas(
    connection: Connection, path: Path, traits: pl.DataFrame, notes: list[Note]
) -> pl.DataFrame:
    """Refuse a formula that could never work. For a trait of an ontology or a measured one, it is prose."""
    rows, in_words = traits.drop_nulls("formula").to_dicts(), []
    formulas: dict[str, Formula] = {}
    query = f"select distinct lower(trait) from stored.traits {CURRENT}"
    measured = first_column(connection, query) if rows else []
    lines = {row["trait"]: row["line"] for row in rows}
    for row in rows:
        trait = row["trait"]
        try:
            formula = parse_formula(row["formula"])
            if row["type"] == "categorical" or not are_codes((row["levels"] or "0").split(";")):
                raise UsageError("cannot give classes.", fix="A derived trait is numeric, or a score.")
        except UsageError as error:
            if not (row["ontology_id"] or trait.lower() in measured):
                fix = error.fix or "Write SQL, such as fresh * dm / 100. If it is prose, rename the column."
                raise line_error(
                    path, row["line"], f"the formula of {trait} {error.message[:-1]}", fix
                ) from None
            in_words.append(trait)
        else:
            if trait.lower() not in measured:
                formulas[trait] = formula
    try:
        in_steps(formulas)
    except CircularError as circle:
        trait, fix = circle.traits[0], "A trait cannot be derived from itself. Give the result a new name."
        raise line_error(path, lines[trait], f"the formula of {trait} {str(circle)[:-1]}", fix) from None
    if in_words:
        text = f"These formulas are not SQL that can be used, so they derive nothing: {listing(in_words)}."
        notes.append(info("formulas_in_words", text))
    return traits.with_columns(pl.when(~pl.col("trait").is_in(in_words)).then("formula"))


def invalid_values(connection: Connection, condition: str) -> list[Note]:
    """Warn of values outside their trait's range or levels, among those that meet a condition in SQL."""
    rows = connection.execute(
        f"""
        with measured as (from stored.observations {CURRENT} where {condition}),
        limited as (
            select trait, min_value, max_value, levels, {WORDS} as words, {CODES} as codes
            from {TRAITS} where coalesce(min_value, max_value, len(levels)) is not null
        )
        select trait, min_value, max_value, levels, count(*),
            min(load_id), min([load_id, line])[2],
            arg_min(coalesce(category, format('{{:g}}', value)), [load_id, line])
        from measured inner join limited using (trait)
        where case
            when category is not null then not list_contains(words, lower(category))
            else value < min_value or value > max_value
                or (codes[1] is not null and not list_contains(codes, value))
        end
        group by all order by all
        """
    ).fetchall()
    sources = dict(connection.execute("select load_id, source from stored.loads").fetchall()) if rows else {}
    return [
        warning(
            "invalid_values",
            f"{trait} is {_fault(low, high, levels)} in {count(n, 'cell')} (first on "
            f"line {line}{f' of {sources[load_id]}' if load_id in sources else ''}: {value}).",
        )
        for trait, low, high, levels, n, load_id, line, value in rows
    ]


def _fault(low: float | None, high: float | None, levels: list[str] | None) -> str:
    if levels:
        return f"outside its levels ({listing(levels, 12)})"
    if low is None or high is None:
        return f"above its maximum of {high:g}" if low is None else f"below its minimum of {low:g}"
    return f"outside its range of {low:g} to {high:g}"


def _refuse_other_ranks(connection: Connection, path: Path) -> None:
    """Ranks are stored with the measurements, so the order of a trait's levels must not change."""
    rows = connection.execute(
        f"""
        select trait, list(distinct load_id order by load_id)
        from (from stored.observations {CURRENT} where value is not null and category is not null)
        inner join {TRAITS} using (trait)
        where type = 'ordinal' and levels is not null
            and list_position({WORDS}, lower(category))
                is distinct from value
        group by trait order by trait
        """
    ).fetchall()
    for trait, loads in rows[:1]:
        raise InputError(
            f"{path}: the levels of {trait} would change the ranks that are stored.",
            fix=f"Add new levels at the end. Or undo the loads {listing(loads, 40)}, load this file, "
            "and then load their files again.",
        )


def _misread_traits(connection: Connection) -> list[Note]:
    """Warn of files that were loaded before the dictionary and read a trait as another type."""
    rows = connection.execute(
        f"""
        with measured as (
            select trait, load_id, count(value) > 0 as has_values, count(category) > 0 as has_words
            from stored.observations {CURRENT} group by all
        ),
        misread as (
            select trait, type, load_id from measured inner join {TRAITS} using (trait)
            where case when type = 'categorical' then not has_words
                else not has_values
                    or (type = 'ordinal' and list_count({CODES}) < len(levels) and not has_words) end
            union
            select attribute, coalesce(type, 'numeric'), load_id
            from (select distinct attribute, load_id from stored.plot_attributes) {CURRENT}
            inner join (select trait, type from trait_dictionary) on lower(attribute) = lower(trait)
        )
        select trait, type, list(source order by source) from misread inner join stored.loads using (load_id)
        group by all order by all
        """
    ).fetchall()
    return [
        warning(
            "trait_misread",
            f"{trait} was not read as {kind} from {listing(sources)}. For those values to count, load "
            f"{'it' if len(sources) == 1 else 'each'} again with --{kind} {quoted(trait)}.",
        )
        for trait, kind, sources in rows
    ]
