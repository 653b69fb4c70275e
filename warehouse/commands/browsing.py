"""Lists a warehouse's views and their columns."""

from pathlib import Path

from warehouse.execution.progress import Listener
from warehouse.store.project import read_project
from warehouse.store.session import reading
from warehouse.store.views import Column, View, describe_view, list_columns, list_views


def tables(root: Path, listener: Listener) -> list[View]:
    with reading(read_project(root), listener) as connection:
        return list_views(connection)


def describe(root: Path, view: str, listener: Listener) -> tuple[View, list[Column]]:
    with reading(read_project(root), listener) as connection:
        return describe_view(connection, view)


def columns(root: Path, listener: Listener) -> dict[str, list[Column]]:
    with reading(read_project(root), listener) as connection:
        return list_columns(connection)
