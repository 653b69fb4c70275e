"""Singular value decompositions of an accession-by-environment table, and imputation of missing cells."""

from dataclasses import dataclass

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Integers

MAX_STEPS = 5000
MIN_NOISE_DF = 10  # left over by the axes of an imputation, to estimate the noise
ROUNDING = 1e-7  # relative to the spread of the table


@dataclass(frozen=True)
class Axes:
    """table = accessions @ diag(singular) @ environments.T, the first and last with orthonormal columns."""

    accessions: Floats
    singular: Floats
    environments: Floats

    @property
    def shares(self) -> Floats:
        return np.asarray(self.singular**2 / np.sum(self.singular**2))

    def scores(self, power: float) -> tuple[Floats, Floats]:
        """Return the scores of accessions and environments, scaled by singular**power and by the rest."""
        kept = self.singular > 0
        left, right = self.accessions * kept, self.environments * kept
        return left * self.singular**power, right * self.singular ** (1 - power)


def interaction(table: Floats) -> Floats:
    return np.asarray(table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean())


def decompose(centred: Floats, spread: float) -> Axes:
    """Return the SVD. Singular values that are negligible beside the SD `spread` are set to zero.

    Each axis gets the sign that makes the sum of the environments' scores positive. If they sum to zero,
    as in AMMI, the first of the largest scores is made positive.
    """
    left, singular, right = np.linalg.svd(centred, full_matrices=False)
    largest = right[np.arange(len(right)), np.abs(right).round(9).argmax(axis=1)]
    signs = np.sign(np.where(np.abs(right.sum(axis=1)) > 1e-6, right.sum(axis=1), largest))
    singular[singular <= ROUNDING * spread * np.sqrt(centred.size)] = 0
    return Axes(left * signs, singular, right.T * signs)


def gollob_df(n_accessions: int, n_environments: int) -> Integers:
    """Return the degrees of freedom of each AMMI axis (Gollob 1968)."""
    return n_accessions + n_environments - 1 - 2 * np.arange(1, min(n_accessions, n_environments))


def axis_statistic(table: Floats, axis: int, max_imputed_axes: int) -> tuple[float, float]:
    """Return the mean square and degrees of freedom for an F test of an AMMI axis against the error.

    `axis` counts from 0. Both are scaled to the largest axis that noise would leave after the
    earlier ones. Gaps are imputed from earlier axes only, so that they cannot support the one tested.
    """
    filled = impute(table, min(axis, max_imputed_axes))
    squares = np.linalg.svd(interaction(filled), compute_uv=False)[axis] ** 2
    mean, variance = _largest_axis_moments(table.shape[0] - 1 - axis, table.shape[1] - 1 - axis)
    return float(squares / mean), 2 * mean**2 / variance


def _largest_axis_moments(n_rows: int, n_columns: int) -> tuple[float, float]:
    """Return the mean and variance of the largest squared singular value of a table of standard normals.

    These are from the Tracy-Widom approximation, with the centring that suits small tables (Ma 2012).
    """
    if min(n_rows, n_columns) == 1:
        return n_rows * n_columns, 2 * n_rows * n_columns
    roots = np.sqrt(np.array([n_rows, n_columns]) - 0.5)
    scale = roots.sum() * np.sum(1 / roots) ** (1 / 3)
    return float(roots.sum() ** 2 - 1.2065 * scale), float(1.6078 * scale**2)


def impute(table: Floats, n_axes: int) -> Floats:
    """Fill each NaN by EM-SVD: from main effects and `n_axes` axes of interaction, until convergence.

    Each axis is shrunk by the share of it that the later axes show to be noise, as in regularized iterative
    PCA. Without shrinkage, an axis can fit a single missing cell, whose value then grows without bound.
    """
    is_missing, rank = np.isnan(table), min(table.shape) - 1
    if not is_missing.any():
        return table
    filled = np.where(is_missing, np.nanmean(table, axis=0), table)
    axis_df = gollob_df(*table.shape)
    n_axes = min(n_axes, int(np.sum(axis_df.cumsum() <= axis_df.sum() - is_missing.sum() - MIN_NOISE_DF)))
    noise_df = axis_df[n_axes:].sum()
    inflation = noise_df / max(noise_df - is_missing.sum(), 1)
    tolerance = 1e-10 * np.nanstd(table)
    for _ in range(MAX_STEPS):
        residuals = interaction(filled)
        left, singular, right = np.linalg.svd(residuals, full_matrices=False)
        noise, leading = inflation * np.mean(singular[n_axes:rank] ** 2), singular[:n_axes]
        shrunk = (leading**2 - noise).clip(min=0) / np.where(leading > 0, leading, 1)
        change = (left[:, :n_axes] * shrunk @ right[:n_axes] - residuals)[is_missing]
        filled[is_missing] += change
        if np.abs(change).max() <= tolerance:
            return filled
    problem = "The imputed values of the missing cells did not converge."
    raise DataError(problem, fix="Raise --min-coverage, or lower --impute-axes.")
