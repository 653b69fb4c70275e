"""Compares the fixed entries of one trial by generalized least squares: their F test and mean difference.

Variances are in units of the residual one. The parameters are the overall scale of V and each random term's
part Vᵢ of it. P is the REML projection, and Z has each random term's columns times its standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed.design import Fixed
from warehouse.stats.trials import anova
from warehouse.stats.trials.anova import Squares


@dataclass(frozen=True)
class Comparison:
    residual_variance: float
    difference_variance: float  # the mean over all pairs; NaN unless every difference is estimable
    difference_df: float  # Satterthwaite's
    f: float  # Kenward and Roger's; NaN where too few degrees of freedom make their approximation fail
    df: int
    error_df: float


@dataclass(frozen=True)
class _Solved:
    """The mixed-model equations with one factor absorbed."""

    error: Squares
    projection: Floats  # Z'PZ
    scores: Floats  # Z'Py
    shared: Floats  # S, where the covariance of the factor's estimates is diag(1 / plots) + SS'
    loadings: Floats  # how each column of Z enters each of those estimates
    is_estimable: bool


def compare_entries(
    y: Floats, entries: Codes, fixed: Sequence[Fixed], random: Sequence[Codes], ratios: Floats
) -> Comparison:
    """`ratios` has each random variance over the residual one; a term whose ratio is zero is left out.

    A random term has −1 in a row without a level. The terms other than the entries must have few levels.
    """
    present = [(codes, ratio) for codes, ratio in zip(random, ratios, strict=True) if ratio > 0]
    columns = anova.unit_columns([*fixed, *(Fixed(codes) for codes, _ in present)], len(y))
    # Columns have unit length, so a level's penalty is divided by its number of rows.
    penalties = [1 / ratio / np.bincount(codes[codes >= 0]).clip(min=1) for codes, ratio in present]
    members = np.repeat(np.eye(len(present)), [len(levels) for levels in penalties], axis=0)
    penalty = np.concatenate([np.zeros(columns.shape[1] - len(members)), *penalties])
    scale = 1 / np.sqrt(1 + penalty)

    def solve(absorbed: Codes) -> _Solved:
        gram, means = anova.absorb(columns, absorbed)
        values, vectors = np.linalg.eigh((gram.toarray() + np.diag(penalty)) * np.outer(scale, scale))
        kept, vectors = values > anova.COLLINEAR, vectors * scale[:, np.newaxis]
        root, within = vectors[:, kept] / np.sqrt(values[kept]), anova.centred(y, absorbed)
        weighted = (root * np.sqrt(penalty)[:, np.newaxis])[penalty > 0]
        whitened, shared = (columns.T @ within) @ root, means @ root
        residual = anova.above_rounding(float(within @ within - whitened @ whitened), y)
        return _Solved(
            Squares(residual, len(y) - int(absorbed.max() + 1 + kept.sum()) + len(members)),
            np.eye(len(members)) - weighted @ weighted.T,
            weighted @ whitened,
            shared,
            shared @ weighted.T,
            bool(np.ptp(means @ vectors[:, ~kept], axis=0).max(initial=0) < 1e-7),
        )

    full, null = solve(entries), solve(np.zeros(len(y), np.int64))
    error, effect = full.error, anova.explained(y, null.error, full.error)
    if not error.sum or not error.df:
        raise DataError("With accessions fixed no error is left.", fix="Leave a term out of the model.")
    covariance = 2 * np.linalg.inv(_trace_products(full.projection, members, error.df))
    spread = np.mean(1 / np.bincount(entries)) + full.shared.var(axis=0, ddof=1).sum()
    gradient = np.append(spread, full.loadings.var(axis=0, ddof=1) @ members)
    f, error_df = effect.mean / error.mean, float(error.df)
    if present and effect.df:
        f, error_df = _kenward_roger(full, null, effect, members, covariance)
    return Comparison(
        residual_variance=error.mean,
        difference_variance=float(2 * error.mean * spread) if full.is_estimable else np.nan,
        difference_df=float(2 * spread**2 / (gradient @ covariance @ gradient)),
        f=f,
        df=effect.df,
        error_df=error_df,
    )


def _trace_products(projection: Floats, members: Floats, rank: int) -> Floats:
    """Return tr(QVᵢQVⱼ) from Z'QZ, for a projection Q of the given rank."""
    products = np.full((members.shape[1] + 1,) * 2, float(rank))
    products[0, 1:] = products[1:, 0] = projection.diagonal() @ members
    products[1:, 1:] = members.T @ projection**2 @ members
    return products


def _kenward_roger(
    full: _Solved, null: _Solved, effect: Squares, members: Floats, covariance: Floats
) -> tuple[float, float]:
    """Return the scaled F of Kenward and Roger (1997), and its denominator degrees of freedom.

    The test's projection is P without the entries less P with them. The adjustment to the entries'
    covariance has the rank of Z, so Woodbury's identity gives Wald's statistic.
    """
    tested, scores, df = null.projection - full.projection, null.scores - full.scores, effect.df
    inflation = 2 * (members @ covariance[1:, 1:] @ members.T) * full.projection
    loss = scores @ np.linalg.solve(np.eye(len(tested)) + inflation @ tested, inflation @ scores)
    products = _trace_products(tested, members, df)
    a1, a2 = products[0] @ covariance @ products[0], np.sum(covariance * products)
    with np.errstate(divide="ignore", invalid="ignore"):
        b, g = (a1 + 6 * a2) / (2 * df), ((df + 1) * a1 - (df + 4) * a2) / ((df + 2) * a2)
        c1, c2, c3 = np.array([g, df - g, df + 2 - g]) / (3 * df + 2 * (1 - g))
        rho = (1 - a2 / df) ** 2 * (1 + c1 * b) / (df * (1 - c2 * b) ** 2 * (1 - c3 * b))
        error_df = 4 + (df + 2) / (df * rho - 1)
        factor = error_df * (1 - a2 / df) / (error_df - 2)
    if not (0 < factor < np.inf and 2 < error_df < np.inf):
        return np.nan, np.nan
    return float(factor * max(0.0, effect.sum - loss) / df / full.error.mean), float(error_df)
