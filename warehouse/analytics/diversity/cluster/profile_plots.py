"""Plots each cluster's means, coloured by how far they lie from the overall mean."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name

MAX_CLUSTERS, MAX_ROWS, MAX_WITH_SD, MAX_Z = 10, 45, 5, 2
KEY = ("source", "variable", "category")
OF_MARKERS = {
    "maf": "Minor allele frequency",
    "ho": "Observed heterozygosity",
    "he": "Expected heterozygosity",
    "pic": "PIC",
    "polymorphic": "Share polymorphic",
    "band_frequency": "Band frequency",
}


def standardized(profiles: pl.DataFrame) -> pl.DataFrame:
    """Add `z`: a cluster's trait mean minus the overall mean, in overall standard deviations."""
    n, mean = pl.col("n").cast(pl.Float64), pl.col("mean")
    is_class = pl.col("category").is_not_null()
    within = pl.when(is_class).then(n * mean * (1 - mean)).otherwise((n - 1) * pl.col("sd") ** 2).fill_null(0)
    rows = profiles.drop_nulls("mean").with_columns(gap=mean - ((n * mean).sum() / n.sum()).over(KEY))
    variance = ((within + n * pl.col("gap") ** 2).sum() / (n.sum() - 1)).over(KEY)
    z = pl.when(pl.col("source") == "traits", variance > 0).then(pl.col("gap") / variance.sqrt())
    return rows.with_columns(z=z.fill_nan(None))


def means(profiles: pl.DataFrame, clusters: pl.DataFrame, title: str) -> Figure:
    every = clusters.group_by("cluster").len().sort("len", "cluster", descending=[True, False])
    sizes = every.head(MAX_CLUSTERS).sort("cluster").with_row_index("x")
    is_share = (pl.col("source") == "markers") & (pl.col("variable") == "polymorphic")
    cells = standardized(profiles).join(sizes, "cluster").with_columns(sd=pl.when(~is_share).then("sd"))
    weight = (pl.col("n") * pl.col("z") ** 2).sum() / pl.sum("n")
    ranked = cells.group_by(KEY).agg(weight=weight)
    ranked = ranked.sort(pl.col("source") == "traits", -pl.col("weight"), *KEY)
    rows = ranked.head(MAX_ROWS).sort(pl.col("source") != "traits", maintain_order=True).with_row_index("y")
    cells = cells.join(rows, KEY, nulls_equal=True)
    z = np.full((len(rows), len(sizes)), np.nan)
    z[cells["y"], cells["x"]] = cells["z"].to_numpy()

    figure, axes = style.single_plot(style.PAGE_INCHES, 1.5 + 0.19 * len(rows))
    colours = colormaps[style.DIVERGING].reversed().with_extremes(bad=style.GRID)
    mesh = axes.pcolormesh(z, cmap=colours, vmin=-MAX_Z, vmax=MAX_Z, edgecolors="white", lw=0.5)
    with_sd = len(sizes) <= MAX_WITH_SD
    for cell in cells.iter_rows(named=True):
        text = f"{cell['mean']:.0%}" if cell["category"] is not None else _number(cell["mean"])
        text += f" ± {_number(cell['sd'])}" if with_sd and cell["sd"] is not None else ""
        ink = "white" if abs(cell["z"] or 0) > 0.6 * MAX_Z else "black"
        axes.text(cell["x"] + 0.5, cell["y"] + 0.5, text, ha="center", va="center", size=7, color=ink)
    heads = [f"{cluster}\nn = {n:,}" for cluster, n in sizes.select("cluster", "len").rows()]
    axes.set_xticks(np.arange(len(sizes)) + 0.5, heads, size=7)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [_label(*key) for key in rows.select(KEY).rows()], size=7)
    axes.set(ylim=(len(rows), 0), xlabel="Cluster")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    detail = "Means ± SD" if with_sd else "Means"
    if cells["z"].count():
        figure.colorbar(mesh, shrink=0.7, extend="both", label="SDs from the mean of all")
        detail += "; the traits that differ most come first"
    detail += f". {len(rows)} of {len(ranked):,} rows" if len(rows) < len(ranked) else ""
    detail += f". The {len(sizes)} largest clusters" if len(sizes) < len(every) else ""
    axes.set_title(f"{detail}.", size=7, color=style.GREY)
    figure.suptitle(title, size=9)
    return figure


def _number(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")


def _label(source: str, variable: str, category: str | None) -> str:
    if source == "markers":
        return OF_MARKERS[variable]
    return short_name(variable if category is None else f"{variable}: {category}")
