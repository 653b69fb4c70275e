"""Turns optimal contributions into a plan: a fixed number of crosses, and the seeds of each.

The contributions are rounded to whole crosses. Rounding moves the coancestry, so crosses are then exchanged
for better ones, at prices of coancestry around the solver's. The solver divides the seeds among each set of
crosses, and the best set that meets the limit is the plan.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices, Integers
from warehouse.stats.crosses.contributions import optimal_contributions, optimal_shares
from warehouse.stats.crosses.exchanges import Exchanges
from warehouse.stats.crosses.mating import best_crosses, sorted_pairs, take_in_turn

MIN_DEFAULT_RATE = 0.01  # of inbreeding per generation, which is an effective population size of 50
PARENTS_PER_CROSS = 1 / 2  # for the default limit; chosen with benchmarks/accuracy/crossing_plans.py
SEEDS_PER_CROSS = 50
SEED_RANGE = 2  # a cross gets between 1/2 and 2 times the mean number of seeds
HIGHER_PRICES, LOWER_PRICES = (1, 1.15, 1.3, 1.5, 2, 3, 5, 10), (0.85, 0.7, 0.5, 0.3)  # times the solver's
FRONTIER_PRICES = (*np.geomspace(0.01, 5, 14).tolist(), 1e3)  # times `Candidates.typical_price`
PLANS_TRIED = 3  # on each side of the limit
ROUNDING = 1e-9


@dataclass(frozen=True)
class Plan:
    pairs: Indices  # (crosses, 2), the best first
    seeds: Integers

    def mean(self, values: Floats) -> float:
        """Return the mean of a (parents, parents) matrix over the seeds."""
        return float(np.average(values[*self.pairs.T], weights=self.seeds))

    def contributions(self, n_parents: int) -> Floats:
        return np.asarray(
            np.bincount(self.pairs.ravel(), self.seeds.repeat(2), n_parents) / 2 / self.seeds.sum()
        )

    def coancestry(self, matrix: Floats) -> float:
        """Return the parents' mean coancestry, each with itself too, weighted by their contributions."""
        parents, shares = self.pairs.ravel(), self.seeds.repeat(2) / 2 / self.seeds.sum()
        return float(shares @ matrix[np.ix_(parents, parents)] @ shares)


@dataclass(frozen=True)
class Candidates:
    """The possible crosses, and the size of a plan. The matrices are symmetric, of (parents, parents)."""

    values: Floats  # usefulness, or the mean merit
    mates: Flags  # whether two parents may be crossed, apart from their sexes
    is_female: Flags
    is_male: Flags
    n_crosses: int
    max_per_parent: int
    seeds: int | None = None  # of all crosses together

    @property
    def n_seeds(self) -> int:
        return self.seeds or SEEDS_PER_CROSS * len(self.best_pairs)

    @cached_property
    def allowed(self) -> Flags:
        sexes = np.outer(self.is_female, self.is_male)
        return np.asarray(self.mates & (sexes | sexes.T) & ~np.eye(len(sexes), dtype=bool))

    @cached_property
    def best_pairs(self) -> Indices:
        """The crosses without a limit on coancestry. Every plan has as many, which may be too few."""
        return best_crosses(
            self.values, self.allowed, self.n_crosses, min(self.max_per_parent, self.n_crosses)
        )

    @cached_property
    def merit(self) -> Floats:
        """The value of each parent, such that a cross is worth about their mean, plus a constant."""
        return np.asarray(2 * self.values[:, self.best_pairs.ravel()].mean(axis=1))

    @property
    def max_contribution(self) -> float:
        return min(self.max_per_parent / len(self.best_pairs), 1) / 2

    def typical_price(self, coancestry: Floats) -> float:
        """Return the order of size of the merit that a unit of coancestry is worth."""
        return float((self.merit.std() or 1) * len(self.best_pairs) / coancestry.diagonal().mean())

    def with_equal_seeds(self, pairs: Indices) -> Plan:
        pairs = np.sort(pairs, axis=1)
        pairs = pairs[np.lexsort((*pairs.T[::-1], -self.values[*pairs.T]))]
        return Plan(pairs, _whole_numbers(np.full(len(pairs), 1 / len(pairs)), self.n_seeds))


def usual_rate(coancestry: Floats, n_crosses: int) -> float:
    """Return the rate of inbreeding from one random parent for every two crosses, but at least 1%."""
    from_one_parent = inbreeding_rate(coancestry.diagonal().mean(), coancestry.mean())
    return max(MIN_DEFAULT_RATE, from_one_parent / (PARENTS_PER_CROSS * n_crosses))


def lowest_rate(coancestry: Floats, plans: list[Plan]) -> float:
    return inbreeding_rate(min(plan.coancestry(coancestry) for plan in plans), coancestry.mean())


def default_rate(coancestry: Floats, frontier: list[Plan]) -> float:
    """Return the usual rate, unless that is near the lowest possible one, which would give up most gain."""
    usual = usual_rate(coancestry, len(frontier[0].pairs))
    return min(1, max(usual, lowest_rate(coancestry, frontier) + usual / 2))


def inbreeding_rate(coancestry: float, base: float) -> float:
    """Return the share of the diversity that is lost if the mean coancestry rises from `base`."""
    return float((coancestry - base) / max(1 - base, ROUNDING))


