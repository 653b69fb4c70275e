"""Lists a warehouse's views and macros, and their columns."""

from pathlib import Path
from typing import NamedTuple

from warehouse.execution.progress import Listener
from warehouse.queries import read_macros
from warehouse.store.project import read_project
from warehouse.store.session import reading
from warehouse.store.views import Column, View, describe_view, empty_results, list_columns, list_views


class Overview(NamedTuple):
    sections: dict[str, list[View]]  # by heading, none of them empty
    n_hidden: int  # views of results that have no rows


def tables(root: Path, listener: Listener) -> list[View]:
    with reading(read_project(root), listener) as connection:
        return list_views(connection)


def overview(root: Path, listener: Listener, *, shows_empty: bool) -> Overview:
    """Return the key views, the user's own, the macros, and then the other views by field."""
    from warehouse.queries.fields import KEY_VIEWS, TITLES, field_of

    with reading(read_project(root), listener) as connection:
        views = list_views(connection)
        built_in = {view.view: view for view in views if view.kind == "built-in"}
        hidden = set() if shows_empty else empty_results(connection, list(built_in))
    sections: dict[str, list[View]] = {
        "Key views": [built_in[name] for name in KEY_VIEWS if name not in hidden],
        "Your own views": [view for view in views if view.kind == "own"],
        "Table macros": [View(macro.name + "()", "macro", macro.comment) for macro in sorted(read_macros())],
        **{title: [] for title in TITLES},
    }
    for name, view in built_in.items():
        if name not in hidden and name not in KEY_VIEWS:
            sections[field_of(name)].append(view)
    return Overview({heading: found for heading, found in sections.items() if found}, len(hidden))


def describe(root: Path, view: str, listener: Listener) -> tuple[View, list[Column]]:
    with reading(read_project(root), listener) as connection:
        return describe_view(connection, view)


def columns(root: Path, listener: Listener) -> dict[str, list[Column]]:
    with reading(read_project(root), listener) as connection:
        return list_columns(connection)
