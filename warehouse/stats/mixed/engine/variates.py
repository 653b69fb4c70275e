"""The working variates dV·v: a vector for each of the values in `Parameters`.

With v = Py they give the gradient and the average information (Gilmour, Thompson and Cullis 1995).
"""

from collections.abc import Sequence

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg.entries import Entries
from warehouse.stats.mixed.design import Columns
from warehouse.stats.mixed.engine.covariances.matrices import FullMatrix, Matrix
from warehouse.stats.mixed.engine.covariances.relationships import Relationship
from warehouse.stats.mixed.engine.model import Model, RandomTerm
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import BlockResiduals, Residuals

# A set of variates: the rows of a matrix, or columns that have no record in common.
Variates = Floats | Columns


def working_variates(
    model: Model, residuals: Residuals, parameters: Parameters, vector: Floats
) -> list[Variates]:
    of_structures: list[Variates] = []
    of_relationships: list[Variates] = []
    for term, structure, kernel in zip(
        model.random, parameters.structures, parameters.relationships, strict=False
    ):
        if term.is_nested:
            of_variances, *of_kernel = _of_nested(term, structure.matrix.variances, kernel, vector)
            of_structures.append(of_variances)
            of_relationships += of_kernel
            continue
        scores = term.sums(vector)
        of_structures += _of_matrix(term, structure.matrix, kernel.times(scores))
        if len(kernel.values):
            for owners, count, products in kernel.slopes_times(structure.matrix.dense @ scores):
                codes = np.append(owners, count).take(term.levels)
                of_relationships.append(Columns(codes, count, term.spread(products)))
    if isinstance(residuals, BlockResiduals):
        of_structures += _of_matrix(
            residuals.term, parameters.structures[-1].matrix, residuals.term.sums(vector)
        )
    elif residuals.size:
        of_structures.append(Columns(residuals.components, residuals.size, vector * residuals.relative))
    return of_structures + of_relationships


def _of_nested(term: RandomTerm, variances: Floats, kernel: Relationship, vector: Floats) -> list[Variates]:
    """Each level is in one component, so one vector of levels holds all the components."""
    assert term.components is not None
    levels = term.by_level
    scores = levels.sums(vector)[None]
    sets: list[Variates] = [Columns(term.components, len(variances), levels.spread(kernel.times(scores)[0]))]
    for owners, count, products in kernel.slopes_times(scores) if len(kernel.values) else ():
        values = levels.spread(products[0]) * variances.take(term.components)
        sets.append(Columns(np.append(owners, count).take(term.levels), count, values))
    return sets


def by_component(term: RandomTerm, effects: Floats) -> Variates:
    """Return Z's product with the (components, levels) effects, for each component apart."""
    if term.components is None:
        return np.array([part.spread(effects.ravel()) for part in term.incidence])
    return Columns(term.components, len(effects), term.spread(effects))


def _of_matrix(term: RandomTerm, matrix: Matrix, smoothed: Floats) -> list[Variates]:
    """`smoothed` is KZ'v, by component and level."""
    if isinstance(matrix, FullMatrix):
        weights, values = term.weights, smoothed.take(term.levels, axis=1)
        rows, columns = np.tril_indices(len(weights))
        variates = weights[rows] * values[columns]
        is_below = rows > columns
        variates[is_below] += weights[columns[is_below]] * values[rows[is_below]]
        return [variates]
    sets = [by_component(term, smoothed)]
    for loadings in matrix.loadings.T:
        weights, values = term.weights, smoothed.take(term.levels, axis=1)
        sets.append(weights * (loadings @ values) + (loadings @ weights) * values)
    return sets


def count_of(variates: Variates) -> int:
    return variates.count if isinstance(variates, Columns) else len(variates)


def dot(sets: Sequence[Variates], vector: Floats) -> Floats:
    products = (part.sums(vector) if isinstance(part, Columns) else part @ vector for part in sets)
    return np.concatenate([np.zeros(0), *products])


def entries_of(columns: Columns) -> Entries:
    """Return the columns as the rows of a sparse (columns, records) matrix."""
    records = np.flatnonzero(columns.codes < columns.count)
    values = np.ones(len(records)) if columns.values is None else columns.values[records]
    return Entries(columns.codes[records], records, values)


def _dense(columns: Columns) -> Floats:
    rows = np.zeros((columns.count + 1, len(columns.codes)))
    rows[columns.codes, np.arange(len(columns.codes))] = 1 if columns.values is None else columns.values
    return rows[:-1]


def stacked(sets: Sequence[Variates], n_records: int) -> Floats:
    parts = (_dense(part) if isinstance(part, Columns) else part for part in sets)
    return np.vstack([np.zeros((0, n_records)), *parts])
