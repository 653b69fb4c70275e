"""Manhattan, QQ and forest plots of combined scans."""

import math
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.association.meta.tables import TESTS
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.plots.scans import draw_quantiles
from warehouse.analytics.shared.plots.stacked import Track, stacked
from warehouse.analytics.shared.text import Run, Tables

TITLES = {"fixed": "Fixed effect", "random": "Random effects", "heterogeneity": "Heterogeneity (G×E)"}
FOREST_COLUMNS, MAX_FOREST_SCANS = 3, 60
Z95 = 1.959964


def figures(run: Run, tables: Tables) -> style.Figures:
    results, leads, summary = (tables(f"meta_{name}") for name in ("results", "leads", "summary"))
    title = run.trait + ("" if run.name == "default" else f" ({run.name})")
    title = f"{short(title, 50)}: meta-analysis of {summary['n_scans'][0]} scans"
    tracks = [
        Track(
            TITLES[test],
            results.select("variant_id", "variant", "chrom", "pos", neg_log10_p=f"{prefix}neg_log10_p"),
            summary.filter(test=test).row(0, named=True),
            leads.filter(test=test, threshold="bonferroni"),
        )
        for test, prefix in TESTS.items()
    ]
    yield "manhattan", stacked(title, tracks, with_qq=False)
    yield "qq", _quantiles(title, tracks)
    for kind, test in (("forest", "fixed"), ("forest-heterogeneity", "heterogeneity")):
        best = leads.filter(test=test).sort(f"{TESTS[test]}neg_log10_p", descending=True)
        if len(best):
            heading = f"{title}; best leads of {TITLES[test][0].lower()}{TITLES[test][1:]}"
            yield kind, _forest(run, heading, best.head(2 * FOREST_COLUMNS), tables("meta_effects"))


def _quantiles(title: str, tracks: list[Track]) -> Figure:
    figure = Figure(figsize=(style.PAGE_INCHES, 2.8), layout="constrained")
    for axes, track in zip(figure.subplots(1, len(tracks)), tracks, strict=True):
        draw_quantiles(axes, track.snps["neg_log10_p"].to_numpy())
        axes.set_title(f"{track.title}, λ = {track.about['lambda_gc']:.2f}", size=8)
    return style.titled(figure, title)


def _forest(run: Run, title: str, leads: pl.DataFrame, effects: pl.DataFrame) -> Figure:
    effects = effects.join(leads, "variant_id", "semi")
    sizes = effects.group_by("scan").agg(pl.max("n_called")).sort("n_called", "scan", descending=True)
    scans = sorted(sizes["scan"].head(MAX_FOREST_SCANS))
    n_columns, n_rows = min(len(leads), FOREST_COLUMNS), math.ceil(len(leads) / FOREST_COLUMNS)
    height = 0.6 + n_rows * (1.1 + 0.14 * len(scans))
    figure = Figure(figsize=(style.PAGE_INCHES, height), layout="constrained")
    labels = [short(scan.removeprefix(run.trait).strip("@ ") or scan, 28) for scan in scans]
    for index, lead in enumerate(leads.to_dicts()):
        axes = figure.add_subplot(n_rows, n_columns, index + 1)
        lead_effects = effects.filter(pl.col("scan").is_in(scans), variant_id=lead["variant_id"])
        _intervals(axes, lead, lead_effects, scans)
        axes.set_yticks(range(len(scans) + 2), [*labels, "Fixed", "Random"], size=7)
        axes.tick_params("y", labelleft=index % n_columns == 0, length=0)
    largest = f"; the {len(scans)} largest scans are shown" if len(scans) < len(sizes) else ""
    label = f"Effect of the allele, in units of {short(run.trait, 40)}, with 95% interval{largest}"
    figure.supxlabel(label, size=8)
    return style.titled(figure, title)


def _intervals(axes: Axes, lead: dict[str, Any], effects: pl.DataFrame, scans: list[str]) -> None:
    rows = [scans.index(scan) for scan in effects["scan"]]
    axes.axvline(0, color=style.GREY, linewidth=0.6)
    axes.errorbar(effects["effect"], rows, xerr=Z95 * effects["se"], fmt="s", color=style.BLUE, ms=3, lw=0.8)
    for row, prefix in enumerate(("", "random_"), len(scans)):
        mean, half = lead[f"{prefix}effect"], Z95 * lead[f"{prefix}se"]
        axes.fill([mean - half, mean, mean + half, mean], [row, row - 0.3, row, row + 0.3], style.VERMILION)
    axes.set_ylim(len(scans) + 1.7, -0.7)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.set_title(
        f"{short(lead['variant'])}, allele {short(lead['effect_allele'], 8)}\n"
        f"p = {lead['p_value']:.1e}; Q: p = {lead['q_p_value']:.1e}, I² = {lead['i2']:.0%}",
        size=7,
    )
