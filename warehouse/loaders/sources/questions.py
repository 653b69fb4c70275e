"""Stops an ambiguous load, and builds the command for each interpretation."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from warehouse.errors import InputError
from warehouse.loaders.sources.listing import FILE_OPTIONS

Flags = Mapping[str, Any]


class AmbiguousError(InputError):
    """Only the user can say what a file means. Each interpretation comes with the flags that select it."""

    def __init__(self, message: str, readings: Mapping[str, Flags], fix: str = "") -> None:
        super().__init__(message, fix=fix)
        self.readings = readings

    def with_commands(
        self,
        root: Path,
        file: tuple[Path, Flags],
        before: Sequence[tuple[Path, Flags]] = (),
        after: Sequence[tuple[Path, Flags]] = (),
    ) -> "AmbiguousError":
        """Add the commands to the error. The answer is for one file, so the others get separate commands."""
        path, flags = file
        lines = ["This file was not loaded. Run the command under the statement that is true:"]
        for reading, answer in self.readings.items():
            steps = [*_commands(root, before), *_commands(root, [(path, _combined(flags, answer))])]
            lines += [f"{reading}:", "  " + " && ".join([*steps, *_commands(root, after)])]
        return AmbiguousError(self.message, self.readings, "\n".join(lines))


def flag_name(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _combined(flags: Flags, answer: Flags) -> Flags:
    tables = {
        name: {**flags.get(name, {}), **value} for name, value in answer.items() if isinstance(value, dict)
    }
    return {**flags, **answer, **tables}


def _commands(root: Path, files: Sequence[tuple[Path, Flags]]) -> list[str]:
    """Return a command for each group of consecutive files that have the same flags."""
    groups: list[tuple[list[str], Flags]] = []
    for path, flags in files:
        if not groups or groups[-1][1] != flags:
            groups.append(([], flags))
        groups[-1][0].append(f"./{path}" if str(path).startswith("-") else str(path))
    program = ["warehouse"] if root == Path.cwd() else ["warehouse", "-C", str(root)]
    return [shlex.join([*program, "load", *paths, *_arguments(root, flags)]) for paths, flags in groups]


def _arguments(root: Path, flags: Flags) -> list[str]:
    words = []
    for option, value in flags.items():
        flag = flag_name(option)
        if isinstance(value, bool):
            words += [flag] if value else []
            continue
        if isinstance(value, Mapping):
            items = [f"{key}={item}" for key, item in value.items()]
        elif isinstance(value, list | tuple):
            items = list(map(str, value))
        else:
            items = [str(root / value if option in FILE_OPTIONS else value)]
        for item in items:
            words += [f"{flag}={item}"] if item.startswith("-") else [flag, item]
    return words
