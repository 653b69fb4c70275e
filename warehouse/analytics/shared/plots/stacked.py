"""Manhattan plots one above the other, on one genome axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import along_genome, short
from warehouse.analytics.shared.plots.scans import draw_quantiles, draw_scan


@dataclass(frozen=True)
class Track:
    title: str
    snps: pl.DataFrame  # variant_id, variant, chrom, pos and neg_log10_p; and rank, if they are thinned
    about: dict[str, Any]  # the thresholds and lambda_gc, as in gwas_summary
    leads: pl.DataFrame  # the variant_id of the SNPs to label


def stacked(title: str, tracks: Sequence[Track], *, with_qq: bool, marked: Sequence[int] = ()) -> Figure:
    """Draw the tracks, with a vertical line at each `marked` variant of the first track."""
    widths, height = [5, 1] if with_qq else [5], 0.8 + 1.5 * len(tracks)
    figure, grid = style.page_grid(height, len(tracks), len(widths), squeeze=False, width_ratios=widths)
    last = grid[-1, 0]
    placed = along_genome(last, pl.concat(track.snps.with_columns(track=i) for i, track in enumerate(tracks)))
    lines = placed.filter(pl.col("variant_id").is_in(marked), track=0)["x"]
    for index, (track, (axes, *beside)) in enumerate(zip(tracks, grid, strict=True)):
        draw_scan(axes, placed.filter(track=index), track.about, track.leads)
        axes.vlines(lines, *axes.get_ylim(), color="0.8", linewidth=0.6, zorder=0)
        axes.set_title(track.title, size=8)
        if axes is not last:
            axes.set(xlim=last.get_xlim(), xticks=last.get_xticks(), xticklabels=[])
        if beside:
            _inset(beside[0], track, is_last=axes is last)
    keys = {n: h for axes in grid[:, 0] for h, n in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside lower right", ncols=3)
    return style.titled(figure, short(title, 95))


def _inset(axes: Axes, track: Track, *, is_last: bool) -> None:
    draw_quantiles(axes, track.snps["neg_log10_p"].to_numpy(), track.snps["rank"].to_numpy())
    axes.set(ylabel="", xlabel="Expected" if is_last else "")
    axes.set_title(f"λ = {track.about['lambda_gc']:.2f}", size=8)
