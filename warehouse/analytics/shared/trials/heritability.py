"""Broad-sense heritabilities from a mixed model that has (1|accession)."""

import numpy as np
import polars as pl

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import Formula, Term
from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.engine.functions import random_effects
from warehouse.stats.mixed.reml import RemlFit


def entry_mean(
    rows: pl.DataFrame,
    terms: tuple[Term, ...],
    variances: Floats,
    *,
    with_replicates: bool,
    weights: Floats | None = None,
) -> float:
    """Return σ²g / (σ²g + σ²ge / t + σ²e / p) or, after Holland et al. (2003), with σ²rep / r as well.

    t, r and p are the harmonic means of each accession's environments, replicates and plots. A row with
    weight w counts as w plots.
    """
    accession = model.random_codes(rows, model.ACCESSION)
    total = variances[-1] * np.mean(1 / np.bincount(accession, weights))
    for term, variance in zip(terms, variances, strict=False):
        names = {variable.name for variable in term}
        if "accession" in names or (with_replicates and names & set(model.WITHIN_TRIAL) == {"rep"}):
            codes = model.random_codes(rows, term)
            base = codes.max() + 2
            total += variance * np.mean(1 / np.bincount(np.unique(accession * base + codes + 1) // base))
    return float(variances[terms.index(model.ACCESSION)] / total)


def cullis(formula: Formula, fit: RemlFit) -> float:
    """Return 1 − (mean variance of a difference of two BLUPs) / (2σ²g)."""
    genetic = formula.random.index(model.ACCESSION)
    variance = float(fit.variances[genetic])
    effects = random_effects(fit.fit.model, genetic)
    difference = fit.fit.mean_difference_variance(effects, fit.fit.error_variances(effects))
    return max(0.0, 1 - difference / (2 * variance)) if variance else 0.0
