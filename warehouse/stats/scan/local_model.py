"""The mixed model for a few SNPs at a time, with the variances estimated again for each set of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.mixed import gls, null_model
from warehouse.stats.scan.scanner import orthonormal, project_out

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

    def rotate_back(self, weights: Floats) -> Floats:
        """Return the weights of the accessions that amount to these weights of rotated values."""
        return self.rotation @ weights if self.rotation.ndim == 2 else self.rotation * weights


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


class Whitening(NamedTuple):
    """Makes the errors of each scan independent with a variance of 1, and removes its fixed effects."""

    y: Floats
    roots: Floats
    fixed: list[tuple[slice, Floats]]  # each scan's observations, and an orthonormal basis
    freedom: int

    def apply(self, terms: Floats) -> tuple[Floats, Floats]:
        """Return rotated terms whitened, and their sums of squares before the fixed effects were removed."""
        x = terms * self.roots
        squares = np.vecdot(x, x)
        for part, basis in self.fixed:
            x[:, part] -= (x[:, part] @ basis.T) @ basis
        return x, squares


@dataclass(frozen=True)
class Pool:
    """The models of one scan or several, in which a term has the same effect.

    A term has the observations of each scan in turn. Each scan has its own variances and fixed effects.
    """

    models: Sequence[Model]
    correlation: Floats  # between the scans' estimates of an effect

    @classmethod
    def of(cls, model: Model) -> "Pool":
        return cls([model], np.ones((1, 1)))

    def _parts(self) -> Iterator[tuple[Model, slice]]:
        start = 0
        for model in self.models:
            yield model, slice(start, start := start + len(model.y))

    def rotate(self, x: Matrix) -> Floats:
        return np.hstack([model.rotate(x[:, part]) for model, part in self._parts()])

    def given(self, terms: Floats) -> "Pool":
        return Pool([model.given(terms[:, part]) for model, part in self._parts()], self.correlation)

    def whitening(self, terms: Floats) -> Whitening:
        """Estimate the variances with these rotated terms fitted."""
        values, scales, fixed = [], [], []
        for model, part in self._parts():
            full = model.given(terms[:, part])
            roots = np.sqrt(full.weights())
            y, basis = model.y * roots, np.linalg.qr((full.fixed * roots).T)[0].T
            squares = max(np.square(project_out(y, basis)).sum(), 1e-14 * (y @ y))
            sd, basis = np.sqrt(squares / max(full.freedom, 1)), basis[: len(model.fixed)]
            values.append(project_out(y, basis) / sd)
            scales.append(roots / sd)
            fixed.append((part, basis))
        freedom = sum(model.freedom for model in self.models)
        return Whitening(np.concatenate(values), np.concatenate(scales), fixed, freedom)

    def contrast(self, terms: Floats) -> Floats:
        """Return the weights of the accessions in the score of a term that is not rotated."""
        whitening = self.whitening(terms)
        weights = whitening.y * whitening.roots
        return np.concatenate([model.basis.rotate_back(weights[part]) for model, part in self._parts()])

    def variances(self, weights: Floats) -> Floats:
        """Return the variance of each row's weighted sum of the whitened values."""
        errors = np.column_stack([np.linalg.norm(weights[:, part], axis=1) for _, part in self._parts()])
        variances: Floats = np.vecdot(errors @ self.correlation, errors)
        return variances

    def fit(self, terms: Floats) -> list[Estimate] | None:
        """Fit rotated terms together, with Wald's t tests. Return None if they are collinear."""
        freedom = sum(model.freedom for model in self.given(terms).models)
        if freedom < MIN_FREEDOM:
            return None
        whitening = self.whitening(terms)
        x, squares = whitening.apply(terms)
        q, r = np.linalg.qr(x.T)
        if (r.diagonal() ** 2 <= COLLINEAR * squares).any():
            return None
        weights = np.linalg.solve(r, q.T)
        effects, ses = weights @ whitening.y, np.sqrt(self.variances(weights))
        p = 10 ** -p_values.student_neg_log10_p(effects / ses, freedom)
        return [Estimate(*map(float, values)) for values in zip(effects, ses, p, strict=True)]
