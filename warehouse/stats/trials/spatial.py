"""A smooth trend over a field, as the random terms of a mixed model.

The surface is the P-spline ANOVA of SpATS (Rodríguez-Álvarez et al. 2018): cubic B-splines with a penalty
on second differences, split into five parts that each have a variance. Unlike there, the bilinear part is
random too. So a flat field is a special case, and a slope that a few checks barely show is shrunk.
"""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import block_diag

from warehouse.genetics.arrays import Codes, Floats
from warehouse.stats.mixed import dense_reml
from warehouse.stats.mixed.dense_reml import Model, Prediction, Variances

MOST_SEGMENTS = 20
FEWEST_TO_BEND = 4  # rows or columns
WIDEST_GAP = 5  # times the usual step between rows or columns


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
    bends: Floats
    coarse: Floats  # on half as many segments, for the interaction
    coarse_penalty: Floats


@dense_reml.one_thread()
def fit_spatial(model: Model, row: Floats, col: Floats, part: Codes) -> SpatialFit:
    """Add a surface to a model. Each part of the field has its own; a plot of part −1 has no position."""
    flat = dense_reml.estimate(model)
    whole = dataclasses.replace(model, terms=[*model.terms, *surface(row, col, part).values()])
    variances = dense_reml.estimate(whole, flat)
    prediction = dense_reml.predict(whole, variances)
    given = len(model.terms)
    trend = sum(prediction.parts[given:], np.zeros(len(row)))
    return SpatialFit(whole, variances, prediction, flat, trend, sum(prediction.dimensions[given:]))


def surface(row: Floats, col: Floats, part: Codes) -> dict[str, Floats]:
    """Return the terms by name. The parts share each term's variance, and nothing else."""
    members = [np.flatnonzero(part == own) for own in np.unique(part[part >= 0])]
    most = max(4, int(MOST_SEGMENTS / np.sqrt(len(members))))
    pieces = [_terms(_axis(row[own], most), _axis(col[own], most)) for own in members]
    dense_reml.check_width(sum(term.shape[1] for piece in pieces for term in piece.values()))
    blocks = defaultdict(list)
    for piece in pieces:
        for name, term in piece.items():
            blocks[name].append(term - term.mean(axis=0))
    terms = {}
    for name, own in blocks.items():
        stacked = block_diag(*own)
        if stacked.size and np.abs(stacked).max() > 1e-9:
            terms[name] = np.zeros((len(part), stacked.shape[1]))
            terms[name][np.concatenate(members)] = stacked
    return terms


def _terms(row: _Axis, col: _Axis) -> dict[str, Floats]:
    penalty = np.add.outer(row.coarse_penalty, col.coarse_penalty).ravel()
    return {
        "plane": np.hstack([row.line, col.line, _product(row.line, col.line)]),
        "f(row)": row.bends,
        "f(col)": col.bends,
        "f(row):col": _product(row.bends, col.line),
        "row:f(col)": _product(row.line, col.bends),
        "f(row):f(col)": _product(row.coarse, col.coarse) / np.sqrt(penalty),
    }


def _product(first: Floats, second: Floats) -> Floats:
    return (first[:, :, np.newaxis] * second[:, np.newaxis, :]).reshape(len(first), -1)


def _axis(positions: Floats, most_segments: int) -> _Axis:
    distinct, index = np.unique(positions, return_inverse=True)
    nothing = np.zeros((len(positions), 0))
    if len(distinct) == 1:
        return _Axis(nothing, nothing, nothing, np.zeros(0))
    # Across a wide gap, such as to a mistyped row, all the knots would fall where no plot is.
    steps = np.diff(distinct)
    x = np.append(0, np.cumsum(np.minimum(steps, WIDEST_GAP * np.median(steps))))[index]
    x /= x.max()
    line = (x - x.mean())[:, np.newaxis]
    if len(distinct) < FEWEST_TO_BEND:
        return _Axis(line, nothing, nothing, np.zeros(0))
    segments = min((len(distinct) + 1) // 2, most_segments)
    fine, penalty = _bends(x, segments)
    return _Axis(line, fine / np.sqrt(penalty), *_bends(x, (segments + 1) // 2))


def _bends(x: Floats, segments: int) -> tuple[Floats, Floats]:
    """Return the penalised part of a spline basis on [0, 1], rotated so that its penalty is diagonal."""
    basis = BSpline.design_matrix(x, np.arange(-3, segments + 4) / segments, 3).toarray()
    differences = np.diff(np.eye(segments + 3), 2, axis=0)
    penalty, vectors = np.linalg.eigh(differences.T @ differences)
    return basis @ vectors[:, 2:], penalty[2:]
