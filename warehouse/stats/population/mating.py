"""Chooses the crosses with the highest total merit, with a cap on the crosses of each parent."""

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices, Integers


def best_crosses(merit: Floats, allowed: Flags, n_crosses: int, cap: int) -> Indices:
    """Return `n_crosses` allowed pairs, or as many as there can be, the best first.

    `merit` is in descending order. A greedy choice gives the best first crosses, but can leave a good
    parent without partners. Unless it reaches the upper bound, an integer programme looks for a better plan.
    """
    pairs = _worth_considering(merit, allowed, n_crosses, cap)
    totals, left = merit[pairs].sum(axis=1), np.full(len(merit), cap)
    taken: list[int] = []
    for index, (first, second) in enumerate(pairs.tolist()):
        if len(taken) < n_crosses and left[first] and left[second]:
            taken.append(index)
            left[[first, second]] -= 1
    rounding = 1e-9 * np.ptp(merit)
    ceiling = np.repeat(merit, cap)[: 2 * n_crosses].sum()
    if not taken or (len(taken) == n_crosses and totals[taken].sum() >= ceiling - rounding):
        return pairs[taken]
    if len(taken) < n_crosses:
        n_crosses = len(_solve(pairs, np.ones(len(pairs)), (0, n_crosses), cap))
    best = _solve(pairs, (totals - totals[-1]) / (np.ptp(totals) or 1), (n_crosses, n_crosses), cap)
    is_better = len(best) > len(taken) or totals[best].sum() > totals[taken].sum() + rounding
    return pairs[best if is_better else taken]


def _worth_considering(merit: Floats, allowed: Flags, n_crosses: int, cap: int) -> Indices:
    """Return the allowed pairs, best first. Omit those that every plan could replace with a better one."""
    pairs = np.argwhere(np.triu(allowed, 1))
    pairs = pairs[np.argsort(-merit[pairs].sum(axis=1), kind="stable")]
    max_full = 2 * n_crosses // cap  # the number of parents that can reach the cap in one plan
    mates = max_full + cap
    is_near = np.cumsum(allowed & ~np.eye(len(merit), dtype=bool), axis=1) <= mates
    return pairs[(is_near & is_near.T)[pairs[:, 0], pairs[:, 1]]][: max_full * mates + n_crosses]


def _solve(pairs: Indices, gains: Floats, between: tuple[int, int], cap: int) -> Integers:
    from scipy import optimize, sparse

    crosses = np.repeat(np.arange(len(pairs)), 2)
    uses = sparse.csr_array((np.ones(pairs.size), (pairs.ravel(), crosses)))
    limits = [(uses, 0, cap), (np.ones((1, len(pairs))), *between)]
    options = {"mip_rel_gap": 1e-6, "presolve": False}
    found = optimize.milp(-gains, integrality=1, bounds=(0, 1), constraints=limits, options=options)
    return np.flatnonzero(found.x > 0.5)
