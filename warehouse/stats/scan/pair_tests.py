"""Tests the product of two SNPs given both main effects, in a mixed model whose variance ratio is known.

With H = γK + R and fixed effects X, P = H⁻¹ - H⁻¹X(X'H⁻¹X)⁻¹X'H⁻¹ is factored as T'T. After multiplying by T,
each test is an ordinary regression without an intercept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.linalg import triangular
from warehouse.stats.mixed import null_model
from warehouse.stats.mixed.null_model import Kinship
from warehouse.stats.population.kinship import centre

BATCH = 512  # pairs at a time, so that their products stay in the cache
NEGLIGIBLE = 1e-7  # share of a sum of squares under which a term adds nothing to the others


@dataclass(frozen=True)
class Model:
    root: Matrix  # T, lower triangular
    y: Matrix  # T y
    freedom: int  # accessions minus fixed effects
    ratio: float  # γ

    def whiten(self, x: Matrix) -> Matrix:
        return triangular.times_transposed(x, self.root)

    def as_type(self, dtype: Any) -> "Model":
        return Model(self.root.astype(dtype), self.y.astype(dtype), self.freedom, self.ratio)

    def whiten_centred(self, x: Matrix) -> Matrix:
        """Like `whiten`, with zeros for the rows that the fixed effects explain."""
        white = self.whiten(x)
        white[np.vecdot(white, white) <= self.negligible * np.vecdot(x, x)] = 0
        return white

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE / (1 + self.ratio) / 100


class Fits(NamedTuple):
    """Values are NaN where the product is collinear with the main effects and the fixed effects."""

    effect: Matrix
    information: Matrix  # the product's sum of squares after fitting the main effects
    share: Matrix  # its squared partial correlation with the trait
    residual: Matrix  # the residual sum of squares of the whole model


class Checks(NamedTuple):
    """-log10 p of each pair's product in three stricter tests; NaN where it cannot be tested in them."""

    adjusted: Floats  # given the strong loci and the dominance of both SNPs
    without_one: Floats  # the lowest value when any one accession is left out
    robust: Floats  # with a separate residual variance for each accession


def fit_null(kinship: Floats, y: Floats, fixed: Floats, variances: Floats) -> Model:
    """Estimate γ by REML. `variances` are relative residual variances; `fixed` is (effects, accessions)."""
    roots = variances**-0.5
    weighted = Kinship([kinship * roots * roots[:, None]], 1)
    null = null_model.by_eigenvectors(weighted, y[None] * roots, fixed * roots, np.float64)
    scales = np.sqrt(null.projection.weights[0])
    whitener = (null.rotate(np.diag(roots)) * scales).T
    basis = np.linalg.qr((null.fixed * scales).T)[0]
    whitener -= basis @ (basis.T @ whitener)
    root = np.flip(np.linalg.qr(whitener[:, ::-1], mode="r")).copy()
    return Model(root, root @ y, len(y) - len(fixed), float(null.ratios[0]))


def unit_rows(rows: Matrix, min_squares: Any = 0) -> Matrix:
    """Scale rows to length 1, or to 0 where their sum of squares is at most `min_squares`."""
    squares = np.vecdot(rows, rows)
    units: Matrix = rows / np.sqrt(np.where(squares > min_squares, squares, np.inf))[:, None]
    return units


def products_beside_main_effects(first: Matrix, second: Matrix) -> Matrix:
    """Return the residual of each pair's product from its two dosages. The dosages are overwritten."""
    centre(first)
    centre(second)
    product, first = first * second, unit_rows(first)
    second = unit_rows(second - np.vecdot(second, first)[:, None] * first, NEGLIGIBLE)
    for main in (first, second):
        product -= np.vecdot(product, main)[:, None] * main
    centre(product)
    return product


def fit_pairs(model: Model, x: Matrix, units: Matrix, first: Indices, second: Indices) -> Fits:
    """Test pairs of rows of the centred dosages `x`. `units` is `x` whitened and scaled to length 1."""
    sums = np.empty((6, len(first)), x.dtype)
    for start in range(0, len(first), BATCH):
        batch = slice(start, start + BATCH)
        product, a, b = x[first[batch]] * x[second[batch]], units[first[batch]], units[second[batch]]
        w = model.whiten(product)
        dots = [np.vecdot(*both) for both in ((product, product), (w, w), (w, a), (w, b), (a, b))]
        sums[:, batch] = *dots, w @ model.y
    raw, ww, wa, wb, ab, wy = sums
    along = units @ model.y
    ya, yb = along[first], along[second] - ab * along[first]
    wb, rest = wb - ab * wa, 1 - ab**2
    rest = np.where(rest > NEGLIGIBLE, rest, np.inf)
    information = ww - wa**2 - wb**2 / rest
    information[information <= np.maximum(NEGLIGIBLE * ww, model.negligible * raw)] = np.nan
    score, total = wy - wa * ya - wb * yb / rest, model.y @ model.y
    left = np.maximum(total - ya**2 - yb**2 / rest, NEGLIGIBLE * total)
    share = score**2 / information / left
    return Fits(score / information, information, share, left * (1 - share).clip(min=1e-12))


def neg_log10_p(share: Floats, freedom: Any) -> Floats:
    """Return -log10 p of the t-test of squared partial correlations. `freedom` is a number or an array."""
    share, freedom = np.broadcast_arrays(share.clip(max=1 - 1e-12), freedom)
    scores = np.full(len(share), np.nan)
    for df in np.unique(freedom[freedom > 0]).tolist():
        rows = freedom == df
        scores[rows] = p_values.student_neg_log10_p(np.sqrt(df * share[rows] / (1 - share[rows])), df)
    return scores


