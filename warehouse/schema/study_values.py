"""The [values] of warehouse.toml, which entries refer to as "$NAME". A value may be a query of results."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from warehouse.errors import DataError, InputError, suggestion

REFERENCE = re.compile(r"\$([A-Za-z_]\w*)")
TEXT_OR_COMMENT = re.compile(r"'[^']*'|--.*")


class NothingFoundError(DataError):
    """A value's query or a search finds nothing to work on, so an optional entry is skipped."""


@dataclass(frozen=True)
class Query:
    name: str
    sql: str
    uses: dict[str, Any]  # the earlier values that are its parameters
    if_empty: str  # the message if it returns no rows

    def with_those_used(self) -> Iterator["Query"]:
        yield self
        for value in self.uses.values():
            if isinstance(value, Query):
                yield from value.with_those_used()


def read_values(table: Any, where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a section, written [values].")
    values: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict) and "sql" in value:
            sql, if_empty = value["sql"], value.get("if_empty", f"The query of ${name} finds nothing.")
            if value.keys() - {"sql", "if_empty"} or not (isinstance(sql, str) and isinstance(if_empty, str)):
                fix = f'Write {name}.sql = "select ...".'
                raise InputError(f"{where}: {name} is not a valid query.", fix=fix)
            used = REFERENCE.findall(TEXT_OR_COMMENT.sub("", sql))
            uses = {other: _value(other, values, f"{where}, {name}") for other in used}
            values[name] = Query(name, sql, uses, if_empty)
        else:
            values[name] = value
    return values


def filled(options: Mapping[str, Any], values: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Replace each $NAME in the options by its value. An empty string leaves the option unset."""
    found = {}
    for option, value in options.items():
        if not (isinstance(value, str) and (match := REFERENCE.fullmatch(value))):
            found[option] = value
        elif (filling := _value(match[1], values, where)) != "":
            found[option] = filling
    return found


def _value(name: str, values: Mapping[str, Any], where: str) -> Any:
    if name not in values:
        fix = f"{suggestion(name, values, 'values')} A query can use only the values above it."
        raise InputError(f"{where}: [values] has no {name}.", fix=fix)
    return values[name]