def frontier(candidates: Candidates, coancestry: Floats) -> list[Plan]:
    """Return plans with equal seeds, from that with the most gain to that with the least coancestry."""
    prices, free = candidates.typical_price(coancestry) * np.array(FRONTIER_PRICES), candidates.best_pairs
    return _distinct(candidates, [free, *_exchanges(candidates, coancestry).along(free, prices)])


def optimal_plan(candidates: Candidates, coancestry: Floats, limit: float, known: list[Plan]) -> Plan:
    """Return the best plan found within the limit or, if there is none, that with the least coancestry.

    It is no worse than the `known` plans, such as those of the frontier.
    """
    can_mate, free = candidates.allowed.any(axis=1), candidates.best_pairs
    optimum = optimal_contributions(
        candidates.merit[can_mate],
        coancestry[np.ix_(can_mate, can_mate)],
        limit,
        candidates.max_contribution,
        np.array([~candidates.is_male, ~candidates.is_female], float)[:, can_mate],
        start=(np.cumsum(can_mate) - 1)[free.ravel()],
    )
    uses = np.zeros(len(coancestry), np.int64)
    uses[can_mate] = _whole_numbers(optimum.shares, 2 * len(free))
    start, typical = _paired(candidates, uses), candidates.typical_price(coancestry)
    price = np.clip(optimum.price, typical * FRONTIER_PRICES[0], typical)
    choices, exchanges = [plan.pairs for plan in known], _exchanges(candidates, coancestry)
    for factors in (HIGHER_PRICES, LOWER_PRICES):
        choices += exchanges.along(start, price * np.array(factors))

    def order(plan: Plan) -> tuple[float, float]:
        return excess(plan, coancestry, limit), -plan.mean(candidates.values)

    def nearest() -> list[Plan]:
        plans = sorted(_distinct(candidates, choices), key=order)
        n_within = sum(not excess(plan, coancestry, limit) for plan in plans)
        return plans[:n_within][:PLANS_TRIED] + plans[n_within:][:PLANS_TRIED]

    # No price may lead to a plan that just reaches the limit, so only coancestry above it has a price.
    for plan in nearest():
        choices += exchanges.along(plan.pairs, [2 * price, typical * FRONTIER_PRICES[-1]], free_up_to=limit)
    plans = nearest()
    tried = [found for plan in plans for found in _with_optimal_seeds(candidates, coancestry, plan, limit)]
    return min([plans[0], *tried], key=order)


def excess(plan: Plan, coancestry: Floats, limit: float) -> float:
    return max(0.0, plan.coancestry(coancestry) - limit - ROUNDING)


def _exchanges(candidates: Candidates, coancestry: Floats) -> Exchanges:
    values = np.where(candidates.allowed, candidates.values, -np.inf)
    merit = np.where(candidates.allowed.any(axis=1), candidates.merit, -np.inf)
    return Exchanges(values, merit, coancestry, candidates.max_per_parent)


def _distinct(candidates: Candidates, choices: Iterable[Indices]) -> list[Plan]:
    return list({plan.pairs.tobytes(): plan for plan in map(candidates.with_equal_seeds, choices)}.values())


def _whole_numbers(shares: Floats, total: int) -> Integers:
    """Divide `total` by the method of the largest remainder."""
    exact = shares * total
    numbers = np.floor(exact + ROUNDING).astype(np.int64)
    numbers[np.argsort((numbers - exact).round(6), kind="stable")[: total - numbers.sum()]] += 1
    return numbers


def _paired(candidates: Candidates, uses: Integers) -> Indices:
    """Return crosses that use each parent about this often. Other parents fill in where mates are lacking."""
    n_crosses, cap = len(candidates.best_pairs), candidates.max_per_parent
    wanted = sorted_pairs(candidates.values, candidates.allowed & np.outer(uses > 0, uses > 0))
    taken = wanted[take_in_turn(wanted, uses.clip(max=cap), n_crosses)]
    pairs = np.vstack([taken, wanted, candidates.best_pairs])
    pairs = pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
    pairs = pairs[take_in_turn(pairs, np.full(len(uses), cap), n_crosses)]
    return pairs if len(pairs) == n_crosses else candidates.best_pairs


def _with_optimal_seeds(candidates: Candidates, coancestry: Floats, equal: Plan, limit: float) -> list[Plan]:
    """Divide the seeds among these crosses. If whole seeds exceed the limit, aim a little lower."""
    pairs, n_seeds, mean_seeds = equal.pairs, candidates.n_seeds, candidates.n_seeds / len(equal.pairs)
    parents = np.unique(pairs)
    genes = (pairs[None] == parents[:, None, None]).mean(axis=2)  # (parents, crosses)
    between = genes.T @ coancestry[np.ix_(parents, parents)] @ genes
    bounds = np.ceil(mean_seeds / SEED_RANGE) / n_seeds, np.floor(mean_seeds * SEED_RANGE) / n_seeds
    caps = genes, np.full(len(parents), candidates.max_contribution)
    values, plans, target = candidates.values[*pairs.T], [], limit
    for attempt in range(4):
        shares = optimal_shares(values, between, target, bounds, caps, np.arange(len(pairs))).shares
        plans.append(Plan(pairs, _whole_numbers(shares, n_seeds)))
        over = excess(plans[-1], coancestry, limit)
        if not over or shares @ between @ shares > limit + 1e-6:
            break
        target -= 2 ** (attempt + 1) * over
    return plans
