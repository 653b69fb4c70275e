"""The options that a file of any format takes."""

from dataclasses import dataclass
from typing import Annotated, Literal


class InputFile:
    """Annotates an option that names another input file. The load is repeated when that file changes."""


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    format: Annotated[str | None, "The file's format, if it cannot be detected."] = None
    sheet: Annotated[str | None, "The sheet to read from a workbook."] = None
    missing: Annotated[tuple[str, ...], "An additional code for a missing value, such as -9."] = ()
    copies: Annotated[
        Literal["correct", "merge", "separate"] | None,
        "For a copy of stored data: correct the stored names, merge under them, or keep it separate.",
    ] = None
