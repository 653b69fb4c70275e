"""Gives the SQL shell a history and completion, where Python has readline."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from warehouse.commands import browsing
from warehouse.errors import WarehouseError
from warehouse.execution.progress import Listener
from warehouse.queries import read_macros

MAX_HISTORY_ENTRIES = 1000
BEFORE_A_VIEW = re.compile(r"(?i)\b(from|join|describe|summarize|pivot|unpivot)\s+$")


class Editor:
    def __init__(self, root: Path, commands: Mapping[str, Sequence[str]]) -> None:
        """`commands` has each dot command, with the words that may follow it."""
        self.pending = ""  # the statement's earlier lines
        self._root, self._commands = root, commands
        self._matches: list[str] = []
        self._readline: Any = None
        self._history = platformdirs.user_state_path("warehouse") / "sql_history.json"
        with suppress(ImportError):
            import readline

            self._readline = readline
            readline.set_auto_history(False)  # a statement is one entry, however many lines it has
            readline.set_completer(self._complete)
            readline.set_completer_delims(" \t\n,;()=<>+-*/'\"")
            is_libedit = "libedit" in (readline.__doc__ or "")
            readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
            for entry in self._stored():
                readline.add_history(entry)

    def remember(self, entry: str) -> None:
        if not entry or not self._readline:
            return
        with suppress(OSError, ValueError):
            if entry != self._readline.get_history_item(self._readline.get_current_history_length()):
                self._readline.add_history(entry)
                entries = [*self._stored(), entry][-MAX_HISTORY_ENTRIES:]  # includes those of other shells
                self._history.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._history.write_text(json.dumps(entries, indent=0), encoding="utf-8")

    def _stored(self) -> list[str]:
        with suppress(OSError, ValueError, TypeError):
            return list(map(str, json.loads(self._history.read_bytes())))
        return []

    def _complete(self, word: str, index: int) -> str | None:
        if index == 0:
            line = self._readline.get_line_buffer()
            before = self.pending + line[: self._readline.get_begidx()]
            self._matches = self.matches(word, before, self.pending + line)
        return self._matches[index] if index < len(self._matches) else None

    def matches(self, word: str, before: str, statement: str) -> list[str]:
        """Return the completions of a word. The columns of views that the statement names come first."""

        def starting(names: Iterable[str]) -> list[str]:
            return sorted({name for name in names if name.lower().startswith(word.lower())})

        if not before.strip() and word.startswith("."):
            return starting(self._commands)
        if words := self._commands.get(before.strip()):
            return starting(words)
        try:
            columns = browsing.columns(self._root, Listener())
        except WarehouseError:
            return []
        views = starting(view for view in columns if "." not in view or "." in word)
        macros = read_macros()
        if BEFORE_A_VIEW.search(before):
            bracket = "" if before.lstrip().startswith(".") else "("
            views = starting([*views, *(macro.name + bracket for macro in macros)])
            return views or starting(view.partition(".")[0] + "." for view in columns if "." in view)
        alias = word[: word.rfind(".") + 1]
        words = re.findall(r"[\w.]+", statement.lower())
        near = [column.column for view in columns.keys() & words for column in columns[view]]
        for macro in (macro for macro in macros if macro.name in words):
            near += [c.column for c in browsing.describe(self._root, macro.name, Listener())[1]]
            near += re.findall(r"(\w+) :=", macro.usage)
        others = [column.column for found in columns.values() for column in found]
        return starting(alias + name for name in near) or starting(
            [*views, *(alias + name for name in others)]
        )
