"""Fits y = Xb + g + e by REML, where each value's error variance is known and g is independent."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed import gls


@dataclass(frozen=True)
class KnownErrorsFit:
    variance: float  # of g
    blup: Floats
    pev: Floats  # includes the uncertainty of b


def fit_known_errors(y: Floats, errors: Floats, fixed: Floats) -> KnownErrorsFit:
    """`fixed` is (fixed effects, values), of full rank, and includes the intercept."""
    y = y - y.mean()
    scale = y.var() or 1.0
    grid = gls.project(1 / (errors + scale * gls.RATIOS[:, None]), fixed)
    likelihood = -grid.log_det - grid.apply(np.broadcast_to(y, grid.weights.shape)) @ y
    variance = float(scale * gls.best_ratios(likelihood[None])[0])
    best = gls.project(1 / (errors + variance)[None], fixed)
    diagonal = best.weights[0] - np.square(best.basis[0]).sum(axis=0)
    return KnownErrorsFit(variance, variance * best.apply(y[None])[0], variance - variance**2 * diagonal)
