"""Squared correlations of dosages on the calls present, as `plink --r2` has them.

Dosages are small whole numbers, so their sums of products are exact in float32.
"""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.general.p_values import normal_neg_log10_p

MIN_SPREAD = 1e-6  # of a sum of squares; under it a SNP is constant apart from rounding


@dataclass(frozen=True)
class Block:
    """(SNPs, accessions) dosages with 0 for a missing call. `called` is None if none is missing."""

    values: Matrix
    called: Matrix | None
    sums: Floats
    squares: Floats

    def __getitem__(self, rows: slice) -> "Block":
        called = None if self.called is None else self.called[rows]
        return Block(self.values[rows], called, self.sums[rows], self.squares[rows])


def block_of(dosages: Matrix) -> Block:
    """Take over an array that has NaN where a call is missing."""
    ones, called = np.ones(dosages.shape[1], dosages.dtype), None
    sums = dosages @ ones
    if np.isnan(sums).any():
        is_missing = np.isnan(dosages)
        np.putmask(dosages, is_missing, 0)
        sums, called = dosages @ ones, (~is_missing).astype(dosages.dtype)
    return Block(dosages, called, sums.astype(np.float64), np.vecdot(dosages, dosages).astype(np.float64))


def r_squared(a: Block, b: Block) -> tuple[Floats, Floats]:
    """Return (a, b) arrays of r², NaN where a SNP is constant, and of the accessions with both calls."""
    n: Floats = np.full((1, 1), float(a.values.shape[1]))
    if a.called is not None and b.called is not None:
        n = (a.called @ b.called.T).astype(np.float64)
    elif a.called is not None:
        n = a.called.sum(axis=1, dtype=np.float64)[:, None]
    elif b.called is not None:
        n = b.called.sum(axis=1, dtype=np.float64)[None]
    a_sums, a_scale = _where_called(a, b, n)
    b_sums, b_scale = _where_called(b, a, n.T)
    r2 = (a.values @ b.values.T) * n
    r2 -= a_sums * b_sums.T
    r2 *= r2
    r2 *= a_scale
    r2 *= b_scale.T
    return np.minimum(r2, 1, out=r2), np.broadcast_to(n, r2.shape)


def _where_called(block: Block, other: Block, n: Floats) -> tuple[Floats, Floats]:
    """Return the sums of `block` where `other` is called, and 1 / (n² × their variance)."""
    sums, squares = block.sums[:, None], block.squares[:, None]
    if other.called is not None:
        sums, squares = (
            (x @ other.called.T).astype(np.float64) for x in (block.values, np.square(block.values))
        )
    spread = n * squares - sums * sums
    return sums, 1 / np.where(spread > MIN_SPREAD * n * squares, spread, np.nan)


def p_values(r2: Floats, n: Floats) -> Floats:
    """Return the tail of χ² = n r² on one degree of freedom."""
    return 10 ** -normal_neg_log10_p(np.sqrt(n * r2))
