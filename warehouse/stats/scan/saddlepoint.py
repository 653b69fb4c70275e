"""Tail probabilities of a SNP's score where the trait is far from normal, as when one class is rare.

Under the null hypothesis the score is Σ(x - mean x)(y - mean y), with each y drawn from the trait's observed
distribution. Its tails come from the saddlepoint approximation, as in Dey et al. (2017) for a 0/1 trait.
"""

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.general import p_values

# Dosages and trait values are rounded into classes, so that the sums run over classes, not accessions.
DOSAGE_STEPS, TRAIT_STEPS = 20, 12
NEARLY_ALL = 0.999  # of the greatest possible score, at which itself there is no saddlepoint
BISECTIONS = 26


def neg_log10_p(z: Floats, x: Matrix, y: Floats) -> Floats:
    """Return the two-sided -log10 p of standardized scores, which must be well away from zero.

    `x` is (SNPs, accessions) without missing values, and `y` has the trait's values.
    """
    dosages, counts = _tally(x, DOSAGE_STEPS)
    (levels,), (shares,) = _tally(y[None], TRAIT_STEPS)
    shares /= len(y)
    levels /= np.sqrt(shares @ levels**2)
    dosages /= np.sqrt(np.vecdot(counts, dosages**2))[:, None]
    tails = (_log_tail(np.abs(z), side * dosages, counts, levels, shares) for side in (1, -1))
    with np.errstate(divide="ignore", invalid="ignore"):
        found: Floats = -np.logaddexp(*tails) / np.log(10)
    return found


def _tally(rows: Matrix, n_steps: int) -> tuple[Floats, Floats]:
    """Divide each row's range into classes. Return their centred means and their sizes, the largest first."""
    steps = np.rint((rows - rows.min(axis=1, keepdims=True)) * (n_steps / np.ptp(rows, axis=1)[:, None]))
    cells = (steps.astype(np.int64) + (n_steps + 1) * np.arange(len(rows))[:, None]).ravel()
    centred = (rows - rows.mean(axis=1, keepdims=True)).ravel()
    counts, sums = (
        np.bincount(cells, weights, (n_steps + 1) * len(rows)).reshape(len(rows), -1).astype(np.float64)
        for weights in (None, centred)
    )
    used = np.argsort(-counts, axis=1)[:, : np.count_nonzero(counts, axis=1).max()]
    return np.take_along_axis(sums / counts.clip(min=1), used, 1), np.take_along_axis(counts, used, 1)


def _log_tail(score: Floats, dosages: Floats, counts: Floats, levels: Floats, shares: Floats) -> Floats:
    """Return log P(Σ dosage × y > score), by Barndorff-Nielsen's formula."""
    products = dosages[..., None] * levels
    largest = products.max(axis=2)
    products -= largest[..., None]  # so that no exponential overflows
    ceiling = np.vecdot(counts, largest)
    shortfall = np.minimum(score, NEARLY_ALL * ceiling) - ceiling
    low, high = np.full(len(score), -3.0), np.full(len(score), 9.0)  # of log t
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        t = np.exp(middle)
        tilted = shares * np.exp(t[:, None, None] * products)
        total = tilted.sum(axis=2)
        means = np.vecdot(tilted, products) / total
        is_past = np.vecdot(counts, means) > shortfall
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    w = np.sqrt(2 * (t * shortfall - np.vecdot(counts, np.log(total))))
    v = t * np.sqrt(np.vecdot(counts, np.vecdot(tilted, products**2) / total - means**2))
    tail: Floats = -np.log(10) * p_values.normal_neg_log10_p((w + np.log(v / w) / w).clip(min=0)) - np.log(2)
    return tail
