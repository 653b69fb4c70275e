"""A smooth trend over a field, as the random terms of a mixed model.

The surface is the P-spline ANOVA of SpATS (Rodríguez-Álvarez et al. 2018): cubic B-splines with a penalty
on second differences, split into five parts that each have a variance. Unlike in SpATS, the bilinear part is
random too. So a flat field is a special case, and a slope that a few checks barely show is shrunk.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import block_diag

from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed import dense_reml
from warehouse.stats.mixed.dense_reml import Model, Prediction, Variances

MAX_SEGMENTS = 20
MIN_SPLINE_POSITIONS = 4  # rows or columns
MAX_GAP = 5  # times the usual step between rows or columns


@dataclass(frozen=True)
class SpatialFit:
    model: Model  # the given terms, then the surface's
    variances: Variances
    prediction: Prediction
    flat: Variances  # of the model as it was given
    trend: Floats  # the surface at each plot
    dimension: float  # its effective degrees of freedom


class _Axis(NamedTuple):
    line: Floats
    spline: Floats
    coarse: Floats  # on half as many segments, for the interaction
    coarse_penalty: Floats


@dense_reml.one_thread()
def fit_spatial(model: Model, row: Floats, col: Floats, part: Codes) -> SpatialFit:
    """Add a surface to a model. Each part of the field has its own; a plot of part −1 has no position."""
    flat = dense_reml.estimate(model)
    whole = replace(model, terms=[*model.terms, *surface(row, col, part).values()])
    variances = dense_reml.estimate(whole, flat)
    prediction = dense_reml.predict(whole, variances)
    given = len(model.terms)
    trend = sum(prediction.parts[given:], np.zeros(len(row)))
    return SpatialFit(whole, variances, prediction, flat, trend, sum(prediction.dimensions[given:]))


def surface(row: Floats, col: Floats, part: Codes) -> dict[str, Floats]:
    """Return the terms by name. The parts share each term's variance, and nothing else."""
    members = [np.flatnonzero(part == number) for number in np.unique(part[part >= 0])]
    max_segments = max(4, int(MAX_SEGMENTS / np.sqrt(len(members))))
    pieces = [_terms(_axis(row[plots], max_segments), _axis(col[plots], max_segments)) for plots in members]
    dense_reml.check_width(sum(term.shape[1] for piece in pieces for term in piece.values()))
    blocks = defaultdict(list)
    for piece in pieces:
        for name, term in piece.items():
            blocks[name].append(term - term.mean(axis=0))
    terms = {}
    for name, matrices in blocks.items():
        stacked = block_diag(*matrices)
        if stacked.size and np.abs(stacked).max() > 1e-9:
            terms[name] = np.zeros((len(part), stacked.shape[1]))
            terms[name][np.concatenate(members)] = stacked
    return terms


def _terms(row: _Axis, col: _Axis) -> dict[str, Floats]:
    penalty = np.add.outer(row.coarse_penalty, col.coarse_penalty).ravel()
    return {
        "plane": np.hstack([row.line, col.line, _product(row.line, col.line)]),
        "f(row)": row.spline,
        "f(col)": col.spline,
        "f(row):col": _product(row.spline, col.line),
        "row:f(col)": _product(row.line, col.spline),
        "f(row):f(col)": _product(row.coarse, col.coarse) / np.sqrt(penalty),
    }


def _product(first: Floats, second: Floats) -> Floats:
    return (first[:, :, np.newaxis] * second[:, np.newaxis, :]).reshape(len(first), -1)


def _axis(positions: Floats, max_segments: int) -> _Axis:
    distinct, index = np.unique(positions, return_inverse=True)
    empty = np.zeros((len(positions), 0))
    if len(distinct) == 1:
        return _Axis(empty, empty, empty, np.zeros(0))
    # Across a wide gap, such as to a mistyped row, all the knots would fall where no plot is.
    steps = np.diff(distinct)
    x = np.append(0, np.cumsum(np.minimum(steps, MAX_GAP * np.median(steps))))[index]
    x /= x.max()
    line = (x - x.mean())[:, np.newaxis]
    if len(distinct) < MIN_SPLINE_POSITIONS:
        return _Axis(line, empty, empty, np.zeros(0))
    segments = min((len(distinct) + 1) // 2, max_segments)
    fine, penalty = _spline_basis(x, segments)
    return _Axis(line, fine / np.sqrt(penalty), *_spline_basis(x, (segments + 1) // 2))


def _spline_basis(x: Floats, segments: int) -> tuple[Floats, Floats]:
    """Return the penalised part of a spline basis on [0, 1], rotated so that its penalty is diagonal."""
    basis = BSpline.design_matrix(x, np.arange(-3, segments + 4) / segments, 3).toarray()
    differences = np.diff(np.eye(segments + 3), 2, axis=0)
    penalty, vectors = np.linalg.eigh(differences.T @ differences)
    return basis @ vectors[:, 2:], penalty[2:]
