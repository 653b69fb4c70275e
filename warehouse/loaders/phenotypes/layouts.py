"""Matches a table's plots to a stored layout, if the table names no trial or no accessions."""

import dataclasses
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count, listing
from warehouse.loaders.phenotypes.matching import with_ids
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.phenotypes.stored_plots import coalesced, main_names
from warehouse.loaders.shared.conditions import one_of
from warehouse.loaders.shared.table.design import TRIAL
from warehouse.loaders.shared.table.exports import FIELD_BOOK
from warehouse.loaders.shared.table.roles import PLOT_ID_NAMES, key
from warehouse.notes import info
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

COUNTER = r"^\d{1,4}$"  # a short numeric id, which any trial may have


class NoLayoutError(InputError):
    """A table without accessions has none of the stored plots."""


def join_layout(connection: Connection, read: Phenotypes) -> Phenotypes | None:
    """Give the file's plots the ids and trials of the stored plots with the same ids, if there are any."""
    pairs = _candidates(connection, read) if len(read.ids) else pl.DataFrame()
    if not pairs.is_empty():
        pairs = _likeliest(connection, read, pairs)
    if not read.has_accessions:
        _refuse_unmatched(read, pairs)
    elif pairs.is_empty() or 2 * len(pairs) <= len(read.plots) or not _is_one_to_one(pairs):
        return None
    trials = pairs.select(pl.col(f"{name}_old").alias(name) for name in TRIAL).unique(maintain_order=True)
    if len(trials) > 1 and len(pairs) < len(read.plots):
        return None
    stored = pairs.select("plot_id", *(f"{name}_old" for name in [*TRIAL, "plot"]))
    plots = read.plots.join(stored, "plot_id", "left", maintain_order="left").with_columns(
        *(pl.col(f"{name}_old" if len(trials) > 1 else name).alias(name) for name in TRIAL),
        plot=pl.coalesce("plot_old", "plot"),
    )
    facts = read.facts.clear()
    if len(trials) == 1:
        trial = [pl.lit(trials[name][0], trials.schema[name]).alias(name) for name in TRIAL]
        plots, facts = plots.with_columns(trial), read.facts.with_columns(trial)
    names = listing(map(repr, trials["trial_name"].unique(maintain_order=True)))
    note = info("layout_joined", f"Matched {count(len(pairs), 'plot')} by their ids to those of {names}.")
    joined = dataclasses.replace(
        read, plots=plots.select(read.plots.columns), facts=facts, notes=[note, *read.notes], is_placed=True
    )
    return with_ids(joined, pairs)


def _candidates(connection: Connection, read: Phenotypes) -> pl.DataFrame:
    """Pair each of the file's ids with the stored plots that have it, as their id or in a column of ids."""
    ids = read.ids["id"].unique()
    query = f"""
        select plot_id, plot as id, 'plot' as attribute from stored.current_plots where {one_of("plot", ids)}
        union
        select plot_id, value, attribute from stored.current_plot_attributes where {one_of("value", ids)}
    """
    found = frame(connection, query)
    wanted = {*PLOT_ID_NAMES, *read.ids["column"].unique(), "plot"}
    id_columns = [name for name in found["attribute"].unique() if key(name) in wanted]
    found = found.filter(pl.col("attribute").is_in(id_columns))
    if found.is_empty():
        return found
    query = f"""
        select * exclude (file_plot_id, precedence),
            load_id not in (select load_id from stored.traits) as is_layout
        from stored.current_plots
        where {one_of("plot_id", found["plot_id"].unique(), "bigint")} order by precedence
    """
    rows = frame(connection, query)
    plots = coalesced(rows.with_columns(pl.col("is_layout").any().over("plot_id"))).drop_nulls("accession")
    stored = found.select("plot_id", "id").unique().join(plots, "plot_id")
    stored = stored.rename(lambda name: name if name in ("id", "is_layout") else f"{name}_old")
    return read.ids.join(read.plots, "plot_id").join(stored, "id")


