"""Regional plots, and the trait by the genotypes of one locus and of two."""

import textwrap
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from warehouse.analytics.association.locus.haplotype_plot import haplotype_plot
from warehouse.analytics.association.locus.text import strongest_first
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.plots.scans import LOG_P
from warehouse.analytics.shared.text import Run, Tables
from warehouse.errors import count

Row = dict[str, Any]
MAX_REGIONS, MAX_BOXES, MAX_PAIRS, MAX_HAPLOTYPED = 5, 6, 3, 2
R2_COLOURS = [style.INDIGO, style.SKY, style.GREEN, style.ORANGE, style.VERMILION]
LEAD_COLOUR = style.PURPLE
SET_MARKERS = "osv^<>pH"
GENE_ROWS, MAX_NAMED_GENES = 4, 30


def figures(run: Run, tables: Tables) -> style.Figures:
    loci, carriers = strongest_first(tables), tables("locus_carriers").drop_nulls("value")
    for locus in loci.drop_nulls("start_pos").head(MAX_REGIONS).to_dicts():
        snps, genes = (tables(view).filter(lead=locus["variant"]) for view in ("locus_snps", "locus_genes"))
        yield f"region-{locus['variant']}", regional(run, locus, snps, genes)
    haplotypes = tables("locus_haplotypes")
    for lead in loci.filter(pl.col("variant").is_in(haplotypes["lead"].implode()))["variant"][
        :MAX_HAPLOTYPED
    ]:
        snps = tables("locus_snps").filter("in_haplotypes", lead=lead)
        yield f"haplotypes-{lead}", haplotype_plot(run, lead, haplotypes.filter(lead=lead), snps)
    if len(carriers):
        yield "genotypes", by_genotype(run, loci.head(MAX_BOXES), carriers)
        yield "values", distribution(run, carriers.unique("accession")["value"])
    if len(pairs := strongest_first(tables, "locus_pairs").drop_nulls("effect_1")):
        yield "pairs", by_two_genotypes(run, pairs.head(MAX_PAIRS), carriers)


def regional(run: Run, locus: Row, snps: pl.DataFrame, genes: pl.DataFrame) -> Figure:
    heights = [3, 1, 1.2] if len(genes) else [3, 1]
    figure = Figure(figsize=(style.PAGE_INCHES, 0.9 + 0.75 * sum(heights)), layout="constrained")
    top, causes, *track = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    snps = snps.with_columns(x=pl.col("pos") / 1e6).sort("r2")
    own = pl.when("is_credible").then("pip")
    snps = snps.with_columns(pip=pl.coalesce(own, "region_pip", "pip"))
    for axes, column in ((top, "neg_log10_p"), (causes, "pip")):
        dots = snps.drop_nulls(column)
        classes = np.digitize(dots["r2"].fill_null(0).to_numpy(), [0.2, 0.4, 0.6, 0.8])
        axes.scatter(dots["x"], dots[column], 14, np.array(R2_COLOURS)[classes], linewidths=0, zorder=3)
        lead = dots.filter(variant=locus["variant"])
        axes.scatter(lead["x"], lead[column], 30, LEAD_COLOUR, marker="D", linewidths=0, zorder=4)
        axes.axvspan(locus["start_pos"] / 1e6, locus["end_pos"] / 1e6, color="0.9", zorder=0)
    _ring_sets(causes, snps, run.options["coverage"])
    causes.set(ylabel="Probability", ylim=(-0.12, 1.15), yticks=[0, 0.5, 1])
    top.set(ylabel=LOG_P, ylim=(0, None))
    labels = [f"{low / 10:g}–{(low + 2) / 10:g}" for low in range(0, 10, 2)]
    handles = [Line2D([], [], color=c, marker="o", ls="", ms=4) for c in R2_COLOURS]
    handles += [Line2D([], [], color=LEAD_COLOUR, marker="D", ls="", ms=4), Line2D([], [], color="0.9", lw=6)]
    labels = [f"r² {labels[0]}", *labels[1:], "Lead", f"Interval of r² ≥ {run.options['min_r2']:g}"]
    top.legend(
        handles, labels, ncols=7, loc="lower left", bbox_to_anchor=(0, 1), columnspacing=1, borderpad=0
    )
    if len(rates := snps.drop_nulls("cm_per_mb").sort("x")):
        right = top.twinx()
        right.plot(rates["x"], rates["cm_per_mb"], color=style.GREY, linewidth=0.7)
        highest = rates["cm_per_mb"].to_numpy().max()
        right.set(ylabel="Recombination (line), cM/Mb", ylim=(0, 0.1 + 1.5 * highest))
        right.spines["right"].set_visible(True)
    for axes in track:
        _gene_track(axes, genes, locus["pos"])
    bottom = (track or [causes])[0]
    bottom.set_xlabel(f"Position, Mb (chromosome {locus['chrom']})")
    bottom.ticklabel_format(axis="x", useOffset=False)
    title = f"{short(run.trait, 50)} around {short(locus['variant'], 40)}"
    return style.titled(figure, title)


