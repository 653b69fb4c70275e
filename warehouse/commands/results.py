"""Finds the results that a user names, and drops them."""

import difflib
from pathlib import Path
from typing import Any

from warehouse.analytics import CATALOGUE
from warehouse.analytics.results import DATASET_MAKERS, MADE_BY
from warehouse.errors import DataError, UsageError, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.report.plots import remove_plots
from warehouse.runs.records import title_of
from warehouse.store import provenance
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import file_errors, writing


def find_runs(connection: Connection, result: str | int, trait: str | None, name: str | None) -> list[Any]:
    """Return the rows of `runs` for a run's number, a title as `status` gives it, an analysis or a view.

    A joint result matches any trait.
    """
    runs, text = frame(connection, "from runs order by run_id").to_dicts(), str(result).strip()
    current = [run for run in runs if run["is_current"]]
    found = [run for run in runs if str(run["run_id"]) == text]
    found = found or [run for run in current if title_of(run).casefold() == text.casefold() and not name]
    word, _, rest = text.partition(" ")
    meant = MADE_BY.get(word, word)
    found = found or [run for run in current if run["analysis"] == meant and _is_of(run, rest)]
    found = [run for run in found if _is_of(run, run["trait"] and trait) and name in (None, run["name"])]
    if not found:
        asked = " ".join(dict.fromkeys(filter(None, [*text.split(), trait, name and f"({name})"])))
        analyses = [run["analysis"] for run in current]
        is_misspelt = asked == word and meant not in CATALOGUE and difflib.get_close_matches(word, analyses)
        fix = suggestion(asked, analyses if is_misspelt else map(title_of, current), "results")
        raise DataError(f"There is no result {asked!r}.", fix=fix)
    return found


def _is_of(run: dict[str, Any], trait: str | None) -> bool:
    return not trait or trait.casefold() == (run["trait"] or "").casefold()


def drop(root: Path, result: str | int, trait: str | None, name: str | None, listener: Listener) -> int:
    """Take one result out of the views, and return its run's number. It stays in the schema `history`."""
    with writing(read_project(root), listener) as draft:
        runs = find_runs(draft.connection, result, trait, name)
        if len(runs) > 1:
            raise UsageError(f"That could be {listing(map(title_of, runs), 20)}.", fix="Name one of them.")
        run = runs[0]
        if not _is_of(run, trait):
            raise UsageError(f"{title_of(run)} is one result for all its traits.", fix="Leave out --trait.")
        if not run["is_current"]:
            raise DataError(f"Run {run['run_id']} is not a current result.", fix="See `warehouse status`.")
        if run["analysis"] in DATASET_MAKERS:
            from warehouse.loaders.genotypes.imputed import withdraw_imputed

            withdraw_imputed(draft, run["name"], "Its result was dropped.")
        else:
            draft.append_row("dropped_runs", {"run_id": run["run_id"], "dropped_at": provenance.now()})
    with file_errors():
        remove_plots(root, run["analysis"], run["trait"], run["name"])
    listener.say(f"Dropped {title_of(run)}, run {run['run_id']}.")
    return int(run["run_id"])
