"""A scan for more accessions than SNPs. It holds the dosages, which need less memory than the kinship."""

import copy
import functools

import numpy as np

from warehouse.execution.progress import tracked
from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.linalg import marker_space
from warehouse.stats.mixed import null_model
from warehouse.stats.mixed.null_model import Kinship, NullModel
from warehouse.stats.population import pca
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan import marker_models
from warehouse.stats.scan.scanner import Scanner, Tests, WholeModels, joined


class MarkerScanner(Scanner):
    """Fits the model in an orthonormal basis of the kinship's eigenvectors, extended to span the data.

    The kinship and the data are zero outside that basis, so the other dimensions only add degrees of freedom.
    A non-additive coding has a component outside the basis, whose length is stored in one extra coordinate.
    """

    z: Matrix  # (accessions, SNPs), standardized
    deviations: Floats  # z times these gives centred dosages
    variances: Floats  # of the dosages
    squares: Floats  # the eigenvalues of Z'Z that are not zero
    coordinates: Floats  # of the SNPs, along the eigenvectors
    others: Floats  # the traits and fixed effects
    inside: Floats  # their coordinates along the eigenvectors
    to_outside: Floats  # maps products with their residuals to the remaining coordinates

    @property
    def side(self) -> int:
        return self.kinship.n_snps

    @property
    def peak_bytes(self) -> float:
        results = self.result_bytes * self.side + 50 * self.n_traits * self.n
        return 4 * self.n * self.side + 52 * (self.side + self.n_traits) ** 2 + results

    def sum_kinship(self) -> None:
        """Only read the SNPs, because the basis depends on the weights and the fixed effects."""
        self.check_memory()
        self.variances, squares = np.zeros((2, self.side))

        def read(rows: Indices) -> Matrix:
            values, ploidy = self.dosages(rows, np.float64)
            z = self.scaled(values.copy(), ploidy)
            centre(values)
            self.variances[rows], squares[rows] = np.vecdot(values, values) / self.n, np.vecdot(z, z) / self.n
            return z

        self.z = marker_space.held(read, self.n, self.side)
        self.deviations = np.sqrt(self.variances / squares.clip(min=1e-300))
        self.mean_diagonal = float(squares.mean())

    @functools.cached_property
    def products(self) -> Floats:
        return marker_space.gram(self.z)

    def kinship_among(self, accessions: Indices) -> Matrix:
        z = self.z[accessions].astype(np.float64)
        return z @ z.T / self.side

    def principal_components(self) -> Matrix:
        return marker_space.scores(self.z, pca.leading_eigen(self.products, self.method.pcs)[1]).T

    def weigh(self, variances: Floats, y: Floats, fixed: Floats) -> tuple[Floats, Floats]:
        weighed = super().weigh(variances, y, fixed)
        self.weighted(self.z.T)
        vars(self).pop("products", None)
        return weighed

    def fork(self) -> Scanner:
        other = copy.copy(self)
        other.z = self.z.copy()
        return other

    def fit_whole(self, y: Floats, fixed: Floats, starts: Floats | None = None) -> list[NullModel]:
        """Fit the null models with the whole kinship. This changes the basis, so call it only once."""
        if not self.method.mixed:
            return super().fit_whole(y, fixed)
        y, fixed = self._change_basis(y, fixed)
        return [marker_models.of_whole(self._eigenvalues(self.side), y, fixed, self.n - y.shape[1])]

    def run(self, y: Floats, fixed: Floats) -> tuple[Tests, Floats, WholeModels]:
        if not self.method.mixed:
            return super().run(y, fixed)
        (whole,) = self.fit_whole(y, fixed)
        y, fixed = whole.y, whole.fixed
        genetic = whole.ratios * self.mean_diagonal

        def test(rows: Indices) -> Tests:
            return self.test(self._leaving_out(rows, y, fixed) if self.method.loco else [whole], rows)

        parts = self.groups if self.method.loco else self.shares(np.concatenate(self.groups))
        tests = tracked(self.parallel(test, parts), "Testing SNPs", len(parts))
        return joined(tests), genetic / (genetic + 1), lambda: [whole]

    def _change_basis(self, y: Floats, fixed: Floats) -> list[Floats]:
        """Return the coordinates of the traits and of the fixed effects."""
        self.others = np.vstack([y, fixed * self.n**0.5])
        border = marker_space.summed(self.others, self.z)
        products = self.products
        del self.products
        if self.method.coding == "additive":
            del self.z
        self.squares, self.coordinates = marker_space.spectrum(products)
        self.inside = border @ self.coordinates / self.squares
        squares, outside = marker_space.spectrum(self.others @ self.others.T - self.inside @ self.inside.T)
        self.to_outside = outside / squares
        y, fixed = np.split(self._padded(np.hstack([self.inside, outside])), [len(y)])
        return [y, fixed / self.n**0.5]

    def _padded(self, rows: Floats) -> Floats:
        """Append zeros for the missing coordinates."""
        width = len(self.squares) + self.to_outside.shape[1] + 1
        return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))

    def _eigenvalues(self, n_snps: int) -> Floats:
        eigenvalues: Floats = self._padded(self.squares[None] / n_snps)[0]
        return eigenvalues

    def _leaving_out(self, rows: Indices, y: Floats, fixed: Floats) -> list[NullModel]:
        n_snps, hidden = self.side - len(rows), self.n - y.shape[1]
        snps = self._padded(self.coordinates[rows] / n_snps**0.5)
        if not self.method.exact and marker_models.are_quicker(len(rows), self.side, len(y)):
            return marker_models.leaving_out(self._eigenvalues(n_snps), snps, y, fixed, hidden)
        square = -snps.T @ snps
        square.flat[:: len(square) + 1] += self._eigenvalues(n_snps)
        return [null_model.by_eigenvectors(Kinship([square], 1, hidden), y, fixed, self.dtype)]

    def terms(self, rows: Indices) -> tuple[Matrix, Matrix | None, Floats]:
        if not self.method.mixed:
            return super().terms(rows)
        additive = self._padded(self.coordinates[rows] * self.deviations[rows, None])
        if self.method.coding == "additive":
            return additive, None, self.variances[None, rows]
        coded, beside, variances = super().terms(rows)
        x = self._coordinates_of(coded)
        x[:, -1] = np.sqrt((np.square(coded, dtype=np.float64).sum(axis=1) - np.vecdot(x, x)).clip(min=0))
        return x, None if beside is None else additive, variances

    def _coordinates_of(self, coded: Matrix) -> Floats:
        inside = marker_space.summed(coded, self.z) @ self.coordinates / self.squares
        outside = (coded @ self.others.T - inside @ self.inside.T) @ self.to_outside
        return self._padded(np.hstack([inside, outside]))

    def joint_terms(self, rows: Indices) -> tuple[Matrix, Matrix | None, Floats]:
        """One extra coordinate gives each SNP its length, but not its products with the others."""
        x, additive, outside = super().joint_terms(rows)
        if self.method.mixed and self.method.coding != "additive":
            x[:, -1], coded = 0, self.weighted(self.coded(rows, np.float64))
            squares, vectors = np.linalg.eigh(coded @ coded.T - x @ x.T)
            outside = vectors * np.sqrt(squares.clip(min=0)) * coded.any(axis=1, keepdims=True)
        return x, additive, outside

    def step_terms(self, rows: Indices) -> tuple[Matrix, Floats | float, Floats]:
        steps, outside, variances = super().step_terms(rows)
        if not self.method.mixed:
            return steps, outside, variances
        x = np.array([self._coordinates_of(step) for step in steps])
        return x, _products(steps) - _products(x), variances


def _products(steps: Matrix) -> Floats:
    return np.asarray(np.einsum("isn,jsn->sij", steps, steps, dtype=np.float64))
