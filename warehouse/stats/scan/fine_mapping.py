"""Posterior probabilities and credible sets, assuming that one of the given SNPs causes a signal."""

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed import gls
from warehouse.stats.scan.local_model import Model

# Prior standard deviations of an effect per standard deviation of the SNP, in those of the trait.
PRIOR_SDS = np.array([0.1, 0.2, 0.4, 0.8])
TIED = 1e-6


def log_bayes_factors(model: Model, weights: Floats, x: Floats, nuisance: Floats | None = None) -> Floats:
    """Return each rotated SNP's evidence against no effect; -inf where it adds nothing to the model.

    The effect's prior is a mixture of normals, and the residual variance is integrated out (Servin and
    Stephens 2007), so that a SNP which explains much of the trait is not judged by the null's variance.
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
    """Mark the fewest SNPs that reach `coverage`, and any that tie with the last of them."""
    ordered = np.sort(probabilities)[::-1]
    last = ordered[min(int(np.searchsorted(np.cumsum(ordered), coverage)), len(ordered) - 1)]
    is_in: NDArray[np.bool_] = probabilities >= last * (1 - TIED)
    return is_in
