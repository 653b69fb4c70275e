"""Fits y = Xb + Z₁u₁ + … + e, with independent random effects, by average-information REML.

The method is that of Gilmour, Thompson and Cullis (1995), on the sparse mixed-model equations. The size
limits are `design.MAX_FIXED_COLUMNS` and the `MAX_` constants of `sparse_order`.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.design import AbsorbedDesign, Columns, Fixed, FixedDesign
from warehouse.stats.mixed.sparse_equations import Derivatives, Equations, Solution

__all__ = [
    "ExactFitError",
    "Fixed",
    "NotIdentifiableError",
    "Optimum",
    "RemlFit",
    "checked",
    "find_optimum",
    "fit_reml",
]

MAX_ITERATIONS = 200
START = 0.5  # the ratio of each variance to the residual one at which a search begins

# The search ends when the next step would move no variance by more than this share of itself.
_TOLERANCE = 1e-5
# A variance under this many standard errors is zero.
_NEGLIGIBLE = 1e-7
# The equations lose about as many digits as a variance ratio times the rows of its largest level has.
_MAX_CONDITION = 1e11
_SINGULAR = 1e-11
_FEW_DEGREES_OF_FREEDOM = 100


class NotIdentifiableError(DataError):
    """The data cannot separate the variances in `terms`.

    `terms` indexes the random terms, and `len(random)` stands for the residual. A lone index is a term
    that the fixed effects absorb; in a longer tuple, the last is a combination of the others.
    """

    def __init__(self, terms: Iterable[int], residual: int) -> None:
        self.terms = tuple(int(term) for term in terms)
        names = ["the residual" if term == residual else f"random term {term + 1}" for term in self.terms]
        others = " and ".join(names[:-1]) or "the fixed effects"
        super().__init__(
            f"The variance of {names[-1]} cannot be told apart from {others}.",
            fix="Leave one of these terms out of the model.",
        )


class ExactFitError(DataError):
    """The model leaves no residual variation."""


@dataclass(frozen=True)
class RemlFit:
    """A converged fit. Lists have one item per random term, except `dropped`."""

    variances: Floats  # per random term, then the residual; exactly 0.0 on the boundary
    variance_se: Floats  # from the inverse average information; NaN for a variance at zero
    criterion: float  # lme4's REML criterion, −2 log restricted likelihood
    iterations: int
    dropped: list[NDArray[np.bool_]]  # per fixed term and column: collinear with earlier columns
    effects: list[Floats]  # BLUPs
    pev: list[Floats]  # prediction error variances, which include the uncertainty of the fixed effects
    mean_difference_pev: list[float]  # mean variance of a difference of two BLUPs; NaN for one level
    residuals: Floats
    design: FixedDesign
    least_squares: Floats  # of y on the design's basis; the optimum's unknowns are what to add to these
    optimum: "Optimum"


@dataclass(frozen=True)
class Optimum:
    """The equations at the REML estimates. They hold y's least-squares residuals, divided by `scale`."""

    equations: Equations
    solution: Solution
    derivatives: Derivatives
    iterations: int
    scale: float
    roots: Floats | float  # each row of the equations is multiplied by this

    @property
    def variances(self) -> Floats:
        return self.solution.variances * self.scale**2

    @property
    def variance_se(self) -> Floats:
        return _standard_errors(self.solution, self.derivatives, self.equations.is_known) * self.scale**2


def find_optimum(
    y: Floats,
    design: FixedDesign | AbsorbedDesign,
    terms: list[Columns],
    errors: Floats | None,
    start: Floats | None = None,
) -> Optimum:
    """Estimate the variances, from inputs that `checked` has passed."""
    # REML sees y only through its least-squares residuals, which are free of a large mean.
    y = design.unexplained(y)
    roots: Floats | float = 1.0
    if errors is None:
        scale = _residual_scale(y, design.rank)
        _check_identifiable(design, terms, len(y), is_known=False)
        equations = Equations(y / scale, design.terms, terms)
    else:
        if errors.shape != y.shape or not ((errors > 0) & np.isfinite(errors)).all():
            raise ValueError("Error variances must be positive, one per row.")
        _check_identifiable(design, terms, len(y), is_known=True)
        scale = float(np.sqrt(errors.mean()))
        roots = by_row = scale / np.sqrt(errors)
        fixed, random = ([term.times(by_row) for term in part] for part in (design.terms, terms))
        equations = Equations(y * by_row / scale, fixed, random, is_known=True)
    return Optimum(
        equations, *_maximise(equations, np.full(len(terms), START) if start is None else start), scale, roots
    )


