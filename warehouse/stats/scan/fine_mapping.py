"""Finds the causes among the SNPs of a chromosome, by SuSiE on data that are whitened for kinship.

The kinship includes the chromosome. Without it, the chromosome's many small effects would pass for causes.
The kinship's variance is estimated with the causes fitted, so that they do not inflate it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices, Matrix
from warehouse.stats.scan.local_model import COLLINEAR, Pool
from warehouse.stats.scan.meta import chi2_neg_log10_p
from warehouse.stats.scan.susie import Effect, Fit, Problem, single_effect, susie

MAX_EFFECTS = 10
MIN_LOG_FACTOR = 1.0  # of an effect in the search; weaker ones only slow it down
MIN_GAIN = 0.01  # in the evidence lower bound, for another solution to replace the present one
MIN_PURITY, PURITY_SNPS = 0.25, 200  # the lowest r² within a set, as in susieR, among at most so many SNPs
MIN_R2 = 0.1  # with a lead, for a SNP to share its signal
MIN_DISTANT_PROBABILITY = 0.01  # for a SNP beyond a lead's window to count towards its signal
SIGNIFICANT = 0.05
TIED = 1e-6


class Terms(NamedTuple):
    """The ways in which SNPs may act. Each way is a group of terms: usually the dose alone."""

    x: Floats  # (terms, observations), rotated
    group: Indices  # of each term, in ascending order
    snp: Indices  # of each group
    prior: Floats  # of each group


class Signal(NamedTuple):
    probabilities: Floats  # that each SNP is the cause; NaN for those that were not considered
    is_credible: Flags
    purity: float  # the lowest r² between two SNPs of the credible set
    effect: int | None  # its index in the fit
    best: int  # the most probable SNP; among SNPs in complete LD it is the first, on every machine
    group: int  # that SNP's most probable group of terms; among equal ones it is the first


def credible_set(probabilities: Floats, coverage: float) -> Flags:
    """Mark the smallest set of SNPs that reaches `coverage`, including any that tie with its last SNP."""
    ordered = np.sort(probabilities)[::-1]
    last = ordered[min(int(np.searchsorted(np.cumsum(ordered), coverage)), len(ordered) - 1)]
    is_in: Flags = probabilities >= last * (1 - TIED)
    return is_in


def _first_best(probabilities: Floats) -> int:
    return int(np.argmax(probabilities >= np.nanmax(probabilities) * (1 - TIED)))


@dataclass(frozen=True)
class FineMap:
    problem: Problem
    fit: Fit
    snp: Indices  # of each group
    dosages: Matrix  # (SNPs, accessions), centred
    coverage: float

    @property
    def inclusion(self) -> Floats:
        """Each SNP's posterior probability of having any of the effects."""
        absent = [1 - self._by_snp(effect) for effect in self.fit.effects]
        probabilities: Floats = 1 - np.prod([np.ones(len(self.dosages)), *absent], axis=0)
        return probabilities

    @cached_property
    def signals(self) -> list[Signal]:
        """The effects that are located, in that their credible sets are pure. The strongest is first."""
        found: list[Signal] = []
        for index, effect in sorted(enumerate(self.fit.effects), key=lambda item: -item[1].log_factor):
            signal = self._signal(self._by_snp(effect), effect, index)
            is_repeat = any((signal.is_credible == other.is_credible).all() for other in found)
            if signal.purity >= MIN_PURITY and not is_repeat:
                found.append(signal)
        return found

    def signal_of(self, lead: int, r2: Floats, is_near: Flags) -> Signal | None:
        """Return the signal that a SNP shows, given the other effects, or None if they leave it none.

        It is sought among the SNPs in LD with the lead, so even a weak signal has a credible set.
        """
        is_linked, r2 = r2 >= MIN_R2, np.nan_to_num(r2)
        each = [self._by_snp(effect) for effect in self.fit.effects]
        matches = [(p @ r2, index) for index, p in enumerate(each) if p[is_linked].sum() >= 0.5]
        own, rest, problem = None, self.fit.residuals(self.problem.y), self.problem
        if matches:
            own = max(matches)[1]
            rest = rest + self.fit.effects[own].fitted
            is_near = is_near | (each[own] >= MIN_DISTANT_PROBABILITY)
        groups = np.flatnonzero((self.snp == lead) & (problem.sizes > 0))
        chi2 = np.array([np.square(problem.x[problem.group == g] @ rest).sum() for g in groups])
        tests = chi2_neg_log10_p(chi2 / self.fit.variance, problem.sizes[groups].astype(np.int64))
        if tests.max(initial=0) < -np.log10(SIGNIFICANT):
            return None
        is_candidate = is_linked & is_near
        log_prior = np.where(is_candidate[self.snp], problem.log_prior, -np.inf)
        problem = replace(problem, log_prior=log_prior - np.logaddexp.reduce(log_prior))
        effect = single_effect(problem, rest, self.fit.variance)
        return self._signal(np.where(is_candidate, self._by_snp(effect), np.nan), effect, own)

    def _by_snp(self, effect: Effect) -> Floats:
        return np.asarray(np.bincount(self.snp, effect.probabilities, len(self.dosages)), np.float64)

    def _signal(self, probabilities: Floats, effect: Effect, index: int | None) -> Signal:
        is_credible = credible_set(np.nan_to_num(probabilities), self.coverage)
        rows = np.flatnonzero(is_credible)
        x = self.dosages[rows[:: -(-len(rows) // PURITY_SNPS)]].astype(np.float64)
        x /= np.linalg.norm(x, axis=1, keepdims=True).clip(min=1e-12)
        purity = min(float(np.square(x @ x.T).min()), 1)
        best = _first_best(probabilities)
        group = _first_best(effect.probabilities * (self.snp == best))
        return Signal(probabilities, is_credible, purity, index, best, group)


def fine_map(
    pool: Pool, terms: Terms, dosages: Matrix, leads: Floats, coverage: float, max_effects: int = MAX_EFFECTS
) -> FineMap:
    """`leads` are the rotated terms that stand for the causes in the first estimate of the variances."""
    problem = whitened_problem(pool, terms, leads)
    draft = susie(problem, max_effects, MIN_LOG_FACTOR)
    # A cause that is not fitted raises the kinship's variance, which then hides it. So fit one more.
    groups = [_strongest_group(problem, draft.residuals(problem.y))]
    groups += [int(effect.probabilities.argmax()) for effect in draft.effects]
    problem = whitened_problem(pool, terms, terms.x[np.isin(terms.group, groups)])
    found = FineMap(problem, susie(problem, max_effects, MIN_LOG_FACTOR), terms.snp, dosages, coverage)
    found = _refined(found, max_effects)
    return replace(found, fit=susie(problem, max_effects, start=found.fit))


def _strongest_group(problem: Problem, y: Floats) -> int:
    return int(problem.group[np.abs(problem.x @ y).argmax()])


def whitened_problem(pool: Pool, terms: Terms, causes: Floats) -> Problem:
    """Whiten the data, project out the covariates, and make each group of terms orthonormal."""
    whitening = pool.whitening(causes)
    x, squares = whitening.apply(terms.x)
    place = np.arange(len(x)) - np.searchsorted(terms.group, terms.group)
    for step in range(place.max() + 1):
        rows = np.flatnonzero(place == step) if place.any() else slice(None)
        for back in range(1, step + 1):
            earlier = x[np.arange(len(x))[rows] - back]
            x[rows] -= np.vecdot(x[rows], earlier)[:, None] * earlier
        left = np.vecdot(x[rows], x[rows])
        x[rows] /= np.sqrt(np.where(left > COLLINEAR * squares[rows], left, np.inf))[:, None]
    is_kept = x.any(axis=1)
    x, group = x if is_kept.all() else x[is_kept], terms.group[is_kept]
    log_prior = np.where(np.isin(np.arange(len(terms.snp)), group), np.log(terms.prior), -np.inf)
    # Scans that share accessions have correlated errors, which widen the scores of all SNPs about equally.
    variance = float(np.median(pool.variances(x))) if len(pool.models) > 1 else None
    return Problem(whitening.y, x, group, log_prior, whitening.freedom, variance)


def _refined(found: FineMap, max_effects: int) -> FineMap:
    """Start again without each credible set, and keep any better solution (Zou et al. 2022).

    A SNP in LD with two causes can be stronger than either, and the stepwise fit would stay with it.
    """
    problem = found.problem
    while True:
        fits = []
        for signal in found.signals:
            log_prior = np.where(signal.is_credible[found.snp], -np.inf, problem.log_prior)
            if np.isfinite(log_prior).any():
                start = susie(replace(problem, log_prior=log_prior), max_effects, MIN_LOG_FACTOR)
                fits.append(susie(problem, max_effects, MIN_LOG_FACTOR, start))
        best = max(fits, key=lambda fit: fit.bound, default=found.fit)
        if best.bound < found.fit.bound + MIN_GAIN:
            return found
        found = replace(found, fit=best)
