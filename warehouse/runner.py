"""Runs an analysis: settles its options, brings what it reads up to date, computes, and stores the result.

A result is fresh if its options, its revision and the fingerprints of all that it reads are as recorded.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from warehouse.analytics import MADE_BY, find_analysis
from warehouse.analytics.common import match_name
from warehouse.errors import DataError, UsageError, WarehouseError, listing, suggestion
from warehouse.listener import Listener
from warehouse.project import SETTINGS, Project, checked
from warehouse.schema.analysis import NamesOrFile, Read, Result
from warehouse.schema.options import build, options_of
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.inputs import Input, Inputs, frame

NAME_LISTS = ("traits", "attributes")  # only resolve names, so a new entry in them makes nothing stale


@dataclass(frozen=True)
class Stored:
    """A result that a run has made or found fresh."""

    run_id: int
    trait: str
    name: str
    is_new: bool
    notes: list[str]


@dataclass
class Plan:
    """One trait's inputs, and why its stored result, if any, no longer follows from them."""

    inputs: Any = None
    reads: dict[str, Input] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)


def resolve_options(project: Project, analysis: str, given: Mapping[str, Any]) -> Any:
    """An argument beats warehouse.toml, which beats the default."""
    cls = find_analysis(analysis).options
    from_file = with_names(cls, project.analyses.get(analysis, {}), project.root)
    checked(cls, from_file, f"{project.root / SETTINGS}, [{analysis}]")
    options = build(cls, from_file | dict(given), analysis)
    if not options.name.strip():
        raise UsageError(f"{analysis}: the name is empty.")
    return options


