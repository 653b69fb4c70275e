"""The decay of LD, heat maps, and genetic against physical position."""

import re
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from warehouse.analytics.markers.ld.tables import CHOSEN
from warehouse.analytics.markers.ld.text import CURVES, distance_columns, format_distance, in_order, overall
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.text import Run, Tables
from warehouse.genetics.chromosomes import natural_key

MAX_DOTS, MAX_PANELS, MAX_NAMED = 20_000, 30, 30
COLOURS = {"observed": "black", "hill-weir": style.VERMILION, "loess": style.BLUE}


def figures(run: Run, tables: Tables) -> style.Figures:
    curves, rows = tables("ld_curves").sort("distance"), in_order(tables("ld_decay"))
    if len(curves):
        pairs = tables("ld_pairs")
        dots = pairs.clear() if run.options["min_r2"] else pairs.gather_every(1 + len(pairs) // MAX_DOTS)
        yield "decay", decay(overall(tables), curves.filter(pl.col("chrom").is_null()), dots)
    if curves["chrom"].drop_nulls().n_unique() > 1:
        yield "decay-by-chromosome", decay_by_chromosome(rows, curves.drop_nulls("chrom"))
    maps = sorted(tables("ld_regions").partition_by("region"), key=lambda m: natural_key(m["region"][0]))
    if run.options["region"] or run.options["variant"] or len(maps) == 1:
        yield from zip(_kinds([cells["region"][0] for cells in maps]), map(heat_map, maps), strict=True)
    elif maps:
        yield "heat", heat_maps(maps)
    if len(rates := tables("recombination_rates")):
        yield "recombination", marey_maps(in_order(rates, "pos"))


def _kinds(regions: list[str]) -> list[str]:
    """Return a distinct file name for each heat map. Marker names can contain any character."""
    kinds: list[str] = []
    for region in regions:
        kind = "heat-" + re.sub(r"[^\w-]", "-", region[:60])
        while kind.lower() in map(str.lower, kinds):
            kind += "-"
        kinds.append(kind)
    return kinds


def _panels(n: int, title: str, x: str, y: str, max_columns: int = 5) -> tuple[Figure, list[Axes]]:
    """Make a grid with fixed margins, because an automatic layout of thirty panels takes seconds."""
    columns = min(max_columns, int(np.ceil(np.sqrt(n))) + (n > 2), n)
    rows = -(-n // columns)
    height = 0.9 + rows * min(3.0, 6.4 / columns)
    figure = Figure(figsize=(style.PAGE_INCHES, height))
    margins = {"left": 0.09, "right": 0.91, "bottom": 0.5 / height, "top": 1 - 0.5 / height}
    grid = figure.add_gridspec(rows, columns, wspace=0.45, hspace=0.45, **margins)
    figure.suptitle(title, x=0.02, y=1 - 0.08 / height, ha="left", size=9, weight="bold")
    figure.supxlabel(x, size=8, y=0.08 / height)
    figure.supylabel(y, size=8)
    panels = [figure.add_subplot(grid[index]) for index in range(n)]
    for axes in panels:
        axes.tick_params(labelsize=6)
        axes.locator_params(nbins=3 if columns > 2 else 7)
    return figure, panels


def _curves(axes: Axes, row: dict[str, Any], curves: pl.DataFrame) -> None:
    x = curves["distance"] / 1e3
    axes.plot(x, curves["mean_r2"], "o", color="black", ms=1.8, mew=0, label="Mean of a class of distance")
    for curve, prefix in distance_columns(row).items():
        distance, colour = row[f"{prefix}_distance"], COLOURS[curve]
        label = f"{CURVES[curve]}: {'no distance' if distance is None else format_distance(distance)}"
        if curve == "observed":
            point = ([], []) if distance is None else (distance / 1e3, row["decay_r2"])
            axes.plot(*point, "D", color=colour, mec="white", mew=0.5, ms=4, zorder=3, label=label)
        else:
            axes.plot(x, curves[f"{curve.replace('-', '_')}_r2"], color=colour, linewidth=1.1, label=label)
        if distance is not None and prefix == "decay":
            axes.vlines(distance / 1e3, 0, row["decay_r2"], color=colour, linewidth=0.6, linestyle=":")
    axes.axhline(row["decay_r2"], color=style.GREY, lw=0.6, linestyle="--", label=f"r² = {row['decay_r2']:g}")
    axes.set(xlim=(0, None), ylim=(0, None))


def decay(row: dict[str, Any], curves: pl.DataFrame, pairs: pl.DataFrame) -> Figure:
    figure, axes = style.single_plot(style.PAGE_INCHES, 3.4)
    if len(pairs):
        label = f"{len(pairs):,} of the pairs"
        kilobases = pairs["distance"] / 1e3
        axes.plot(kilobases, pairs["r2"], "o", c="0.8", ms=1.2, mew=0, rasterized=True, label=label)
    _curves(axes, row, curves)
    axes.set(xlabel="Distance, kb", ylabel="r²")
    figure.legend(loc="outside right upper", markerscale=2)
    about = f"{row['n_pairs']:,} pairs in {row['n_accessions']:,} accessions"
    axes.set_title(f"Decay of LD: {about}", weight="bold")
    return figure


def decay_by_chromosome(rows: pl.DataFrame, curves: pl.DataFrame) -> Figure:
    shown = rows.join(curves, "chrom", "semi", maintain_order="left").head(MAX_PANELS).to_dicts()
    title = f"{CURVES[shown[0]['decay_curve']]} decay distances, with Hill-Weir (red) and LOESS (blue) curves"
    figure, panels = _panels(len(shown), title, "Distance, kb", "Mean r²")
    for axes, row in zip(panels, shown, strict=True):
        _curves(axes, row, curves.filter(chrom=row["chrom"]))
        reach = "" if row["decay_distance"] is None else f": {format_distance(row['decay_distance'])}"
        axes.set_title(row["chrom"][-14:] + reach, size=7)
    return figure


def _square(axes: Axes, cells: pl.DataFrame, n_ticks: int) -> tuple[AxesImage, list[str]]:
    """Draw r² with the SNPs at equal steps. The kth SNP is the second of k - 1 pairs."""
    later = cells.group_by("variant_2", "pos_2").len().sort("len")
    first = cells.filter(variant_2=later["variant_2"][0])
    names, positions = ([first[f"{c}_1"][0], *later[f"{c}_2"]] for c in ("variant", "pos"))
    square, order = np.eye(len(names)), pl.Enum(names)
    i, j = (cells[f"variant_{end}"].cast(order).to_physical().to_numpy() for end in (1, 2))
    square[i, j] = square[j, i] = cells["r2"].to_numpy()
    axes.set_facecolor("0.7")
    ticks = np.unique(np.linspace(0, len(names) - 1, n_ticks).round().astype(int))
    digits = int(np.clip(np.ceil(7.5 - np.log10(max(np.ptp(positions), 1))), 0, 6))
    labels = [f"{positions[tick] / 1e6:.{digits}f}" for tick in ticks]
    image = axes.imshow(square, cmap=style.HEAT, vmin=0, vmax=1, interpolation="none")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    return image, names


def heat_map(cells: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(5.6, 4.9), layout="constrained")
    axes, region = figure.add_subplot(), cells["region"][0]
    image, names = _square(axes, cells, 6)
    axes.set(xlabel="Position, Mb (SNPs at equal steps)", ylabel="Position, Mb")
    if len(names) <= MAX_NAMED:
        axes.set_yticks(range(len(names)), [name[:24] for name in names], size=6)
        axes.set_ylabel("")
    if region == CHOSEN:
        axes.set_xticks(range(len(names)), [name[:24] for name in names], size=6, rotation=90)
        axes.set_xlabel("")
    if (variant := region.removeprefix("around ")) in names:
        axes.plot(*[names.index(variant)] * 2, "D", color=style.BLUE, mec="white", ms=5)
    figure.colorbar(image, label="r²", shrink=0.6)
    axes.set_title(f"LD of {len(names):,} SNPs: {region[:45]}", weight="bold")
    return figure


def heat_maps(maps: list[pl.DataFrame]) -> Figure:
    title = "LD along each chromosome, in a sample of its SNPs at equal steps"
    figure, panels = _panels(len(maps), title, "Position, Mb", "Position, Mb")
    for axes, cells in zip(panels, maps, strict=True):
        image, _ = _square(axes, cells, 3)
        axes.set_title(cells["region"][0][-20:], size=7)
    figure.colorbar(image, figure.add_axes((0.925, 0.35, 0.012, 0.3)), label="r²").ax.tick_params(labelsize=6)
    return figure


def marey_maps(rates: pl.DataFrame) -> Figure:
    chroms = rates.partition_by("chrom")[:MAX_PANELS]
    title = "Genetic against physical position, and the recombination rate (red)"
    figure, panels = _panels(len(chroms), title, "Position, Mb", "Genetic position, cM", 4)
    figure.text(0.985, 0.5, "cM/Mb", color=style.VERMILION, rotation=90, ha="right", va="center")
    for axes, markers in zip(panels, chroms, strict=True):
        x, right = markers["pos"] / 1e6, axes.twinx()
        axes.plot(x, markers["cm"], "o", color=style.SKY, ms=1.8, mew=0, rasterized=True)
        axes.plot(x, markers["fitted_cm"], color=style.BLUE, linewidth=0.7)
        axes.set_title(markers["chrom"][0][-20:], size=7)
        right.plot(x, markers["cm_per_mb"], color=style.VERMILION, linewidth=0.7)
        right.set_ylim(0, None)
        right.tick_params(labelsize=6, colors=style.VERMILION)
    return figure
