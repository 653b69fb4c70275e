"""Refuses a model whose variance parameters the design cannot separate, whatever the values of y."""

import numpy as np

from warehouse.errors import listing
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.mixed.engine.covariances.matrices import FullMatrix
from warehouse.stats.mixed.engine.errors import NotIdentifiableError
from warehouse.stats.mixed.engine.likelihood import Derivatives, Likelihood
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters, starting_point
from warehouse.stats.mixed.engine.variates import stacked, working_variates

_SINGULAR = 1e-11
_SUSPICIOUS = 1e-7
_MAX_PROBES = 8


def check_sizes(model: Model) -> None:
    for index, term in enumerate(model.random):
        size = term.structure.size
        if term.structure.n_parameters > size * (size + 1) // 2:
            raise NotIdentifiableError(
                f"{model.term_name(index)} has {term.structure.n_parameters} parameters, but a covariance "
                f"matrix of size {size} has only {size * (size + 1) // 2}.",
                "Use fewer factors, or an unstructured matrix.",
                [index],
            )


def check_identifiable(likelihood: Likelihood, parameters: Parameters, derivatives: Derivatives) -> None:
    """Refuse unless the matrices M dV M, with M projecting out X, are linearly independent.

    A regular information matrix proves that they are. Otherwise they are compared at random parameters,
    through their products with random vectors.
    """
    jacobian, _ = _directions(parameters)
    if not jacobian.size:
        return
    information = jacobian.T @ derivatives.information @ jacobian
    is_informed = (
        information.diagonal() > _SUSPICIOUS * np.sort(information.diagonal())[len(information) // 2]
    )
    is_seen = (
        derivatives.traces[parameters.is_variance] * parameters.values[parameters.is_variance] > _SUSPICIOUS
    )
    if is_informed.all() and is_seen.all() and not _is_singular(information, _SUSPICIOUS):
        return
    model, generator = likelihood.model, np.random.default_rng(0)
    anywhere = starting_point(model, generator=generator)
    jacobian, owners = _directions(anywhere)
    gram, sizes = np.zeros((len(owners),) * 2), np.zeros(len(owners))
    for _ in range(min(len(owners) + 3, _MAX_PROBES)):
        probe = generator.standard_normal(len(model.y))
        unprojected, images = (
            jacobian.T @ stacked(working_variates(model, likelihood.residuals, anywhere, vector), len(probe))
            for vector in (probe, model.design.project_out(probe))
        )
        images = np.array([model.design.project_out(image) for image in images])
        gram += images @ images.T
        sizes += np.vecdot(unprojected, unprojected)
        absorbed = np.flatnonzero(gram.diagonal() <= 1e-16 * sizes)
        tangled = (
            absorbed[owners[absorbed] == owners[absorbed[0]]] if len(absorbed) else _first_dependency(gram)
        )
        if not len(tangled):
            return
    raise _refusal(model, anywhere, jacobian[:, tangled], owners[tangled], is_absorbed=bool(len(absorbed)))


def _directions(parameters: Parameters) -> tuple[Floats, Indices]:
    """Return the directions in which the values can move, and the term of each."""
    chart, spans = parameters.chart(np.zeros(len(parameters.values)))
    jacobian, is_free = chart.jacobian, chart.lowest < chart.highest
    for structure, rows, span in zip(parameters.structures, parameters.spans, spans, strict=False):
        if isinstance(structure.matrix, FullMatrix) and structure.n_parameters == rows.stop - rows.start:
            jacobian[rows, span], is_free[span] = np.eye(structure.n_parameters), True
    terms = [*range(len(parameters.structures)), *range(len(parameters.relationships))]
    return jacobian[:, is_free], np.repeat(terms, [span.stop - span.start for span in spans])[is_free]


def _cosines(gram: Floats) -> Floats:
    lengths = np.sqrt(gram.diagonal().clip(min=1e-300))
    return np.asarray(gram / lengths / lengths[:, None])


def _is_singular(gram: Floats, tolerance: float) -> bool:
    try:
        np.linalg.cholesky(_cosines(gram) - tolerance * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return True
    return False


def _first_dependency(gram: Floats) -> Indices:
    """Return the first column that depends on earlier ones, after those; or nothing if none does."""
    if not _is_singular(gram, _SINGULAR):
        return np.arange(0)
    regular, singular = 0, len(gram)
    while singular - regular > 1:
        middle = (regular + singular) // 2
        regular, singular = (
            (regular, middle) if _is_singular(gram[:middle, :middle], _SINGULAR) else (middle, singular)
        )
    return np.flatnonzero(np.abs(np.linalg.eigh(_cosines(gram[:singular, :singular]))[1][:, 0]) > 1e-4)


def _refusal(
    model: Model, parameters: Parameters, directions: Floats, owners: Indices, *, is_absorbed: bool
) -> NotIdentifiableError:
    terms, components, names = sorted(set(owners.tolist())), [], []
    for index in terms:
        structure, is_moved = parameters.structures[index], directions[parameters.spans[index]].any(axis=1)
        if isinstance(structure.matrix, FullMatrix):
            concerned = np.unique(np.array(np.tril_indices(structure.size))[:, is_moved])
        else:
            concerned = np.unique(np.flatnonzero(is_moved) % structure.size)
        labels = [*model.random, model.residual][index].component_names
        is_partial = labels and 0 < len(concerned) < structure.size
        components.append(concerned.tolist())
        names.append(
            model.term_name(index) + (f" in {listing(labels[i] for i in concerned)}" if is_partial else "")
        )
    is_plain = all(parameters.structures[index].size == 1 for index in terms)
    if is_plain and (is_absorbed or len(terms) > 1):
        others = " and ".join(names[:-1]) or "the fixed effects"
        problem = f"The variance of {names[-1]} cannot be told apart from {others}."
        return NotIdentifiableError(problem, "Leave one of these terms out of the model.", terms, components)
    if is_absorbed:
        problem = f"The data hold no information on some variances or covariances of {names[0]}."
    else:
        problem = f"The data cannot separate the variance parameters of {' and '.join(names)}."
    fix = "Choose a simpler structure, or leave out one of these terms or the levels with too few plots."
    return NotIdentifiableError(problem, fix, terms, components)
