"""Derives a command's flags from an options dataclass."""

import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import typer

from warehouse.errors import UsageError
from warehouse.schema.analysis import NamesOrFile
from warehouse.schema.options import options_of


def with_flags(command: Callable[..., None], cls: type | None) -> Callable[..., None]:
    """Declare a flag for each option, in the place of the command's `**flags`. One not typed is None."""
    *own, _ = inspect.signature(command).parameters.values()
    added = []
    for option in options_of(cls) if cls else ():
        kind, flag = option.kind, f"--{option.name.replace('_', '-')}"
        if NamesOrFile in option.marks:
            kind = str
        elif typing.get_origin(kind) in (tuple, dict):
            kind = list[str]
        if kind is bool:  # either value may have to beat warehouse.toml
            flag += f"/--no-{flag[2:]}"
        has_default = option.default not in (None, (), {}, False) or type(option.default) is int
        text = option.help + (
            f" Default: {'on' if option.default is True else option.default}." if has_default else ""
        )
        metavar = "<str>" if kind == list[str] else None
        declared = typer.Option(flag, help=text, metavar=metavar, show_default=False)
        annotation = Annotated[kind | None, declared]  # type: ignore[valid-type]
        added.append(
            inspect.Parameter(
                option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    last = [parameter for parameter in own if parameter.kind is parameter.KEYWORD_ONLY]
    command.__signature__ = inspect.Signature([*own[: len(own) - len(last)], *added, *last])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
    return command


def typed(flags: dict[str, Any], cls: type) -> dict[str, Any]:
    """Return the flags that were typed, with `KEY=VALUE` lists as tables."""
    given = {name: value for name, value in flags.items() if value is not None and value != []}
    for name in (o.name for o in options_of(cls) if o.name in given and typing.get_origin(o.kind) is dict):
        flag = f"--{name.replace('_', '-')}"
        table: dict[str, str] = {}
        for item in given[name]:
            key, equals, value = item.partition("=")
            if not equals:
                raise UsageError(f"{flag} is {item!r}.", fix="Write it as KEY=VALUE; see --help.")
            if table.get(key, value) != value:
                raise UsageError(f"{flag} gives {key} both {table[key]!r} and {value!r}.", fix="Give one.")
            table[key] = value
        given[name] = table
    return given
