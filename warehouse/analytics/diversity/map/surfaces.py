"""Smooths a layer over the land near its collecting sites."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.diversity.map.layers import Layer
from warehouse.analytics.shared.countries import Extent, land
from warehouse.analytics.shared.locations import IS_SURE
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, warning
from warehouse.stats.general import smoothing

CELLS_ACROSS = 160
MIN_SITES, MAX_SITES, MAX_CLASSES = 5, 20_000, 100
MAX_REACH_KM, KM_PER_DEGREE = 400, 111.2
WEAK_R2 = 0.05


@dataclass(frozen=True)
class Grid:
    """The centres of the cells that touch land."""

    latitude: Floats
    longitude: Floats
    step: float


def land_grid(extent: Extent) -> Grid:
    import shapely

    step = max(extent.east - extent.west, extent.north - extent.south) / CELLS_ACROSS
    axes = (np.arange(low + step / 2, high, step) for low, high in (extent[0::2], extent[1::2]))
    east, north = (axis.ravel() for axis in np.meshgrid(*axes))
    east = (east + 180) % 360 - 180
    cells = shapely.box(east - step / 2, north - step / 2, east + step / 2, north + step / 2)
    kept = np.unique(shapely.STRtree(cells).query(land()[0], predicate="intersects")[1])
    return Grid(north[kept], east[kept], step)


def smoothed(
    layer: Layer, grid: Grid, bandwidth: float | None, reach: float | None, notes: list[Note]
) -> pl.DataFrame:
    """Return the rows of `map_surfaces`. Each site counts once, with the mean of its accessions."""
    rows, site = layer.rows.filter(IS_SURE), ["latitude", "longitude"]
    sites = rows.select(site).unique().sort(site).with_row_index("site")
    categories = rows["category"].unique().sort()
    title = f"{layer.name} ({layer.kind})"
    if not MIN_SITES <= len(sites) <= MAX_SITES:
        raise DataError(
            f"{title} has {count(len(sites), 'site')} with valid coordinates, but a surface needs "
            f"{MIN_SITES} to {MAX_SITES:,}.",
            fix="A country without coordinates is not a site. Leave out --surface to map the points.",
        )
    if len(categories) > MAX_CLASSES:
        problem = f"{title} has {len(categories):,} classes; the limit for a surface is {MAX_CLASSES}."
        raise DataError(problem, fix="Leave out --surface, or choose another --by.")
    rows = rows.join(sites, site, maintain_order="left")
    values = np.zeros((len(sites), len(categories)))
    columns = rows["category"].rank("dense").fill_null(1) - 1
    np.add.at(values, (rows["site"].to_numpy(), columns.to_numpy()), rows["value"].fill_null(1).to_numpy())
    values /= np.bincount(rows.unique("accession")["site"].to_numpy())[:, None]
    known = smoothing.on_sphere(*sites.select(site).to_numpy().T)
    chosen = smoothing.choose_bandwidth(known, values, bandwidth)
    cells = smoothing.on_sphere(grid.latitude, grid.longitude)
    reach = reach or min(CELLS_ACROSS / 10 * grid.step * KM_PER_DEGREE, MAX_REACH_KM)
    is_near = smoothing.nearest_km(cells, known) <= reach
    if not is_near.any():
        problem = f"No land on the map is within {reach:,.0f} km of a site of {title}."
        raise DataError(problem, fix="Change --extent or --reach.")
    found = smoothing.smooth(known, values, cells[is_near], chosen.km)
    if chosen.r2 < WEAK_R2:
        accuracy = f"it predicts {max(chosen.r2, 0):.0%} of the variance at sites that are left out"
        notes.append(warning("noisy_surface", f"The surface of {title} shows mostly noise: {accuracy}."))
    surface = pl.DataFrame({"latitude": grid.latitude[is_near], "longitude": grid.longitude[is_near]})
    surface = surface.with_columns(category=categories[found.argmax(axis=1)], value=found.max(axis=1))
    fit = {"cell_degrees": grid.step, "bandwidth_km": chosen.km, "cv_r2": chosen.r2}
    return surface.with_columns(**fit, **layer.labels)
