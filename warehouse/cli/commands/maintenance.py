"""The commands that verify, copy and clean a warehouse, and set up shell completion."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from warehouse import commands
from warehouse.cli.commands import console
from warehouse.cli.scripts import print_json
from warehouse.store.manifest import RESTORE
from warehouse.text.table import table


def verify(root: Path, as_json: bool = False) -> None:
    """The exit status is 1 if anything is damaged."""
    found = commands.verify.verify(root, console)
    if as_json:
        print_json(list(map(vars, found)))
    elif found:
        print(table(list(vars(found[0])), [list(vars(damage).values()) for damage in found]))
        console.say(f"Copy each of these files back from a backup, under the same name. Otherwise: {RESTORE}")
    raise typer.Exit(bool(found))


def backup(
    root: Path,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder, which becomes a warehouse.")],
) -> Any:
    """The copy has the data, results, warehouse.toml and your views, but no source files or plots."""
    commit = commands.backup.backup(root, folder, console)
    return {"folder": folder.expanduser().resolve(), "commit": commit}


def vacuum(
    root: Path,
    grace_minutes: Annotated[float, "Keep files that clients may have read in the last minutes."] = 60,
) -> Any:
    """Afterwards, undo cannot bring back a replaced load, and earlier runs leave the schema `history`."""
    freed = commands.vacuum.vacuum(root, grace_minutes, console)
    return {"bytes_freed": freed}


def completion(
    context: typer.Context,
    shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(help="Your shell.")],
    line: Annotated[str | None, typer.Option(hidden=True)] = None,
    word: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    """It changes no file. To use it, put one of these lines in the shell's start-up file:

    \b
    eval "$(warehouse completion bash)"    # ~/.bashrc
    eval "$(warehouse completion zsh)"     # ~/.zshrc, after compinit
    warehouse completion fish | source     # ~/.config/fish/config.fish
    """
    from warehouse.cli.completion import SCRIPTS, completions, for_bash

    if line is None:
        print(SCRIPTS[shell])
        return
    found = completions(context.find_root().command, line)
    for candidate in for_bash(found, line, word) if shell == "bash" else found:
        print(candidate)
