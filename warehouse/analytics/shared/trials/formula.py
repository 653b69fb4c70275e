"""Parses model formulas: lme4's notation, with covariance structures and relationships as functions."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from warehouse.errors import UsageError, suggestion

TOKEN = re.compile(r"`[^`]+`|[\w.]+|\S")
EXAMPLE = 'Write it as in: "y ~ trial + (1|accession) + (1|trial:rep)". Put unusual names in `backticks`.'
STRUCTURES = ("diag", "cs", "fa", "us")
RELATIONSHIPS = ("A", "G", "D", "H")
TRANSFORMS = ("log", "sqrt")
LINEAR = re.compile(r"lin\((.+)\)")  # the name of the column that holds another as a centred number
TRAIT = "trait"  # the factor that tells several traits apart


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.]+", name) and not name.isdigit() else f"`{name}`"


def source_column(name: str) -> str:
    """Return x for lin(x), and any other name as it is."""
    return found[1] if (found := LINEAR.fullmatch(name)) else name


class Variable(NamedTuple):
    name: str
    as_factor: bool = False

    def __str__(self) -> str:
        name = _quoted(source := source_column(self.name))
        return f"factor({name})" if self.as_factor else name if source == self.name else f"lin({name})"


Term = tuple[Variable, ...]


def spell(term: Term) -> str:
    return ":".join(map(str, term))


class Response(NamedTuple):
    name: str = "y"
    transform: str = ""

    def __str__(self) -> str:
        return f"{self.transform}({_quoted(self.name)})" if self.transform else _quoted(self.name)


@dataclass(frozen=True)
class Random:
    """A random term. Each level of `group` has an effect, or one for each level or slope in `over`."""

    group: Term
    over: Term = ()  # with a structure, the columns of one factor; without, the slopes
    structure: str = ""
    rank: int = 0  # the number of factors of fa
    relationship: str = ""
    has_intercept: bool = True  # beside the slopes
    is_correlated: bool = True  # whether the slopes and the intercept are

    def __str__(self) -> str:
        group = f"{self.relationship}({spell(self.group)})" if self.relationship else spell(self.group)
        if self.structure:
            return f"{self.structure}({spell(self.over)}|{group}{f', {self.rank}' if self.rank else ''})"
        effects = " + ".join([*([] if self.has_intercept else ["0"]), *map(str, self.over)]) or "1"
        return f"({effects}{'|' if self.is_correlated else '||'}{group})"

    @property
    def is_plain(self) -> bool:
        return not self.over and not self.relationship

    @property
    def label(self) -> str:
        """The name of the term in result tables."""
        return spell(self.group) if self.is_plain else str(self)

    @property
    def is_of_accessions(self) -> bool:
        return [variable.name for variable in self.group] == ["accession"]


@dataclass(frozen=True)
class Formula:
    fixed: tuple[Term, ...]
    random: tuple[Term, ...]  # independent random intercepts
    has_intercept: bool = True
    responses: tuple[Response, ...] = (Response(),)
    structured: tuple[Random, ...] = ()  # all other random terms

    def __str__(self) -> str:
        left = self.responses if self.has_several_traits else [self.responses[0]._replace(name="y")]
        parts = [*([] if self.has_intercept else ["0"]), *map(spell, self.fixed), *map(str, self.all_random)]
        return f"{' + '.join(map(str, left))} ~ {' + '.join(parts) or '1'}"

    @property
    def all_random(self) -> tuple[Random, ...]:
        return (*map(Random, self.random), *self.structured)

    @property
    def has_several_traits(self) -> bool:
        return len(self.responses) > 1

    @property
    def is_plain(self) -> bool:
        """Whether it has one untransformed trait and only independent random intercepts."""
        return not (self.structured or self.has_several_traits or self.responses[0].transform)

    @property
    def borrows(self) -> bool:
        """Whether a BLUP uses the plots of relatives or of other traits."""
        return bool(self.relationships) or self.has_several_traits

    @property
    def relationships(self) -> list[str]:
        return list(dict.fromkeys(term.relationship for term in self.structured if term.relationship))

    @property
    def names(self) -> list[str]:
        terms = [*self.fixed, *self.random, *(term.over + term.group for term in self.structured)]
        return list(dict.fromkeys(variable.name for term in terms for variable in term))


class Tokens:
    """The words and signs of a formula or a residual structure, read from left to right."""

    def __init__(self, text: str, noun: str, example: str) -> None:
        self._rest = [*TOKEN.findall(text), "", ""][::-1]
        self._subject, self._example = f"The {noun} {text!r}", example

    def peek(self, ahead: int = 0) -> str:
        return str(self._rest[-1 - ahead])

    def take(self, *expected: str) -> bool:
        if found := self._rest[: -len(expected) - 1 : -1] == list(expected):
            del self._rest[-len(expected) :]
        return found

    def refusal(self, problem: str, fix: str = "") -> UsageError:
        return UsageError(f"{self._subject} {problem}.", fix=fix or self._example)

    def unexpected(self, wanted: str) -> UsageError:
        return self.refusal(f"has {repr(self.peek()) if self.peek() else 'its end'} where {wanted} should be")

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.unexpected(repr(token) if token else "its end")

    def function(self, names: tuple[str, ...]) -> str:
        """Take one of these functions with its opening bracket, and return its name or ""."""
        return next((name for name in names if self.take(name, "(")), "")

    def name(self, functions: tuple[str, ...] = ()) -> str:
        """`functions` are those that could have stood here."""
        if not re.fullmatch(r"`.+`|[\w.]+", word := self.peek()) or word.isdigit():
            raise self.unexpected("a name")
        if self.peek(1) == "(":
            fix = suggestion(word, functions, "functions that can stand there") if functions else ""
            raise self.refusal(f"cannot have {word}() there", fix)
        self.take(word)
        return word.strip("`")

    def variable(self, functions: tuple[str, ...] = ()) -> Variable:
        function = self.function(("factor", "as.factor", "lin"))
        name = self.name(() if function else (*functions, "factor", "lin"))
        if function:
            self.expect(")")
        return Variable(f"lin({name})") if function == "lin" else Variable(name, bool(function))

    def interaction(self, functions: tuple[str, ...] = ()) -> Term:
        term = [self.variable(functions)]
        while self.take(":"):
            if self.peek() in RELATIONSHIPS and self.peek(1) == "(":
                raise self.related_interaction(self.peek())
            term.append(self.variable())
        return tuple(dict.fromkeys(term))

    def related_interaction(self, kind: str) -> UsageError:
        fix = f"Write the other factor before the bar, as in diag(trial|{kind}(accession))."
        return self.refusal(f"has {kind}() in an interaction", fix)

    def product(self, functions: tuple[str, ...] = ()) -> list[Term]:
        terms = [self.interaction(functions)]
        operator = "*" if self.peek() == "*" else "/"  # a mix of the two must be written out
        while self.take(operator):
            inner, is_crossed = self.interaction(), operator == "*"
            terms += [inner, *(term + inner for term in terms)] if is_crossed else [terms[-1] + inner]
        return terms


def parse_formula(text: str) -> Formula:
    """Read sums of `a`, `a:b`, `a*b`, `a/b`, `(1|a/b)`, `(x|a)`, `fa(a|G(accession), 2)`, `0` and so on."""
    tokens = Tokens(text, "formula", EXAMPLE)
    responses = _responses(tokens)
    fixed: list[Term] = []
    random: list[Random] = []
    has_intercept = True
    while True:
        if tokens.take("0") or tokens.take("-", "1"):
            has_intercept = False
        elif tokens.take("("):
            random += _intercepts_and_slopes(tokens)
        elif structure := tokens.function(STRUCTURES):
            random += _structured(tokens, structure)
        elif tokens.peek() in RELATIONSHIPS and tokens.peek(1) == "(":
            kind = tokens.peek()
            raise tokens.refusal(f"has {kind}() as a fixed term", f"Write (1|{kind}(accession)).")
        elif not tokens.take("1"):
            fixed += tokens.product(STRUCTURES)
        if tokens.take(""):
            break
        if (tokens.peek(), tokens.peek(1)) != ("-", "1"):
            tokens.expect("+")
    plain = distinct([term.group for term in random if term.is_plain])
    structured = tuple(dict.fromkeys(term for term in random if not term.is_plain))
    return Formula(distinct(sorted(fixed, key=len)), plain, has_intercept, responses, structured)


def parse_responses(text: str) -> tuple[Response, ...]:
    """Read only what stands before the ~. A stored formula may have other terms, such as a field's trend."""
    return _responses(Tokens(text, "formula", EXAMPLE))


