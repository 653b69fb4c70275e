"""Decides whether two records hold the same measurements, or merely agree as similar trials do.

Scores agree by chance and because they are heritable. Each trait's share of equal values is therefore
compared with the share expected in separate trials, which is at least that among one trial's replicates.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from warehouse.loaders.copies.records import Record

MIN_SHARE = 0.75  # of equal values in a copy; the rest may be corrections
MIN_CONTINUOUS_VALUES = 12  # more distinct values than a scale of scores has
MIN_DISTINCT = 5  # fewer distinct values than this are never evidence
MIN_REPLICATED = 10  # values needed to tell how often replicates agree
HERITABLE_AGREEMENT = 0.8  # assumed share of equal scores in unreplicated trials
HERITABLE_FACTOR = 3  # how much more often values are equal within an accession than between
CERTAIN, LIKELY = 20.0, 10.0  # natural logarithms of the likelihood ratio


class TraitEvidence(NamedTuple):
    n: int  # comparable values, except a value that most plots have
    n_equal: int
    n_distinct: int  # among the equal ones
    log_ratio: float
    is_replicated: bool
    is_continuous: bool

    @property
    def clearly_differs(self) -> bool:
        return self.n >= MIN_DISTINCT and self.n_equal < self.n / 2


@dataclass(frozen=True)
class Evidence:
    traits: dict[str, TraitEvidence]

    @property
    def share(self) -> float:
        return sum(t.n_equal for t in self.traits.values()) / max(1, sum(t.n for t in self.traits.values()))

    @property
    def n_distinct(self) -> int:
        return sum(trait.n_distinct for trait in self.traits.values())

    @property
    def mostly_agrees(self) -> bool:
        return self.share >= MIN_SHARE and self.n_distinct > 1

    @property
    def is_certain(self) -> bool:
        """Without replicates, equal traits may be properties of the accessions, such as a breeding value.

        They prove nothing if another trait was clearly measured separately in the two records.
        """
        has_separate_values = any(trait.clearly_differs for trait in self.traits.values())
        weight = sum(
            trait.log_ratio
            for trait in self.traits.values()
            if trait.is_replicated or (trait.is_continuous and not has_separate_values)
        )
        return self.mostly_agrees and self.n_distinct >= MIN_DISTINCT and weight >= CERTAIN

    @property
    def is_likely(self) -> bool:
        """This is also true if only some traits are copied, unless they are properties of the accessions."""
        if any(trait.is_replicated and trait.log_ratio >= 2 * CERTAIN for trait in self.traits.values()):
            return True
        weight = sum(trait.log_ratio for trait in self.traits.values())
        return self.mostly_agrees and self.n_distinct >= MIN_DISTINCT and weight >= LIKELY


def weigh(one: Record, other: Record) -> Evidence:
    small, large = sorted((one, other), key=lambda record: len(record.plots))
    traits = sorted(small.values.keys() & large.values.keys())
    return Evidence({trait: _weigh_trait(small, large, trait) for trait in traits})


def shared_step(one: Record, other: Record, trait: str) -> float:
    """Return the rounding step of the record that has fewer decimals."""
    return 10.0 ** -min(one.decimals[trait], other.decimals[trait])


def is_among(value: float, others: list[float], step: float) -> bool:
    """Return whether one of the others equals this value, apart from rounding."""
    margin = step * 0.500001
    for other in others:  # noqa: SIM110  # a generator is much slower
        if -margin <= value - other <= margin:
            return True
    return False


def _weigh_trait(small: Record, large: Record, trait: str) -> TraitEvidence:
    step = shared_step(small, large, trait)
    others = large.by_accession(trait)
    cells: dict[str, list[tuple[int, float, int]]] = defaultdict(list)  # plot, value and rounded value
    for plot_id, values in small.values[trait].items():
        if (accession := small.plots[plot_id].accession) in others:
            for value in values:
                cells[accession].append((plot_id, value, round(value / step)))
    counts = Counter([cell[2] for found in cells.values() for cell in found])
    total = counts.total()
    common = {level for level, times in counts.items() if times > max(1, total / 2)}

    n, n_equal, distinct, informative = 0, 0, set(), []
    for accession, found in cells.items():
        rare = [cell for cell in found if cell[2] not in common] if common else found
        equal = [level for _, value, level in rare if is_among(value, others[accession], step)]
        n += min(len(rare), len(others[accession]))
        n_equal += min(len(equal), len(others[accession]))
        distinct.update(equal)
        informative.append((accession, rare))
    if not n or n_equal < MIN_SHARE * n:
        return TraitEvidence(n, n_equal, len(distinct), 0.0, is_replicated=False, is_continuous=False)

    levels = sorted(counts.elements())
    # With few values, chance agreement is estimated better from their spread than from their repeats.
    by_spread = 1 / (1 + 2 * (levels[3 * total // 4] - levels[total // 4]))
    n_replicated, n_repeated, chances = 0, 0, []
    for accession, rare in informative:
        for plot_id, _, level in rare:
            chance = max((counts[level] - 1) / total, by_spread)
            chances.append(1 - (1 - chance) ** len(others[accession]))
            if replicates := [other for other_id, _, other in cells[accession] if other_id != plot_id]:
                n_replicated += 1
                n_repeated += level in replicates

    is_continuous = len(counts) >= MIN_CONTINUOUS_VALUES or 2 * len(counts) > total
    is_replicated = n_replicated >= min(MIN_REPLICATED, n) and 2 * n_replicated >= n
    chance = sum(chances) / len(chances)
    if is_replicated:
        # A value cannot match its own plot, so it has one more plot to match in another trial.
        chance = max(chance, 1 - (1 - n_repeated / n_replicated) ** 2)
    else:
        chance = HERITABLE_FACTOR * chance if is_continuous else max(chance, HERITABLE_AGREEMENT)
    log_ratio = _log_ratio(n, n_equal, chance)
    return TraitEvidence(n, n_equal, len(distinct), log_ratio, is_replicated, is_continuous)


def _log_ratio(n: int, n_equal: int, chance: float) -> float:
    """Return the binomial log likelihood ratio of the observed share of equal values against chance."""
    share = n_equal / n
    if share <= chance:
        return 0.0
    unequal = (n - n_equal) * math.log((1 - share) / (1 - chance)) if n_equal < n else 0.0
    return n_equal * math.log(share / chance) + unequal
