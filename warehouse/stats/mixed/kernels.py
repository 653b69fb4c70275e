"""Fits y = Xb + g₁ + … + e, with a dense covariance matrix between the records for each random term."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.relationships import Kernel
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual


def kernel_model(y: Floats, fixed: Floats, kernels: Sequence[Floats], relative: Floats) -> Model:
    """`fixed` is (effects, records), and `relative` has the records' relative residual variances."""
    design = FixedDesign([Fixed(np.zeros(len(y), np.int64), row) for row in fixed])
    terms = [RandomTerm(np.arange(len(y)), relationship=Kernel(kernel)) for kernel in kernels]
    return Model(y, design, terms, Residual(relative=relative))


def likelihood_ratios(fit: Fit) -> Floats:
    """Return how much the REML criterion rises when each random term in turn is left out."""
    model, variances = fit.model, fit.parameters.values
    rises = np.zeros(len(model.random))
    for index in np.flatnonzero(variances[:-1]):
        reduced = replace(model, random=[term for place, term in enumerate(model.random) if place != index])
        ratios = np.delete(variances[:-1], index) / (variances[-1] + variances[index] / 2)
        rises[index] = fit_model(reduced, start=ratios, precision=1e-3).criterion - fit.criterion
    return rises.clip(min=0)
