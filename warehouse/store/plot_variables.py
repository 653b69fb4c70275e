"""Gathers what an expression may name, as columns of a frame with one row per plot."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from warehouse.store.catalog import Connection, identifier, literal
from warehouse.store.inputs import frame
from warehouse.text.spelling import match_name

PLOTS = (
    "select plots.* exclude (load_id), trials.trial_name, trials.design, trials.planting_date, "
    "trials.harvest_date from plots left join trials using (trial)"
)


@dataclass(frozen=True)
class Source:
    view: str
    names: str  # the column that holds the variable's name
    key: str
    value: str = "value"


NUMBERS = Source("plot_values", "trait", "plot_id")
CLASSES = Source("observations", "trait", "plot_id", "category")
TRIAL_FACTS = Source("trial_attributes", "attribute", "trial")
# Each query lists names. If two have the same name, the later one is used.
SOURCES = {
    "select attribute from passport_columns": Source("passport_attributes", "attribute", "accession"),
    "select distinct attribute from trial_attributes": TRIAL_FACTS,
    "select attribute from attributes": Source("plot_attributes", "attribute", "plot_id"),
    "select trait from traits where type = 'categorical'": CLASSES,
    "select trait from traits where type != 'categorical'": NUMBERS,
}


@dataclass(frozen=True)
class Variable:
    rows: pl.DataFrame  # a key of the plots (plot_id, trial or accession), and `value`
    load_ids: frozenset[int]

    @property
    def key(self) -> str:
        return self.rows.columns[0]

    def added_to(self, plots: pl.DataFrame, name: str) -> pl.DataFrame:
        return plots.join(self.rows.rename({"value": name}), self.key, "left")


class PlotVariables:
    """The design of the plots, their traits, and the attributes of the plots, trials and accessions."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.plots = frame(connection, PLOTS)
        self._numbers: dict[str, pl.DataFrame] = {}
        self.read = functools.cache(self._read)

    @functools.cached_property
    def sources(self) -> dict[str, Source]:
        return {
            name: source
            for query, source in SOURCES.items()
            for (name,) in sorted(self._connection.execute(query).fetchall())
        }

    def is_design(self, name: str) -> bool:
        return name.lower() in self.plots.columns

    def find(self, name: str) -> str | None:
        """Return the stored name of a trait or attribute."""
        return None if self.is_design(name) else match_name(name, list(self.sources))

    def fetch(self, names: Iterable[str]) -> None:
        """Read the numeric traits among these names in one query, which takes as long to plan as to run."""
        if traits := {
            found for name in names if (found := self.find(name)) and self.sources[found] is NUMBERS
        }:
            query = f"from plot_values where trait in ({', '.join(map(literal, traits))})"
            rows = frame(self._connection, query)
            self._numbers |= {trait: rows.filter(trait=trait) for trait in traits}

    def _read(self, name: str) -> Variable:
        """An attribute is numeric if all its values are numbers."""
        source = self.sources[name]
        named = f"{source.view} where {identifier(source.names)} = {literal(name)}"
        rows = loads = (
            self._numbers[name] if name in self._numbers else frame(self._connection, f"from {named}")
        )
        if source is TRIAL_FACTS:
            current = "load_id in (select load_id from loads where is_current)"
            loads = frame(self._connection, f"from stored.{named} and {current}")
        columns = loads.select(pl.selectors.starts_with("load_id"))
        load_ids = frozenset(
            number for column in columns for number in column.explode().drop_nulls().unique()
        )
        key = "accession" if source.key == "plot_id" and not rows["trial"].count() else source.key
        rows = rows.select(key, value=source.value).unique().filter(pl.col(key).is_unique())
        numbers = rows["value"].cast(pl.Float64, strict=False)
        is_numeric = source is not CLASSES and numbers.count() == rows["value"].count()
        return Variable(rows.with_columns(numbers) if is_numeric else rows, load_ids)
