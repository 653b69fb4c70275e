"""Least squares on a few markers, with how well it predicts each accession from all the others."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats


@dataclass(frozen=True)
class Fit:
    effects: Floats
    errors: Floats
    p_value: float  # F test of all markers
    r2: float
    predicted_r2: float  # 1 - the squared errors of prediction / those of the others' mean


def leave_one_out(markers: Floats, y: Floats) -> Fit | None:
    """Fit y to an intercept and (markers, accessions) dosages; None if either is constant."""
    from scipy import special

    n, x, y = len(y), (markers - markers.mean(axis=1, keepdims=True)).T, y - y.mean()
    if not (rank := int(np.linalg.matrix_rank(x, tol=1e-8))) or not np.ptp(y):
        return None
    inverse = np.linalg.pinv(x, 1e-10)
    effects = inverse @ y
    residuals, room = y - x @ effects, 1 - 1 / n - np.einsum("ij,ji->i", x, inverse)
    missed = residuals / room.clip(min=1e-9)
    for alone in np.flatnonzero(room < 1e-9):  # the only carrier of an allele, where the shortcut is 0 / 0
        others = np.arange(n) != alone
        centre = x[others].mean(axis=0)
        slopes = np.linalg.pinv(np.round(x[others] - centre, 10), 1e-8) @ y[others]
        missed[alone] = y[alone] - y[others].mean() - (x[alone] - centre) @ slopes
    left, total, freedom = residuals @ residuals, y @ y, n - 1 - rank
    return Fit(
        effects,
        np.sqrt(np.square(inverse).sum(axis=1) * left / freedom),
        float(special.betainc(freedom / 2, rank / 2, min(left / total, 1))),
        float(1 - left / total),
        float(1 - missed @ missed / (total * (n / (n - 1)) ** 2)),
    )