def _residual_scale(unexplained: Floats, rank: int) -> float:
    if len(unexplained) <= rank:
        raise DataError(
            f"{len(unexplained):,} observations leave no degrees of freedom after {rank:,} fixed effects.",
            fix="Add observations, or leave out a fixed term.",
        )
    scale = float(np.sqrt(np.square(unexplained).mean()))
    if scale == 0:
        raise ExactFitError(
            "The values do not vary once the fixed effects are removed.",
            fix="Check that the trait was measured on each plot, or leave out a fixed term.",
        )
    return scale


def fit_reml(
    y: Floats,
    fixed: Sequence[Fixed],
    random: Sequence[NDArray[np.int64]],
    errors: Floats | None = None,
    start: Floats | None = None,
) -> RemlFit:
    """Estimate the variances, BLUPs and PEVs of a mixed model.

    A random term gives each row's level, from 0, or −1 for a row that has none. `errors` are the rows'
    residual variances, if they are known; the fit's residual variance is then their mean. `start` has the
    ratios of the variances to the residual one at which the search begins. A model that cannot be fitted
    raises `DataError` or one of its two subclasses here; an unconverged fit is never returned.
    """
    y, fixed, terms = checked(y, fixed, random)
    design = FixedDesign(fixed)
    best = find_optimum(y, design, terms, errors, start)
    equations, solution, derivatives, scale = best.equations, best.solution, best.derivatives, best.scale

    variances = best.variances
    weights = np.where(solution.ratios > 0, variances[-1], 0.0)
    pev = [weight * diagonal for weight, diagonal in zip(weights, derivatives.inverse_diagonals, strict=True)]
    totals = weights * equations.inverse_totals(solution)
    rescaling = 2 * equations.degrees_of_freedom * float(np.log(scale)) - 2 * float(np.log(best.roots).sum())
    return RemlFit(
        variances=variances,
        variance_se=best.variance_se,
        criterion=solution.criterion + rescaling + design.log_det_in_r - design.log_det,
        iterations=best.iterations,
        dropped=design.dropped,
        effects=[
            effect * scale if ratio else np.zeros_like(effect)
            for effect, ratio in zip(solution.effects, solution.ratios, strict=True)
        ],
        pev=pev,
        mean_difference_pev=[
            float(2 * (own.sum() - total / len(own)) / (len(own) - 1)) if len(own) > 1 else np.nan
            for own, total in zip(pev, totals, strict=True)
        ],
        residuals=solution.residuals * scale / best.roots,
        design=design,
        least_squares=design.coefficients(y),
        optimum=best,
    )


def checked(
    y: Floats, fixed: Sequence[Fixed], random: Sequence[NDArray[np.int64]]
) -> tuple[Floats, list[Fixed], list[Columns]]:
    if not len(y):
        raise DataError("There are no observations to fit.", fix="Load some, or relax the filters.")

    def numbers(values: Floats) -> Floats:
        values = np.ascontiguousarray(values, dtype=np.float64)
        if values.shape != (len(y),):
            raise ValueError("Values must be one per row.")
        if not (np.abs(values) < 1e100).all():
            raise DataError(
                "A trait or covariate has a value that is missing, infinite or beyond 1e100.",
                fix="Correct those rows or leave them out.",
            )
        return values

    def levels(codes: NDArray[np.int64], lowest: int) -> NDArray[np.int64]:
        codes = np.asarray(codes)
        if codes.shape != (len(y),) or codes.dtype.kind not in "iu" or codes.min() < lowest:
            raise ValueError(f"Codes must be integers from {lowest}, one per row.")
        return codes.astype(np.int64)

    terms = []
    for given in random:
        codes = levels(given, -1)
        count = int(codes.max()) + 1
        terms.append(Columns(np.where(codes < 0, count, codes), count))
    fixed = [Fixed(levels(t.codes, 0), None if t.values is None else numbers(t.values)) for t in fixed]
    return numbers(y), list(fixed), terms


