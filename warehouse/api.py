"""The Python API. Heavy libraries are imported by the method that needs them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
        from warehouse.commands.init import init_warehouse

        return cls(init_warehouse(Path(path), example, recipe), listener=listener)

    def load(
        self, *paths: PathName | Sequence[PathName], replace: bool = False, **options: Any
    ) -> "pl.DataFrame":
        """Load files, by default the sources in warehouse.toml. If one fails, none is loaded.

        Return a row per file: `source`, `kind`, `outcome` (loaded, replaced or unchanged), `load_id` and
        `summary`. Unchanged sources of warehouse.toml are left out.
        """
        from warehouse.commands.load import Outcome, load_data

        files = [Path(p) for item in paths for p in ([item] if isinstance(item, str | os.PathLike) else item)]
        return _frame(load_data(self.path, files, options, replace, self._listener), Outcome)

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
        from warehouse.commands import cluster
        from warehouse.commands.run import run_analysis

        ending = plot_format if plots else None
        with cluster.using(scheduler, self.path, self._listener):
            stored = run_analysis(self.path, analysis, options, ending, force, self._listener)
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
        from warehouse.commands import cluster
        from warehouse.commands.study import Outcome, run_all

        with cluster.using(scheduler, self.path, self._listener):
            return _frame(run_all(self.path, plot_format if plots else None, force, self._listener), Outcome)

    def sql(self, query: str, parameters: Sequence[Any] | dict[str, Any] | None = None) -> "pl.DataFrame":
        """Run one read-only query. `parameters` fill its `?` or `$name` placeholders."""
        from warehouse.commands.sql import run_query

        with run_query(self.path, query, parameters, self._listener) as relation:
            frame: pl.DataFrame = relation.pl()
        return frame

    def tables(self) -> "pl.DataFrame":
        """Return a row per view, with its description."""
        from warehouse.commands.browsing import tables
        from warehouse.store.views import View

        return _frame(tables(self.path, self._listener), View)

    def describe(self, view: str) -> "pl.DataFrame":
        """Return a row per column of a view, with its type and description."""
        from warehouse.commands.browsing import describe
        from warehouse.store.views import Column

        return _frame(describe(self.path, view, self._listener)[1], Column)

    def status(self) -> "pl.DataFrame":
        """Return a row per source, dataset, trait and result: its `kind`, `name`, `state` and `detail`."""
        from warehouse.commands.status import Item, status

        return _frame(status(self.path, self._listener), Item)

    def ingest(self, *, dry_run: bool = False) -> "pl.DataFrame":
        """Pull the BrAPI servers, and load each source that is new or changed. Bad files are skipped.

        Return the columns of `load` for every source; `outcome` can also be `waiting` or `failed`.
        """
        from warehouse.commands.ingest import ingest
        from warehouse.commands.load import Outcome

        return _frame(ingest(self.path, dry_run, self._listener), Outcome)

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
        from warehouse.commands.merge import merge_datasets

        flags = {"all_variants": all_variants, "same_strand": same_strand, "fix_strand": fix_strand}
        return merge_datasets(self.path, datasets, into, self._listener, replace=replace, **flags)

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
        from warehouse.commands.report import report

        return report(self.path, None if output is None else Path(output), self._listener)

    def refresh(self, *, scheduler: str | None = None) -> "pl.DataFrame":
        """Recompute the stale results. Return a row for each, with its `outcome`, `reasons` and `changes`."""
        from warehouse.commands import cluster
        from warehouse.commands.refresh import Refreshed, refresh

        with cluster.using(scheduler, self.path, self._listener):
            return _frame(refresh(self.path, self._listener), Refreshed)

    def history(self) -> "pl.DataFrame":
        """Return the view `events`, oldest first."""
        return self.sql("from events order by happened_at, id")

    def undo(self, load: int | PathName, *more: int | PathName, reason: str | None = None) -> list[int]:
        """Undo loads, each given by its number, file or dataset, or as "last". Return their numbers."""
        from warehouse.commands.undo import undo

        loads = [os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in (load, *more)]
        return undo(self.path, loads, reason, self._listener)

    def exclude(self, *, reason: str, **scope: Any) -> int:
        """Exclude the data that matches `scope`, the command's flags. Return the exclusion's number."""
        from warehouse.commands.exclude import exclude
        from warehouse.schema.options import build
        from warehouse.schema.scope import Scope

        return exclude(self.path, build(Scope, scope, "exclude"), reason, self._listener)

    def restore(self, exclusion_id: int) -> None:
        """Undo an exclusion."""
        from warehouse.commands.exclude import restore

        restore(self.path, exclusion_id, self._listener)

    def accept(self, *, reason: str, **scope: Any) -> int:
        """Accept the suspect values that match `scope`, the command's flags. Return the acceptance id."""
        from warehouse.commands.accept import accept
        from warehouse.schema.options import build
        from warehouse.schema.suspects import SuspectScope

        return accept(self.path, build(SuspectScope, scope, "accept"), reason, self._listener)

    def revoke(self, acceptance_id: int) -> None:
        """Undo an acceptance."""
        from warehouse.commands.accept import revoke

        revoke(self.path, acceptance_id, self._listener)

    def save_list(
        self, name: str, accessions: PathName | Iterable[str] | None = None, *, sql: str | None = None
    ) -> list[str]:
        """Store some names, a file of names or a query's accessions as a named list, and return them."""
        from warehouse.commands.lists import save_list

        names = Path(accessions) if isinstance(accessions, str | os.PathLike) else accessions
        return save_list(self.path, name, names, sql, self._listener)

    def drop_list(self, name: str) -> None:
        """Remove a named list."""
        from warehouse.commands.lists import drop_list

        drop_list(self.path, name, self._listener)

    def explain(
        self, result: str | int, *, trait: str | None = None, name: str | None = None
    ) -> list[dict[str, Any]]:
        """Trace the results of an analysis, or a run by its number, as `warehouse explain --json` does."""
        from warehouse.commands.explain import explain

        return explain(self.path, result, trait, name, self._listener)

    def plot(
        self, result: str | int, *, trait: str | None = None, name: str | None = None, kind: str | None = None
    ) -> "Figure":
        """Return a stored result's first figure, or that of a `kind` such as "qq". No file is written."""
        from warehouse.commands.plot import Wanted, first_figure

        return first_figure(self.path, Wanted(result, trait, name, kind), self._listener)

    def plots(
        self, result: str | int, *, trait: str | None = None, name: str | None = None
    ) -> "dict[str, Figure]":
        """Return all the figures of a stored result, by their kind."""
        from warehouse.commands.plot import Wanted, figures

        return figures(self.path, Wanted(result, trait, name), self._listener)

    def drop(self, result: str | int, *, trait: str | None = None, name: str | None = None) -> int:
        """Remove one result from the views, and return its run's number."""
        from warehouse.commands.results import drop

        return drop(self.path, result, trait, name, self._listener)

    def vacuum(self, *, grace_minutes: float = 60) -> int:
        """Remove replaced data and superseded results, and return the bytes freed."""
        from warehouse.commands.vacuum import vacuum

        return vacuum(self.path, grace_minutes, self._listener)

    def verify(self) -> "pl.DataFrame":
        """Check the stored files' checksums. Return a row per fault: `file`, `table`, `problem`."""
        from warehouse.commands.verify import Damage, verify

        return _frame(verify(self.path, self._listener), Damage)

    def backup(self, folder: PathName) -> "Warehouse":
        """Copy the last commit to a new or empty folder, and return the copy."""
        from warehouse.commands.backup import backup

        backup(self.path, Path(folder), self._listener)
        return Warehouse(folder, listener=self._listener)


def _frame(rows: Sequence[Any], cls: type) -> "pl.DataFrame":
    """Return records as a data frame, whose column types are the same even if it is empty."""
    import polars as pl

    schema = cls.__annotations__
    return pl.DataFrame([{name: getattr(row, name) for name in schema} for row in rows], schema)
