"""Lists what a warehouse holds, and what is waiting to be loaded or has gone stale."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from warehouse.errors import count, listing
from warehouse.listener import Listener
from warehouse.loading import files
from warehouse.project import Project, read_project
from warehouse.runner import Runner
from warehouse.schema.settings import Filters
from warehouse.session import reading
from warehouse.store.catalog import Connection
from warehouse.store.manifest import PUBLIC_CATALOG, read_manifest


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
    loads = files.current_loads(connection)
    items = {load.source: Item("source", load.source, "loaded", f"load {load.load_id}") for load in loads}
    for path, _ in files.changed_sources(project, loads):
        name = files.source_name(project.root, path)
        state = "missing" if not path.exists() else "changed" if name in items else "new"
        items[name] = Item(
            "source", name, state, "the next load or run reads it" if path.exists() else "no such file"
        )
    return list(items.values())


def _filters(project: Project) -> list[Item]:
    stored = dataclasses.asdict(Filters(**read_manifest(project.root).filters))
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
