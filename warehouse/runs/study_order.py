"""Orders the entries of a study by their dependencies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from warehouse.analytics import CATALOGUE, find_analysis
from warehouse.analytics.results import MADE_BY, RESULT_LISTS
from warehouse.errors import InputError
from warehouse.runs.options import name_options, named_entries, resolve_options
from warehouse.runs.records import title_of
from warehouse.schema.analysis import ResultOf, RunsAfter
from warehouse.schema.options import marked_values
from warehouse.store.project import SETTINGS, Entry, Project

Key = tuple[str, str]  # an analysis, and its result's name


@dataclass(frozen=True)
class Step:
    analysis: str
    options: Any  # resolved, except for the names of accessions
    is_optional: bool
    needs: tuple[Key, ...] = ()  # the other steps that its settings name

    @property
    def key(self) -> Key:
        return self.analysis, self.options.name


def title(key: Key) -> str:
    return title_of({"analysis": key[0], "trait": "", "name": key[1]})


def ordered_steps(project: Project) -> list[Step]:
    """Check the entries, and return them in catalogue order, but each after the results that it names."""
    entries = {(a, name): entry for a in CATALOGUE for name, entry in named_entries(project, a).items()}
    steps: dict[Key, Step] = {}

    def add(key: Key, waiting: tuple[Key, ...]) -> None:
        if key in waiting:
            circle = " needs ".join(map(title, [*waiting[waiting.index(key) :], key]))
            fix = "Add an entry with another name for the first step, for example on all accessions."
            raise InputError(f"{project.root / SETTINGS}: {circle}.", fix=fix)
        if key in steps:
            return
        (analysis, name), entry = key, entries[key]
        settings = project.analyses.get(analysis, {}) | entry.options
        needs = tuple(other for other in _named_results(analysis, settings, entries) if other in entries)
        flags = marked_values(find_analysis(analysis).options, settings, RunsAfter)
        for other in (*needs, *((mark.analysis, mark.name) for mark, _ in flags), *_queried(entry, entries)):
            if other in entries:
                add(other, (*waiting, key))
        options = resolve_options(project, analysis, {"name": name}, None)
        steps[key] = Step(analysis, options, entry.is_optional, needs)

    for key in entries:
        add(key, ())
    return list(steps.values())


def _queried(entry: Entry, entries: dict[Key, Entry]) -> Iterator[Key]:
    """Yield the entries whose views this entry's queries read, except those that use the same query."""

    def queries(of: Entry) -> dict[str, str]:
        return {used.name: used.sql for query in of.queries.values() for used in query.with_those_used()}

    for name, sql in queries(entry).items():
        makers = {MADE_BY.get(word) for word in re.findall(r"\w+", sql.lower())}
        yield from (key for key, other in entries.items() if key[0] in makers and name not in queries(other))


def _named_results(analysis: str, settings: dict[str, Any], entries: dict[Key, Entry]) -> Iterator[Key]:
    """Yield the results that the settings name, directly or as a list of accessions."""
    lists = {RESULT_LISTS[of].name_of(name): (of, name) for of, name in entries if of in RESULT_LISTS}
    for option in name_options(analysis):
        if isinstance(value := settings.get(option), str) and value in lists:
            yield lists[value]
    for mark, value in marked_values(find_analysis(analysis).options, settings, ResultOf):
        if name := mark.result_name(str(value)):
            yield mark.analysis, name
