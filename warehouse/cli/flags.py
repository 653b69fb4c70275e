"""Derives a command's flags from an options dataclass."""

import inspect
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any

import typer

from warehouse.errors import UsageError
from warehouse.schema.analysis import NamesOrFile
from warehouse.schema.options import options_of


def with_flags(command: Callable[..., None], cls: type | None) -> Callable[..., None]:
    """Replace the command's `**flags` by one flag per option. A flag that is not given is None."""
    *fixed, _ = inspect.signature(command).parameters.values()
    added = []
    for option in options_of(cls) if cls else ():
        kind, flag = option.kind, f"--{option.name.replace('_', '-')}"
        if NamesOrFile in option.marks:
            kind = str
        elif typing.get_origin(kind) in (tuple, dict):
            kind = list[str]
        if kind is bool:  # both forms are needed to override warehouse.toml
            flag += f"/--no-{flag[2:]}"
        has_default = option.default not in (None, (), {}, False) or type(option.default) is int
        default = "on" if option.default is True else option.default
        text = f"{option.help} Default: {default}." if has_default else option.help
        metavar = "<str>" if kind == list[str] else None
        declared = typer.Option(flag, help=text, metavar=metavar, show_default=False)
        annotation = Annotated[kind | None, declared]  # type: ignore[valid-type]
        added.append(Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    last = [parameter for parameter in fixed if parameter.kind is parameter.KEYWORD_ONLY]
    command.__signature__ = inspect.Signature([*fixed[: len(fixed) - len(last)], *added, *last])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*fixed, *added]}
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