def _check_identifiable(
    design: FixedDesign | AbsorbedDesign, terms: list[Columns], rows: int, is_known: bool
) -> None:
    """Refuse unless the matrices MZᵢZᵢ'M and M, with M projecting out X, are linearly independent.

    They are compared through their products with random vectors. Independent products prove that the
    matrices are independent, so one vector usually settles it. Known residual variances leave out M.
    """
    generator = np.random.default_rng(0)
    gram = np.zeros((len(terms) + (not is_known),) * 2)
    for _ in range(len(terms) + 3):
        probe = design.project_out(generator.standard_normal(rows))
        images = np.array([*(design.project_out(t.spread(t.sums(probe))) for t in terms), probe])[: len(gram)]
        gram += images @ images.T
        absorbed = np.flatnonzero(gram.diagonal() < 1e-14 * rows)
        tangled = absorbed[:1] if len(absorbed) else _first_dependency(gram)
        if not len(tangled):
            return
    raise NotIdentifiableError(tangled, len(terms))


def _first_dependency(gram: Floats) -> NDArray[np.int64]:
    """Return the first column that depends on earlier ones, after those; or nothing if none does."""
    lengths = np.sqrt(gram.diagonal().clip(min=1e-300))
    cosines = gram / lengths / lengths[:, np.newaxis]
    for size in range(1, len(gram) + 1):
        values, vectors = np.linalg.eigh(cosines[:size, :size])
        if values[0] < _SINGULAR:
            return np.flatnonzero(np.abs(vectors[:, 0]) > 1e-4)
    return np.arange(0)


def _standard_errors(solution: Solution, derivatives: Derivatives, is_known: bool) -> Floats:
    free = np.flatnonzero((solution.ratios if is_known else solution.variances) > 0)
    information = derivatives.curvature[np.ix_(free, free)] / 2
    if len(tangled := _first_dependency(information)):
        raise NotIdentifiableError(free[tangled], len(solution.ratios))
    lengths = np.sqrt(information.diagonal())
    errors = np.full(len(solution.variances), np.nan)
    errors[free] = np.sqrt(np.linalg.inv(information / np.outer(lengths, lengths)).diagonal()) / lengths
    return errors


@dataclass(frozen=True)
class _Quadratic:
    """The local shape of the criterion, in the variances."""

    variances: Floats
    gradient: Floats
    expected: Floats  # stands in for the expected Hessian, tr(PVᵢPVⱼ)
    observed: Floats  # the Hessian, if `expected` were exact
    reach: Floats  # the change in each variance over which the shape changes


def _quadratic(solution: Solution, derivatives: Derivatives, degrees_of_freedom: int) -> _Quadratic:
    """Rescale the average information by each term's expected over observed sum of squares.

    Far from the optimum the plain matrix overshoots or crawls. The rescaled one is close to Fisher's,
    which solves a balanced design in one step, and the two agree at the optimum.
    """
    traces, squares = np.abs(derivatives.traces), derivatives.squares
    stretch = np.sqrt(traces / np.maximum(squares, 1e-8 * traces))
    expected = derivatives.curvature * np.outer(stretch, stretch)
    # Fisher's diagonal is at least tr(PVᵢ)² / (n − p); the average one vanishes with a term's BLUPs.
    diagonal = np.maximum(expected.diagonal() * (1 + 1e-10), traces**2 / degrees_of_freedom)
    np.fill_diagonal(expected, diagonal)
    observed = 2 * derivatives.curvature - expected
    return _Quadratic(solution.variances, derivatives.traces - squares, expected, observed, traces / diagonal)


def _hessian(path: list[_Quadratic]) -> Floats:
    """Correct the latest information matrix by BFGS, with what the last short steps showed it to miss."""
    expected = hessian = path[-1].expected
    recent = path[-len(expected) - 1 :]
    for before, after in pairwise(recent):
        step = after.variances - before.variances
        if (np.abs(path[-1].variances - before.variances) > 0.1 * path[-1].reach).any():
            continue
        missed = after.gradient - before.gradient - (before.observed + after.observed) @ step / 2
        actual, predicted = expected @ step + missed, hessian @ step
        bend, predicted_bend = actual @ step, predicted @ step
        if predicted_bend <= 0:
            continue
        if bend < 0.2 * predicted_bend:  # Powell's damping keeps the matrix definite
            actual = predicted + (actual - predicted) * 0.8 * predicted_bend / (predicted_bend - bend)
            bend = 0.2 * predicted_bend
        hessian = hessian + np.outer(actual, actual) / bend - np.outer(predicted, predicted) / predicted_bend
    return hessian


