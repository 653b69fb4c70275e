"""The admixture model: an allele of accession i at SNP j is ALT with probability Σ_k q_ik f_jk.

Least squares within the leading principal components is quick, so it compares numbers of populations and
gives the starting point. Accelerated EM then maximizes the binomial likelihood of the calls present.
`alt` and `ref` are (SNPs, accessions) counts of alleles in float32, both 0 where a call is missing.
"""

from dataclasses import dataclass

import numpy as np

from warehouse.execution.progress import tracked
from warehouse.genetics.arrays import Flags, Floats, Matrix
from warehouse.stats.population.pca import leading_eigen

MASKED_SHARE = 0.1
STARTS, MAX_SWEEPS, MAX_CYCLES = 3, 100, 300
EDGE = 1e-5  # how near 0 or 1 a parameter may come
MIN_GAIN, CALM_CYCLES = 1e-7, 4  # EM stops after this many cycles in a row with a smaller relative gain
BLOCK_CELLS = 2**16  # so that a step's temporary arrays stay in the cache
SHARP_BEND = 2


@dataclass(frozen=True)
class Admixture:
    proportions: Floats  # (accessions, populations), the population with most ancestry first
    frequencies: Floats  # (SNPs, populations)
    converged: bool


@dataclass(frozen=True)
class Validation:
    """Each array has an entry per number of populations, from 1."""

    errors: Floats  # mean squared error of masked calls, as dosage / ploidy
    standard_errors: Floats  # of each one's difference from the lowest, with SNPs as the units

    @property
    def is_still_falling(self) -> bool:
        return self._simplest() == len(self.errors)

    @property
    def best(self) -> int:
        """The smallest K within a standard error of the lowest error.

        If the error is still falling, prefer a bend: a K that gains at least twice as much as any later one.
        """
        gains = -np.diff(self.errors)
        if self.is_still_falling and len(gains) > 1:
            ratios = [gains[i] / gains[i + 1 :].max() for i in range(len(gains) - 1)]
            if max(ratios) >= SHARP_BEND:
                return int(np.argmax(ratios)) + 2
        return self._simplest()

    def _simplest(self) -> int:
        return int(np.argmax(self.errors - self.errors.min() <= self.standard_errors)) + 1


@dataclass(frozen=True)
class _Compressed:
    """Frequencies as means + loadings · axes'."""

    means: Floats
    loadings: Floats
    axes: Floats


def cross_validate(alt: Matrix, ref: Matrix, max_k: int, seed: int) -> Validation:
    """Mask a tenth of the calls, fit 1 to `max_k` populations to the rest, and predict the masked ones."""
    masked = (np.random.default_rng(seed).random(alt.shape, np.float32) < MASKED_SHARE) & (alt + ref > 0)
    snp, accession = np.nonzero(masked)
    truth = alt[masked] / (alt[masked] + ref[masked])
    data, sums = _compress(alt, ref, 2 * max_k, masked), np.empty((max_k, len(alt)))
    for k in tracked(range(1, max_k + 1), "Trying numbers of populations"):
        q, f = _least_squares(data, k, seed)
        predicted = (f.astype(np.float32) @ q.astype(np.float32).T)[snp, accession]
        sums[k - 1] = np.bincount(snp, (predicted - truth) ** 2, len(alt))
    totals, n_masked = sums.sum(axis=1), max(len(truth), 1)
    spread = (sums - sums[totals.argmin()]).std(axis=1) * np.sqrt(len(alt))
    return Validation(totals / n_masked, spread / n_masked)


def fit_admixture(alt: Matrix, ref: Matrix, k: int, seed: int) -> Admixture:
    """Every accession and every SNP must have a call."""
    q, f = _least_squares(_compress(alt, ref, 2 * k), k, seed)
    converged = True
    if k > 1:
        # EM cannot leave a bound, so it starts a little inside.
        both, converged = _maximize(alt, ref, np.vstack([0.99 * q + 0.01 / k, f.clip(0.002, 0.998)]))
        q, f = both[: len(q)], both[len(q) :]
    order = np.argsort(-q.sum(axis=0), kind="stable")
    return Admixture(q[:, order], f[:, order], converged)


def _compress(alt: Matrix, ref: Matrix, rank: int, masked: Flags | None = None) -> _Compressed:
    (m, n), centred = alt.shape, np.empty_like(alt)
    means, n_calls = np.empty(m), np.zeros(n, np.float32)
    for rows in _blocks(m, n):
        is_seen = True if masked is None else ~masked[rows]
        alts, alleles = alt[rows] * is_seen, (alt[rows] + ref[rows]) * is_seen
        means[rows] = mean = alts.sum(axis=1) / alleles.sum(axis=1).clip(min=1)
        centred[rows] = (alts - mean[:, None] * alleles) / alleles.clip(min=0.5)
        n_calls += np.count_nonzero(alleles, axis=0)
    # Replacing missing calls by the mean would shrink an accession towards the centre by its call rate.
    centred /= (n_calls / m).clip(min=0.2)
    if m < n:
        values, vectors = leading_eigen(centred @ centred.T, rank)
        axes = centred.T @ vectors.astype(np.float32) / np.sqrt(values)
    else:
        axes = leading_eigen(centred.T @ centred, rank)[1]
    return _Compressed(means, (centred @ axes.astype(np.float32)).astype(np.float64), axes)


