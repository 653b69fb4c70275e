"""Completes a command line. The shell passes the line up to the cursor, and reads one candidate per line."""

import contextlib
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from warehouse import analytics
from warehouse.errors import WarehouseError
from warehouse.execution.progress import Listener
from warehouse.schema.analysis import ResultOf
from warehouse.schema.options import marked_values
from warehouse.store.project import find_root

SCRIPTS = {
    "bash": """\
_warehouse() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        COMPREPLY+=("$word")
    done < <(warehouse completion bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
}
complete -o default -F _warehouse warehouse""",
    "zsh": """\
#compdef warehouse
_warehouse() {
    local -a found
    found=(${(f)"$(warehouse completion zsh --line="${(j: :)words[1,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _warehouse ]]; then _warehouse "$@"; else compdef _warehouse warehouse; fi""",
    "fish": """\
function __warehouse_words
    set -l line (commandline -cp | string collect)
    warehouse completion fish --line="$line" 2>/dev/null | string match -r '.+'
    or __fish_complete_path (commandline -ct)
end
complete -c warehouse -f -a '(__warehouse_words)'""",
}
TRAITS = "select trait from traits"
# The query that lists the possible values of each flag.
VALUES = {
    "trait": TRAITS,
    "other_trait": TRAITS,
    "dataset": "select dataset from datasets",
    "datasets": "select dataset from datasets",
    "trial": "select trial from trials",
    "accessions": "select distinct list from accession_lists",
    "view": "select view_name from duckdb_views() where schema_name = 'main' and not internal",
}


def completions(top: Any, line: str) -> list[str]:
    """Return the completions of the line's last word. If there are none, the shell offers files."""
    (_, *before, word), _ = _split(line)
    flag, is_joined, value = word.partition("=") if word.startswith("--") else ("", "", "")
    with contextlib.suppress(WarehouseError):
        found = _candidates(top, [*before, flag], value) if is_joined else _candidates(top, before, word)
        whole = {f"{flag}={text}" if is_joined else text for text in found if text.isprintable()}
        return sorted(text for text in whole if text.startswith(word))
    return []


def for_bash(found: list[str], line: str, word: str) -> list[str]:
    """Bash replaces only `word`, which starts after the last = or :, and leaves the quoting to us."""
    words, quote = _split(line)
    kept = len(words[-1]) - len(_split(quote + word)[0][-1])
    special = {"": r"[^\w.,/@%+=:-]", '"': r'["$`\\]', "'": "'"}[quote]
    return [re.sub(special, r"'\\''" if quote == "'" else r"\\\g<0>", text[kept:]) for text in found]


def _split(line: str) -> tuple[list[str], str]:
    """Return the words, of which the last may be empty, and the quote that is still open."""
    for quote in ("", '"', "'"):
        with contextlib.suppress(ValueError):
            *words, last = shlex.split(f"{line}.{quote}")
            return [*words, last[:-1]], quote
    return [line], ""


def _candidates(command: Any, before: list[str], word: str) -> Iterable[str]:
    context, directory, waiting = command.context_class(command), None, None
    arguments: list[str] = []
    for typed in before:
        if waiting:
            directory, waiting = typed if waiting.name == "directory" else directory, None
        elif typed.startswith("-"):
            waiting = next((p for p in command.params if typed in p.opts and not p.is_flag), None)
            directory = typed.partition("=")[2] if typed.startswith("--directory=") else directory
        elif hasattr(command, "commands"):
            if typed not in command.commands:
                return []
            command = command.resolve_command(context, [typed])[1]
        else:
            arguments.append(typed)
    if waiting:
        return _result_names(command.name, waiting.name, directory) or _values(waiting, context, directory)
    if word.startswith("-"):
        options = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
        return ["--help", *(flag for param in options for flag in (*param.opts, *param.secondary_opts))]
    if hasattr(command, "commands"):
        return list(command.commands)
    argument = next((param for param in command.params if param.param_type_name == "argument"), None)
    if argument and argument.name == "result":
        if not arguments:
            return _stored("select analysis from runs where is_current", directory)
        is_analysis = len(arguments) == 1 and arguments[0] in analytics.CATALOGUE
        query = f"select trait from runs where is_current and analysis = '{arguments[0]}'"
        return _stored(query, directory) if is_analysis else []
    return _values(argument, context, directory) if argument else []


def _result_names(command: str, flag: str, directory: str | None) -> list[str]:
    """Return the stored results that this flag of an analysis can name."""
    if command in analytics.CATALOGUE and flag not in VALUES:
        for mark, _ in marked_values(analytics.find_analysis(command).options, {flag: True}, ResultOf):
            if not mark.is_prefixed:
                query = f"select name from runs where is_current and analysis = '{mark.analysis}'"
                return _stored(query, directory)
    return []


def _values(parameter: Any, context: Any, directory: str | None) -> Iterable[str]:
    if parameter.name in VALUES:
        return _stored(VALUES[parameter.name], directory)
    items = parameter.shell_complete(context, "")
    return [item.value for item in items if item.type == "plain" and item.value]


def _stored(query: str, directory: str | None) -> list[str]:
    from warehouse.commands.sql import run_query

    root = find_root(Path(directory).expanduser() if directory else None)
    with run_query(root, query, None, Listener()) as relation:
        return [value for (value,) in relation.fetchall() if value]
