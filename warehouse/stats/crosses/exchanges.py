"""Improves a set of crosses, a step at a time, for its mean value minus a price for its mean coancestry."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices

SHORTLIST = 24  # the parents whose crosses with all others are tried in one step
ROUNDING = 1e-9


@dataclass(frozen=True)
class Exchanges:
    values: Floats  # (parents, parents); minus infinity where a cross is not allowed
    merit: Floats  # of each parent, for the shortlist
    coancestry: Floats
    max_per_parent: int

    def along(
        self, pairs: Indices, prices: Iterable[float], free_up_to: float = -np.inf
    ) -> Iterator[Indices]:
        """Yield the crosses that no step improves at each price, each set found from the last."""
        for price in prices:
            pairs = pairs.copy()
            while self._replace_crosses(pairs, price, free_up_to) | self._swap_mates(pairs):
                pass
            yield pairs

    def _replace_crosses(self, pairs: Indices, price: float, free_up_to: float) -> bool:
        """Replace each cross in turn by the best one. Return whether any has changed."""
        coancestry, n_uses, has_changed = self.coancestry, pairs.size, False
        uses, is_taken = np.bincount(pairs.ravel(), minlength=len(coancestry)), self._is_taken(pairs)
        with_plan, own = coancestry[pairs.ravel()].sum(axis=0), coancestry.diagonal() / 2
        weight = price / n_uses  # of the coancestry of two uses of parents, in the total value
        tolerance = ROUNDING * (np.abs(self.values[*pairs.T]).max() + weight)
        for pair in pairs:
            uses[pair] -= 1
            with_plan -= coancestry[pair].sum(axis=0)
            is_taken[pair, pair[::-1]] = False
            added = np.where(uses < self.max_per_parent, with_plan + own, np.inf)
            rows = np.append(pair, np.argsort(weight * added - self.merit / 2, kind="stable")[:SHORTLIST])
            room = (free_up_to * n_uses**2 - uses @ with_plan) / 2
            gains = self.values[rows] - weight * np.maximum(
                coancestry[rows] + added + added[rows, None], room
            )
            gains[is_taken[rows]] = -np.inf
            row, mate = divmod(int(gains.argmax()), len(coancestry))
            if gains[row, mate] > gains[0, pair[1]] + tolerance:
                pair[:], has_changed = (rows[row], mate), True
            uses[pair] += 1
            with_plan += coancestry[pair].sum(axis=0)
            is_taken[pair, pair[::-1]] = True
        return has_changed

    def _swap_mates(self, pairs: Indices) -> bool:
        """Let two crosses swap mates wherever that adds value. The contributions stay as they are."""
        values, is_taken, has_changed = self.values, self._is_taken(pairs), False
        tolerance = ROUNDING * np.abs(values[*pairs.T]).max()
        for index in range(len(pairs)):
            (first, second), (others, their_mates) = pairs[index], np.vstack([pairs, pairs[:, ::-1]]).T
            gains = values[first, others] + values[second, their_mates] - values[others, their_mates]
            gains[is_taken[first, others] | is_taken[second, their_mates]] = -np.inf
            best = int(gains.argmax())
            if gains[best] > values[first, second] + tolerance:
                pairs[[index, best % len(pairs)]] = [(first, others[best]), (second, their_mates[best])]
                is_taken, has_changed = self._is_taken(pairs), True
        return has_changed

    def _is_taken(self, pairs: Indices) -> Flags:
        is_taken = np.zeros(self.values.shape, bool)
        is_taken[*pairs.T] = is_taken[*pairs.T[::-1]] = True
        return is_taken
