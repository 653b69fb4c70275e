"""Pairs of SNPs tested plainly, and panels with strong kinship and LD to test them on."""

import numpy as np
from scipy import stats

from tests import dense


def linked_panel(rng, n, m, missing=0.0):
    """Families of mosaics of a few haplotypes, in three populations that share few; a tenth are clones."""
    founders = (rng.random((12, m)) < rng.beta(1.2, 1.2, (3, m)).repeat(4, axis=0)).astype(float)

    def mosaics(sources):
        picks = rng.integers(sources.shape[1], size=(len(sources), m // 25 + 1)).repeat(25, axis=1)[:, :m]
        return np.take_along_axis(sources, picks[:, None], axis=1)[:, 0]

    pools = founders.reshape(3, 4, m)[np.arange(24) % 3]
    parents = np.stack([mosaics(pools), mosaics(pools)], axis=1)
    mothers = rng.integers(24, size=n)
    dosages = (mosaics(parents[mothers]) + mosaics(parents[(mothers + 3) % 24])).T
    dosages[:, : n // 10] = dosages[:, n // 10 : 2 * (n // 10)]
    dosages = dosages[abs(dosages.mean(axis=1) - 1) < 0.85]
    return np.where(rng.random(dosages.shape) < missing, np.nan, dosages)


def product(dosages, i, j):
    """The part of the two SNPs' product that their main effects do not explain, with variance 1."""
    a, b = dense.imputed(dosages[[i, j]])
    main = dense.with_intercept(len(a), [a, b])
    rest = a * b - main @ np.linalg.lstsq(main, a * b)[0]
    return rest / rest.std()


def gls_test(y, columns, covariance):
    """Effect, standard error and -log10 p of the last column."""
    x, inverse = np.column_stack(columns), np.linalg.inv(covariance)
    spread = np.linalg.inv(x.T @ inverse @ x)
    effects = spread @ x.T @ inverse @ y
    left, freedom = y - x @ effects, len(y) - x.shape[1]
    se = np.sqrt(left @ inverse @ left / freedom * spread[-1, -1])
    return effects[-1], se, -np.log10(2 * stats.t.sf(abs(effects[-1] / se), freedom))
