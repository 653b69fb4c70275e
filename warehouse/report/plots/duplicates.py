"""The distribution of IBS distances, whole and around the threshold."""

from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from warehouse.report.plots import style
from warehouse.report.texts import Run, Tables
from warehouse.report.texts.duplicates import threshold_of


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    figure = Figure(figsize=(style.PAGE_INCHES, 3.2), layout="constrained")
    bins, rows = tables("duplicate_histogram").sort("low"), tables("duplicates")
    limit, edges = threshold_of(run, rows), [0, *bins["high"]]
    repeats = bins.filter(pl.col("n_repeats") > 0)
    whole, near = figure.subplots(1, 2)
    for axes in (whole, near):
        axes.stairs(bins["n_pairs"], edges, fill=True, color=style.SKY, label="Pairs of accessions")
        if limit is not None:
            axes.axvline(limit, color=style.VERMILION, lw=1, linestyle="--", label=f"Threshold, {limit:.3g}")
        if len(repeats):
            middles, label = (repeats["low"] + repeats["high"]) / 2, "Repeated samples of an accession"
            axes.plot(middles, repeats["n_repeats"], "o", color="black", ms=2.5, label=label)
        axes.set(xlabel="IBS distance", ylabel="Pairs")
    whole.set(title="All pairs", yscale="log", xlim=(0, None))
    whole.set_ylim(0.5, max(10, 1.5 * bins["n_pairs"].to_numpy().max()))
    whole.yaxis.set_major_formatter("{x:,.0f}")
    whole.yaxis.set_minor_formatter(NullFormatter())
    close = 0.04 if limit is None else limit
    end = max(2.5 * close, 0.05)
    tallest = bins.filter(pl.col("low") <= 1.4 * close).select("n_pairs", "n_repeats").to_numpy().max()
    near.set(title="Close pairs (taller bars are cut off)", xlim=(0, end), ylim=(0, max(5, 1.3 * tallest)))
    near.yaxis.get_major_locator().set_params(integer=True)
    figure.legend(*whole.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    title = f"Duplicates: the unique panel keeps {rows['is_kept'].sum():,} of {len(rows):,} accessions"
    if limit is None:
        title += ", as no gap sets copies apart"
    figure.suptitle(title, x=0.01, ha="left", size=9, weight="bold")
    yield "histogram", figure
