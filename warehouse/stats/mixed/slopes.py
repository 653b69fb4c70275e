"""Estimates a few fixed slopes of a mixed model with their covariance, which `fit_reml` leaves out."""

from collections.abc import Sequence

import numpy as np

from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed.design import Columns
from warehouse.stats.mixed.sparse_equations import Equations


def fixed_slopes(
    y: Floats, covariates: Floats, groups: Codes, random: Sequence[Codes], variances: Floats
) -> tuple[Floats, Floats]:
    """Return the slopes on the rows of `covariates`, and their covariance, given the REML variances.

    `groups` numbers the rows that share an intercept. The other arguments are as in `fit_reml`.
    """
    fixed, *terms = (
        Columns(np.where(codes < 0, codes.max() + 1, codes), int(codes.max()) + 1)
        for codes in (groups, *random)
    )
    # The residuals of x, taken as the response of the model without the covariates, are σ²e P x.
    ratios = variances[:-1] / variances[-1]
    projected = np.array(
        [Equations(x - x.mean(), [fixed], terms).solve(ratios).residuals for x in covariates]
    )
    inverse = np.linalg.inv(projected @ (covariates - covariates.mean(axis=1, keepdims=True)).T)
    return inverse @ (projected @ (y - y.mean())), inverse * variances[-1]
