"""Estimates each trial's error variance from the residuals of a model with equal or provisional weights."""

import numpy as np

from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.linalg.entries import Entries
from warehouse.stats.mixed.engine.fit import Fit
from warehouse.stats.mixed.engine.functions import FIXED, Functions, record_effects

PRIOR_DF = 10.0  # each trial borrows so many degrees of freedom from the typical variance
MIN_RATIO = (
    0.1  # to the typical variance; a trial in which a score hardly varies must not outweigh the others
)
MIN_TRIALS_FOR_SCALE = 5
MIN_Z = 2.33  # p = 0.01
EXPONENT_PRIOR_VARIANCE = 0.25


def residual_degrees(fit: Fit, relative: Floats | float = 1.0) -> Floats:
    """Return each plot's share of the residual degrees of freedom, which is 1 less its leverage.

    `relative` are the plots' error variances in the fit, as multiples of its residual variance.
    """
    model, fixed, start = fit.model, [], 0
    for term in model.design.terms:
        rows = np.flatnonzero(term.codes < term.count)
        values = np.ones(len(rows)) if term.values is None else term.values[rows]
        fixed.append(Entries(rows, start + term.codes[rows], values))
        start += term.count
    fitted = Functions(len(model.y), {FIXED: Entries.joined(fixed)})
    for index in range(len(model.random)):
        fitted += record_effects(model, index)
    errors = relative * fit.covariance(len(model.random))[0, 0]
    return np.asarray((1 - fit.error_variances(fitted) / errors).clip(0, 1))


def borrowed_variances(squares: Floats, degrees: Floats) -> Floats | None:
    """Return each trial's error variance, or None unless they clearly differ by Bartlett's test.

    The arguments are each trial's sum of squared residuals, and its degrees of freedom.
    """
    is_measured = degrees >= 1
    if (n_contrasts := int(is_measured.sum()) - 1) < 1 or not squares[is_measured].any():
        return None
    df = degrees[is_measured]
    pooled = squares[is_measured].sum() / df.sum()
    ratios = (squares[is_measured] / df / pooled).clip(min=1e-3)
    statistic = -(df @ np.log(ratios)) / (1 + ((1 / df).sum() - 1 / df.sum()) / (3 * n_contrasts))
    spread = 2 / (9 * n_contrasts)  # Wilson and Hilferty's normal approximation of chi-square
    if np.cbrt(statistic / n_contrasts) < 1 - spread + MIN_Z * np.sqrt(spread):
        return None
    typical = np.exp(np.average(np.log(ratios.clip(min=MIN_RATIO)), weights=df))
    borrowed = (squares / pooled + PRIOR_DF * typical) / (degrees + PRIOR_DF)
    return np.asarray(pooled * borrowed.clip(min=MIN_RATIO * typical))


def scale_exponent(
    deviations: Floats, trial: Codes, accession: Codes, variances: Floats, genetic: float, interaction: float
) -> float:
    """Return k from 0 to 1, such that genetic differences grow like the trials' error SD to the power k.

    `deviations` are the plots less the effects of the design, and `variances` are the trials' errors. An
    accession's mean in each trial is regressed on its BLUP from the other trials. An imprecise k, as from
    a few trials, is shrunk towards 0.
    """
    _, first, cell = np.unique(
        trial * (accession.max() + 1) + accession, return_index=True, return_inverse=True
    )
    trial, accession, counts = trial[first], accession[first], np.bincount(cell)
    means, weights = np.bincount(cell, deviations) / counts, 1 / (interaction + variances[trial] / counts)
    sums, precisions = (np.bincount(accession, v)[accession] - v for v in (weights * means, weights))
    blups = genetic * sums / (1 + genetic * precisions)
    is_linked = np.bincount(accession)[accession] > 1
    blups = (
        blups - (np.bincount(trial, blups) / np.bincount(trial, is_linked).clip(min=1))[trial]
    ) * is_linked
    squares, products = np.bincount(trial, blups**2), np.bincount(trial, blups * means)
    if np.count_nonzero(squares) < MIN_TRIALS_FOR_SCALE or products.sum() <= 0:
        return 0.0
    log_sd = np.log(variances) / 2
    log_sd -= np.average(log_sd, weights=squares)
    spread = max(float(squares @ log_sd**2), 1e-300)
    scale = spread * products.sum() / squares.sum()
    noise = np.bincount(trial, blups**2 * (1 / weights + genetic / (1 + genetic * precisions))) @ log_sd**2
    exponent = (products @ log_sd) * scale / max(scale**2 + noise / EXPONENT_PRIOR_VARIANCE, 1e-300)
    return float(np.clip(exponent, 0, 1))


def plot_weights(variances: Floats, n_plots: Codes, exponent: float) -> Floats:
    """Return the weight of a plot in each trial, such that the inverse weights of all plots average 1.

    With an `exponent` of 0 the weights are the inverse variances. Otherwise a trial with little error also
    shows little of the accessions' differences. A quiet trial then counts by its ratio of signal to noise.
    A noisy one counts by its signal over its variance, so that a trial in the wrong units stays subdued.
    """
    ratios = variances / np.exp(np.average(np.log(variances), weights=n_plots))
    relative = ratios ** np.where(ratios < 1, 1 - exponent, 1 - exponent / 2)
    return np.asarray(np.average(relative, weights=n_plots) / relative)
