"""Least-squares means of the levels of one fixed factor, of any size, in a mixed model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.general.tukey import Differences
from warehouse.stats.mixed.design import AbsorbedDesign, Fixed, cross_products, is_nested
from warehouse.stats.mixed.reml import Optimum, checked, find_optimum

_ESTIMABLE = 1e-6  # of effects whose size is about 1
_MOST_DENSE = 3_000
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Averaged:
    """A further fixed term, and how a mean averages over it. Shares short of 1 mean that a cell is empty."""

    term: Fixed
    shares: Floats  # per column
    at: float = 1.0  # the value at which a covariate is held
    owners: Indices | None = None  # in an interaction with the factor, each column's level of that


@dataclass(frozen=True)
class Means:
    """Arrays by level, NaN where the data give no estimate."""

    means: Floats
    se: Floats
    weights: Floats
    mean_difference_variance: float
    degrees_of_freedom: int  # rows less fixed effects
    variances: Floats  # per random term, then the residual
    variance_se: Floats
    differences: Differences | None = None  # None if there are no standard errors


@dataclass(frozen=True)
class _Functions:
    """Mean i is unknown i, plus `shared` times the further unknowns, plus the entries that i owns."""

    count: int
    shared: Floats
    owners: Indices
    columns: Indices
    values: Floats

    def own_part(self, unknowns: Floats) -> Floats:
        products = self.values * unknowns[self.count + self.columns]
        return unknowns[: self.count] + np.bincount(self.owners, products, self.count)

    def of(self, unknowns: Floats) -> Floats:
        return self.own_part(unknowns) + float(self.shared @ unknowns[self.count :][: len(self.shared)])

    def own_sum(self, weights: Floats, size: int) -> Floats:
        """Return the coefficients of a weighted sum of the own parts."""
        total = np.bincount(self.count + self.columns, self.values * weights[self.owners], size).astype(float)
        total[: self.count] = weights
        return total

    def kept(self, keep: np.ndarray) -> "_Functions":
        stays = keep[self.columns]
        columns = (np.cumsum(keep) - 1)[self.columns[stays]]
        return _Functions(self.count, self.shared[keep], self.owners[stays], columns, self.values[stays])


def fit_means(
    y: Floats,
    levels: Indices,
    fixed: Sequence[Averaged],
    random: Sequence[Indices],
    errors: Floats | None = None,
    *,
    is_one_trial: bool = False,
) -> Means:
    """Return the means as emmeans does, with standard errors that take the REML variances as known.

    `random` and `errors` are as in `fit_reml`. If the fixed effects leave nothing unexplained, the means
    have no standard error. The weights of one trial are the diagonal of the inverse of the means'
    covariance matrix (Smith, Cullis and Gilmour 2001). Otherwise they are (1 − 1/n) over the variance of
    a mean's deviation from the average of all n, which needs no dense matrix.
    """
    y, (factor, *_), terms = checked(y, [Fixed(levels), *(item.term for item in fixed)], random)
    fixed = [_centred(item, [factor, *(other.term for other in fixed)]) for item in fixed]
    design = AbsorbedDesign(factor.codes, [item.term for item in fixed])
    whole, is_complete = _functions(design.factor.count, fixed)
    functions = whole.kept(design.kept)
    is_estimable = is_complete & _is_estimable(design, fixed, whole, functions)
    means = np.where(is_estimable, functions.of(design.coefficients(y)), np.nan)
    spare = len(y) - design.rank
    if not is_estimable.any() or (errors is None and not (spare and design.unexplained(y).any())):
        nothing, unknown = np.full(len(means), np.nan), np.full(len(terms) + 1, np.nan)
        return Means(means, nothing, nothing, np.nan, spare, unknown, unknown)

    best = find_optimum(y, design, terms, errors)
    unknowns, solve = best.solution.unknowns, best.solution.factor.solve
    residual, count = best.variances[-1], int(is_estimable.sum())
    own = _own_variances(best, functions)
    shared = np.zeros(len(unknowns))
    shared[functions.count : design.rank] = functions.shared
    with_shared = solve(shared)
    variances = own + functions.own_part(with_shared) + functions.of(with_shared)
    with_average = functions.own_part(solve(functions.own_sum(is_estimable / count, len(unknowns))))
    deviations = own - 2 * with_average + with_average[is_estimable].mean()
    difference = 2 * deviations[is_estimable].sum() / (count - 1) if count > 1 else np.nan
    if is_one_trial and not len(functions.owners) and len(unknowns) - functions.count <= _MOST_DENSE:
        weights = _inverse_diagonal(best, shared[functions.count :])
    else:
        weights = (1 - 1 / count) / deviations if count > 1 else 1 / variances
    return Means(
        means=means + functions.of(unknowns) * best.scale,
        se=np.sqrt(np.where(is_estimable, variances * residual, np.nan)),
        weights=np.where(is_estimable, weights / residual, np.nan),
        mean_difference_variance=float(difference * residual),
        degrees_of_freedom=spare,
        variances=best.variances,
        variance_se=best.variance_se,
        differences=partial(_differences, best, functions),
    )


def pair_variances(covariance: Floats) -> Floats:
    """Return the variance of the difference of each pair of estimates."""
    return np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance


def _differences(best: Optimum, functions: _Functions, chosen: Indices) -> tuple[Floats, Floats]:
    """Return the variances of the differences among some means, and Satterthwaite's degrees of freedom.

    Each variance is a sum of parts, one per variance component and proportional to it. The uncertainty of
    the components comes from the average information matrix.
    """
    solution, size = best.solution, len(best.solution.unknowns)
    rows = np.array([functions.own_sum(np.eye(1, functions.count, i)[0], size) for i in chosen])
    solved = solution.factor.solve(rows)
    total, parts = pair_variances(rows @ solved.T), []
    terms = best.equations.terms
    effects = np.split(solved, np.cumsum([term.count for term in terms[:-1]], dtype=int), axis=1)
    for effect, ratio in zip(effects[len(terms) - len(solution.ratios) :], solution.ratios, strict=True):
        parts.append(pair_variances(effect @ effect.T) / ratio if ratio else np.zeros_like(total))
    parts.append(total - sum(parts))
    estimated = np.flatnonzero((solution.ratios if best.equations.is_known else solution.variances) > 0)
    sizes = solution.variances[estimated]
    information = best.derivatives.curvature[np.ix_(estimated, estimated)] * np.outer(sizes, sizes) / 2
    gradient = np.stack(parts, axis=-1)[..., estimated]  # by the logarithm of each component
    uncertainty = np.vecdot(gradient @ np.linalg.inv(information), gradient)
    return total * best.variances[-1], 2 * total**2 / uncertainty.clip(min=1e-100)


def _centred(item: Averaged, terms: list[Fixed]) -> Averaged:
    """Centre a covariate where that leaves the model as it is, as cross-products lose a large mean."""
    codes, values = item.term.codes, item.term.values
    if values is None or not any(term.values is None and is_nested(term.codes, codes) for term in terms):
        return item
    centred = np.where(np.isclose(values, item.at, rtol=1e-14, atol=0), 0.0, values - item.at)
    return Averaged(Fixed(codes, centred), item.shares, 0.0, item.owners)


def _functions(count: int, fixed: Sequence[Averaged]) -> tuple[_Functions, np.ndarray]:
    """Return the means in terms of all columns, and which of them meet no empty cell."""
    owners = np.concatenate(
        [
            np.arange(0),
            *(np.full(len(item.shares), -1) if item.owners is None else item.owners for item in fixed),
        ]
    )
    values = np.concatenate([np.zeros(0), *(item.shares * item.at for item in fixed)])
    is_complete = np.ones(count, np.bool_)
    for item in fixed:
        total = item.shares.sum() if item.owners is None else np.bincount(item.owners, item.shares, count)
        is_complete &= np.abs(total - 1) < 1e-9
    own = np.flatnonzero(owners >= 0)
    return _Functions(count, np.where(owners < 0, values, 0.0), owners[own], own, values[own]), is_complete


def _is_estimable(
    design: AbsorbedDesign, fixed: Sequence[Averaged], whole: _Functions, kept: _Functions
) -> np.ndarray:
    """A mean is estimable if least squares recovers it from errorless data, made from random effects."""
    is_estimable = np.ones(whole.count, np.bool_)
    if design.kept.all():
        return is_estimable
    sizes = [1.0 if item.term.values is None else np.abs(item.term.values).max() or 1.0 for item in fixed]
    units = np.repeat(sizes, [len(item.shares) for item in fixed])
    for effects in np.random.default_rng(0).standard_normal((2, len(units))) / units:
        truth = whole.of(np.concatenate([np.zeros(whole.count), effects]))
        is_estimable &= np.abs(kept.of(design.coefficients(design.spread(effects))) - truth) < _ESTIMABLE
    return is_estimable


def _own_variances(best: Optimum, functions: _Functions) -> Floats:
    """Return the variances of the means' own parts, over the residual variance."""
    if not len(functions.owners):
        return best.derivatives.fixed_diagonal[: functions.count]
    parts, size = [], len(best.solution.unknowns)
    for start in range(0, functions.count, _ROWS_AT_ONCE):
        chosen = np.eye(min(_ROWS_AT_ONCE, functions.count - start), functions.count, start)
        rows = np.array([functions.own_sum(row, size) for row in chosen])
        parts.append(np.square(best.solution.factor.whiten(rows)).sum(axis=1))
    return np.concatenate(parts)


def _inverse_diagonal(best: Optimum, shared: Floats) -> Floats:
    """Return the diagonal of the means' precision matrix, times the residual variance.

    With `shared` taken from every row of the other columns, the factor's effects are the means, and
    their precision is what the equations leave of the factor's block once the others are absorbed.
    """
    factor, *others = best.equations.terms
    sizes, ratios = factor.squares(), best.solution.ratios
    random = others[len(others) - len(ratios) :]
    inverses = np.repeat(1 / ratios.clip(min=1e-30), [term.count for term in random])
    cross, gram = cross_products([factor], others), cross_products(others, others)
    moved = np.outer(cross.sum(axis=0) - sizes.sum() * shared / 2, shared)
    gram += np.diag(np.concatenate([np.zeros(len(gram) - len(inverses)), inverses])) - moved - moved.T
    cross -= np.outer(sizes, shared)
    lengths = np.sqrt(gram.diagonal())
    cross /= lengths
    absorbed = np.linalg.solve(gram / np.outer(lengths, lengths), cross.T).T
    return np.asarray(sizes - (cross * absorbed).sum(axis=1))
