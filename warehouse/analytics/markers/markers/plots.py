"""The density of SNPs along chromosomes, and the distributions of their statistics."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.markers.markers.text import ordered
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.text import Run, Tables, format_window

BIN_SIZES = [digit * 10**power for power in range(2, 9) for digit in (1, 2, 5)]
MAX_BINS = 150  # along the longest chromosome
NUDGE = 1e-9  # so that rounding never decides the bin of a value on an edge
HISTOGRAMS = {
    "maf": ("Minor allele frequency", 0.5),
    "observed_het": ("Observed heterozygosity", 1),
    "expected_het": ("Expected heterozygosity", 0.5),
    "pic": ("PIC", 0.375),
    "hwe_p": ("Hardy-Weinberg p", 1),
}


def figures(run: Run, tables: Tables) -> style.Figures:
    everyone, whole = pl.col("group_name").is_null(), pl.col("chrom").is_null()
    snps, summary = tables("marker_stats").filter(everyone), ordered(tables)
    if chromosomes := summary.filter(everyone).drop_nulls("span")["chrom"].to_list():
        yield "density", density(snps, chromosomes)
    changes = tables("marker_substitutions").filter(everyone, whole).sort("substitution")
    n_accessions = summary.filter(everyone, whole)["n_accessions"].item()
    yield "distributions", distributions(snps, changes, n_accessions)
    if len(groups := summary.filter(~everyone, whole)):
        yield "groups", by_group(groups, run.options["by"])


def density(snps: pl.DataFrame, chromosomes: list[str]) -> Figure:
    positions = [snps.filter(chrom=name)["pos"].drop_nulls().to_numpy() for name in chromosomes]
    longest = max(map(np.max, positions))
    size = next((size for size in BIN_SIZES if longest <= size * MAX_BINS), BIN_SIZES[-1])
    counts = [np.bincount((pos - 1).clip(min=0) // size) for pos in positions]
    figure, axes = style.single_plot(style.PAGE_INCHES, min(1.5 + 0.22 * len(counts), 10))
    scale = Normalize(1, np.concatenate(counts).max(initial=2))
    for row, bins in enumerate(counts):
        edges = np.arange(len(bins) + 1) * size / 1e6
        axes.barh(row, edges[-1], 0.7, color="0.9", zorder=0)
        cells = np.ma.masked_equal(bins[None], 0)
        mesh = axes.pcolormesh(edges, [row - 0.35, row + 0.35], cells, norm=scale, cmap=style.FALLING)
    axes.set_yticks(range(len(counts)), [short(name) for name in chromosomes], size=min(8, 500 / len(counts)))
    axes.set(ylim=(len(counts) - 0.4, -0.6), xlabel="Position (Mb)", ylabel="Chromosome")
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
    ticks = MaxNLocator(5, integer=True)
    figure.colorbar(mesh, label=f"SNPs in {format_window(size)}", ticks=ticks, fraction=0.04, pad=0.02)
    axes.set_title(f"Density of {sum(map(len, positions)):,} SNPs on chromosomes; grey has none")
    return figure


def distributions(snps: pl.DataFrame, changes: pl.DataFrame, n_accessions: int) -> Figure:
    figure, grid = style.page_grid(4.4, 2, 3)
    *panels, last = grid.flat
    bins = int(np.clip(n_accessions // 2, 5, 25))  # few accessions give few distinct values
    for axes, (column, (label, highest)) in zip(panels, HISTOGRAMS.items(), strict=True):
        values = snps[column].drop_nulls().to_numpy()
        axes.set_visible(len(values) > 0)
        nudged = (values + NUDGE).clip(max=highest)
        axes.hist(nudged, bins, range=(0, highest), color=style.BLUE, edgecolor="white", lw=0.3)
        mean = f"Mean {values.mean():.3f}" if len(values) and column != "hwe_p" else ""
        axes.set(xlabel=label, ylabel="SNPs")
        axes.set_title(mean, size=8)
    last.set_visible(len(changes) > 0)
    _substitutions(last, changes)
    return style.titled(figure, f"{len(snps):,} SNPs in {n_accessions:,} accessions")


def _substitutions(axes: Axes, changes: pl.DataFrame) -> None:
    kinds = {True: ("Transitions", style.VERMILION), False: ("Transversions", style.SKY)}
    for is_transition, (label, colour) in kinds.items():
        if len(rows := changes.filter(is_transition=is_transition)):
            axes.bar(rows["substitution"].to_list(), rows["n_snps"], color=colour, label=label)
    if len(changes):
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=2, columnspacing=1, handlelength=1)
    axes.tick_params("x", labelrotation=90, labelsize=7)
    axes.set(xlabel="REF>ALT", ylabel="SNPs")


def by_group(groups: pl.DataFrame, by: str) -> Figure:
    figure = Figure(figsize=(style.PAGE_INCHES, min(1.4 + 0.2 * len(groups), 12)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    rows = np.arange(len(groups))
    kinds = ("observed_het", "Observed", "o", style.VERMILION), ("expected_het", "Expected", "D", style.BLUE)
    for column, label, marker, colour in kinds:
        left.plot(groups[column].to_numpy(), rows, marker, color=colour, ms=4, label=label, clip_on=False)
    labels = [f"{short(name)} ({n:,})" for name, n in groups.select("group_name", "n_accessions").rows()]
    left.set_yticks(rows, labels, size=min(8, 650 / len(groups)))
    left.set(xlim=(0, None), ylim=(len(groups) - 0.5, -0.5), xlabel="Mean heterozygosity")
    left.grid(axis="y", color="0.92")
    left.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    right.barh(rows, 100 * groups["n_polymorphic"] / groups["n_snps"], 0.6, color=style.SKY)
    right.set(xlim=(0, 100), xlabel="Polymorphic SNPs (%)")
    return style.titled(figure, f"Diversity by {short(by)} (number of accessions)")
