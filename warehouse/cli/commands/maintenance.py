"""The commands that verify, copy and clean a warehouse, and set up shell completion."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from warehouse.cli.commands import AsJson, Directory, console, root_of
from warehouse.cli.scripts import print_json
from warehouse.store.manifest import RESTORE
from warehouse.text.table import table


def verify(context: typer.Context, as_json: AsJson = False, directory: Directory = None) -> None:
    """The exit status is 1 if anything is damaged."""
    from warehouse.commands.verify import verify

    found = verify(root_of(context, directory), console)
    if as_json:
        print_json(list(map(vars, found)))
    elif found:
        print(table(list(vars(found[0])), [list(vars(damage).values()) for damage in found]))
        console.say(f"Copy each of these files back from a backup, under the same name. Otherwise: {RESTORE}")
    raise typer.Exit(bool(found))


def backup(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder, which becomes a warehouse.")],
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """The copy has the data, results, warehouse.toml and your views, but no source files or plots."""
    from warehouse.commands.backup import backup

    commit = backup(root_of(context, directory), folder, console)
    if as_json:
        print_json({"folder": folder.expanduser().resolve(), "commit": commit})


def vacuum(
    context: typer.Context,
    grace_minutes: Annotated[
        float, typer.Option(help="Keep files that clients may have read in the last minutes.")
    ] = 60,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Afterwards, undo cannot bring back a replaced load, and earlier runs leave the schema `history`."""
    from warehouse.commands.vacuum import vacuum

    freed = vacuum(root_of(context, directory), grace_minutes, console)
    if as_json:
        print_json({"bytes_freed": freed})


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
