"""Chooses how to test a trait for which the normal approximation would give false positives.

A skewed or heavy-tailed trait is tested by its normal scores. Ranks cannot help where most values are tied,
as in a 0/1 trait, so there the p-values come from the saddlepoint approximation.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix

Transform = Literal["auto", "rank", "none"]
# Below these limits, the tail at a genome-wide threshold is nearly normal even for rare alleles.
MAX_SKEWNESS, MAX_EXCESS_KURTOSIS = 0.5, 1.0
SKEWNESS_ERRORS, KURTOSIS_ERRORS = 3, 4  # standard errors that a normal sample rarely exceeds
MAX_TIED_SHARE = 0.1  # in one tie; above it, the covariates would decide the order within the tie
MAX_LARGE_LOCI, N_CANDIDATES = 3, 200
MIN_LARGE_SHARE, MIN_LARGE_Z = 0.08, 5.0  # of the variance of the normal scores, for a locus to be large


@dataclass(frozen=True)
class Calibration:
    scores: Floats | None = None  # normal scores, tested instead of the trait's values
    saddlepoint: bool = False

    @property
    def name(self) -> str:
        steps = {"rank": self.scores is not None, "saddlepoint": self.saddlepoint}
        return ", ".join(step for step, is_used in steps.items() if is_used) or "none"

    def tested(self, y: Floats) -> Floats:
        return y if self.scores is None else self.scores


def looks_normal(values: Floats) -> bool:
    if np.ptp(values) < 1e-12 * np.abs(values).max(initial=1e-300):
        return True
    standard, n = (values - values.mean()) / values.std(), len(values)
    return bool(
        abs(np.mean(standard**3)) <= max(MAX_SKEWNESS, SKEWNESS_ERRORS * (6 / n) ** 0.5)
        and np.mean(standard**4) - 3 <= max(MAX_EXCESS_KURTOSIS, KURTOSIS_ERRORS * (24 / n) ** 0.5)
    )


def normal_scores(values: Floats) -> Floats:
    """Return the normal quantiles of the ranks. Tied values share the mean of their quantiles."""
    from statistics import NormalDist

    quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / len(values)) for rank in range(len(values))])
    classes, sizes = _ties(values)
    scores: Floats = (np.add.reduceat(quantiles, np.cumsum(sizes) - sizes) / sizes)[classes]
    return scores


def _ties(values: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's class and the classes' sizes. Values that differ by rounding alone are tied."""
    rounded = np.round((values - values.min()) / (np.ptp(values) or 1), 10)
    _, classes, sizes = np.unique(rounded, return_inverse=True, return_counts=True)
    return classes, sizes


def residuals(values: Matrix, covariates: Matrix) -> Floats:
    """Return the least-squares residuals of each row from an intercept and (covariates, accessions)."""
    centred = values - values.mean(axis=-1, keepdims=True)
    design = (covariates - covariates.mean(axis=1, keepdims=True)).astype(np.float64)
    design /= np.linalg.norm(design, axis=1, keepdims=True).clip(min=1e-300)
    rest: Floats = centred - centred @ np.linalg.pinv(design, 1e-8) @ design
    return rest


def choose(
    traits: Sequence[Floats],
    covariates: Floats,
    snp_blocks: Callable[[], Iterable[Matrix]],
    transform: Transform = "auto",
) -> list[Calibration]:
    """Return the calibration of each trait. `snp_blocks` gives centred dosages, as (SNPs, accessions).

    One large locus can skew a trait whose errors are normal. Ranks would then weaken that locus and cause
    false signals near it, so such a trait is not transformed.
    """
    chosen = [_by_shape(y, covariates, transform) for y in traits]
    ranked = {index: found.scores for index, found in enumerate(chosen) if found.scores is not None}
    if ranked and transform == "auto":
        scores = residuals(np.array(list(ranked.values())), covariates)
        for index, rest, snps in zip(ranked, scores, _best_snps(scores, snp_blocks()), strict=True):
            loci = snps[_large_loci(rest, residuals(snps, covariates))]
            if len(loci) and looks_normal(residuals(traits[index], np.vstack([covariates, loci]))):
                chosen[index] = Calibration()
    return chosen


def named(name: str, y: Floats, covariates: Floats) -> Calibration:
    """Return the calibration of a stored scan, from its `Calibration.name`."""
    if "rank" in name:
        return _by_shape(y, covariates, "rank")
    return Calibration(saddlepoint="saddlepoint" in name)


def _by_shape(y: Floats, covariates: Floats, transform: Transform) -> Calibration:
    if transform == "none":
        return Calibration()
    sizes, rest = _ties(y)[1], residuals(y, covariates)
    if len(sizes) == 2:
        return Calibration(saddlepoint=True)
    if transform == "auto" and looks_normal(rest):
        return Calibration()
    scores = normal_scores(y if sizes.max() > MAX_TIED_SHARE * len(y) else rest)
    return Calibration(scores, saddlepoint=not looks_normal(residuals(scores, covariates)))


def _best_snps(traits: Floats, blocks: Iterable[Matrix]) -> list[Matrix]:
    """Return, for each trait, the dosages of the SNPs that correlate most with it."""
    best: list[Matrix] = [np.empty((0, traits.shape[1]), np.float32) for _ in traits]
    strengths = [np.empty(0) for _ in traits]
    for block in blocks:
        products = np.square(traits.astype(block.dtype) @ block.T) / np.vecdot(block, block).clip(min=1e-9)
        for index, strength in enumerate(products):
            top = np.argsort(-strength, kind="stable")[:N_CANDIDATES]
            joined = np.concatenate([strengths[index], strength[top]])
            kept = np.argsort(-joined, kind="stable")[:N_CANDIDATES]
            best[index], strengths[index] = np.vstack([best[index], block[top]])[kept], joined[kept]
    return best


def _large_loci(y: Floats, snps: Floats) -> list[int]:
    """Choose by forward selection the SNPs that each explain a large share of a centred trait."""
    chosen: list[int] = []
    squares = np.vecdot(snps, snps)
    while len(chosen) < MAX_LARGE_LOCI:
        rest, x = residuals(y, snps[chosen]), residuals(snps, snps[chosen])
        left = np.vecdot(x, x)
        explained = np.square(x @ rest) / np.where(left > 1e-6 * squares + 1e-9, left, np.inf)
        if explained.max() <= max(MIN_LARGE_SHARE, MIN_LARGE_Z**2 / len(y)) * (rest @ rest):
            break
        chosen.append(int(explained.argmax()))
    return chosen
