"""Least-squares means of the levels of one fixed factor, of any size, in a mixed model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.general.tukey import Differences
from warehouse.stats.linalg.entries import Entries
from warehouse.stats.mixed.design import AbsorbedDesign, Fixed, cross_products, is_nested
from warehouse.stats.mixed.engine.fit import Fit, fit_model
from warehouse.stats.mixed.engine.functions import FIXED, Functions, fixed_effects
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual
from warehouse.stats.mixed.engine.wald import covariance_changes
from warehouse.stats.mixed.reml import checked, mean_variances, residual_of, variance_errors

_ESTIMABLE = 1e-6  # of effects whose size is about 1
MAX_DENSE = 3_000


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
    fit: Fit | None = None


@dataclass(frozen=True)
class _Functions:
    """Mean i is unknown i, plus `shared` times the further unknowns, plus the entries that i owns."""

    count: int
    shared: Floats
    owners: Indices
    columns: Indices
    values: Floats

    def of(self, unknowns: Floats) -> Floats:
        separate = self.separate_parts().parts[FIXED].times(unknowns, self.count)
        return separate + float(self.shared @ unknowns[self.count :])

    def separate_parts(self) -> Functions:
        """Return the means without their shared part."""
        levels = np.arange(self.count)
        owned = Entries(self.owners, self.count + self.columns, self.values)
        return Functions(
            self.count, {FIXED: Entries.joined([Entries(levels, levels, np.ones(self.count)), owned])}
        )

    def kept(self, keep: np.ndarray) -> "_Functions":
        stays = keep[self.columns]
        columns = (np.cumsum(keep) - 1)[self.columns[stays]]
        return _Functions(self.count, self.shared[keep], self.owners[stays], columns, self.values[stays])


def fit_means(
    y: Floats,
    levels: Indices,
    fixed: Sequence[Averaged],
    random: Sequence[Indices | RandomTerm],
    errors: Floats | None = None,
    *,
    is_one_trial: bool = False,
    residual: Residual | None = None,
) -> Means:
    """Return the means as emmeans does, with standard errors that take the REML variances as known.

    `random` and `errors` are as in `fit_reml`, or else the engine's terms and `residual`. If the fixed
    effects leave nothing unexplained, the means have no standard error.

    The weights of one trial are the diagonal of the inverse of the means'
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
    whole_residual = residual or residual_of(errors)
    is_known = whole_residual.structure is None and whole_residual.known is not None
    if not is_estimable.any() or not (is_known or (spare and design.unexplained(y).any())):
        nothing, unknown = np.full(len(means), np.nan), np.full(len(terms) + 1, np.nan)
        return Means(means, nothing, nothing, np.nan, spare, unknown, unknown)

    fit = fit_model(Model(y, design, terms, whole_residual))
    count, separate = int(is_estimable.sum()), functions.separate_parts()
    shared = fixed_effects(np.append(np.zeros(functions.count), functions.shared)[None])
    predicted, separate_variances = fit.predict(separate, shared), fit.error_variances(separate)
    with_average = fit.error_covariances(separate, separate.combined(is_estimable[None] / count))[:, 0]
    deviations = separate_variances - 2 * with_average + with_average[is_estimable].mean()
    n_further = design.rank - functions.count + sum(term.kernel.size for term in terms)
    is_plain = residual is None and not any(isinstance(term, RandomTerm) for term in random)
    if is_one_trial and is_plain and not len(functions.owners) and n_further <= MAX_DENSE:
        weights = _inverse_diagonal(fit, functions.shared)
    elif is_one_trial and not is_plain and is_estimable.all() and count <= MAX_DENSE:
        whole_means = separate + shared.combined(np.ones((count, 1)))
        weights = np.asarray(np.linalg.inv(fit.error_covariances(whole_means, whole_means)).diagonal(), float)
    else:
        weights = (1 - 1 / count) / deviations if count > 1 else 1 / predicted.pev
    return Means(
        means=np.where(is_estimable, predicted.values, np.nan),
        se=np.sqrt(np.where(is_estimable, predicted.pev, np.nan)),
        weights=np.where(is_estimable, weights, np.nan),
        mean_difference_variance=float(2 * deviations[is_estimable].sum() / (count - 1))
        if count > 1
        else np.nan,
        degrees_of_freedom=spare,
        variances=mean_variances(fit),
        variance_se=variance_errors(fit),
        differences=partial(_differences, fit, separate),
        fit=fit,
    )


def pair_variances(covariance: Floats) -> Floats:
    """Return the variance of the difference of each pair of estimates."""
    return np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance


def _differences(fit: Fit, means: Functions, chosen: Indices) -> tuple[Floats, Floats]:
    """Return the variances of the differences among some means, and Satterthwaite's degrees of freedom."""
    functions = means.combined(1.0 * (chosen[:, None] == np.arange(means.count)))
    total = pair_variances(fit.error_covariances(functions, functions))
    uncertainty = sum(
        (pair_variances(change) ** 2 for change in covariance_changes(fit, functions)), 0 * total
    )
    return total, 2 * total**2 / uncertainty.clip(min=1e-100)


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
    owned = np.flatnonzero(owners >= 0)
    return _Functions(
        count, np.where(owners < 0, values, 0.0), owners[owned], owned, values[owned]
    ), is_complete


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


def _inverse_diagonal(fit: Fit, shared: Floats) -> Floats:
    """Return the diagonal of the means' precision matrix, in a model of independent terms.

    With `shared` taken from every row of the other columns, the factor's effects are the means, and
    their precision is what the equations leave of the factor's block once the others are absorbed.
    """
    model, variances = fit.model, mean_variances(fit)
    random = [term.incidence[0] for term in model.random]
    terms = [*model.design.terms, *random]
    if model.residual.known is not None:
        terms = [term.times(np.sqrt(variances[-1] / model.residual.known)) for term in terms]
    factor, *others = terms
    sizes, ratios = factor.squares(), variances[:-1] / variances[-1]
    inverses = np.repeat(1 / ratios.clip(min=1e-30), [term.count for term in random])
    shared = np.append(shared, np.zeros(len(inverses)))
    cross, gram = cross_products([factor], others), cross_products(others, others)
    moved = np.outer(cross.sum(axis=0) - sizes.sum() * shared / 2, shared)
    gram += np.diag(np.concatenate([np.zeros(len(gram) - len(inverses)), inverses])) - moved - moved.T
    cross -= np.outer(sizes, shared)
    lengths = np.sqrt(gram.diagonal())
    cross /= lengths
    absorbed = np.linalg.solve(gram / np.outer(lengths, lengths), cross.T).T
    return np.asarray((sizes - (cross * absorbed).sum(axis=1)) / variances[-1])
