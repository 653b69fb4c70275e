"""The mixed model for a few SNPs at a time, with the variances estimated again for each set of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.mixed import gls, null_model
from warehouse.stats.scan.scanner import orthonormal

MIN_FREEDOM = 2
COLLINEAR = 1e-8  # share of a term's sum of squares that the others must leave


class Estimate(NamedTuple):
    effect: float
    se: float
    p: float


class Basis(NamedTuple):
    """A rotation in which the kinship is diagonal and the residual variances are equal."""

    eigenvalues: Floats
    rotation: Floats  # (accessions, accessions); without kinship, just its diagonal

    def rotate(self, x: Matrix) -> Floats:
        rotated: Floats = x @ self.rotation if self.rotation.ndim == 2 else x * self.rotation
        return rotated


@dataclass(frozen=True)
class Model:
    """A trait and its orthonormal fixed effects, both rotated."""

    y: Floats
    fixed: Floats
    basis: Basis

    def rotate(self, x: Matrix) -> Floats:
        return self.basis.rotate(x)

    def given(self, terms: Floats) -> "Model":
        """Add rotated terms to the fixed effects, except those that are collinear with them."""
        fixed = self.fixed
        for term in terms:
            rest = term - (fixed @ term) @ fixed
            if rest @ rest > COLLINEAR * (term @ term):
                fixed = np.vstack([fixed, rest / np.linalg.norm(rest)])
        return Model(self.y, fixed, self.basis)

    @property
    def freedom(self) -> int:
        return len(self.y) - len(self.fixed)

    def weights(self) -> Floats:
        """Return the inverse variances, up to a factor, that maximize the restricted likelihood."""
        rest = self.y - (self.fixed @ self.y) @ self.fixed
        if not self.basis.eigenvalues.any() or rest @ rest < COLLINEAR * (self.y @ self.y):
            return np.ones(len(rest))
        ratio = gls.best_ratios(null_model.likelihoods(self.basis.eigenvalues, rest[None], self.fixed))
        return 1 / (1 + ratio * self.basis.eigenvalues)


def basis_of(kinship: Floats | None, weights: Floats) -> Basis:
    """Return the basis for a kinship. `weights` are the inverses of the residual variances."""
    roots = np.sqrt(weights)
    if kinship is None:
        return Basis(np.zeros(len(roots)), roots)
    eigenvalues, vectors = np.linalg.eigh(kinship * roots * roots[:, None])
    return Basis(eigenvalues.clip(min=0), roots[:, None] * vectors)


def model_of(y: Floats, covariates: Floats, basis: Basis) -> Model:
    fixed = basis.rotate(orthonormal(np.vstack([np.ones(len(y)), covariates])))
    return Model(basis.rotate(y - y.mean()), np.linalg.qr(fixed.T)[0].T, basis)


def fit(model: Model, terms: Floats) -> list[Estimate] | None:
    """Fit rotated terms together, with Wald's t tests. Return None if they are collinear."""
    full = model.given(terms)
    if full.freedom != model.freedom - len(terms) or full.freedom < MIN_FREEDOM:
        return None
    roots = np.sqrt(full.weights())
    q, r = np.linalg.qr((np.vstack([model.fixed, terms]) * roots).T)
    y, inverse = model.y * roots, np.linalg.inv(r)[-len(terms) :]
    rest = y - q @ (y @ q)
    effects = inverse @ (y @ q)
    ses = np.sqrt(np.vecdot(inverse, inverse) * max(rest @ rest, 1e-14 * (y @ y)) / full.freedom)
    p = 10 ** -p_values.student_neg_log10_p(effects / ses, full.freedom)
    return [Estimate(*map(float, values)) for values in zip(effects, ses, p, strict=True)]
