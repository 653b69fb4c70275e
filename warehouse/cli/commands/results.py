"""The commands that report on results and keep them current."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse.cli.commands import AsJson, Directory, Scheduler, console, root_of
from warehouse.cli.scripts import print_json
from warehouse.errors import count, listing
from warehouse.execution.progress import Listener
from warehouse.text.table import printable, table

Result = Annotated[
    list[str],
    typer.Argument(help="An analysis and optionally a trait, such as `gwas hcn`, or a run's number."),
]
Trait = Annotated[str | None, typer.Option(help="The result's trait.")]
Name = Annotated[str | None, typer.Option(help="The result's name.")]
MAX_CELL_LENGTH = 70


def status(context: typer.Context, as_json: AsJson = False, directory: Directory = None) -> None:
    from warehouse.commands.status import Item, status

    items = status(root_of(context, directory), console)
    if as_json:
        print_json([item._asdict() for item in items])
    else:
        print(table(Item._fields, items) if items else "The warehouse is empty. Next: warehouse load FILE...")


def refresh(
    context: typer.Context, scheduler: Scheduler = None, as_json: AsJson = False, directory: Directory = None
) -> None:
    """It loads nothing: `warehouse ingest --refresh` does both."""
    from warehouse.commands import cluster
    from warehouse.commands.refresh import describe, refresh

    root = root_of(context, directory)
    with cluster.using(scheduler, root, console):
        done = refresh(root, console)
    if as_json:
        print_json(list(map(vars, done)))
    elif done:
        print_text(describe(done))
    else:
        console.say("No result is stale.")
    raise typer.Exit(any(result.outcome == "failed" for result in done))


def history(
    context: typer.Context,
    last: Annotated[int, typer.Option(min=0, help="How many of the latest events to show; 0 for all.")] = 50,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """The view `events` has the same rows."""
    latest = f"from events order by happened_at desc, id desc{f' limit {last}' if last else ''}"
    query = f"from ({latest}) order by happened_at, id"
    show(root_of(context, directory), query, "Nothing is loaded.", as_json)


def explain(
    context: typer.Context,
    result: Result,
    trait: Trait = None,
    name: Name = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    from warehouse.commands.explain import as_text, explain

    traces = explain(root_of(context, directory), " ".join(result), trait, name, console)
    if as_json:
        print_json(traces)
    else:
        print_text("\n\n\n".join(map(as_text, traces)))


def drop(
    context: typer.Context,
    result: Result,
    trait: Trait = None,
    name: Name = None,
    as_json: AsJson = False,
    directory: Directory = None,
) -> None:
    """Its rows stay in the schema `history` until `warehouse vacuum`."""
    from warehouse.commands.results import drop

    root = root_of(context, directory)
    run_id = drop(root, " ".join(result), trait, name, console)
    warn_of_stale(root)
    if as_json:
        print_json({"run_id": run_id})


def print_text(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))))


def nearby(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def rows_of(root: Path, query: str) -> list[dict[str, Any]]:
    from warehouse.commands.sql import run_query

    with run_query(root, query, None, console) as relation:
        return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def show(root: Path, query: str, if_empty: str, as_json: bool = False) -> None:
    rows = rows_of(root, query)
    if as_json:
        print_json(rows)
    elif rows:
        print(table(list(rows[0]), [list(map(_short, row.values())) for row in rows]))
    else:
        console.say(if_empty)


def warn_of_stale(root: Path) -> list[str]:
    from warehouse.commands.status import stale_results

    if stale := stale_results(root, Listener()):
        console.say(f"Stale now: {count(len(stale), 'result')} ({listing(stale)}). Next: warehouse refresh")
    return stale


def _short(value: Any) -> Any:
    if hasattr(value, "microsecond"):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    is_long = isinstance(value, str) and len(value) > MAX_CELL_LENGTH
    return value[: MAX_CELL_LENGTH - 3] + "..." if is_long else value
