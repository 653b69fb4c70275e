"""The decay of LD along one chromosome or all, as rows."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl

from warehouse.schema.analysis import Between
from warehouse.stats import decay
from warehouse.stats.decay import Binned

LEAST_PAIRS = 20
CLASSES = 60  # of distance; narrower at first, where the curves are steep


@dataclass(frozen=True, kw_only=True)
class DecayOptions:
    decay_r2: Annotated[float, "The r² at which LD counts as decayed.", Between(0.001, 0.999)] = 0.2
    span: Annotated[float, "Share of the pairs in each local fit of LOESS.", Between(0.001, 1)] = 0.1


def decay_of(options: DecayOptions, pairs: Binned, n: int) -> tuple[dict[str, Any], pl.DataFrame]:
    """Return columns of `ld_decay` and rows of `ld_curves`, for `n` accessions."""
    total, level = int(pairs.n.sum()), options.decay_r2
    row: dict[str, Any] = {"n_pairs": total, "decay_r2": level}
    row["mean_r2"] = float(pairs.n @ pairs.r2) / total if total else None
    if total < LEAST_PAIRS or len(pairs.n) < 2:
        reason = f"under {LEAST_PAIRS} pairs at different distances are in the window"
        return row | {"decay_reason": reason, "loess_reason": reason}, pl.DataFrame()
    classes = (np.sqrt(pairs.distance / pairs.distance[-1]) * CLASSES).astype(np.intp).clip(max=CLASSES - 1)
    sums = np.array([np.bincount(classes, pairs.n * x) for x in (1, pairs.distance, pairs.r2)], np.float64)
    means = decay.binned(sums)

    rho, expected = decay.fit_hill_weir(pairs, n), np.full(len(means.n), np.nan)
    if rho is None:
        side = "above" if row["mean_r2"] > decay.hill_weir(1.0, n) else "below"
        row["decay_reason"] = f"r² lies {side} every Hill-Weir curve"
    else:
        expected = decay.hill_weir(rho * means.distance, n)
        row |= {"rho_per_bp": rho} | _reached("decay", decay.hill_weir_crossing(rho, n, level), pairs, level)

    grid = np.array([pairs.distance[0], *means.distance, pairs.distance[-1]])
    loess = decay.loess(pairs, options.span)
    smooth = np.array([loess(at) for at in grid])
    if np.isnan(smooth).any():
        row["loess_reason"] = "too few pairs or distances for this --span"
    else:
        row |= _reached("loess", decay.loess_crossing(loess, level, grid, smooth), pairs, level)
    curves = {"distance": means.distance, "n_pairs": means.n.astype(np.int64), "mean_r2": means.r2}
    return row, pl.DataFrame(curves | {"hill_weir_r2": expected, "loess_r2": smooth[1:-1]}, nan_to_null=True)


def misfit_warnings(curves: pl.DataFrame, distance: int | None, level: float) -> list[str]:
    """Hill and Weir's curve always starts near 0.46, so it can cross a level that the data never reach."""
    if distance is None or (highest := float(curves["mean_r2"].to_numpy().max())) >= level:
        return []
    return [
        f"Warning: the mean r² is under {level:g} in every class of distance (at most {highest:.2g}), so the "
        "Hill-Weir distance rests on the curve's shape alone. Lower --decay-r2, or --window-kb."
    ]


def _reached(curve: str, distance: float, pairs: Binned, level: float) -> dict[str, Any]:
    """A distance outside those of the pairs would be an extrapolation."""
    if distance > pairs.distance[-1]:
        return {f"{curve}_reason": f"the curve is still above {level:g} at {pairs.distance[-1]:,.0f} bp"}
    if not distance or distance < pairs.distance[0]:
        return {f"{curve}_reason": f"the curve is already below {level:g} at {pairs.distance[0]:,.0f} bp"}
    return {f"{curve}_distance": max(1, round(distance))}
