"""Keeps each dataset that is made of others in step with them.

Such a dataset is stored whole, as a load of the kind merge. What is to be built follows from the current
loads and exclusions alone, so no command has to say what it changed.
"""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from warehouse.errors import DataError, count, listing
from warehouse.execution.progress import Listener
from warehouse.loaders.merging.parts import Recipe, read_part
from warehouse.store import provenance
from warehouse.store.counts import shown_datasets
from warehouse.store.draft import Draft

if TYPE_CHECKING:
    from warehouse.loaders.merging.plan import Plan


class Load(NamedTuple):
    """A load of genotypes."""

    load_id: int
    dataset: str
    sha256: str
    is_current: bool
    is_undone: bool
    recipe: Recipe | None  # None for a file
    parts: set[int]
    replaced: list[int]


def read_genotype_loads(draft: Draft) -> dict[int, Load]:
    rows = draft.connection.execute(
        """
        select
            load_id, kind, options, sha256, is_current, is_undone,
            (select list(part_load_id) from stored.merge_parts as p where p.load_id = loads.load_id),
            (select list(replaced_load_id) from stored.replacements where by_load_id = load_id)
        from loads where kind in ('genotypes', 'merge') order by load_id
        """
    ).fetchall()
    loads = {}
    for load_id, kind, text, digest, is_current, is_undone, parts, replaced in rows:
        options = json.loads(text)
        recipe = None
        if kind == "merge":
            recipe = Recipe(**options | {"datasets": tuple(options.get("datasets", ()))})
        loads[load_id] = Load(
            load_id,
            options["dataset"],
            digest,
            is_current,
            is_undone,
            recipe,
            set(parts or ()),
            replaced or [],
        )
    return loads


def rebuild_merged(draft: Draft, listener: Listener) -> list[str]:
    """Call after loading, undoing or excluding. Return the sentences that describe what was rebuilt."""
    loads = read_genotype_loads(draft)
    files = [load.dataset for load in loads.values() if load.is_current and not load.recipe]
    if len(set(files)) == len(files) and not any(load.recipe for load in loads.values()):
        return []
    merger = Merger(draft, loads, listener)
    merger.finish_undos()
    for dataset in dict.fromkeys(load.dataset for load in merger.loads.values() if load.is_current):
        merger.update(dataset)
    return merger.messages


