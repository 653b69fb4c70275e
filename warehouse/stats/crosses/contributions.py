"""Optimal contributions (Meuwissen 1997): the most merit under a limit on the mean coancestry.

The problem is a second-order cone programme, which Clarabel solves (Goulart and Chen 2024).
"""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Indices

# The cost of exceeding the limit, in ranges of merit. It is so high that the limit is exceeded only where it
# cannot be met, and then by as little as possible.
EXCESS_COST = 1e4
PARENTS_PER_ROUND = 40
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Optimum:
    shares: Floats  # they sum to 1
    price: float  # the merit that one more unit of coancestry would give
    surplus: Floats  # of each option: how much the merit would rise per unit of share that it is given


def optimal_shares(
    merit: Floats,
    coancestry: Floats,
    limit: float,
    bounds: tuple[float, float],
    totals: tuple[Floats, Floats],
    among: Indices,
) -> Optimum:
    """Maximize merit'x, with x'·coancestry·x ≤ limit, Σx = 1 and Ax ≤ b, where `totals` is (A, b).

    The options `among` get shares within `bounds`, and the others none.
    """
    import clarabel
    from scipy import sparse

    n, spread, (groups, group_caps) = len(among), float(np.ptp(merit)) or 1.0, totals
    gains = (merit - merit.max()) / spread
    eigenvalues, vectors = np.linalg.eigh(coancestry[np.ix_(among, among)])
    root = np.linalg.qr((vectors * np.sqrt(eigenvalues.clip(min=0))).T).R  # triangular, so half as dense
    # The last variable is the excess of the coancestry's root over that of the limit.
    each, excess = sparse.eye_array(n), -np.ones((1, 1))
    rows = [[np.ones((1, n)), None], [groups[:, among], None], [each, None], [-each, None], [None, excess]]
    matrix = sparse.block_array([*rows, [None, excess], [-root, None]], format="csc")
    radius = max(limit, 0) ** 0.5
    sides = np.r_[1, group_caps, np.repeat([bounds[1], -bounds[0]], n), 0, radius, np.zeros(n)]
    cones = [
        clarabel.ZeroConeT(1),
        clarabel.NonnegativeConeT(len(groups) + 2 * n + 1),
        clarabel.SecondOrderConeT(n + 1),
    ]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    costs, no_squares = np.append(-gains[among], EXCESS_COST), sparse.csc_array((n + 1, n + 1))
    solution = clarabel.DefaultSolver(no_squares, costs, matrix, sides, cones, settings).solve()
    shares, duals = np.zeros(len(merit)), np.array(solution.z)
    shares[among] = np.clip(solution.x[:n], *bounds)
    price = duals[-n - 1] / (2 * max(radius + solution.x[n], TOLERANCE))
    surplus = gains - duals[0] - duals[1 : 1 + len(groups)] @ groups - 2 * price * (coancestry @ shares)
    return Optimum(shares / shares.sum(), float(price * spread), surplus)


def optimal_contributions(
    merit: Floats, coancestry: Floats, limit: float, cap: float, single_sex: Floats, start: Indices
) -> Optimum:
    """Return each parent's share of the next generation's genes, which is at most `cap`.

    The two rows of `single_sex` mark the parents that can only be females, and only males. Each group gives
    at most half. `start` has parents that can meet these two conditions.

    Few parents contribute, so the problem is solved for a working set. Parents that would improve the
    solution join the set until there are none, which gives the optimum among all.
    """
    among = np.union1d(start, np.argsort(-merit, kind="stable")[:PARENTS_PER_ROUND])
    while True:
        optimum = optimal_shares(merit, coancestry, limit, (0, cap), (single_sex, np.full(2, 0.5)), among)
        wanted = np.setdiff1d(np.flatnonzero(optimum.surplus > TOLERANCE), among)
        if not len(wanted):
            return optimum
        best = wanted[np.argsort(-optimum.surplus[wanted], kind="stable")]
        among = np.union1d(among, best[: max(PARENTS_PER_ROUND, len(among) // 2)])
