"""Prints messages, and progress bars on a terminal."""

import sys
from collections.abc import Sequence
from typing import Any

from warehouse.execution.progress import Listener
from warehouse.text.table import printable


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


class Console(Listener):
    def __init__(self) -> None:
        self._bar: Any = None
        self._lines: dict[str, int] = {}

    def say(self, message: str) -> None:
        self.close()
        say(message)

    def ask(self, question: str, answers: Sequence[str]) -> int | None:
        """Ask only if a person is at the terminal, and so never under cron or in a pipeline."""
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        numbers = [str(number) for number in range(1, len(answers) + 1)]
        self.say("\n".join([question, *map("  {}. {}".format, numbers, answers)]))
        while True:
            print(
                "Type the number of the true statement, or Enter to stop: ",
                end="",
                file=sys.stderr,
                flush=True,
            )
            if not (typed := sys.stdin.readline().strip()):
                return None
            if typed in numbers:
                return numbers.index(typed)

    def progress(self, task: str, share: float) -> None:
        """Show one line for each running task."""
        if share >= 1:
            if task in self._lines:
                self._bar.remove_task(self._lines.pop(task))
            if not self._lines:
                self.close()
        elif sys.stderr.isatty():
            self._bar = self._bar or _start_bar()
            if task not in self._lines:
                self._lines[task] = self._bar.add_task(printable(task), total=1, completed=share)
            self._bar.update(self._lines[task], completed=share)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar, self._lines = None, {}


def _start_bar() -> Any:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,  # otherwise results would go to stderr
    )
    bar.start()
    return bar
