"""Builds an options dataclass from flags, arguments or a table of warehouse.toml, checking each value."""

import dataclasses
import functools
import os
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from warehouse.errors import UsageError, suggestion
from warehouse.schema.analysis import Between

T = TypeVar("T")
SCALAR = str | int | float
KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Option(NamedTuple):
    name: str
    kind: Any  # without `| None`
    help: str
    marks: list[Any]
    default: Any


@functools.cache
def options_of(cls: type) -> list[Option]:
    options = []
    for field in dataclasses.fields(cls):
        kind, text, *marks = typing.get_args(field.type)
        if typing.get_origin(kind) in (types.UnionType, typing.Union):
            kind = typing.get_args(kind)[0]
        default = {} if field.default is dataclasses.MISSING else field.default
        options.append(Option(field.name, kind, text, marks, default))
    return options


def marked_values(cls: type, values: Mapping[str, Any], mark_type: type[T]) -> Iterator[tuple[T, Any]]:
    """Yield each annotation of this type with its option's value, or each item of it, if that is set."""
    for option in options_of(cls):
        value = values.get(option.name)
        items = value if isinstance(value, list | tuple) else [value]
        marks = (mark for mark in option.marks if isinstance(mark, mark_type))
        yield from ((mark, item) for mark in marks for item in items if item)


def build(cls: type[T], values: Mapping[str, Any], where: str) -> T:
    """Return `cls(**values)` after checking each value. None selects the default. `where` is for errors."""
    prefix = f"{where}: " if where else ""
    known = {option.name: option for option in options_of(typing.cast(type, cls))}
    for key in values:
        if key not in known:
            raise UsageError(f"{prefix}there is no option {key!r}.", fix=suggestion(key, known, "options"))
    return cls(**{key: _checked(known[key], v, prefix) for key, v in values.items() if v is not None})


def _checked(option: Option, value: Any, prefix: str) -> Any:
    def refuse(expected: str) -> UsageError:
        return UsageError(f"{prefix}{option.name} is {value!r}, but must be {expected}.")

    origin = typing.get_origin(option.kind)
    if origin is Literal:
        if value not in typing.get_args(option.kind):
            raise refuse("one of " + ", ".join(map(repr, typing.get_args(option.kind))))
        return value
    if origin is dict:
        if not isinstance(value, Mapping) or not all(isinstance(v, SCALAR) for v in value.values()):
            raise refuse("a table of names or numbers")
        return {key: str(item) for key, item in value.items()}
    if origin is tuple:
        items = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
        if not all(isinstance(item, SCALAR) for item in items):
            raise refuse("a list of names")
        return tuple(dict.fromkeys(map(str, items)))
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    if option.kind is float and type(value) is int:
        value = float(value)
    if type(value) is not option.kind:
        raise refuse(KIND_NAMES[option.kind])
    for mark in option.marks:
        if isinstance(mark, Between) and not mark.low <= value <= mark.high:
            bounded = mark.high < float("inf")
            raise refuse(f"between {mark.low:g} and {mark.high:g}" if bounded else f"at least {mark.low:g}")
    return value
