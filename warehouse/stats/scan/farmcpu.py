"""FarmCPU (Liu et al. 2016): a regression scan whose covariates, the pseudo-QTNs, are its own best SNPs.

The bins shrink on a fixed schedule, as they do by default in PANICLE. A pseudo-QTN is dropped again if it
explains little given the others. Its p-value is that of the model with all pseudo-QTNs, and not the smallest
that it had in the tests of the other SNPs.

The search also admits SNPs by chance, and SNPs that stand for a family. These fit each other's noise, and so
become significant. The final model therefore keeps only the pseudo-QTNs that hold with kinship fitted. The
other SNPs are then left with the polygenic background, so their tests are divided by their inflation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warehouse.execution.resources import spare
from warehouse.genetics.arrays import Floats, Indices, Matrix
from warehouse.stats.general import p_values
from warehouse.stats.population.kinship import centre
from warehouse.stats.scan.association import scaled_residuals
from warehouse.stats.scan.conditional import TraitModel
from warehouse.stats.scan.scanner import Dosages, orthonormal, project_out
from warehouse.stats.scan.stepwise import conditional_limit

BIN_SIZES = (5e7, 5e6, 5e5)  # base pairs, in the second, third and later rounds
FIRST_LEVEL = 0.01  # family-wise; if no SNP passes it, the first scan is the result
ENTRY_P = 0.01
MAX_CORRELATION = 0.7  # between two pseudo-QTNs
MIN_SNPS_FOR_INFLATION = 100
NEGLIGIBLE = 1e-4  # share of a SNP's sum of squares that may be rounding error
BLOCK_CELLS, KEPT_CELLS = 2**21, 2**26  # calls beyond KEPT_CELLS are read again in each round


class Markers:
    """Centred dosages, times the square roots of any weights. A SNP without a position is a separate bin."""

    def __init__(
        self, dosages: Dosages, chromosomes: Indices, positions: Floats, n: int, weights: Floats | None = None
    ) -> None:
        self.dosages, self.n_snps = dosages, len(positions)
        self.roots = np.ones(n) if weights is None else np.sqrt(weights)
        rows = np.arange(self.n_snps)
        along = (chromosomes * 1e6 + positions // size for size in BIN_SIZES)
        self.bins = [np.where(np.isnan(bins), -1 - rows, bins) for bins in along]
        self._parts = np.array_split(rows, min(len(rows), 1 + len(rows) * n // BLOCK_CELLS))
        self._kept: list[Matrix] = []
        variances, squares, room = [], [], min(KEPT_CELLS, spare(0) / 16)  # a weighted run has two of these
        for index, part in enumerate(self._parts):
            x = self.read(part, np.float32)
            variances.append(np.square(x) @ (self.roots**-2 / n).astype(np.float32))
            squares.append(np.vecdot(x, x))
            if (index + 1) * BLOCK_CELLS <= room:
                self._kept.append(x)
        self.variances, self.squares = (np.concatenate(a, dtype=np.float64) for a in (variances, squares))

    def read(self, rows: Indices, dtype: type = np.float64) -> Matrix:
        if not len(rows):
            return np.empty((0, len(self.roots)))
        values = self.dosages(rows, dtype)[0]
        centre(values)
        values *= self.roots.astype(dtype)
        return values

    def blocks(self) -> Iterator[Matrix]:
        yield from self._kept
        yield from (self.read(part, np.float32) for part in self._parts[len(self._kept) :])


@dataclass(frozen=True)
class Fit:
    """Arrays over SNPs, NaN where a SNP is collinear with the covariates and pseudo-QTNs."""

    effect: Floats
    se: Floats
    neg_log10_p: Floats
    score: Floats  # the z-score that corresponds to each t
    qtns: Indices
    widening: Floats  # the factor in each standard error: √λ, or 1 for a pseudo-QTN

    @property
    def inflation(self) -> float:
        """λ of the SNPs that are not pseudo-QTNs, before genomic control. It is at least 1."""
        return float(self.widening.max()) ** 2


class Search(NamedTuple):
    qtns: Indices
    n_rounds: int
    converged: bool


class _Tests(NamedTuple):
    effect: Floats
    se: Floats
    freedom: int  # residual degrees of freedom of a SNP that is not a pseudo-QTN

    @property
    def strength(self) -> Floats:
        return np.nan_to_num(np.abs(self.effect / self.se))


def search(
    markers: Markers, y: Floats, covariates: Floats, max_rounds: int = 10, stay_p: float = 0.001
) -> Search:
    """Choose pseudo-QTNs in rounds. `covariates` is (covariates, accessions), without the intercept."""
    y, fixed, _ = _weighted_residuals(markers, y, covariates)
    models = [np.zeros(0, np.int64)]
    tests = _scan(markers, y, fixed, models[0])
    converged = bool(tests.strength.max() < _critical(FIRST_LEVEL / markers.n_snps, tests.freedom))
    while not converged:
        bins = markers.bins[min(len(models), len(BIN_SIZES)) - 1]
        qtns = _next_qtns(markers, y, fixed, models[-1], tests, bins, stay_p)
        # A repeated set of pseudo-QTNs means convergence or a cycle. Both end the search.
        converged = any(np.array_equal(qtns, earlier) for earlier in models)
        if converged or len(models) == max_rounds:
            break
        models.append(qtns)
        tests = _scan(markers, y, fixed, qtns)
    return Search(models[-1], len(models), converged)


def confirmed(qtns: Indices, model: Callable[[], TraitModel], n_snps: int) -> Indices:
    """Keep the pseudo-QTNs that are jointly significant in the mixed model, as strictly as leads."""
    if not len(qtns):
        return qtns
    whitened, limit = model().regression(qtns, tested=True), conditional_limit(0.05 / n_snps, inflation=1)
    x, y = whitened.x.astype(np.float64), whitened.y.astype(np.float64)
    return qtns[_significant(x, list(range(len(qtns))), y, whitened.freedom, limit)]


def final_scan(markers: Markers, y: Floats, covariates: Floats, qtns: Indices) -> Fit:
    """Test the pseudo-QTNs together, and each other SNP beside them with genomic control."""
    y, fixed, scale = _weighted_residuals(markers, y, covariates)
    tests = _scan(markers, y, fixed, qtns)
    widening = np.full(markers.n_snps, np.sqrt(_inflation(np.delete(tests.strength, qtns), tests.freedom)))
    widening[qtns] = 1
    se, freedom = tests.se * widening, tests.freedom
    t = tests.effect / se
    neg_log10_p = p_values.student_neg_log10_p(t, freedom)
    neg_log10_p[qtns] = p_values.student_neg_log10_p(t[qtns], freedom + 1)
    return Fit(tests.effect * scale, se * scale, neg_log10_p, p_values.score_of_t(t, freedom), qtns, widening)


def _inflation(strength: Floats, freedom: int) -> float:
    """Return the median t² over its expectation, and at least 1. An untested SNP has a strength of 0."""
    tested = strength[strength > 0]
    if len(tested) < MIN_SNPS_FOR_INFLATION:
        return 1.0
    return max(1.0, float(np.median(tested)) / _critical(0.5, freedom)) ** 2


def effects_beside(markers: Markers, y: Floats, covariates: Floats, fit: Fit) -> tuple[Floats, Floats]:
    """Return each SNP's effect on other values and its standard error, in the final model of `fit`."""
    y, fixed, scale = _weighted_residuals(markers, y, covariates)
    tests = _scan(markers, y, fixed, fit.qtns)
    return tests.effect * scale, tests.se * scale * fit.widening


