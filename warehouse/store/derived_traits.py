"""Computes the traits that have a formula, whenever plots, their attributes or passports have changed.

The values are stored as rows of `derived_observations`, so that every view treats them as measurements.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from warehouse.errors import DataError, InputError, UsageError, WarehouseError, count, did_you_mean
from warehouse.notes import Note, info, warning
from warehouse.store.catalog import Connection, literal
from warehouse.store.draft import Draft
from warehouse.store.expressions import evaluate
from warehouse.store.formulas import CircularError, Formula, in_steps, parse_formula
from warehouse.store.inputs import frame
from warehouse.store.over_dates import over_dates
from warehouse.store.plot_variables import CLASSES, NUMBERS, PlotVariables, Variable
from warehouse.text.spelling import match_name

# Each trait of the dictionaries, and its name among the measured traits if it is one.
DESCRIBED = """
    select described.trait, min(measured.trait), any_value(described.type)
    from trait_dictionary as described
    left join (from stored.traits anti join stored.hidden_loads on load_id = hidden_load_id) as measured
        on lower(measured.trait) = lower(described.trait) or measured.ontology_id = described.ontology_id
    group by described.trait
"""
DEFINITIONS = """
    select described.trait, formula, line, load_id, source
    from (from stored.trait_definitions where formula is not null) as defined
    inner join (select load_id, source from loads where is_current) using (load_id)
    inner join (select trait from trait_dictionary) as described
        on lower(described.trait) = lower(defined.trait)
    qualify load_id = max(load_id) over (partition by described.trait)
    order by described.trait
