"""Imputes calls from the accessions that are most alike at the SNPs in highest LD (LD-kNN).

After Money et al. (2015). Likeness also takes in two predictions of the SNP itself: that of a hidden Markov
model, which follows long shared segments, and that of a ridge regression, which follows the two haplotypes of
an outbred accession although no single neighbour has both.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from warehouse.genetics.arrays import Bytes, Flags, Indices, Singles

N_PARTNERS = 30
N_ROUNDS = 2  # the second sees the first's dosages where a partner is missing
RIDGE = 0.02  # on the scale of correlations, for a partner with an r² of 1
REGRESSION_WEIGHT = 0.25  # in a distance, beside all partners' 1
SHARPNESS = 12.0  # a neighbour's weight falls by e for each 1/SHARPNESS standard deviations of distance
MIN_POWER, MAX_POWER = -8.0, 2.0  # of e, in a weight; the third nearest neighbour has the weight 1
PRIOR_WEIGHT = 0.25  # of the SNP's genotype frequencies
BATCH_CALLS = 2**13  # of the SNPs that are filled together, so that their predictors stay in the cache
SWITCH, MISMATCH, UNKNOWN = np.float32(0.02), np.float32(0.02), np.float32(0.7)  # per SNP, in the HMM
ZERO, TINY, ONE = np.float32(0), np.float32(1e-12), np.float32(1)


class Imputed(NamedTuple):
    """(SNPs, accessions) each. An observed call stays, with no variance."""

    call: Bytes  # the likeliest count of ALT
    dosage: Singles  # its expectation
    variance: Singles


def impute(calls: Bytes, missing: Flags, *, is_ordered: bool) -> Imputed:
    """`calls` is (SNPs, accessions) counts of ALT, of any ploidy. A SNP without any call gets 0.

    Unless the SNPs are in their order along a chromosome, the HMM is left out.
    """
    missing = np.ascontiguousarray(missing)
    known = np.ascontiguousarray(np.where(missing, np.uint8(0), calls))
    means = (known.sum(axis=1) / (~missing).sum(axis=1).clip(min=1)).astype(np.float32)[:, None]
    found = Imputed(known, np.where(missing, means, known), np.zeros(calls.shape, np.float32))
    rows = np.flatnonzero(missing.any(axis=1))
    if not len(rows):
        return found
    # The SNP's own imputed dosages would only confirm the partners that they came from.
    observed = _standardized((found.dosage - means)[rows])
    copied = np.zeros_like(observed)
    if is_ordered:
        copied = _standardized(_copied(found.dosage - means, known, ~missing)[rows])
    copied_r2 = np.square((observed * copied).mean(axis=1).clip(min=0))
    n_kept = min(N_PARTNERS, len(calls))
    fillable, size = np.flatnonzero(~missing[rows].all(axis=1)), max(1, BATCH_CALLS // calls.shape[1])
    batches = [fillable[start : start + size] for start in range(0, len(fillable), size)]
    for _ in range(N_ROUNDS):
        scaled = _standardized(found.dosage - means)
        r2 = np.square(observed @ scaled.T / calls.shape[1])
        r2[np.arange(len(rows)), rows] = 0
        partners = np.sort(np.argpartition(-r2, n_kept - 1, axis=1)[:, :n_kept], axis=1)
        strengths = np.column_stack([np.take_along_axis(r2, partners, axis=1), copied_r2]).clip(min=1e-6)
        for at in batches:
            predictors = np.concatenate([scaled[partners[at]], copied[at, None]], axis=1)
            _fill(predictors, strengths[at], rows[at], missing[rows[at]], found)
    return found


def _standardized(centred: Singles) -> Singles:
    scaled: Singles = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True)).clip(min=1e-4)
    return scaled


def _copied(values: Singles, calls: Bytes, seen: Flags) -> Singles:
    expected, paths = np.empty_like(values), np.empty((len(calls) + 1, calls.shape[1]), np.float32)
    for target in range(calls.shape[1]):
        _copy(target, values, calls, seen, paths, expected)
    return expected


def _fill(predictors: Singles, r2: Singles, rows: Indices, missing: Flags, found: Imputed) -> None:
    """Impute these rows of `found`. `predictors` is (SNPs, predictors, accessions)."""
    calls, seen = found.call[rows], ~missing
    regressed = REGRESSION_WEIGHT * _regress(predictors, r2, calls, seen)
    weights = r2**2 / np.sum(r2**2, axis=1, keepdims=True)
    features = np.concatenate([predictors * weights[..., None], regressed[:, None]], axis=1)
    counts, (snps, accessions) = np.arange(calls[seen].max() + 1), np.nonzero(missing)
    frequencies = (
        np.column_stack([((calls == n) & seen).sum(axis=1) for n in counts]) / seen.sum(axis=1)[:, None]
    )
    votes = (PRIOR_WEIGHT * frequencies[snps]).astype(np.float32)
    distances = np.empty(calls.shape[1], np.float32)
    for snp, snp_votes in enumerate(np.split(votes, np.cumsum(missing.sum(axis=1))[:-1])):
        neighbours, askers = (features[snp].compress(chosen[snp], axis=1) for chosen in (seen, missing))
        _vote(neighbours, askers, calls[snp][seen[snp]], snp_votes, distances[: neighbours.shape[1]])
    shares, cells = votes / votes.sum(axis=1, keepdims=True), (rows[snps], accessions)
    dosage = shares @ counts
    found.call[cells], found.dosage[cells] = shares.argmax(axis=1), dosage
    found.variance[cells] = (shares @ counts**2 - dosage**2).clip(min=0)


def _regress(predictors: Singles, r2: Singles, calls: Bytes, seen: Flags) -> Singles:
    """Predict each accession's standardized call at each SNP, leaving its own call out."""
    used = seen.astype(np.float32)
    shares = used / used.sum(axis=1, keepdims=True)
    centred = predictors - predictors @ shares[..., None]
    x, y = centred * used[:, None], (calls - np.vecdot(calls, shares)[:, None]) * used
    y /= np.sqrt(np.vecdot(y * y, shares)).clip(min=1e-4)[:, None]
    gram, diagonal = x @ x.mT, np.arange(r2.shape[1])
    gram[:, diagonal, diagonal] += RIDGE * seen.shape[1] / r2
    solved = np.linalg.inv(gram) @ x
    fitted = ((solved @ y[..., None]).mT @ centred)[:, 0]
    leverage = np.einsum("spa,spa->sa", solved, x)
    return np.asarray((fitted - leverage * y) / (1 - leverage))


