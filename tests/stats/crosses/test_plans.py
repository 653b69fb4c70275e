from itertools import combinations, product

import numpy as np
import pytest
from scipy import optimize

from benchmarks.accuracy.crossing_plans import RULES, simulate
from warehouse.stats.crosses.contributions import optimal_contributions
from warehouse.stats.crosses.plans import Candidates, default_rate, excess, frontier, optimal_plan


def relatives(rng, n):
    """Return merits and coancestries, such that relatives have similar merit."""
    genes = rng.normal(size=(n, 30)) + rng.normal(size=(3, 30))[rng.integers(3, size=n)]
    return genes @ rng.normal(size=30) / 8, genes @ genes.T / 120


def test_contributions_beat_every_point_of_a_grid():
    rng = np.random.default_rng(0)
    grid = np.array([(*c, 40 - sum(c)) for c in product(range(21), repeat=3) if 20 <= sum(c) <= 40]) / 40
    for _ in range(8):
        merit, coancestry = relatives(rng, 4)
        only_female = np.array([[1.0, rng.integers(2), 0, 0], [0, 0, 0, 0]])
        points = grid[grid @ only_female[0] <= 0.5]
        of_points = np.einsum("pi,ij,pj->p", points, coancestry, points)
        limit = np.quantile(of_points, 0.3)
        shares = optimal_contributions(merit, coancestry, limit, 0.5, only_female, np.arange(4)).shares
        assert shares @ coancestry @ shares <= limit + 1e-6 and shares @ only_female[0] <= 0.5 + 1e-6
        gain = shares @ merit - (points[of_points <= limit] @ merit).max()
        assert -1e-6 <= gain <= np.ptp(merit) / 20  # two steps of the grid


def test_the_working_set_reaches_the_optimum_among_all_parents():
    merit, coancestry = relatives(np.random.default_rng(1), 90)
    coancestry += 0.1 * np.eye(90)
    equal = np.full(90, 1 / 90)
    limit = 0.7 * coancestry.mean()
    shares = optimal_contributions(merit, coancestry, limit, 0.1, np.zeros((2, 90)), np.arange(10)).shares
    limits = [
        {"type": "eq", "fun": lambda c: c.sum() - 1, "jac": np.ones_like},
        {"type": "ineq", "fun": lambda c: limit - c @ coancestry @ c, "jac": lambda c: -2 * coancestry @ c},
    ]
    peer = optimize.minimize(
        lambda c: (-merit @ c, -merit), equal, jac=True, bounds=[(0, 0.1)] * 90, constraints=limits, tol=1e-10
    )
    assert peer.success and shares == pytest.approx(peer.x, abs=1e-3)
    assert shares[np.argsort(-merit)[40:]].sum() > 0.05  # these were not in the first set


def test_plans_keep_every_limit_and_match_brute_force():
    rng, shortfalls = np.random.default_rng(2), []
    for _ in range(30):
        merit, coancestry = relatives(rng, 8)
        spread, mates = rng.random((8, 8)), np.triu(rng.random((8, 8)) < 0.8, 1)
        values = np.add.outer(merit, merit) / 2 + (spread + spread.T) / 4
        candidates = Candidates(
            values, mates | mates.T, *(rng.random((2, 8)) < 0.8), 3, 2, rng.choice([3, 90])
        )
        pairs = np.argwhere(np.triu(candidates.allowed))
        plans = pairs[list(combinations(range(len(pairs)), 3))]
        uses = (plans.reshape(-1, 6, 1) == np.arange(8)).sum(axis=1)
        plans, shares = plans[uses.max(axis=1) <= 2], uses[uses.max(axis=1) <= 2] / 6
        of_plans, gains = np.einsum("pi,ij,pj->p", shares, coancestry, shares), values[*plans.T].mean(axis=0)
        limit = np.quantile(of_plans, rng.uniform(0.02, 0.6))
        plan = optimal_plan(candidates, coancestry, limit, frontier(candidates, coancestry))
        assert not excess(plan, coancestry, limit) and plan.seeds.sum() == candidates.seeds
        assert candidates.allowed[*plan.pairs.T].all() and np.bincount(plan.pairs.ravel()).max() <= 2
        assert len(np.unique(plan.pairs, axis=0)) == 3 and plan.seeds.min() >= candidates.seeds / 6
        shortfalls.append((gains[of_plans <= limit + 1e-12].max() - plan.mean(values)) / np.ptp(gains))
    assert max(shortfalls) < 1e-9


def test_the_default_limit_is_met_with_ties_identical_parents_and_any_scale():
    rng = np.random.default_rng(3)
    for _ in range(25):
        n, n_crosses, cap = rng.integers(2, 25), rng.integers(1, 12), rng.integers(1, 6)
        merit, coancestry = relatives(rng, n)
        copies = rng.integers(n, size=n)
        merit, coancestry = (
            merit[copies].round(rng.choice([-1, 0, 6])),
            coancestry[np.ix_(copies, copies)] / 2,
        )
        values, is_male = (
            np.add.outer(merit, merit) * 10.0 ** rng.integers(-6, 7),
            np.arange(n) <= rng.integers(n),
        )
        seeds = n_crosses + rng.choice([0, 5, 10**6])
        candidates = Candidates(
            values, np.ones((n, n), bool), np.ones(n, bool), is_male, n_crosses, cap, seeds
        )
        known, base = frontier(candidates, coancestry), coancestry.mean()
        limit = base + default_rate(coancestry, known) * (1 - base)
        plan = optimal_plan(candidates, coancestry, limit, known)
        assert not excess(plan, coancestry, limit) and plan.seeds.sum() == seeds and plan.seeds.min() >= 1
        assert len(np.unique(plan.pairs, axis=0)) == len(candidates.best_pairs)
        assert candidates.allowed[*plan.pairs.T].all() and np.bincount(plan.pairs.ravel()).max() <= cap


def test_over_ten_generations_the_default_gains_as_much_with_less_inbreeding():
    truncation, default = (
        np.mean([simulate(seed, RULES[rule], n_crosses=10, size=80)[-1] for seed in range(2)], axis=0)
        for rule in ("best mid-parent values", "default")
    )
    assert default[0] >= truncation[0] and default[1] < truncation[1]