def with_names(cls: type, values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Put the names that a file lists in the place of its path, so that a run records the names."""
    values = {key: value for key, value in values.items() if value is not None}
    for option in (
        option for option in options_of(cls) if NamesOrFile in option.marks and option.name in values
    ):
        names = values[option.name]
        if isinstance(names, str | Path):
            from warehouse.loaders.table.names import read_names

            names = read_names(folder / names)
        if not hasattr(names, "__iter__") or not (names := sorted(set(map(str, names)))):
            raise DataError(f"The list of {option.name} is empty.", fix="Give a file with one name a line.")
        values[option.name] = names
    return values


class Runner:
    """With a draft, it can run analyses; with only a connection, say which results are stale."""

    def __init__(self, project: Project, listener: Listener, source: Draft | Connection) -> None:
        self.project, self.listener, self._source = project, listener, source
        self._inputs = Inputs(self.connection, project.filters, [])
        self._records = {
            (row["analysis"], row["trait"], row["name"]): row
            for row in frame(self.connection, "from runs where is_current order by run_id").to_dicts()
        }

    @property
    def connection(self) -> Connection:
        return self._source.connection if isinstance(self._source, Draft) else self._source

    def run(self, analysis: str, given: Mapping[str, Any], *, force: bool) -> list[Stored]:
        given = with_names(find_analysis(analysis).options, given, Path())
        options = resolve_options(self.project, analysis, given)
        traits = self._traits(options)
        self._inputs = Inputs(self.connection, self.project.filters, traits)
        outcomes = self._update(analysis, traits, options, given, force)
        failures = {trait: error for trait, error in outcomes.items() if isinstance(error, DataError)}
        if failures and (
            options.trait
            or len({str(error) for error in failures.values()}) == 1
            and len(failures) == len(traits)
        ):
            trait, error = next(iter(failures.items()))
            raise DataError(_about(trait, error) if len(traits) > 1 else error.message, fix=error.fix)
        for trait, error in failures.items():
            self.listener.say(f"Warning: skipped {trait}. {error.message}")
        if len(failures) == len(traits):
            raise DataError("No trait could be analysed.", fix="Run one with --trait to see how to fix it.")
        return [stored for trait in traits if isinstance(stored := outcomes[trait], Stored)]

    def results(self) -> list[tuple[dict[str, Any], list[str]]]:
        """Return the record of each current result, with the reasons why it is stale."""
        traits = sorted({trait for _, trait, _ in self._records})
        self._inputs = Inputs(self.connection, self.project.filters, traits)
        return [(record, self._why_stale(*key)) for key, record in self._records.items()]

    def _why_stale(self, analysis: str, trait: str, name: str) -> list[str]:
        try:
            options = resolve_options(self.project, analysis, self._recorded_options(analysis, trait, name))
            return self._plan(analysis, trait, options).reasons
        except WarehouseError as error:
            return [f"it can no longer be run ({error.message})"]

    def _recorded_options(self, analysis: str, trait: str, name: str) -> dict[str, Any]:
        record = self._records.get((analysis, trait, name))
        given: dict[str, Any] = json.loads(record["given_options"]) if record else {}
        return given | {"name": name}

    def _traits(self, options: Any) -> list[str]:
        traits = self._inputs.get(Read("traits")).value
        if not options.trait:
            covariates = {name.casefold() for name in getattr(options, "covariate", ())}
            names = [
                name for name in traits.filter(type="numeric")["trait"] if name.casefold() not in covariates
            ]
            if not names:
                raise DataError(
                    "No numeric trait is loaded.", fix="Load plot records: warehouse load FILE.csv"
                )
            return names
        return list(dict.fromkeys(self._find_trait(name, traits) for name in options.trait))

    def _find_trait(self, name: str, traits: pl.DataFrame) -> str:
        known = traits["trait"].to_list()
        by_id = traits.filter(ontology_id=name.rpartition("|")[2])["trait"]
        found = match_name(name, known) or (by_id[0] if len(by_id) else None)
        if found is None and match_name(
            name, self._inputs.get(Read("attributes")).value["attribute"].to_list()
        ):
            raise DataError(
                f"{name} was loaded as an attribute, not a trait: it is constant within each trial, text or an id.",
                fix=f"If it is a trait that varies, load the file again with --numeric {name}.",
            )
        if found is None:
            raise DataError(f"There is no trait {name!r}.", fix=suggestion(name, known, "traits"))
        if traits.filter(trait=found)["type"][0] == "categorical":
            raise DataError(f"{found} is categorical.", fix="Choose a numeric trait.")
        return found

    def _update(
        self, analysis: str, traits: list[str], options: Any, given: Mapping[str, Any], force: bool
    ) -> dict[str, Stored | DataError]:
        """Compute and store those traits' results that are missing or stale."""
        declared = find_analysis(analysis)
        outcomes: dict[str, Stored | DataError] = {}
        plans = {}
        for trait in traits:
            try:
                plan = self._plan(analysis, trait, options)
            except DataError as error:
                outcomes[trait] = error
                if options.trait:
                    return outcomes
                continue
            if plan.reasons or force:
                plans[trait] = plan
            else:
                record = self._records[analysis, trait, options.name]
                outcomes[trait] = Stored(record["run_id"], trait, options.name, False, record["notes"])
        results = {}
        task = f"Running {analysis}"
        for done, (trait, outcome) in enumerate(
            declared.compute(options, {t: p.inputs for t, p in plans.items()}), 1
        ):
            self.listener.progress(task, done / len(plans))
            if isinstance(outcome, DataError):
                outcomes[trait] = outcome
            else:
                results[trait] = outcome
        return outcomes | self._store(analysis, options, given, plans, results)

    def _plan(self, analysis: str, trait: str, options: Any) -> Plan:
        declared, plan = find_analysis(analysis), Plan()

        def read(wanted: Read) -> Any:
            if wanted.view in MADE_BY:
                plan.reasons += self._upstream(MADE_BY[wanted.view], wanted)
            held = self._inputs.get(wanted)
            if wanted.view not in NAME_LISTS:
                plan.reads[_describe(wanted)] = held
            return held.value

        plan.inputs = declared.gather(options, trait, read)
        record = self._records.get((analysis, trait, options.name))
        if record is None:
            plan.reasons.append("it has not been run")
            return plan
        before, now = (
            json.loads(record["inputs"]),
            {key: held.fingerprint for key, held in plan.reads.items()},
        )
        plan.reasons += [f"{key} changed" for key in sorted(before | now) if before.get(key) != now.get(key)]
        # An option that a later release added is absent from the record, which then had its default.
        before = json.loads(_as_json(declared.options())) | json.loads(record["options"])
        now = json.loads(_as_json(options))
        if changed := [name for name in now if now[name] != before[name]]:
            plan.reasons.append(f"its options changed ({listing(changed)})")
        if record["revision"] != declared.revision:
            plan.reasons.append("this release computes it differently")
        return plan

    def _upstream(self, analysis: str, wanted: Read) -> list[str]:
        """Bring a result that is about to be read up to date or, without a draft, say that it is stale."""
        trait, name = wanted.trait or "", wanted.name or "default"
        exists = (analysis, trait, name) in self._records
        if not exists and name not in ("default", self.project.analyses.get(analysis, {}).get("name")):
            fix = f"Make it first: warehouse run {analysis} --name {name}"
            raise DataError(f"{trait} has no result of {analysis} named {name!r}.", fix=fix)
        given = self._recorded_options(analysis, trait, name)
        options = resolve_options(self.project, analysis, given)
        reasons = self._plan(analysis, trait, options).reasons
        if not reasons or not isinstance(self._source, Draft):
            return [f"{analysis} is stale"] * bool(reasons)
        self.listener.say(f"Running {analysis} for {trait} first: {'; '.join(reasons)}.")
        outcome = self._update(analysis, [trait], options, given, force=True)[trait]
        if isinstance(outcome, DataError):
            raise outcome
        for note in outcome.notes:
            self.listener.say(f"  {note}")
        return []

    def _store(
        self,
        analysis: str,
        options: Any,
        given: Mapping[str, Any],
        plans: dict[str, Plan],
        results: dict[str, Result],
    ) -> dict[str, Stored]:
        draft, declared = self._source, find_analysis(analysis)
        assert isinstance(draft, Draft)
        if not results:
            return {}
        ids = {trait: draft.new_run_id() for trait in results}
        for table in declared.writes:
            frames = [
                own.tables[table].with_columns(run_id=pl.lit(ids[t], pl.Int64)) for t, own in results.items()
            ]
            draft.append(table, pl.concat(frames))
        sources = [
            (ids[t], i)
            for t in results
            for i in sorted(set().union(*(r.load_ids for r in plans[t].reads.values())))
        ]
        draft.append("run_sources", pl.DataFrame(sources, ["run_id", "load_id"], orient="row"))
        checked_given = {name: getattr(options, name) for name in given if name != "trait"}
        records = [
            {
                "run_id": ids[trait],
                "analysis": analysis,
                "name": options.name,
                "trait": trait,
                "options": _as_json(options),
                "given_options": provenance.as_json(checked_given),
                "filters": provenance.as_json(vars(self.project.filters)),
                "inputs": provenance.as_json(
                    {key: held.fingerprint for key, held in plans[trait].reads.items()}
                ),
                "revision": declared.revision,
                "notes": result.notes,
                "versions": provenance.versions(),
                "run_at": provenance.now(),
            }
            for trait, result in results.items()
        ]
        draft.append("runs", pl.DataFrame(records, schema_overrides={"notes": pl.List(pl.String)}))
        self._records |= {(analysis, record["trait"], options.name): record for record in records}
        self._inputs.forget(declared.writes)
        draft.connection  # noqa: B018 (defines the views over what was written)
        return {t: Stored(ids[t], t, options.name, True, result.notes) for t, result in results.items()}


def _as_json(options: Any) -> str:
    """The trait is left out: a result is the same whichever other traits were run with it."""
    return provenance.as_json({name: value for name, value in vars(options).items() if name != "trait"})


def _describe(read: Read) -> str:
    of = read.trait or read.attribute or read.dataset
    return f"{read.view} of {of}" if of else read.view


def _about(trait: str, error: DataError) -> str:
    return error.message if trait in error.message else f"{trait}: {error.message}"
