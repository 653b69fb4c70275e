"""Recomputes the stale results, and reports what changed."""

from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.analytics import CATALOGUE
from warehouse.commands.digest import MAX_LINES, digest, tally
from warehouse.errors import WarehouseError, listing
from warehouse.execution.processes import Pool, process_pool
from warehouse.execution.progress import Listener
from warehouse.loaders.upgrade import upgrade_plots
from warehouse.notes import Headline, notes_from_json
from warehouse.runs.staleness import check_results, remembered_states, states_after_runs
from warehouse.store.catalog import Connection
from warehouse.store.draft import Draft
from warehouse.store.project import Project, read_project
from warehouse.store.session import computing, file_errors
from warehouse.text.quoting import quoted

if TYPE_CHECKING:
    from warehouse.runs.runner import Stored
    from warehouse.store.run_inputs import KeptInputs

Key = tuple[str, str, str]  # a result's analysis, trait and name
Attempt = tuple[dict[str, Any], list[str], "Stored | WarehouseError"]  # a stale run, why, and its outcome


@dataclass(frozen=True)
class Refreshed:
    result: str
    outcome: str  # recomputed, unchanged or failed
    run_id: int
    previous_run_id: int
    reasons: list[str]
    changes: list[str]
    analysis: str


def refresh(root: Path, listener: Listener) -> list[Refreshed]:
    """A result that fails stays stale. Plots that existed are drawn again."""
    project = read_project(root)

    def work(draft: Draft) -> "tuple[Draft, list[Refreshed], dict[Key, int], KeptInputs] | None":
        upgrade_plots(draft, listener)
        states = None if draft.changed else remembered_states(project)
        if states is not None and not any(state.reasons for state in states):
            return None
        attempts, made, kept = _recompute(project, listener, draft)
        return draft, [_report(draft.connection, *attempt) for attempt in attempts], made, kept

    with process_pool(project.limits) as pool:
        if (found := computing(project, listener, work)) is None:
            return []
        draft, done, made, kept = found
        if made:
            _draw_again(project, pool, made, listener)
            kept.check_in(draft)
            states_after_runs(project, kept)
    return done


def _draw_again(project: Project, pool: Pool, made: dict[Key, int], listener: Listener) -> None:
    from warehouse.report import plots
    from warehouse.report.drawing import Painter

    # Delete all old plots before drawing any, so that Ctrl-C cannot leave one beside a new result.
    with file_errors():
        endings = {run_id: plots.remove_plots(project.root, *key) for key, run_id in made.items()}
    painter, batches = Painter(project, pool, listener), []
    for ending in plots.FORMATS:
        batches += painter.start([run_id for run_id in endings if ending in endings[run_id]], ending)
    painter.finish(batches)


def _recompute(
    project: Project, listener: Listener, draft: Draft
) -> "tuple[list[Attempt], dict[Key, int], KeptInputs]":
    """Return the attempts, the new runs, and what they read.

    A study's queries take options from results, so new results can make others stale in turn.
    """
    from warehouse.runs.runner import Runner
    from warehouse.store.run_inputs import KeptInputs
    from warehouse.store.screening import store_screening

    query = "select distinct trait from runs where is_current and trait != ''"
    if traits := [trait for (trait,) in draft.connection.execute(query).fetchall()]:
        store_screening(draft, traits)
    attempts: dict[Key, Attempt] = {}
    made: dict[Key, int] = {}
    kept = KeptInputs()
    for _ in range(1 + sum(bool(entry.queries) for entry in project.entries)):
        found = check_results(
            project, None if draft.changed else draft.base, draft.connection, listener, kept
        )
        stale = [(record, reasons) for record, reasons in found if reasons]
        runner = Runner(project, listener, draft, kept)
        outcomes = runner.refresh([record for record, _ in stale])
        for record, reasons in stale:
            first, why, _ = attempts.get(_key(record), (record, reasons, None))
            attempts[_key(record)] = first, why, outcomes[record["run_id"]]
        made |= {_key(vars(result)): result.run_id for result in runner.made}
        if not runner.made:
            break
    return list(attempts.values()), made, kept


def _key(record: dict[str, Any]) -> Key:
    return record["analysis"], record["trait"], record["name"]


def describe(done: list[Refreshed]) -> str:
    """Return a digest, and then each result's changes. If these are short, the digest is a single line."""
    parts = []
    for result in done:
        verb = {"recomputed": "Recomputed", "unchanged": "Still holds:", "failed": "Error: cannot refresh"}
        why = f" ({'; '.join(result.reasons)})" if result.outcome == "recomputed" else ""
        parts.append("\n  ".join([f"{verb[result.outcome]} {result.result}{why}", *result.changes]))
    details = "\n".join(parts)
    lines = [tally((result.outcome for result in done), ("recomputed", "unchanged", "failed"))]
    if details.count("\n") >= MAX_LINES:
        lines += _main_points(done)
    return f"{digest(lines)}\n\n{details}"


def _main_points(done: list[Refreshed]) -> list[str]:
    """Return the commonest reasons, the failures, and the headlines.

    The analyses take turns. The last go first, as they are the nearest to a decision.
    """
    reasons = Counter(reason for result in done for reason in result.reasons)
    lines = [f"Main reasons: {'; '.join(reason for reason, _ in reasons.most_common(3))}."]
    if failed := [result.result for result in done if result.outcome == "failed"]:
        lines.append(f"Failed: {listing(failed)}.")
    by_analysis: dict[str, list[str]] = {analysis: [] for analysis in reversed(CATALOGUE)}
    for result in done:
        headlines = (f"{result.result}: {line}" for line in result.changes if isinstance(line, Headline))
        by_analysis[result.analysis] += headlines
    return lines + [line for turn in zip_longest(*by_analysis.values()) for line in turn if line]


def _report(
    connection: Connection, record: dict[str, Any], reasons: list[str], outcome: "Stored | WarehouseError"
) -> Refreshed:
    from warehouse.report import texts
    from warehouse.runs.records import title_of

    title, before, analysis = title_of(record), record["run_id"], record["analysis"]
    if isinstance(outcome, WarehouseError):
        advice = f"It stays stale. To remove it: warehouse drop {quoted(title)}"
        lines = [*str(outcome).splitlines(), advice]
        return Refreshed(title, "failed", before, before, reasons, lines, analysis)
    if outcome.run_id == before:  # its inputs were recomputed, and did not change
        return Refreshed(title, "unchanged", before, before, reasons, [], analysis)
    earlier = {(note.level, note.text.casefold()) for note in notes_from_json(record["note_records"])}
    caveats = (note for note in outcome.notes if note.is_caveat and not note.source)
    changes: list[str] = [
        Headline(note) for note in caveats if (note.level, note.text.casefold()) not in earlier
    ]
    if compare := getattr(texts.texts_of(analysis), "changes", None):
        changes += compare(*(texts.tables_of(connection, [run_id]) for run_id in (before, outcome.run_id)))
    return Refreshed(title, "recomputed", outcome.run_id, before, reasons, changes, analysis)