def share_at(p: float, freedom: int) -> float:
    """Return the squared partial correlation whose p-value is `p`."""
    from scipy.special import betainccinv

    return float(betainccinv(0.5, freedom / 2, min(p, 1)))


def single_scores(model: Model, white: Matrix) -> Floats:
    """Return -log10 p of each whitened SNP alone."""
    along = unit_rows(white) @ model.y
    return neg_log10_p(np.where(along == 0, np.nan, along**2) / (model.y @ model.y), model.freedom - 1)


def select_loci(model: Model, x: Floats, p: float, max_loci: int) -> tuple[list[int], Floats]:
    """Return the SNPs of forward selection at level `p`, and a whitened basis of them and their squares."""
    rest, y, chosen = unit_rows(model.whiten_centred(x)), model.y, list[int]()
    basis = np.empty((0, len(y)))
    while len(chosen) < max_loci:
        explained = np.square(unit_rows(rest, NEGLIGIBLE) @ y)
        limit = share_at(p, model.freedom - len(basis) - 1) * (y @ y)
        if explained.max() <= limit + NEGLIGIBLE * (model.y @ model.y):
            break
        chosen.append(best := int(explained.argmax()))
        for term in unit_rows(model.whiten_centred(np.array([x[best], x[best] ** 2]))):
            if (unit := unit_rows((term - basis @ term @ basis)[None], NEGLIGIBLE)).any():
                basis, y, rest = np.vstack([basis, unit]), y - unit @ y @ unit, rest - rest @ unit.T @ unit
    return chosen, basis


def check_pairs(model: Model, loci: Floats, x: Matrix, first: Indices, second: Indices) -> Checks:
    """Run the three stricter tests on each pair. `loci` is the basis that `select_loci` returns."""
    terms = [unit_rows(model.whiten_centred(term)) for term in (x, x**2)]
    back = triangular.times(terms[0], model.root)
    apart = [term - term @ loci.T @ loci for term in terms]
    diagonal, py = np.square(model.root).sum(axis=0), model.y @ model.root
    checks = np.empty((3, len(first)))
    for start in range(0, len(first), BATCH):
        batch = slice(start, start + BATCH)
        i, j = first[batch], second[batch]
        w = unit_rows(model.whiten(x[i] * x[j]))
        others = [term[rows] for term in apart for rows in (i, j)]
        y = model.y - loci @ model.y @ loci
        checks[0, batch] = _beside(others, w - w @ loci.T @ loci, y, model.freedom - len(loci))
        units = terms[0][i], terms[0][j]
        checks[1:, batch] = _by_accession(model, diagonal, py, w, units, (back[i], back[j]))
    return Checks(*checks)


def _beside(others: Sequence[Floats], w: Floats, y: Floats, freedom: int) -> Floats:
    """Test each row of `w`, with the same row of each of `others` as covariates."""
    basis: list[Matrix] = []
    for term in (*others, w):
        for unit in basis:
            term = term - np.vecdot(term, unit)[:, None] * unit
        basis.append(unit_rows(term, NEGLIGIBLE))
    explained, is_fitted = np.square([unit @ y for unit in basis]), np.any(basis, axis=2)
    share = explained[-1] / np.maximum(y @ y - explained[:-1].sum(axis=0), NEGLIGIBLE * (y @ y))
    return neg_log10_p(np.where(is_fitted[-1], share, np.nan), freedom - is_fitted.sum(axis=0))


def _by_accession(
    model: Model, diagonal: Floats, py: Floats, w: Matrix, units: Sequence[Matrix], back: Sequence[Matrix]
) -> Floats:
    """Return the leave-one-out and the robust tests of `Checks`. `back` is `units` times T.

    Leaving out an accession is equivalent to fitting an effect for that accession alone. The robust test
    estimates each accession's excess variance from its squared leave-one-out residual. Without kinship, this
    is the HC3 sandwich estimator.
    """
    a, b = units
    ab = np.vecdot(a, b)[:, None]
    length = np.sqrt(np.where(1 - ab**2 > NEGLIGIBLE, 1 - ab**2, np.inf))
    b, back_b = (b - ab * a) / length, (back[1] - ab * back[0]) / length
    w = w - np.vecdot(w, a)[:, None] * a - np.vecdot(w, b)[:, None] * b
    ya, yb = (a @ model.y)[:, None], (b @ model.y)[:, None]
    ee, ey = diagonal - back[0] ** 2 - back_b**2, py - ya * back[0] - yb * back_b
    ee[ee <= NEGLIGIBLE * diagonal.max()] = np.inf
    ew, ww = triangular.times(w, model.root), np.vecdot(w, w)[:, None]
    information = ww - ew**2 / ee
    information[information <= NEGLIGIBLE * ww] = np.nan
    wy, left = (w @ model.y)[:, None], model.y @ model.y - ya**2 - yb**2
    floor = NEGLIGIBLE * (model.y @ model.y)
    shares = (wy - ew * ey / ee) ** 2 / information / np.maximum(left - ey**2 / ee, floor)
    freedom = model.freedom - 3
    variance = np.maximum(left - wy**2 / ww, floor) / freedom
    precision = ee * information / ww
    excess = np.square((ey - ew * wy / ww) / precision) / variance - 1 / precision
    t2 = (wy**2 / variance)[:, 0] / (ww[:, 0] + np.vecdot(ew**2, excess).clip(min=0))
    return np.array([neg_log10_p(shares.min(axis=1), freedom - 1), neg_log10_p(t2 / (t2 + freedom), freedom)])