def _ring_sets(axes: Axes, snps: pl.DataFrame, coverage: float) -> None:
    """Ring the SNPs of each credible set with a shape of its own."""
    numbered = snps.with_columns(set=pl.coalesce("credible_set", pl.when("is_credible").then(1)))
    sets = numbered.drop_nulls("set").sort("set").partition_by("set")
    for members in sets:
        number = members["set"][0]
        label = f"{'Lead' if number == 1 else f'Set {number}'}: {count(len(members), 'SNP')}"
        ring: Row = {"marker": SET_MARKERS[(number - 1) % len(SET_MARKERS)], "edgecolors": "black", "lw": 0.6}
        axes.scatter(members["x"], members["pip"], 60, "none", zorder=5, label=label, **ring)
    if not sets:
        axes.set_title("No credible set", size=7, color=style.GREY)
        return
    handles = [
        Line2D([], [], ls="", label=f"{100 * coverage:g}% credible sets"),
        *axes.collections[-len(sets) :],
    ]
    place: Row = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0, "handletextpad": 0.2}
    axes.legend(handles=handles, ncols=6, columnspacing=1, **place)


def _gene_track(axes: Axes, genes: pl.DataFrame, lead: int) -> None:
    """Draw every gene. Label those nearest to the lead, as long as there is room."""
    spans = genes.select(start=pl.col("start_pos") / 1e6, end=pl.col("end_pos") / 1e6)
    axes.barh(0, spans["end"] - spans["start"], 0.5, spans["start"], color=style.BLUE, ec=style.BLUE, lw=0.3)
    left, right = axes.get_xlim()
    taken: list[list[tuple[float, float]]] = [[] for _ in range(GENE_ROWS)]
    away = pl.max_horizontal(pl.col("start_pos") - lead, lead - pl.col("end_pos"))
    near = genes.sort(away).head(MAX_NAMED_GENES).select("gene", "start_pos", "end_pos", "strand")
    for gene, start, end, strand in near.rows():
        label = {"+": "{}→", "-": "←{}"}.get(strand, "{}").format(short(gene, 24))
        half = 0.0046 * (len(label) + 1) * (right - left)
        x = min(max((start + end) / 2e6, left + half), right - half)
        for row, others in enumerate(taken, 1):
            if all(abs(x - other) > half + reach for other, reach in others):
                others.append((x, half))
                axes.plot([start / 1e6, end / 1e6], [0.4 - row] * 2, color=style.BLUE, linewidth=1.2)
                axes.text(x, -row - 0.08, label, size=5.5, ha="center", va="center", style="italic")
                break
    axes.set(xlim=(left, right), ylim=(-GENE_ROWS - 0.6, 0.5), yticks=[], ylabel=f"{len(genes):,} genes")


def _panels(title: str, n: int) -> tuple[Figure, list[Axes]]:
    columns, rows = min(n, 3), -(-n // 3)
    width = max(style.COLUMN_INCHES, style.PAGE_INCHES * columns / 3)
    figure = Figure(figsize=(width, 0.4 + 2.5 * rows), layout="constrained")
    figure.suptitle(textwrap.fill(title, int(12 * width)), x=0.01, ha="left", size=9, weight="bold")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(n)]


