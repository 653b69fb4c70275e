"""Chooses the cheapest exact form of the likelihood by counting operations, and refuses what is too large."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

from warehouse.errors import DataError
from warehouse.execution.resources import TooLargeError, check_memory
from warehouse.stats.mixed.engine.covariances.matrices import FullMatrix
from warehouse.stats.mixed.engine.covariances.relationships import Features, Independent, Kernel
from warehouse.stats.mixed.engine.forms.balanced_covariance import BalancedCovariance, balanced_layout
from warehouse.stats.mixed.engine.forms.dense_covariance import DenseCovariance
from warehouse.stats.mixed.engine.forms.record_form import RecordForm
from warehouse.stats.mixed.engine.forms.small_form import SmallForm, is_small
from warehouse.stats.mixed.engine.forms.solution import Form
from warehouse.stats.mixed.engine.forms.sparse_form import SparseForm
from warehouse.stats.mixed.engine.model import Model
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.residuals import BlockResiduals, Residuals

MAX_OPERATIONS = 4e12  # of one iteration with dense matrices
MAX_PARAMETERS = 1_500
_FIX = "Choose a simpler covariance structure, or analyse fewer trials or accessions"
_TYPICAL_ITERATIONS = 10
# Costs in floating-point operations of a matrix product that take as long.
_PER_DENSE_CELL = 60
_PER_SPARSE_ENTRY = 1_500
_BYTES_PER_SPARSE_ENTRY = 200


@dataclass(frozen=True)
class _Option:
    name: str
    operations: float
    n_bytes: float
    build: Callable[[], Form]


def choose_form(model: Model, residuals: Residuals, parameters: Parameters, name: str | None = None) -> Form:
    """`name` forces the form "small", "sparse", "dense" or "balanced". Otherwise the cheapest wins."""
    n_values, n_records = len(parameters.values), len(model.y)
    if n_values > MAX_PARAMETERS:
        problem = f"The mixed model is too large: it has {n_values:,} variance parameters, and the limit is"
        raise DataError(f"{problem} {MAX_PARAMETERS:,}.", fix=f"{_FIX}.")
    if name in (None, "small") and is_small(model, residuals):
        return SmallForm(model, residuals)
    options = [_sparse(model, residuals, parameters)]
    can_be_dense = not any(len(kernel.values) for kernel in parameters.relationships)
    if can_be_dense and (
        name or not all(isinstance(kernel, Independent) for kernel in parameters.relationships)
    ):
        options += _of_records(model, residuals, n_values)
    refusals = []
    for option in sorted(options, key=lambda option: option.operations):
        if name not in (None, option.name):
            continue
        try:
            variates = 24 * n_records * int((~parameters.is_variance).sum() + 10)
            check_memory(option.n_bytes + variates, f"A mixed model of {n_records:,} records", _FIX)
            if option.operations > MAX_OPERATIONS:
                problem = f"each iteration needs more than {MAX_OPERATIONS / 1e9:,.0f} billion operations"
                raise DataError(f"The mixed model is too large: {problem}.", fix=f"{_FIX}.")
            return option.build()
        except (DataError, TooLargeError) as error:
            refusals.append(error)
    raise refusals[0] if refusals else ValueError(f"The form {name!r} does not suit this model.")


def with_cheapest_kernels(model: Model) -> Model:
    """Replace features by their kernel where they outnumber the levels."""
    kernels = {}
    for term in model.random:
        kernel = term.kernel
        if isinstance(kernel, Features) and kernel.matrix.shape[1] >= kernel.size and kernel not in kernels:
            kernels[kernel] = Kernel(kernel.matrix @ kernel.matrix.T)
    terms = [replace(t, relationship=kernels[t.kernel]) if t.kernel in kernels else t for t in model.random]
    return replace(model, random=terms) if kernels else model


def _sparse(model: Model, residuals: Residuals, parameters: Parameters) -> _Option:
    """Count the dense parts of the equations. The factorisation's plan checks the fill of the rest."""
    core, n_entries, operations, specific, widths = 0, 0.0, 0.0, [], [1.0] * len(model.design.terms)
    for term, structure in zip(model.random, parameters.structures, strict=False):
        kernel, (size, width) = term.kernel, structure.matrix.factor_columns.shape
        widths.append(width * len(term.incidence))
        n_dense = kernel.n_dense_effects
        if isinstance(structure.matrix, FullMatrix) or size == 1:
            core += n_dense * size
            n_entries += (n_dense * size) ** 2 / 2 if isinstance(kernel, Features) else size * n_dense**2 / 2
        else:
            core += n_dense * (width - 1)
            specific += [n_dense] * size
            n_entries += (
                (size + width - 1) * n_dense**2 / 2 * (width**2 if isinstance(kernel, Features) else 1)
            )
        if isinstance(kernel, Features) and residuals.n_classes > 1:
            operations += 4.0 * min(len(residuals.first), kernel.size * size**2) * n_dense**2
        elif isinstance(kernel, Kernel):
            operations += kernel.size**3 / _TYPICAL_ITERATIONS
    operations += core**3 + sum((core + count) ** 3 - core**3 for count in specific)
    # Records often share their places in the equations, so this part is an upper limit.
    n_pairs = len(residuals.first) if isinstance(residuals, BlockResiduals) else len(model.y)
    of_records = n_pairs * sum(left * right for left, right in combinations_with_replacement(widths, 2))
    operations += _PER_SPARSE_ENTRY * (n_entries + of_records / 10)
    n_bytes = _BYTES_PER_SPARSE_ENTRY * n_entries + 8 * of_records + 24 * core**2
    return _Option("sparse", operations, n_bytes, lambda: SparseForm(model, residuals, parameters))


def _of_records(model: Model, residuals: Residuals, n_values: int) -> list[_Option]:
    n_records, n_vectors = float(len(model.y)), 3 * model.design.rank + n_values
    per_cell = sum(_PER_DENSE_CELL + 2 * term.structure.size for term in model.random) + 2 * n_vectors
    dense = n_records**3 + per_cell * n_records**2
    n_copied = sum(term.kernel.size != n_records for term in model.random)
    n_bytes = (20 + 4 * n_copied) * n_records**2
    options = [
        _Option(
            "dense",
            dense,
            n_bytes,
            lambda: RecordForm(model, residuals, DenseCovariance(model, residuals), dense),
        )
    ]
    if (layout := balanced_layout(model, residuals)) is not None:
        n_levels = float(layout.shape[1])
        each = 2 * n_vectors * n_records * (n_levels + len(layout)) + 20.0 * len(layout) ** 3
        covariance = BalancedCovariance(model, residuals, layout)
        options.append(
            _Option(
                "balanced",
                each + 12 * n_levels**3 / _TYPICAL_ITERATIONS,
                40 * n_levels**2 + 24 * n_vectors * n_records,
                lambda: RecordForm(model, residuals, covariance, each),
            )
        )
    return options
