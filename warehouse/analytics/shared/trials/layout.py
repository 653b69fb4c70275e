"""Finds where one trial's plots lie in the field."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials.model import level_codes
from warehouse.errors import DataError, count
from warehouse.genetics.arrays import Codes, Floats

MIN_PLOTS = 12
MAX_SHARED_POSITIONS = 0.1  # up to this share of plots, shared positions are treated as typing errors
LAYOUT_FIX = "Load the plots with a row and a column each, unique within the replicate."


@dataclass(frozen=True)
class Layout:
    part: Codes  # of each plot, or −1 if it has no position of its own
    split_by: list[str]  # the columns within whose levels rows and columns start again
    row: Floats
    col: Floats


def find_layout(plots: pl.DataFrame) -> Layout:
    """Locate the plots. Repeated positions belong to separate parts of the field, or typing errors."""
    axes = [name for name in ("row", "col") if plots[name].count()]
    if not axes:
        raise DataError("It has no rows or columns.", fix=LAYOUT_FIX)
    is_given = plots.select(pl.all_horizontal(pl.col(axes).is_not_null())).to_series().to_numpy()
    if is_given.sum() < max(MIN_PLOTS, len(plots) / 2):
        raise DataError(
            f"Only {count(int(is_given.sum()), 'plot')} of its {len(plots):,} can be placed.",
            fix=f"A trend needs the positions of {MIN_PLOTS} plots, and of half of all.",
        )
    # Separate trends for replicates are never wrong, so try them before assuming typing errors.
    attempts: list[tuple[list[str], float]] = [([], 0), (["rep"], 0)]
    attempts += [(names, MAX_SHARED_POSITIONS) for names in ([], ["rep"], ["rep", "block"])]
    for names, allowed in attempts:
        cell = level_codes(plots, [*names, *axes])
        clashes = is_given & (np.bincount(cell, is_given)[cell] > 1)
        part = np.where(is_given & ~clashes, level_codes(plots, names), -1)
        if clashes.sum() <= allowed * is_given.sum() and is_given.sum() >= 4 * (part.max() + 1):
            row, col = (plots[name].fill_null(1).cast(pl.Float64).to_numpy() for name in ("row", "col"))
            return Layout(part, [name for name in names if plots[name].n_unique() > 1], row, col)
    if len(axes) == 1:
        has, lacks = ("rows", "columns") if axes == ["row"] else ("columns", "rows")
        raise DataError(f"It has {has} but no {lacks}.", fix=LAYOUT_FIX)
    raise DataError("Its plots share positions, even within a replicate.", fix=LAYOUT_FIX)
