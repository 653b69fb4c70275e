"""The null maxima of a scan, and its Manhattan plot with their threshold."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.plots.scans import LOG_P, Line, scan_plot
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.scans import model_name


def figures(run: Run, tables: Tables) -> style.Figures:
    results, about = tables("permute_results"), tables("permute_summary").row(0, named=True)
    lines = [
        (f"Permutation, α = {about['alpha']:g}", about["threshold_p"], style.VERMILION, "-"),
        ("Bonferroni", about["bonferroni_p"], style.GREY, "--"),
    ]
    leads = results.filter("is_lead", "is_significant")
    yield "manhattan", scan_plot(results, about, lines, leads, model_name(about))
    yield "maxima", null_maxima(tables("permute_maxima"), about, lines)


def null_maxima(maxima: pl.DataFrame, about: dict[str, Any], lines: list[Line]) -> Figure:
    figure, axes = style.single_plot(1.3 * style.COLUMN_INCHES, 2.9)
    axes.hist(maxima["neg_log10_p"], bins=int(np.clip(len(maxima) ** 0.5, 8, 60)), color=style.SKY)
    for label, p, colour, dashes in (line for line in lines if line[1]):
        axes.axvline(-np.log10(p), color=colour, linestyle=dashes, linewidth=0.9, label=label)
    if None not in (interval := (about["threshold_low"], about["threshold_high"])):
        axes.axvspan(*interval, color=style.VERMILION, alpha=0.15, linewidth=0, label="95% interval")
    axes.set(xlabel=f"Highest {LOG_P} in the genome", ylabel="Permutations")
    axes.set_title(f"{short(about['trait'], 30)}: {len(maxima):,} null scans", weight="bold")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
