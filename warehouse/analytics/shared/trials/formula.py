"""Parses the part of lme4's formula language that has random intercepts only."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from warehouse.errors import UsageError

TOKEN = re.compile(r"`[^`]+`|[\w.]+|\S")
EXAMPLE = 'Write it as in: "y ~ trial + (1|accession) + (1|trial:rep)". Put unusual names in `backticks`.'


class Variable(NamedTuple):
    name: str
    as_factor: bool = False

    def __str__(self) -> str:
        name = self.name if re.fullmatch(r"[\w.]+", self.name) else f"`{self.name}`"
        return f"factor({name})" if self.as_factor else name


Term = tuple[Variable, ...]


def spell(term: Term) -> str:
    return ":".join(map(str, term))


@dataclass(frozen=True)
class Formula:
    fixed: tuple[Term, ...]
    random: tuple[Term, ...]
    has_intercept: bool = True
    response: str = "y"

    def __str__(self) -> str:
        parts = [*([] if self.has_intercept else ["0"]), *map(spell, self.fixed)]
        return "y ~ " + " + ".join(parts + [f"(1|{spell(term)})" for term in self.random])

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(variable.name for term in self.fixed + self.random for variable in term))


def parse_formula(text: str) -> Formula:
    """Read sums of `a`, `a:b`, `a*b`, `a/b`, `factor(a)`, `(1|a:b)`, `(1|a/b)`, `1`, `0` and `- 1`."""
    tokens = [*TOKEN.findall(text), ""][::-1]

    def take(*expected: str) -> bool:
        if found := tokens[: -len(expected) - 1 : -1] == list(expected):
            del tokens[-len(expected) :]
        return found

    def unexpected(wanted: str) -> UsageError:
        found = repr(tokens[-1]) if tokens[-1] else "its end"
        return UsageError(f"The formula {text!r} has {found} where {wanted} should be.", fix=EXAMPLE)

    def expect(token: str, wanted: str) -> None:
        if not take(token):
            raise unexpected(wanted)

    def variable() -> Variable:
        as_factor = take("factor", "(") or take("as.factor", "(")
        if not re.fullmatch(r"`.+`|[\w.]+", tokens[-1]) or tokens[-1].isdigit():
            raise unexpected("a name")
        name = tokens.pop().strip("`")
        if as_factor:
            expect(")", "')'")
        return Variable(name, as_factor)

    def interaction() -> Term:
        term = [variable()]
        while take(":"):
            term.append(variable())
        return tuple(dict.fromkeys(term))

    def product() -> list[Term]:
        terms = [interaction()]
        operator = "*" if tokens[-1] == "*" else "/"  # a mix of the two must be written out
        while take(operator):
            inner, is_crossed = interaction(), operator == "*"
            terms += [inner, *(term + inner for term in terms)] if is_crossed else [terms[-1] + inner]
        return terms

    response = variable().name
    expect("~", "'~' (the trait cannot be transformed here)")
    fixed: list[Term] = []
    random: list[Term] = []
    has_intercept = True
    while True:
        if take("0") or take("-", "1"):
            has_intercept = False
        elif take("("):
            if not take("1", "|"):
                raise unexpected("'1|' (only random intercepts can be fitted)")
            random += product()
            expect(")", "')'")
        elif not take("1"):
            fixed += product()
        if take(""):
            break
        if tokens[-1] != "-" or tokens[-2] != "1":
            expect("+", "'+'")
    return Formula(_distinct(sorted(fixed, key=len)), _distinct(random), has_intercept, response)


def _distinct(terms: list[Term]) -> tuple[Term, ...]:
    first: dict[frozenset[Variable], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return tuple(first.values())
