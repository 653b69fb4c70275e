"""The ranking on the index, and each trait's adjusted means beside the checks and the levels."""

import math
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.plots.trials import ROW_INCHES, Z_95, short
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.rankings import CHECK_MARK

MAX_RANKED, MAX_CHECKS, MAX_TRAITS = 50, 10, 9
# The colour and marker of each kind of row, in the order of drawing.
KINDS = {
    "drop": (style.PALE, "o"),
    "retest": (style.ORANGE, "^"),
    "advance": (style.BLUE, "o"),
    "check": (style.BLACK, "D"),
}


def figures(run: Run, tables: Tables) -> style.Figures:
    candidates = tables("advancement").drop_nulls("rank").sort("rank")
    checks = tables("advancement_checks").with_columns(decision=pl.lit("check"))
    yield "ranking", ranking(candidates, checks.sort("merit", descending=True))
    rows = pl.concat([candidates, checks], how="diagonal_relaxed").select("accession", "decision", "merit")
    yield "traits", traits(tables("advancement_traits"), tables("check_comparisons").join(rows, "accession"))


def ranking(candidates: pl.DataFrame, checks: pl.DataFrame) -> Figure:
    """Show the candidates that advance before any other, since a level may cull the highest merits."""
    chosen = candidates.sort("is_advanced", descending=True, maintain_order=True).head(MAX_RANKED)
    marked = checks.head(MAX_CHECKS).with_columns(pl.col("accession") + CHECK_MARK)
    rows = pl.concat([chosen, marked], how="diagonal_relaxed").sort(
        "merit", descending=True, maintain_order=True
    )
    rows = rows.with_columns(place=pl.int_range(pl.len()))
    figure, axes = style.single_plot(style.PAGE_INCHES, 1.5 + ROW_INCHES * len(rows))
    merit, half = rows["merit"].to_numpy(), Z_95 * rows["merit_se"].to_numpy()
    axes.hlines(rows["place"], merit - half, merit + half, color=style.GRID, linewidth=1.4, zorder=1)
    _scatter(axes, rows, "merit", "place", size=16)
    labels = zip(short(rows["accession"]), rows["caution"], strict=True)
    axes.set_yticks(rows["place"], [f"* {name}" if caution else name for name, caution in labels], fontsize=7)
    axes.set_ylim(len(rows) - 0.3, -0.7)
    axes.axvline(0, color=style.GREY, linestyle=":", linewidth=0.7)
    axes.set_xlabel(
        f"Merit with 95% interval (dotted: the mean of the {'checks' if len(checks) else 'candidates'})"
    )
    caution = " * marks a flagged value or very little data." if rows["caution"].count() else ""
    axes.set_title(
        f"{len(chosen):,} of {len(candidates):,} ranked candidates.{caution}", size=7, color=style.GREY
    )
    figure.legend(loc="outside lower center", ncols=len(KINDS), reverse=True)
    return style.titled(figure, "Decisions by merit")


def traits(profile: pl.DataFrame, values: pl.DataFrame) -> Figure:
    shown = profile.sort(pl.col("levels").is_null(), -pl.col("weight").abs(), maintain_order=True)[
        :MAX_TRAITS
    ]
    n_columns = min(len(shown), 2 if len(shown) == 4 else 3)
    n_rows = math.ceil(len(shown) / n_columns)
    figure, grid = style.page_grid(1 + 2.3 * n_rows, n_rows, n_columns, squeeze=False)
    for axes, trait in zip(grid.flat, shown.to_dicts(), strict=False):
        _trait_panel(axes, trait, values.filter(trait=trait["trait"]))
    for axes in grid.flat[len(shown) :]:
        axes.remove()
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles))
    cut = f" ({len(shown)} of {len(profile)} traits)" if len(shown) < len(profile) else ""
    return style.titled(figure, f"Adjusted means against merit{cut}")


def _trait_panel(axes: Axes, trait: dict[str, Any], rows: pl.DataFrame) -> None:
    _scatter(axes, rows, "merit", "adjusted_mean", size=12 if len(rows) < 300 else 6)
    if trait["check_mean"] is not None:
        axes.axhline(
            trait["check_mean"], color=style.GREY, linestyle=":", linewidth=0.8, label="mean of the checks"
        )
    for limit in (trait["minimum"], trait["maximum"]):
        if limit is not None:
            axes.axhline(limit, color=style.VERMILION, linestyle="--", linewidth=0.8, label="level")
    details = [trait["unit"], trait["better"] and f"{trait['better']} is better"]
    axes.set_title(biplot.cut(trait["trait"], 30), size=8)
    axes.set(xlabel="Merit", ylabel="; ".join(filter(None, details)))


def _scatter(axes: Axes, rows: pl.DataFrame, x: str, y: str, size: int) -> None:
    for kind, (colour, marker) in KINDS.items():
        if len(points := rows.filter(decision=kind)):
            axes.scatter(
                np.array(points[x]), np.array(points[y]), size, colour, marker=marker, lw=0, label=kind
            )
