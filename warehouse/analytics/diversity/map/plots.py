"""For each layer: a map of points, its surface if there is one, and its means by group."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from warehouse.analytics.diversity.map.base_map import Base, base_of, blank_map
from warehouse.analytics.diversity.map.text import MAX_DRAWN, layers_of
from warehouse.analytics.shared.countries import framed
from warehouse.analytics.shared.locations import IS_SURE
from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.text import Run, Tables
from warehouse.errors import count

Colours = dict[str, str] | ScalarMappable  # of classes, or of numbers

OTHER = style.PALE
MAX_GROUPS = 40
WIDEST_SYMBOL = 17  # points


def figures(run: Run, tables: Tables) -> style.Figures:
    points = tables("map_points")
    base = base_of(framed(run.options["extent"], points)) if points["latitude"].count() else None
    for key, title in layers_of(tables)[:MAX_DRAWN]:
        rows, cells, means = (tables(f"map_{v}").filter(**key) for v in ("points", "surfaces", "groups"))
        colours = _colours(rows, key["kind"])
        name = key["kind"] if key["kind"] in ("origin", "group", "ancestry") else "-".join(key.values())
        name, title = name.replace(" + ", "-"), short(title, 80)
        if base and rows["latitude"].count():
            yield name, _points(base, rows.drop_nulls("latitude"), colours, title)
        if base and len(cells):
            yield f"{name}-surface", _surface(base, rows, cells, colours, title)
        if means["mean"].count():
            yield f"{name}-groups", _groups(means, colours, title, run.options["by"] or "country")


def _colours(rows: pl.DataFrame, kind: str) -> Colours:
    if kind == "origin":
        return {"": style.BLUE}
    if kind in ("genotype", "group", "ancestry"):
        sizes = rows.group_by("category").agg(pl.col("value").fill_null(1).sum())
        kept = sizes.sort("value", "category", descending=[True, False]).head(len(style.PALETTE))
        ordered = kept.sort(pl.col("category").cast(pl.Float64, strict=False), "category")["category"]
        return dict(zip(ordered, style.PALETTE, strict=False))
    values = rows["value"].to_numpy()
    limits = (0, 1) if kind == "allele" else np.quantile(values, [0.01, 0.99], method="nearest")
    return ScalarMappable(Normalize(*limits), colormaps[style.RISING])


def _points(base: Base, rows: pl.DataFrame, colours: Colours, title: str) -> Figure:
    """Accessions that would hide each other share a symbol, with their mean colour or a slice per class."""
    figure, axes, _ = blank_map(base)
    north, east = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
    n = rows["accession"].n_unique()
    rows = rows.with_columns(x=base.extent.unwrapped(east)).filter(base.extent.holds(north, east))
    shown = rows["accession"].n_unique()
    min_size = 7 if shown <= 50 else 5 if shown <= 500 else 4
    rows = _with_symbols(base, rows, min_size)
    n_here = pl.col("accession").n_unique()
    symbols = rows.group_by("symbol").agg(pl.mean("x", "latitude", "value"), pl.first("mark"), n=n_here)
    max_n = symbols["n"].to_numpy().max(initial=1)
    power = min(0.3, np.log(WIDEST_SYMBOL / min_size) / np.log(max(max_n, 2)))
    symbols = symbols.with_columns(area=(min_size * pl.col("n") ** power) ** 2)
    symbols = symbols.sort("n", "symbol", descending=True)
    if isinstance(colours, dict):
        _pies(axes, symbols, rows, colours)
    else:
        shades = colours.to_rgba(symbols["value"].to_numpy())
        x, y, areas = symbols.select("x", "latitude", "area").to_numpy().T
        axes.scatter(x, y, areas, c=shades, edgecolors="white", linewidths=0.3, zorder=3)
    handles: list[Any] = [
        Line2D([], [], ls="", marker="o", ms=min_size * k**power, c=OTHER, mew=0, label=count(k, "accession"))
        for k in sorted({1, round(max_n**0.5), int(max_n)})
    ]
    if min_size * max_n**power > 11:  # the largest needs room in the key
        handles[-1:] = [Patch(visible=False, label=" "), handles[-1], Patch(visible=False, label=" ")]
    for mark, marker, label in (("country", "s", "Country only"), ("doubt", "x", "In doubt")):
        if len(marked := symbols.filter(mark=mark)):
            ink: dict[str, Any] = {"facecolors": "none", "edgecolors": "k"} if marker == "s" else {"c": "r"}
            x, y, areas = marked.select("x", "latitude", "area").to_numpy().T
            axes.scatter(x, y, areas * 1.3, marker=marker, lw=0.6, zorder=4, **ink)
            edge = "k" if marker == "s" else "r"
            handles.append(Line2D([], [], ls="", marker=marker, mfc="none", mec=edge, mew=0.6, label=label))
    _key(axes, colours, rows, handles)
    caption = count(shown, "accession") + (f"; {n - shown:,} more lie off this map." if n > shown else ".")
    if max_n > 1:
        how = "" if isinstance(colours, dict) else ", coloured by their mean"
        caption += f" Those at or near one place share a symbol{how}."
    return _titled(figure, axes, title, caption)


def _with_symbols(base: Base, rows: pl.DataFrame, min_size: float) -> pl.DataFrame:
    """Merge the sites that have the same mark and lie within a symbol's width of each other."""
    from scipy.spatial import KDTree

    mark = pl.when(pl.col("problem").is_null()).then("placed_by").otherwise(pl.lit("doubt"))
    rows, site = rows.with_columns(mark=mark), ["mark", "x", "latitude"]
    sites = rows.group_by(site).len().sort("len", *site, descending=True)
    west, south, east, north = base.extent
    scale = [1e6, 72 * base.width / (east - west), 72 * base.height / (north - south)]
    spots = sites.with_columns(pl.col("mark").rank("dense")).select(site).to_numpy() * scale
    tree, symbol = KDTree(spots), np.full(len(sites), -1)
    for index, spot in enumerate(spots):
        if symbol[index] < 0:
            near = np.array(tree.query_ball_point(spot, min_size))
            symbol[near[symbol[near] < 0]] = index
    return rows.join(sites.with_columns(symbol=symbol), site)


