"""Distances on the globe, and smoothing over it with a Gaussian kernel (Nadaraya 1964, Watson 1964)."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.population.trait_distances import minkowski

EARTH_RADIUS_KM = 6371.0088
BLOCK_CELLS = 2**21
MAX_HELD_OUT = 1000
N_BANDWIDTHS = 16


@dataclass(frozen=True)
class Bandwidth:
    km: float
    r2: float  # share of the variance between sites that is predicted when each is left out


def on_sphere(latitude: Matrix, longitude: Matrix) -> Floats:
    """Return (points, 3) unit vectors."""
    north, east = np.radians(latitude), np.radians(longitude)
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def nearest_km(points: Matrix, sites: Matrix) -> Matrix:
    """Return the great-circle distance from each point to the nearest site."""
    from scipy.spatial import KDTree

    return _arcs(KDTree(sites, balanced_tree=False, compact_nodes=False).query(points)[0])


def great_circle(latitude: Matrix, longitude: Matrix) -> Floats:
    """Return the kilometres between each two points, which are given in degrees."""
    return _arcs(minkowski(on_sphere(latitude, longitude), 2))


def _arcs(chords: Matrix) -> Floats:
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin((chords / 2).clip(max=1)))


def smooth(sites: Matrix, values: Matrix, points: Matrix, km: float) -> Matrix:
    """Return at each point the mean of the (sites, columns) values, weighted by exp(-d² / 2 km²)."""
    blocks = np.array_split(points, 1 + len(points) * len(sites) // BLOCK_CELLS)
    return np.vstack([_weighted(_squared_km(block, sites), values, km) for block in blocks])


def choose_bandwidth(sites: Matrix, values: Matrix, km: float | None = None) -> Bandwidth:
    """Leave out one site at a time, and take the bandwidth that predicts best, unless one is given."""
    held = np.arange(0, len(sites), -(-len(sites) // min(MAX_HELD_OUT, 4 * BLOCK_CELLS // len(sites))))
    squares = _squared_km(sites[held], sites)
    widest = np.sqrt(squares.max())
    tried = [km] if km else np.geomspace(widest / 200, widest / 2, N_BANDWIDTHS).clip(min=0.1).tolist()
    squares[np.arange(len(held)), held] = np.inf
    errors = [np.sum((_weighted(squares, values, width) - values[held]) ** 2) for width in tried]
    total = np.sum((values[held] - values.mean(axis=0)) ** 2)
    return Bandwidth(tried[np.argmin(errors)], 1 - min(errors) / total if total else 0.0)


def _squared_km(points: Matrix, sites: Matrix) -> Matrix:
    return np.asarray((EARTH_RADIUS_KM * np.arccos((points @ sites.T).clip(-1, 1))) ** 2)


def _weighted(squares: Matrix, values: Matrix, km: float) -> Matrix:
    # Relative to the nearest site, so that far from all sites the weights do not vanish.
    nearest = squares.min(axis=1, keepdims=True, initial=np.inf)
    weights = np.exp(((nearest - squares) / (2 * km**2)).clip(-200))
    return np.asarray(weights @ values / weights.sum(axis=1, keepdims=True))
