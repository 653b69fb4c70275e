"""The error for a file that can be read in several ways."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from warehouse.errors import InputError

Flags = Mapping[str, Any]
PLACEHOLDER = "NAME"  # in an answer, a value that the user must write


class AmbiguousError(InputError):
    """Only the user can say what a file means. Each interpretation comes with the flags that select it.

    The flags apply to `path`, which is by default the file that is being loaded.
    """

    def __init__(
        self, message: str, readings: Mapping[str, Flags], fix: str = "", path: Path | None = None
    ) -> None:
        super().__init__(message, fix=fix)
        self.readings, self.path = readings, path