def by_genotype(run: Run, loci: pl.DataFrame, carriers: pl.DataFrame) -> Figure:
    figure, panels = _panels(f"{short(run.trait, 50)} by genotype, not adjusted", len(loci))
    for axes, locus in zip(panels, loci.to_dicts(), strict=True):
        rows = carriers.filter(lead=locus["variant"]).sort("dosage", "genotype")
        groups, labels = rows.partition_by("genotype"), []
        for x, group in enumerate(groups):
            values = group["value"].to_numpy()
            jitter = (np.arange(len(values)) * 0.618034 % 1 - 0.5) / 2
            axes.plot(x + jitter, values, "o", color=style.SKY, ms=2, mew=0, alpha=0.7, rasterized=True)
            axes.boxplot(values, positions=[x], widths=0.6, showfliers=False, medianprops={"color": "black"})
            labels.append(f"{_genotype(group['genotype'][0])}\n{len(values):,}")
        axes.set_xticks(range(len(groups)), labels, size=7 if len(groups) < 5 else 5)
        effects = {"per " + short(locus["alt"], 6): "effect", "a": "additive", "d": "dominance"}
        numbers = ", ".join(f"{k} {locus[c]:+.3g}" for k, c in effects.items() if locus[c] is not None)
        numbers += f"; {locus['coding']}" if locus["coding"] not in (None, "additive") else ""
        allele = locus["favourable_allele"]
        good = f"; {short(allele, 6)} is favourable" if allele else ""
        axes.set_title(f"{short(locus['variant'], 22)}{good}\n{numbers}", size=7)
        axes.set(xlabel="Genotype, and accessions", ylabel=short(run.trait, 30))
    return figure


def distribution(run: Run, values: pl.Series) -> Figure:
    figure, (axes,) = _panels(f"{short(run.trait, 50)} as scanned, in {len(values):,} accessions", 1)
    axes.hist(values.to_numpy(), "sturges" if len(values) < 200 else 25, color=style.BLUE)
    axes.set(xlabel=short(run.trait, 30), ylabel="Accessions")
    return figure


def _genotype(text: str) -> str:
    return short(text if text.count("/") < 2 else text.replace("/", ""), 10)


def by_two_genotypes(run: Run, pairs: pl.DataFrame, carriers: pl.DataFrame) -> Figure:
    figure, panels = _panels(f"{short(run.trait, 50)} by two loci: means ± SE, not adjusted", len(pairs))
    for axes, pair in zip(panels, pairs.to_dicts(), strict=True):
        first, second = (carriers.filter(lead=pair[lead]) for lead in ("lead_1", "lead_2"))
        order = first.sort("dosage", "genotype")["genotype"].unique(maintain_order=True).to_list()
        both = first.join(second.select("accession", other="genotype", copies="dosage"), "accession")
        means = both.group_by("other", "copies", "genotype").agg(
            mean=pl.mean("value"), se=(pl.std("value") / pl.len().sqrt()).fill_null(0)
        )
        means = means.with_columns(x=pl.col("genotype").cast(pl.Enum(order)).to_physical())
        lines = means.sort("copies", "other", "x").partition_by("other")
        for index, (line, colour) in enumerate(zip(lines, style.PALETTE, strict=False)):
            x, label = line["x"].to_numpy() + 0.05 * (index - len(lines) // 2), _genotype(line["other"][0])
            axes.errorbar(x, line["mean"], line["se"], color=colour, marker="o", ms=3, lw=0.9, label=label)
        axes.set_xticks(range(len(order)), list(map(_genotype, order)))
        axes.set(xlabel=short(pair["lead_1"], 28), ylabel=short(run.trait, 30))
        axes.legend(title=short(pair["lead_2"], 22), title_fontsize=6.5, fontsize=6.5)
        p = pair["interaction_p"]
        axes.set_title("No test of interaction" if p is None else f"Interaction p = {p:.2g}", size=7)
    return figure
