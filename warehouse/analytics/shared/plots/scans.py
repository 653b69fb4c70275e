"""Manhattan and QQ plots."""

import textwrap
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import along_genome
from warehouse.genetics.arrays import Floats, Integers

Line = tuple[str, float, str, str]  # a threshold's label, p-value, colour and dashes
LOG_P = "−log₁₀ p"
MAX_LABELS = 6


def threshold_lines(about: dict[str, Any]) -> list[Line]:
    return [
        ("Bonferroni", about["bonferroni_p"], style.VERMILION, "-"),
        ("FDR", about["fdr_p"], style.GREEN, "-."),
        ("1/n", about["suggestive_p"], style.GREY, ":"),
    ]


def scan_plot(
    results: pl.DataFrame,
    about: dict[str, Any],
    lines: list[Line],
    leads: pl.DataFrame,
    model: str,
    *,
    rings_all: bool = False,
) -> Figure:
    """Draw a Manhattan plot. Circle the best lead of each chromosome or, with `rings_all`, every lead."""
    figure = Figure(figsize=(style.PAGE_INCHES, 2.9))
    axes = figure.add_axes((0.075, 0.15, 0.91, 0.69))
    snps = along_genome(axes, results.drop_nulls("neg_log10_p"))
    draw_scan(axes, snps, about, leads, lines, rings_all=rings_all)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, borderpad=0.2)
    figure.text(0.075, 0.93, _title(about, 100), size=9, weight="bold")
    details = f"{about['n_accessions']:,} accessions, {about['n_snps']:,} SNPs; {model}"
    figure.text(0.075, 0.865, details, size=7, color=style.GREY)
    return figure


def draw_scan(
    axes: Axes,
    snps: pl.DataFrame,
    about: dict[str, Any],
    leads: pl.DataFrame,
    lines: list[Line] | None = None,
    *,
    rings_all: bool = False,
) -> None:
    """Draw SNPs placed by `along_genome`, with `lines` (default: the thresholds), and label `leads`."""
    lines = [line for line in lines or threshold_lines(about) if line[1]]
    top = 1.12 * max(snps["neg_log10_p"].to_numpy().max(), *(-np.log10(line[1]) for line in lines))
    for parity, colour in enumerate((style.BLUE, style.SKY)):
        dots = snps.filter(pl.col("order") % 2 == parity)
        _dots(axes, dots["x"].to_numpy(), dots["neg_log10_p"].to_numpy(), top, colour)
    for label, p, colour, dashes in lines:
        axes.axhline(-np.log10(p), color=colour, linestyle=dashes, linewidth=0.7, label=label)
    best = snps.join(leads, "variant_id", "semi").sort("neg_log10_p", descending=True)
    _label_leads(axes, best if rings_all else best.unique("order", keep="first", maintain_order=True), top)
    axes.set(ylim=(0, top), ylabel=LOG_P)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))


def qq(results: pl.DataFrame, summary: pl.DataFrame) -> Figure:
    about = summary.row(0, named=True)
    figure = Figure(figsize=(style.COLUMN_INCHES, style.COLUMN_INCHES))
    axes = figure.add_axes((0.16, 0.13, 0.8, 0.78))
    draw_quantiles(axes, results["neg_log10_p"].drop_nulls().to_numpy())
    axes.legend(loc="upper left", title=f"λ = {about['lambda_gc']:.3f}", alignment="left")
    axes.set_title(_title(about, 38), weight="bold")
    return figure


def draw_quantiles(axes: Axes, scores: Floats, places: Integers | None = None) -> None:
    """Draw -log10 p against its expectation. If SNPs were thinned, `places` has their ranks and the last."""
    observed = np.sort(scores)[::-1]
    places = np.arange(1, len(scores) + 1) if places is None else np.sort(places)
    m = int(places[-1])
    ranks = np.unique(np.geomspace(1, m, 120).round()).astype(int)
    expected, along = (-np.log10((rank - 0.5) / m) for rank in (places, ranks))
    low, high = _null_band(ranks, m)
    top = 1.05 * max(observed[0], high[0])
    axes.fill_between(along, low, high, color="0.88", linewidth=0, label="95% band, independent tests")
    axes.plot([0, along[0]], [0, along[0]], color=style.GREY, linewidth=0.7)
    _dots(axes, expected, observed, top, style.BLUE)
    axes.set(xlim=(0, 1.04 * along[0]), ylim=(0, top), xlabel=f"Expected {LOG_P}", ylabel=f"Observed {LOG_P}")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))


def _null_band(ranks: Integers, m: int) -> tuple[Floats, Floats]:
    """Return the 95% range of -log10 of the kth smallest of m uniform p-values, which is beta distributed.

    The density is integrated here, because importing scipy would take longer than drawing the plot.
    """
    a, b = ranks[:, None], m + 1 - ranks[:, None]
    log_odds = np.log(a / b) + np.sqrt(1 / a + 1 / b) * np.linspace(-12, 12, 1201)
    log_density = a * log_odds - (m + 1) * np.logaddexp(0, log_odds)
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    shares = (density.cumsum(axis=1) - density / 2) / density.sum(axis=1, keepdims=True)
    bounds = np.array([np.interp([0.975, 0.025], *curve) for curve in zip(shares, log_odds, strict=True)])
    low, high = np.logaddexp(0, -bounds.T) / np.log(10)
    return low, high


def _title(about: dict[str, Any], width: int) -> str:
    text = about["trait"] if about["name"] == "default" else f"{about['trait']} ({about['name']})"
    return textwrap.wrap(text, width, max_lines=1, placeholder="…")[0]


def _dots(axes: Axes, x: Floats, y: Floats, top: float, colour: str) -> None:
    """Draw one dot for all SNPs that fall on the same spot, so that a million SNPs are quick to draw."""
    if len(x):
        spots = (x / max(x.max(), 1) * 1500).astype(np.int64) * 1000 + (y / top * 500).astype(np.int64)
        shown = np.unique(spots, return_index=True)[1]
        axes.plot(x[shown], y[shown], "o", color=colour, markersize=2.2, markeredgewidth=0, rasterized=True)


def _label_leads(axes: Axes, best: pl.DataFrame, top: float) -> None:
    """Circle the leads, which are sorted from the strongest, and label those that have room.

    The label is that in any column `label`, or else the name.
    """
    axes.plot(best["x"], best["neg_log10_p"], "o", c=style.VERMILION, ms=4.5, fillstyle="none", mew=0.8)
    taken: list[tuple[float, float, float]] = []
    labels = best.select(
        pl.coalesce(pl.col("^label$"), pl.col("variant").str.head(30)), "x", "neg_log10_p"
    ).head(MAX_LABELS)
    for name, x, y in labels.rows():
        half = 0.0045 * len(name)
        centre = min(max(x, half), 1 - half)
        if all(abs(centre - cx) > half + other or abs(y - cy) > 0.06 * top for cx, cy, other in taken):
            axes.annotate(name, (centre, y), (0, 4), textcoords="offset points", ha="center", size=6.5)
            taken.append((centre, y, half))
