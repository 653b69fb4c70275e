"""Gene models, with their variants above them at the height of their p-values."""

from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.plots.scans import LOG_P

MAX_GENES, MAX_LABELS = 4, 8
KINDS = {  # each with its colour and marker
    "High impact, such as a stop": ("black", "X"),
    "Deleterious by SIFT": (style.VERMILION, "v"),
    "Changes the protein": (style.BLUE, "s"),
    "Other variant": (style.GREY, "o"),
}


def gene_models(trait: str, genes: pl.DataFrame, exons: pl.DataFrame, variants: pl.DataFrame) -> Figure:
    genes = genes.head(MAX_GENES)
    figure, grid = style.page_grid(0.7 + 1.7 * len(genes), len(genes), 1, squeeze=False)
    is_harmful = pl.col("sift").str.to_lowercase().str.starts_with("deleterious")
    severe = pl.when(impact="high").then(0).when(is_harmful).then(1)
    kind = severe.when("is_protein_changing").then(2).otherwise(3)
    variants = variants.with_columns(kind=kind, x=pl.col("pos") / 1000, y=pl.col("neg_log10_p").fill_null(0))
    for axes, gene in zip(grid.flat, genes.to_dicts(), strict=True):
        _model(axes, gene, exons.filter(gene=gene["gene"]), variants.filter(gene=gene["gene"]))
    shown = set(variants.join(genes, "gene", "semi")["kind"])
    handles = [
        Line2D([], [], color=colour, marker=marker, ls="", ms=4, label=label)
        for index, (label, (colour, marker)) in enumerate(KINDS.items())
        if index in shown
    ]
    handles.append(Line2D([], [], color="black", marker="*", ls="", ms=5, label="Lead SNP"))
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), columnspacing=1)
    title = f"Genes nearest to hits for {short(trait)}. Thick boxes are coding; untested variants are at 0"
    figure.suptitle(title, fontsize=9)
    return figure


def relative_to_lead(gene: dict[str, Any]) -> str:
    place = f"{gene['distance'] / 1000:,.1f} kb from" if gene["distance"] else "contains"
    return f"{place} {short(gene['lead'])}"


def _model(axes: Axes, gene: dict[str, Any], exons: pl.DataFrame, variants: pl.DataFrame) -> None:
    axes.use_sticky_edges = False
    top = max([1.0, *variants["y"]])
    level, start, end = -0.2 * top, gene["start_pos"] / 1000, gene["end_pos"] / 1000
    axes.plot([start, end], [level] * 2, color="black", linewidth=0.7)
    for feature, height in (("exon", 0.08), ("cds", 0.18)):
        boxes = exons.filter(feature=feature).sort("start_pos")
        widths, lefts = (boxes["end_pos"] - boxes["start_pos"] + 1) / 1000, (boxes["start_pos"] - 0.5) / 1000
        axes.barh(level, widths, height * top, lefts, color="0.25")
    _number_exons(axes, exons.filter(feature="exon"), gene["strand"], level - 0.11 * top, (end - start) / 50)
    axes.vlines(variants["x"], level, variants["y"], color="0.8", linewidth=0.6, zorder=0)
    for index, (colour, marker) in enumerate(KINDS.values()):
        points = variants.filter(kind=index)
        axes.scatter(points["x"], points["y"], 16, colour, marker=marker, linewidths=0, zorder=5 - index)
    if not gene["distance"]:
        axes.plot(gene["lead_pos"] / 1000, 2.3 * level, "*", color="black", ms=5)
    named: list[float] = []
    changes = variants.filter(pl.col("kind") < 3).drop_nulls("protein_change").sort(-pl.col("y"), "kind", "x")
    for x, y, change in changes.select("x", "y", "protein_change").rows():
        if len(named) < MAX_LABELS and all(abs(x - other) > (end - start) / 16 for other in named):
            named.append(x)
            axes.text(x, y + 0.06 * top, short(change, 9), size=6, ha="center", va="bottom")
    strand = {"+": " →", "-": " ←"}.get(gene["strand"], "")
    axes.set_title(f"{short(exons['transcript'][0])}{strand}  {relative_to_lead(gene)}", size=7.5)
    axes.set_xlabel(f"Position, kb (chromosome {gene['chrom']})")
    axes.set(ylabel=LOG_P, ylim=(-0.55 * top, 1.25 * top))
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= 1.2 * top])
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")


def _number_exons(axes: Axes, exons: pl.DataFrame, strand: str, height: float, min_gap: float) -> None:
    """Count from the transcript's start, and skip a number that would touch the one before."""
    middles = ((exons["start_pos"] + exons["end_pos"]) / 2000).sort(descending=strand == "-")
    previous = None
    for number, middle in enumerate(middles, 1):
        if previous is None or abs(middle - previous) >= min_gap:
            axes.text(middle, height, str(number), size=5.5, color="0.35", ha="center", va="top")
            previous = middle
