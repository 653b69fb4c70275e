"""Keeps the phase sets of different files apart, where a merged sample has calls from several.

Haplotype 1 of one file is not haplotype 1 of another, even if both use the same number for a phase set.
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import polars as pl

from warehouse.genetics.genotypes import WHOLE_CHROMOSOME, Calls
from warehouse.loaders.merging.plan import Plan


def rival_parts(plan: Plan, phased: Collection[int]) -> set[tuple[int, int]]:
    """Return the pairs of phased parts, by number, that give one sample calls on one chromosome."""
    together = {tuple(number for number in column.slots if number in phased) for column in plan.columns}
    pairs = {pair for numbers in together for pair in itertools.permutations(numbers, 2)}
    if not pairs:
        return pairs
    members = plan.members.drop_nulls("line")
    on_chromosomes = members.select("part", chrom=plan.sites["chrom"].gather(members["line"])).unique()
    return pairs & set(on_chromosomes.join(on_chromosomes, "chrom").select("part", "part_right").rows())


class PhaseSetNumbers:
    """Gives a phase set another number if a rival part has used its own. Blocks must come in order."""

    def __init__(self, sites: pl.DataFrame, rivals: set[tuple[int, int]]) -> None:
        self._sites, self._rivals = sites.select("chrom", "pos"), rivals
        self._numbers: dict[tuple[int, str, int], int] = {}  # by part, chromosome and the part's number
        self._users: dict[tuple[str, int], set[int]] = defaultdict(set)  # by chromosome and new number

    def renumbered(self, part: int, lines: pl.Series, calls: Calls) -> Calls:
        """`lines` are the merged sites that the part's calls belong to."""
        if calls.phase is None:
            return calls
        sets = np.full(calls.phase.shape, WHOLE_CHROMOSOME, np.int32)
        if calls.phase_sets is not None:
            sets[:] = calls.phase_sets
        sites = self._sites[lines].iter_rows()
        for row, is_phased, (chrom, pos) in zip(sets, calls.phase > 0, sites, strict=True):
            olds, which = np.unique(row[is_phased], return_inverse=True)
            news = [self._number(part, chrom, old, pos or 0) for old in olds.tolist()]
            row[is_phased] = np.array(news, np.int32)[which]
        return dataclasses.replace(calls, phase_sets=sets)

    def _number(self, part: int, chrom: str, old: int, pos: int) -> int:
        """A new number is the position where the set starts, as is usual in a VCF, or the next free one."""
        if (part, chrom, old) not in self._numbers:
            candidates = itertools.chain(
                [old], (number % WHOLE_CHROMOSOME for number in itertools.count(pos))
            )
            new = next(number for number in candidates if self._is_free(part, chrom, number))
            self._numbers[part, chrom, old] = new
            self._users[chrom, new].add(part)
        return self._numbers[part, chrom, old]

    def _is_free(self, part: int, chrom: str, number: int) -> bool:
        return not any(user == part or (user, part) in self._rivals for user in self._users[chrom, number])