def _weighted_residuals(markers: Markers, y: Floats, covariates: Floats) -> tuple[Floats, Floats, float]:
    """Return the scaled residuals, the orthonormal fixed effects, and the divisor of the residuals."""
    fixed = orthonormal(np.vstack([np.ones(len(y)), covariates]))
    (y,), scale = scaled_residuals(y[None], fixed, len(y) - len(fixed) - 1)
    fixed = np.linalg.qr((fixed * markers.roots).T)[0].T
    return project_out(y * markers.roots, fixed), fixed, scale.item()


def _critical(p: float, freedom: int) -> float:
    from scipy.special import stdtrit

    return float(-stdtrit(freedom, p / 2))


def _jointly(x: Floats, y: Floats, freedom: int) -> _Tests:
    """Regress y on all rows of x together. `freedom` is the degrees of freedom after the fixed effects."""
    inverse, freedom = np.linalg.inv(x @ x.T), freedom - len(x)
    effect = inverse @ (x @ y)
    residual = max(np.square(y - effect @ x).sum(), 1e-14 * len(y))
    return _Tests(effect, np.sqrt(inverse.diagonal() * residual / freedom), freedom)


def _scan(markers: Markers, y: Floats, fixed: Floats, qtns: Indices) -> _Tests:
    """Test each SNP with the covariates and pseudo-QTNs fitted."""
    qtn_terms = project_out(markers.read(qtns), fixed)
    basis = np.vstack([fixed, np.linalg.qr(qtn_terms.T)[0].T])
    rest, freedom = project_out(y, basis), len(y) - len(basis) - 1
    columns = np.vstack([basis, rest]).T.astype(np.float32)
    products = ((x @ columns).astype(np.float64) for x in markers.blocks())
    explained, xy = np.hstack([np.array([np.vecdot(p[:, :-1], p[:, :-1]), p[:, -1]]) for p in products])
    xx = markers.squares - explained
    xx[xx <= NEGLIGIBLE * markers.squares] = np.nan
    residual = np.maximum(rest @ rest - xy**2 / xx, 1e-14 * len(y))
    effect, se = xy / xx, np.sqrt(residual / freedom / xx)
    effect[qtns], se[qtns], _ = _jointly(qtn_terms, y, len(y) - len(fixed))
    return _Tests(effect, se, freedom)


