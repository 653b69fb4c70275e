"""Puts the entries of a study in order of need."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from warehouse.analytics import CATALOGUE
from warehouse.analytics.results import MADE_BY, RESULT_LISTS
from warehouse.errors import InputError
from warehouse.runs.options import name_options, named_entries, resolve_options
from warehouse.runs.records import title_of
from warehouse.store.project import SETTINGS, Entry, Project

Key = tuple[str, str]  # an analysis, and its result's name
# The options that name another analysis's result, besides those spelt ANALYSIS_name.
NAMES_A_RESULT = {
    "against": "impute",
    "compare": "cluster",
    "dataset": "impute",
    "distance": "distance",
    "other_name": "gwas",
    "snp_set": "prune",
    "snps": "prune",
}
# `discriminant` reads this, which the catalogue lists later. It is no need, as marker distances ignore it.
TRAIT_PCA = ("pca", "traits")


@dataclass(frozen=True)
class Step:
    analysis: str
    options: Any  # settled, but for the names of accessions
    is_optional: bool
    needs: tuple[Key, ...] = ()  # the other steps that its settings name

    @property
    def key(self) -> Key:
        return self.analysis, self.options.name


def title(key: Key) -> str:
    return title_of({"analysis": key[0], "trait": "", "name": key[1]})


def ordered_steps(project: Project) -> list[Step]:
    """Check every entry. The catalogue's order serves what is read by default; what is named goes first."""
    entries = {(a, name): entry for a in CATALOGUE for name, entry in named_entries(project, a).items()}
    steps: dict[Key, Step] = {}

    def add(key: Key, waiting: tuple[Key, ...]) -> None:
        if key in waiting:
            circle = " needs ".join(map(title, [*waiting[waiting.index(key) :], key]))
            fix = "Add an entry of another name for the first step, such as on all accessions."
            raise InputError(f"{project.root / SETTINGS}: {circle}.", fix=fix)
        if key in steps:
            return
        (analysis, name), entry = key, entries[key]
        settings = project.analyses.get(analysis, {}) | entry.options
        named = _named_results(analysis, settings, list(entries))
        needs = tuple(other for other in named if other in entries)
        implied = [TRAIT_PCA] if settings.get("discriminant") and TRAIT_PCA in entries else []
        for other in (*needs, *implied, *_queried(entry, entries)):
            add(other, (*waiting, key))
        options = resolve_options(project, analysis, {"name": name}, None)
        steps[key] = Step(analysis, options, entry.is_optional, needs)

    for key in entries:
        add(key, ())
    return list(steps.values())


def _queried(entry: Entry, entries: dict[Key, Entry]) -> Iterator[Key]:
    """Yield the entries whose views an entry's queries read, but for those that wait for the same query."""

    def queries(of: Entry) -> dict[str, str]:
        return {own.name: own.sql for query in of.queries.values() for own in query.with_those_used()}

    for name, sql in queries(entry).items():
        makers = {MADE_BY.get(word) for word in re.findall(r"\w+", sql.lower())}
        yield from (key for key, other in entries.items() if key[0] in makers and name not in queries(other))


def _named_results(analysis: str, settings: dict[str, Any], listed: list[Key]) -> Iterator[Key]:
    lists = {RESULT_LISTS[of].name_of(name): (of, name) for of, name in listed if of in RESULT_LISTS}
    for option, value in settings.items():
        if option in name_options(analysis):
            if isinstance(value, str) and value in lists:
                yield lists[value]
        elif option == "by":
            word, _, name = value.partition(":")
            if word == "cluster":
                yield word, name or "default"
        elif option in NAMES_A_RESULT or option.endswith("_name"):
            maker = NAMES_A_RESULT.get(option, option.removesuffix("_name"))
            yield from ((maker, str(name)) for name in (value if isinstance(value, list) else [value]))
