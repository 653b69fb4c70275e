"""Reads the inputs of analyses, each with a fingerprint of its content.

An imputed dataset is a load of the kind "imputation", and has the name of the result that made it.
"""

import functools
import hashlib
from dataclasses import replace
from pathlib import Path

import polars as pl

from warehouse.analytics.results import RESULTS
from warehouse.errors import DataError
from warehouse.execution.resources import memory
from warehouse.notes import info
from warehouse.schema.analysis import Read
from warehouse.schema.plot_choice import PlotChoice
from warehouse.schema.settings import Filters
from warehouse.store.catalog import Connection, identifier, literal
from warehouse.store.chosen_plots import ChosenPlots, choose_plots
from warehouse.store.dataset_inputs import genotypes_input, raw_calls_input, reference_input
from warehouse.store.draft import Draft
from warehouse.store.inputs import Input, fingerprint_of, frame, rows_of_runs
from warehouse.store.manifest import sha256_of
from warehouse.store.materialized import PLOT_TABLES
from warehouse.store.screening import ADVICE, LEFT_OUT, SCREENED_VIEW, screen

# Columns that are left out of fingerprints: the origins of rows, and what analyses get with the genotypes.
NOT_CONTENT = ("load_id", "load_ids", "run_id", "has_rounded_calls")
MEASURED = ("observations", "plot_values")
DERIVED = "derived_trait"  # the code of the note that gives a formula
MAX_KEPT_BYTES = 250e6
OF_PLOTS = (*MEASURED, "plots", "plot_attributes", "suspect_values")  # a choice of plots limits these views
UNTOUCHED_BY_RUNS = (*OF_PLOTS, "traits", "attributes")


def imputed_datasets(connection: Connection) -> dict[str, int]:
    """Return the load id of each imputed dataset, by name."""
    query = "select options ->> 'dataset', load_id from loads where kind = 'imputation' and is_current"
    return dict(connection.execute(query).fetchall())


class KeptInputs:
    """The plots and results that one step of a study has read, for the next steps. They are of one commit."""

    def __init__(self) -> None:
        self.commit: int | None = None
        self.inputs: dict[Read, Input] = {}

    def check_out(self, commit: int) -> None:
        """Start to use them at this commit. They hold for none until `check_in`."""
        if commit != self.commit:
            self.inputs.clear()
        self.commit = None

    def check_in(self, draft: Draft) -> None:
        """Keep them for a draft's commit, unless it has stored data, such as derived traits."""
        self.commit = None if draft.manifest.differs_from(draft.base, PLOT_TABLES) else draft.commit

    def add(self, inputs: dict[Read, Input]) -> None:
        room = min(MAX_KEPT_BYTES, memory() / 16)
        room -= sum(found.value.estimated_size() for found in self.inputs.values())
        for read, found in inputs.items():
            is_lasting = read.view in RESULTS or (read.view in UNTOUCHED_BY_RUNS and read.plots is None)
            if is_lasting and (room := room - found.value.estimated_size()) > 0:
                self.inputs[read] = found


