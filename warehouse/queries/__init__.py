"""One SQL file per view, named after it. The views in `internal/` belong to the schema `stored`.

A view that belongs to one analysis is in that analysis's folder.
A file starts with the view's comment, followed by column comments of the form `-- column: text`.
A column without a comment inherits it from a column of the same name in an upstream view or stored table.
Views refer to each other with their schema, as in `main.plots`. This determines the order of definition.
Thresholds are macros, such as `filter_min_maf()`, which the store defines from warehouse.toml.
"""

import graphlib
import re
from pathlib import Path
from typing import NamedTuple

from warehouse.analytics import CATALOGUE, folder_of

FOLDER = Path(__file__).parent


class View(NamedTuple):
    name: str  # with its schema
    comment: str
    column_comments: dict[str, str]
    sql: str
    reads: list[str]


def view_files() -> list[Path]:
    folders = [FOLDER, FOLDER / "internal", *map(folder_of, CATALOGUE)]
    return [path for folder in folders for path in sorted(folder.glob("*.sql"))]


def _name_of(path: Path) -> str:
    is_internal = f"create or replace view stored.{path.stem} " in path.read_text(encoding="utf-8")
    return f"{'stored' if is_internal else 'main'}.{path.stem}"


def read_views() -> list[View]:
    """Return every view, each after those that it reads."""
    files, views = dict(sorted((_name_of(path), path) for path in view_files())), {}
    for name, path in files.items():
        header, create, body = path.read_text(encoding="utf-8").partition("create or replace")
        sentences, columns = [], {}
        for line in header.splitlines():
            if match := re.fullmatch(r"-- ([a-z_0-9]+): (.+)", line):
                columns[match[1]] = match[2]
            else:
                sentences.append(line.removeprefix("-- "))
        named = dict.fromkeys(re.findall(r"\b(?:main|stored)\.\w+", body))
        reads = [other for other in named if other in files and other != name]
        views[name] = View(name, " ".join(sentences), columns, create + body, reads)
    order = graphlib.TopologicalSorter({name: view.reads for name, view in views.items()})
    return [views[name] for name in order.static_order()]
