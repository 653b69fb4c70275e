"""Reads a row class: its annotations give each column's name, SQL type and comment.

Modules of row classes postpone their annotations, because evaluating them all adds 20 ms to a command.
"""

import datetime
import functools
import inspect
import typing
from typing import NamedTuple

SQL_TYPES: dict[object, str] = {
    str: "varchar",
    int: "bigint",
    float: "double",
    bool: "boolean",
    bytes: "blob",
    datetime.date: "date",
    datetime.datetime: "timestamp",
    list[str]: "varchar[]",
    list[int]: "bigint[]",
    list[float]: "double[]",
}


class Caveat(str):
    """A column's comment without which its values would be misread. An export of the column prints it."""


class Column(NamedTuple):
    name: str
    sql_type: str
    comment: str


@functools.cache
def columns_of(row: type) -> list[Column]:
    """Return the columns of a row class, those of its base classes first."""
    columns = []
    for base in reversed(row.__mro__):
        for name, annotation in inspect.get_annotations(base, eval_str=True).items():
            kind, comment = typing.get_args(annotation)
            columns.append(Column(name, SQL_TYPES[kind], comment))
    return columns


def comment_of(row: type) -> str:
    return " ".join((row.__doc__ or "").split())
