"""A scan where accessions outnumber SNPs. It holds the dosages, which take less room than the kinship."""

import functools
from dataclasses import replace

import numpy as np

from warehouse.stats import (
    components,
    marker_space,
)
from warehouse.stats.gls import Floats
from warehouse.stats.kinship import centre, standardize
from warehouse.stats.scanner import RESULT_BYTES, Rows, Scanner, Tests
from warehouse.stats.triangular import Matrix


class MarkerScanner(Scanner):
    """The same model, in an orthonormal basis of the SNPs, the traits and the fixed effects.

    The kinship and the data are zero outside that basis, so the dimensions there only add degrees of freedom.
    A coding other than the additive one does reach outside, by a length that takes one more coordinate.
    """

    z: Matrix  # (accessions, SNPs), standardized
    deviations: Floats  # z times these gives centred dosages
    variances: Floats  # of the dosages
    others: Floats  # the traits and fixed effects, as they enter the basis
    eigenvalues: Floats
    coordinates: Floats | None = None  # of the SNPs, then of the others

    @property
    def side(self) -> int:
        return self.kinship.n_snps

    @property
    def peak_bytes(self) -> float:
        results = self.n_traits * (RESULT_BYTES * self.side + 50 * self.n)
        return 4 * self.n * self.side + 52 * (self.side + self.n_traits) ** 2 + results

    def sum_kinship(self) -> None:
        """Only read the SNPs: the basis waits for the weights and the fixed effects."""
        self.check_memory()
        self.variances, squares = np.zeros((2, self.side))

        def read(rows: Rows) -> Matrix:
            values, ploidy = self.dosages(rows, np.float64)
            z = standardize(values.copy(), ploidy)
            centre(values)
            self.variances[rows], squares[rows] = np.vecdot(values, values) / self.n, np.vecdot(z, z) / self.n
            return z

        self.z = marker_space.held(read, self.n, self.side)
        self.deviations = np.sqrt(self.variances / squares.clip(min=1e-300))
        self.mean_diagonal = float(squares.mean())

    @functools.cached_property
    def products(self) -> Floats:
        return marker_space.gram(self.z)

    def kinship_among(self, accessions: Rows) -> Matrix:
        own = self.z[accessions].astype(np.float64)
        return own @ own.T / self.side

    def principal_components(self) -> Matrix:
        return marker_space.scores(self.z, components.leading_eigen(self.products, self.method.pcs)[1]).T

    def weigh(self, variances: Floats, y: Floats, fixed: Floats) -> tuple[Floats, Floats]:
        weighed = super().weigh(variances, y, fixed)
        self.weighted(self.z.T)
        vars(self).pop("products", None)
        return weighed

    def run(self, y: Floats, fixed: Floats) -> tuple[Tests, Floats]:
        if not self.method.mixed:
            return super().run(y, fixed)
        self.others = np.vstack([y, fixed * self.n**0.5])
        border = marker_space.summed(self.others, self.z)
        whole = np.block([[self.products, border.T], [border, self.others @ self.others.T]])
        del self.products
        if self.method.coding == "additive":
            del self.z
        self.eigenvalues, coordinates = marker_space.spectrum(whole)
        self.coordinates = np.pad(coordinates, ((0, 0), (0, 1)))
        del whole, coordinates
        self.kinship = replace(self.kinship, hidden=self.n - self.coordinates.shape[1])
        mean_diagonal = self.mean_diagonal
        super().sum_kinship()
        self.mean_diagonal = mean_diagonal
        y, fixed = np.split(self.coordinates[self.side :], [len(y)])
        return super().run(y, fixed / self.n**0.5)

    def standardized(self, rows: Rows) -> Matrix:
        assert self.coordinates is not None
        return np.asarray(self.coordinates[rows], self.dtype)

    def terms(self, rows: Rows) -> tuple[Matrix, Matrix | None, Floats]:
        if self.coordinates is None:
            return super().terms(rows)
        additive: Matrix = np.asarray(self.coordinates[rows] * self.deviations[rows, None], self.dtype)
        if self.method.coding == "additive":
            return additive, None, self.variances[None, rows]
        coded, beside, variances = super().terms(rows)
        x = np.hstack([marker_space.summed(coded, self.z), coded @ self.others.T]) @ self.coordinates
        x[:, :-1] /= self.eigenvalues
        x[:, -1] = np.sqrt((np.square(coded, dtype=np.float64).sum(axis=1) - np.vecdot(x, x)).clip(min=0))
        return x.astype(self.dtype), None if beside is None else additive, variances
