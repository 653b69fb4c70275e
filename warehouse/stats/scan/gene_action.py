"""Tests codings that need several of a SNP's steps, and finds the gene action that fits each SNP best.

All codings are made of the steps of `codings`, so a few sums of their products give every test. The tests of
one SNP are merged by the Cauchy combination (Liu and Xie 2020). Its tail does not depend on how the tests are
correlated, so each SNP has one p-value, which allows for all the codings that were tried.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Bytes, Flags, Floats, Integers
from warehouse.stats.general import p_values
from warehouse.stats.scan import codings
from warehouse.stats.scan.codings import DOMINANT, FACTORS, Coding
from warehouse.stats.scan.meta import chi2_neg_log10_p

TRIED: tuple[Coding, ...] = (
    "additive",
    *(coding for coding in DOMINANT if "-" in coding),
    "diplo-additive",
    *FACTORS,
)
ADDITIVE_SHARE = 0.5  # of the significance level; the other codings of a SNP share the rest equally
MAX_COMBINED_P = 0.9  # a p-value near 1 would cancel a small one
MAX_PLAIN_SCORE = 100  # higher values of -log10 p are shifted down while they are combined
NORMAL_UP_TO = 1.34  # -log10 p within which a skewed trait needs no correction; that of |z| = 2
# Takes the weights of each SNP's steps and the χ² of their sum, and returns a χ² that allows for skew.
SkewCorrection = Callable[[Floats, Floats], Floats]


class DoseClasses(NamedTuple):
    ploidy: Bytes
    counts: Integers  # (SNPs, steps + 1), as from `codings.class_counts`

    def of(self, rows: Integers) -> "DoseClasses":
        return DoseClasses(self.ploidy[rows], self.counts[rows])

    def variances(self, weights: Floats) -> Floats:
        """Return the variance among the called accessions of each SNP's weighted sum of steps."""
        levels = np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))
        shares = self.counts / self.counts.sum(axis=1, keepdims=True).clip(min=1)
        return np.asarray(np.vecdot(shares, levels**2) - np.vecdot(shares, levels) ** 2)


class StepSums(NamedTuple):
    """Products of the steps S and a trait y under the null model, divided by its residual variance."""

    xx: Floats  # S'PS, as (SNPs, steps, steps)
    xy: Floats  # S'Py, as (SNPs, steps)
    rounding: Floats  # (SNPs, steps): a sum of squares up to this may be rounding error

    @classmethod
    def unpacked(cls, packed: Floats) -> "StepSums":
        """`packed` is (SNPs, steps + 2, steps), with the three arrays in turn."""
        return cls(packed[:, :-2], packed[:, -2], packed[:, -1])


class Design(NamedTuple):
    """One coding's least-squares problem. The effects of the steps are `inverse` times S'Py."""

    coding: Coding
    inverse: Floats  # (SNPs, steps, steps)
    df: Integers  # 0 where a SNP has no test

    def fit(self, xy: Floats) -> tuple[Floats, Floats]:
        """Return the effects of the steps, and their χ²."""
        effects: Floats = np.vecdot(self.inverse, xy[:, None])
        return effects, np.vecdot(effects, xy).clip(min=0)


@dataclass(frozen=True)
class GeneAction:
    """Each SNP's best coding. Numbers are NaN where a SNP has no test."""

    coding: NDArray[np.str_]
    df: Integers
    weights: Floats  # (SNPs, steps): the sum of the steps with these weights is the fitted term
    penalty: Floats  # by how much trying the other codings lowered -log10 p
    neg_log10_p: Floats


def design(coding: Coding, sums: StepSums, classes: DoseClasses, min_count: int) -> Design:
    if coding in FACTORS:
        kept = codings.factor_steps(coding, classes.counts, classes.ploidy, max(min_count, 1))
        return Design(coding, *_inverse_of(sums, kept))
    weights = codings.step_weights(coding, classes.ploidy, sums.xy.shape[1])
    squares = np.einsum("sij,si,sj->s", sums.xx, weights, weights)
    is_tested = squares > np.vecdot(sums.rounding, weights**2)
    if coding != "additive":
        is_tested &= codings.has_enough(coding, classes.counts, classes.ploidy, max(min_count, 1))
    inverse = weights[:, :, None] * weights[:, None] / np.where(is_tested, squares, np.inf)[:, None, None]
    return Design(coding, inverse, is_tested.astype(np.int64))


