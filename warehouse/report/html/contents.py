"""Gathers everything that the page and the workbook show, except the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.report.html import opening, rankings
from warehouse.report.html.changes import Changes, Snapshot, find_changes
from warehouse.report.html.decisions import Decisions, read_decisions
from warehouse.report.html.loci import Loci, read_loci
from warehouse.report.html.rankings import Ranking
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.report.texts import checks_of
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame
from warehouse.store.views import list_columns

# The views of the loaded data, by section. Each has a title, and SQL clauses that filter and sort it.
DATA = {
    "markers": {
        "datasets": ("Genotype datasets", "order by dataset"),
        "filter_summary": ("SNPs kept and dropped", "order by dataset, n_variants desc"),
        "filter_settings": ("Filters", "where exists (from datasets)"),
        "accession_qc": ("Samples, the lowest call rate first", "order by call_rate, dataset, accession"),
        "exclusions": ("Data set aside", "where is_current order by exclusion_id"),
    },
    "trials": {"traits": ("Traits", "order by trait"), "trials": ("Trials", "order by year, trial")},
}
COUNTS = """
select
    (select count(*) from accessions) as accession,
    (select count(*) from trials) as trial,
    (select count(*) from traits) as trait,
    (select count(*) from datasets) as "genotype dataset"
"""


@dataclass(frozen=True)
class Contents:
    name: str
    made_at: str
    counts: dict[str, int]  # by noun
    results: list[Result]
    n_omitted: int  # current results that are left out, because their method is outdated
    values: pl.DataFrame
    rankings: list[Ranking]
    parents: list[tuple[Result, list[dict[str, Any]]]]
    decisions: list[Decisions]
    checks: set[str]
    loci: Loci
    trials: opening.Trials
    problems: Table
    flagged: list[dict[str, Any]]
    data: dict[str, list[Table]]  # by section
    changes: Changes

    @property
    def listing(self) -> Table:
        rows = [(r.title, r.run_id, r.day, "; ".join(r.reasons) or None, r.is_stale) for r in self.results]
        schema = {"result": str, "run": int, "computed_on": str, "why_stale": str, "stale": bool}
        listed = pl.DataFrame(rows, schema, orient="row")
        if any(limits := [result.limits or None for result in self.results]):
            listed = listed.with_columns(plots=pl.Series(limits, dtype=pl.String))
        return Table("Results", listed, source="warehouse status")


def gather(
    connection: Connection,
    name: str,
    made_at: str,
    results: list[Result],
    findings: Sequence[Mapping[str, Any]],
    earlier: list[Snapshot],
) -> Contents:
    decisions = read_decisions(connection, results)
    decided = next(iter(decisions), None)
    checks = checks_of(connection).union(decided.checks if decided else ())
    values, columns = rankings.read_values(connection, results, checks), list_columns(connection)
    data: dict[str, list[Table]] = {section: [] for section in DATA}
    for section, views in DATA.items():
        for view, (title, clauses) in views.items():
            if len(rows := tidy(frame(connection, f"from {view} {clauses}"))):
                meanings = {column.column: column.description for column in columns[view]}
                data[section].append(Table(title, rows, meanings=meanings, source=export_command(view)))
    parents = [
        (result, rows_of(connection, "parents", [result]).sort("rank").head(rankings.N_BEST).to_dicts())
        for result in of_analysis(results, "select")
    ]
    ranked, loci = rankings.rank_traits(results, values, decided), read_loci(connection, results)
    return Contents(
        name,
        made_at,
        frame(connection, COUNTS).row(0, named=True),
        results,
        frame(connection, "select count(*) from runs where is_current").item() - len(results),
        values,
        ranked,
        parents,
        decisions,
        checks,
        loci,
        opening.rate_trials(connection, results),
        opening.problems_table(findings),
        opening.count_flagged(connection, results),
        data,
        find_changes(connection, earlier, made_at, results, ranked, values, loci, decided),
    )
