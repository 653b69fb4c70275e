"""Runs an analysis: resolves its options, updates its inputs, computes, and stores the result.

A result is fresh if its options, its revision and the fingerprints of all its inputs are as recorded.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from warehouse.analytics import CATALOGUE, declaration_of, find_analysis
from warehouse.analytics.results import DATASET_MAKERS, MADE_BY, RESULT_LISTS
from warehouse.analytics.shared.traits import chosen_traits
from warehouse.errors import DataError, InputError, UsageError, WarehouseError, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.execution.resources import TooLargeError
from warehouse.notes import Note, inherit, notes_from_json, warning
from warehouse.runs.options import (
    as_recorded,
    check_names,
    followed_results,
    list_note,
    name_options,
    named_entries,
    pinned_datasets,
    recorded_paths,
    resolve_options,
)
from warehouse.runs.records import (
    Given,
    fallback_checks,
    given_json,
    is_outdated,
    options_json,
    recorded_options,
)
from warehouse.runs.threads import threads_for
from warehouse.schema.analysis import Analysis, NewDataset, Read, Reader, Result, limited
from warehouse.schema.input_keys import InputKey
from warehouse.schema.plot_choice import LIMITED, PlotChoice, PlotOptions, choice_of
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.inputs import Input, fingerprint_of, frame, rows_of_runs
from warehouse.store.project import Project
from warehouse.store.run_inputs import OF_PLOTS, KeptInputs, RunInputs
from warehouse.store.runs import Finished, origin_changes, store_runs
from warehouse.store.screening import store_screening

NAME_LISTS = ("traits", "attributes", "passport_columns")  # used to look up names, and not fingerprinted


@dataclass(frozen=True)
class Stored:
    """A result that a run has made or found fresh."""

    run_id: int
    analysis: str
    trait: str
    name: str
    is_new: bool
    notes: list[Note]


Outcomes = dict[str, Stored | DataError]  # by trait


@dataclass
class Plan:
    """The inputs of one trait, and the reasons why its stored result is missing or stale."""

    recorded: dict[InputKey, str]  # the fingerprints of what the stored result read
    inputs: Any = None
    reads: dict[InputKey, Input] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    caveats: list[Note] = field(default_factory=list)  # of the results that it reads

    @property
    def fingerprints(self) -> dict[InputKey, str]:
        return {key: read.fingerprint for key, read in self.reads.items()}

    @property
    def changed_inputs(self) -> list[InputKey]:
        before, now = self.recorded, self.fingerprints
        return [key for key in sorted(before | now) if before.get(key) != now.get(key)]

    @property
    def notes(self) -> list[Note]:
        """The caveats of upstream results, followed by the notes of the inputs, such as suspect values."""
        inherited = {note.text for note in self.caveats}
        of_inputs = dict.fromkeys(note for read in self.reads.values() for note in read.notes)
        return [*dict.fromkeys(self.caveats), *(note for note in of_inputs if note.text not in inherited)]


class OutdatedUpstreamError(Exception):
    """Names an upstream analysis whose stored result is of another revision, and so cannot be read."""


class Runner:
    """Given a draft, it can run analyses. Given a connection, it can only tell which results are stale."""

    def __init__(
        self, project: Project, listener: Listener, source: Draft | Connection, kept: KeptInputs | None = None
    ) -> None:
        self.project, self.listener, self._source = project, listener, source
        self._inputs = RunInputs(project.root, self.connection, project.filters, [], kept)
        self._traits: list[str] = []  # whose data is fetched together
        self.made: list[Stored] = []  # includes upstream results
        self.outcomes: Outcomes = {}  # of the last run, even if it raised an error
        self._lists: dict[tuple[str, str], Plan] = {}  # by analysis and name: the results taken as lists
        self._waiting: list[tuple[str, str]] = []  # the results whose inputs are being brought up to date
        self._fresh: set[tuple[str, str, str]] = set()  # by `_result_key`, since the last store
        rows = frame(self.connection, "from runs where is_current order by run_id").to_dicts()
        self._records = {(row["analysis"], row["trait"], row["name"]): row for row in rows}

    @property
    def connection(self) -> Connection:
        return self._source.connection if isinstance(self._source, Draft) else self._source

    def run(self, analysis: str, given: Given, *, force: bool, keep: bool = False) -> list[Stored]:
        """Run an analysis. A failure of a named trait is an error, and that of any other is a warning.

        With `keep`, an existing result keeps the options that it was given.
        """
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & name_options(analysis):
            given[name] = as_recorded(self.connection, given[name], Path())
        given |= recorded_paths(self.project, analysis, given)
        if analysis in DATASET_MAKERS:
            given |= pinned_datasets(self.project, analysis, given, self.connection, self._inputs)
        options = self._options(analysis, given)
        declared = find_analysis(analysis)
        check_names(self.project, analysis, given, self.connection)
        if choice := choice_of(options):
            self._inputs.chosen(choice)  # so that a wrong choice is one error, not one for each trait
        read = limited(lambda wanted: self._inputs.get(wanted).value, choice)
        if declared.defaults_from_data and (defaults := declared.defaults_from_data(options, given, read)):
            given |= defaults
            options = self._options(analysis, given)
        traits = _traits_of(declared, options, read)
        self._start(traits)
        is_named = len(traits) <= len(getattr(options, "trait", ()))  # and not split by environment
        if keep:
            outcomes = self._update_as_recorded(analysis, traits, options.name, force)
        else:
            outcomes = self._update(analysis, traits, options, given, force)
        self.outcomes = {trait: outcomes[trait] for trait in traits}
        failures = {trait: error for trait, error in outcomes.items() if isinstance(error, DataError)}
        have_same_error = len(failures) == len(traits) and len(set(map(str, failures.values()))) == 1
        for trait, error in failures.items():
            if have_same_error:
                raise error
            if is_named:
                raise DataError(f"{trait}: {error.message}", fix=error.fix)
            self.listener.report([warning("trait_skipped", f"Skipped {trait}. {error.message}")])
        if len(failures) == len(traits):
            raise DataError("No trait could be analysed.", fix="Run one with --trait to see how to fix it.")
        if analysis in RESULT_LISTS:
            self.listener.report([list_note(self.connection, analysis, options.name)])
        return [stored for trait in traits if isinstance(stored := outcomes[trait], Stored)]

    def results(self) -> list[tuple[dict[str, Any], list[str]]]:
        """Return the record of each current result, with the reasons why it is stale."""
        self._start(sorted({trait for _, trait, _ in self._records}))
        return [(record, self.why_stale(*key)) for key, record in self._records.items()]

    def refresh(self, stale: list[dict[str, Any]]) -> dict[int, Stored | WarehouseError]:
        """Rerun these results with their recorded options. Return each outcome by its old run id."""
        self._start(sorted({record["trait"] for record in stale}))
        by_options = defaultdict(list)
        for record in sorted(stale, key=lambda record: list(CATALOGUE).index(record["analysis"])):
            by_options[record["analysis"], record["name"], record["given_options"]].append(record)
        outcomes: dict[int, Stored | WarehouseError] = {}
        for (analysis, name, _), records in by_options.items():
            traits = [record["trait"] for record in records]
            given = self._given_options(analysis, traits[0], name)
            done: Mapping[str, Stored | WarehouseError]
            try:
                options = self._options(analysis, given)
                done = self._update(analysis, traits, options, given, force=False)
            except (DataError, InputError, TooLargeError, UsageError) as error:
                done = dict.fromkeys(traits, error)
            outcomes |= {record["run_id"]: done[record["trait"]] for record in records}
        return outcomes

    def _start(self, traits: list[str]) -> None:
        self._traits, self._inputs = traits, self._inputs.renewed(traits)

    def _update_as_recorded(self, analysis: str, traits: list[str], name: str, force: bool) -> Outcomes:
        by_options = defaultdict(list)
        for trait in traits:
            by_options[provenance.as_json(self._given_options(analysis, trait, name))].append(trait)
        outcomes: Outcomes = {}
        for text, group in by_options.items():
            given = json.loads(text)
            outcomes |= self._update(analysis, group, self._options(analysis, given), given, force)
        return outcomes

    def _options(self, analysis: str, given: Given) -> Any:
        """Resolve the options, after updating any result that they use as a list of accessions."""
        lists = Plan({})
        for maker, name in followed_results(self.project, analysis, given, self.connection):
            if (maker, "", name) in self._records:
                wanted = Read(RESULT_LISTS[maker].view, name=name)
                with self._waiting_for_inputs(
                    analysis, resolve_options(self.project, analysis, given, None).name
                ):
                    self._upstream(maker, wanted, lists)
                # Only the members affect the result, and they are already among its options.
                origins = replace(self._inputs.get(wanted), fingerprint="")
                lists.reads[InputKey("list", RESULT_LISTS[maker].name_of(name))] = origins
        options = resolve_options(self.project, analysis, given, self.connection)
        self._lists[analysis, options.name] = lists
        return options

    @contextmanager
    def _waiting_for_inputs(self, analysis: str, name: str) -> Iterator[None]:
        self._waiting.append((analysis, name))
        try:
            yield
        finally:
            self._waiting.pop()

    def why_stale(self, analysis: str, trait: str, name: str) -> list[str]:
        record = self._records[analysis, trait, name]
        if is_outdated(record):
            return [_revision_reason(analysis)]
        try:
            options = self._options(analysis, self._given_options(analysis, trait, name))
            plan = self._plan(analysis, trait, options)
        except OutdatedUpstreamError as error:
            return [f"{error} is stale"]
        except WarehouseError as error:
            return [f"it can no longer be run ({error.message})"]
        if not plan.changed_inputs:
            return plan.reasons
        return plan.reasons + origin_changes(self.connection, record["run_id"], plan.reads.values())

    def _given_options(self, analysis: str, trait: str, name: str) -> dict[str, Any]:
        record = self._records.get((analysis, trait, name))
        given: dict[str, Any] = json.loads(record["given_options"]) if record else {}
        return given | {"name": name}

    def _update(self, analysis: str, traits: list[str], options: Any, given: Given, force: bool) -> Outcomes:
        """Compute and store those traits' results that are missing or stale."""
        declared = find_analysis(analysis)
        outcomes: Outcomes = {}
        plans, arguments = {}, given_json(declared, options, given)
        for trait in traits:
            try:
                plan = self._plan(analysis, trait, options)
            except DataError as error:
                outcomes[trait] = error
                continue
            # The record must hold the latest arguments, because a later refresh repeats them.
            recorded = self._given_options(analysis, trait, options.name)
            if plan.reasons or force or arguments != given_json(declared, options, recorded):
                plans[trait] = plan
            else:
                outcomes[trait] = _stored(self._records[analysis, trait, options.name], is_new=False)
        finished = []
        computed = self._compute(analysis, options, plans)
        for done, (trait, outcome) in enumerate(computed, 1):
            self.listener.progress(f"Running {analysis}", done / len(plans))
            if isinstance(outcome, DataError):
                outcomes[trait] = outcome
            else:
                notes = list(outcome.notes)
                if outcome.dataset:
                    notes += self._store_dataset(outcome.dataset, arguments)
                all_notes = [*(_reworded(note, analysis, options) for note in plans[trait].notes), *notes]
                finished.append(Finished(trait, outcome.tables, all_notes, plans[trait].reads))
        return outcomes | self._store(analysis, options, given, finished) if finished else outcomes

    def _compute(
        self, analysis: str, options: Any, plans: dict[str, Plan]
    ) -> Iterator[tuple[str, Result | DataError]]:
        """Compute the results, except those that an earlier attempt computed from the same inputs."""
        assert isinstance(self._source, Draft)
        declared, carried, keys = find_analysis(analysis), self._source.carried, {}
        for trait, plan in plans.items():
            replaced = self._records.get((analysis, trait, options.name), {}).get("run_id")
            inputs = frozenset(plan.fingerprints.items())
            keys[trait] = analysis, trait, options_json(declared, options), replaced, inputs
        missing = {trait: plan.inputs for trait, plan in plans.items() if keys[trait] not in carried}
        yield from ((trait, carried[key]) for trait, key in keys.items() if trait not in missing)
        with threads_for(options, [read.value for trait in missing for read in plans[trait].reads.values()]):
            for trait, outcome in declared.compute(options, missing):
                if isinstance(outcome, Result) and not outcome.dataset:  # a dataset is read as it is stored
                    carried[keys[trait]] = outcome
                yield trait, outcome

    def _plan(self, analysis: str, trait: str, options: Any) -> Plan:
        declared, record = find_analysis(analysis), self._records.get((analysis, trait, options.name))
        lists = self._lists[analysis, options.name]
        inputs = json.loads(record["inputs"]) if record else {}
        recorded = {InputKey.decode(key): fingerprint for key, fingerprint in inputs.items()}
        plan = Plan(recorded, None, dict(lists.reads), list(lists.reasons), list(lists.caveats))
        choice = choice_of(options)

        def follow(dataset: str | None) -> None:
            """If a run made this dataset, treat that run's result as an input."""
            key = InputKey("dataset", dataset or "")
            for maker in () if analysis in DATASET_MAKERS else DATASET_MAKERS:
                if (maker, "", dataset) in self._records and key not in plan.reads:
                    self._upstream(maker, made := Read(find_analysis(maker).writes[0], name=dataset), plan)
                    run_id = self._records[maker, "", key.subject]["run_id"]
                    plan.reads[key] = replace(self._inputs.get(made), fingerprint=str(run_id))

        def read(wanted: Read) -> Any:
            if wanted.view == "plot_choice":
                return self._upstream(wanted.attribute or "", wanted, plan).plots
            if MADE_BY.get(wanted.view) == analysis and wanted.name == options.name:
                replaced = [record["run_id"] if record else 0]
                return lambda: rows_of_runs(self.connection, f"history.{wanted.view}", replaced)
            if wanted.view in MADE_BY:
                wanted = self._upstream(MADE_BY[wanted.view], wanted, plan)
            follow(wanted.dataset)
            if wanted.view == "plot_values" and isinstance(self._source, Draft):
                store_screening(self._source, [wanted.trait or "", *self._traits])
            found = self._inputs.get(wanted)
            if wanted.view not in NAME_LISTS or wanted.trait:
                key = InputKey.of(wanted)
                if wanted.view in OF_PLOTS and wanted.plots is not None and wanted.plots != choice:
                    key = key._replace(name=wanted.plots.label or "all plots")
                plan.reads[key] = found
            return found.value

        with self._waiting_for_inputs(analysis, options.name):
            follow(getattr(options, "dataset", None))
            plan.inputs = declared.gather(options, trait, limited(read, choice))
        if choice.limits_plots and not plan.reasons and all(note.code != LIMITED for note in plan.notes):
            problem = f"This run reads no plots of {trait or 'any trait'}, so {choice.flags} does not apply."
            raise DataError(problem, fix="Leave it out, or choose accessions with --accessions.")
        if record is None:
            plan.reasons.append("it has not been run")
        elif is_outdated(record):
            plan.reasons.append(_revision_reason(analysis))
        else:
            plan.reasons += [f"{key.describe()} changed" for key in plan.changed_inputs]
            plan.reasons += filter(None, (check(options) for check in fallback_checks(record)))
            before, now = recorded_options(record), json.loads(options_json(declared, options))
            if changed := [name for name in now if now[name] != before[name]]:
                plan.reasons.append(f"its options changed ({listing(changed)})")
        if not plan.reasons:
            self._fresh.add(_result_key(analysis, trait, options))
        return plan

    def _upstream(self, analysis: str, wanted: Read, reader: Plan) -> Read:
        """Update a result that is about to be read. Without a draft, only record that it is stale.

        Return what to read, with its choice of plots. If the reader chose other plots than the result has,
        that is a copy of the result with the reader's choice, under another name.
        """
        declared = find_analysis(analysis)
        trait, name = "" if declared.is_joint else wanted.trait or "", wanted.name or "default"
        if (analysis, name) in self._waiting:
            problem = f"{analysis} ({name}) would depend on itself, through a list that is made from it."
            raise UsageError(problem, fix="Give this result another --name.")
        exists = (analysis, trait, name) in self._records
        on_demand = declared.implied or ["default"]
        listed = [self.project.analyses.get(analysis, {}).get("name"), *named_entries(self.project, analysis)]
        if not exists and name not in (*on_demand, *listed):
            fix = f"Make it first: warehouse run {analysis} --name {name}"
            if declared.implied:
                made = [result for of, _, result in self._records if of == analysis]
                fix = f"{suggestion(name, dict.fromkeys([*made, *on_demand]), 'names')} {fix}"
            problem = f"{trait or 'The warehouse'} has no result of {analysis} named {name!r}."
            raise DataError(problem, fix=fix)
        can_run = isinstance(self._source, Draft)
        given = self._given_options(analysis, trait, name)
        options = self._options(analysis, given)
        if wanted.plots and not declared.is_joint and (copied := _with_choice(options, wanted.plots)):
            given, name = copied, copied["name"]
            options, wanted = self._options(analysis, given), replace(wanted, name=name)
        wanted = replace(wanted, plots=choice_of(options))
        if not can_run and (record := self._records.get((analysis, trait, name))) and is_outdated(record):
            raise OutdatedUpstreamError(analysis)
        suffix = f" ({name})" if declared.implied or choice_of(options).label in name.split(" ") else ""
        if _result_key(analysis, trait, options) in self._fresh or self._bring_up_to_date(
            analysis, trait, options, given, suffix, reader
        ):
            notes = notes_from_json(self._records[analysis, trait, name]["note_records"])
            source = f"{analysis} of {trait}" if trait else analysis
            reader.caveats += inherit(notes, source + suffix)
        return wanted

    def _bring_up_to_date(
        self, analysis: str, trait: str, options: Any, given: Given, suffix: str, reader: Plan
    ) -> bool:
        """Return whether the upstream result is fresh now. Without a draft, a stale one stays so."""
        declared, can_run = find_analysis(analysis), isinstance(self._source, Draft)
        plan = self._plan(analysis, trait, options)
        title = (f"{analysis} for {trait}" if trait else analysis) + suffix
        reasons = plan.reasons
        # An analysis may continue without an upstream result that fails. It stays fresh while the
        # inputs of that failure are unchanged.
        attempt = [sorted(plan.fingerprints.items()), options_json(declared, options), declared.revision]
        failure = Input(None, fingerprint_of(attempt), frozenset())
        failed = InputKey("failure", title)
        if reasons and not can_run:
            if reader.recorded.get(failed) == failure.fingerprint:
                reader.reads[failed] = failure
                raise DataError(f"{title} fails.")
            reader.reasons += {f"{analysis} is stale"}.difference(reader.reasons)
            return False
        if reasons:
            self.listener.say(f"Running {title} first: {'; '.join(reasons)}.")
            outcome = self._update(analysis, [trait], options, given, force=True)[trait]
            if isinstance(outcome, DataError):
                reader.reads[failed] = failure
                raise outcome
            self.listener.report([note for note in outcome.notes if not note.is_caveat], indent=True)
        return True

    def _store_dataset(self, new: NewDataset, given: str) -> list[Note]:
        from warehouse.loaders.genotypes.imputed import store_imputed

        assert isinstance(self._source, Draft)
        with self._source.attempt():
            notes = store_imputed(self._source, new, json.loads(given), self.listener)
        self._inputs = self._inputs.renewed()
        self._fresh.clear()
        return notes

    def _store(
        self, analysis: str, options: Any, given: Given, finished: list[Finished]
    ) -> dict[str, Stored]:
        assert isinstance(self._source, Draft)
        declared = find_analysis(analysis)
        shared = {
            "analysis": analysis,
            "name": options.name,
            "options": options_json(declared, options),
            "given_options": given_json(declared, options, given),
            "revision": declared.revision,
        }
        records = store_runs(self._source, finished, shared)
        self._records |= {(analysis, record["trait"], options.name): record for record in records}
        self._inputs.forget(declared.writes)
        self._fresh.clear()
        stored = [_stored(record, is_new=True) for record in records]
        self.made += stored
        return {result.trait: result for result in stored}


