"""Warns when an exported result is stale or limited to some of the plots, or a column has a caveat."""

import re
from collections.abc import Collection

from warehouse.analytics.results import MADE_BY, RESULTS
from warehouse.execution.progress import Listener
from warehouse.export.options import ExportOptions
from warehouse.notes import Note, info, warning
from warehouse.runs.records import plot_limits, title_of
from warehouse.schema.columns import Caveat, columns_of
from warehouse.schema.plot_choice import LIMITED
from warehouse.store.catalog import Connection
from warehouse.store.project import Project

REFRESH = "To update it, run `warehouse refresh`."
VIEWS = "select lower(view_name), lower(sql) from duckdb_views() where schema_name = 'main' and not internal"


def runs_behind(connection: Connection, queries: list[str], options: ExportOptions) -> set[int]:
    """Return the current runs whose result views the queries read, directly or through other views."""
    views = dict(connection.execute(VIEWS).fetchall())
    named: set[str] = set()
    pending = [query.lower() for query in queries]
    while pending:
        text = pending.pop()
        words = set(re.findall(r"\w+", text)) | set(re.findall(r'"([^"]+)"', text))
        found = words & views.keys() - named
        named |= found
        pending += [views[name] for name in found - MADE_BY.keys()]
    # Match by analysis, because a stale result may have no row in the view. A joint result has no trait.
    analyses = {MADE_BY[view] for view in named & MADE_BY.keys()}
    traits = set(map(str.casefold, options.trait))
    runs = connection.execute("select run_id, analysis, trait, name from runs where is_current").fetchall()
    return {
        run_id
        for run_id, analysis, trait, name in runs
        if analysis in analyses
        and (not traits or not trait or trait.casefold() in traits)
        and (options.name or name).casefold() == name.casefold()
    }


def stale_warnings(project: Project, connection: Connection, run_ids: Collection[int]) -> list[Note]:
    if not run_ids:
        return []
    from warehouse.runs.runner import Runner

    notes = []
    for run, reasons in Runner(project, Listener(), connection).results():
        if run["run_id"] not in run_ids:
            continue
        if reasons:
            text = f"The result {title_of(run)} is stale: {'; '.join(reasons)}. {REFRESH}"
            notes.append(warning("stale", text))
        notes += [Note("scope", LIMITED, text, title_of(run)) for text in plot_limits(run)]
    return notes


def column_caveats(names: Collection[str]) -> list[Note]:
    """Return the caveats of the results' columns of these names, as a file does not hold their comments."""
    return [
        info("column_caveat", f"{column.name}: {column.comment}")
        for row in RESULTS.values()
        for column in columns_of(row)
        if column.name in names and isinstance(column.comment, Caveat)
    ]
