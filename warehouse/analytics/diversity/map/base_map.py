"""The base of a map: land, borders and degrees, in an equirectangular projection centred on the map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from warehouse.analytics.shared.countries import Extent, all_countries, land
from warehouse.analytics.shared.plots import style

WIDEST, TALLEST = 5.6, 5.6  # inches
MIN_NAMED = 0.004  # a country is labelled if it covers this share of the map


@dataclass(frozen=True)
class Base:
    extent: Extent
    outline: Path
    width: float  # inches
    height: float
    names: list[tuple[float, float, str]]


def base_of(extent: Extent) -> Base:
    across, up = extent.east - extent.west, extent.north - extent.south
    shape = up / across / max(np.cos(np.radians(extent.south + up / 2)), 0.3)
    width = min(WIDEST, TALLEST / shape)
    parts = np.concatenate([land()[0], shapely.transform(land()[0], lambda xy: xy + np.array([360, 0]))])
    parts = parts[shapely.STRtree(parts).query(shapely.box(*extent))]
    parts = shapely.simplify(parts, max(across, up) / 2500, preserve_topology=False)
    rings = shapely.get_exterior_ring(shapely.get_parts(parts[~shapely.is_empty(parts)]))
    outline = Path.make_compound_path(*(Path(shapely.get_coordinates(ring), closed=True) for ring in rings))
    names = []
    for country in all_countries():
        x, y = float(extent.unwrapped(np.array(country.longitude))), country.latitude
        is_inside = 0.04 < (x - extent.west) / across < 0.96 and 0.03 < (y - extent.south) / up < 0.97
        if is_inside and shapely.area(country.parts).sum() > MIN_NAMED * across * up:
            names.append((x, y, country.code))
    return Base(extent, outline, width, width * shape, names)


def blank_map(base: Base) -> tuple[Figure, Axes, PathPatch]:
    """Return a map with room for a legend and a caption, and its land as a patch for clipping."""
    height = max(base.height, 2.7) + 1.25
    figure = Figure(figsize=(style.PAGE_INCHES + 0.5, height))
    left, bottom = 0.5 + (WIDEST - base.width) / 2, height - 0.4 - base.height
    inches = figure.get_figwidth()
    axes = figure.add_axes((left / inches, bottom / height, base.width / inches, base.height / height))
    ground = PathPatch(base.outline, facecolor=style.LAND, linewidth=0)
    axes.add_artist(ground)
    axes.add_artist(PathPatch(base.outline, fill=False, edgecolor=style.BORDER, linewidth=0.3, zorder=2))
    for x, y, name in base.names:
        axes.text(x, y, name, size=5, color=style.GREY, ha="center", va="center", zorder=2)
    axes.set(xlim=base.extent[0::2], ylim=base.extent[1::2], facecolor=style.SEA)
    axes.spines[:].set_visible(True)
    for axis, letters, size in ((axes.xaxis, "WE", base.width), (axes.yaxis, "SN", base.height)):
        axis.set_major_locator(MaxNLocator(int(size * 1.4) + 1, steps=[1, 2, 3, 5, 10]))
        axis.set_major_formatter(_degrees(letters))
    axes.tick_params(labelsize=7)
    return figure, axes, ground


def _degrees(letters: str) -> FuncFormatter:
    def label(value: float, _: Any) -> str:
        value = round((value + 180) % 360 - 180, 6)
        return f"{abs(value):g}°{letters[int(value > 0)] if value % 180 else ''}"

    return FuncFormatter(label)