def _shares(rows: pl.DataFrame, colours: dict[str, str], by: str, value: str) -> dict[Any, Any]:
    """Return, for each value of `by`, the share of each colour, followed by that of all other classes."""
    order = {name: index for index, name in enumerate(colours)}
    totals = {key: np.zeros(len(colours) + 1) for key in rows[by].unique()}
    rows = rows.select(by, pl.col("category").fill_null(""), pl.col(value).fill_null(1))
    for key, category, amount in rows.rows():
        totals[key][order.get(category, -1)] += amount
    return {key: amounts / amounts.sum() for key, amounts in totals.items()}


def _pies(axes: Axes, symbols: pl.DataFrame, rows: pl.DataFrame, colours: dict[str, str]) -> None:
    shares, slices = _shares(rows, colours, "symbol", "value"), []
    for symbol, x, y, area in symbols.select("symbol", "x", "latitude", "area").rows():
        slices.append((Path.unit_circle(), "white", (area**0.5 + 0.6) ** 2 / 4, (x, y)))
        ends = 90 - 360 * np.cumsum([0, *shares[symbol]])
        for start, end, colour in zip(ends[1:], ends[:-1], [*colours.values(), OTHER], strict=True):
            if end - start > 0.5:
                wedge = Path.wedge(start, end) if end - start < 359.5 else Path.unit_circle()
                slices.append((wedge, colour, area / 4, (x, y)))
    if slices:
        paths, faces, areas, offsets = zip(*slices, strict=True)
        pies = PathCollection(paths, areas, offsets=offsets, offset_transform=axes.transData)
        pies.set(transform=IdentityTransform(), facecolor=faces, linewidth=0, zorder=3)
        axes.add_collection(pies, autolim=False)


