"""Finlay and Wilkinson's two plots: slopes against means, and the regression lines."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.rankings import best_first, with_checks_marked

MAX_DRAWN, MAX_NAMED = 500, 6


def figures(run: Run, tables: Tables) -> style.Figures:
    about = tables("stability_summary").row(0, named=True)
    slopes = tables("stability_slopes").drop_nulls("slope")
    details = f"{len(slopes):,} accessions in {about['n_environments']:,} environments; "
    details += f"{about['index_method']} index."
    if len(slopes) > MAX_DRAWN:
        slopes = slopes.sort("n_environments", "accession", descending=[True, False]).head(MAX_DRAWN)
        details += f" The {MAX_DRAWN} most widely grown are drawn."
    slopes = with_checks_marked(best_first(slopes, "mean", about["better"]), tables)
    details += f" The {'lowest' if about['better'] == 'lower' else 'highest'} means are named first."
    yield "slopes", slopes_and_means(about, slopes, details)
    yield "lines", lines(about, slopes, tables("stability_environments"), details)


def slopes_and_means(about: dict[str, Any], slopes: pl.DataFrame, details: str) -> Figure:
    figure, axes = biplot.frame(f"Finlay-Wilkinson slopes and means, {about['trait']}", details)
    points, se = slopes.select("mean", "slope").to_numpy(), slopes["slope_se"].to_numpy()
    differs, is_few = slopes["slope_p"].to_numpy() < 0.05, len(slopes) <= biplot.ALL_NAMED
    for chosen, colour, label in (
        (~differs, style.BLUE if is_few else style.SKY, "not shown to differ from 1"),
        (differs, style.VERMILION, "differs from 1 (p < 0.05)"),
    ):
        x, y = points[chosen].T
        axes.scatter(x, y, s=16 if is_few else 8, color=colour, lw=0, label=f"Slope {label}", zorder=3)
    if is_few:
        x, y = points.T
        axes.vlines(x, y - se, y + se, color="0.75", linewidth=0.6, label="± 1 standard error")
    biplot.cross(axes, points[:, 0].mean(), 1)
    axes.set_xlabel(biplot.in_unit(f"Adjusted mean of {about['trait']}", about))
    axes.set_ylabel("Slope on the environmental index")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    biplot.freeze(axes)
    labels = biplot.notable(slopes["accession"], points, -np.arange(len(points), dtype=float))
    biplot.place_labels(axes, labels, points)
    return figure


def lines(about: dict[str, Any], slopes: pl.DataFrame, environments: pl.DataFrame, details: str) -> Figure:
    details += " Each line spans the environments that its accession grew in; ticks mark all environments."
    figure, axes = biplot.frame(f"Finlay-Wilkinson regression lines, {about['trait']}", details)
    means = environments["mean"].to_numpy()
    level, ends = means.mean(), slopes.select("lowest_effect", "highest_effect").to_numpy()
    heights = slopes.select("intercept").to_numpy() + slopes.select("slope").to_numpy() * ends
    segments = np.stack([level + ends, heights], axis=2)
    axes.add_collection(LineCollection(list(segments), colors="0.8", linewidths=0.4))
    span = [means.min(), means.max()]
    axes.plot(span, span, color=style.GREY, ls="--", lw=0.9, label="Average accession (slope 1)")
    for segment, row, colour in zip(segments, slopes.to_dicts(), style.LINES[:MAX_NAMED], strict=False):
        label = f"{biplot.cut(row['accession'], 30)} (slope {row['slope']:.2f})"
        axes.plot(*segment.T, color=colour, linewidth=1.1, label=f" {label}")  # a leading _ would hide it
    axes.plot(means, np.full(len(means), 0.01), "|", color="black", transform=axes.get_xaxis_transform())
    axes.set_xlabel(biplot.in_unit("Environmental index, as the mean of all accessions", about))
    axes.set_ylabel(biplot.in_unit(f"Fitted {about['trait']}", about))
    axes.legend(loc="upper left")
    return figure
