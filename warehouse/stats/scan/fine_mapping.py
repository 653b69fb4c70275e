"""Posterior probabilities and credible sets, assuming that one of the given SNPs causes a signal."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed import gls
from warehouse.stats.scan.local_model import Model

# Prior standard deviations of the standardized effect (trait SDs per SD of the SNP).
PRIOR_SDS = np.array([0.1, 0.2, 0.4, 0.8])
TIED = 1e-6


def log_bayes_factors(model: Model, weights: Floats, x: Floats, nuisance: Floats | None = None) -> Floats:
    """Return each rotated SNP's log Bayes factor, or -inf if it is collinear with the model.

    The effect's prior is a mixture of normals. The residual variance is integrated out (Servin and Stephens
    2007), because the null model's variance would be too large for a SNP that explains much of the trait.
    """
    sums = gls.products(gls.project(weights[None], model.fixed), model.y[None], x, nuisance)
    freedom = model.freedom - (nuisance is not None)
    residual = (sums.yy / freedom).clip(min=1e-300)
    prior = PRIOR_SDS**2 * (model.y @ model.y) / np.vecdot(x, x).clip(min=1e-300)[:, None] / residual
    left = 1 - sums.xy**2 / (sums.xx + 1 / prior) / (residual * freedom)
    each = -np.log1p(prior * sums.xx) / 2 - freedom / 2 * np.log(left.clip(min=1e-14))
    mixed: Floats = np.logaddexp.reduce(np.nan_to_num(each, nan=-np.inf, neginf=-np.inf), axis=1)
    return mixed - float(np.log(len(PRIOR_SDS)))


def posterior(log_factors: Floats) -> Floats:
    """Return the SNPs' probabilities, from equal priors."""
    odds: Floats = np.exp(log_factors - log_factors.max())
    return odds / float(odds.sum())


def credible_set(probabilities: Floats, coverage: float) -> NDArray[np.bool_]:
    """Mark the smallest set of SNPs that reaches `coverage`, including any that tie with its last SNP."""
    ordered = np.sort(probabilities)[::-1]
    last = ordered[min(int(np.searchsorted(np.cumsum(ordered), coverage)), len(ordered) - 1)]
    is_in: NDArray[np.bool_] = probabilities >= last * (1 - TIED)
    return is_in
