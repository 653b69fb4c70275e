"""Finds the plots that one trial's model cannot explain.

The test is Rosner's (1983) generalized extreme studentized deviate, on the residuals of a mixed model. The
most extreme plots are removed one by one, and each is compared with the spread of the rest. So outliers
cannot mask each other, or make other plots of the same accession look wrong.
"""

import functools
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed import dense_reml
from warehouse.stats.mixed.dense_reml import Model, group_means

Verdict = Literal["outlier", "undecided", "unreplicated"]

MIN_ERROR_DF = 3
MAX_SHARE = 0.1  # the maximum number of outliers, as a share of the degrees of freedom
_ODDS = 20  # the likelihood ratio needed to blame one plot rather than another of the same accession
_MAX_REPLICATES = 5  # with more other plots, the outlier is unambiguous
_MAX_OUTLIERS = 200
_NO_INFORMATION = 1e-6


class Flag(NamedTuple):
    plot: int
    expected: float
    score: float
    verdict: Verdict


class _Misfits(NamedTuple):
    """The residuals of some plots when they are left out of the fit, and the fit of the remaining plots."""

    sizes: Floats
    scores: Floats  # the sizes, in standard errors
    squares: float
    variance: float


@dataclass(frozen=True)
class _Residuals:
    """The matrix P of a model with fixed groups: centring within groups, minus explained @ explained.T."""

    y: Floats
    group: Codes
    explained: Floats
    freedom: int

    def columns(self, plots: list[int]) -> Floats:
        groups = self.group[plots]
        centring = (self.group[:, np.newaxis] == groups) / -np.bincount(self.group)[groups]
        centring[plots, range(len(plots))] += 1
        return np.asarray(centring - self.explained @ self.explained[plots].T)

    @functools.cached_property
    def left(self) -> Floats:
        centred = self.y - group_means(self.y, self.group)[self.group]
        return np.asarray(centred - self.explained @ (self.explained.T @ centred))

    def without(self, plots: list[int], floor: float) -> _Misfits:
        inverse = np.linalg.inv(self.columns(plots)[plots])
        sizes = inverse @ self.left[plots]
        squares = float(self.left @ self.y - self.left[plots] @ sizes)
        variance = max(squares / (self.freedom - len(plots)), floor**2)
        return _Misfits(sizes, sizes / np.sqrt(variance * inverse.diagonal()), squares, variance)


@dense_reml.one_thread()
def find_outliers(model: Model, alpha: float, floor: float) -> list[Flag]:
    """Flag plots, with a chance of about `alpha` of any false flag. The residual SD is at least `floor`."""
    flags = _flags(model, model, alpha, floor)
    if flags and model.terms:  # the outliers have distorted the variances of blocks and rows
        corrected, sides = model.y.copy(), {}
        for flag in flags:
            sides[model.accession[flag.plot] if flag.verdict == "undecided" else -1 - flag.plot] = flag
        for flag in sides.values():
            corrected[flag.plot] = flag.expected
        flags = _flags(model, replace(model, y=corrected), alpha, floor)
    return flags


def _flags(model: Model, for_variances: Model, alpha: float, floor: float) -> list[Flag]:
    ratios, genetic = np.zeros(0), 0.0
    if model.terms:
        variances = dense_reml.estimate(for_variances)
        ratios, genetic = variances.ratios, variances.genetic_ratio
    # Accessions are fixed, so that one which is exceptional on all its plots is no outlier.
    within = _residuals(model, model.accession, ratios)
    among = _residuals(model, np.zeros_like(model.accession), ratios / (1 + genetic))
    wrong, extreme = _extremes(within, alpha, floor), _extremes(among, alpha, floor)
    flags = _assign_verdicts(within, wrong, set(extreme), floor, model.y)
    is_single = np.bincount(model.accession)[model.accession] == 1
    if extreme:
        for plot, misfit, score in zip(extreme, *among.without(extreme, floor)[:2], strict=True):
            if is_single[plot] or within.freedom < MIN_ERROR_DF:
                verdict: Verdict = "unreplicated" if is_single[plot] else "undecided"
                flags.append(Flag(plot, model.y[plot] - misfit, score, verdict))
    return flags


def _residuals(model: Model, group: Codes, ratios: Floats) -> _Residuals:
    columns, penalty = (array[..., 1:] for array in model.columns(ratios))
    within = columns - group_means(columns, group)[group]
    root = dense_reml.inverse_root(within.T @ within + np.diag(penalty.clip(min=1e-9)))
    freedom = len(group) - int(group.max()) - model.fixed.shape[1]
    return _Residuals(model.y - np.median(model.y), group, within @ root, freedom)


def _extremes(residuals: _Residuals, alpha: float, floor: float) -> list[int]:
    """Return the plots removed up to the last one that is significant at Holm's level."""
    if residuals.freedom < MIN_ERROR_DF:
        return []
    left, group = residuals.left, residuals.group
    squares = left @ residuals.y
    information = 1 - 1 / np.bincount(group)[group] - np.square(residuals.explained).sum(axis=1)
    removed: list[int] = []
    steps = np.zeros((len(left), max(1, min(int(MAX_SHARE * residuals.freedom), _MAX_OUTLIERS))), order="F")
    n_found = 0
    for step in range(steps.shape[1]):
        gains = np.where(information > _NO_INFORMATION, left**2 / information.clip(min=_NO_INFORMATION), 0)
        plot, freedom = int(gains.argmax()), residuals.freedom - step - 1
        if gains[plot] <= floor**2:
            break
        squares -= gains[plot]
        removed.append(plot)
        critical = stdtrit(freedom, alpha / 2 / (len(left) - step))
        if gains[plot] > critical**2 * max(squares / freedom, floor**2):
            n_found = step + 1
        root = np.sqrt(information[plot])
        steps[:, step] = (residuals.columns([plot])[:, 0] - steps[:, :step] @ steps[plot, :step]) / root
        left = left - steps[:, step] * left[plot] / root
        information = information - steps[:, step] ** 2
    return removed[:n_found]


def _assign_verdicts(
    within: _Residuals, wrong: list[int], extreme: set[int], floor: float, y: Floats
) -> list[Flag]:
    """Flag the outliers. If removing another plot of the accession fits nearly as well, flag it too.

    A plot is then named the outlier only if it alone is extreme among all the trial's plots.
    """
    if not wrong:
        return []
    best, undecided = within.without(wrong, floor), set()
    flags: dict[int, Flag] = {}
    for index, plot in enumerate(wrong):
        suspects = {plot: Flag(plot, y[plot] - best.sizes[index], best.scores[index], "outlier")}
        replicates = np.setdiff1d(np.flatnonzero(within.group == within.group[plot]), wrong)
        for replicate in replicates.tolist() if len(replicates) <= _MAX_REPLICATES else ():
            other = within.without([*wrong[:index], replicate, *wrong[index + 1 :]], floor)
            if other.squares - best.squares < 2 * np.log(_ODDS) * best.variance:
                expected = y[replicate] - other.sizes[index]
                suspects[replicate] = Flag(replicate, expected, other.scores[index], "outlier")
        if len(alone := suspects.keys() & extreme) == 1:
            suspects = {plot: suspects[plot] for plot in alone}
        if len(suspects) > 1:
            undecided.add(within.group[plot])
        flags |= suspects
    return [f._replace(verdict="undecided") if within.group[p] in undecided else f for p, f in flags.items()]