def _likeliest(connection: Connection, read: Phenotypes, pairs: pl.DataFrame) -> pl.DataFrame:
    """Keep the pairs that have no conflicting column, using the most specific column of ids."""
    is_counter = pl.col("id").str.contains(COUNTER)
    is_named = pl.col("trial_name").str.to_lowercase() == pl.col("trial_name_old").str.to_lowercase()
    given = ["location", "year", "season", *(["trial_name"] if read.names_trial else [])]
    pairs = pairs.filter(
        *((pl.col(name) == pl.col(f"{name}_old")).fill_null(True) for name in given),
        ~is_counter | (pl.col("rep") == pl.col("rep_old")).fill_null(True),
    )
    is_specific = ~is_counter
    if read.has_accessions:
        main = main_names(connection, pairs["accession"], pairs["accession_old"])
        is_same = pl.col("accession").replace(main) == pl.col("accession_old").replace(main)
        pairs = pairs.filter(is_same.mean().over("column", *(f"{name}_old" for name in TRIAL)) > 0.5)
        # Two sites may share a field plan and its ids, but Field Book's ids are meant to be unique.
        if not (read.export and read.export.origin in FIELD_BOOK):
            is_specific = pl.lit(False)
            pairs = pairs.filter(pl.col(c).is_null() | (pl.col(c) == pl.col(f"{c}_old")) for c in given)
    pairs = pairs.filter(is_named | is_specific | pl.col("is_layout"))
    pairs = pairs.filter(is_named | ~is_named.any())
    by_column = [
        part.unique(["plot_id", "plot_id_old"]) for part in pairs.sort("column").partition_by("column")
    ]
    return max(
        by_column,
        key=lambda part: (not part["id"].str.contains(COUNTER).all(), _is_one_to_one(part), len(part)),
        default=pairs,
    )


def _is_one_to_one(pairs: pl.DataFrame) -> bool:
    return pairs["plot_id"].is_unique().all() and pairs["plot_id_old"].is_unique().all()


def _refuse_unmatched(read: Phenotypes, pairs: pl.DataFrame) -> None:
    unmatched = (
        read.plots if pairs.is_empty() else read.plots.join(pairs, "plot_id", "anti", maintain_order="left")
    )
    if len(unmatched):
        raise (NoLayoutError if pairs.is_empty() else InputError)(
            f"{read.where(unmatched['plot_id'][0])}: no column names the accession, and no layout has plot "
            f"{unmatched['plot'][0]!r}"
            + (f" or {len(unmatched) - 1:,} more." if len(unmatched) > 1 else "."),
            fix="Load the trial's layout first, name its trial with --constant trial=NAME, or give "
            "--column accession=NAME.",
        )
    if not _is_one_to_one(pairs):
        ambiguous = pairs.filter(pl.col("plot_id").is_duplicated() | pl.col("plot_id_old").is_duplicated())
        ambiguous = ambiguous.sort("id", "trial_name_old")
        names = listing(map(repr, ambiguous["trial_name_old"].unique(maintain_order=True)))
        raise InputError(
            f"{read.where(ambiguous['plot_id'][0])}: the id {ambiguous['id'][0]!r} fits several plots, of "
            f"{names}.",
            fix="Say which with --constant trial=NAME (and year or location), or add a column of replicates.",
        )


def refuse_lost_layout(connection: Connection, load_id: int, path: Path) -> None:
    """Refuse a new version of a layout that leaves measured plots without their accession."""
    rows = connection.execute(
        f"""
        with plots as (from stored.current_plots),
        replaced as (
            select plot_id from stored.plots inner join stored.replacements on load_id = replaced_load_id
            where by_load_id = {load_id} and accession is not null
        )
        select source, load_id, count(*)
        from plots semi join replaced using (plot_id) inner join stored.loads using (load_id)
        where plot_id not in (select plot_id from plots where accession is not null)
        group by all order by all limit 1
        """
    ).fetchall()
    for source, other, n in rows:
        raise InputError(
            f"{path} lacks {count(n, 'plot')} that {source} relies on, or puts them in another trial.",
            fix=f"Run warehouse undo {other}, load this file, and then load that one again.",
        )
