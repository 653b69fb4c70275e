"""Single-step relationships H, from a pedigree and the markers of some of its accessions.

H⁻¹ = A⁻¹ + (G⁻¹ − A₂₂⁻¹) on the genotyped accessions (Aguilar et al. 2010; Christensen and Lund 2010).
"""

from functools import cached_property

import numpy as np

from warehouse.execution.resources import check_memory
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.linalg.entries import Entries, chunks
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.relationships import Precision, Relationship, invert_kernel

BLEND = 0.05  # the pedigree's share in the relationships of genotyped accessions
_ROWS_AT_ONCE = 256


class SingleStep(Relationship):
    """The levels are those of the pedigree."""

    def __init__(
        self,
        pedigree: Pedigree,
        genotyped: Indices,
        genomic: Floats,
        *,
        blend: float = BLEND,
        scale: bool = True,
    ) -> None:
        """`genomic` is G among the levels `genotyped`. With `scale`, it is put on the pedigree's base."""
        check_memory(
            48.0 * len(genotyped) ** 2,
            f"Single-step relationships of {len(genotyped):,} genotyped accessions",
        )
        self.pedigree, self._genotyped = pedigree, genotyped
        self.size, self.n_dense_effects = pedigree.size, len(genotyped)
        expected = pedigree.among(genotyped)
        self._blended = (1 - blend) * (
            on_pedigree_base(genomic, expected) if scale else genomic
        ) + blend * expected
        self._expected_inverse, self._expected_log_det = invert_kernel(expected, ridges=(0.0, 1e-9))

    def _regressed(self, products: Floats) -> Floats:
        """Return A₂₂⁻¹A₂.v from the rows Av."""
        return products[:, self._genotyped] @ self._expected_inverse

    def times(self, vectors: Floats) -> Floats:
        """H = A + A.₂A₂₂⁻¹(G − A₂₂)A₂₂⁻¹A₂."""
        products = self.pedigree.times(vectors)
        changes = np.zeros_like(products)
        difference = self._regressed(products) @ self._blended - products[:, self._genotyped]
        changes[:, self._genotyped] = difference @ self._expected_inverse
        return products + self.pedigree.times(changes)

    @cached_property
    def diagonal(self) -> Floats:
        diagonal = self.pedigree.diagonal.copy()
        others = np.setdiff1d(np.arange(self.size), self._genotyped)
        for span in chunks(len(others), _ROWS_AT_ONCE):
            rows = self.pedigree.rows(others[span])
            weights = self._regressed(rows)
            diagonal[others[span]] += np.vecdot(weights, weights @ self._blended - rows[:, self._genotyped])
        diagonal[self._genotyped] = self._blended.diagonal()
        return diagonal

    @property
    def typical_diagonal(self) -> Floats:
        return self.pedigree.diagonal

    @cached_property
    def precision(self) -> Precision:
        inverse, log_det = invert_kernel(self._blended)
        inverse -= self._expected_inverse
        rows, columns = np.triu_indices(len(inverse))
        first, second = self._genotyped[rows], self._genotyped[columns]
        added = Entries(np.minimum(first, second), np.maximum(first, second), inverse[rows, columns])
        entries = Entries.joined([self.pedigree.precision.entries, added]).summed(self.size, self.size)
        return Precision(entries, self.pedigree.precision.log_det + log_det - self._expected_log_det)


def on_pedigree_base(genomic: Floats, expected: Floats) -> Floats:
    """Return a + bG with the mean and the mean diagonal of the pedigree's matrix (Christensen et al. 2012).

    The constant is never negative, which would leave the matrix indefinite.
    """
    spread = genomic.diagonal().mean() - genomic.mean()
    if len(genomic) < 2 or spread <= 1e-12:
        return expected
    slope = (expected.diagonal().mean() - expected.mean()) / spread
    return np.asarray(max(expected.mean() - slope * genomic.mean(), 0.0) + slope * genomic)
