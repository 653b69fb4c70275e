"""Runs statements and dot commands, typed or from a script. Each sees the latest commit."""

import itertools
import re
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from warehouse.cli.console import Console, say
from warehouse.cli.line_editing import Editor
from warehouse.cli.listings import print_columns, print_views
from warehouse.cli.output import write
from warehouse.commands import browsing
from warehouse.commands.sql import run_query
from warehouse.errors import DataError, UsageError, WarehouseError, suggestion
from warehouse.store.readonly import tokens
from warehouse.store.session import file_errors

FORMATS = ("table", "csv", "tsv", "spreadsheet", "json")
COMMANDS = {
    ".tables [all]": "List the views and macros; with all, also the empty views of results.",
    ".describe VIEW": "Show the columns of a view or macro.",
    ".format [FORMAT]": f"Show or set the format: {', '.join(FORMATS)}.",
    ".help": "Show this.",
    ".quit": "Leave, as Ctrl-D does.",
}
COMMAND_NAMES = [command.split()[0] for command in COMMANDS]
COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
QUIT = (".quit", ".exit")
PROMPT, CONTINUATION_PROMPT = "warehouse> ", "       ... "


class _ConsoleWithoutRepeats(Console):
    """Prints each message once, as every statement opens the warehouse again and repeats its warnings."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            super().say(message)


@dataclass
class Shell:
    root: Path
    form: str
    console: Console
    output: Path | None = None

    def run(self, statement: str) -> None:
        if not statement.startswith("."):
            with run_query(self.root, statement, None, self.console) as relation:
                write(relation, self.form, self.output)
            return
        match statement.rstrip("; ").split(maxsplit=1):
            case [".tables"] | [".tables", "all" | "--all"] as words:
                overview = browsing.overview(self.root, self.console, shows_empty=len(words) > 1)
                print_views(overview, ".tables all")
            case [".describe", view]:
                print_columns(*browsing.describe(self.root, view, self.console))
            case [".format"]:
                print(self.form)
            case [".format", form] if form.lower() in FORMATS:
                self.form = form.lower()
            case [".format", form]:
                raise DataError(f"There is no format {form!r}.", fix=suggestion(form, FORMATS, "formats"))
            case [".help"]:
                print("\n".join(f"{command:18}{text}" for command, text in COMMANDS.items()))
                print("A statement ends with ; and may span lines. Tab completes names; Ctrl-C cancels.")
            case [name, *_]:
                usage = next((f"Write: {command}" for command in COMMANDS if command.split()[0] == name), "")
                fix = usage or suggestion(name, COMMAND_NAMES, "commands")
                raise DataError(f"There is no command {statement!r}.", fix=fix)
        sys.stdout.flush()  # results bypass this buffer


def split(text: str) -> tuple[list[str], str]:
    """Return the complete statements and dot commands that start a text, and the rest."""
    found: list[str] = []
    start, is_open = 0, False
    for position, word in tokens(text):
        if word == "." and not is_open:
            command, _, rest = text[position:].partition("\n")
            following, rest = split(rest)
            return [*found, command.strip(), *following], rest
        if word == ";" and is_open:
            found.append(text[start:position].strip())
        if word == ";" or not is_open:
            start = position + (word == ";")
        is_open = word != ";"
    rest = text[start:]
    return found, rest if is_open or COMMENT.sub("", rest).strip() else ""


def run_script(root: Path, text: str, source: str, form: str, output: Path | None) -> None:
    """Run the statements in order, up to the first that fails. The last one needs no semicolon."""
    complete, rest = split(text)
    statements = list(itertools.takewhile(lambda s: s and s not in QUIT, [*complete, rest.strip()]))
    if not statements:
        raise UsageError(f"{source} holds no query.", fix="Give one, such as: select * from blups")
    if len(statements) > 1 and (output or form not in FORMATS):
        raise UsageError(f"{source} holds {len(statements)} statements, and a file takes the result of one.")
    with closing(_ConsoleWithoutRepeats()) as console:
        shell, position = Shell(root, form, console, output), 0
        for statement in statements:
            position = text.index(statement, position)
            try:
                shell.run(statement)
            except WarehouseError as error:
                line = text.count("\n", 0, position) + 1
                raise type(error)(f"{source}, line {line}: {error.message}", fix=error.fix) from None
            position += len(statement)


def read_script(path: Path | None) -> str:
    """Return the text of a file, or of standard input."""
    try:
        with file_errors():
            return (path.read_bytes() if path else sys.stdin.buffer.read()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path or 'The input'} is not valid UTF-8.", fix="Save it as UTF-8.") from None


def interact(root: Path, form: str) -> None:
    shell = Shell(root, form, _ConsoleWithoutRepeats())
    editor = Editor(root, dict.fromkeys(COMMAND_NAMES, ()) | {".format": FORMATS, ".tables": ["all"]})
    say(f"{root}\nEnd each statement with ; and leave with Ctrl-D. .help lists the commands.")
    while True:
        try:
            entry = _typed(editor)
            editor.remember(entry)
            for statement in split(entry)[0]:
                if statement.rstrip("; ") in QUIT:
                    return
                shell.run(statement)
        except WarehouseError as error:
            shell.console.close()
            say(f"Error: {error}")
        except KeyboardInterrupt:
            shell.console.close()
            say("\nCancelled.")
        except EOFError:
            print()
            return


def _typed(editor: Editor) -> str:
    """Read lines until they end with a complete statement."""
    editor.pending = ""
    while not editor.pending or split(editor.pending)[1]:
        editor.pending += input(CONTINUATION_PROMPT if editor.pending else PROMPT) + "\n"
    return editor.pending.strip()
