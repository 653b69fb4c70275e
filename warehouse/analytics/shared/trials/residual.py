"""Parses --residual, the covariance structure of the plots' errors."""

from dataclasses import dataclass
from typing import Annotated

from warehouse.analytics.shared.trials.formula import TRAIT, Term, Tokens, spell
from warehouse.errors import suggestion

EXAMPLE = 'Write it as in: "by(trial)", "ar1(row):ar1(col) + nugget" or "by(trial, ar1(row):ar1(col))".'
AXES = ("row", "col")
FUNCTIONS = ("by", "ar1", "us")

ResidualOption = Annotated[
    str | None,
    'Structure of the errors, such as "by(trial)" or "ar1(row):ar1(col) + nugget". Default: one variance.',
]


@dataclass(frozen=True)
class Errors:
    """Independent errors, a field trend, or both. The default is one variance."""

    by: Term = ()  # each level has separate parameters
    axes: tuple[str, ...] = ()  # those along which the trend is autoregressive
    has_nugget: bool = False  # whether there are independent errors beside the trend
    is_nugget_shared: bool = False  # by all levels of `by`
    correlates_traits: bool = False

    def __str__(self) -> str:
        if self.correlates_traits:
            return f"us({TRAIT})"
        trend, nugget = ":".join(f"ar1({axis})" for axis in self.axes), " + nugget" if self.has_nugget else ""
        if not self.by:
            return trend + nugget or "units"
        if not trend:
            return f"by({spell(self.by)})"
        start = f"by({spell(self.by)}, {trend}"
        return f"{start}){nugget}" if self.is_nugget_shared else f"{start}{nugget})"

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.by]


def parse_residual(text: str | None) -> Errors | None:
    if text is None:
        return None
    tokens = Tokens(text, "residual", EXAMPLE)
    if tokens.take("units"):
        errors = Errors()
    elif tokens.take("us", "("):
        if not tokens.take(TRAIT, ")"):
            raise tokens.refusal("can be unstructured only across traits", f"Write us({TRAIT}).")
        errors = Errors(correlates_traits=True)
    elif tokens.take("by", "("):
        by = tokens.interaction()
        axes = _axes(tokens) if tokens.take(",") else ()
        is_inside = bool(axes) and _takes_nugget(tokens)
        tokens.expect(")")
        is_outside = bool(axes) and not is_inside and _takes_nugget(tokens)
        errors = Errors(by, axes, is_inside or is_outside, is_outside)
    else:
        if tokens.peek() != "ar1" and tokens.peek(1) == "(":
            fix = f"{suggestion(tokens.peek(), FUNCTIONS, 'structures')} {EXAMPLE}"
            raise tokens.refusal(f"has the unknown structure {tokens.peek()}()", fix)
        errors = Errors((), _axes(tokens), _takes_nugget(tokens))
    tokens.expect("")
    return errors


def _axes(tokens: Tokens) -> tuple[str, ...]:
    found: list[str] = []
    while not found or tokens.take(":"):
        if not tokens.take("ar1", "("):
            raise tokens.unexpected("ar1(row) or ar1(col)")
        if (axis := tokens.peek()) not in AXES or axis in found:
            raise tokens.unexpected(" or ".join(name for name in AXES if name not in found) or "its end")
        tokens.take(axis)
        tokens.expect(")")
        found.append(axis)
    return tuple(axis for axis in AXES if axis in found)


def _takes_nugget(tokens: Tokens) -> bool:
    if has_more := tokens.take("+"):
        tokens.expect("nugget")
    return has_more