class Merger:
    def __init__(self, draft: Draft, loads: dict[int, Load], listener: Listener) -> None:
        self._draft, self.loads, self._listener = draft, loads, listener
        self._visited: set[str] = set()
        self._waiting: set[str] = set()
        self.messages: list[str] = []

    def finish_undos(self) -> None:
        """Undoing a merge brings back its earlier builds, which were to go with it."""
        undone = {load.load_id for load in self.loads.values() if load.recipe and load.is_undone}
        earlier = []
        for load in reversed(self.loads.values()):
            for old in (self.loads[load_id] for load_id in load.replaced if load.load_id in undone):
                if old.recipe == load.recipe and old.load_id not in undone:
                    undone.add(old.load_id)
                    earlier.append(old.load_id)
        self._undo(earlier, "A later build of it was undone.")

    def current(self, dataset: str) -> list[Load]:
        return [load for load in self.loads.values() if load.is_current and load.dataset == dataset]

    def update(self, dataset: str) -> None:
        if dataset in self._visited:
            return
        self._visited.add(dataset)
        files = [load for load in self.current(dataset) if not load.recipe]
        built = next((load for load in reversed(self.current(dataset)) if load.recipe), None)
        if built and built.recipe and built.recipe.datasets:
            try:
                if files:
                    raise DataError("A file has that name again.")
                self.merge(built.recipe)
            except DataError as error:
                self._withdraw(dataset, error.message)
                self.messages.append(
                    f"Warning: the merge {dataset} is withdrawn. {error.message} "
                    "Once that is put right, run `warehouse merge` again."
                )
            built = None
        if len(files) > 1:
            batches = sorted(files, key=lambda load: (self._arrival(load.load_id), load.load_id))
            self._build(Recipe(dataset), batches, [()] * len(batches))
        elif built:
            self._withdraw(dataset, "The dataset no longer has several batches.")
            if files:
                self.messages.append(f"The dataset {dataset} is one file again: load {files[0].load_id}.")
                self.messages += self._follow_exclusions(dataset, built.load_id, files[0].load_id)

    def merge(self, recipe: Recipe) -> None:
        """Bring the datasets up to date, and then their merge."""
        self._waiting.add(recipe.dataset)
        try:
            for name in recipe.datasets:
                if name in self._waiting:
                    raise DataError(f"The dataset {name!r} would be a part of itself.")
                self.update(name)
                if not self.current(name):
                    raise DataError(f"Its dataset {name!r} is gone.")
        finally:
            self._waiting.remove(recipe.dataset)
        parts = [self.current(name)[-1] for name in recipe.datasets]
        excluded = {shown.load_id: shown.basis.excluded for shown in shown_datasets(self._draft)}
        self._build(recipe, parts, [excluded[part.load_id] for part in parts])

    @functools.cached_property
    def _arrival(self) -> Callable[[int], int]:
        """A corrected file keeps the turn of the one that it replaced."""
        first: dict[int, int] = {}
        for load in self.loads.values():
            first[load.load_id] = min(first.get(old, old) for old in [*load.replaced, load.load_id])
        return first.__getitem__

    def _build(self, recipe: Recipe, parts: list[Load], excluded: Sequence[Sequence[int]]) -> None:
        options = {name: value for name, value in dataclasses.asdict(recipe).items() if value}
        identity = provenance.as_json([options, [part.sha256 for part in parts], excluded])
        digest, ids = hashlib.sha256(identity.encode()).hexdigest(), [part.load_id for part in parts]
        earlier = [load for load in self.current(recipe.dataset) if load.recipe]
        if [(load.sha256, load.parts) for load in earlier] == [(digest, set(ids))]:
            return
        from warehouse.loaders.merging.write import write_union

        draft, plan = self._draft, self._plan(recipe, ids, excluded)
        load_id = draft.new_load_id()
        for load in earlier:
            draft.append_row("replacements", {"replaced_load_id": load.load_id, "by_load_id": load_id})
        summary = write_union(draft, load_id, plan, self._listener)
        if earlier or not recipe.datasets:
            before = (earlier or parts)[0].load_id
            summary += self._follow_exclusions(recipe.dataset, before, load_id)
        if n_excluded := sum(map(len, excluded)):
            summary.append(f"Left out, as excluded from their datasets: {count(n_excluded, 'sample')}.")
        source = (
            f"merge of {', '.join(recipe.datasets)}" if recipe.datasets else f"batches of {recipe.dataset}"
        )
        row = {"load_id": load_id, "kind": "merge", "source": source, "sha256": digest, "summary": summary}
        row |= {"size": 0, "modified_ns": 0, "options": provenance.as_json(options)}
        draft.append_row("loads", row | {"versions": provenance.versions(), "loaded_at": provenance.now()})
        self.loads = read_genotype_loads(draft)
        done = f"Merged {listing(recipe.datasets)}" if recipe.datasets else f"Joined {len(parts)} files"
        self.messages.append("\n  ".join([f"{done} into {recipe.dataset}, as load {load_id}", *summary]))

    def _follow_exclusions(self, dataset: str, before: int, after: int) -> list[str]:
        if not self._draft.manifest.tables.get("exclusions"):
            return []
        from warehouse.loaders.merging.exclusions import follow_exclusions

        return follow_exclusions(self._draft, dataset, before, after, self._arrival)

    def _plan(self, recipe: Recipe, ids: list[int], excluded: Sequence[Sequence[int]]) -> "Plan":
        from warehouse.loaders.merging.plan import make_plan

        connection = self._draft.connection
        parts = [read_part(connection, i, recipe, slots) for i, slots in zip(ids, excluded, strict=True)]
        return make_plan(connection, parts, recipe, self._arrival)

    def _withdraw(self, dataset: str, reason: str) -> None:
        """Hide every build, since hiding the last alone would bring back the one that it replaced."""
        own = (load for load in self.loads.values() if load.recipe and load.dataset == dataset)
        self._undo([load.load_id for load in own if not load.is_undone], reason)

    def _undo(self, ids: list[int], reason: str) -> None:
        if ids:
            rows = [{"undone_load_id": i, "reason": reason, "undone_at": provenance.now()} for i in ids]
            self._draft.append("undos", pa.Table.from_pylist(rows))
            self.loads = read_genotype_loads(self._draft)
