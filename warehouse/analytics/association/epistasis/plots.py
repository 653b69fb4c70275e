"""Plots of SNP pairs across the genome, their QQ plot, and the trait by two-locus genotype."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import along_genome, short
from warehouse.analytics.shared.plots.scans import LOG_P
from warehouse.analytics.shared.text import Run, Tables

MAX_PANELS = 6


def figures(run: Run, tables: Tables) -> style.Figures:
    pairs, about = tables("epistasis_pairs").sort("pair"), tables("epistasis_summary").row(0, named=True)
    if len(pairs) > 1:
        yield "pairs", across_genome(pairs, about)
        yield "qq", qq(pairs, about)
    if len(pairs):
        yield "genotypes", by_genotype(pairs, tables("epistasis_class_means"), about)


def across_genome(pairs: pl.DataFrame, about: dict[str, Any]) -> Figure:
    figure, axes = style.single_plot(style.PAGE_INCHES, 6.4)
    ends = pl.concat(
        pairs.select("pair", chrom=f"chrom_{side}", pos=f"pos_{side}", snp=f"variant_id_{side}")
        for side in (1, 2)
    )
    snps = along_genome(axes, ends.drop("pair").unique().sort("snp"))
    places = ends.join(snps, "snp").group_by("pair").agg(x=pl.min("x"), y=pl.max("x"))
    pairs = pairs.join(places, "pair").sort("neg_log10_p")
    axes.set_yticks(axes.get_xticks(), [label.get_text() for label in axes.get_xticklabels()])
    axes.set(ylim=axes.get_xlim(), ylabel=axes.get_xlabel(), aspect="equal")
    for (start,) in snps.group_by("order").agg(pl.min("x")).filter(pl.col("order") > 0).select("x").rows():
        axes.plot([0, start, start], [start, start, 1], color="0.85", linewidth=0.4, zorder=0)
    axes.plot([0, 1], [0, 1], color="0.85", linewidth=0.4, zorder=0)
    weak, passing = pairs.filter(pl.col("threshold").is_null()), pairs.drop_nulls("threshold")
    size = 1.5 if len(pairs) > 500 else 4
    axes.plot(weak["x"], weak["y"], "o", c="0.7", ms=size, mew=0, rasterized=True, label="Not significant")
    if len(passing):
        scores = passing["neg_log10_p"].to_numpy()
        look: dict[str, Any] = {"cmap": style.FALLING, "vmin": scores.min() - 0.5, "vmax": scores.max() + 0.5}
        look |= {"s": 16, "lw": 0.7, "zorder": 3, "rasterized": True}
        kinds = (False, "x", "Significant, with a caution"), (True, "o", "Significant")
        for is_sound, marker, label in kinds:
            rows = passing.filter(pl.col("caution").is_null() == is_sound)
            dots = axes.scatter(rows["x"], rows["y"], c=rows["neg_log10_p"], marker=marker, **look)
            axes.plot([], [], marker, color=style.BLUE, ms=4, label=f"{label} ({len(rows):,})")
        bar = axes.inset_axes((0.62, 0.26, 0.33, 0.02))
        figure.colorbar(dots, bar, orientation="horizontal", label=LOG_P)
    axes.legend(loc="lower right", borderaxespad=2)
    best = f"the best {len(pairs):,} of {about['n_tested']:,} pairs"
    axes.set_title(f"Interactions for {short(about['trait'], 50)}: {best}", weight="bold")
    return figure


def qq(pairs: pl.DataFrame, about: dict[str, Any]) -> Figure:
    figure, axes = style.single_plot(style.COLUMN_INCHES, style.COLUMN_INCHES)
    expected = -np.log10((pairs["pair"].to_numpy() - 0.5) / about["n_tested"])
    axes.plot(expected[[0, -1]], expected[[0, -1]], color=style.GREY, linewidth=0.7)
    is_sound = pairs["caution"].is_null().to_numpy()
    kinds = (~is_sound, style.ORANGE, "With a caution"), (is_sound, style.BLUE, "Without")
    for is_shown, colour, label in kinds:
        scores = pairs["neg_log10_p"].to_numpy()[is_shown]
        axes.plot(expected[is_shown], scores, "o", color=colour, ms=2.5, mew=0, rasterized=True, label=label)
    axes.axhline(-np.log10(about["bonferroni_p"]), color=style.VERMILION, linewidth=0.7, label="Bonferroni")
    axes.set(xlabel=f"Expected {LOG_P}", ylabel=f"Observed {LOG_P}")
    figure.legend(loc="outside lower center", ncols=3, columnspacing=1)
    inflation = "" if about["lambda_gc"] is None else f", λ = {about['lambda_gc']:.2f}"
    axes.set_title(f"{short(about['trait'], 20)}: best pairs{inflation}", weight="bold", size=8)
    return figure


def by_genotype(pairs: pl.DataFrame, means: pl.DataFrame, about: dict[str, Any]) -> Figure:
    leads = pairs.filter("is_lead").sort("clump")
    leads = leads.head(min(MAX_PANELS, max(leads["threshold"].count(), 3)))
    n_columns, n_rows = min(len(leads), 3), -(-len(leads) // 3)
    width = style.PAGE_INCHES if n_columns > 1 else style.COLUMN_INCHES
    figure = Figure(figsize=(width, 0.4 + 2.8 * n_rows), layout="constrained")
    for index, lead in enumerate(leads.to_dicts()):
        axes = figure.add_subplot(n_rows, n_columns, index + 1)
        _panel(axes, lead, means.filter(pair=lead["pair"]))
        if not index % n_columns:
            axes.set_ylabel(f"{short(about['trait'])}, mean ± SE")
    title = "Trait by two-locus genotype, with numbers of accessions"
    figure.suptitle(title, x=0.01, ha="left", size=8, weight="bold")
    return figure


def _panel(axes: Axes, lead: dict[str, Any], means: pl.DataFrame) -> None:
    genotypes = (means.sort(f"dosage_{side}", f"genotype_{side}")[f"genotype_{side}"] for side in (1, 2))
    across, lines = (names.unique(maintain_order=True).to_list() for names in genotypes)
    gradient = list(colormaps[style.RISING](np.linspace(0, 0.9, len(lines))))
    colours = style.PALETTE if len(lines) <= 3 else gradient
    counts: dict[str, Any] = {"ha": "center", "va": "bottom", "size": 5.5, "rotation": 90}
    for index, genotype in enumerate(lines):
        line = means.filter(genotype_2=genotype).sort("dosage_1", "genotype_1")
        offset = 0.6 * ((index + 0.5) / len(lines) - 0.5)
        x = np.array([across.index(name) for name in line["genotype_1"]]) + offset
        y, errors = line["mean_value"], line["se"].fill_null(0)
        axes.errorbar(x, y, errors, fmt="o-", ms=3, lw=0.8, color=colours[index], label=short(genotype, 12))
        for place, n in zip(x, line["n_accessions"], strict=True):
            axes.text(place, 0.01, n, transform=axes.get_xaxis_transform(), color=colours[index], **counts)
    axes.set_xticks(
        range(len(across)), [short(name, 12) for name in across], rotation=30 if len(across) > 3 else 0
    )
    axes.margins(0.1, 0.18)
    axes.set_xlabel(short(lead["variant_1"], 30))
    layout: dict[str, Any] = {"loc": "lower center", "ncols": 3, "columnspacing": 0.8, "handlelength": 1.2}
    axes.legend(title=short(lead["variant_2"], 30), title_fontsize=7, bbox_to_anchor=(0.5, 0.98), **layout)
    verdict = "not significant" if lead["threshold"] is None else lead["caution"] or lead["threshold"]
    legend_height = 20 + 11 * -(-len(lines) // 3)
    axes.set_title(f"{LOG_P} {lead['neg_log10_p']:.1f}, {verdict}", pad=legend_height, loc="center")
