"""Writes the methods paragraph of a result: its data, the runs that it rests on, and the software."""

import json
from collections import defaultdict
from typing import Any

from warehouse.analytics.shared.text import Methods
from warehouse.errors import count
from warehouse.notes import notes_from_json
from warehouse.report import texts
from warehouse.runs.records import is_outdated, title_of
from warehouse.schema.plot_choice import CHECKS_NAMED, LIMITED
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.run_inputs import DERIVED
from warehouse.store.screening import LEFT_OUT, LEVELLED

Row = dict[str, Any]


class Lineage:
    """Reads the runs and their links once, as many results share upstream runs."""

    def __init__(self, connection: Connection) -> None:
        self._stored = texts.StoredTables(connection)
        self._runs = frame(connection, "from runs")
        self._purged = set(frame(connection, "from stored.purges")["purged_run_id"])
        self._links: dict[int, list[Row]] = defaultdict(list)
        for link in frame(connection, "from stored.run_links").to_dicts():
            self._links[link["run_id"]].append(link)
        self._decisions = {
            noun: frame(connection, f"select {noun}_id, scope, reason from {noun}s order by 1").to_dicts()
            for noun in ("exclusion", "acceptance")
        }
        self._paragraphs: dict[int, Methods] = {}

    def chain(self, run_id: int) -> list[Row]:
        """Return the run, preceded by all runs that it depends on."""
        ids, found = {run_id}, {run_id}
        while found := {link["upstream_run_id"] for one in found for link in self._links[one]} - {None}:
            ids |= found
        return self._runs.filter(self._runs["run_id"].is_in(ids)).sort("run_id").to_dicts()

    def linked(self, chain: list[Row], noun: str) -> list[Row]:
        """Return each `exclusion` or `acceptance` that changed the data of these runs."""
        ids = {link[f"{noun}_id"] for run in chain for link in self._links[run["run_id"]]}
        return [row for row in self._decisions[noun] if row[f"{noun}_id"] in ids]

    def methods(self, run_id: int) -> Methods:
        chain, sentences, references = self.chain(run_id), [], set()
        for run in chain:
            if run["run_id"] not in self._paragraphs:
                self._paragraphs[run["run_id"]] = self._paragraph(run)
            text, cited = self._paragraphs[run["run_id"]]
            sentences.append(text)
            references.update(cited)
        if exclusions := self.linked(chain, "exclusion"):
            reasons = "; ".join(dict.fromkeys(exclusion["reason"] for exclusion in exclusions))
            sentences.append(f"Data were left out by {count(len(exclusions), 'exclusion')} ({reasons}).")
        if acceptances := self.linked(chain, "acceptance"):
            reasons = "; ".join(dict.fromkeys(acceptance["reason"] for acceptance in acceptances))
            sentences.append(f"Values that screening had found suspect were accepted ({reasons}).")
        notes = (note for run in chain for note in notes_from_json(run["note_records"] or "[]"))
        sentences += [
            note.text for note in notes if note.code in (LIMITED, CHECKS_NAMED, DERIVED, LEFT_OUT, LEVELLED)
        ]
        version = json.loads(chain[-1]["versions"])["warehouse"]
        sentences.append(f"All analyses were run with genomic-warehouse {version}.")
        return " ".join(dict.fromkeys(sentences)), sorted(references)

    def _paragraph(self, run: Row) -> Methods:
        title = f"{title_of(run)}, run {run['run_id']},"
        if run["run_id"] in self._purged:
            return f"[The figures of {title} were removed by vacuum.]", []
        if is_outdated(run):
            return f"[An earlier release computed {title} by another method.]", []
        tables = self._stored.of([run["run_id"]])
        text, references = texts.texts_of(run["analysis"]).methods(texts.run_of(run), tables)
        starts_with_name = run["trait"] and text.startswith(f"{run['trait']} was ")
        return f"The trait {text}" if starts_with_name else text, references
