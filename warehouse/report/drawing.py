"""Draws the plots of stored runs on the command's pool, while the command goes on with other work.

Only the command's own process writes files, and only for runs that are still current.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from warehouse.execution.processes import Pool, Task
from warehouse.execution.progress import Listener
from warehouse.report import plots, previews
from warehouse.report.texts import StoredTables
from warehouse.store.inputs import rows_of_runs
from warehouse.store.manifest import read_manifest
from warehouse.store.project import Project
from warehouse.store.session import file_errors, reading

MAX_RUNS_PER_TASK = 4  # each task opens the warehouse

Files = dict[Path, bytes]
Batch = Task[dict[int, Files]]  # its result is by run


@dataclass
class Painter:
    project: Project
    pool: Pool
    listener: Listener
    _commit: int | None = None
    _current: set[int] = field(default_factory=set)  # the current runs at that commit

    def start(self, run_ids: Sequence[int], ending: str) -> list[Batch]:
        size = min(MAX_RUNS_PER_TASK, max(1, len(run_ids) // self.pool.size))
        parts = (list(run_ids[first : first + size]) for first in range(0, len(run_ids), size))
        return [self.pool.submit(Task(partial(draw, self.project, part, ending))) for part in parts]

    def finish(self, batches: list[Batch]) -> list[Path]:
        """Write the files of these batches, and return those that are plots."""
        paths = []
        for done, batch in enumerate(batches, 1):
            drawn = self.pool.result(batch)
            with file_errors():
                for run_id in filter(self._current_runs().__contains__, drawn):
                    for path, content in drawn[run_id].items():
                        paths.append(plots.save(content, plots.distinct_in_case(path)))
            drawn.clear()
            self.listener.progress("Drawing", done / len(batches))
        return [path for path in paths if path.parent.name != plots.PREVIEWS]

    def _current_runs(self) -> set[int]:
        if (commit := read_manifest(self.project.root).commit) != self._commit:
            with reading(self.project, Listener()) as connection:
                rows = connection.execute("select run_id from runs where is_current").fetchall()
            self._commit, self._current = commit, {run_id for (run_id,) in rows}
        return self._current


def draw(project: Project, run_ids: list[int], ending: str) -> dict[int, Files]:
    with reading(project, Listener()) as connection:
        records = rows_of_runs(connection, "stored.runs", run_ids).sort("run_id").to_dicts()
        stored = StoredTables(connection)
        return {row["run_id"]: dict(_files(project.root, stored, row, ending)) for row in records}


def _files(
    root: Path, stored: StoredTables, record: dict[str, Any], ending: str
) -> Iterator[tuple[Path, bytes]]:
    from warehouse.report import png, raster

    tables, views_read, small = stored.of([record["run_id"]]), set(), []

    def read(view: str) -> pl.DataFrame:
        views_read.add(view)
        return tables(view)

    for kind, figure in plots.figures_of(record, read):
        path = plots.path_of(root / plots.PLOTS, record, kind, ending)
        if ending == "png":
            pixels = raster.pixels_of(figure)
            small.append(previews.preview_of(kind, figure, pixels))
            yield path, png.png_of(pixels, figure.dpi)
        else:
            yield path, plots.encode(figure, ending)
    if ending == "png":  # even if there are none, which the report then need not find out
        path = plots.previews_path(root, record["analysis"], record["trait"], record["name"])
        yield path, previews.pack(small, record, tables, views_read)
