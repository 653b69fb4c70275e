"""Warns of exported results that no longer follow from the data."""

import re
from collections.abc import Collection

from warehouse.analytics.results import MADE_BY
from warehouse.execution.progress import Listener
from warehouse.export.options import ExportOptions
from warehouse.runs.records import title_of
from warehouse.store.catalog import Connection
from warehouse.store.project import Project

VIEWS = "select lower(view_name), lower(sql) from duckdb_views() where schema_name = 'main' and not internal"


def runs_read(connection: Connection, queries: list[str], options: ExportOptions) -> set[int]:
    """Return the current runs behind the views of results that the queries name, also through other views."""
    views = dict(connection.execute(VIEWS).fetchall())
    named: set[str] = set()
    pending = [query.lower() for query in queries]
    while pending:
        text = pending.pop()
        words = set(re.findall(r"\w+", text)) | set(re.findall(r'"([^"]+)"', text))
        found = words & views.keys() - named
        named |= found
        pending += [views[name] for name in found - MADE_BY.keys()]
    # By analysis, as a stale result may have no row in the view. A joint result has no trait of its own.
    analyses, traits = (
        {MADE_BY[view] for view in named & MADE_BY.keys()},
        set(map(str.casefold, options.trait)),
    )
    runs = connection.execute("select run_id, analysis, trait, name from runs where is_current").fetchall()
    return {
        run_id
        for run_id, analysis, trait, name in runs
        if analysis in analyses
        and (not traits or not trait or trait.casefold() in traits)
        and (options.name or name).casefold() == name.casefold()
    }


def stale_warnings(project: Project, connection: Connection, run_ids: Collection[int]) -> list[str]:
    if not run_ids:
        return []
    from warehouse.runs.runner import Runner

    return [
        f"Warning: {title_of(run)} is stale: {'; '.join(reasons)}. To update it: warehouse refresh"
        for run, reasons in Runner(project, Listener(), connection).results()
        if reasons and run["run_id"] in run_ids
    ]
