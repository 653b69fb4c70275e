"""Solves a fitted model again so that nothing is borrowed from relatives or other traits.

Scans and predictions take deregressed values as independent records. A value that had borrowed would count
its relatives' plots twice, and would carry the loci of other traits.
"""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.formula import TRAIT
from warehouse.analytics.shared.trials.structured.fit import StructuredFit
from warehouse.stats.mixed.engine.covariances.relationships import Independent
from warehouse.stats.mixed.engine.covariances.structures import Diagonal, Structure, Unstructured
from warehouse.stats.mixed.engine.fit import Fit
from warehouse.stats.mixed.engine.likelihood import Likelihood
from warehouse.stats.mixed.engine.model import RandomTerm
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.search import Optimum


def without_borrowing(fitted: StructuredFit) -> StructuredFit:
    """Keep the ratios of the variances, but make accessions unrelated and traits uncorrelated."""
    engine, parameters = fitted.fit.model, fitted.fit.optimum.point.parameters
    structures, kernels = list(parameters.structures), list(parameters.relationships)
    random = list(engine.random)
    for index, (term, written) in enumerate(zip_longest(random, fitted.formula.all_random)):
        structures[index] = _within_traits(fitted, structures[index], term)
        if written and written.relationship:
            structures[index] = structures[index].scaled(float(term.kernel.diagonal[term.levels].mean()))
            kernels[index] = Independent(term.kernel.size)
        random[index] = replace(term, structure=structures[index], relationship=kernels[index])
    residual = engine.residual
    if fitted.errors.correlates_traits and residual.structure:
        structures[-1] = Diagonal(structures[-1].size, variances=structures[-1].matrix.variances)
        residual = replace(residual, structure=structures[-1], units=None)
    unrelated = replace(engine, random=random, residual=residual)
    likelihood = Likelihood(unrelated)
    point = likelihood.evaluate(
        Parameters.of(
            structures, kernels, parameters.floors, has_known_variances=parameters.has_known_variances
        )
    )
    return replace(fitted, fit=Fit(unrelated, likelihood, Optimum(point, likelihood.differentiate(point), 0)))


def _within_traits(fitted: StructuredFit, structure: Structure, term: RandomTerm) -> Structure:
    if not fitted.formula.has_several_traits or isinstance(structure, Diagonal):
        return structure
    traits = np.zeros(structure.size, np.int64)
    components, records = np.nonzero(term.weights)
    traits[components] = model.level_codes(fitted.rows, [TRAIT])[records]
    covariance = structure.matrix.dense * (traits[:, np.newaxis] == traits)
    units = np.sqrt(covariance.diagonal())
    return Unstructured(structure.size, covariance, np.where(units > 0, units, 1.0))
