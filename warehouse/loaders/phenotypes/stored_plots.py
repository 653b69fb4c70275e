"""Fetches only the stored rows that a table of plots affects."""

import polars as pl

from warehouse.loaders.phenotypes.measurements import Known
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.shared.conditions import CURRENT, one_of
from warehouse.loaders.traits.parse import are_codes
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

PLOTS = "select * exclude (file_plot_id, precedence) from stored.current_plots"


def read_known(connection: Connection, has_dictionary: bool) -> Known:
    query = f"""
        select trait, arg_max(ontology_id, load_id), arg_max(type, load_id), null
        from stored.traits {CURRENT} group by trait order by trait
    """
    if has_dictionary:
        query = """
            select trait, ontology_id, type, string_split(levels, ';') from traits
            union all
            select trait, ontology_id, type, string_split(levels, ';') from trait_dictionary
            qualify lower(trait) not in (select lower(trait) from traits) and not (
                count(*) over (partition by ontology_id) = 1
                and coalesce(ontology_id in (select ontology_id from traits), false)
            )
            order by trait
        """
    traits = connection.execute(query).fetchall()
    query = "select distinct trial_name, location from stored.current_plots where trial_name is not null"
    trials = connection.execute(f"{query} order by all").fetchall()
    ordinal = {name: levels or [] for name, _, kind, levels in traits if kind == "ordinal"}
    return Known(
        traits={name: ontology_id for name, ontology_id, *_ in traits},
        categorical={name for name, _, kind, _ in traits if kind == "categorical"},
        labels={"trial_name": [name for name, _ in trials], "location": [site for _, site in trials if site]},
        ordinal={name: [] if are_codes(levels) else levels for name, levels in ordinal.items()},
        untyped={name for name, _, kind, _ in traits if kind is None},
    )


def related_plots(connection: Connection, read: Phenotypes) -> pl.DataFrame:
    """Return each load's rows for the file's plots, and for all other plots of trials with the same names."""
    names = read.plots["trial_name"].unique()
    conditions = [one_of("trial_name", names), "trial_name is null" if names.null_count() else "false"]
    if read.has_global_ids:
        conditions.append(one_of("plot_id", read.plots["plot_id"], "bigint"))
    return frame(connection, f"{PLOTS} where {' or '.join(conditions)} order by precedence")


def coalesced(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a row per plot. Each column comes from the latest load that fills it."""
    return rows.group_by("plot_id", maintain_order=True).agg(pl.exclude("load_id").drop_nulls().last())


def main_names(connection: Connection, *names: pl.Series) -> dict[str, str]:
    """Return the main name of each of these that is a synonym."""
    wanted = one_of("synonym", pl.concat(names).unique())
    return dict(connection.execute(f"select synonym, accession from synonyms where {wanted}").fetchall())


def unit_names(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the names that Breedbase gives these plots."""
    query = f"""
        select plot_id, max(value) as unit_name from stored.current_plot_attributes
        where {one_of("load_id", rows["load_id"].unique(), "bigint")}
            and lower(attribute) = 'observationunitname'
        group by plot_id
    """
    return frame(connection, query)
