"""Keeps each joined or merged dataset up to date with its parts.

Such a dataset is stored whole, as a load of the kind merge. What must be built depends only on the current
loads and exclusions, so commands need not report what they changed.
"""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from warehouse.errors import DataError, count, listing
from warehouse.execution.progress import Listener
from warehouse.loaders.merging.parts import Recipe, read_part
from warehouse.notes import Note, info, warning
from warehouse.store import provenance
from warehouse.store.counts import shown_datasets
from warehouse.store.draft import Draft
from warehouse.store.phase import phased_loads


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
        flags, dataset = (is_current, is_undone), options["dataset"]
        loads[load_id] = Load(load_id, dataset, digest, *flags, recipe, set(parts or ()), replaced or [])
    return loads


def rebuild_merged(draft: Draft, listener: Listener) -> list[Note]:
    """Rebuild outdated merges after a load, undo or exclusion, and describe what was rebuilt."""
    loads = read_genotype_loads(draft)
    files = [load.dataset for load in loads.values() if load.is_current and not load.recipe]
    if len(set(files)) == len(files) and not any(load.recipe for load in loads.values()):
        return []
    merger = Merger(draft, loads, listener)
    merger.finish_undos()
    for dataset in dict.fromkeys(load.dataset for load in merger.loads.values() if load.is_current):
        merger.update(dataset)
    return merger.notes


class Merger:
    def __init__(self, draft: Draft, loads: dict[int, Load], listener: Listener) -> None:
        self._draft, self.loads, self._listener = draft, loads, listener
        self._visited: set[str] = set()
        self._waiting: set[str] = set()
        self.notes: list[Note] = []

    def finish_undos(self) -> None:
        """Undo the earlier builds of an undone merge, which would otherwise become current again."""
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
                text = f"The merge {dataset} is withdrawn. {error.message} Correct that, and run "
                self.notes.append(warning("merge_withdrawn", text + "`warehouse merge` again."))
            built = None
        if len(files) > 1:
            batches = sorted(files, key=lambda load: (self._arrival(load.load_id), load.load_id))
            self._build(Recipe(dataset), batches, [()] * len(batches))
        elif built:
            self._withdraw(dataset, "The dataset no longer has several batches.")
            if files:
                text = f"The dataset {dataset} is one file again: load {files[0].load_id}."
                self.notes.append(info("single_batch", text))
                self.notes += self._follow_exclusions(dataset, built.load_id, files[0].load_id)

    def merge(self, recipe: Recipe) -> None:
        """Update the datasets, and then their merge."""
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
        """Map a load to its order of arrival. A corrected file keeps the place of the earlier one."""
        first: dict[int, int] = {}
        for load in self.loads.values():
            first[load.load_id] = min(first.get(old, old) for old in [*load.replaced, load.load_id])
        return first.__getitem__

    def _build(self, recipe: Recipe, parts: list[Load], excluded: Sequence[Sequence[int]]) -> None:
        options = {name: value for name, value in dataclasses.asdict(recipe).items() if value}
        facts: list[object] = [options, [part.sha256 for part in parts], excluded]
        phased = phased_loads(self._draft.connection)
        if any(has_phase := [part.load_id in phased for part in parts]):  # a part can get its phase later
            facts.append(has_phase)
        identity = provenance.as_json(facts)
        digest, ids = hashlib.sha256(identity.encode()).hexdigest(), [part.load_id for part in parts]
        earlier = [load for load in self.current(recipe.dataset) if load.recipe]
        if [(load.sha256, load.parts) for load in earlier] == [(digest, set(ids))]:
            return
        from warehouse.loaders.genotypes.writer import record_derived_load
        from warehouse.loaders.merging.plan import make_plan
        from warehouse.loaders.merging.write import write_union

        draft = self._draft
        details = [
            read_part(draft.connection, i, recipe, slots) for i, slots in zip(ids, excluded, strict=True)
        ]
        plan = make_plan(draft.connection, details, recipe, self._arrival)
        load_id = draft.new_load_id()
        for load in earlier:
            draft.append_row("replacements", {"replaced_load_id": load.load_id, "by_load_id": load_id})
        summary = write_union(draft, load_id, plan, self._listener)
        if earlier or not recipe.datasets:
            before = (earlier or parts)[0].load_id
            summary += self._follow_exclusions(recipe.dataset, before, load_id)
        if n_excluded := sum(map(len, excluded)):
            text = f"Left out {count(n_excluded, 'sample')} excluded from their datasets."
            summary.append(info("excluded_samples", text))
        source, done = f"batches of {recipe.dataset}", f"Joined {len(parts)} files"
        if recipe.datasets:
            source, done = f"merge of {', '.join(recipe.datasets)}", f"Merged {listing(recipe.datasets)}"
        record_derived_load(draft, load_id, "merge", source, digest, options, summary)
        self.loads = read_genotype_loads(draft)
        self.notes += [info("merged", f"{done} into {recipe.dataset}, as load {load_id}."), *summary]

    def _follow_exclusions(self, dataset: str, before: int, after: int) -> list[Note]:
        if not self._draft.manifest.tables.get("exclusions"):
            return []
        from warehouse.loaders.merging.exclusions import follow_exclusions

        return follow_exclusions(self._draft, dataset, before, after, self._arrival)

    def _withdraw(self, dataset: str, reason: str) -> None:
        """Hide every build. Hiding only the last would restore the one that it replaced."""
        builds = (load for load in self.loads.values() if load.recipe and load.dataset == dataset)
        self._undo([load.load_id for load in builds if not load.is_undone], reason)

    def _undo(self, ids: list[int], reason: str) -> None:
        if ids:
            rows = [{"undone_load_id": i, "reason": reason, "undone_at": provenance.now()} for i in ids]
            self._draft.append("undos", pa.Table.from_pylist(rows))
            self.loads = read_genotype_loads(self._draft)
