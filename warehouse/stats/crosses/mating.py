"""Chooses the crosses with the highest total value, with a cap on the crosses of each parent."""

import numpy as np

from warehouse.genetics.arrays import Flags, Floats, Indices, Integers


def best_crosses(values: Floats, allowed: Flags, n_crosses: int, cap: int) -> Indices:
    """Return `n_crosses` allowed pairs, or as many as there can be, the best first.

    `values` and `allowed` are symmetric (parents, parents) matrices. A greedy choice gives the best first
    crosses, but can leave a good parent without partners. If the cap binds, an integer programme decides.
    """
    pairs = _worth_considering(values, allowed, n_crosses, cap)
    totals = values[*pairs.T]
    taken = take_in_turn(pairs, np.full(len(values), cap), n_crosses)
    if taken == list(range(min(n_crosses, len(pairs)))):
        return pairs[taken]
    if len(taken) < n_crosses:
        n_crosses = len(_solve(pairs, np.ones(len(pairs)), (0, n_crosses), cap))
    best = _solve(pairs, (totals - totals[-1]) / (np.ptp(totals) or 1), (n_crosses, n_crosses), cap)
    is_better = len(best) > len(taken) or totals[best].sum() > totals[taken].sum() + 1e-9 * np.ptp(totals)
    return pairs[best if is_better else taken]


def sorted_pairs(values: Floats, allowed: Flags) -> Indices:
    """Return each allowed pair once, the best first."""
    pairs = np.argwhere(np.triu(allowed, 1))
    return pairs[np.argsort(-values[*pairs.T], kind="stable")]


def take_in_turn(pairs: Indices, caps: Integers, n_crosses: int) -> list[int]:
    """Return the indices of the first pairs whose parents have not yet reached their caps."""
    left, taken = caps.tolist(), []
    for index, (first, second) in enumerate(pairs.tolist()):
        if left[first] and left[second]:
            taken.append(index)
            left[first] -= 1
            left[second] -= 1
            if len(taken) == n_crosses:
                break
    return taken


def _worth_considering(values: Floats, allowed: Flags, n_crosses: int, cap: int) -> Indices:
    """Return the allowed pairs, best first. Omit those that every plan could replace with a better one."""
    allowed = allowed & ~np.eye(len(values), dtype=bool)
    max_full = 2 * n_crosses // cap  # the number of parents that can reach the cap in one plan
    mates = max_full + cap
    best_mates = np.argsort(np.where(allowed, -values, np.inf), axis=1, kind="stable")[:, :mates]
    is_near = np.zeros_like(allowed)
    np.put_along_axis(is_near, best_mates, True, axis=1)
    return sorted_pairs(values, allowed & is_near & is_near.T)[: max_full * mates + n_crosses]


def _solve(pairs: Indices, gains: Floats, between: tuple[int, int], cap: int) -> Integers:
    from scipy import optimize, sparse

    crosses = np.repeat(np.arange(len(pairs)), 2)
    uses = sparse.csr_array((np.ones(pairs.size), (pairs.ravel(), crosses)))
    limits = [(uses, 0, cap), (np.ones((1, len(pairs))), *between)]
    options = {"mip_rel_gap": 1e-6, "presolve": False}
    found = optimize.milp(-gains, integrality=1, bounds=(0, 1), constraints=limits, options=options)
    return np.flatnonzero(found.x > 0.5)
