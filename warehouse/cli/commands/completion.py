"""The command that gives a shell its completion."""

from typing import Annotated, Literal

import typer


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
    for own in for_bash(found, line, word) if shell == "bash" else found:
        print(own)
