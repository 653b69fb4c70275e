"""The options that choose the plots of an analysis."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any

from warehouse.errors import UsageError
from warehouse.text.quoting import quoted

LIMITED, CHECKS_NAMED = "limited_to_plots", "checks_named"  # codes of notes
MAX_LABEL_LENGTH = 60
PLAIN_VALUE = re.compile(r"[\w.-]+")


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    """An analysis whose options inherit these reads only the chosen plots, and results made from them."""

    trial: Annotated[
        tuple[str, ...], "Use only the trials with this name or pattern, such as 'AYT*'; repeatable."
    ] = ()
    year: Annotated[tuple[str, ...], "Use only the plots of this year or season; repeatable."] = ()
    location: Annotated[tuple[str, ...], "Use only the plots at this location; repeatable."] = ()
    where: Annotated[
        str | None, "Use only the plots that meet this SQL condition on their design, attributes and traits."
    ] = None
    check: Annotated[
        tuple[str, ...], "An accession that is a check; repeatable. Overrides the marks in the files."
    ] = ()


CHOICE_OPTIONS = tuple(field.name for field in fields(PlotOptions))


class PlotChoice(PlotOptions):
    """The values of those options alone. It is false if none is set."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "PlotChoice":
        """Take the choice from an analysis's options. The order of repeated flags does not matter."""
        where = options.get("where")
        if where is not None and not where.strip():
            raise UsageError("--where is empty.", fix='Give a condition, such as "year >= 2020".')
        lists = {name: tuple(sorted(options.get(name, ()))) for name in CHOICE_OPTIONS if name != "where"}
        return cls(where=where, **lists)

    def __bool__(self) -> bool:
        return bool(self.given)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    @property
    def limits_plots(self) -> bool:
        return bool(self.given.keys() - {"check"})

    @property
    def flags(self) -> str:
        """The flags that limit the plots, as they could be typed."""
        pairs = [(name, value) for name, value in self._pairs() if name != "check"]
        return " ".join(f"--{name} {_quoted(value)}" for name, value in pairs)

    @property
    def label(self) -> str:
        """A name for results with this choice, such as "year=2020". A digest stands for any unusual text."""
        pairs = self._pairs()
        label = ",".join(f"{name}={value}" for name, value in pairs)
        if len(label) <= MAX_LABEL_LENGTH and all(PLAIN_VALUE.fullmatch(value) for _, value in pairs):
            return label
        return f"{','.join(self.given)}={hashlib.sha256(repr(pairs).encode()).hexdigest()[:8]}"

    def _pairs(self) -> list[tuple[str, str]]:
        lists = {name: [value] if isinstance(value, str) else value for name, value in self.given.items()}
        return [(name, value) for name, values in lists.items() for value in values]


def choice_of(options: object) -> PlotChoice:
    return PlotChoice.of(vars(options) if isinstance(options, PlotOptions) else {})


def _quoted(value: str) -> str:
    return f'"{value}"' if "'" in value and '"' not in value else quoted(value)
