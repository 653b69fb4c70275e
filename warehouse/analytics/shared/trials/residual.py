"""Parses --residual, the covariance structure of the plots' errors."""

from dataclasses import dataclass, replace
from typing import Annotated

from warehouse.analytics.shared.trials.formula import TRAIT, Term, Tokens, Variable, spell
from warehouse.errors import suggestion

EXAMPLE = 'Write it as in: "by(trial)", "ar1(row):ar1(col) + nugget" or "by(trial, ar1(row):ar1(col))".'
AXES = ("row", "col")
FUNCTIONS = ("by", "ar1", "us", "known")

ResidualOption = Annotated[
    str | None,
    'Structure of the errors, such as "by(trial)", "ar1(row):ar1(col) + nugget" or "units + known(x)". '
    "Default: one variance.",
]


@dataclass(frozen=True)
class Errors:
    """Independent errors, a field trend, or both. The default is one variance."""

    by: Term = ()  # each level has separate parameters
    axes: tuple[str, ...] = ()  # those along which the trend is autoregressive
    has_nugget: bool = False  # whether there are independent errors beside the trend
    is_nugget_shared: bool = False  # by all levels of `by`
    correlates_traits: bool = False  # in the trend and in the independent errors
    known: str = ""  # the column with each plot's known error variance, which adds to the rest
    is_estimated: bool = True  # False if the known variances are all of the error

    def __str__(self) -> str:
        parts = [self._estimated_text()] if self.is_estimated else []
        return " + ".join([*parts, f"known({Variable(self.known)})"] if self.known else parts)

    def _estimated_text(self) -> str:
        trend, nugget = ":".join(f"ar1({axis})" for axis in self.axes), " + nugget" if self.has_nugget else ""
        if self.correlates_traits:
            return f"{trend}:us({TRAIT}){nugget}" if trend else f"us({TRAIT})"
        if not self.by:
            return trend + nugget or "units"
        if not trend:
            return f"by({spell(self.by)})"
        start = f"by({spell(self.by)}, {trend}"
        return f"{start}){nugget}" if self.is_nugget_shared else f"{start}{nugget})"

    @property
    def names(self) -> list[str]:
        return [*(variable.name for variable in self.by), *filter(None, [self.known])]


def parse_residual(text: str | None) -> Errors | None:
    if text is None:
        return None
    tokens = Tokens(text, "residual", EXAMPLE)
    known = _known(tokens) if tokens.take("known", "(") else ""
    if known and not tokens.take("+"):
        errors = Errors(is_estimated=False)
    else:
        errors = _estimated(tokens)
        if not known and tokens.take("+"):
            if not tokens.take("known", "("):
                raise tokens.unexpected("nugget or known()" if errors.axes else "known()")
            known = _known(tokens)
    tokens.expect("")
    return replace(errors, known=known)


def _known(tokens: Tokens) -> str:
    name = tokens.name()
    tokens.expect(")")
    return name


def _estimated(tokens: Tokens) -> Errors:
    if tokens.take("units"):
        return Errors()
    if tokens.take("by", "("):
        by = tokens.interaction()
        axes = _axes(tokens) if tokens.take(",") else ()
        is_inside = bool(axes) and tokens.take("+", "nugget")
        tokens.expect(")")
        is_outside = bool(axes) and not is_inside and tokens.take("+", "nugget")
        return Errors(by, axes, is_inside or is_outside, is_outside)
    if tokens.peek() not in ("ar1", "us") and tokens.peek(1) == "(":
        fix = f"{suggestion(tokens.peek(), FUNCTIONS, 'structures')} {EXAMPLE}"
        raise tokens.refusal(f"has the unknown structure {tokens.peek()}()", fix)
    axes = () if tokens.peek() == "us" else _axes(tokens)
    correlates_traits = tokens.take(":", "us", "(") if axes else tokens.take("us", "(")
    if correlates_traits and not tokens.take(TRAIT, ")"):
        raise tokens.refusal("can be unstructured only across traits", f"Write us({TRAIT}).")
    if not (axes or correlates_traits):
        raise tokens.unexpected(f"us({TRAIT})")
    return Errors((), axes, bool(axes) and tokens.take("+", "nugget"), correlates_traits=correlates_traits)


def _axes(tokens: Tokens) -> tuple[str, ...]:
    found: list[str] = []
    while not found or (tokens.peek(1) != "us" and tokens.take(":")):
        if not tokens.take("ar1", "("):
            raise tokens.unexpected("ar1(row) or ar1(col)")
        if (axis := tokens.peek()) not in AXES or axis in found:
            raise tokens.unexpected(" or ".join(name for name in AXES if name not in found) or "its end")
        tokens.take(axis)
        tokens.expect(")")
        found.append(axis)
    return tuple(axis for axis in AXES if axis in found)
