"""Prints messages, and progress bars on a terminal."""

import sys
from typing import Any

from warehouse.listener import Listener
from warehouse.report.text import printable


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


class Console(Listener):
    def __init__(self) -> None:
        self._bar: Any = None

    def say(self, message: str) -> None:
        self.close()
        say(message)

    def progress(self, task: str, share: float) -> None:
        if share >= 1:
            self.close()
        elif sys.stderr.isatty():
            if self._bar is None:
                self._bar = _start_bar(printable(task))
            self._bar.update(self._bar.task_ids[0], description=printable(task), completed=share)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def _start_bar(task: str) -> Any:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
    )
    bar.add_task(task, total=1)
    bar.start()
    return bar
