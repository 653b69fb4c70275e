"""The analysis of molecular variance of Excoffier, Smouse and Quattro (1992), with one level of groups."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Integers

BATCH = 128  # permutations worked on at once
LARGE = 1 / 8  # above this share of the accessions, a matrix product is faster than indexing a group
TIE = 1e-10


@dataclass(frozen=True)
class Amova:
    """The lists hold the figures among groups, within groups, and in total."""

    df: list[int]
    sum_of_squares: list[float]
    variance: list[float]
    p_value: float | None


def amova(squared: Floats, labels: Integers, permutations: int, seed: int) -> Amova:
    """Split squared distances by `labels`, which count from 0, and test by shuffling accessions."""
    n, sizes = len(labels), np.bincount(labels)
    r, total = len(sizes), float(squared.sum() / (2 * n))
    within = float(_within(squared, labels[None], sizes)[0])
    rng, hits = np.random.default_rng(seed), 0
    for done in range(0, permutations, BATCH):
        shuffled = rng.permuted(np.tile(labels, (min(BATCH, permutations - done), 1)), axis=1)
        hits += int(np.sum(_within(squared, shuffled, sizes) <= within + TIE * total))
    error = within / (n - r)
    among = float(((total - within) - (r - 1) * error) / (n - (sizes**2).sum() / n))
    p_value = (hits + 1) / (permutations + 1) if permutations else None
    squares = [total - within, within, total]
    return Amova([r - 1, n - r, n - 1], squares, [among, error, among + error], p_value)


def _within(squared: Floats, labelings: Integers, sizes: Integers) -> Floats:
    sums = np.zeros(len(labelings))
    for group, size in enumerate(sizes):
        is_member = labelings == group
        if size > LARGE * len(squared):
            pairs = (is_member.astype(np.float64) @ squared * is_member).sum(axis=1)
        else:
            members = np.nonzero(is_member)[1].reshape(-1, size)
            pairs = np.array([squared[rows[:, None], rows].sum() for rows in members])
        sums += pairs / (2 * size)
    return sums