def _next_qtns(
    markers: Markers, y: Floats, fixed: Floats, qtns: Indices, tests: _Tests, bins: Floats, stay_p: float
) -> Indices:
    """Add the best SNPs of the best bins, then keep those that are significant in the joint model."""
    strength, freedom = tests.strength, len(y) - len(fixed)
    ranked = np.flatnonzero(strength > _critical(ENTRY_P, tests.freedom))
    ranked = ranked[np.argsort(-strength[ranked].round(4), kind="stable")]  # of equal SNPs, the first
    max_new = round(np.sqrt(len(y) / np.log10(len(y))))
    qtns = np.union1d(qtns, ranked[np.sort(np.unique(bins[ranked], return_index=True)[1])[:max_new]])
    qtns = qtns[np.argsort(-strength[qtns], kind="stable")]
    dosages = markers.read(qtns)
    kept, x = _distinct(dosages, fixed)[: freedom // 2], project_out(dosages, fixed)
    return np.sort(qtns[_significant(x, kept, y, freedom, stay_p)])


def _significant(x: Floats, rows: list[int], y: Floats, freedom: int, stay_p: float) -> list[int]:
    """Drop the weakest of these rows of x, one by one, until all are significant in their joint model."""
    kept = list(rows)
    while kept:
        together = _jointly(x[kept], y, freedom)
        if together.strength.min() > _critical(stay_p, together.freedom):
            break
        del kept[together.strength.argmin()]
    return kept


def _distinct(x: Matrix, fixed: Floats) -> list[int]:
    """Return the indices of the rows that are neither in strong LD nor collinear with earlier rows."""
    x = x / np.linalg.norm(x, axis=1, keepdims=True)
    kept: list[int] = []
    for index, row in enumerate(x):
        rest = project_out(row, fixed)
        if rest @ rest > NEGLIGIBLE and not (np.abs(x[kept] @ row) > MAX_CORRELATION).any():
            kept.append(index)
            fixed = np.vstack([fixed, rest / np.linalg.norm(rest)])
    return kept