# These take their arrays ready made and only loop, which numba compiles several times faster.
@numba.njit(cache=True, nogil=True, fastmath=True)
def _vote(neighbours: Singles, askers: Singles, calls: Bytes, votes: Singles, distances: Singles) -> None:
    """Add the neighbours' weights to each asker's `votes`, by genotype. Features are in rows."""
    for asker in range(len(votes)):
        for k in range(len(calls)):
            distances[k] = 0
        for feature in range(len(askers)):
            value = askers[feature, asker]
            for k in range(len(calls)):
                distances[k] += abs(neighbours[feature, k] - value)
        first = second = third = np.float32(1e9)
        for distance in distances:
            if distance < first:
                first, second, third = distance, first, second
            elif distance < second:
                second, third = distance, second
            elif distance < third:
                third = distance
        for k in range(len(calls)):
            power = SHARPNESS * (third - distances[k])
            if power > MIN_POWER:
                votes[asker, calls[k]] += math.exp(power) if power < MAX_POWER else math.exp(MAX_POWER)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _copy(target: int, values: Singles, calls: Bytes, seen: Flags, paths: Singles, expected: Singles) -> None:
    """Predict an accession's value at each SNP from its other SNPs, as a mosaic of the others' genotypes.

    This is Li and Stephens's (2003) model with genotypes in the place of haplotypes. It goes forward,
    filling `paths`, whose last row holds the state, and then backward.
    """
    m, n = calls.shape
    state = paths[m]
    for step in range(2 * m):
        snp = step if step < m else 2 * m - 1 - step
        if step in (0, m):
            for k in range(n):
                state[k] = 1 / n
        state[target] = 0
        if step < m:
            for k in range(n):
                paths[snp, k] = state[k] if seen[snp, k] else ZERO
        else:
            total, weighted = TINY, ZERO
            for k in range(n):
                total += paths[snp, k] * state[k]
                weighted += paths[snp, k] * state[k] * values[snp, k]
            expected[snp, target] = weighted / total
        total, call = TINY, calls[snp, target]
        mismatch, unknown = (MISMATCH, UNKNOWN) if seen[snp, target] else (ONE, ONE)
        for k in range(n):
            agreement = ONE if calls[snp, k] == call else mismatch
            state[k] *= agreement if seen[snp, k] else unknown
            total += state[k]
        stay, jump = (ONE - SWITCH) / total, SWITCH / np.float32(n)
        for k in range(n):
            state[k] = state[k] * stay + jump
