"""Mixed models written plainly, with dense float64 matrices, as the check on the tuned ones."""

import numpy as np
from scipy import optimize, stats


def imputed(dosages):
    return np.where(np.isnan(dosages), np.nanmean(dosages, axis=1, keepdims=True), dosages)


def kinship(dosages, ploidy=2):
    x = imputed(dosages)
    p = x.mean(axis=1, keepdims=True) / ploidy
    z = (x - ploidy * p) / np.sqrt(ploidy * p * (1 - p))
    return z.T @ z / len(z)


def projection(ratio, k, fixed):
    inverse = np.linalg.inv(ratio * k + np.eye(len(k)))
    return inverse - inverse @ fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse)


def reml_ratio(y, k, fixed):
    """σ²g / σ²e, from the likelihood of the contrasts that are free of the fixed effects."""
    contrasts = np.linalg.svd(fixed)[0][:, fixed.shape[1] :]
    values, vectors = np.linalg.eigh(contrasts.T @ k @ contrasts)
    squares = (vectors.T @ contrasts.T @ y) ** 2

    def deviance(log_ratio):
        scales = np.exp(log_ratio) * values.clip(min=0) + 1
        return np.log(scales).sum() + len(values) * np.log((squares / scales).sum())

    grid = np.linspace(-11.5, 11.5, 231)
    best = grid[np.argmin([deviance(point) for point in grid])]
    bounds = max(best - 0.1, grid[0]), min(best + 0.1, grid[-1])
    return np.exp(optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-8}).x)


def with_intercept(n, covariates=()):
    return np.column_stack([np.ones(n), *covariates])


def mixed_scan(y, dosages, chroms=None, covariates=(), ploidy=2, tested=None):
    """Effect, standard error and -log10 p of each SNP. With `chroms`, each is left out of its own kinship."""
    fixed = with_intercept(len(y), covariates)
    x = imputed(dosages if tested is None else tested)
    effect, se = np.empty((2, len(x)))
    groups = [np.ones(len(x), bool)] if chroms is None else [chroms == c for c in np.unique(chroms)]
    parts = np.array([kinship(dosages[own], ploidy) for own in groups])
    for index, own in enumerate(groups):
        others = [group.sum() * (chroms is None or i != index) for i, group in enumerate(groups)]
        k = np.average(parts, axis=0, weights=others)
        p = projection(reml_ratio(y, k, fixed), k, fixed)
        xpx = ((x[own] @ p) * x[own]).sum(axis=1)
        effect[own] = x[own] @ p @ y / xpx
        se[own] = np.sqrt(y @ p @ y / (len(y) - fixed.shape[1]) / xpx)
    return effect, se, -(stats.norm.logsf(abs(effect / se)) + np.log(2)) / np.log(10)


def refitted_test(y, x, k, fixed):
    """Effect, standard error and -log10 p of one SNP, with variances estimated in its presence."""
    full = np.column_stack([fixed, x])
    ratio = 0 if k is None else reml_ratio(y, k, full)
    k = np.eye(len(y)) if k is None else k
    p, freedom = projection(ratio, k, fixed), len(y) - full.shape[1]
    effect = x @ p @ y / (x @ p @ x)
    se = np.sqrt(y @ projection(ratio, k, full) @ y / freedom / (x @ p @ x))
    return effect, se, -np.log10(2 * stats.t.sf(abs(effect / se), freedom))


def structured_panel(rng, n, m, ploidy=2, missing=0.0):
    """Dosages of families within three diverged populations."""
    populations = rng.beta(*np.array([base := rng.uniform(0.2, 0.8, m), 1 - base]) * 12, (3, m))
    families = rng.binomial(4, populations[np.arange(n // 8 + 3) % 3]) / 4
    frequencies = 0.1 + 0.8 * families[rng.integers(len(families), size=n)]
    dosages = rng.binomial(ploidy, frequencies.T).astype(float)
    return np.where(rng.random(dosages.shape) < missing, np.nan, dosages)


def polygenic_trait(rng, dosages, h2):
    genetic = rng.normal(size=len(dosages)) @ imputed(dosages)
    return np.sqrt(h2) * (genetic - genetic.mean()) / genetic.std() + np.sqrt(1 - h2) * rng.normal(
        size=len(genetic)
    )
