"""Plots the distribution of IBS distances, and the closest accessions, where a gap would show."""

from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables


def figures(run: Run, tables: Tables) -> style.Figures:
    figure, (whole, near) = style.page_grid(3.2, 1, 2)
    bins, rows = tables("duplicate_histogram").sort("low"), tables("duplicates")
    limit, edges = rows["threshold"][0], [0, *bins["high"]]
    repeats = bins.filter(pl.col("n_repeats") > 0)
    whole.stairs(bins["n_pairs"], edges, fill=True, color=style.SKY, label="Pairs of accessions")
    if limit is not None:
        line: dict[str, Any] = {"color": style.VERMILION, "linewidth": 1, "linestyle": "--"}
        whole.axvline(limit, label=f"Threshold, {limit:.2g}", **line)
        near.axhline(limit, **line)
    if len(repeats):
        middles, label = (repeats["low"] + repeats["high"]) / 2, "Repeated samples of an accession"
        whole.plot(middles, repeats["n_repeats"], "o", color="black", ms=2.5, label=label)
    whole.set(title="All pairs", xlabel="IBS distance", ylabel="Pairs", yscale="log", xlim=(0, None))
    whole.set_ylim(0.5, max(10, 1.5 * bins["n_pairs"].to_numpy().max()))
    whole.yaxis.set_major_formatter("{x:,.0f}")
    whole.yaxis.set_minor_formatter(NullFormatter())
    _closest(near, rows)
    figure.legend(loc="outside lower center", ncols=3)
    title = f"Duplicates: the unique panel keeps {rows['is_kept'].sum():,} of {len(rows):,} accessions"
    if limit is None:
        title += "; the distances show no gap"
    yield "histogram", style.titled(figure, title)


def _closest(axes: Axes, rows: pl.DataFrame) -> None:
    """Plot each copy's distance to its representative, and each kept accession's to its nearest other."""
    distance = pl.when("is_kept").then("nearest_distance").otherwise("distance")
    ranked = rows.select("is_kept", distance=distance).drop_nulls().sort("distance").with_row_index("rank", 1)
    shown = ranked.head(max(60, 3 * len(ranked.filter(~pl.col("is_kept")))))
    for is_kept, colour, label in (
        (False, style.VERMILION, "Copy: to its representative"),
        (True, style.BLUE, "Kept: to the nearest other"),
    ):
        if len(part := shown.filter(is_kept=is_kept)):
            dots: dict[str, Any] = {"color": colour, "ms": 2.5, "mew": 0, "clip_on": False}
            axes.plot(part["rank"], part["distance"], "o", label=label, **dots)
    axes.set_yscale("symlog", linthresh=0.001, linscale=0.5)
    axes.set(title="The closest accessions", xlabel="Rank", ylabel="IBS distance", ylim=(0, 1))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.locator_params(axis="x", integer=True)