def _blocks(m: int, n: int) -> list[slice]:
    size = max(16, BLOCK_CELLS // n)
    return [slice(start, start + size) for start in range(0, m, size)]


def _least_squares(data: _Compressed, k: int, seed: int) -> tuple[Floats, Floats]:
    """Return the proportions and frequencies of the best of a few starts."""
    if k == 1 or not data.axes.size:
        return np.full((len(data.axes), k), 1 / k), np.repeat(data.means[:, None], k, axis=1)
    rng = np.random.default_rng([seed, k])
    points = (data.axes * np.linalg.norm(data.loadings, axis=0))[:, : k - 1]
    fits = [_alternate(data, _spread_start(points, k, rng)) for _ in range(STARTS)]
    return max(fits, key=lambda fit: fit[0])[1:]


def _spread_start(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Assign each accession to the nearest of k centres, which are drawn far apart as in k-means++."""
    distances, weights = np.empty((k, len(points))), np.ones(len(points))
    for i in range(k):
        centre = points[rng.choice(len(points), p=weights / weights.sum())]
        distances[i] = np.square(points - centre).sum(axis=1)
        weights = distances[: i + 1].min(axis=0) + 1e-12
    return np.asarray(0.9 * np.eye(k)[distances.argmin(axis=0)] + 0.1 / k)


def _alternate(data: _Compressed, q: Floats) -> tuple[float, Floats, Floats]:
    """Return the sum of squares explained, the proportions and the frequencies."""
    k, explained = q.shape[1], 0.0
    shifts, low, high = np.zeros((k, len(data.means))), -data.means, 1 - data.means
    for _ in range(MAX_SWEEPS):
        gram, target = q.T @ q, (q.T @ data.axes) @ data.loadings.T
        for i in range(k):
            step = (target[i] - gram[i] @ shifts) / max(gram[i, i], 1e-9)
            np.clip(shifts[i] + step, low, high, out=shifts[i])
        gram, target = shifts @ shifts.T, data.axes @ (shifts @ data.loadings).T
        rate = 1 / max(np.linalg.eigvalsh(gram)[-1], 1e-9)
        for _ in range(3):
            q = _onto_simplex(q + rate * (target - q @ gram))
        before, explained = explained, float(np.sum(q * (2 * target - q @ gram)))
        if explained - before <= 1e-4 * explained / k:
            break
    return explained, q, shifts.T + data.means[:, None]


def _onto_simplex(rows: Floats) -> Floats:
    """Return the nearest rows that are not negative and sum to 1."""
    counts = np.arange(rows.shape[1], 0, -1)[:, None]
    # numpy is slow to reduce a short last axis, so a product sums the largest values of each row.
    shifts = (np.tri(len(counts)).T @ np.sort(rows, axis=1).T - 1) / counts
    return np.asarray(np.maximum(rows - shifts.max(axis=0)[:, None], 0))


def _maximize(alt: Matrix, ref: Matrix, both: Floats) -> tuple[Floats, bool]:
    """Run EM with the squared extrapolation of Varadhan and Roland (2008). `both` stacks q on top of f."""
    n, longest, calm = alt.shape[1], 4.0, 0
    once, likelihood = _em_step(alt, ref, both, with_likelihood=True)
    for _ in tracked(range(MAX_CYCLES), "Fitting ancestries (may end early)"):
        twice = _em_step(alt, ref, once)[0]
        first, second = once - both, twice - 2 * once + both
        length = float(np.clip(np.linalg.norm(first) / (np.linalg.norm(second) + 1e-30), 1, longest))
        # A parameter that would overshoot its bound goes part of the way, as EM is slow to bring it back.
        leap = (both + 2 * length * first + length**2 * second).clip(twice / 10, 1 - (1 - twice) / 10)
        both = _em_step(alt, ref, _bounded(leap, n))[0]
        once, reached = _em_step(alt, ref, both, with_likelihood=True)
        if reached < likelihood:
            both, longest = twice, max(length / 4, 1)
            once, reached = _em_step(alt, ref, both, with_likelihood=True)
        elif length == longest:
            longest *= 4
        calm = calm + 1 if reached - likelihood <= MIN_GAIN * abs(reached) else 0
        if calm == CALM_CYCLES:
            return once, True
        likelihood = reached
    return once, False


def _em_step(alt: Matrix, ref: Matrix, both: Floats, with_likelihood: bool = False) -> tuple[Floats, float]:
    """Return the next parameters and, if asked, the log-likelihood of these."""
    n, likelihood = alt.shape[1], 0.0
    q, f = both[:n].astype(np.float32), both[n:].astype(np.float32)
    by_population, by_accession = np.ascontiguousarray(q.T), np.zeros((n, q.shape[1]))
    sides = [(alt, f, np.empty_like(f)), (ref, 1 - f, np.empty_like(f))]
    for rows in _blocks(len(f), n):
        for counts, frequencies, by_snp in sides:
            chances = frequencies[rows] @ by_population
            if with_likelihood:
                likelihood += float(np.vdot(counts[rows], np.log(chances)))
            ratios = np.divide(counts[rows], chances, out=chances)
            by_snp[rows] = frequencies[rows] * (ratios @ q)
            by_accession += ratios.T @ frequencies[rows]
    alts, refs, shares = sides[0][2], sides[1][2], q * by_accession
    return _bounded(np.vstack([shares / shares.sum(axis=1)[:, None], alts / (alts + refs)]), n), likelihood


def _bounded(both: Floats, n: int) -> Floats:
    both = both.clip(EDGE, 1 - EDGE)
    both[:n] /= both[:n].sum(axis=1)[:, None]
    return both
