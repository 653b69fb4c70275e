"""Lays out --help: commands by field, long lists of flags under headings, and examples."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from warehouse.cli import guide

MAX_UNGROUPED_FLAGS = 14


def words_of(context: Any) -> list[str]:
    return [*words_of(context.parent), context.info_name] if context.parent else []


def no_such_command(context: Any, word: str) -> str:
    """Suggest both commands and analyses, as users often confuse the two."""
    commands = context.find_root().command.commands
    analyses = {name: f"warehouse run {name}" for name in commands["run"].commands}
    others = {name: f"warehouse {name}" for name in commands}
    lines = others | analyses if context.parent else analyses | others
    typed = word.lower()
    near = [typed] if typed in lines else difflib.get_close_matches(typed, lines)
    fix = f" Did you mean {' or '.join(repr(lines[name]) for name in near)}?" if near else ""
    return f"There is no {'analysis' if context.parent else 'command'} {word!r}.{fix}"


def write_commands(group: Any, context: Any, formatter: Any) -> None:
    summaries = {name: (name, command.short_help or command.help) for name, command in group.commands.items()}
    sections = guide.analyses_by_field() if context.parent else guide.COMMANDS
    _write_sections(formatter, summaries, sections, "Others")


def write_flags(command: Any, context: Any, formatter: Any) -> None:
    records: dict[str, dict[str, tuple[str, str]]] = {"argument": {}, "option": {}}
    for parameter in command.get_params(context):
        if record := parameter.get_help_record(context):
            records[parameter.param_type_name][parameter.name] = record
    headings: dict[str, str] = {}
    if len(records["option"]) > MAX_UNGROUPED_FLAGS:
        specific = {"run": guide.RUN_FLAGS, "load": guide.LOAD_FLAGS}.get(words_of(context)[0], {})
        headings = specific | guide.GENERAL_FLAGS
    _write_sections(formatter, records["argument"], {}, "Arguments")
    _write_sections(formatter, records["option"], {k: v.split() for k, v in headings.items()}, "Options")


def write_examples(context: Any, formatter: Any) -> None:
    words = words_of(context)
    first = ["warehouse init demo --example", "warehouse -C demo run all", "warehouse run gwas --help"]
    if lines := guide.examples(*words) if words else first:
        with formatter.section("Examples" if len(lines) > 1 else "Example"):
            for line in lines:  # never wrapped, so that it can be copied
                formatter.write(f"  {line}\n")


def _write_sections(
    formatter: Any, rows: Mapping[str, tuple[str, str]], sections: Mapping[str, Iterable[str]], rest: str
) -> None:
    placed = {name for names in sections.values() for name in names}
    width = max((len(term) for term, _ in rows.values() if len(term) <= 30), default=0)
    for heading, names in {rest: [name for name in rows if name not in placed], **sections}.items():
        if entries := [(rows[name][0].ljust(width), rows[name][1]) for name in names if name in rows]:
            with formatter.section(heading):
                formatter.write_dl(entries)
