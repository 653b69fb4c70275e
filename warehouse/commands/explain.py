"""Traces results to their files, options and versions, and writes their methods paragraphs."""

import json
import textwrap
from pathlib import Path
from typing import Any

from warehouse.analytics.shared.text import Methods
from warehouse.commands.results import find_runs
from warehouse.errors import count
from warehouse.execution.progress import Listener
from warehouse.notes import notes_from_json
from warehouse.report import texts
from warehouse.runs.records import is_outdated, title_of
from warehouse.runs.runner import Runner
from warehouse.schema.plot_choice import CHECKS_NAMED, LIMITED
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame, rows_of_runs
from warehouse.store.project import read_project
from warehouse.store.run_inputs import DERIVED
from warehouse.store.screening import LEFT_OUT, LEVELLED
from warehouse.store.session import reading

Trace = dict[str, Any]
WIDTH = 100
MAX_NAMES_SHOWN = 8
MAX_FILES_SHOWN = 20  # in text; JSON has all


def explain(
    root: Path, result: str | int, trait: str | None, name: str | None, listener: Listener
) -> list[Trace]:
    """Return a trace of each matching result, as plain values that can be written as JSON."""
    project = read_project(root)
    with reading(project, listener) as connection:
        runner = Runner(project, listener, connection)
        return [_trace(connection, runner, run) for run in find_runs(connection, result, trait, name)]


def _trace(connection: Connection, runner: Runner, run: dict[str, Any]) -> Trace:
    chain = _chain(connection, run["run_id"])
    ids = ", ".join(str(upstream["run_id"]) for upstream in chain)
    columns = "load_id, kind, source, sha256, size, options, loaded_at::varchar as loaded_at, is_current"
    used = f"semi join (from stored.run_sources where run_id = {run['run_id']}) using (load_id)"
    files = frame(connection, f"select {columns} from loads {used} order by load_id").to_dicts()
    linked = f"semi join (from stored.run_links where run_id in ({ids}))"
    exclusions, acceptances = (
        frame(
            connection, f"select {noun}_id, scope, reason from {noun}s {linked} using ({noun}_id) order by 1"
        ).to_dicts()
        for noun in ("exclusion", "acceptance")
    )
    reasons = runner.why_stale(run["analysis"], run["trait"], run["name"]) if run["is_current"] else []
    methods, references = _methods(connection, chain, exclusions, acceptances)
    return _record(run) | {
        "state": "stale" if reasons else "fresh" if run["is_current"] else "superseded",
        "reasons": reasons,
        "upstream": [_record(upstream) for upstream in chain[:-1]],
        "files": [file | {"options": json.loads(file["options"])} for file in files],
        "exclusions": exclusions,
        "acceptances": acceptances,
        "methods": methods,
        "references": references,
    }


def _chain(connection: Connection, run_id: int) -> list[dict[str, Any]]:
    """Return the run, preceded by all runs that it depends on."""
    ids, found = {run_id}, [run_id]
    while found:
        found = rows_of_runs(connection, "stored.run_links", found)["upstream_run_id"].drop_nulls().to_list()
        ids.update(found)
    return rows_of_runs(connection, "runs", list(ids)).sort("run_id").to_dicts()


def _record(run: dict[str, Any]) -> Trace:
    return {
        "result": title_of(run),
        **{key: run[key] for key in ("run_id", "analysis", "trait", "name", "revision", "notes")},
        **{key: json.loads(run[key]) for key in ("options", "filters", "inputs", "versions")},
        "run_at": f"{run['run_at']:%Y-%m-%d %H:%M:%S}",
    }


def _methods(
    connection: Connection, chain: list[dict[str, Any]], exclusions: list[Trace], acceptances: list[Trace]
) -> Methods:
    sentences, references = [], set()
    if exclusions:
        reasons = "; ".join(dict.fromkeys(exclusion["reason"] for exclusion in exclusions))
        sentences.append(f"Data were left out by {count(len(exclusions), 'exclusion')} ({reasons}).")
    if acceptances:
        reasons = "; ".join(dict.fromkeys(acceptance["reason"] for acceptance in acceptances))
        sentences.append(f"Values that screening had found suspect were accepted ({reasons}).")
    notes = (note for run in chain for note in notes_from_json(run["note_records"] or "[]"))
    sentences += [
        note.text for note in notes if note.code in (LIMITED, CHECKS_NAMED, DERIVED, LEFT_OUT, LEVELLED)
    ]
    for run in chain:
        title = f"{title_of(run)}, run {run['run_id']},"
        if len(frame(connection, f"from stored.purges where purged_run_id = {run['run_id']}")):
            sentences.append(f"[The figures of {title} were removed by vacuum.]")
        elif is_outdated(run):
            sentences.append(f"[An earlier release computed {title} by another method.]")
        else:
            tables = texts.tables_of(connection, [run["run_id"]])
            text, cited = texts.texts_of(run["analysis"]).methods(texts.run_of(run), tables)
            sentences.append(text)
            references.update(cited)
    version = json.loads(chain[-1]["versions"])["warehouse"]
    sentences.append(f"All analyses were run with genomic-warehouse {version}.")
    return " ".join(dict.fromkeys(sentences)), sorted(references)


def as_text(trace: Trace) -> str:
    state = "; ".join([trace["state"], *trace["reasons"]])
    files = [
        f"load {file['load_id']}: "
        f"{file['source']}{'' if file['is_current'] else ' (since replaced or undone)'}, "
        f"loaded {file['loaded_at'][:16]} UTC{_settings(file['options'], ', with ')}\n    "
        f"sha256 {file['sha256']}"
        for file in trace["files"]
    ]
    if len(files) > MAX_FILES_SHOWN:
        files[MAX_FILES_SHOWN:] = [f"and {len(files) - MAX_FILES_SHOWN:,} more; --json lists all"]
    reads_genotypes = any(key.startswith(("genotypes", "raw_calls")) for key in trace["inputs"])
    sections = {
        "Options": _wrapped(_settings(trace["options"])),
        "Filters": _wrapped(_settings(trace["filters"])) if reads_genotypes else [],
        "Built on": [
            f"{run['result']}, run {run['run_id']}{_settings(run['options'], ': ')}"
            for run in trace["upstream"]
        ],
        "Files": files,
        "Exclusions": [f"{e['exclusion_id']}: {e['scope']} ({e['reason']})" for e in trace["exclusions"]],
        "Acceptances": [f"{a['acceptance_id']}: {a['scope']} ({a['reason']})" for a in trace["acceptances"]],
        "Notes": trace["notes"],
        "Versions": [", ".join(f"{name} {version}" for name, version in trace["versions"].items())],
        "Methods": _wrapped(trace["methods"]),
        "References": trace["references"],
    }
    heading = f"{trace['result']}: run {trace['run_id']}, {trace['run_at']} UTC, {state}"
    paragraphs = ("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)
    return "\n\n".join([heading, *paragraphs])


def _settings(values: dict[str, Any], lead: str = "") -> str:
    """Format the options that are set. A long list is shown by its length."""
    words = [
        f"{name}={_short_json(value)}"
        for name, value in values.items()
        if value not in (None, [], {}, ()) and name != "overruled" and not name.endswith("_sha256")
    ]
    return lead + ", ".join(words) if words else ""


def _short_json(value: Any) -> str:
    is_long = isinstance(value, list) and len(value) > MAX_NAMES_SHOWN
    return f"({len(value):,} names)" if is_long else json.dumps(value, ensure_ascii=False)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, break_on_hyphens=False, break_long_words=False)
