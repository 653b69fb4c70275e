"""The Python API. Heavy libraries are imported by the method that needs them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.listener import Listener

if TYPE_CHECKING:
    import polars as pl

PathName = str | os.PathLike[str]


class Warehouse:
    """A warehouse's folder. It holds nothing open, and each call sees the latest commit and settings.

    Without `path`, it is the folder in WAREHOUSE_DIR, else the nearest one upwards with a warehouse.toml.
    `listener` is told what the command line would print to stderr.
    """

    def __init__(self, path: PathName | None = None, *, listener: Listener | None = None) -> None:
        from warehouse.project import find_root

        self.path = find_root(path)
        self._listener = listener or Listener()

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    @classmethod
    def init(cls, path: PathName, *, example: bool = False, listener: Listener | None = None) -> "Warehouse":
        """Make a warehouse in a new or existing folder, empty or with the simulated example as sources."""
        from warehouse import actions

        return cls(actions.init(Path(path), example), listener=listener)

    def load(
        self, *paths: PathName | Sequence[PathName], replace: bool = False, **options: Any
    ) -> "pl.DataFrame":
        """Load files, or without any the sources in warehouse.toml: all of them or none.

        Return a row per file: `source`, `kind`, `outcome` (loaded, replaced or unchanged), `load_id` and
        `summary`. Of the sources in warehouse.toml, unchanged ones are left out.
        """
        import polars as pl

        from warehouse import actions

        files = [Path(p) for item in paths for p in ([item] if isinstance(item, str | os.PathLike) else item)]
        loaded = actions.load(self.path, files, options, replace, self._listener)
        schema: dict[str, Any] = dict.fromkeys(("source", "kind", "outcome"), pl.String)
        schema |= {"load_id": pl.Int64, "summary": pl.List(pl.String)}
        return pl.DataFrame([vars(load) for load in loaded], schema)

    def run(
        self,
        analysis: str,
        *,
        plots: bool = True,
        plot_format: str = "png",
        force: bool = False,
        **options: Any,
    ) -> "pl.DataFrame":
        """Run an analysis, unless its result is fresh, and return its main table, such as `gwas_results`."""
        from warehouse import actions
        from warehouse.analytics import find_analysis

        stored = actions.run(
            self.path, analysis, options, plot_format if plots else None, force, self._listener
        )
        view, ids = find_analysis(analysis).writes[0], ", ".join(map(str, stored.run_ids))
        # The stored table still has these rows if another writer has superseded the run meanwhile.
        return self.sql(
            f"select name, trait, t.* exclude (run_id), run_id from stored.{view} as t "
            f"inner join stored.runs using (run_id) where run_id in ({ids}) order by all"
        )

    def sql(self, query: str, parameters: Sequence[Any] | dict[str, Any] | None = None) -> "pl.DataFrame":
        """Run one read-only query. `parameters` fill its `?` or `$name` placeholders."""
        from warehouse import actions

        with actions.query(self.path, query, parameters, self._listener) as relation:
            frame: pl.DataFrame = relation.pl()
        return frame

    def status(self) -> "pl.DataFrame":
        """Return a row per source, dataset, trait and result: its `kind`, `name`, `state` and `detail`."""
        import polars as pl

        from warehouse.status import Item, status

        schema = dict.fromkeys(Item._fields, pl.String)
        return pl.DataFrame(status(self.path, self._listener), schema, orient="row")
