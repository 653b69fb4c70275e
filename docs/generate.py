"""Writes commands.md from the commands' own flags, and tables.md from the views' comments."""

import inspect
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import typer

from warehouse import Listener, Warehouse, analytics
from warehouse.cli import guide
from warehouse.cli.main import app
from warehouse.commands import browsing
from warehouse.queries import read_macros
from warehouse.queries.fields import KEY_VIEWS, TITLES, analysis_of, field_of

T = TypeVar("T", bound=tuple[str, ...])
REFERENCE = Path(__file__).parent / "reference"
RENEW = "python3 dev.py python docs/generate.py"
NOTICE = f"<!-- Generated. To renew it: {RENEW} -->"
SHARED_FROM = 5  # a flag or column that this many have, with one meaning, is described once


class Flag(NamedTuple):
    name: str
    usage: str
    help: str


def commands(group: Any = None, words: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Yield each command as it is built when called, with its words after `warehouse`."""
    group = group or typer.main.get_command(app)
    context = typer.Context(group)
    for name in group.list_commands(context):
        command = group.resolve_command(context, [name])[1]
        if hasattr(command, "list_commands"):
            yield from commands(command, (*words, name))
        elif not command.hidden:
            yield " ".join((*words, name)), command


def flags(command: Any) -> list[Flag]:
    found, declared = [], inspect.signature(command.callback).parameters
    for parameter in command.params:
        names, text = parameter.opts, parameter.help or ""
        if parameter.param_type_name == "argument":
            name = (parameter.metavar or parameter.name).upper().strip("[].")
            usage = name + "..." * (parameter.nargs == -1)
            usage = usage if parameter.required else f"[{usage}]"
        else:
            name = max(names, key=len)
            usage = f"--[no-]{name[2:]}" if parameter.secondary_opts else ", ".join(names)
            if not parameter.is_flag:
                value = parameter.metavar or _value(declared[parameter.name].annotation)
                usage += f" {value}{'...' * parameter.multiple}"
            if parameter.default not in (None, False, (), []) and "Default" not in text:
                text += f" Default: {'on' if parameter.default is True else parameter.default}."
        if not parameter.hidden:
            found.append(Flag(name, usage, text))
    return found


def _value(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind))
    if get_args(kind):  # annotated, optional or a list
        return _value(get_args(kind)[0])
    return {int: "N", float: "X", Path: "PATH"}.get(kind, "TEXT")


def _text(text: str) -> str:
    """Keep plain text from being read as Markdown, and set its flags as code."""
    parts = re.split(r"(`[^`]*`|(?<![\w-])--[a-z]+(?:-[a-z0-9]+)*)", " ".join(text.split()))
    parts[::2] = [re.sub(r"([*<\\])", r"\\\1", part) for part in parts[::2]]
    parts[1::2] = [f"`{part.strip('`')}`" for part in parts[1::2]]
    return "".join(parts)


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    cells = [(heading, "Meaning"), ("---", "---"), *((f"`{key}`", _text(text)) for key, text in rows)]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells)


def _names(items: list[Any]) -> str:
    return ", ".join(f"`{item[0]}`" for item in items)


def _shared(items: Iterable[T]) -> dict[str, T]:
    """Return, by name, the commonest form of each flag or column that many have."""
    counts = Counter(items).most_common()
    return {item[0]: item for item, n in reversed(counts) if n >= SHARED_FROM}


def _links(names: list[str]) -> str:
    return ", ".join(f"[{name.removeprefix('run ')}](#{name.replace(' ', '-')})" for name in names)


def command_page() -> str:
    found = dict(commands())
    own = {name: [f for f in flags(command) if f.name != "--directory"] for name, command in found.items()}
    order = [name for field in guide.COMMANDS.values() for name in field]
    order += [f"run {name}" for field in guide.analyses_by_field().values() for name in field]
    names = [name for name in dict.fromkeys([*order, *found]) if name in found]
    runs = [name for name in names if name.startswith("run ")]
    others = [name for name in names if name not in runs]
    shared = _shared(flag for name in runs for flag in own[name])
    universal = [flag for flag in sorted(shared.values()) if all(flag in own[name] for name in runs)]

    def section(name: str) -> Iterator[str]:
        yield f"### {name}"
        yield _text(found[name].help.replace("\b", ""))
        if examples := guide.examples(*name.split()):
            yield "\n".join(["```sh", *examples, "```"])
        common = [flag for flag in own[name] if name in runs and shared.get(flag.name) == flag]
        if rest := [flag[1:] for flag in own[name] if flag not in common]:
            yield _table("Flag", rest)
        if named := [flag for flag in common if flag not in universal]:
            yield f"[Shared flags](#shared-flags): {_names(named)}."

    parts = [
        f"# Command reference\n{NOTICE}",
        "`-C FOLDER` names the warehouse. `N` is a whole number, `X` any number, and `...` marks what\n"
        "can be repeated. [Commands and Python](../guide/usage.md) has the exit statuses and "
        "`warehouse.toml`.",
        _index(guide.COMMANDS, "", others),
        "`warehouse run` takes one of these:",
        _index(guide.analyses_by_field(), "run ", runs),
        "## Commands",
        *(part for name in others for part in section(name)),
        "## Shared flags",
        f"Every analysis takes {_names(universal)}, and names the others that it takes.",
        _table("Flag", [flag[1:] for flag in sorted(shared.values())]),
        "## Analyses",
        *(part for name in runs for part in section(name)),
    ]
    return "\n\n".join(parts) + "\n"


def _index(fields: Mapping[str, Iterable[str]], prefix: str, known: list[str]) -> str:
    named = {field: [prefix + n for n in names if prefix + n in known] for field, names in fields.items()}
    return "\n".join(f"- **{field}:** {_links(names)}" for field, names in named.items())


def table_page(root: Path) -> str:
    views = {v.view: v.description for v in browsing.tables(root, Listener()) if v.kind == "built-in"}
    columns = {view: found for view, found in browsing.columns(root, Listener()).items() if view in views}
    shared = _shared(column for found in columns.values() for column in found)
    groups = defaultdict(list)
    for view in views:
        groups[analysis_of(view) or field_of(view)].append(view)

    def item(column: Any) -> str:
        return f"- `{column.column}` *{column.type}*: {_text(column.description)}"

    def section(view: str) -> Iterator[str]:
        yield f"### {view}"
        common = [column for column in columns[view] if shared.get(column.column) == column]
        named = f" Shared columns: {_names(common)}." if common else ""
        yield _text(views[view]) + named
        if rest := [item(column) for column in columns[view] if column not in common]:
            yield "\n".join(rest)

    def macro_section(macro: Any) -> Iterator[str]:
        yield f"### {macro.name}"
        yield f"`{macro.usage}`"
        yield _text(macro.comment)
        yield f"```sql\n{macro.example}\n```"
        found = browsing.describe(root, macro.name, Listener())[1]
        if found != columns["genotype_calls"]:
            yield "\n".join(map(item, found))

    macros = sorted(read_macros())
    titles = {title: title for title in TITLES if title in groups}
    titles |= {a: f"Results of {a}" for a in analytics.CATALOGUE if a in groups}
    parts = [
        f"# Table reference\n{NOTICE}",
        "`warehouse describe VIEW` prints the same, with the columns in order. [SQL](../guide/sql.md)\n"
        "says how to query, and the [cookbook](../guide/cookbook.md) has examples.",
        f"**Key views:** {_links(list(KEY_VIEWS))}",
        f"**Table macros:** {_links([macro.name for macro in macros])}",
        "\n".join(f"- **{title}:** {_links(groups[group])}" for group, title in titles.items()),
        "## Shared columns",
        "These mean the same in each view that names them as shared.",
        "\n".join(map(item, sorted(shared.values()))),
    ]
    for group, title in titles.items():
        parts += [f"## {title}", *(part for view in groups[group] for part in section(view))]
    parts += ["## Table macros", *(part for macro in macros for part in macro_section(macro))]
    return "\n\n".join(parts) + "\n"


def pages(empty_warehouse: Path) -> dict[Path, str]:
    return {REFERENCE / "commands.md": command_page(), REFERENCE / "tables.md": table_page(empty_warehouse)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path, text in pages(Warehouse.init(folder).path).items():
            path.write_text(text, encoding="utf-8", newline="\n")
