"""Recognises a new version of a table by its values, if the trial is named after the file."""

import polars as pl

from warehouse.loaders.copies.evidence import MIN_CONTINUOUS_VALUES, MIN_DISTINCT
from warehouse.loaders.phenotypes.parse import Phenotypes
from warehouse.loaders.phenotypes.stored_plots import main_names
from warehouse.loaders.shared.conditions import one_of
from warehouse.loaders.shared.table.design import POSITION
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame


def earlier_name(connection: Connection, read: Phenotypes) -> str | None:
    """Return the stored trial that this table repeats, if there is one."""
    query = f"""
        select trial_name, accession, rep, block, row, col, plot, trait, value
        from stored.current_observations inner join stored.current_plots using (load_id, plot_id)
        where year is null and location is null and season is null and trial_name is not null
            and value is not null and {one_of("trait", read.traits["trait"])}
    """
    old = frame(connection, query)
    if old.is_empty():
        return None
    new = read.observations.drop_nulls("value").join(read.plots, "plot_id").with_row_index()
    name = pl.col("accession").replace(main_names(connection, new["accession"], old["accession"]))
    old = old.with_columns(name, size=pl.len().over("trial_name"))
    pairs = new.drop("trial_name").with_columns(name).join(old, ["accession", "trait"], suffix="_old")
    pairs = pairs.filter((pl.col(c) == pl.col(f"{c}_old")).fill_null(True) for c in [*POSITION, "plot"])
    is_equal = (pl.col("value") - pl.col("value_old")).abs() <= 1e-9 * pl.col("value").abs()
    cells = pairs.group_by("trial_name", "trait", "index").agg(
        pl.first("value", "size"), equal=is_equal.any()
    )
    share, distinct = pl.col("equal").mean(), pl.col("value").filter("equal").n_unique()
    # Scores can agree by chance, or because the trait is heritable. Continuous measurements rarely do.
    is_continuous = (distinct >= MIN_CONTINUOUS_VALUES) & (share > 0.5)
    is_varied = (distinct > 2) & (2 * distinct >= pl.col("equal").sum()) & (share >= 0.75)
    # Properties of the accessions agree in all trials. In separate trials, the measured traits still differ.
    is_separate = (pl.len() >= MIN_DISTINCT) & (share < 0.5)
    trials = (
        cells.with_columns(is_proof=(is_continuous | is_varied).over("trial_name", "trait"))
        .with_columns(is_separate=is_separate.over("trial_name", "trait"))
        .filter(~pl.col("is_separate").any().over("trial_name"))
        .group_by("trial_name")
        .agg(pl.col("is_proof").any(), pl.first("size"), share=share, distinct=distinct, n=pl.len())
        .filter(2 * pl.col("n") >= pl.min_horizontal("size", len(new)), pl.col("distinct") > 2)
        .sort("share", "trial_name", descending=[True, False])
    )
    # One trait is not enough, because a parent's mean or a seed weight may be copied into every trial.
    proven = trials.filter((pl.col("is_proof") & (pl.col("share") > 2 / 3)) | (pl.col("share") >= 0.98))
    return proven["trial_name"][0] if len(proven) else None
