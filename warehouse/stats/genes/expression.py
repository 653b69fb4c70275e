"""Scales counts of reads, and tests differences in expression between groups of samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats

MIN_RATIO_GENES = 10


def size_factors(counts: Floats) -> tuple[Floats, bool]:
    """Return each sample's scale, and whether it is Anders and Huber's (2010) median of ratios.

    `counts` is (genes, samples). Where too few genes have reads in every sample, the scale is the sample's
    total over the geometric mean of the totals.
    """
    logs = np.log(counts[(counts > 0).all(axis=1)])
    if len(logs) >= MIN_RATIO_GENES:
        return np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0)), True
    totals = np.nansum(counts, axis=0)
    return totals / np.exp(np.log(totals).mean()), False


@dataclass(frozen=True)
class Differences:
    """NaN where there is no test. Pairs are in the order of `numpy.triu_indices`."""

    f: Floats
    p: Floats
    pair_difference: Floats  # (genes, pairs): the first group's mean minus the second's
    pair_p: Floats
    pair_holm: Floats


def group_differences(values: Floats, groups: NDArray[np.int64], *, with_pairs: bool = True) -> Differences:
    """Return each row's one-way ANOVA, and its t-tests of pairs on the pooled variance, with Holm's p.

    `values` is (genes, samples), NaN where missing; `groups` numbers the samples' groups from 0.
    """
    from scipy import special

    member, known = np.eye(groups.max() + 1)[groups], ~np.isnan(values)
    sizes = known @ member
    n, n_groups = sizes.sum(axis=1), (sizes > 0).sum(axis=1)
    first, second = np.triu_indices(member.shape[1] if with_pairs else 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.nan_to_num(values) @ member / sizes
        grand = np.nansum(values, axis=1) / n
        within = np.nansum((values - means[:, groups]) ** 2, axis=1)
        # A group that is 0 throughout is below detection, and says nothing about the others' variance.
        is_detected = np.abs(np.nan_to_num(values)) @ member > 0
        df = ((sizes - 1) * is_detected).sum(axis=1)
        has_error = (df > 0) & (n_groups > 1) & (within > 1e-20 * np.nansum(values**2, axis=1))
        variance = np.where(has_error, within / df, np.nan)
        f = np.nansum(sizes * (means - grand[:, None]) ** 2, axis=1) / (n_groups - 1) / variance
        difference = means[:, first] - means[:, second]
        t = difference / np.sqrt(variance[:, None] * (1 / sizes[:, first] + 1 / sizes[:, second]))
    pair_p = 2 * special.stdtr(df[:, None], -np.abs(t))
    return Differences(f, special.fdtrc(n_groups - 1, df, f), difference, pair_p, _holm(pair_p))


def _holm(p: Floats) -> Floats:
    order = np.argsort(p, axis=1)
    factors = (~np.isnan(p)).sum(axis=1, keepdims=True) - np.arange(p.shape[1])
    adjusted = np.empty_like(p)
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, 1) * factors, axis=1)
    np.put_along_axis(adjusted, order, stepped.clip(max=1), 1)
    return adjusted
