"""What each form of the likelihood provides. The forms give the same numbers at different costs.

V is the covariance matrix of the records, and P = V⁻¹ − V⁻¹X(X'V⁻¹X)⁻¹X'V⁻¹.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from warehouse.genetics.arrays import Floats
from warehouse.stats.mixed.engine.functions import Functions
from warehouse.stats.mixed.engine.parameters import Parameters
from warehouse.stats.mixed.engine.variates import Variates


class Traces(NamedTuple):
    values: Floats  # tr(P dV) for each of the values in `Parameters`
    matrices: dict[int, Floats]  # tr(PZₐKZᵦ') for all components a and b, of the terms where it is known


class Solution(Protocol):
    """The model solved at given parameters."""

    parameters: Parameters
    log_det: float  # log |V| + log |X'V⁻¹X|
    squares: float  # y'Py
    weighted: Floats  # Py

    def traces(self) -> Traces: ...

    def products(self, sets: Sequence[Variates]) -> Floats:
        """Return v'Pw for all pairs of variates."""

    def values(self, functions: Functions) -> Floats: ...

    def error_variances(self, functions: Functions) -> Floats: ...

    def error_covariances(self, functions: Functions, few: Functions) -> Floats: ...

    def record_weights(self, few: Functions) -> Floats:
        """Return a row for each function whose product with y is the function's value."""


class Form(Protocol):
    operations: float  # roughly, the floating-point operations of an iteration
    rounding: float  # the error in the criterion that comes from inverting a singular relationship matrix

    def solve(self, parameters: Parameters) -> Solution:
        """Raises LinAlgError where V is singular."""
