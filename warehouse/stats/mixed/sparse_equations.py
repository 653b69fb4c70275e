"""Henderson's mixed-model equations for independent random terms, and the REML derivatives they give.

With W = [X Z] and γ the ratios of the random variances to the residual one, the coefficient matrix is
C = W'W + diag(0, 1/γ). Below, Vᵢ is ZᵢZᵢ' for a random term and I for the residual, and P is the REML
projection V⁻¹ − V⁻¹X(X'V⁻¹X)⁻¹X'V⁻¹.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from warehouse.genetics.arrays import Floats
from warehouse.stats.linalg.sparse_cholesky import Cholesky, Pattern
from warehouse.stats.mixed.design import Columns

# Stands in for a ratio of zero. It changes no other number, and leaves the term's derivatives defined.
_ZERO_RATIO = 1e-30


@dataclass(frozen=True)
class Solution:
    """The equations solved at given ratios, with the residual variance that is best for them."""

    ratios: Floats
    variances: Floats
    criterion: float
    unknowns: Floats  # the fixed effects, then the random ones
    effects: list[Floats]
    residuals: Floats
    factor: Cholesky


@dataclass(frozen=True)
class Derivatives:
    """By variance, the residual last. The gradient of the criterion is `traces − squares`."""

    traces: Floats  # tr(PVᵢ)
    squares: Floats  # y'PVᵢPy
    curvature: Floats  # y'PVᵢPVⱼPy, twice the average information
    inverse_diagonals: list[Floats]  # of C⁻¹, per random term
    fixed_diagonal: Floats  # of C⁻¹


class Equations:
    """The parts of the equations that do not depend on the variances. X must have full rank.

    With `is_known`, the residual variance is 1 and is not estimated.
    """

    def __init__(
        self, y: Floats, fixed: Sequence[Columns], random: Sequence[Columns], *, is_known: bool = False
    ) -> None:
        self._y = y
        self.is_known = is_known
        self._random = random
        self.terms = terms = [*fixed, *random]
        starts = np.cumsum([0, *(term.count for term in terms)]).tolist()
        self._spans = [slice(start, stop) for start, stop in pairwise(starts)]
        self._random_spans = self._spans[len(fixed) :]
        self._size: int = starts[-1]
        self.degrees_of_freedom: int = len(y) - starts[len(fixed)]

        low, high = [np.arange(0)], [np.arange(0)]
        values = [np.zeros(0), *(term.squares() for term in terms)]
        for i, j in combinations(range(len(terms)), 2):
            rows, columns, sums = terms[i].cross(terms[j])
            low.append(rows + starts[i])
            high.append(columns + starts[j])
            values.append(sums)
        self._low, self._high = np.concatenate(low), np.concatenate(high)
        self._products = np.concatenate(values)
        self._pattern = Pattern(self._size, self._low, self._high)
        self._right_side = self._sums(y)
        self.largest_levels = np.array([self._products[span].max() for span in self._random_spans])

    def solve(self, ratios: Floats) -> Solution:
        """Solve the equations. The criterion is −2 log restricted likelihood."""
        positive = ratios.clip(min=_ZERO_RATIO)
        entries = self._products.copy()
        for span, ratio in zip(self._random_spans, positive, strict=True):
            entries[span] += 1 / ratio
        factor = Cholesky(self._pattern, entries)
        unknowns = factor.solve(self._right_side)
        residuals = self._y.copy()
        for term, span in zip(self.terms, self._spans, strict=True):
            residuals -= term.spread(unknowns[span])
        effects = [unknowns[span] for span in self._random_spans]
        penalised, log_det = np.square(residuals).sum(), factor.log_det()
        for effect, ratio in zip(effects, positive, strict=True):
            penalised += np.square(effect).sum() / ratio
            log_det += len(effect) * np.log(ratio)
        if self.is_known:
            variance, fit = 1.0, penalised + self.degrees_of_freedom * np.log(2 * np.pi)
        else:
            variance = penalised / self.degrees_of_freedom
            fit = self.degrees_of_freedom * (1 + np.log(2 * np.pi * variance))
        variances = np.append(ratios, 1.0) * variance
        return Solution(ratios, variances, float(log_det + fit), unknowns, effects, residuals, factor)

    def differentiate(self, solution: Solution) -> Derivatives:
        ratios, variance = solution.ratios.clip(min=_ZERO_RATIO), solution.variances[-1]
        inverse = solution.factor.selected_inverse()
        used = self._effective_levels(inverse, ratios)
        traces = np.append(used / ratios, self.degrees_of_freedom - used.sum())

        scores = [effect / ratio for effect, ratio in zip(solution.effects, ratios, strict=True)]
        squares = np.array([np.square(score).sum() for score in [*scores, solution.residuals]])
        spread = [term.spread(score) for term, score in zip(self._random, scores, strict=True)]
        variates = np.array([*spread, solution.residuals])
        whitened = solution.factor.whiten(np.array([self._sums(variate) for variate in variates]))
        curvature = variates @ variates.T - whitened @ whitened.T
        diagonals = [inverse[span] for span in self._random_spans]
        fixed = inverse[: len(self._y) - self.degrees_of_freedom]
        return Derivatives(
            traces / variance, squares / variance**2, curvature / variance**3, diagonals, fixed
        )

    def inverse_totals(self, solution: Solution) -> Floats:
        """Return the sum of all entries in each random term's diagonal block of C⁻¹."""
        indicators = np.zeros((len(self._random), self._size))
        for indicator, span in zip(indicators, self._random_spans, strict=True):
            indicator[span] = 1
        return np.asarray(np.square(solution.factor.whiten(indicators)).sum(axis=1))

    def _sums(self, by_row: Floats) -> Floats:
        return np.concatenate([np.zeros(0), *(term.sums(by_row) for term in self.terms)])

    def _effective_levels(self, inverse: Floats, ratios: Floats) -> Floats:
        """Return the trace of C⁻¹W'W over each random term's levels."""
        spans = self._random_spans
        counts = np.array([term.count for term in self._random])
        used: Floats = counts - np.array([inverse[span].sum() for span in spans]) / ratios
        # That difference cancels as a ratio nears zero, where the product itself is accurate.
        cancelled = np.flatnonzero(used < 1e-4 * counts)
        if len(cancelled):
            products = inverse * self._products
            by_level, between = products[: self._size], products[self._size :]
            np.add.at(by_level, self._low, between)
            np.add.at(by_level, self._high, between)
            used[cancelled] = [by_level[spans[index]].sum() for index in cancelled]
        return used
