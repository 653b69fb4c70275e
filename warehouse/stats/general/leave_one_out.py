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
    from statsmodels.regression.linear_model import OLS

    n, x, y = len(y), (markers - markers.mean(axis=1, keepdims=True)).T, y - y.mean()
    # Linked markers are often identical, so the fit is on an orthonormal basis of them.
    basis, lengths, axes = np.linalg.svd(x, full_matrices=False)
    if not (kept := lengths > 1e-8).any() or not np.ptp(y):
        return None
    basis, to_markers = basis[:, kept], axes[kept].T / lengths[kept]
    fit = OLS(y, np.column_stack([np.ones(n), basis]), hasconst=True).fit()
    room = 1 - 1 / n - np.vecdot(basis, basis)
    missed = fit.resid / room.clip(min=1e-9)
    for alone in np.flatnonzero(room < 1e-9):  # the only carrier of an allele, where the shortcut is 0 / 0
        others = np.arange(n) != alone
        centre = x[others].mean(axis=0)
        slopes = np.linalg.pinv(np.round(x[others] - centre, 10), 1e-8) @ y[others]
        missed[alone] = y[alone] - y[others].mean() - (x[alone] - centre) @ slopes
    with np.errstate(divide="ignore"):  # F is infinite if the markers explain everything
        p_value = float(fit.f_pvalue)
    errors = np.sqrt(np.vecdot(to_markers, to_markers) * fit.scale)
    predicted_r2 = float(1 - missed @ missed / (y @ y * (n / (n - 1)) ** 2))
    return Fit(to_markers @ fit.params[1:], errors, p_value, float(fit.rsquared), predicted_r2)