def _bounded_step(hessian: Floats, gradient: Floats, lowest: Floats) -> Floats:
    """Minimise g's + s'Hs/2 over s ≥ lowest, where lowest ≤ 0, by the active-set method."""
    lengths = np.sqrt(hessian.diagonal())
    hessian, gradient, floor = hessian / np.outer(lengths, lengths), gradient / lengths, lowest * lengths
    step = np.zeros(len(gradient))
    held = floor == 0
    for _ in range(20 * len(step)):
        free = ~held
        move = np.zeros_like(step)
        move[free] = -np.linalg.solve(hessian[free][:, free], (gradient + hessian @ step)[free])
        crossing = np.flatnonzero(step + move < floor)
        if len(crossing):
            shares = (floor - step)[crossing] / move[crossing]
            step = np.maximum(step + shares.min() * move, floor)
            held[crossing[shares.argmin()]] = True
            continue
        step += move
        pull = np.where(held, gradient + hessian @ step, 0.0)
        if pull.min() > -1e-10:
            return np.where(held, lowest, step / lengths)
        held[pull.argmin()] = False
    raise _not_converged()


def _maximise(equations: Equations, first_start: Floats) -> tuple[Solution, Derivatives, int]:
    """Search once or, where few degrees of freedom allow several optima, keep the best of three starts."""
    best = _search(equations, first_start)
    if len(first_start) and equations.degrees_of_freedom <= _FEW_DEGREES_OF_FREEDOM:
        ratios = best[0].ratios
        for start in 30 * ratios.clip(min=1), np.where(ratios > 0, 0.0, max(1.0, ratios.max())):
            with suppress(DataError):
                other = _search(equations, start)
                if other[0].criterion < best[0].criterion - 1e-4:
                    best = other
    return best


def _search(equations: Equations, start: Floats) -> tuple[Solution, Derivatives, int]:
    """Take Newton steps from the ratios `start`, bounded at zero, until none would move a variance."""
    terms = len(start)
    free = slice(terms if equations.is_known else None)
    path: list[_Quadratic] = []
    try:
        solution = equations.solve(start)
        for iteration in range(1, MAX_ITERATIONS + 1):
            derivatives = equations.differentiate(solution)
            if not terms:
                return solution, derivatives, iteration
            path.append(here := _quadratic(solution, derivatives, equations.degrees_of_freedom))
            variances = solution.variances
            lowest = -variances * np.append(np.ones(terms), 0.9)
            target = variances.copy()
            target[free] += _bounded_step(_hessian(path)[free, free], here.gradient[free], lowest[free])
            negligible = np.append(_NEGLIGIBLE / np.sqrt(here.expected.diagonal()[:-1]), 0.0)
            target[target < negligible] = 0.0
            change = np.abs(target - variances)
            settled = change <= np.maximum(_TOLERANCE * variances, negligible / 10)
            if settled.all() and ((target > 0) == (variances > 0)).all():
                return solution, derivatives, iteration
            # tr(P) times the residual variance is the residual's share of the degrees of freedom.
            spent = derivatives.traces[-1] * variances[-1] < 1e-4 and target[-1] < variances[-1] / 2
            if spent or _condition(equations, solution.ratios) > _MAX_CONDITION:
                raise ExactFitError(
                    "The model fits the values exactly: the residual variance goes to zero.",
                    fix="Leave out a random term with nearly as many levels as there are plots, "
                    "and check that values were not copied between plots.",
                )
            solution = _descend(equations, here, solution.criterion, target)
    except np.linalg.LinAlgError as error:
        raise _not_converged() from error
    raise _not_converged()


def _descend(equations: Equations, here: _Quadratic, criterion: float, target: Floats) -> Solution:
    """Go to `target`, or as far towards it as lowers the criterion, allowing for rounding."""
    condition = _condition(equations, here.variances[:-1] / here.variances[-1])
    rounding = 1e-10 * equations.degrees_of_freedom + 1e-14 * condition
    slope = here.gradient @ (target - here.variances)
    share = 1.0
    for _ in range(20):
        variances = (1 - share) * here.variances + share * target
        solution = equations.solve(variances[:-1] / variances[-1])
        rise = solution.criterion - criterion
        if rise <= 1e-2 * share * slope + rounding:
            return solution
        share *= float(np.clip(-share * slope / (2 * (rise - share * slope)), 0.1, 0.6))
    raise _not_converged()


def _condition(equations: Equations, ratios: Floats) -> float:
    return float((ratios * equations.largest_levels).max(initial=0))


def _not_converged() -> DataError:
    return DataError(
        "The estimates of the variances did not converge.",
        fix="Leave out random terms that the data say little about, and check the trait for extreme values.",
    )
