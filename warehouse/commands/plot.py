"""Draws stored results again, without computing or storing anything."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.commands.results import find_runs
from warehouse.errors import DataError, UsageError, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.export.target import check_target
from warehouse.notes import warning
from warehouse.report import plots
from warehouse.report.texts import tables_of
from warehouse.runs.records import is_outdated, title_of
from warehouse.runs.runner import Runner
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import file_errors, reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Wanted:
    """Selects results as `explain` does. Without `result`, it selects all current ones."""

    result: str | int | None = None
    trait: str | None = None
    name: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Drawn:
    result: str
    run_id: int
    state: str  # fresh, stale or superseded
    kind: str
    path: Path


def figures(root: Path, wanted: Wanted, listener: Listener) -> "dict[str, Figure]":
    """Return the figures of one result, by their kind."""
    return {kind: figure for _, kind, figure in _figures(root, wanted, listener, only_one=True)}


def first_figure(root: Path, wanted: Wanted, listener: Listener) -> "Figure":
    with closing(_figures(root, wanted, listener, only_one=True)) as found:
        return next(found)[2]


def plot(
    root: Path, wanted: Wanted, form: str | None, output: Path | None, dpi: int | None, listener: Listener
) -> list[Drawn]:
    """Write the plots to plots/, or to `output`, which is a folder or the file of a single plot."""
    ending = output.suffix.lower()[1:] if output and not output.is_dir() else ""
    if output:
        _check_output(root, output, ending, form)
    drawn = []
    with closing(_figures(root, wanted, listener, only_one=bool(ending))) as found:
        for run, kind, figure in _single(found) if ending else found:
            if run["state"] == "superseded" and not output:
                problem = f"Run {run['run_id']} is superseded, and {plots.PLOTS}/ is for current results."
                raise UsageError(problem, fix="Give --output.")
            usual = plots.path_of(output or root / plots.PLOTS, run, kind, form or "png")
            with file_errors():
                content = plots.encode(figure, ending or form or "png", dpi)
                path = plots.save(content, output if output and ending else plots.distinct_in_case(usual))
            drawn.append(Drawn(title_of(run), run["run_id"], run["state"], kind, path))
    return drawn


def _check_output(root: Path, output: Path, ending: str, form: str | None) -> None:
    if ending and ending not in plots.FORMATS:
        fix = f"End its name in .{', .'.join(plots.FORMATS)}, or name a folder."
        raise UsageError(f"The format of {output} is unclear.", fix=fix)
    if ending and form not in (None, ending):
        raise UsageError(f"{output} is not named as a {form} file.", fix="Leave out --format.")
    check_target(root, output / "plot" if output.is_dir() else output)


def _single(found: "Iterator[tuple[Record, str, Figure]]") -> "list[tuple[Record, str, Figure]]":
    run, kind, figure = next(found)
    if others := [other for _, other, _ in found]:
        problem = f"{title_of(run)} has several plots: {listing([kind, *others], 20)}."
        raise UsageError(problem, fix="Choose one with --kind, or give a folder as --output.")
    return [(run, kind, figure)]


def _figures(
    root: Path, wanted: Wanted, listener: Listener, *, only_one: bool
) -> "Generator[tuple[Record, str, Figure], None, None]":
    """Yield at least one figure, or raise an error that says why there is none."""
    project, kinds, is_found = read_project(root), [], False
    with reading(project, listener) as connection:
        runs = _runs(connection, wanted)
        if only_one and len(runs) > 1:
            raise UsageError(f"That could be {listing(map(title_of, runs), 20)}.", fix="Name one of them.")
        if outdated := [title_of(run) for run in runs if is_outdated(run)]:
            problem = f"An earlier release computed {listing(outdated)} by another method."
            fix = "Run `warehouse refresh`, then draw the new result."
            if wanted.result is not None or len(outdated) == len(runs):
                raise DataError(problem, fix=fix)
            listener.report([warning("outdated_results", f"{problem} {fix}")])
            runs = [run for run in runs if not is_outdated(run)]
        runner = Runner(project, listener, connection)
        for done, run in enumerate(runs, 1):
            for kind, figure in plots.figures_of(run, tables_of(connection, [run["run_id"]])):
                kinds.append(kind)
                if wanted.kind is None or wanted.kind.casefold() == kind.casefold():
                    run["state"], is_found = run.get("state") or _state(runner, run, listener), True
                    yield run, kind, figure
                    if wanted.kind:
                        break
            listener.progress("Drawing", done / len(runs))
    if kinds and not is_found:
        fix = suggestion(str(wanted.kind), kinds, "kinds")
        raise DataError(f"There is no plot {wanted.kind!r}.", fix=fix)
    if not is_found:
        raise DataError(f"There is nothing to draw in {listing(map(title_of, runs))}.")


def _runs(connection: Connection, wanted: Wanted) -> list[dict[str, Any]]:
    if wanted.result is not None:
        runs = find_runs(connection, wanted.result, wanted.trait, wanted.name)
    else:
        runs = frame(connection, "from runs where is_current order by run_id").to_dicts()
        for column, value in (("trait", wanted.trait), ("name", wanted.name)):
            known = [run[column] for run in runs if run[column]]
            runs = [run for run in runs if not value or value.casefold() == (run[column] or "").casefold()]
            if value and not runs:
                fix = suggestion(value, known, f"{column}s")
                raise DataError(f"No result has the {column} {value!r}.", fix=fix)
    if not runs:
        raise DataError("There are no results to draw.", fix="Next: warehouse run all")
    if not (drawable := [run for run in runs if plots.has_plots(run["analysis"])]):
        raise DataError(f"There are no plots of {listing(dict.fromkeys(run['analysis'] for run in runs))}.")
    return drawable


def _state(runner: Runner, run: Record, listener: Listener) -> str:
    if not run["is_current"]:
        text = f"Run {run['run_id']} is no longer the current {title_of(run)}."
        listener.report([warning("superseded_result", text)])
        return "superseded"
    if reasons := runner.why_stale(run["analysis"], run["trait"], run["name"]):
        text = f"The result {title_of(run)} is stale: {'; '.join(reasons)}. Next: warehouse refresh"
        listener.report([warning("stale_result", text)])
    return "stale" if reasons else "fresh"
