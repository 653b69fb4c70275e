"""Derives a command's flags from an options dataclass."""

import inspect
import typing
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.scripts import print_json
from warehouse.errors import UsageError
from warehouse.schema.analysis import NamesOrFile
from warehouse.schema.options import options_of

DIRECTORY_HELP = "The warehouse. Default: WAREHOUSE_DIR, or this or a parent folder."
Directory = Annotated[Path | None, typer.Option("-C", "--directory", help=DIRECTORY_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def with_flags(command: Callable[..., Any], cls: type | None) -> Callable[..., Any]:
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
    return _with_parameters(command, [*fixed[: len(fixed) - len(last)], *added, *last])


def with_common_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add -C and --json to a command that takes the warehouse's folder as `root`.

    The command may also take `as_json` and `context`. With --json, any value that it returns is printed.
    """
    taken = inspect.signature(command).parameters
    if "root" not in taken:
        return _with_parameters(command, list(taken.values()))

    def run(
        *, context: typer.Context, as_json: AsJson = False, directory: Directory = None, **flags: Any
    ) -> None:
        from warehouse.store.project import find_root

        common = {"root": find_root(directory or context.obj), "as_json": as_json, "context": context}
        value = command(**flags, **{name: common[name] for name in common.keys() & taken.keys()})
        if as_json and value is not None:
            print_json(value)

    *added, _ = inspect.signature(run).parameters.values()
    specific = [taken[name] for name in taken if name not in ("root", "as_json", "context")]
    return _with_parameters(run, specific + added)


def _with_parameters(function: Callable[..., Any], parameters: list[Parameter]) -> Callable[..., Any]:
    named = [p.replace(kind=Parameter.KEYWORD_ONLY, annotation=_as_flag(p)) for p in parameters]
    function.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return function


def _as_flag(parameter: Parameter) -> Any:
    """As in the options of an analysis, `Annotated[type, "help"]` declares a flag of the parameter's name."""
    match typing.get_args(parameter.annotation):
        case (kind, str(text)):
            return Annotated[kind, typer.Option(f"--{parameter.name.replace('_', '-')}", help=text)]
    return parameter.annotation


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
