"""A mixed model from the textbook's formulas, with every matrix written out."""

import numpy as np
from scipy.linalg import block_diag

from warehouse.stats.mixed.engine.functions import FIXED


def relationship_matrix(kernel):
    return kernel.times(np.eye(kernel.size))


def incidence(term):
    in_level = term.levels[:, None] == np.arange(term.kernel.size)
    if term.covariates is not None:
        return np.hstack([in_level * values[:, None] for values in term.covariates.T])
    components = np.zeros(len(in_level)) if term.components is None else term.components
    return (
        np.hstack([in_level * (components == index)[:, None] for index in range(term.structure.size)]) * 1.0
    )


def residual_matrix(model, parameters):
    residual, count = model.residual, len(model.y)
    matrix = np.diag(parameters.floors) + (parameters.residual.matrix.dense if parameters.residual else 0)
    components = np.zeros(count, int) if residual.components is None else residual.components
    units = np.arange(count) if residual.units is None else residual.units
    covariance = matrix[np.ix_(components, components)] * (units[:, None] == units)
    covariance *= 1 if residual.relative is None else residual.relative
    return covariance if residual.known is None else covariance + np.diag(residual.known)


class Plain:
    def __init__(self, model, parameters):
        self.model = model
        self.x = x = np.column_stack(
            [term.spread(row) for term in model.design.terms for row in np.eye(term.count)]
        )
        self.z = np.hstack([incidence(term) for term in model.random])
        self.g, self.residual, v = self.matrices(parameters)
        inverse = np.linalg.inv(v)
        information = x.T @ inverse @ x
        estimator = np.linalg.solve(information, x.T @ inverse)
        self.p = inverse - inverse @ x @ estimator
        self.predictor = np.vstack([estimator, self.g @ self.z.T @ self.p])
        constant = (len(x) - x.shape[1]) * np.log(2 * np.pi)
        log_det = np.linalg.slogdet(v)[1] + np.linalg.slogdet(information)[1]
        self.criterion = log_det + model.y @ self.p @ model.y + constant

    def matrices(self, parameters):
        pairs = zip(parameters.structures, parameters.relationships, strict=False)
        g = block_diag(
            *(np.kron(structure.matrix.dense, relationship_matrix(kernel)) for structure, kernel in pairs)
        )
        residual = residual_matrix(self.model, parameters)
        return g, residual, self.z @ g @ self.z.T + residual

    def derivatives(self, chart, directions):
        """Return the gradient and twice the average information along directions, by differences of V."""
        slopes = [
            (self.matrices(chart.move(1e-6 * step))[2] - self.matrices(chart.move(-1e-6 * step))[2]) / 2e-6
            for step in directions
        ]
        weighted = self.p @ self.model.y
        variates = np.array([slope @ weighted for slope in slopes])
        traces = np.array([(self.p * slope).sum() for slope in slopes])
        return traces - variates @ weighted, variates @ self.p @ variates.T

    def coefficients(self, functions):
        widths = {FIXED: self.x.shape[1]}
        widths |= {
            index: term.structure.size * term.kernel.size for index, term in enumerate(self.model.random)
        }
        blocks = {index: np.zeros((functions.count, width)) for index, width in widths.items()}
        for index, (rows, columns, values) in functions.parts.items():
            np.add.at(blocks[index], (rows, columns), values)
        return np.hstack(list(blocks.values()))

    def record_weights(self, functions):
        return self.coefficients(functions) @ self.predictor

    def values(self, functions):
        return self.record_weights(functions) @ self.model.y

    def error_covariances(self, first, second):
        """An error is w'(Zu + e) − m'u, for weights w on y and coefficients m on u."""
        (a, left), (b, right) = (
            (
                weights := self.record_weights(side),
                weights @ self.z - self.coefficients(side)[:, self.x.shape[1] :],
            )
            for side in (first, second)
        )
        return left @ self.g @ right.T + a @ self.residual @ b.T
