"""Tests an offspring's recorded parents by their Mendelian errors, and looks for likelier parents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from warehouse.genetics.arrays import Integers
from warehouse.stats.population.mendel import Errors, Zygosities

TRIO_FACTOR = 3  # a wrong call shows about this much more often in a trio than in a pair
REJECTING_FACTOR, REJECTING_P = 2, 0.001
MIN_EXPECTED = 10  # a test needs enough SNPs for an unrelated accession to show this many errors
INBRED_SHARE = 0.2  # of the expected heterozygosity
CLONE_SHARE = 0.2  # of the expected heterozygosity, in calls that differ; a self differs in about 0.5
SCREENING_WORDS, MAX_PAIRED = 64, 30
SAME_CLONE = "the same clone as the offspring"

Row = dict[str, Any]


@dataclass(frozen=True)
class ParentTest:
    calls: Zygosities
    names: list[str]
    is_inbred: NDArray[np.bool_]
    unrelated_rate: float
    max_error: float
    expected_heterozygosity: float

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @cached_property
    def _screen(self) -> Zygosities:
        return self.calls.thinned(SCREENING_WORDS)

    def sides(self, name: str, parents: Sequence[str | None], offspring: Collection[str]) -> list[Row]:
        """Return a row for the female and one for the male.

        `offspring` are the accession's offspring, which would otherwise pass for its parents.
        """
        child, known = self.rows[name], [self.rows.get(parent or "") for parent in parents]
        sides = [{"parent": p, **self._test_pair(child, p, i)} for p, i in zip(parents, known, strict=True)]
        confirmed = [i if s["verdict"] == "consistent" else None for s, i in zip(sides, known, strict=True)]
        if known[0] is not None and known[1] is not None:
            trio = self.calls.of_trio(child, known[0], known[1])
            counts = {"trio_snps": trio.n_snps, "trio_errors": trio.n_errors, "trio_rate": float(trio.rate)}
            sides = [side | counts for side in sides]
            verdict = _verdict(trio, TRIO_FACTOR * self.max_error)
            if None not in confirmed and verdict != "consistent":
                if known[0] == known[1]:
                    sides[1] |= {"verdict": verdict, "reason": "too many errors for a self"}
                else:
                    for side in sides:
                        side |= {"verdict": "doubtful", "reason": "fits alone, but not with the other"}
        if self.is_inbred[child]:
            _revise_for_inbred(sides)
        elif any(side["verdict"] != "consistent" for side in sides):
            self._suggest(child, sides, confirmed, offspring)
        return sides

    def _test_pair(self, child: int, parent: str | None, row: int | None) -> Row:
        if row is None:
            return {"verdict": "untested", "reason": "not genotyped" if parent else "not recorded"}
        errors = self.calls.of_pair(child, row)
        verdict = _verdict(errors, self.max_error)
        reason = None if verdict == "consistent" else "opposite homozygotes"
        if verdict != "rejected" and not self._has_enough_snps(errors):
            verdict, reason = "untested", "too few SNPs"
        elif self._is_clone(child, row):
            verdict, reason = "doubtful", SAME_CLONE
        return {"verdict": verdict, "reason": reason, **errors._asdict(), "error_rate": float(errors.rate)}

    def _has_enough_snps(self, errors: Errors) -> Any:
        return errors.n_snps * self.unrelated_rate >= MIN_EXPECTED

    def _is_clone(self, child: int, rows: int | Integers) -> Any:
        return self.calls.unlike(child, rows).rate < CLONE_SHARE * self.expected_heterozygosity

    def _candidates(self, child: int, offspring: Collection[str]) -> Integers:
        """Return the accessions that would be consistent as a single parent, the best first."""
        rough = self._screen.of_pair(child, np.arange(len(self.names)))
        rows = np.flatnonzero(rough.n_errors <= MIN_EXPECTED + 3 * self.max_error * rough.n_snps)
        rows = np.setdiff1d(rows, [child, *(self.rows[name] for name in offspring if name in self.rows)])
        errors = self.calls.of_pair(child, rows)
        fits = (errors.rate <= self.max_error) & self._has_enough_snps(errors) & ~self._is_clone(child, rows)
        return np.asarray(rows[fits][np.argsort(errors.rate[fits], kind="stable")])

    def _suggest(
        self, child: int, sides: list[Row], confirmed: list[int | None], offspring: Collection[str]
    ) -> None:
        candidates = self._candidates(child, offspring)
        has_failed = [side["verdict"] in ("doubtful", "rejected") for side in sides]
        if confirmed == [None, None] and any(has_failed):
            best = candidates[:MAX_PAIRED]
            rates = self.calls.of_trio(child, best[:, None], best).rate
            if (rates <= TRIO_FACTOR * self.max_error).any():
                pair = [int(best[i]) for i in np.unravel_index(np.nanargmin(rates), rates.shape)]
                # Markers cannot tell which is the female, so a doubtful parent stays on its side.
                if sides[0]["parent"] == self.names[pair[1]] or sides[1]["parent"] == self.names[pair[0]]:
                    pair.reverse()
                confirmed = [pair[0], pair[1]]
            else:
                sides[has_failed.index(True)] |= self._best(child, candidates, None)
        for side, other in zip(sides, reversed(confirmed), strict=True):
            if side["verdict"] != "consistent" and other is not None:
                side |= self._best(child, candidates, other)

    def _best(self, child: int, candidates: Integers, other: int | None) -> Row:
        found: Row = {}
        if other is not None:
            rates = self.calls.of_trio(child, other, candidates).rate
            fits = rates <= TRIO_FACTOR * self.max_error
            candidates = candidates[fits][np.argsort(rates[fits], kind="stable")]
            found["likeliest_trio_rate"] = float(rates[fits].min()) if fits.any() else None
        if len(candidates):
            rate = float(self.calls.of_pair(child, candidates[0]).rate)
            found |= {"likeliest": self.names[candidates[0]], "likeliest_rate": rate}
        return found | {"n_fitting": len(candidates)}


def inbred_lines(calls: Zygosities, expected_heterozygosity: float) -> NDArray[np.bool_]:
    found = np.array([calls.heterozygosity(row) for row in range(len(calls.called))])
    return found < INBRED_SHARE * expected_heterozygosity


def _revise_for_inbred(sides: list[Row]) -> None:
    """Leave an inbred line's parents untested, unless the line is identical to one of them."""
    others = [side for side in sides if side["reason"] != SAME_CLONE]
    if len(others) == 1 and others[0]["parent"]:
        if others[0]["verdict"] in ("doubtful", "rejected"):
            others[0]["reason"] = "the offspring is a self of the other parent"
        return
    for side in (side for side in sides if "n_snps" in side):
        side |= {"verdict": "untested", "reason": "an inbred line, so no direct offspring"}


def _verdict(errors: Errors, limit: float) -> str:
    if not errors.rate > limit:
        return "consistent"
    is_beyond_chance = bdtrc(errors.n_errors - 1, errors.n_snps, limit) < REJECTING_P
    return "rejected" if is_beyond_chance and errors.rate > REJECTING_FACTOR * limit else "doubtful"
