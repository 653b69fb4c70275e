"""Traces results to their files, options and versions, with their methods paragraphs."""

import json
import textwrap
from pathlib import Path
from typing import Any

from warehouse.commands.results import find_runs
from warehouse.execution.progress import Listener
from warehouse.report.methods import Lineage
from warehouse.runs.records import title_of
from warehouse.runs.runner import Runner
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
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
        runs, lineage = find_runs(connection, result, trait, name), Lineage(connection)
        return [_trace(connection, runner, lineage, run) for run in runs]


def _trace(connection: Connection, runner: Runner, lineage: Lineage, run: dict[str, Any]) -> Trace:
    chain = lineage.chain(run["run_id"])
    columns = "load_id, kind, source, sha256, size, options, loaded_at::varchar as loaded_at, is_current"
    used = f"semi join (from stored.run_sources where run_id = {run['run_id']}) using (load_id)"
    files = frame(connection, f"select {columns} from loads {used} order by load_id").to_dicts()
    reasons = runner.why_stale(run["analysis"], run["trait"], run["name"]) if run["is_current"] else []
    methods, references = lineage.methods(run["run_id"])
    return _record(run) | {
        "state": "stale" if reasons else "fresh" if run["is_current"] else "superseded",
        "reasons": reasons,
        "upstream": [_record(upstream) for upstream in chain[:-1]],
        "files": [file | {"options": json.loads(file["options"])} for file in files],
        "exclusions": lineage.linked(chain, "exclusion"),
        "acceptances": lineage.linked(chain, "acceptance"),
        "methods": methods,
        "references": references,
    }


def _record(run: dict[str, Any]) -> Trace:
    return {
        "result": title_of(run),
        **{key: run[key] for key in ("run_id", "analysis", "trait", "name", "revision", "notes")},
        **{key: json.loads(run[key]) for key in ("options", "filters", "inputs", "versions")},
        "run_at": f"{run['run_at']:%Y-%m-%d %H:%M:%S}",
    }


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
