"""Decides which stored files are earlier versions of a new file, which replaces them completely."""

import dataclasses
import datetime
from dataclasses import dataclass

import polars as pl

from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.phenotypes.stored_plots import PLOTS
from warehouse.loaders.shared.conditions import one_of
from warehouse.loaders.shared.table.design import PLOT_COLUMNS, TRIAL
from warehouse.loaders.shared.table.exports import BREEDBASE, DATABASE_FORM, DECLARED, FIELD_BOOK, Export
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

SUBJECT = ["plot_id", "trait", "unit"]
SAME_DAY = (pl.col("date") == pl.col("date_other")).fill_null(True)
DIFFERS = pl.coalesce(
    (pl.col("value") - pl.col("value_other")).abs() > 1e-9 * pl.col("value_other").abs(),
    pl.col("category") != pl.col("category_other"),
    False,
)


@dataclass(frozen=True, eq=False)
class Version:
    """A load's rows: all of them if `is_whole`, or else only those of the plots in the new file."""

    load_id: int
    source: str
    export: Export | None
    columns: set[str]  # its traits, including those without values
    last_day: datetime.date | None
    plots: pl.DataFrame
    observations: pl.DataFrame
    is_whole: bool = True

    @property
    def origin(self) -> str | None:
        return self.export.origin if self.export else None


def new_version(load_id: int, read: Phenotypes) -> Version:
    last_day = read.observations.select(pl.max("date")).item()
    source = str(read.sheet.path)
    return Version(load_id, source, read.export, read.columns, last_day, read.plots, read.observations)


def stored_versions(connection: Connection, shared: pl.DataFrame) -> list[Version]:
    """Return the loads that these rows of plots belong to, the oldest first."""
    in_loads = one_of("load_id", shared["load_id"].unique(), "bigint")
    loads = connection.execute(
        f"""
        select load_id, source, n_plots, origin, field, exported_at, traits, last_day
        from (
            select load_id, count(distinct plot_id) as n_plots from stored.current_plots
            where {in_loads} group by load_id
        )
        inner join stored.loads using (load_id) left join stored.exports using (load_id)
        order by load_id
        """
    ).fetchall()
    n_shared = dict(shared.unique(["load_id", "plot_id"])["load_id"].value_counts().rows())
    whole = [load_id for load_id, _, n_plots, *_ in loads if 2 * n_shared[load_id] >= n_plots]
    in_plots = one_of("plot_id", shared["plot_id"].unique(), "bigint")
    wanted = f"where {in_loads} and ({in_plots} or {one_of('load_id', whole, 'bigint')})"
    originals = f"{wanted} qualify precedence = max(precedence) over (partition by load_id, plot_id"
    plots = frame(connection, f"{PLOTS} {originals})")
    measured = "select * exclude (precedence) from stored.current_observations"
    observations = frame(connection, f"{measured} {originals}, trait, unit, date)")
    return [
        Version(
            load_id,
            source,
            Export(origin, field, exported_at) if origin else None,
            set(traits or ()),
            last_day,
            plots.filter(load_id=load_id),
            observations.filter(load_id=load_id),
            load_id in whole,
        )
        for load_id, source, _, origin, field, exported_at, traits, last_day in loads
    ]


def is_newer(one: Version, other: Version) -> bool:
    """Return whether both are exports and the first is known to be the later one."""
    if not (one.export and other.export):
        return False
    if (made := one.export.exported_at) and (other_made := other.export.exported_at):
        # Of the two forms of a Field Book export, only the database form has repeated measures.
        return (made, one.origin == DATABASE_FORM) > (other_made, other.origin == DATABASE_FORM)
    return bool(one.last_day and other.last_day and one.last_day > other.last_day)


def paired(one: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """Pair the observations of the two files by plot, trait and plant, keeping their `index`."""
    columns = other.select(*SUBJECT, "date", "value", "category")
    return one.with_row_index().join(columns, SUBJECT, suffix="_other", nulls_equal=True)


def covers(later: Version, earlier: Version) -> bool:
    """Return whether the later file is a new version of everything in the earlier file."""
    values = earlier.observations
    if not earlier.is_whole or values.is_empty() or not set(values["trait"].unique()) <= later.columns:
        return False
    if not set(values["level"].unique()) <= set(later.observations["level"].unique()):
        return False
    pairs = paired(values, later.observations)
    recurring = pairs.filter(SAME_DAY)
    if len(pairs) and not len(recurring):
        return False  # the same plots, measured again
    kept = earlier.plots["plot_id"].is_in(later.plots["plot_id"].implode()).sum() / len(earlier.plots)
    if later.origin == BREEDBASE:
        return kept == 1
    if len(earlier.plots.join(later.plots, TRIAL, "anti", nulls_equal=True)):
        return False
    if later.origin == DECLARED:
        return kept >= 0.5
    # Two devices may record parts of one field, so a new version must also repeat the earlier one's values.
    is_repeated = 2 * recurring.filter(~DIFFERS)["index"].n_unique() >= len(values)
    if later.export is None:
        return is_repeated and (kept >= 0.75 or len(later.plots) >= len(earlier.plots))
    has_measured = values["plot_id"].is_in(later.plots["plot_id"].implode()).all()
    if is_repeated:
        return has_measured or earlier.origin in FIELD_BOOK
    is_same_field = bool(later.export.field and earlier.export and later.export.field == earlier.export.field)
    return is_same_field and has_measured and 2 * pairs["index"].n_unique() >= len(values)


def with_design_of(read: Phenotypes, replaced: Version) -> Phenotypes:
    """Keep the design columns that only the replaced file has, since it may also have been the layout."""
    lacking = [name for name in PLOT_COLUMNS[len(TRIAL) :] if not read.plots[name].count()]
    plots = read.plots.drop(lacking).join(
        replaced.plots.select("plot_id", *lacking), "plot_id", "left", maintain_order="left"
    )
    parts = [plots.select(read.plots.columns)]
    if read.export and read.export.origin == DATABASE_FORM:  # which lists no plot without a value
        others = replaced.plots.join(plots, "plot_id", "anti")
        parts.append(others.select(read.plots.columns))
    return dataclasses.replace(read, plots=pl.concat(parts))


def without_outdated(read: Phenotypes, newer: Version) -> Phenotypes:
    """Leave out the values that are covered by a newer export that is already loaded."""
    values = read.observations.with_row_index("row")
    outdated = pl.col("row").is_in(paired(values, newer.observations).filter(SAME_DAY)["row"].implode())
    if newer.origin == BREEDBASE and newer.last_day is None:
        outdated |= (
            pl.col("plot_id").is_in(newer.plots["plot_id"].implode())
            & pl.col("trait").is_in(list(newer.columns))
            & pl.col("level").is_in(newer.observations["level"].unique().implode())
        )
    plots = newer.plots.select(read.plots.columns)
    return dataclasses.replace(
        read,
        plots=read.plots.update(plots, "plot_id"),
        attributes=read.attributes.join(plots, "plot_id", "anti"),
        facts=read.facts.join(plots, TRIAL, "anti", nulls_equal=True),
        observations=values.filter(~outdated).drop("row"),
    )
