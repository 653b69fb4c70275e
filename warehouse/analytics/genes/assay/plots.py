"""Call rates and concordance of returned markers, and traits by their genotypes."""

import math

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.text import Run, Tables

MAX_MARKERS, MAX_TRAITS, COLUMNS = 40, 10, 4


def figures(run: Run, tables: Tables) -> style.Figures:
    yield "quality", _quality(tables("assay_markers"))
    fits = tables("assay_predictions").drop_nulls(["variant", "predicted_r2"])
    for trait in sorted(set(fits["trait"]))[:MAX_TRAITS]:
        best = fits.filter(trait=trait).sort("predicted_r2", descending=True).head(2 * COLUMNS)
        means = tables("assay_class_means").filter(trait=trait)
        yield f"by-genotype-{trait}", _by_genotype(trait, best, means)


def _quality(markers: pl.DataFrame) -> Figure:
    worst = markers.sort(pl.min_horizontal("call_rate", "concordance"), "variant_id").head(MAX_MARKERS)
    figure, grid = style.page_grid(1.3 + 0.16 * len(worst), 1, 2, sharey=True)
    panels = {"call_rate": "Call rate (%)", "concordance": "Concordance with the genotypes (%)"}
    for axes, (column, label) in zip(grid, panels.items(), strict=True):
        bars = axes.barh(range(len(worst)), 100 * worst[column].fill_null(0), color=style.BLUE)
        labels = ["not compared" if share is None else f"{100 * share:.1f}" for share in worst[column]]
        axes.bar_label(bars, labels, padding=2, size=7)
        axes.set(xlim=(0, 112), ylim=(len(worst) - 0.4, -0.6), xlabel=label)
        axes.set_yticks(range(len(worst)), map(short, worst["variant"]), size=7)
    part = f": the {len(worst)} poorest of {len(markers):,}" if len(worst) < len(markers) else ""
    return style.titled(figure, f"Returned markers{part}")


def _by_genotype(trait: str, fits: pl.DataFrame, classes: pl.DataFrame) -> Figure:
    n_rows = math.ceil(len(fits) / COLUMNS)
    figure = Figure(figsize=(style.PAGE_INCHES, 0.4 + 2 * n_rows), layout="constrained")
    grid = figure.subplots(n_rows, min(len(fits), COLUMNS), sharey=True, squeeze=False).ravel()
    for axes, fit in zip(grid, fits.to_dicts(), strict=False):
        means = classes.filter(variant=fit["variant"]).sort("dosage")
        spread = np.nan_to_num(means["sd"])
        axes.errorbar(means["dosage"], means["mean_value"], spread, fmt="o", color=style.BLUE)
        labels = [f"{short(name, 9)}\nn = {n:,}" for name, n in means["genotype", "n_accessions"].rows()]
        axes.set_xticks(means["dosage"], labels, size=7)
        axes.margins(x=0.25)
        axes.set_title(f"{short(fit['variant'])}\npredicted R² = {fit['predicted_r2']:.2f}", size=7)
    for axes in grid[len(fits) :]:
        axes.remove()
    figure.supylabel(f"{short(trait)}, mean ± SD", size=8)
    return style.titled(figure, f"{short(trait, 50)} by genotype")
