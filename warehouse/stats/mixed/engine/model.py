"""The description of a linear mixed model, y = Xb + Z₁u₁ + … + e, as arrays with one row per record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.mixed.design import AbsorbedDesign, Columns, FixedDesign
from warehouse.stats.mixed.engine.covariances.field import Field, FieldVariances
from warehouse.stats.mixed.engine.covariances.relationships import Features, Independent, Relationship
from warehouse.stats.mixed.engine.covariances.structures import Diagonal, Structure

Design = FixedDesign | AbsorbedDesign


@dataclass(frozen=True)
class RandomTerm:
    """Effects u[component, level], with covariance `structure` ⊗ `relationship`.

    A record gets the effect of its level in its component. With `covariates` instead of `components`, it
    gets the sum of its level's effects, each multiplied by a covariate.
    """

    levels: Indices  # from 0, or −1 for a record without one
    structure: Structure = field(default_factory=Diagonal)
    components: Indices | None = None
    covariates: Floats | None = None  # (records, components)
    relationship: Relationship | None = None  # by default the levels are independent
    name: str = ""
    component_names: Sequence[str] = ()

    @cached_property
    def kernel(self) -> Relationship:
        return self.relationship or Independent(max(int(self.levels.max()) + 1, 1))

    @cached_property
    def incidence(self) -> list[Columns]:
        """Z as a sum of matrices over the cells, which are numbered component × levels + level."""
        n_levels, is_in = self.kernel.size, self.levels >= 0
        count = self.structure.size * n_levels
        if self.covariates is None:
            cells = self.levels if self.components is None else self.components * n_levels + self.levels
            return [Columns(np.where(is_in, cells, count), count)]
        return [
            Columns(
                np.where(is_in, index * n_levels + self.levels, count), count, np.ascontiguousarray(values)
            )
            for index, values in enumerate(self.covariates.T)
        ]

    @cached_property
    def weights(self) -> Floats:
        """The (components, records) matrix of what each record takes from each effect of its level."""
        if self.covariates is not None:
            return np.asarray(self.covariates.T * (self.levels >= 0))
        components = 0 if self.components is None else self.components
        return np.asarray(
            (np.arange(self.structure.size)[:, None] == components) & (self.levels >= 0), np.float64
        )

    @cached_property
    def is_nested(self) -> bool:
        """Whether the components are independent and share no block of levels, as trials share no field."""
        if self.components is None or not isinstance(self.structure, Diagonal):
            return False
        if isinstance(self.kernel, Features):
            return False
        is_in = self.levels >= 0
        blocks, components = self.kernel.blocks.take(self.levels[is_in]), self.components[is_in]
        of_block = np.zeros(self.kernel.size, np.int64)
        of_block[blocks] = components
        return bool((of_block.take(blocks) == components).all())

    @cached_property
    def by_level(self) -> Columns:
        """Z with the components of each level merged."""
        return Columns(np.where(self.levels >= 0, self.levels, self.kernel.size), self.kernel.size)

    def sums(self, by_record: Floats) -> Floats:
        """Return Z'v as a (components, levels) matrix."""
        first, *others = (part.sums(by_record) for part in self.incidence)
        return sum(others, first).reshape(self.structure.size, -1)

    def spread(self, effects: Floats) -> Floats:
        """Return Zu."""
        first, *others = (part.spread(effects.ravel()) for part in self.incidence)
        return sum(others, first)


@dataclass(frozen=True)
class Residual:
    """The covariance of the errors: `structure` over the components of each unit, plus known variances.

    With no structure and no known variances, a term such as a field trend must cover every record.
    """

    structure: Structure | None = field(default_factory=Diagonal)
    components: Indices | None = None  # each record's trial or trait
    units: Indices | None = None  # records of one unit, such as a plot, are correlated
    known: Floats | None = None
    relative: Floats | None = None  # multiplies the variance of each record, in a diagonal structure
    name: str = "the residual"
    component_names: Sequence[str] = ()


@dataclass(frozen=True)
class Model:
    y: Floats
    design: Design
    random: Sequence[RandomTerm] = ()
    residual: Residual = field(default_factory=Residual)

    def __post_init__(self) -> None:
        n_records, residual = len(self.y), self.residual
        check_numbers(self.y, n_records)
        for term in self.random:
            _check_codes(term.levels, n_records, -1, term.relationship.size if term.relationship else None)
            _check_codes(term.components, n_records, 0, term.structure.size)
            if term.covariates is not None:
                for values in term.covariates.T:
                    check_numbers(values, n_records)
            width = 1 if term.covariates is None else term.covariates.shape[1]
            if term.components is None and width != term.structure.size:
                raise ValueError("A term needs components, or a covariate for each component.")
        _check_codes(
            residual.components, n_records, 0, residual.structure.size if residual.structure else None
        )
        _check_codes(residual.units, n_records, 0, None)
        for variances in residual.known, residual.relative:
            if variances is not None and not (
                variances.shape == (n_records,) and ((variances > 0) & np.isfinite(variances)).all()
            ):
                raise ValueError("Error variances must be positive, one per row.")

    def term_name(self, index: int) -> str:
        """Name a random term or, with the index after the last, the residual."""
        if index == len(self.random):
            return self.residual.name
        return self.random[index].name or f"random term {index + 1}"


def field_term(
    rows: Indices,
    cols: Indices,
    grids: Indices,
    groups: Indices | None = None,
    *,
    shares_correlations: bool = False,
    name: str = "the field trend",
) -> RandomTerm:
    """Return an AR1 × AR1 `Field`. Each group of grids has a variance and, unless shared, correlations."""
    groups = np.zeros(len(grids), np.int64) if groups is None else groups
    trend = Field(rows, cols, grids, 0 * groups if shares_correlations else groups)
    return RandomTerm(
        trend.levels, FieldVariances(int(groups.max()) + 1), groups, relationship=trend, name=name
    )


def check_numbers(values: Floats, n_records: int) -> None:
    if not n_records:
        raise DataError("There are no observations to fit.", fix="Load some, or relax the filters.")
    if values.shape != (n_records,):
        raise ValueError("Values must be one per row.")
    if not (np.abs(values) < 1e100).all():
        raise DataError(
            "A trait or covariate has a value that is missing, infinite or beyond 1e100.",
            fix="Correct those rows or leave them out.",
        )


def _check_codes(codes: Indices | None, n_records: int, lowest: int, count: int | None) -> None:
    if codes is None:
        return
    if codes.shape != (n_records,) or codes.dtype != np.int64 or codes.min() < lowest:
        raise ValueError(f"Codes must be 64-bit integers from {lowest}, one per row.")
    if count is not None and codes.max() >= count:
        raise ValueError(f"Codes must be below {count}.")
