"""The commands that report on results and keep them current."""

from pathlib import Path
from typing import Annotated, Any

import typer

from warehouse import commands
from warehouse.cli.commands import Scheduler, console
from warehouse.cli.scripts import print_json
from warehouse.errors import count, listing
from warehouse.execution.progress import Listener
from warehouse.text.table import printable, table

Result = Annotated[list[str], typer.Argument(help="A result, such as `gwas hcn`, or a run's number.")]
Trait = Annotated[str | None, typer.Option(help="The result's trait.")]
Name = Annotated[str | None, typer.Option(help="The result's name.")]
MAX_CELL_LENGTH = 70


def status(root: Path, as_json: bool = False) -> None:
    items = commands.status.status(root, console)
    if as_json:
        print_json([item._asdict() for item in items])
    elif items:
        print(table(items[0]._fields, items))
    else:
        print("The warehouse is empty. Next: warehouse load FILE...")


def refresh(root: Path, scheduler: Scheduler = None, as_json: bool = False) -> None:
    """It loads nothing: `warehouse ingest --refresh` does both."""
    with commands.cluster.using(scheduler, root, console):
        done = commands.refresh.refresh(root, console)
    if as_json:
        print_json(list(map(vars, done)))
    elif done:
        print_text(commands.refresh.describe(done))
    else:
        console.say("No result is stale.")
    raise typer.Exit(any(result.outcome == "failed" for result in done))


def history(
    root: Path,
    last: Annotated[int, typer.Option(min=0, help="How many of the latest events to show; 0 for all.")] = 50,
    as_json: bool = False,
) -> Any:
    """The view `events` has the same rows."""
    latest = f"from events order by happened_at desc, id desc{f' limit {last}' if last else ''}"
    return show(root, f"from ({latest}) order by happened_at, id", "Nothing is loaded.", as_json)


def explain(
    root: Path, result: Result, trait: Trait = None, name: Name = None, as_json: bool = False
) -> None:
    traces = commands.explain.explain(root, " ".join(result), trait, name, console)
    if as_json:
        print_json(traces)
    else:
        print_text("\n\n\n".join(map(commands.explain.as_text, traces)))


def drop(root: Path, result: Result, trait: Trait = None, name: Name = None) -> Any:
    """Its rows stay in the schema `history` until `warehouse vacuum`."""
    run_id = commands.results.drop(root, " ".join(result), trait, name, console)
    warn_of_stale(root)
    return {"run_id": run_id}


def print_text(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))))


def nearby(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def rows_of(root: Path, query: str) -> list[dict[str, Any]]:
    with commands.sql.run_query(root, query, None, console) as relation:
        return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def show(root: Path, query: str, if_empty: str, as_json: bool) -> list[dict[str, Any]]:
    """Return a query's rows and, without --json, print them as a table."""
    if (rows := rows_of(root, query)) and not as_json:
        print(table(list(rows[0]), [list(map(_short, row.values())) for row in rows]))
    elif not as_json:
        console.say(if_empty)
    return rows


def warn_of_stale(root: Path) -> list[str]:
    if stale := commands.status.stale_results(root, Listener()):
        console.say(f"Stale now: {count(len(stale), 'result')} ({listing(stale)}). Next: warehouse refresh")
    return stale


def _short(value: Any) -> Any:
    if hasattr(value, "microsecond"):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    is_long = isinstance(value, str) and len(value) > MAX_CELL_LENGTH
    return value[: MAX_CELL_LENGTH - 3] + "..." if is_long else value
