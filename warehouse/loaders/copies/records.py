"""A record holds one load's plots and values of one trial, for comparison with another record."""

import functools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import polars as pl

from warehouse.loaders.shared.conditions import one_of
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

T = TypeVar("T")
MAX_DECIMALS = 4
TRIAL_COLUMNS = "trial_name, location, year, season"


class Trial(NamedTuple):
    name: str
    location: str | None
    year: int | None
    season: str | None

    def __str__(self) -> str:
        details = ", ".join(str(part) for part in self[1:] if part not in (None, self.name))
        return f"{self.name!r} ({details})" if details else repr(self.name)

    def is_within(self, other: "Trial") -> bool:
        """Return whether the other description contains every field of this one."""
        return all(mine is None or mine == theirs for mine, theirs in zip(self, other, strict=True))


class Plot(NamedTuple):
    accession: str  # the main name
    spelling: str | None  # as the file has it
    label: str | None  # the plot's id in the file
    position: tuple[object, ...]  # replicate, block, row and column


class Key(NamedTuple):
    load_id: int
    trial: Trial


@dataclass
class Record:
    key: Key
    plots: dict[int, Plot] = field(default_factory=dict)
    values: dict[str, dict[int, list[float]]] = field(default_factory=dict)  # by trait and plot
    first_line: int = 0
    _by_accession: dict[str, dict[str, list[float]]] = field(default_factory=dict, compare=False, repr=False)

    @functools.cached_property
    def decimals(self) -> dict[str, int]:
        """Each trait's number of decimals."""
        return {
            trait: _usual_decimals({value for values in by_plot.values() for value in values})
            for trait, by_plot in self.values.items()
        }

    def by_accession(self, trait: str) -> dict[str, list[float]]:
        """Return each accession's values of a trait. They are kept for the next comparison."""
        if trait not in self._by_accession:
            found = self._by_accession[trait] = defaultdict(list)
            for plot_id, values in self.values[trait].items():
                found[self.plots[plot_id].accession] += values
        return self._by_accession[trait]

    def without(self, plot_ids: Collection[int]) -> "Record":
        def rest(by_plot: dict[int, T]) -> dict[int, T]:
            return {plot_id: item for plot_id, item in by_plot.items() if plot_id not in plot_ids}

        if not plot_ids:
            return self
        values = {trait: rest(by_plot) for trait, by_plot in self.values.items()}
        return Record(self.key, rest(self.plots), values, self.first_line)


def _usual_decimals(values: set[float]) -> int:
    """Take the upper quartile, as a corrected cell may have more decimals than its column."""
    decimals = sorted(map(_count_decimals, values))
    return decimals[3 * len(decimals) // 4] if decimals else MAX_DECIMALS


@functools.lru_cache(maxsize=2**16)
def _count_decimals(value: float) -> int:
    return next((n for n in range(MAX_DECIMALS) if abs(round(value, n) - value) < 1e-9), MAX_DECIMALS)


# Each load's plots, with the design that all files together give them.
LISTED_PLOTS = """
    select listed.load_id, listed.file_plot_id, listed.accession as spelling,
        named.* exclude (load_id, load_ids, is_check)
    from stored.current_plots as listed inner join stored.named_plots as named using (plot_id)
    where named.trial_name is not null
"""


def read_records(connection: Connection, plots: str) -> dict[Key, Record]:
    """Return the records of a query that has the columns of LISTED_PLOTS. Its loads may be hidden."""
    records: dict[Key, Record] = {}
    places: dict[tuple[int, int], tuple[Record, int]] = {}
    for load_id, file_plot_id, plot_id, accession, spelling, label, *design in connection.execute(
        f"""
        select load_id, file_plot_id, plot_id, accession, spelling, plot, {TRIAL_COLUMNS},
            rep, block, row, col
        from ({plots}) order by load_id, plot_id, file_plot_id
        """
    ).fetchall():
        key = Key(load_id, Trial(*design[:4]))
        record = records.get(key) or records.setdefault(key, Record(key, values=defaultdict(dict)))
        record.plots[plot_id] = Plot(accession, spelling, label, tuple(design[4:]))
        places[load_id, file_plot_id] = record, plot_id
    _read_values(connection, places)
    return records


def _read_values(connection: Connection, places: dict[tuple[int, int], tuple[Record, int]]) -> None:
    """Fill in the records' values. `places` has the record and the plot id of each load's own plot ids."""
    query = f"""
        select load_id, plot_id, trait, value, line from stored.observations
        where {one_of("load_id", {load_id for load_id, _ in places}, "bigint")} and value is not null
            and {one_of("plot_id", {plot_id for _, plot_id in places}, "bigint")}
    """
    cells = frame(connection, query)
    records = list({record.key: record for record, _ in places.values()}.values())
    numbers = {record.key: number for number, record in enumerate(records)}
    owners = pl.DataFrame(
        [(*place, numbers[record.key], plot_id) for place, (record, plot_id) in places.items()],
        {"load_id": cells.schema["load_id"], "plot_id": pl.Int64, "record": pl.Int64, "joined_id": pl.Int64},
        orient="row",
    )
    cells = cells.join(owners, ["load_id", "plot_id"]).sort("record", "trait", "plot_id", "line")
    for (number, trait), part in cells.partition_by("record", "trait", as_dict=True).items():
        record, previous = records[number], None
        by_plot = record.values[trait]
        for own_id, plot_id, value in zip(
            *(part[name].to_list() for name in ("plot_id", "joined_id", "value")), strict=True
        ):
            if own_id == previous:
                by_plot[plot_id].append(value)
            else:
                by_plot[plot_id], previous = [value], own_id
    for number, line in cells.group_by("record").agg(pl.min("line")).iter_rows():
        records[number].first_line = line
