"""Summarizes the decay of LD on one chromosome, or on all together."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl

from warehouse.schema.analysis import Between
from warehouse.stats.ld import decay
from warehouse.stats.ld.decay import Binned

MIN_PAIRS = 20
CLASSES = 60  # of distance; narrower at first, where the curves are steep


@dataclass(frozen=True, kw_only=True)
class DecayOptions:
    decay_r2: Annotated[float, "The r² at which LD counts as decayed.", Between(0.001, 0.999)] = 0.2
    decay_curve: Annotated[
        Literal["observed", "hill-weir", "loess"],
        "What gives the decay distance: the observed mean r², or one of the fitted curves.",
    ] = "observed"
    span: Annotated[float, "Share of the pairs in each local fit of LOESS.", Between(0.001, 1)] = 0.1


def decay_of(options: DecayOptions, pairs: Binned, n: int) -> tuple[dict[str, Any], pl.DataFrame]:
    """Return columns of `ld_decay` and rows of `ld_curves`, for `n` accessions."""
    total, level = int(pairs.n.sum()), options.decay_r2
    row: dict[str, Any] = {"n_pairs": total, "decay_r2": level, "decay_curve": options.decay_curve}
    row["mean_r2"] = float(pairs.n @ pairs.r2) / total if total else None
    if total < MIN_PAIRS or len(pairs.n) < 2:
        reason = f"under {MIN_PAIRS} pairs at different distances are in the window"
        return row | {f"{curve}_reason": reason for curve in ("decay", "hill_weir", "loess")}, pl.DataFrame()
    classes = (np.sqrt(pairs.distance / pairs.distance[-1]) * CLASSES).astype(np.intp).clip(max=CLASSES - 1)
    sums = np.array([np.bincount(classes, pairs.n * x) for x in (1, pairs.distance, pairs.r2)], np.float64)
    means = decay.binned(sums)

    rho, expected = decay.fit_hill_weir(pairs, n), np.full(len(means.n), np.nan)
    if rho is None:
        side = "above" if row["mean_r2"] > decay.hill_weir(1.0, n) else "below"
        row["hill_weir_reason"] = f"r² lies {side} every Hill-Weir curve"
    else:
        expected = decay.hill_weir(rho * means.distance, n)
        crossing = decay.hill_weir_crossing(rho, n, level)
        row |= {"rho_per_bp": rho} | _distance_or_reason("hill_weir", crossing, pairs, level)

    grid = np.array([pairs.distance[0], *means.distance, pairs.distance[-1]])
    loess = decay.loess(pairs, options.span)
    smooth = np.array([loess(at) for at in grid])
    if np.isnan(smooth).any():
        row["loess_reason"] = "too few pairs or distances for this --span"
    else:
        row |= _distance_or_reason("loess", decay.loess_crossing(loess, level, grid, smooth), pairs, level)
    if options.decay_curve == "observed":
        row |= _observed(pairs, n, level)
    else:
        curve = options.decay_curve.replace("-", "_")
        row |= {f"decay_{part}": row.get(f"{curve}_{part}") for part in ("distance", "reason")}
    curves = {"distance": means.distance, "n_pairs": means.n.astype(np.int64), "mean_r2": means.r2}
    return row, pl.DataFrame(curves | {"hill_weir_r2": expected, "loess_r2": smooth[1:-1]}, nan_to_null=True)


def _observed(pairs: Binned, n: int, level: float) -> dict[str, Any]:
    """Return the observed crossing, unless the r² of unlinked SNPs, 1 / (n - 1), is too near `level`."""
    if (chance := 1 / (n - 1)) > level / 2:
        return {"decay_reason": f"{n} accessions give even unlinked SNPs an r² of {chance:.2g}"}
    crossing = decay.observed_crossing(pairs, level, MIN_PAIRS)
    return _distance_or_reason("decay", crossing, pairs, level, "the mean r²")


def _distance_or_reason(
    curve: str, distance: float, pairs: Binned, level: float, subject: str = "the curve"
) -> dict[str, Any]:
    """Return the distance's column, or a reason if it lies outside the distances of the pairs."""
    if distance > pairs.distance[-1]:
        return {f"{curve}_reason": f"{subject} is still above {level:g} at {pairs.distance[-1]:,.0f} bp"}
    if not distance or distance < pairs.distance[0]:
        return {f"{curve}_reason": f"{subject} is already below {level:g} at {pairs.distance[0]:,.0f} bp"}
    return {f"{curve}_distance": max(1, round(distance))}
