"""Chooses the lead SNPs of a scan one at a time, so that each is significant given the stronger ones.

In a LOCO scan, a SNP absorbs the polygenic effects of its whole chromosome. In a few large families, most
SNPs then pass any threshold. A lead must therefore also be significant in a model with the kinship of all
SNPs. That model has less power, because the kinship absorbs part of the SNP's effect. Its threshold is
therefore more lenient, unless the scan is too inflated to be informative.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warehouse.genetics.arrays import Floats
from warehouse.stats.general import p_values

MAX_CONDITIONAL_P = 1e-4  # of a significant lead, if λ is 1
MIN_LENIENCY = 5  # with few SNPs, the limit is this multiple of Bonferroni's threshold
MAX_SUGGESTIVE_CONDITIONAL_P = 1e-3  # unless the suggestive threshold is more lenient
MAX_LEADS = 200
MAX_SECOND_SIGNAL_R2 = 0.5  # a SNP in stronger LD with a lead is taken to tag the same cause
R2_ROUNDING = 1e-5


@dataclass(frozen=True)
class Thresholds:
    """The largest p-value that passes each threshold, or 0 if no p-value passes."""

    bonferroni: float
    fdr: float
    suggestive: float
    inflation: float  # the scan's λ


def conditional_limit(bonferroni: float, inflation: float) -> float:
    """Return the largest conditional p-value of a significant lead."""
    return max(bonferroni, max(MAX_CONDITIONAL_P, MIN_LENIENCY * bonferroni) / max(inflation, 1) ** 2)


class Lead(NamedTuple):
    hit: int
    threshold: str
    conditional_neg_log10_p: float
    members: NDArray[np.bool_]  # the hits in its clump


def choose_leads(
    neg_log10_p: Floats,
    tests_given: Callable[[Sequence[int]], Floats],
    r2_with: Callable[[int], Floats],
    candidates: NDArray[np.int64],
    thresholds: Thresholds,
    clump_r2: float,
) -> list[Lead]:
    """Return the significant leads and then the suggestive ones, each with the strongest first.

    `neg_log10_p` has the scan's tests of its hits. `r2_with` returns the r² of all hits with one of them, or
    NaN for those that are too far away. `candidates` has the indices of the hits that may be leads.
    `tests_given` takes indices into `candidates`, and returns the conditional -log10 p of each candidate
    given those SNPs.

    For each later lead, the scan's statistic is reduced by the fraction of the conditional statistic that the
    earlier leads explain. It must still pass the scan's threshold. A hit in the clump of an earlier lead can
    be the lead of a second signal, but only if its conditional test also passes Bonferroni's threshold.
    """
    in_scan, conditional = neg_log10_p[candidates], np.nan_to_num(tests_given([]))
    alone, is_free = p_values.normal_deviates(conditional), np.ones(len(neg_log10_p), bool)
    is_distinct = is_free.copy()
    places: list[int] = []
    leads: list[Lead] = []
    while len(leads) < MAX_LEADS:
        left = in_scan
        if places:
            conditional = np.nan_to_num(tests_given(places))
            kept_share = np.minimum(p_values.normal_deviates(conditional) / alone.clip(min=1e-9), 1)
            left = p_values.normal_neg_log10_p(p_values.normal_deviates(in_scan) * kept_share)
        levels = _levels(10**-left, 10**-conditional, thresholds)
        is_second = is_distinct[candidates] & (10**-conditional <= thresholds.bonferroni)
        levels = {name: passes & (is_free[candidates] | is_second) for name, passes in levels.items()}
        level = next((name for name, passes in levels.items() if passes.any()), None)
        if level is None:
            break
        # Rounding ensures that, among SNPs in complete LD, the first is chosen on every machine.
        place = int(np.argmax(np.where(levels[level], left.round(5), -1)))
        hit = int(candidates[place])
        r2 = r2_with(hit) * (1 + R2_ROUNDING)
        members = (r2 >= clump_r2) & is_free
        members[hit] = True
        is_distinct &= ~(r2 >= MAX_SECOND_SIGNAL_R2)
        for earlier in leads:
            earlier.members[hit] = False
        is_free &= ~members
        places.append(place)
        leads.append(Lead(hit, level, float(conditional[place]), members))
    return leads


def _levels(p: Floats, conditional_p: Floats, thresholds: Thresholds) -> dict[str, NDArray[np.bool_]]:
    holds = conditional_p <= conditional_limit(thresholds.bonferroni, thresholds.inflation)
    may_hold = conditional_p <= max(MAX_SUGGESTIVE_CONDITIONAL_P, thresholds.suggestive)
    return {
        "bonferroni": holds & (p <= thresholds.bonferroni),
        "fdr": holds & (p <= thresholds.fdr),
        "suggestive": may_hold & (p <= thresholds.suggestive),
    }
