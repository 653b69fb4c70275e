"""Least-squares regression on a few markers, with leave-one-out cross-validation."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats


@dataclass(frozen=True)
class Fit:
    effects: Floats
    errors: Floats
    p_value: float  # F test of all markers
    r2: float
    predicted_r2: float  # from leave-one-out errors, relative to those of a model with only the mean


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
    one_minus_leverage = 1 - 1 / n - np.vecdot(basis, basis)
    left_out_errors = fit.resid / one_minus_leverage.clip(min=1e-9)
    # For the only carrier of an allele, that shortcut is 0 / 0, so the model is fitted again without it.
    for alone in np.flatnonzero(one_minus_leverage < 1e-9):
        others = np.arange(n) != alone
        centre = x[others].mean(axis=0)
        slopes = np.linalg.pinv(np.round(x[others] - centre, 10), 1e-8) @ y[others]
        left_out_errors[alone] = y[alone] - y[others].mean() - (x[alone] - centre) @ slopes
    with np.errstate(divide="ignore"):  # F is infinite if the markers explain everything
        p_value = float(fit.f_pvalue)
    errors = np.sqrt(np.vecdot(to_markers, to_markers) * fit.scale)
    predicted_r2 = float(1 - left_out_errors @ left_out_errors / (y @ y * (n / (n - 1)) ** 2))
    return Fit(to_markers @ fit.params[1:], errors, p_value, float(fit.rsquared), predicted_r2)
