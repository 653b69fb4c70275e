"""Lists what a warehouse holds, and what is waiting to be loaded or has gone stale."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from warehouse.errors import count, listing
from warehouse.listener import Listener
from warehouse.loading import sources
from warehouse.project import Project, read_project
from warehouse.runner import Runner
from warehouse.session import reading
from warehouse.store.catalog import Connection
from warehouse.store.manifest import PUBLIC_CATALOG, read_manifest, stored_filters


class Item(NamedTuple):
    kind: str
    name: str
    state: str
    detail: str


def status(root: Path, listener: Listener) -> list[Item]:
    project = read_project(root)
    with reading(project, listener) as connection:
        items = [*_sources(project, connection), *_filters(project), *_contents(connection)]
        for record, reasons in Runner(project, listener, connection).results():
            name = f"{record['analysis']} {record['trait']}"
            name += "" if record["name"] == "default" else f" ({record['name']})"
            detail = "; ".join(reasons) or f"run {record['run_id']}, {record['run_at']:%Y-%m-%d %H:%M} UTC"
            items.append(Item("result", name, "stale" if reasons else "fresh", detail))
    return items


def _sources(project: Project, connection: Connection) -> list[Item]:
    loads, listed = sources.current_loads(connection), sources.listed_files(project)
    names = dict.fromkeys([*(load.source for load in loads), *listed])
    return [
        *(Item("source", name, *_source_state(project.root, name, loads, listed)) for name in names),
        *(
            Item("source", source.pattern, "missing", "no file matches")
            for source in project.sources
            if not sources.matches(project.root, source)
        ),
    ]


def _source_state(
    root: Path, name: str, loads: list[sources.Earlier], listed: dict[str, sources.Values]
) -> tuple[str, str]:
    ids = ", ".join(f"load {load.load_id}" for load in loads if load.source == name)
    if not (root / name).is_file():
        return (
            ("loaded", f"{ids}; the file is gone, and its data stays") if ids else ("missing", "no such file")
        )
    if load := sources.Candidate(root, root / name, loads, listed.get(name)).loaded_as(trust_time=True):
        return "loaded", ids or f"a copy of {load.source}, load {load.load_id}"
    step = "the next load or run reads it" if name in listed else "`warehouse load FILE` reads it again"
    return "changed" if ids else "new", step


def _filters(project: Project) -> list[Item]:
    stored = dataclasses.asdict(stored_filters(read_manifest(project.root)))
    changed = [name for name, value in vars(project.filters).items() if value != stored[name]]
    detail = f"in force here, and in {PUBLIC_CATALOG} after the next load or run"
    return [Item("filters", listing(changed), "changed", detail)] if changed else []


def _contents(connection: Connection) -> list[Item]:
    items = []
    for dataset, n_samples, n_variants, kept, measured in connection.execute(
        "select dataset, n_samples, n_variants, "
        "(select count(*) from filtered_snps as f where f.dataset = d.dataset), "
        "(select count(*) from accession_qc as q inner join accessions using (accession) "
        "where q.dataset = d.dataset and has_phenotypes) from datasets as d order by dataset"
    ).fetchall():
        detail = f"{count(n_samples, 'sample')}, {count(n_variants, 'variant')} ({kept:,} pass the filters); "
        items.append(
            Item("dataset", dataset, "loaded", f"{detail}{count(measured, 'accession')} with phenotypes")
        )
    for trait, n_values, n_accessions, n_trials in connection.execute(
        "select trait, count(*), count(distinct accession), count(distinct trial) "
        "from observations group by trait order by trait"
    ).fetchall():
        detail = f"{count(n_values, 'value')} of {count(n_accessions, 'accession')}"
        items.append(
            Item("trait", trait, "loaded", detail + (f" in {count(n_trials, 'trial')}" if n_trials else ""))
        )
    return items
