"""The options that a file of any format takes."""

from dataclasses import dataclass
from typing import Annotated, Literal


class InputFile:
    """Annotates an option that names a further file. A change in that file makes the load run again."""


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    format: Annotated[str | None, "The file's format, where its name and header do not show it."] = None
    sheet: Annotated[str | None, "The sheet to read from a workbook."] = None
    missing: Annotated[tuple[str, ...], "A further code for a missing value, such as -9."] = ()
    copies: Annotated[
        Literal["correct", "merge", "separate"] | None,
        "Whether a copy of stored data corrects its names, takes the stored names, or is separate data.",
    ] = None
