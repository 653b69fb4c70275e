"""Turns doses into the terms that a model of gene action tests. The polyploid models are GWASpoly's.

A SNP of ploidy k has k steps: step j is 1 where the dose of ALT is at least j. Every coding is made of steps.
The dose is their sum, a dominant coding is one of them, and the general model gives each its own effect.
"""

from typing import Literal

import numpy as np

from warehouse.genetics.arrays import Bytes, Flags, Floats, Integers, Matrix

Coding = Literal[
    "auto",
    "additive",
    "general",
    "simplex-alt",
    "simplex-ref",
    "duplex-alt",
    "duplex-ref",
    "triplex-alt",
    "triplex-ref",
    "quadruplex-alt",
    "quadruplex-ref",
    "diplo-additive",
    "diplo-general",
    "dominance",
    "heterozygote",
    "dominant",
    "recessive",
]
# The allele that is dominant, and the number of its copies that give the full effect.
DOMINANT: dict[Coding, tuple[str, int]] = {
    "simplex-alt": ("alt", 1),
    "simplex-ref": ("ref", 1),
    "duplex-alt": ("alt", 2),
    "duplex-ref": ("ref", 2),
    "triplex-alt": ("alt", 3),
    "triplex-ref": ("ref", 3),
    "quadruplex-alt": ("alt", 4),
    "quadruplex-ref": ("ref", 4),
    "dominant": ("alt", 1),
    "recessive": ("ref", 1),
}
FACTORS: tuple[Coding, ...] = ("diplo-general", "general")  # codings with an effect for each class of doses
DIRECTED: tuple[Coding, ...] = ("additive", "diplo-additive", *DOMINANT)  # their term rises with the ALT dose


def lowest_ploidy(coding: Coding) -> int:
    """Return the ploidy that a coding needs. Dominance needs at most half of the copies, rounded up."""
    return 2 * DOMINANT[coding][1] - 1 if coding in DOMINANT else 1


def class_counts(values: Matrix, n_steps: int) -> Integers:
    """Return (SNPs, n_steps + 1): the number of calls that are nearest to each whole dose."""
    at_least = [(values >= dose - 0.5).sum(axis=1, dtype=np.int32) for dose in range(n_steps + 1)]
    return np.asarray(-np.diff(np.column_stack(at_least), append=0), np.int64)


def steps(values: Matrix, n_steps: int) -> Matrix:
    """Return (steps, SNPs, accessions). A dose between two whole numbers is part of the way up a step."""
    rises: Matrix = values - np.arange(n_steps, dtype=values.dtype)[:, None, None]
    return rises.clip(0, 1, out=rises)


def step_weights(coding: Coding, ploidy: Bytes, n_steps: int) -> Floats:
    """Return (SNPs, steps): the weights with which the steps add up to a coding that has one term."""
    dose, top = np.arange(1, n_steps + 1), ploidy[:, None].astype(np.int64)
    if coding in DOMINANT:
        allele, copies = DOMINANT[coding]
        step = copies if allele == "alt" else top + 1 - copies
        return np.asarray((dose == step) & (top >= lowest_ploidy(coding)), np.float64)
    if coding == "additive":
        return np.asarray(dose <= top, np.float64)
    sign = 1.0 if coding == "diplo-additive" else -1.0
    return np.asarray((dose == 1) + sign * (dose == top), np.float64)


def factor_steps(coding: Coding, counts: Integers, ploidy: Bytes, min_count: int) -> Flags:
    """Return (SNPs, steps): the steps between a factor's classes. A rare class is pooled with a neighbour."""
    kept = np.zeros((len(counts), counts.shape[1] - 1), np.bool_)
    pooled, above = np.zeros(len(counts), np.int64), counts.sum(axis=1)
    for step in range(kept.shape[1]):
        pooled, above = pooled + counts[:, step], above - counts[:, step]
        is_allowed = (coding == "general") | (step == 0) | (step + 1 == ploidy)
        kept[:, step] = is_allowed & (np.minimum(pooled, above) >= min_count)
        pooled[kept[:, step]] = 0
    return kept


def has_enough(coding: Coding, counts: Integers, ploidy: Bytes, min_count: int) -> Flags:
    """Whether at least `min_count` accessions inform the test of a coding that has one term."""
    levels = np.pad(step_weights(coding, ploidy, counts.shape[1] - 1).cumsum(axis=1), ((0, 0), (1, 0)))
    sizes = np.column_stack([np.vecdot(counts, levels == level) for level in range(3)])
    is_enough: Flags = counts.sum(axis=1) - sizes.max(axis=1) >= min_count
    if coding == "dominance":  # a line passes through any two classes, so the others decide the test
        is_enough &= np.sort(counts, axis=1)[:, :-2].sum(axis=1) >= min_count
    return is_enough


def code(values: Matrix, ploidy: Bytes, coding: Coding, min_count: int = 0) -> Matrix:
    """Return the (SNPs, accessions) term of a coding that has only one. See `coding_columns`."""
    if coding == "additive":
        return values
    if coding == "auto" or coding in FACTORS:
        raise ValueError(f"The coding {coding} has several terms.")
    n_steps = max(int(ploidy.max(initial=0)), 1)
    weights = step_weights(coding, ploidy, n_steps)
    if min_count:
        weights *= has_enough(coding, class_counts(values, n_steps), ploidy, min_count)[:, None]
    return summed_steps(values, weights)


def summed_steps(values: Matrix, weights: Floats) -> Matrix:
    """Return each SNP's steps, summed with its row of `weights`. Missing calls stay NaN."""
    total: Matrix = values * 0
    for step in np.flatnonzero(weights.any(axis=0)).tolist():
        total += (values - step).clip(0, 1) * weights[:, step, None].astype(values.dtype)
    return total


def coding_columns(values: Matrix, ploidy: Bytes, coding: Coding, min_count: int = 0) -> Matrix:
    """Return (terms, SNPs, accessions): what a coding tests for (SNPs, accessions) doses of ALT.

    The terms are not centred, and missing calls stay NaN. Only the codings in `FACTORS` have several. A term
    is 0 throughout if its SNP lacks it, or if fewer than `min_count` accessions inform it. `dominance` is
    tested with the dose as a covariate, which is not among the terms. `auto` is not one coding, so pass the
    coding that a scan chose for the SNP.
    """
    if coding not in FACTORS:
        return code(values, ploidy, coding, min_count)[None]
    n_steps = max(int(ploidy.max(initial=0)), 1)
    kept = factor_steps(coding, class_counts(values, n_steps), ploidy, max(min_count, 1))
    columns: Matrix = steps(values, n_steps) * kept.T[:, :, None]
    return columns[kept.any(axis=0)] if kept.any() else columns[:1]
