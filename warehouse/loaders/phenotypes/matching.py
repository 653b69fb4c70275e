"""Recognises stored plots in a file that describes them with more or fewer columns."""

import dataclasses

import polars as pl

from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.shared.table.design import POSITION, TRIAL
from warehouse.loaders.shared.table.roles import key


def with_ids(read: Phenotypes, pairs: pl.DataFrame) -> Phenotypes:
    """Replace each pair's `plot_id` by its `plot_id_old`."""
    stored_id = pl.col("plot_id").replace(pairs["plot_id"], pairs["plot_id_old"])
    tables = ("plots", "attributes", "rows", "observations")
    return dataclasses.replace(read, **{name: getattr(read, name).with_columns(stored_id) for name in tables})


def same_plots(read: Phenotypes, stored: pl.DataFrame, main: dict[str, str]) -> pl.DataFrame:
    """Pair the plots of a trial and accession whose designs agree, where the match is unique.

    `stored` has a row per plot, with the columns of `read.plots` and Breedbase's `unit_name`. `main` has the
    main name of each synonym.
    """
    spellings = [name for name in read.attributes["attribute"].unique() if key(name) == "observationunitname"]
    names = read.attributes.filter(pl.col("attribute").is_in(spellings[:1]))
    new = read.plots.join(names.select("plot_id", unit_name="value"), "plot_id", "left")
    new, stored = (plots.with_columns(main=pl.col("accession").replace(main)) for plots in (new, stored))
    pairs = new.join(stored, "plot_id", "anti").join(
        stored.join(new, "plot_id", "anti"), [*TRIAL, "main"], suffix="_old", nulls_equal=True
    )
    # A Breedbase download that has only plants gives the name of their plot, but not its id.
    is_named = (pl.col("plot") == pl.col("unit_name_old")) | (pl.col("unit_name") == pl.col("plot_old"))
    agree = [pl.col(name) == pl.col(f"{name}_old") for name in POSITION]
    agree.append((pl.col("plot") == pl.col("plot_old")) | is_named.fill_null(False))
    is_synonym = pl.col("accession") != pl.col("accession_old")
    pairs = pairs.filter(pl.any_horizontal(*agree, is_synonym), *(same.fill_null(True) for same in agree))
    return pairs.filter(pl.col("plot_id").is_unique() & pl.col("plot_id_old").is_unique())