class RunInputs:
    """Reads each input once. Data read for one of `traits` is fetched for all of them in one query."""

    def __init__(
        self,
        root: Path,
        connection: Connection,
        filters: Filters,
        traits: list[str],
        kept: KeptInputs | None = None,
    ) -> None:
        self._kept = kept
        self._root, self._connection, self._filters, self._traits = root, connection, filters, traits
        self._inputs: dict[Read, Input] = {}
        self._chosen: dict[PlotChoice, ChosenPlots] = {}

    def renewed(self, traits: list[str] | None = None) -> "RunInputs":
        """Return a copy whose cache has only the inputs that are kept between steps."""
        return RunInputs(self._root, self._connection, self._filters, traits or self._traits, self._kept)

    def forget(self, views: tuple[str, ...]) -> None:
        self._inputs = {read: found for read, found in self._inputs.items() if read.view not in views}
        if kept := self._kept:
            kept.inputs = {read: found for read, found in kept.inputs.items() if read.view not in views}

    def chosen(self, choice: PlotChoice) -> ChosenPlots:
        if choice not in self._chosen:
            self._chosen[choice] = choose_plots(self._connection, choice)
        return self._chosen[choice]

    def get(self, read: Read) -> Input:
        read = replace(read, plots=read.plots if read.plots and read.view in OF_PLOTS else None)
        found = self._traced(read)
        if found.notes and found.value.is_empty() and found.notes[0].code == LEFT_OUT:
            raise DataError(f"{found.notes[0].text} No other value remains.", fix=ADVICE)
        return self._as_chosen(read, read.plots, found) if read.plots else found

    def _traced(self, read: Read) -> Input:
        """Add a derived trait's formula, and the origins and notes of the traits that it is made from."""
        if self._kept and read in self._kept.inputs:
            self._inputs[read] = self._kept.inputs[read]
        if read not in self._inputs:
            self._inputs |= (fetched := self._read(read))
            if self._kept:
                self._kept.add(fetched)
        found = self._inputs[read]
        if read.view not in MEASURED or read.trait not in self._derived:
            return found
        formula, names, load_ids = self._derived[read.trait]
        inputs = [found, *(self._traced(replace(read, view="plot_values", trait=name)) for name in names)]
        notes = [*found.notes, info(DERIVED, f"{read.trait} was derived for each plot as {formula}.")]
        return replace(
            found,
            fingerprint=fingerprint_of([found.fingerprint, formula]),
            load_ids=frozenset(load_ids).union(*(part.load_ids for part in inputs)),
            exclusion_ids=frozenset[int]().union(*(part.exclusion_ids for part in inputs)),
            acceptance_ids=frozenset[int]().union(*(part.acceptance_ids for part in inputs)),
            notes=tuple(dict.fromkeys([*notes, *(note for part in inputs for note in part.notes)])),
        )

    def _as_chosen(self, read: Read, choice: PlotChoice, found: Input) -> Input:
        """Mark the checks, and add the notes that say what was chosen."""
        chosen, rows = self.chosen(choice), found.value
        if read.view in MEASURED and rows.is_empty() and choice.limits_plots:
            problem = f"{read.trait} has no values in the plots that match {choice.flags}."
            raise DataError(problem, fix="Choose other plots, or another trait.")
        if read.view not in (*MEASURED, "plots") or not rows["trial"].count():
            return found
        load_ids, notes = found.load_ids | chosen.load_ids, (*chosen.notes, *found.notes)
        return replace(found, value=chosen.mark_checks(rows), load_ids=load_ids, notes=notes)

    def _read(self, read: Read) -> dict[Read, Input]:
        if read.view == "genotypes":
            return {read: genotypes_input(self._connection, self._filters, read.dataset)}
        if read.view == "genome" or (read.view == "gene_features" and read.dataset):
            return {read: reference_input(self._connection, read.view, read.dataset)}
        if read.view == "raw_calls":
            if read.dataset in self._imputed:
                fix = "Name the original dataset with --dataset."
                raise DataError(f"{read.dataset} is imputed already.", fix=fix)
            genotypes = self.get(Read("genotypes", dataset=read.dataset))
            return {read: raw_calls_input(self._connection, self._filters, genotypes)}
        if read.view == "file":
            return {read: _file(self._root / (read.name or ""))}
        return self._rows(read)

    def _rows(self, read: Read) -> dict[Read, Input]:
        traits = self._traits if read.trait in self._traits and not read.name else [read.trait]
        given = {key: [getattr(read, key)] for key in ("name", "attribute", "dataset")} | {"trait": traits}
        conditions = [f"{c} in ({', '.join(map(literal, v))})" for c, v in given.items() if v != [None]]
        is_screened = read.view == "plot_values" and read.trait is not None
        view = SCREENED_VIEW if is_screened else identifier(read.view)
        rows = frame(self._connection, f"from {view} where {' and '.join(conditions) or 'true'}")
        by_trait = {trait: rows if trait is None else rows.filter(trait=trait) for trait in traits}
        if read.plots:
            by_trait = {trait: self.chosen(read.plots).limit(part) for trait, part in by_trait.items()}
        if is_screened:
            return {replace(read, trait=t): self._screened(t, part) for t, part in by_trait.items() if t}
        # Rows about imputed datasets are not fingerprinted. A run that uses one depends on its result.
        is_of_all = "dataset" in rows.columns and read.view not in RESULTS and not read.dataset
        ignored = list(self._imputed) if is_of_all else []
        return {
            replace(read, trait=trait): self._as_input(
                part,
                ignored,
                self._exclusion_ids(trait) if read.view in MEASURED else frozenset(),
            )
            for trait, part in by_trait.items()
        }

    def _screened(self, trait: str, rows: pl.DataFrame) -> Input:
        screened = screen(trait, rows)
        unscreened = self._as_input(screened.rows, [], self._exclusion_ids(trait))
        if not screened.notes:
            return unscreened
        # A result reports what was left out or accepted, so it is stale when that changes.
        return replace(
            unscreened,
            fingerprint=fingerprint_of([unscreened.fingerprint, screened.facts]),
            load_ids=self._load_ids(rows),
            acceptance_ids=screened.acceptance_ids,
            notes=screened.notes,
        )

    def _exclusion_ids(self, trait: str | None) -> frozenset[int]:
        return frozenset(number for number, of in self._exclusions if trait in (of, None))

    def _as_input(self, rows: pl.DataFrame, ignored: list[str], exclusion_ids: frozenset[int]) -> Input:
        content = [name for name in rows.columns if name not in NOT_CONTENT]
        matrices = [name for name in content if rows.schema[name] == pl.List(pl.Float64)]
        plain = [name for name in content if name not in matrices]
        # Sorting by content makes every result independent of the order of rows in the files.
        rows = rows.sort(plain)
        counted = rows.filter(~pl.col("dataset").is_in(ignored).fill_null(False)) if ignored else rows
        flat = pl.col(pl.List(pl.String)).list.join("\x1f")
        digest = hashlib.sha256(counted.select(plain).with_columns(flat).write_csv().encode())
        for name in matrices:  # millions of numbers are too slow to write as text
            digest.update(counted[name].explode().to_numpy().data)
        run_ids = frozenset(rows["run_id"].unique() if "run_id" in rows.columns else ())
        load_ids = self._load_ids(counted)
        return Input(rows.select(content), digest.hexdigest(), load_ids, run_ids, exclusion_ids)

    def _load_ids(self, rows: pl.DataFrame) -> frozenset[int]:
        if "run_id" in rows.columns and len(rows):
            rows = rows_of_runs(self._connection, "stored.run_sources", rows["run_id"].unique().to_list())
        if "load_ids" in rows.columns:
            return frozenset(rows["load_ids"].explode().drop_nulls().unique())
        return frozenset(rows["load_id"].unique() if "load_id" in rows.columns else ())

    @functools.cached_property
    def _imputed(self) -> dict[str, int]:
        return imputed_datasets(self._connection)

    @functools.cached_property
    def _derived(self) -> dict[str | None, tuple[str, list[str], list[int]]]:
        query = "select trait, (formula, parts, load_ids) from stored.derived_traits where problem is null"
        return dict(self._connection.execute(query).fetchall())

    @functools.cached_property
    def _exclusions(self) -> list[tuple[int, str]]:
        if not self._connection.execute("select 1 from stored.exclusions limit 1").fetchall():
            return []  # quicker than planning the next query
        query = "select distinct exclusion_id, trait from stored.excluded_measurements"
        return self._connection.execute(query).fetchall()


def _file(path: Path) -> Input:
    if not path.is_file():
        raise DataError(f"{path}: there is no such file.", fix="Correct the path, or put the file back.")
    return Input(path, sha256_of(path), frozenset())
