"""The ways in which a fit can fail."""

from collections.abc import Sequence

from warehouse.errors import DataError


class NotIdentifiableError(DataError):
    """The data cannot separate the parameters of `terms`.

    `terms` indexes the random terms, and their number stands for the residual. `components` has, for each
    of those terms, the components whose parameters are concerned.
    """

    def __init__(
        self, message: str, fix: str, terms: Sequence[int], components: Sequence[Sequence[int]] = ()
    ) -> None:
        super().__init__(message, fix=fix)
        self.terms = tuple(terms)
        self.components = tuple(map(tuple, components))


class ExactFitError(DataError):
    """The model leaves no residual variation."""


class NotConvergedError(DataError):
    def __init__(self) -> None:
        super().__init__(
            "The estimates of the variances did not converge.",
            fix="Leave out random terms that the data say little about, choose a simpler structure, "
            "and check the trait for extreme values.",
        )
