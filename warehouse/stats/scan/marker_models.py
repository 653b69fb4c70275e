"""The null models of a scan, in the eigenbasis of the kinship, with any one chromosome left out.

The whole kinship is diagonal in that basis, and leaving out k SNPs subtracts a matrix of rank k. Woodbury's
identity then needs only a k × k factorization, so one eigendecomposition serves all chromosomes and traits.
"""

from collections.abc import Callable

import numpy as np

from warehouse.genetics.arrays import Floats, Matrix
from warehouse.stats.linalg import triangular
from warehouse.stats.mixed import gls, null_model
from warehouse.stats.mixed.null_model import NullModel

COARSE = 4  # steps of the grid of γ between the first likelihoods


def of_whole(eigenvalues: Floats, y: Floats, fixed: Floats, hidden: int) -> NullModel:
    ratios = gls.best_ratios(null_model.likelihoods(eigenvalues, y, fixed, hidden))
    projection = gls.project(1 / (1 + ratios[:, None] * eigenvalues), fixed)
    return NullModel(lambda x: x, y, fixed, ratios, projection, eigenvalues, hidden=hidden)


def are_quicker(n_left_out: int, n_snps: int, n_traits: int) -> bool:
    """Whether these models are quicker than a new eigendecomposition. This also bounds their memory."""
    return (30 + 4 * n_traits) * n_left_out**2 < 5 * n_snps**2


def leaving_out(eigenvalues: Floats, snps: Floats, y: Floats, fixed: Floats, hidden: int) -> list[NullModel]:
    """Fit each trait with K = diag(eigenvalues) - snps' snps."""
    freedom, both = y.shape[1] + hidden - len(fixed), np.vstack([y, fixed])

    def likelihood(ratio: float) -> Floats:
        rotate, log_det = _whitening(eigenvalues, snps, ratio)
        white_y, white_fixed = np.split(np.asarray(rotate(both), np.float64), [len(y)])
        plain = gls.project(np.ones((1, white_y.shape[1])), white_fixed)
        squares = np.vecdot(white_y, white_y) - np.square(white_y @ plain.basis[0].T).sum(axis=1)
        twice: Floats = -log_det - plain.log_det - freedom * np.log(squares)
        return twice

    models = []
    for trait, ratio in zip(y, _best_ratios(likelihood, len(y)), strict=True):
        rotate = _whitening(eigenvalues, snps, ratio)[0]
        white_y, white_fixed = np.split(np.asarray(rotate(np.vstack([trait, fixed])), np.float64), [1])
        plain = gls.project(np.ones(white_y.shape), white_fixed)
        ratios = np.array([ratio])
        models.append(NullModel(rotate, white_y, white_fixed, ratios, plain, hidden=hidden - len(snps)))
    return models


def _whitening(eigenvalues: Floats, snps: Floats, ratio: float) -> tuple[Callable[[Matrix], Matrix], float]:
    """Return a transformation that turns x'H⁻¹y into a dot product, and log|H|, for H = γK + I.

    With D = I + γ diag(eigenvalues) and B = √γ snps D^-½, H⁻¹ = D^-½ (I + B'(I - BB')⁻¹B) D^-½. The
    transformation adds a coordinate for each SNP.
    """
    roots = (1 + ratio * eigenvalues) ** -0.5
    scaled = snps * (ratio**0.5 * roots)
    whitener = np.eye(len(snps)) - scaled @ scaled.T
    triangular.invert_cholesky(whitener)

    def rotate(x: Matrix) -> Matrix:
        x = x * roots
        return np.hstack([x, triangular.times_transposed(x * (ratio**0.5 * roots) @ snps.T, whitener)])

    return rotate, -2 * float(np.log(roots).sum() + np.log(whitener.diagonal()).sum())


def _best_ratios(likelihood: Callable[[float], Floats], n_traits: int) -> Floats:
    """Evaluate the likelihood on a coarse grid, and then on the fine grid around each trait's maximum."""
    size = len(gls.RATIOS)
    found, wanted, done = np.full((n_traits, size), -np.inf), set(range(0, size, COARSE)), set[int]()
    while wanted:
        for point in wanted:
            found[:, point] = likelihood(gls.RATIOS[point])
        done |= wanted
        centres = found.argmax(axis=1).clip(2, size - 3)
        wanted = set((centres[:, None] + np.arange(-2, 3)).ravel().tolist()) - done
    return gls.best_ratios(found)
