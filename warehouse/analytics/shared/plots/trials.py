"""Charts of variance components and of ranked means."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import biplot, style
from warehouse.analytics.shared.plots.rows import EDGE, TITLE_LINE, row_chart
from warehouse.analytics.shared.text.rankings import best_first

MAX_ACCESSIONS, MAX_ENVIRONMENTS, LONGEST_NAME = 60, 40, 28
ROW_INCHES, LABEL_INCHES = 0.125, 1.0
Z_95 = 1.959964


def variance_components(trait: str, variances: pl.DataFrame) -> Figure:
    title, terms = f"Variance components of {trait}", variances["term"].to_list()
    inches = 5.4, 1.1 + 0.26 * len(terms)
    figure, (axes,) = row_chart(inches, title, [terms], above=0.2, size=8, weight="bold")
    rows, places = variances.with_columns(pl.col("se").fill_null(0)), np.arange(len(variances))
    colours = [style.SKY if "accession" in term else style.PALE for term in rows["term"]]
    colours = np.where(rows["term"] == "accession", style.BLUE, colours).tolist()
    variance, se = rows["variance"].to_numpy(), rows["se"].to_numpy()
    axes.barh(places, variance, color=colours)
    axes.hlines(places, variance - se, variance + se, style.BLACK, linewidth=0.7)
    for place, row in enumerate(rows.to_dicts()):
        p = row["p_value"]
        test = "" if p is None else ", p < 0.001" if p < 0.001 else f", p = {p:.2g}"
        label = f"{row['share']:.1%}{test}" if row["variance"] else "zero"
        end = (row["variance"] + row["se"], place)
        axes.annotate(label, end, (4, 0), textcoords="offset points", va="center", size=7)
    axes.set_xlim(0, (variance + se).max() / (1 - LABEL_INCHES * figure.dpi / axes.bbox.width))
    axes.set_xlabel("Variance ± standard error (squared trait units)")
    axes.set_title("Share of the total, and likelihood-ratio test", size=7, color=style.GREY)
    return figure


def means(
    trait: str, rows: pl.DataFrame, better: str | None, column: str = "blue", plural: str = "means"
) -> Figure:
    """Plot the mean of every accession, the best first, or if there are many, of both ends."""
    end, ranked = MAX_ACCESSIONS // 2, best_first(rows, column, better)
    parts = {"": ranked}
    if len(ranked) > MAX_ACCESSIONS:
        first, last = (
            (f"Best {end} ({better} is better)", "Worst") if better else (f"Highest {end}", "Lowest")
        )
        parts = {first: ranked.head(end), f"{last} {end}": ranked.tail(end)}
    bars = "with 95% intervals" if ranked["se"].count() else "without an estimate of error"
    figure, panels = row_chart(
        (style.PAGE_INCHES, 1.3 + ROW_INCHES * max(map(len, parts.values()))),
        f"{trait}: {plural} of {len(ranked):,} accessions, {bars}",
        [short(part["accession"]) for part in parts.values()],
        above=TITLE_LINE + EDGE if len(parts) > 1 else 0,
    )
    average = float(ranked[column].to_numpy().mean())
    for axes, (title, part) in zip(panels, parts.items(), strict=True):
        _intervals(axes, part, column)
        axes.axvline(average, color=style.GREY, linestyle=":", linewidth=0.7)
        axes.set(title=title, xlabel=f"{column.upper()} of {trait} (dotted: the average)")
    return figure


def _intervals(axes: Axes, rows: pl.DataFrame, column: str) -> None:
    places, blue, half = np.arange(len(rows)), rows[column].to_numpy(), Z_95 * rows["se"].to_numpy()
    axes.hlines(places, blue - half, blue + half, color=style.SKY, linewidth=1.2)
    axes.plot(blue, places, "o", color=style.BLUE, markersize=3)


def short(names: pl.Series) -> list[str]:
    return [biplot.cut(name, LONGEST_NAME) for name in names]
