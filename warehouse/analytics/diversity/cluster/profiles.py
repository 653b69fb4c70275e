"""Describes each cluster by its traits and markers."""

from collections import defaultdict

import numpy as np
import polars as pl

from warehouse.analytics.shared.distances.trait_table import TraitTable
from warehouse.analytics.shared.genotypes.dosages import PRESENT, block_size
from warehouse.analytics.shared.genotypes.panel import Panel
from warehouse.genetics.arrays import Flags, Floats
from warehouse.stats.population.alleles import marker_statistics, tally

COLUMNS = ("cluster", "source", "variable", "category", "n", "mean", "sd")
OF_ALLELES = {"maf": "maf", "ho": "observed_het", "he": "expected_het", "pic": "pic"}
NO_CLASS = pl.lit(None, pl.String)


def trait_profiles(table: TraitTable, clusters: pl.DataFrame) -> pl.DataFrame:
    parts, value = [], pl.col("value")
    for trait, column in zip(table.traits, table.values.T, strict=True):
        rows = pl.DataFrame({"accession": table.accessions, "value": column}).drop_nans()
        rows = rows.join(clusters, "accession", maintain_order="left")
        if trait.type == "categorical":
            levels = pl.DataFrame({"category": trait.levels}).with_row_index()
            rows = rows.join(levels, how="cross").with_columns(value=(value == pl.col("index")).cast(float))
        else:
            rows = rows.with_columns(category=NO_CLASS)
        sd = pl.lit(None, pl.Float64) if trait.type == "categorical" else value.std()
        summary = rows.group_by("cluster", "category").agg(n=pl.len().cast(int), mean=value.mean(), sd=sd)
        parts.append(summary.with_columns(source=pl.lit("traits"), variable=pl.lit(trait.name)))
    return pl.concat(parts).select(COLUMNS).sort("variable", "category", "cluster")


def marker_profiles(panel: Panel, clusters: pl.DataFrame) -> pl.DataFrame:
    """Average each statistic over the markers called in the cluster, including those fixed in it."""
    labels = panel.genotypes.samples.join(clusters, "accession", maintain_order="left")["cluster"].to_numpy()
    numbers = np.unique(labels)
    members = labels == numbers[:, None]
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((3, len(numbers))))
    for block in panel.snps.iter_slices(block_size(panel.genotypes)):
        for name, values in _by_marker(panel, block, members).items():
            sums[name] += [(~np.isnan(values)).sum(axis=1), np.nansum(values, 1), np.nansum(values**2, 1)]
    parts = []
    for name, (n, total, squares) in sums.items():
        mean = total / n.clip(min=1)
        sd = np.where(n > 1, np.sqrt((squares - n * mean**2).clip(min=0) / (n - 1).clip(min=1)), np.nan)
        columns = {"cluster": numbers, "variable": name, "n": n.astype(np.int64), "mean": mean, "sd": sd}
        parts.append(pl.DataFrame(columns).filter(n > 0).fill_nan(None))
    return pl.concat(parts).with_columns(source=pl.lit("markers"), category=NO_CLASS).select(COLUMNS)


def _by_marker(panel: Panel, block: pl.DataFrame, members: Flags) -> dict[str, Floats]:
    """Return (clusters, markers) statistics, NaN where there is no call or they do not apply."""
    counts = tally(panel.genotypes.calls(block["variant_id"].to_numpy()), members)
    found, is_band = marker_statistics(counts), block["alt"].eq_missing(PRESENT).to_numpy()
    return {name: np.where(is_band, np.nan, found[key]) for name, key in OF_ALLELES.items()} | {
        "polymorphic": np.where(counts.calls > 0, counts.varies, np.nan),
        "band_frequency": np.where(is_band, counts.frequency, np.nan),
    }
