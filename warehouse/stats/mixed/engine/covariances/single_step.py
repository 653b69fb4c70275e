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
        self.pedigree, self.genotyped = pedigree, genotyped
        self.size, self.n_dense_effects = pedigree.size, len(genotyped)
        self.slope = 1.0  # of the blended matrix on G
        if not (blend or scale):
            self.blended = genomic
            return
        expected = pedigree.among(genotyped)
        shift, slope = on_pedigree_base(genomic, expected) if scale else (0.0, 1.0)
        self.slope = (1 - blend) * slope
        expected *= blend if slope else 1.0
        expected += self.slope * genomic + (1 - blend) * shift
        self.blended = expected

    def with_sample(self, levels: Indices, size: int) -> "SingleStep":
        """Keep the genotypes of up to `size` of these levels, evenly spread, and drop all others."""
        places = np.flatnonzero(np.isin(self.genotyped, levels))
        if len(self.genotyped) <= size:
            return self
        if len(places) < 2:  # such as where only untested candidates have genotypes
            places = np.arange(len(self.genotyped))
        places = places[np.linspace(0, len(places) - 1, min(size, len(places))).astype(np.int64)]
        among = self.blended[np.ix_(places, places)]
        return SingleStep(self.pedigree, self.genotyped[places], among, blend=0, scale=False)

    @cached_property
    def blended_inverse(self) -> tuple[Floats, float]:
        """The inverse of the relationships among the genotyped, and its log-determinant."""
        return invert_kernel(self.blended)

    @cached_property
    def _expected_inverse(self) -> tuple[Floats, float]:
        return invert_kernel(self.pedigree.among(self.genotyped), ridges=(0.0, 1e-9))

    def _regressed(self, products: Floats) -> Floats:
        """Return A₂₂⁻¹A₂.v from the rows Av."""
        return products[:, self.genotyped] @ self._expected_inverse[0]

    def times(self, vectors: Floats) -> Floats:
        """H = A + A.₂A₂₂⁻¹(G − A₂₂)A₂₂⁻¹A₂."""
        products = self.pedigree.times(vectors)
        changes = np.zeros_like(products)
        difference = self._regressed(products) @ self.blended - products[:, self.genotyped]
        changes[:, self.genotyped] = difference @ self._expected_inverse[0]
        return products + self.pedigree.times(changes)

    @cached_property
    def diagonal(self) -> Floats:
        diagonal = self.pedigree.diagonal.copy()
        others = np.setdiff1d(np.arange(self.size), self.genotyped)
        for span in chunks(len(others), _ROWS_AT_ONCE):
            rows = self.pedigree.rows(others[span])
            weights = self._regressed(rows)
            diagonal[others[span]] += np.vecdot(weights, weights @ self.blended - rows[:, self.genotyped])
        diagonal[self.genotyped] = self.blended.diagonal()
        return diagonal

    @property
    def typical_diagonal(self) -> Floats:
        return self.pedigree.diagonal

    @cached_property
    def precision(self) -> Precision:
        inverse = self.blended_inverse[0] - self._expected_inverse[0]
        log_det = self.blended_inverse[1] - self._expected_inverse[1]
        rows, columns = np.triu_indices(len(inverse))
        first, second = self.genotyped[rows], self.genotyped[columns]
        added = Entries(np.minimum(first, second), np.maximum(first, second), inverse[rows, columns])
        entries = Entries.joined([self.pedigree.precision.entries, added]).summed(self.size, self.size)
        return Precision(entries, self.pedigree.precision.log_det + log_det)


def on_pedigree_base(genomic: Floats, expected: Floats) -> tuple[float, float]:
    """Return the a and b that give a + bG the mean and mean diagonal of A (Christensen et al. 2012).

    The constant is never negative, which would leave the matrix indefinite.
    """
    spread = genomic.diagonal().mean() - genomic.mean()
    if len(genomic) < 2 or spread <= 1e-12:
        return 0.0, 0.0
    slope = (expected.diagonal().mean() - expected.mean()) / spread
    return max(float(expected.mean() - slope * genomic.mean()), 0.0), float(slope)
