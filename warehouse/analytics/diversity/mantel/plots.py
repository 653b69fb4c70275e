"""Plots one distance against the other, and the observed r among the permuted ones."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.distances import TITLES

MAX_FIGURES = 10


def figures(run: Run, tables: Tables) -> style.Figures:
    tests = tables("mantel_tests").drop_nulls("r").sort("distance_1", "distance_2")
    for test in tests.head(MAX_FIGURES).to_dicts():
        bins = tables("mantel_bins").filter(distance_1=test["distance_1"], distance_2=test["distance_2"])
        yield f"{test['distance_1']}-{test['distance_2']}", mantel_figure(test, bins)


def mantel_figure(test: dict[str, Any], bins: pl.DataFrame) -> Figure:
    figure, (left, right) = style.page_grid(3.3, 1, 2)
    pairs, permuted = bins.filter(kind="pairs"), bins.filter(kind="permutations").sort("x")
    scale = LogNorm(1, max(10, int(pairs["n"].to_numpy().max())))
    dots = left.scatter(pairs["x"], pairs["y"], 11, pairs["n"], marker="s", linewidths=0, norm=scale)
    bar = figure.colorbar(dots, label="Pairs of accessions", format="{x:,.0f}", ticks=LogLocator())
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    x, y = (TITLES.get(test[key], f"Distance {test[key]}") for key in ("distance_1", "distance_2"))
    title = f"Mantel r = {test['r']:.3f} ({test['method'].title()}), {test['n_accessions']:,} accessions"
    left.set(xlabel=x, ylabel=y, title=title)

    width = np.diff(permuted["x"]).min(initial=0.05)
    right.bar(permuted["x"], permuted["n"], width, color=style.SKY, label="Permuted")
    right.axvline(test["r"], color=style.VERMILION, label="Observed")
    title = f"p = {test['p_value']:.4g}, from {test['permutations']:,} permutations"
    right.set(xlabel="Correlation r", ylabel="Permutations", title=title)
    right.margins(y=0.15)
    right.legend(loc="upper center", ncols=2, frameon=True, edgecolor="none", framealpha=1)
    return figure
