"""Tracks of dots along the genome, laid out as in a Manhattan plot."""

import re

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome_layout import GAP, lay_out
from warehouse.genetics.chromosomes import UNPLACED

MIDDLE = (pl.col("start_pos") + pl.col("end_pos")) // 2


def along_genome(axes: Axes, rows: pl.DataFrame) -> pl.DataFrame:
    """Add the plot coordinate `x` to rows that have `chrom` and `pos`, and label the axis."""
    placed, spans = lay_out(rows)
    axes.set(xlim=(-GAP, 1 + GAP), xlabel="Chromosome")
    if len(spans) == 1 and UNPLACED not in spans and placed["pos"].n_unique() > 1:
        _mark_megabases(axes, placed)
    else:
        _mark_chromosomes(axes, spans)
    return placed


def track(axes: Axes, rows: pl.DataFrame, column: str, label: str) -> None:
    rows = rows.drop_nulls(column)
    size = float(np.clip(110 / np.sqrt(len(rows) + 1), 1.5, 3.2))
    for parity, colour in enumerate((style.BLUE, style.SKY)):
        dots = rows.filter(pl.col("order") % 2 == parity)
        axes.plot(dots["x"], dots[column], "o", color=colour, markersize=size, mew=0, rasterized=True)
    axes.set_ylabel(label)


def short(name: str, width: int = 24) -> str:
    return name if len(name) <= width else f"{name[: width - 1]}…"


def _mark_chromosomes(axes: Axes, spans: dict[str, tuple[float, float]]) -> None:
    labels = [re.sub(r"(?i)^.*ch(romosome|rom|r)?[_-]?0*(?=\d)", "", name)[-10:] for name in spans]
    widths = [width for _, width in spans.values()]
    is_tight = any(width + GAP < 0.011 * len(label) for width, label in zip(widths, labels, strict=True))
    axes.set_xticks([start + width / 2 for start, width in spans.values()], labels)
    if is_tight:
        axes.tick_params("x", labelsize=6, labelrotation=90)
        axes.set_xlabel("Chromosome" if max(map(len, labels)) < 4 else "")


def _mark_megabases(axes: Axes, snps: pl.DataFrame) -> None:
    first, last = (bound(snps["pos"].to_numpy()) / 1e6 for bound in (np.min, np.max))
    ticks = [tick for tick in MaxNLocator(10).tick_values(first, last) if first <= tick <= last]
    axes.set_xticks([(tick - first) / (last - first) for tick in ticks], [f"{tick:.10g}" for tick in ticks])
    axes.set_xlabel(f"Position on chromosome {snps['chrom'][0]} (Mb)")