"""
MEASURED = "is not used, because the trait has been measured."
NO_VALUES = pl.DataFrame(schema={"plot_id": pl.Int64, "value": pl.Float64})


class Definition(NamedTuple):
    trait: str
    formula: str
    line: int
    load_id: int
    source: str


class Described(NamedTuple):
    measured_as: str | None
    type: str | None


@dataclass
class Derived:
    values: pl.DataFrame  # plot_id and value
    parts: list[str] = field(default_factory=list)  # the traits that it is computed from
    load_ids: set[int] = field(default_factory=set)  # of its attributes and categorical traits
    error: WarehouseError | None = None


def update_derived_traits(draft: Draft, new_load_ids: Collection[int]) -> list[Note]:
    """Store the values that have changed. A faulty formula in one of the new loads is an error."""
    definitions = {row[0]: Definition(*row) for row in draft.connection.execute(DEFINITIONS).fetchall()}
    before = {row["trait"]: row for row in frame(draft.connection, "from stored.derived_traits").to_dicts()}
    if not definitions and not before:
        draft.has_new_data = False
        return []
    described = {row[0]: Described(*row[1:]) for row in draft.connection.execute(DESCRIBED).fetchall()}
    unused = [trait for trait in definitions if described[trait].measured_as]
    results = {trait: Derived(NO_VALUES, error=DataError(MEASURED)) for trait in unused}
    formulas = {trait: parse_formula(d.formula) for trait, d in definitions.items() if trait not in unused}
    steps = None
    while steps is None:
        try:
            steps = in_steps(formulas)
        except CircularError as circle:
            results |= dict.fromkeys(circle.traits, Derived(NO_VALUES, error=UsageError(str(circle))))
            formulas = {trait: formula for trait, formula in formulas.items() if trait not in results}
    _store(draft, definitions, results, also_replace=before.keys() - definitions.keys())
    for step in steps:  # each is stored before the next, which reads its screened values
        variables = PlotVariables(draft.connection)
        variables.fetch(name for trait in step for name in formulas[trait].plain_names)
        computed = {
            trait: _attempt(formulas[trait], described, variables, draft.connection) for trait in step
        }
        _store(draft, definitions, computed)
        results |= computed
    draft.has_new_data = False
    notes = []
    for trait, (_, text, line, load_id, source) in definitions.items():
        error, n_values = results[trait].error, len(results[trait].values)
        if error and load_id in new_load_ids and trait not in unused:
            problem = f"{source}, line {line}: the formula of {trait} {error.message}"
            raise InputError(problem, fix=f"{error.fix} Nothing was loaded.".strip())
        earlier = before.get(trait, {})
        if error and earlier.get("problem") != error.message:
            notes.append(
                warning("formula_unused", f"The formula of {trait} {error.message} {error.fix}".strip())
            )
        elif not error and (earlier.get("formula"), earlier.get("n_values")) != (text, n_values):
            notes.append(info("trait_derived", f"Derived {count(n_values, 'value')} of {trait} as {text}."))
    return notes


def _attempt(
    formula: Formula, described: dict[str, Described], variables: PlotVariables, connection: Connection
) -> Derived:
    try:
        return _compute(formula, described, variables, connection)
    except (DataError, UsageError) as error:
        return Derived(NO_VALUES, error=error)


def _compute(
    formula: Formula, described: dict[str, Described], variables: PlotVariables, connection: Connection
) -> Derived:
    """Evaluate a formula for the plots that have a value of any of its traits."""
    derived, plots, traits = Derived(NO_VALUES), variables.plots, []
    columns = dict.fromkeys(formula.plain_names, "") | {n: f for n, (f, _) in formula.over_dates.items()}
    for column, function in columns.items():
        typed = formula.over_dates[column][1] if function else column
        listed = match_name(typed, list(described))
        name = variables.find(typed) or (listed and described[listed].measured_as)
        source = variables.sources.get(name or "")
        is_trait = source in (NUMBERS, CLASSES) or bool(listed and not source)
        if not (source or listed or variables.is_design(typed)):
            fix = did_you_mean(typed, [*variables.sources, *described])
            fix = fix or "Load its values first, or give it a row in the dictionary."
            raise DataError(f"names {typed}, which is no trait or attribute.", fix=fix)
        if function and (source is CLASSES or not is_trait):
            raise DataError(f"takes the {function} of {typed}, which is not a numeric trait.")
        if variables.is_design(column):
            continue
        if not name or not source:  # it is described, but has no values yet
            kind = pl.String if described[listed or ""].type == "categorical" else pl.Float64
            variable = Variable(NO_VALUES.cast({"value": kind}), frozenset())
        elif function:
            variable = Variable(over_dates(function, _measurements(connection, name)), frozenset())
        else:
            variable = variables.read(name)
        plots = variable.added_to(plots, column)
        if source is not NUMBERS:
            derived.load_ids |= variable.load_ids
        if is_trait:
            traits.append((column, variable.key))
            derived.parts.append(name or listed or typed)
    if not traits:
        raise DataError(
            "names no trait, only attributes.", fix="Load one of them as a trait, with --numeric."
        )
    # A trait with one value per accession applies to all its plots, but gives no plot a value by itself.
    of_plots = [column for column, key in traits if key == "plot_id"]
    is_measured = pl.any_horizontal(pl.col(name).is_not_null() for name in of_plots or dict(traits))
    values = evaluate(
        formula.expression, plots.filter(is_measured, bool(of_plots) | pl.col("trial").is_null())
    )
    if not (values["value"].dtype.is_numeric() or values["value"].dtype in (pl.Boolean, pl.Null)):
        raise DataError("does not give a number.", fix="A derived trait is numeric or ordinal.")
    derived.values = values.cast({"value": pl.Float64}).filter(pl.col("value").is_finite())
    return derived


def _measurements(connection: Connection, trait: str) -> pl.DataFrame:
    """Return the measurements that analyses use."""
    rows, suspects = (
        frame(connection, f"from {view} where trait = {literal(trait)} and value is not null")
        for view in ("observations", "suspect_values")
    )
    return rows.join(suspects, ["plot_id", "unit", "date", "value"], "anti", nulls_equal=True)


def _store(
    draft: Draft,
    definitions: dict[str, Definition],
    results: dict[str, Derived],
    also_replace: Collection[str] = (),
) -> None:
    summaries: list[dict[str, Any]] = []
    values = []
    for trait, derived in results.items():
        _, formula, line, load_id, _ = definitions[trait]
        values.append(derived.values.with_columns(trait=pl.lit(trait), line=line, load_id=load_id))
        summaries.append(
            {
                "trait": trait,
                "formula": formula,
                "parts": sorted(set(derived.parts)),
                "n_values": len(derived.values),
                "problem": derived.error.message if derived.error else None,
                "load_id": load_id,
                "load_ids": sorted(derived.load_ids),
            }
        )
    replaced = pl.col("trait").is_in([*results, *also_replace])
    for table, parts in (("derived_observations", values), ("derived_traits", [summaries])):
        old = frame(draft.connection, f"from stored.{table}")
        new = [pl.DataFrame(p, old.schema) if isinstance(p, list) else p for p in parts]
        rows = pl.concat([old.filter(~replaced), *(p.select(old.columns).cast(old.schema) for p in new)])
        order = [name for name in ("trait", "plot_id") if name in old.columns]
        if not rows.sort(order).equals(old.sort(order)):
            draft.replace_rows(table, rows.sort(order))
