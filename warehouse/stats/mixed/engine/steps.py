"""The quadratic model of the criterion around a point, and the bounded step to its minimum."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from warehouse.genetics.arrays import Flags, Floats
from warehouse.stats.mixed.engine.covariances.matrices import FullMatrix
from warehouse.stats.mixed.engine.likelihood import Derivatives
from warehouse.stats.mixed.engine.parameters import Parameters

_MAX_SECANTS = 12
_SIMILAR = 0.25  # a secant counts while the logs of nearly all the information's diagonal have changed less
_MIN_EIGENVALUE = 1e-9


@dataclass(frozen=True)
class Quadratic:
    """The local shape of the criterion, in the values of the parameters."""

    values: Floats
    gradient: Floats
    information: Floats  # stands in for the expected Hessian, tr(P dVᵢ P dVⱼ)
    bending: Floats  # what the Hessian gains because Σ is quadratic in its loadings
    observed: Floats  # the Hessian, if `information` were exact


def local_quadratic(parameters: Parameters, derivatives: Derivatives, degrees_of_freedom: int) -> Quadratic:
    """Rescale the average information by each variance's expected over observed sum of squares.

    Far from the optimum the plain matrix overshoots or crawls. The rescaled one is close to Fisher's, which
    solves a balanced design in one step, and the two agree at the optimum.
    """
    traces, squares, is_variance = np.abs(derivatives.traces), derivatives.squares, parameters.is_variance
    stretch = np.ones(len(traces))
    np.divide(traces, np.maximum(squares, 1e-8 * traces), out=stretch, where=is_variance & (traces > 0))
    bending = np.zeros_like(derivatives.information)
    for index, (structure, span) in enumerate(zip(parameters.structures, parameters.spans, strict=False)):
        if isinstance(structure.matrix, FullMatrix):
            expected, found = (part[span] @ parameters.values[span] for part in (derivatives.traces, squares))
            stretch[span] = expected / max(found, 1e-8 * expected) if expected > 0 else 1
        elif index in derivatives.gradient_matrices:
            loadings = slice(span.start + structure.size, span.stop)
            factors = np.eye(structure.matrix.loadings.shape[1])
            bending[loadings, loadings] = 2 * np.kron(factors, derivatives.gradient_matrices[index])
    information = derivatives.information * np.sqrt(np.outer(stretch, stretch))
    # Fisher's diagonal is at least tr(P dV)² / (n − p); the average one vanishes with a term's BLUPs.
    lowest = traces**2 / max(degrees_of_freedom, 1) * (parameters.powers == 1)
    np.fill_diagonal(information, np.maximum(information.diagonal() * (1 + 1e-10), lowest))
    observed = 2 * derivatives.information - information + bending
    return Quadratic(parameters.values, derivatives.gradient, information, bending, observed)


def corrected_hessian(path: list[Quadratic]) -> Floats:
    """Correct the latest Hessian by BFGS, with what the last short steps showed it to miss."""
    last = path[-1]
    base = hessian = last.information + last.bending
    diagonal = last.information.diagonal()
    is_live = diagonal > 1e-8 * np.sort(diagonal)[len(diagonal) // 2]
    for before, after in pairwise(path[-min(len(base), _MAX_SECANTS) - 1 :]):
        changes = before.information.diagonal()[is_live] / diagonal[is_live]
        if np.count_nonzero(np.abs(np.log(changes.clip(min=1e-9))) > _SIMILAR) > len(changes) // 20:
            continue
        step = after.values - before.values
        missed = after.gradient - before.gradient - (before.observed + after.observed) @ step / 2
        actual, predicted = base @ step + missed, hessian @ step
        bend, predicted_bend = actual @ step, predicted @ step
        if predicted_bend <= 1e-2 * (step @ last.information @ step) or predicted_bend <= 0:
            continue
        if bend < 0.2 * predicted_bend:  # Powell's damping keeps the matrix definite
            actual = predicted + (actual - predicted) * 0.8 * predicted_bend / (predicted_bend - bend)
            bend = 0.2 * predicted_bend
        hessian = hessian + np.outer(actual, actual) / bend - np.outer(predicted, predicted) / predicted_bend
    return hessian


def bounded_step(
    hessian: Floats, gradient: Floats, lowest: Floats, highest: Floats, damping: float
) -> Floats:
    """Minimise g's + s'Hs/2 over lowest ≤ s ≤ highest, where H has a diagonal near 1 and the box holds 0.

    If H is not definite, coordinates that press on their bounds are held, and negative curvature is reversed.
    """
    try:
        np.linalg.cholesky(hessian - _MIN_EIGENVALUE / 100 * np.eye(len(hessian)))
        return _active_set(hessian + damping * np.eye(len(hessian)), gradient, lowest, highest)
    except np.linalg.LinAlgError:
        is_free = np.where(gradient > 0, lowest < 0, highest > 0)
        values, vectors = np.linalg.eigh(hessian[is_free][:, is_free])
        hessian = vectors * np.abs(values).clip(min=_MIN_EIGENVALUE) @ vectors.T
    step = np.zeros(len(gradient))
    damped = hessian + damping * np.eye(len(hessian))
    step[is_free] = _active_set(damped, gradient[is_free], lowest[is_free], highest[is_free])
    return step


def _active_set(hessian: Floats, gradient: Floats, lowest: Floats, highest: Floats) -> Floats:
    step: Floats = np.asarray(-np.linalg.solve(hessian, gradient), np.float64)
    if ((step >= lowest) & (step <= highest)).all():
        return step
    step = np.zeros(len(gradient))
    is_held: Flags = ((lowest == 0) & (gradient >= 0)) | ((highest == 0) & (gradient <= 0))
    for _ in range(20 * len(step)):
        is_free = ~is_held
        move = np.zeros_like(step)
        move[is_free] = -np.linalg.solve(hessian[is_free][:, is_free], (gradient + hessian @ step)[is_free])
        limits = np.where(move < 0, lowest, highest)
        crossing = np.flatnonzero(np.abs(move) > np.abs(limits - step))
        if len(crossing):
            shares = (limits - step)[crossing] / move[crossing]
            first = crossing[shares.argmin()]
            step = np.clip(step + shares.min() * move, lowest, highest)
            step[first], is_held[first] = limits[first], True
            continue
        step += move
        pull = np.where(is_held, (gradient + hessian @ step) * np.where(step <= lowest, 1, -1), 0.0)
        if pull.min() > -1e-10:
            break
        is_held[pull.argmin()] = False
    return step
