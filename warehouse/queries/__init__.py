"""One SQL file per view, named after it. The views in `internal/` belong to the schema `stored`.

A view that belongs to one analysis is in that analysis's folder.
A file starts with the view's comment, followed by column comments of the form `-- column: text`.
A column without a comment inherits it from a column of the same name in an upstream view or stored table.
Views refer to each other with their schema, as in `main.plots`. This determines the order of definition.
Thresholds are macros, such as `filter_min_maf()`, which the store defines from warehouse.toml.
A folder `macros/`, here or in an analysis's folder, has a file of the same form for each public table macro,
with a line `-- Example: QUERY`. Their columns without a comment inherit one from `MACRO_GLOSSARY`.
"""

import graphlib
import re
from pathlib import Path
from typing import NamedTuple

from warehouse.analytics import CATALOGUE, folder_of

FOLDER = Path(__file__).parent
MACRO_HELPERS = FOLDER / "macros" / "helpers.sql"
MACRO_GLOSSARY = ("genotype_calls", "variants")


class View(NamedTuple):
    name: str  # with its schema
    comment: str
    column_comments: dict[str, str]
    sql: str
    reads: list[str]


class Macro(NamedTuple):
    name: str
    usage: str  # the name and the parameters
    comment: str
    example: str
    column_comments: dict[str, str]
    sql: str


def view_files() -> list[Path]:
    folders = [FOLDER, FOLDER / "internal", *map(folder_of, CATALOGUE)]
    return [path for folder in folders for path in sorted(folder.glob("*.sql"))]


def _name_of(path: Path) -> str:
    is_internal = f"create or replace view stored.{path.stem} " in path.read_text(encoding="utf-8")
    return f"{'stored' if is_internal else 'main'}.{path.stem}"


def _read(path: Path) -> tuple[str, dict[str, str], str]:
    """Return a file's comment, the comments of its columns, and its SQL."""
    header, create, body = path.read_text(encoding="utf-8").partition("create or replace")
    sentences, columns = [], {}
    for line in header.splitlines():
        if match := re.fullmatch(r"-- ([a-z_0-9]+): (.+)", line):
            columns[match[1]] = match[2]
        else:
            sentences.append(line.removeprefix("-- "))
    return " ".join(sentences), columns, create + body


def macro_files() -> list[Path]:
    folders = [FOLDER, *map(folder_of, CATALOGUE)]
    return [path for folder in folders for path in sorted(folder.glob("macros/*.sql"))]


def read_macros() -> list[Macro]:
    """Return every public macro, each after those that it calls."""
    macros = {}
    for path in macro_files():
        if path != MACRO_HELPERS:
            text, columns, sql = _read(path)
            comment, _, example = text.partition(" Example: ")
            usage = sql.removeprefix("create or replace macro ").partition(" as table")[0]
            macros[path.stem] = Macro(path.stem, usage, comment, example, columns, sql)
    files = {name: file for file in macros for name in re.findall(r"macro ([\w.]+)\(", macros[file].sql)}
    calls = {
        file: [files[n] for n in files if f"{n}(" in m.sql and files[n] != file] for file, m in macros.items()
    }
    return [macros[name] for name in graphlib.TopologicalSorter(calls).static_order()]


def read_views() -> list[View]:
    """Return every view, each after those that it reads."""
    files, views = dict(sorted((_name_of(path), path) for path in view_files())), {}
    for name, path in files.items():
        comment, columns, sql = _read(path)
        named = dict.fromkeys(re.findall(r"\b(?:main|stored)\.\w+", sql))
        reads = [other for other in named if other in files and other != name]
        views[name] = View(name, comment, columns, sql, reads)
    order = graphlib.TopologicalSorter({name: view.reads for name, view in views.items()})
    return [views[name] for name in order.static_order()]
