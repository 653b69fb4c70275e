"""Tells which current results are stale, from a memo if nothing has changed since the last check."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple

from warehouse.execution.progress import Listener
from warehouse.runs.memo import Memo
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.manifest import Manifest, read_manifest
from warehouse.store.project import Project
from warehouse.store.session import reading

if TYPE_CHECKING:
    from warehouse.store.run_inputs import KeptInputs


class ResultState(NamedTuple):
    title: str
    analysis: str
    name: str
    run_id: int
    run_at: str
    reasons: list[str]  # why it is stale; none if it is fresh
    limits: list[str]  # sentences on the plots that it is limited to
    looks_outside: bool  # it depends on a file or on what is installed, which may change at any time


def remembered_states(project: Project) -> list[ResultState] | None:
    """Return the states that the last check found, if they still hold."""
    rows = Memo(project, "results").recall()
    return None if rows is None else [ResultState(*row) for row in rows]


def result_states(
    project: Project,
    manifest: Manifest,
    connection: Connection,
    listener: Listener,
    kept: "KeptInputs | None" = None,
) -> list[ResultState]:
    """Return the state of each current result. `manifest` must be no newer than `connection`."""
    if (states := remembered_states(project)) is not None:
        return states
    return [_state(*checked) for checked in check_results(project, manifest, connection, listener, kept)]


def states_after_runs(project: Project, kept: "KeptInputs") -> tuple[Manifest, list[ResultState]]:
    """Check the last commit while the runs' inputs are at hand, which spares the next command the check."""
    manifest = read_manifest(project.root)
    with reading(project, Listener()) as connection:
        kept.check_out(read_manifest(project.root).commit)
        return manifest, result_states(project, manifest, connection, Listener(), kept)


def current_records(
    project: Project, manifest: Manifest, connection: Connection, listener: Listener
) -> list[tuple[dict[str, Any], list[str]]]:
    """Like `check_results`, but trust the last check if it still holds."""
    states = remembered_states(project)
    if states is None or manifest != read_manifest(project.root):
        return check_results(project, manifest, connection, listener)
    reasons = {state.run_id: state.reasons for state in states}
    records = frame(connection, "from runs where is_current order by run_id").to_dicts()
    return [(record, reasons[record["run_id"]]) for record in records]


def check_results(
    project: Project,
    manifest: Manifest | None,
    connection: Connection,
    listener: Listener,
    kept: "KeptInputs | None" = None,
) -> list[tuple[dict[str, Any], list[str]]]:
    """Return each current record with the reasons why it is stale. A changed draft has no `manifest`."""
    from warehouse.runs.runner import Runner

    memo = Memo(project, "results")
    checked = Runner(project, listener, connection, kept).results()
    states = [_state(*result) for result in checked]
    if manifest and not any(state.looks_outside for state in states):
        memo.remember(states, manifest)
    return checked


def _state(record: dict[str, Any], reasons: list[str]) -> ResultState:
    from warehouse.runs.records import fallback_checks, plot_limits, title_of
    from warehouse.schema.input_keys import InputKey

    names = title_of(record), record["analysis"], record["name"]
    run_at = f"{record['run_at']:%Y-%m-%d %H:%M}"
    looks_outside = any(InputKey.decode(key).view == "file" for key in json.loads(record["inputs"]))
    looks_outside |= bool(fallback_checks(record))
    return ResultState(*names, record["run_id"], run_at, reasons, plot_limits(record), looks_outside)