def _responses(tokens: Tokens) -> tuple[Response, ...]:
    responses = [_response(tokens)]
    while tokens.take("+"):
        responses.append(_response(tokens))
    tokens.expect("~")
    return tuple(responses)


def _response(tokens: Tokens) -> Response:
    transform = tokens.function(TRANSFORMS)
    name = tokens.name(() if transform else TRANSFORMS)
    if transform:
        tokens.expect(")")
    return Response(name, transform)


def _intercepts_and_slopes(tokens: Tokens) -> list[Random]:
    slopes, has_intercept = [], True
    while True:
        if tokens.take("0"):
            has_intercept = False
        elif not tokens.take("1"):
            slopes.append(tokens.variable())
        if not tokens.take("+"):
            break
    if not slopes and not has_intercept:
        raise tokens.unexpected("'+' and a slope")
    tokens.expect("|")
    is_correlated = not tokens.take("|") or not slopes
    relationship, groups = _groups(tokens)
    tokens.expect(")")
    over = tuple(dict.fromkeys(slopes))
    return [Random(group, over, "", 0, relationship, has_intercept, is_correlated) for group in groups]


def _structured(tokens: Tokens, structure: str) -> list[Random]:
    tokens.take("0", "+")  # as glmmTMB writes it
    over = tokens.interaction()
    if not tokens.take("|"):
        example = f"{structure}(location|accession{', 2' if structure == 'fa' else ''})"
        raise tokens.refusal(f"needs a factor, a bar and a group in {structure}()", f"Write {example}.")
    relationship, groups = _groups(tokens)
    rank = 0
    if structure == "fa":
        if not (tokens.take(",") and re.fullmatch(r"[1-9]\d*", number := tokens.peek())):
            raise tokens.refusal("needs the number of factors in fa()", "Write fa(location|accession, 2).")
        tokens.take(number)
        rank = int(number)
    tokens.expect(")")
    return [Random(group, over, structure, rank, relationship) for group in groups]


def _groups(tokens: Tokens) -> tuple[str, list[Term]]:
    """Read what follows the bar, and return its relationship and its groups."""
    if not (relationship := tokens.function(RELATIONSHIPS)):
        return "", tokens.product(RELATIONSHIPS)
    if not tokens.take("accession", ")"):
        raise tokens.refusal("can relate only accessions", f"Write {relationship}(accession).")
    if tokens.peek() == ":":
        raise tokens.related_interaction(relationship)
    return relationship, [(Variable("accession"),)]


def distinct(terms: list[Term]) -> tuple[Term, ...]:
    first: dict[frozenset[Variable], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
    return tuple(first.values())
