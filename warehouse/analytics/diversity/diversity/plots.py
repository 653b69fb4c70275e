"""Plots the indices side by side, for each group and for each trait."""

import polars as pl
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.diversity.diversity.text import ALL, by_group, by_trait
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.labels import short_name
from warehouse.analytics.shared.text import Run, Tables

MAX_GROUPS, MAX_TRAITS = 12, 60
LABELS = {
    "shannon": "Shannon (H)",
    "simpson": "Simpson (1 − D)",
    "unbiased_simpson": "Unbiased Simpson",
    "inverse_simpson": "Inverse Simpson (1/D)",
    "pielou": "Pielou (J)",
}


def figures(run: Run, tables: Tables) -> style.Figures:
    yield "groups", panels(by_group(tables), MAX_GROUPS + 1)
    if len(traits := by_trait(tables)):
        yield "traits", panels({"Diversity over each trait's classes": traits}, MAX_TRAITS)


def panels(parts: dict[str, pl.DataFrame], max_rows: int) -> Figure:
    heights = [0.75 + 0.15 * min(max_rows, len(rows)) for rows in parts.values()]
    figure = Figure(figsize=(style.PAGE_INCHES, sum(heights) + 0.1), layout="constrained")
    subfigures = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for subfigure, (title, rows) in zip(subfigures, parts.items(), strict=True):
        suffix = f" (first {max_rows} of {len(rows):,})" if len(rows) > max_rows else ""
        subfigure.suptitle(title + suffix, size=9)
        _bars(subfigure, rows.head(max_rows))
    return figure


def _bars(subfigure: SubFigure, rows: pl.DataFrame) -> None:
    names = rows.to_series(0)
    colours = [style.GREY if name == ALL else style.BLUE for name in names]
    row = subfigure.subplots(1, len(LABELS), sharey=True)
    for axes, (column, label) in zip(row, LABELS.items(), strict=True):
        values = rows[column]
        axes.set_visible(axes is row[0] or values.count() > 0)
        bars = axes.barh(range(len(rows)), values.fill_null(0), color=colours)
        texts = ["–" if x is None else f"{x:,.0f}" if x >= 1000 else f"{x:#.4g}" for x in values]
        axes.bar_label(bars, texts, size=6, padding=2)
        axes.set(xlabel=label, xlim=(0, 1.35 * (max(values.fill_null(0)) or 1)))
        axes.xaxis.set_major_locator(MaxNLocator(3))
    labels = [f"{short_name(name)} ({n:,})" for name, n in zip(names, rows["n_accessions"], strict=True)]
    row[0].set_yticks(range(len(rows)), labels, size=7)
    row[0].set_ylim(len(rows) - 0.4, -0.6)
