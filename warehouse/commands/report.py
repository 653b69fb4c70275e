"""Writes the report and its workbook. It only reads the warehouse."""

import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from warehouse import checks
from warehouse.analytics import declarations
from warehouse.analytics.shared.trials.scale import unit_on_scale
from warehouse.checks.run import check
from warehouse.commands import status
from warehouse.errors import UsageError, count
from warehouse.execution.progress import Listener
from warehouse.export.target import check_target, replacing_all
from warehouse.export.workbook import write_workbook
from warehouse.notes import Note, condense, info, notes_from_json, warning
from warehouse.report.html import page
from warehouse.report.html.changes import read_snapshots
from warehouse.report.html.contents import gather
from warehouse.report.html.results import Result
from warehouse.report.html.sheets import ABOUT_SHEET, sheets_of
from warehouse.report.texts import run_of
from warehouse.runs.records import is_outdated, plot_limits, title_of
from warehouse.runs.staleness import current_records
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.manifest import read_manifest
from warehouse.store.project import Project, read_project
from warehouse.store.session import file_errors, reading

DEFAULT_NAME = "report.html"
WAITING = {
    "new": "has not been loaded",
    "changed": "has changed since it was loaded",
    "missing": "is missing",
    "unreadable": "cannot be read",
}


def report(root: Path, output: Path | None, listener: Listener) -> list[Path]:
    """Return the page's path and the workbook's."""
    output = output.expanduser() if output else root / DEFAULT_NAME
    if output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output} is not the name of a web page.", fix="End it in .html.")
    paths = [output, output.with_suffix(".xlsx")]
    check_target(root, *paths)
    _check_workbook(paths[1])
    with file_errors():
        earlier = read_snapshots(sorted({output, *root.glob("*.html")}))
    findings = [vars(found) | {"kind": checks.CATALOGUE[found.check][1]} for found in check(root, listener)]
    project, made_at = read_project(root), f"{provenance.now():%Y-%m-%d %H:%M} UTC"
    manifest = read_manifest(root)
    with reading(project, listener) as connection:
        records = current_records(project, manifest, connection, listener)
        results = _results(connection, [(record, why) for record, why in records if not is_outdated(record)])
        outdated = [_outdated(record, why) for record, why in records if is_outdated(record)]
        findings = outdated + _waiting_files(project, connection) + findings
        contents = gather(connection, root.resolve().name, made_at, results, findings, earlier)
        made = page.render(root, connection, contents, paths[1].name, listener)
        frames = sheets_of(connection, contents)
        sheets = {name: connection.from_arrow(rows.to_arrow()) for name, rows in frames.items()}
        with replacing_all(paths) as (html, workbook):
            html.write(made.html)
            write_workbook(sheets, workbook)
    notes = []
    if outdated:
        text = f"The report leaves out {count(len(outdated), 'result')} that an earlier release computed."
        notes.append(warning("outdated_results", f"{text} Run `warehouse refresh`."))
    elif not results:
        notes.append(info("no_results", "There are no results yet. See `warehouse run --help`."))
    if stale := sum(result.is_stale for result in results):
        text = f"The report marks {count(stale, 'result')} as stale. Run `warehouse refresh`."
        notes.append(warning("stale_results", text))
    if undirected := sum(not ranking.result.better for ranking in contents.rankings):
        text = f"For {count(undirected, 'trait')}, no dictionary says whether higher or lower is `better`"
        notes.append(info("direction_unknown", f"{text}, so the report shows both ends."))
    if made.left_out:
        listener.say("\n  ".join(["Left out, to keep the report small:", *made.left_out]))
    if len(made.html) > page.MAX_BYTES:
        text = f"{len(results):,} results take over 10 MB. `warehouse drop` removes one."
        notes.append(warning("large_report", text))
    listener.report(notes)
    return paths


def _results(connection: Connection, records: Iterable[tuple[Mapping[str, Any], list[str]]]) -> list[Result]:
    """Convert rows of `runs`, each with the reasons why it is stale, to the report's results."""
    traits = {row["trait"]: row for row in frame(connection, "from traits").to_dicts()}
    results, transforms = [], _transforms(connection)
    for record, reasons in records:
        trait, notes = _trait_of(record["trait"], traits), condense(notes_from_json(record["note_records"]))
        results.append(
            Result(
                record["run_id"],
                record["analysis"],
                title_of(record),
                run_of(record),
                f"{record['run_at']:%Y-%m-%d}",
                reasons,
                [str(note) for note in notes if note.level == "warning"],
                [str(note) for note in notes if note.level == "info"],
                trait.get("better"),
                unit_on_scale(trait.get("unit"), transforms.get(record["run_id"])),
                " ".join(plot_limits(record)),
                _scope(notes),
            )
        )
    return sorted(results, key=lambda r: (r.run.trait.casefold(), r.run.name != "default", r.title))


def _scope(notes: list[Note]) -> tuple[str, ...]:
    """A sentence that several upstream results share is given once, without its sources."""
    found = [note for note in notes if note.level == "scope"]
    counts = Counter(note.text for note in found)
    return tuple(dict.fromkeys(note.text if counts[note.text] > 1 else str(note) for note in found))


def _transforms(connection: Connection) -> dict[int, str | None]:
    """Return the transformation of the trait in each run that ranks accessions."""
    views = filter(None, (declared.scale_view for declared in declarations().values()))
    query = " union ".join(f"select run_id, transform from {view}" for view in views)
    return dict(connection.execute(query).fetchall())


def _trait_of(name: str, traits: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Return the row of a result's trait. The scan of one environment has a name like yield@Kano."""
    meant = [trait for trait in traits if name == trait or name.startswith(f"{trait}@")]
    return traits[max(meant, key=len)] if meant else {}


def _check_workbook(path: Path) -> None:
    """Refuse to replace a file that is not an earlier report's workbook, as the user did not name it."""
    with file_errors():
        if not path.exists():
            return
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as book:
                index = zipfile.Path(book, "xl/workbook.xml")
                if index.exists() and f'name="{ABOUT_SHEET}"'.encode() in index.read_bytes():
                    return
    fix = "Move that file, or give the report another name with -o."
    raise UsageError(f"The report's workbook would replace {path}, which no report wrote.", fix=fix)


def _finding(kind: str, subject: str, problem: str, fix: str) -> dict[str, Any]:
    return {"kind": kind, "level": "warning", "subject": subject, "problem": problem, "fix": fix}


def _outdated(record: Mapping[str, Any], reasons: list[str]) -> dict[str, Any]:
    kind, title = "Results of an earlier release, which are not in this report", title_of(record)
    return _finding(kind, title, f"{title} is stale, as {'; '.join(reasons)}.", "Run `warehouse refresh`.")


def _waiting_files(project: Project, connection: Connection) -> list[dict[str, Any]]:
    kind, fix = "Files whose data is not in this report", "`warehouse status` says what to do for each."
    waiting = (item for item in status.source_items(project, connection) if item.state in WAITING)
    return [_finding(kind, item.name, f"{item.name} {WAITING[item.state]}", fix) for item in waiting]