def _inverse_of(sums: StepSums, kept: Flags) -> tuple[Floats, Integers]:
    """Invert S'PS for the kept steps by adding one at a time. A step that adds nothing is skipped."""
    inverse, rank = np.zeros_like(sums.xx), np.zeros(len(kept), np.int64)
    for step in range(kept.shape[1]):
        products = sums.xx[:, step]
        residual = -np.vecdot(inverse, products[:, None])  # the step, less its fit by the earlier ones
        residual[:, step] = 1
        squares = np.vecdot(residual, products)
        is_new = kept[:, step] & (squares > sums.rounding[:, step])
        inverse += residual[:, :, None] * (residual / np.where(is_new, squares, np.inf)[:, None])[:, None]
        rank += is_new
    return inverse, rank


def designs(coding: Coding, sums: StepSums, classes: DoseClasses, min_count: int) -> Iterator[Design]:
    """Yield the designs of a scan. `auto` skips a coding at SNPs where it would repeat a simpler one."""
    if coding != "auto":
        yield design(coding, sums, classes, min_count)
        return
    additive = design("additive", sums, classes, min_count)
    yield additive
    splits = codings.factor_steps("diplo-general", classes.counts, classes.ploidy, max(min_count, 1))
    for other in TRIED[1:]:
        if codings.lowest_ploidy(other) <= sums.xy.shape[1]:
            found = design(other, sums, classes, min_count)
            is_useful = (additive.df > 0) & (found.df > (other in FACTORS))
            if other == "diplo-additive":
                is_useful &= splits.sum(axis=1) == 2
            yield found._replace(df=found.df * is_useful)


def score_of(chi2: Floats, df: Integers, freedom: int | None = None) -> Floats:
    """Return -log10 p, or NaN where df is 0. Given the null model's `freedom`, the test is an F test."""
    scores, is_tested = np.full(len(chi2), np.nan), (df > 0) & ~np.isnan(chi2)
    if freedom is None:
        single, several = is_tested & (df == 1), is_tested & (df > 1)
        scores[single] = p_values.normal_neg_log10_p(np.sqrt(chi2[single]))
        if several.any():
            scores[several] = chi2_neg_log10_p(chi2[several], df[several])
        return scores
    is_tested &= df < freedom
    chi2, df = chi2[is_tested], df[is_tested]
    scores[is_tested] = p_values.f_neg_log10_p(
        chi2 / df / residual_scale(chi2, df, freedom), df, freedom - df
    )
    return scores


def residual_scale(chi2: Floats, df: Integers, freedom: int) -> Floats:
    """Return the residual variance with a SNP in the model, over that of the null model."""
    return np.asarray((freedom - chi2).clip(min=1e-14 * freedom) / (freedom - df).clip(min=1))


def combined(scores: Floats) -> tuple[Floats, Integers]:
    """Return each SNP's -log10 p over all codings, and the coding that contributes most to it.

    `scores` is (codings, SNPs), with the additive coding first and NaN where a coding was not tested.
    """
    if len(scores) == 1:
        return scores[0], np.zeros(scores.shape[1], np.int64)
    is_tested = ~np.isnan(scores)
    n_others, scores = is_tested[1:].sum(axis=0), np.nan_to_num(scores)
    shares = is_tested * (1 - ADDITIVE_SHARE) / n_others.clip(min=1)
    shares[0] = np.where(n_others, ADDITIVE_SHARE, 1)
    shift = (scores.max(axis=0) - MAX_PLAIN_SCORE).clip(min=0)
    p = np.minimum(10 ** np.minimum(shift - scores, 0), MAX_COMBINED_P)
    total = shift - np.log10(np.arctan2(1, (shares / np.tan(np.pi * p)).sum(axis=0)) / np.pi)
    # Rounding ensures that, of two codings with the same term, the first is chosen on every machine.
    best = np.where(is_tested, scores + np.log10(shares.clip(min=1e-9)), -np.inf).round(4).argmax(axis=0)
    return np.where(is_tested[0], np.where(n_others, total, scores[0]), np.nan), best


def best_action(
    tried: Iterator[Design], xy: Floats, freedom: int | None, allow_for_skew: SkewCorrection | None = None
) -> GeneAction:
    """Test each design, and combine the tests. See `score_of` for `freedom`."""
    names, effects, dfs, scores = [], [], [], []
    for found in tried:
        weights, chi2 = found.fit(xy)
        score = score_of(chi2, found.df, freedom)
        if allow_for_skew:
            is_far = score > NORMAL_UP_TO
            corrected = score_of(allow_for_skew(weights, chi2 * is_far), found.df * is_far)
            score = np.fmin(score, corrected)
        names.append(found.coding)
        effects.append(weights)
        dfs.append(found.df)
        scores.append(score)
    total, best = combined(np.array(scores))
    chosen = best, np.arange(len(best))
    penalty = (np.array(scores)[chosen] - total).clip(min=0)
    return GeneAction(np.array(names)[best], np.array(dfs)[chosen], np.array(effects)[chosen], penalty, total)