def _surface(base: Base, rows: pl.DataFrame, cells: pl.DataFrame, colours: Colours, title: str) -> Figure:
    figure, axes, ground = blank_map(base)
    first, values = cells.row(0, named=True), cells["value"].to_numpy()
    west, south, step = base.extent.west, base.extent.south, first["cell_degrees"]
    across = ((base.extent.unwrapped(cells["longitude"].to_numpy()) - west) // step).astype(int)
    up = ((cells["latitude"].to_numpy() - south) // step).astype(int)
    image = np.zeros((up.max() + 1, across.max() + 1, 4))
    km = first["bandwidth_km"]
    caption = (
        f"Gaussian kernel of {km:,.{int(km < 10)}f} km over the sites (dots); it predicts "
        f"{max(first['cv_r2'], 0):.0%} of the variance at sites left out."
    )
    if isinstance(colours, dict):
        image[up, across] = [to_rgba(colours.get(name, OTHER)) for name in cells["category"]]
        image[up, across, 3] = 0.2 + 0.8 * values.clip(0, 1)
        caption += "\nThe leading class is shown, paler where its share is lower."
    else:
        image[up, across] = colours.to_rgba(values)
    limits = (west, west + step * image.shape[1], south, south + step * image.shape[0])
    axes.imshow(image, origin="lower", extent=limits, aspect="auto", zorder=1.5).set_clip_path(ground)
    sites = rows.filter(IS_SURE).unique(["latitude", "longitude"])
    east, area = base.extent.unwrapped(sites["longitude"].to_numpy()), 4 if len(sites) < 500 else 1
    axes.scatter(east, sites["latitude"], area, "k", edgecolors="white", linewidths=area / 16, zorder=3)
    _key(axes, colours, cells, [])
    return _titled(figure, axes, f"{title}, smoothed", caption)


def _class_handles(colours: dict[str, str], rows: pl.DataFrame) -> list[Any]:
    present = set(rows["category"].drop_nulls())
    prefix = "Population " if len(rows) and rows["kind"][0] == "ancestry" else ""
    labels = {colour: prefix + short(name, 22) for name, colour in colours.items() if name in present}
    handles: list[Any] = [Patch(color=colour, label=label) for colour, label in labels.items()]
    if n_others := len(present - set(colours)):
        handles.append(Patch(color=OTHER, label=count(n_others, "other")))
    return handles


def _key(axes: Axes, colours: Colours, rows: pl.DataFrame, handles: list[Any]) -> None:
    figure, box, top = axes.figure, axes.get_position(), 0.0
    inch = 1 / figure.bbox.height * figure.dpi
    if isinstance(colours, dict):
        handles = _class_handles(colours, rows) + handles
    else:
        top = 1.35
        bar = figure.add_axes((box.x1 + 0.025, box.y1 - 1.2 * inch, 0.017, 1.2 * inch))
        is_cut = len(rows) and rows["kind"][0] != "allele"
        figure.colorbar(colours, bar, extend="both" if is_cut else "neither").ax.tick_params(labelsize=7)
    if handles:
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (box.x1 + 0.01, box.y1 - top * inch)}
        figure.legend(handles=handles, borderaxespad=0, labelspacing=0.6, **place)


def _titled(figure: Figure, axes: Axes, title: str, caption: str) -> Figure:
    axes.set_title(title, weight="bold")
    axes.set_xlabel(f"{caption}\nOutlines: Natural Earth.", size=7, color=style.GREY)
    return figure


def _groups(means: pl.DataFrame, colours: Colours, title: str, by: str) -> Figure:
    groups = means.unique("group_name").sort("n_accessions", "group_name", descending=[True, False])
    order = ["group_name"] if isinstance(colours, dict) else ["mean", "group_name"]
    kept = groups.head(MAX_GROUPS).sort(order, descending=isinstance(colours, dict))
    figure, axes = style.single_plot(style.PAGE_INCHES, max(2.6, 1.1 + 0.15 * len(kept)))
    rows = np.arange(len(kept))
    if isinstance(colours, dict):
        shares = _shares(means, colours, "group_name", "mean")
        widths = np.array([shares[name] for name in kept["group_name"]]).T
        for width, end, colour in zip(widths, widths.cumsum(axis=0), [*colours.values(), OTHER], strict=True):
            axes.barh(rows, width, left=end - width, color=colour)
        figure.legend(handles=_class_handles(colours, means), loc="outside right center")
        axes.set(xlim=(0, 1), xlabel="Share")
    else:
        axes.errorbar(kept["mean"], rows, xerr=kept["se"].fill_null(0), fmt="o", ms=3, lw=0.8, c=style.BLUE)
        axes.set_xlabel("Mean ± standard error (none for one accession)")
        axes.grid(axis="y", linewidth=0.3, color=style.GRID)
    labels = [f"{short(g, 32)} ({n:,})" for g, n in kept.select("group_name", "n_accessions").rows()]
    axes.set_yticks(rows, labels)
    few = f", the {len(kept)} largest of {len(groups):,}" if len(kept) < len(groups) else ""
    axes.set(ylim=(-0.7, len(kept) - 0.3), ylabel=f"{short(by, 20)} (accessions){few}")
    return style.titled(figure, title)
