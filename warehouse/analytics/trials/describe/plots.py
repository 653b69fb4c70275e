"""Histograms, box plots by trial, and bar charts of classes."""

import textwrap

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.biplot import cut
from warehouse.analytics.shared.plots.rows import BELOW, EDGE, LINE, row_chart
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.trials.describe.text import classes, overall

MAX_NAMED_TRIALS = 60
MAX_CLASSES = 30
MAX_NAME_LENGTH = 44
LEGEND_INCHES = 0.25


def figures(run: Run, tables: Tables) -> style.Figures:
    about = overall(tables, "descriptives").row(0, named=True)
    label = f"{run.trait} ({about['unit']})" if about["unit"] else run.trait
    trials = tables("descriptives").drop_nulls("trial")
    noun = "plots" if len(trials) else "values"
    title = f"{run.trait}: {about['n_plots']:,} {noun} of {about['n_accessions']:,} accessions"
    if about["type"] == "numeric":
        yield "histogram", histogram(tables("frequencies").sort("low"), title, label, noun)
    else:
        yield "classes", bars(classes(tables), title, has_plots=noun == "plots")
    if trials["mean"].count():
        yield "boxes", boxes(trials, tables("outliers"), run.trait, label)


def _axes(width: float, height: float, title: str) -> tuple[Figure, Axes]:
    figure, axes = style.single_plot(width, height)
    figure.suptitle(textwrap.fill(title, int(14 * width)), size=9)
    return figure, axes


def histogram(bins: pl.DataFrame, title: str, label: str, noun: str) -> Figure:
    figure, axes = _axes(style.COLUMN_INCHES, 2.6, title)
    axes.stairs(bins["n_plots"], [*bins["low"], bins["high"][-1]], fill=True, color=style.BLUE)
    axes.set(xlabel=textwrap.fill(label, 50), ylabel=f"Number of {noun}")
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    return figure


def bars(counted: pl.DataFrame, title: str, *, has_plots: bool) -> Figure:
    if len(counted) > MAX_CLASSES:
        title += f"; the commonest {MAX_CLASSES} of {len(counted):,} classes"
        counted = counted.filter(pl.col("n_plots").rank("ordinal", descending=True) <= MAX_CLASSES)
    figure, axes = _axes(5, 1.3 + 0.26 * len(counted), title)
    series = [("Plots", "plot", style.SKY)] if has_plots else []
    series.append(("Accessions", "accession", style.BLUE))
    places, height = np.arange(len(counted)), 0.8 / len(series)
    for index, (label, noun, colour) in enumerate(series):
        shifted = places + height * (index + 0.5) - 0.4
        drawn = axes.barh(shifted, counted[f"{noun}_share"], height, color=colour, label=label)
        axes.bar_label(drawn, [f"{n:,}" for n in counted[f"n_{noun}s"]], padding=2, size=6)
    axes.set_yticks(places, [cut(name, MAX_NAME_LENGTH) for name in counted["category"]])
    axes.set(ylim=(len(counted) - 0.5, -0.5), xlabel="Share")
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def boxes(trials: pl.DataFrame, flags: pl.DataFrame, trait: str, label: str) -> Figure:
    """Draw a box per trial. If there are many, they are thin, unnamed and sorted by their medians."""
    is_named = len(trials) <= MAX_NAMED_TRIALS
    trials = trials.sort("trial" if is_named else ["median", "trial"]).with_row_index("place")
    height = 1.3 + 0.15 * len(trials) if is_named else 7.0
    names = [cut(name, MAX_NAME_LENGTH) for name in trials["trial"]] if is_named else []
    title, label = textwrap.fill(f"{trait} by trial", 100), textwrap.fill(label, 80)
    below = BELOW + LINE * label.count("\n") + LEGEND_INCHES
    left = EDGE if is_named else LINE
    figure, (axes,) = row_chart((style.PAGE_INCHES, height), title, [names], below=below, left=left)
    place, thick = trials["place"].to_numpy(), 7 if is_named else 380 / len(trials)
    axes.hlines(place, trials["min"], trials["max"], style.GREY, lw=min(0.6, thick / 4), label="Range")
    axes.hlines(place, trials["q1"], trials["q3"], style.SKY, lw=thick, label="Quartiles")
    axes.plot(trials["median"], place, "|", color="black", markersize=max(thick, 1.5), label="Median")
    flags = flags.join(trials.select("trial", "place"), "trial")
    is_clear = pl.col("verdict") == "outlier"
    kinds = ("Outlier", is_clear, "full"), ("Undecided or unreplicated", ~is_clear, "none")
    for name, condition, fill in kinds:
        if len(rows := flags.filter(condition)):
            x, y, size = rows["value"], rows["place"], 3.5 if is_named else 2
            axes.plot(x, y, "o", color=style.VERMILION, label=name, ms=size, mew=0.6, fillstyle=fill)
    if not is_named:
        axes.set_ylabel(f"{len(trials):,} trials, in order of their medians")
    margin = max(0.7, len(trials) / 100)
    axes.set(ylim=(len(trials) - 1 + margin, -margin), xlabel=label)
    figure.legend(loc="lower center", ncols=5, borderaxespad=0.2)
    return figure
