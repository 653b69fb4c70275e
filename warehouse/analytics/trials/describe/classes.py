"""Counts the plots and accessions in each class of a trait, or in each bin of its histogram."""

import math

import numpy as np
import polars as pl

MIN_BINS, MAX_BINS = 6, 50


def with_overall(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows by trial, plus a copy with a null trial for the overall statistics."""
    return pl.concat([rows.with_columns(trial=pl.lit(None, pl.String)), rows.drop_nulls("trial")])


def frequencies(measurements: pl.DataFrame) -> pl.DataFrame:
    """Count each plot in its most frequent class, and each accession in that of its plots. Ties are null."""
    # As in `plot_values`, measurements of plants count only if the whole plot has none.
    is_whole_plot = pl.col("unit").is_null()
    records = measurements.filter(is_whole_plot | ~is_whole_plot.any().over("plot_id"))
    number = pl.col("value").cast(pl.String).str.strip_suffix(".0")
    records = records.with_columns(category=pl.coalesce("category", number))
    plots = with_overall(_modal_class(records, ["trial", "accession", "plot_id"]))
    counted = [
        rows.group_by("trial", "category").agg(pl.len().alias(name))
        for name, rows in (("n_plots", plots), ("n_accessions", _modal_class(plots, ["trial", "accession"])))
    ]
    table = counted[0].join(counted[1], ["trial", "category"], "full", nulls_equal=True, coalesce=True)
    table = table.with_columns(pl.col("n_plots", "n_accessions").fill_null(0))
    table = table.join(records.group_by("category").agg(low=pl.min("value")), "category", "left")
    return table.sort("trial", "low", "category").with_columns(
        high="low",
        plot_share=pl.col("n_plots") / pl.sum("n_plots").over("trial"),
        accession_share=pl.col("n_accessions") / pl.sum("n_accessions").over("trial"),
    )


def _modal_class(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    votes = rows.group_by(*keys, "category").agg(votes=pl.count("category"))
    best = votes.filter(pl.col("votes") == pl.max("votes").over(keys))
    return best.group_by(keys).agg(category=pl.when(pl.len() == 1).then(pl.first("category")))


def histogram(values: pl.Series) -> pl.DataFrame:
    """Bins are 1, 2 or 5 times a power of ten wide, and never narrower than 1 for whole numbers."""
    y = values.to_numpy()
    rough = (np.ptp(y) or 1.0) / np.clip(2 * len(y) ** (1 / 3), MIN_BINS, MAX_BINS)
    digits = -math.floor(math.log10(rough))
    widths = (step * 10.0**-digits for step in (1, 2, 5, 10))
    width = min(widths, key=lambda candidate: abs(math.log(candidate / rough)))
    width = max(width, 1.0) if (y == y.round()).all() else width
    bins = np.floor(y / width + 1e-9)  # 0.3 / 0.1 is just under 3
    counts = np.bincount((bins - bins.min()).astype(np.int64))
    edges = np.round((bins.min() + np.arange(len(counts) + 1)) * width, digits)
    table = pl.DataFrame({"low": edges[:-1], "high": edges[1:], "n_plots": counts})
    absent = dict.fromkeys(("trial", "category", "n_accessions", "accession_share"))
    return table.with_columns(plot_share=counts / len(y), **absent)
