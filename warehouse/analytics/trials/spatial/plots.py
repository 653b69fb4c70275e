"""Heat maps of a field before and after its trend is removed."""

import textwrap
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.trials.spatial.text import strongest_first

MAX_MAPS = 4  # unless the trials are named
MAX_GAP = 5  # rows or columns
MAX_TICKS = 7


def figures(run: Run, tables: Tables) -> style.Figures:
    trials = strongest_first(tables)
    for about in (trials if run.options["trial"] else trials.head(MAX_MAPS)).to_dicts():
        plots = tables("spatial_plots").filter(trial=about["trial"]).drop_nulls("part")
        yield f"field-{about['trial']}", field_maps(plots, about)
    if trials["h2"].count() > 1:
        yield "heritability", heritabilities(trials.drop_nulls("h2"), run.trait)


def field_maps(plots: pl.DataFrame, about: dict[str, Any]) -> Figure:
    """All four maps span the same range, so that equal differences look alike."""
    plots = _with_grid_cells(plots.with_columns(field=pl.col("trend") + pl.col("design_effect")))
    mean = float(plots["value"].to_numpy().mean())
    distances = np.abs(plots["value"].to_numpy() - mean)
    colour_limit = float(np.quantile(distances, 0.98)) or float(distances.max())
    figure, maps = style.page_grid(6.2, 2, 2)
    panels = (
        ("value", "Before: plot values", mean, style.RISING),
        ("field", "Trend, with block, row and column effects", 0, style.DIVERGING),
        ("corrected", "After: corrected values", mean, style.RISING),
        ("residual", "Residuals", 0, style.DIVERGING),
    )
    for axes, (name, title, centre, colours) in zip(maps.flat, panels, strict=True):
        grid = np.full((plots["y"].to_numpy().max() + 1, plots["x"].to_numpy().max() + 1), np.nan)
        grid[plots["y"], plots["x"]] = plots[name]
        palette = colormaps[colours].with_extremes(bad=style.PALE)
        scale = Normalize(centre - colour_limit, centre + colour_limit)
        image = axes.imshow(grid, palette, scale, origin="lower", aspect="auto", interpolation="nearest")
        axes.set_title(title)
        _mark_positions(axes, plots)
        figure.colorbar(image, label=textwrap.fill(about["trait"], 45), extend="both", aspect=30)
    details = "residual variance {residual_variance_no_trend:.4g} to {residual_variance:.4g}".format(**about)
    if about["h2"] is not None:
        details = f"heritability {about['h2_no_trend']:.2f} to {about['h2']:.2f}, {details}"
    title = textwrap.fill(f"{about['trait']} in {about['trial']}", 100)
    figure.suptitle(f"{title}\nWith the smooth trend: {details}. Grey: no value.", size=9)
    return figure


def _with_grid_cells(plots: pl.DataFrame) -> pl.DataFrame:
    """Give each plot a cell. Wide gaps are narrowed, and the parts of a field stacked with a row between."""
    for axis, name, keys in (("x", "col", ["col"]), ("y", "row", ["part", "row"])):
        plots = plots.with_columns(pl.col(name).fill_null(1))
        step = pl.col(name).diff().clip(upper_bound=MAX_GAP)
        step = pl.when(pl.col("part").diff() != 0).then(2).otherwise(step) if "part" in keys else step
        cells = plots.select(keys).unique().sort(keys).with_columns(step.fill_null(0).cum_sum().alias(axis))
        plots = plots.join(cells, keys)
    return plots


def _mark_positions(axes: Axes, plots: pl.DataFrame) -> None:
    for axis, cell, name in ((axes.xaxis, "x", "col"), (axes.yaxis, "y", "row")):
        marks = plots.select(cell, name).unique().sort(cell)
        marks = marks.gather_every(-(-len(marks) // MAX_TICKS))
        axis.set_ticks(marks[cell], marks[name].cast(pl.String))
    is_split = plots["part"].n_unique() > 1
    axes.set(xlabel="Column", ylabel="Row, within each part of the field" if is_split else "Row")


def heritabilities(trials: pl.DataFrame, trait: str) -> Figure:
    figure, axes = style.single_plot(style.COLUMN_INCHES, style.COLUMN_INCHES)
    axes.axline((0, 0), slope=1, color=style.GREY, linewidth=0.6)
    axes.scatter(trials["h2_no_trend"], trials["h2"], s=12, color=style.BLUE, alpha=0.7, linewidths=0)
    axes.set(xlim=(-0.02, 1), ylim=(-0.02, 1), xlabel="Without the smooth trend", ylabel="With it")
    axes.set_title(textwrap.fill(f"Heritability of {trait} in {len(trials):,} trials", 45))
    return figure
