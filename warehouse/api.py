"""The Python API. Heavy libraries are imported only when a method needs them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse import commands
from warehouse.execution.progress import Listener

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

PathName = str | os.PathLike[str]


class Warehouse:
    """A warehouse's folder. It keeps no file open, and each call sees the latest commit and settings.

    `path` defaults to WAREHOUSE_DIR, or else to the nearest folder, from here upwards, with a warehouse.toml.
    `listener` receives the messages that the command line prints to stderr.
    """

    def __init__(self, path: PathName | None = None, *, listener: Listener | None = None) -> None:
        from warehouse.store.project import find_root

        self.path = find_root(path)
        self._listener = listener or Listener()

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    @classmethod
    def init(
        cls,
        path: PathName,
        *,
        example: bool = False,
        recipe: str | None = None,
        listener: Listener | None = None,
    ) -> "Warehouse":
        """Make a warehouse in a new or existing folder, empty or with the simulated example as sources.

        `recipe` names a study to start from, such as "cassava-gwas".
        """
        return cls(commands.init.init_warehouse(Path(path), example, recipe), listener=listener)

    def load(
        self,
        *paths: PathName | Sequence[PathName],
        replace: bool = False,
        dry_run: bool = False,
        **options: Any,
    ) -> "pl.DataFrame":
        """Load files, by default the sources in warehouse.toml. If one fails, none is loaded.

        Return a row per file: `source`, `kind`, `outcome` (loaded, replaced, phased or unchanged),
        `load_id` and `summary`. Unchanged sources of warehouse.toml are left out.

        With `dry_run`, store nothing, and return a row per column of each table: `source`, `sheet`, `column`,
        `read_as`, `why`, `examples` and `problem`, which is the error that would stop the load, if any.
        """
        files = [Path(p) for item in paths for p in ([item] if isinstance(item, str | os.PathLike) else item)]
        if dry_run:
            tried = commands.dry_run.try_load(self.path, files, options, replace, self._listener)
            if tried.error and not tried.columns:
                raise tried.error
            tried.report(self._listener)
            return _frame(tried.columns, commands.dry_run.Column)
        outcomes = commands.load.load_data(self.path, files, options, replace, self._listener)
        return _frame(outcomes, commands.load.Outcome)

    def run(
        self,
        analysis: str,
        *,
        plots: bool = True,
        plot_format: str = "png",
        force: bool = False,
        scheduler: str | None = None,
        **options: Any,
    ) -> "pl.DataFrame":
        """Run an analysis, unless its result is fresh, and return its main table, such as `gwas_results`.

        `scheduler` is the address of a Dask scheduler, whose workers then run the scans, SNP pairs and folds.
        """
        from warehouse.analytics import find_analysis

        ending = plot_format if plots else None
        with commands.cluster.using(scheduler, self.path, self._listener):
            stored = commands.run.run_analysis(self.path, analysis, options, ending, force, self._listener)
        view, ids = find_analysis(analysis).writes[0], ", ".join(map(str, stored.run_ids))
        # `history` still has these rows if another writer has superseded the run meanwhile.
        query = f"select * exclude (is_current) from history.{view} where run_id in ({ids}) order by all"
        return self.sql(query)

    def run_all(
        self,
        *,
        plots: bool = True,
        plot_format: str = "png",
        force: bool = False,
        scheduler: str | None = None,
    ) -> "pl.DataFrame":
        """Run the [[analyses]] of warehouse.toml or, without any, those that suit the loaded data.

        Return a row for each: `analysis`, `name`, `outcome` (ran, fresh, skipped or failed) and `detail`.
        """
        with commands.cluster.using(scheduler, self.path, self._listener):
            outcomes = commands.study.run_all(
                self.path, plot_format if plots else None, force, self._listener
            )
            return _frame(outcomes, commands.study.Outcome)

    def sql(self, query: str, parameters: Sequence[Any] | dict[str, Any] | None = None) -> "pl.DataFrame":
        """Run one read-only query. `parameters` fill its `?` or `$name` placeholders."""
        with commands.sql.run_query(self.path, query, parameters, self._listener) as relation:
            frame: pl.DataFrame = relation.pl()
        return frame

    def tables(self) -> "pl.DataFrame":
        """Return a row per view, with its description."""
        from warehouse.store.views import View

        return _frame(commands.browsing.tables(self.path, self._listener), View)

    def describe(self, view: str) -> "pl.DataFrame":
        """Return a row per column of a view, with its type and description."""
        from warehouse.store.views import Column

        return _frame(commands.browsing.describe(self.path, view, self._listener)[1], Column)

    def status(self) -> "pl.DataFrame":
        """Return a row per source, dataset, trait and result: its `kind`, `name`, `state` and `detail`."""
        return _frame(commands.status.status(self.path, self._listener), commands.status.Item)

    def ingest(self, *, dry_run: bool = False) -> "pl.DataFrame":
        """Pull the BrAPI servers, and load each source that is new or changed. Bad files are skipped.

        Return the columns of `load` for every source; `outcome` can also be `waiting` or `failed`.
        """
        return _frame(commands.ingest.ingest(self.path, dry_run, self._listener), commands.load.Outcome)

    def merge(
        self,
        datasets: Sequence[str],
        into: str,
        *,
        all_variants: bool = False,
        same_strand: bool = False,
        fix_strand: bool = False,
        replace: bool = False,
    ) -> int:
        """Make the dataset `into`, which is rebuilt whenever `datasets` change. Return its load id."""
        flags = {"all_variants": all_variants, "same_strand": same_strand, "fix_strand": fix_strand}
        flags["replace"] = replace
        return commands.merge.merge_datasets(self.path, datasets, into, self._listener, **flags)

    def check(self, *only: str) -> "pl.DataFrame":
        """Return a row per finding of the named checks, or of all."""
        from warehouse.checks import Finding
        from warehouse.checks.run import check

        return _frame(check(self.path, self._listener, only), Finding)

    def export(self, what: str | Sequence[str], output: PathName, **options: Any) -> list[Path]:
        """Write `genotypes`, `gwas`, `wide_blups`, or views and queries. Return the files written."""
        from warehouse.export.command import export

        return export(self.path, what, Path(output), options, self._listener)

    def report(self, output: PathName | None = None) -> list[Path]:
        """Write the report, by default as report.html in the warehouse, and its workbook. Return both."""
        return commands.report.report(self.path, None if output is None else Path(output), self._listener)

    def refresh(self, *, scheduler: str | None = None) -> "pl.DataFrame":
        """Recompute the stale results. Return a row for each, with its `outcome`, `reasons` and `changes`."""
        with commands.cluster.using(scheduler, self.path, self._listener):
            return _frame(commands.refresh.refresh(self.path, self._listener), commands.refresh.Refreshed)

    def history(self) -> "pl.DataFrame":
        """Return the view `events`, oldest first."""
        return self.sql("from events order by happened_at, id")

    def undo(self, load: int | PathName, *more: int | PathName, reason: str | None = None) -> list[int]:
        """Undo loads, each given by its number, file or dataset, or as "last". Return their numbers."""
        loads = [os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in (load, *more)]
        return commands.undo.undo(self.path, loads, reason, self._listener)

    def exclude(self, *, reason: str, **scope: Any) -> int:
        """Exclude the data that matches `scope`, the command's flags. Return the exclusion's number."""
        return commands.exclude.exclude(self.path, scope, reason, self._listener)

    def restore(self, exclusion_id: int) -> None:
        """Undo an exclusion."""
        commands.exclude.restore(self.path, exclusion_id, self._listener)

    def accept(self, *, reason: str, **scope: Any) -> int:
        """Accept the suspect values that match `scope`, the command's flags. Return the acceptance id."""
        return commands.accept.accept(self.path, scope, reason, self._listener)

    def revoke(self, acceptance_id: int) -> None:
        """Undo an acceptance."""
        commands.accept.revoke(self.path, acceptance_id, self._listener)

    def save_list(
        self, name: str, accessions: PathName | Iterable[str] | None = None, *, sql: str | None = None
    ) -> list[str]:
        """Store some names, a file of names or a query's accessions as a named list, and return them."""
        names = Path(accessions) if isinstance(accessions, str | os.PathLike) else accessions
        return commands.lists.save_list(self.path, name, names, sql, self._listener)

    def drop_list(self, name: str) -> None:
        """Remove a named list."""
        commands.lists.drop_list(self.path, name, self._listener)

    def explain(
        self, result: str | int, *, trait: str | None = None, name: str | None = None
    ) -> list[dict[str, Any]]:
        """Trace the results of an analysis, or a run by its number, as `warehouse explain --json` does."""
        return commands.explain.explain(self.path, result, trait, name, self._listener)

    def plot(
        self, result: str | int, *, trait: str | None = None, name: str | None = None, kind: str | None = None
    ) -> "Figure":
        """Return a stored result's first figure, or that of a `kind` such as "qq". No file is written."""
        wanted = commands.plot.Wanted(result, trait, name, kind)
        return commands.plot.first_figure(self.path, wanted, self._listener)

    def plots(
        self, result: str | int, *, trait: str | None = None, name: str | None = None
    ) -> "dict[str, Figure]":
        """Return all the figures of a stored result, by their kind."""
        return commands.plot.figures(self.path, commands.plot.Wanted(result, trait, name), self._listener)

    def drop(self, result: str | int, *, trait: str | None = None, name: str | None = None) -> int:
        """Remove one result from the views, and return its run's number."""
        return commands.results.drop(self.path, result, trait, name, self._listener)

    def vacuum(self, *, grace_minutes: float = 60) -> int:
        """Remove replaced data and superseded results, and return the bytes freed."""
        return commands.vacuum.vacuum(self.path, grace_minutes, self._listener)

    def verify(self) -> "pl.DataFrame":
        """Check the stored files' checksums. Return a row per fault: `file`, `table`, `problem`."""
        return _frame(commands.verify.verify(self.path, self._listener), commands.verify.Damage)

    def backup(self, folder: PathName) -> "Warehouse":
        """Copy the last commit to a new or empty folder, and return the copy."""
        commands.backup.backup(self.path, Path(folder), self._listener)
        return Warehouse(folder, listener=self._listener)


def _frame(rows: Sequence[Any], cls: type) -> "pl.DataFrame":
    """Return records as a data frame, whose column types are the same even if it is empty."""
    import polars as pl

    schema = cls.__annotations__
    return pl.DataFrame([{name: getattr(row, name) for name in schema} for row in rows], schema)
