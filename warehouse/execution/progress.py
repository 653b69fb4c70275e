"""Passes messages and progress from long-running work to its caller."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from warehouse.notes import Note, condense

T = TypeVar("T")


class Listener:
    """Receives messages and progress. This base class ignores them, and the command line prints them."""

    def say(self, message: str) -> None:
        """Receive a message."""

    def report(self, notes: Sequence[Note], heading: str = "", *, indent: bool = False) -> None:
        """Receive notes as records. By default they are passed to `say` as one message."""
        margin = "  " if heading or indent else ""
        lines = [f"{margin}{note}" for note in condense(list(notes))]
        if heading or lines:
            self.say("\n".join([heading, *lines] if heading else lines))

    def error(self, message: str) -> None:
        """Receive a failure that does not stop the command, such as that of one file among many."""
        self.say(f"Error: {message}")

    def ask(self, question: str, answers: Sequence[str]) -> int | None:
        """Return the index of the true answer about an ambiguous file, or None to stop with an error."""
        return None

    def progress(self, task: str, share: float) -> None:
        """Receive the completed fraction of a task. 1 ends the task. Tasks may be nested."""


_current: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Report the progress of all `tracked` loops in this thread to `listener`."""
    token = _current.set(listener)
    try:
        yield
    finally:
        _current.reset(token)


def tracked(items: Iterable[T], task: str, steps: int | Sequence[float] | None = None) -> Iterator[T]:
    """Yield the items and report progress. `steps` is their number, or the amount of work in each."""
    steps = len(items := list(items)) if steps is None else steps
    work = [1.0] * steps if isinstance(steps, int) else steps
    listener, total, done, left = _current.get(), sum(work), 0.0, iter(work)
    if listener is None or len(work) < 2:
        yield from items
        return
    listener.progress(task, 0)
    try:
        for item in items:
            yield item
            if (done := done + next(left, 0)) < total:
                listener.progress(task, done / total)
    finally:
        listener.progress(task, 1)
