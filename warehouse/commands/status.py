"""Lists what a warehouse holds, and what is waiting to be loaded or has gone stale."""

from pathlib import Path
from typing import NamedTuple

from warehouse.analytics import declaration_of
from warehouse.errors import WarehouseError, count, listing
from warehouse.execution.progress import Listener
from warehouse.loaders.sources import listing as sources
from warehouse.loaders.sources.candidate import Candidate
from warehouse.runs.memo import Memo
from warehouse.runs.staleness import ResultState, result_states
from warehouse.store.catalog import Connection
from warehouse.store.manifest import PUBLIC_CATALOG, read_manifest, stored_filters
from warehouse.store.project import Project, read_project
from warehouse.store.session import reading


class Item(NamedTuple):
    kind: str
    name: str
    state: str
    detail: str


def status(root: Path, listener: Listener) -> list[Item]:
    project, manifest = read_project(root), read_manifest(root)
    with reading(project, listener) as connection:
        results = result_states(project, manifest, connection, listener)
        memo = Memo(project, "contents")
        if (contents := memo.recall()) is None:
            memo.remember(contents := _contents(connection), manifest)
        items = [*source_items(project, connection), *_filters(project)]
    makers = (result for result in results if declaration_of(result.analysis).makes_dataset)
    made = {("dataset", result.name): "stale" if result.reasons else "imputed" for result in makers}
    items += [Item(kind, name, made.get((kind, name), "loaded"), detail) for kind, name, detail in contents]
    for result in results:
        detail = "; ".join(result.reasons) or f"run {result.run_id}, {result.run_at} UTC"
        detail += f". {' '.join(result.limits)}" if result.limits else ""
        items.append(Item("result", result.title, "stale" if result.reasons else "fresh", detail))
    return items


def current_results(project: Project, listener: Listener) -> list[ResultState]:
    manifest = read_manifest(project.root)
    with reading(project, listener) as connection:
        return result_states(project, manifest, connection, listener)


def stale_results(root: Path, listener: Listener) -> list[str]:
    return [result.title for result in current_results(read_project(root), listener) if result.reasons]


def source_items(project: Project, connection: Connection) -> list[Item]:
    loads, listed = sources.read_loads(connection), sources.listed_files(project)
    of_files = (load for load in loads.current if load.kind not in sources.DERIVED)
    keys = ((load.source, load.options.get("sheet")) for load in of_files)
    files: dict[tuple[str, str | None], sources.Values | None] = dict.fromkeys(keys)
    files |= {(name, options.get("sheet")): options for name, options in listed}
    items = []
    for (name, sheet), values in files.items():
        state, detail = _state(project.root, name, sheet, loads, values)
        items.append(Item("source", f"{name} ({sheet})" if sheet else name, state, detail))
    for source in project.sources:
        if not source.is_optional and not sources.matches(project.root, source):
            items.append(Item("source", source.pattern, "missing", "no file matches"))
    return items


def _state(
    root: Path, name: str, sheet: str | None, loads: sources.Loads, listed: sources.Values | None
) -> tuple[str, str]:
    of_file = [load for load in loads.current if (load.source, load.options.get("sheet")) == (name, sheet)]
    ids = ", ".join(f"load {load.load_id}" for load in of_file)
    if not (root / name).is_file():
        detail = f"{ids}; the file is gone, and its data stays"
        return ("loaded", detail) if ids else ("missing", "no such file")
    try:
        file = Candidate(root, root / name, loads, listed, {"sheet": sheet} if sheet else None)
    except WarehouseError as error:
        return "unreadable", error.message
    if load := file.loaded_as(trust_time=True):
        return "loaded", ids or f"a copy of {load.source}, load {load.load_id}"
    if load := file.withdrawn_as():
        return "withdrawn", f"load {load.load_id} was undone or replaced; `warehouse load FILE` restores it"
    step = "`warehouse load FILE` reads it again" if listed is None else "the next ingest or run reads it"
    return "changed" if ids else "new", step


def _filters(project: Project) -> list[Item]:
    stored = vars(stored_filters(read_manifest(project.root)))
    changed = [name for name, value in vars(project.filters).items() if value != stored[name]]
    detail = f"apply here now, and in {PUBLIC_CATALOG} after the next load or run"
    return [Item("filters", listing(changed), "changed", detail)] if changed else []


def _contents(connection: Connection) -> list[tuple[str, str, str]]:
    """Return the kind, name and size of each dataset and trait."""
    items = []
    for dataset, n_samples, n_variants, kept, measured in connection.execute(
        "select dataset, n_samples, n_variants, "
        "(select count(*) from filtered_snps as f where f.dataset = d.dataset), "
        "(select count(*) from accession_qc as q inner join accessions using (accession) "
        "where q.dataset = d.dataset and has_phenotypes) from datasets as d order by dataset"
    ).fetchall():
        detail = f"{count(n_samples, 'sample')}, {count(n_variants, 'variant')} ({kept:,} pass the filters); "
        detail += f"{count(measured, 'accession')} with phenotypes"
        items.append(("dataset", dataset, detail))
    for trait, n_values, n_accessions, n_trials in connection.execute(
        "select trait, count(*), count(distinct accession), count(distinct trial) "
        "from observations group by trait order by trait"
    ).fetchall():
        detail = f"{count(n_values, 'value')} of {count(n_accessions, 'accession')}"
        detail += f" in {count(n_trials, 'trial')}" if n_trials else ""
        items.append(("trait", trait, detail))
    return items