def _result_key(analysis: str, trait: str, options: Any) -> tuple[str, str, str]:
    """A result is read for each of its tables, and by many others, but is checked once for these options."""
    return analysis, trait, options_json(find_analysis(analysis), options)


def _with_choice(options: Any, choice: PlotChoice) -> dict[str, Any]:
    """Return the options of a result's copy for other plots, or none if the result itself will do."""
    if not isinstance(options, PlotOptions):
        return {}
    combined = replace(choice_of(options), **choice.given)
    if combined == choice_of(options):
        return {}
    base = vars(options)["name"]
    name = combined.label if base == "default" else f"{base} {combined.label}"
    return {k: v for k, v in vars(options).items() if v is not None} | combined.given | {"name": name}


def _reworded(note: Note, analysis: str, options: Any) -> Note:
    """Say what the chosen plots limit, for an analysis that also reads the others."""
    if note.code == LIMITED and not note.source and (text := declaration_of(analysis).chosen_plots_note):
        return replace(note, text=text.format(flags=choice_of(options).flags))
    return note


def _revision_reason(analysis: str) -> str:
    reason = find_analysis(analysis).revision_reason
    return "this release computes it differently" + (f": {reason}" if reason else "")


def _stored(record: Mapping[str, Any], *, is_new: bool) -> Stored:
    notes = notes_from_json(record["note_records"])
    return Stored(record["run_id"], record["analysis"], record["trait"], record["name"], is_new, notes)


def _traits_of(declared: Analysis, options: Any, read: Reader) -> list[str]:
    if declared.is_joint:
        return [""]
    if declared.traits:
        return declared.traits(options, read)
    return chosen_traits(options.trait, options.spared_traits, read)
