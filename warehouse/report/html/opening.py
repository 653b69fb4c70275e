"""Failed trials and data problems, for the summary of the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from warehouse.errors import count
from warehouse.report.html.result_tables import GUIDES, meanings_of
from warehouse.report.html.results import Result, one_per_trait, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.store.catalog import Connection

MIN_HERITABILITY = 0.2
ALPHA = 0.05
PROBLEM_COLUMNS = ("kind", "level", "subject", "problem", "fix", "file", "line")


@dataclass(frozen=True)
class Trials:
    failed: Table
    ratings: pl.DataFrame  # the rows of `anova_trials`, and `why` a trial failed, if it did
    n_rated: int  # trials
    n_pairs: int  # rated pairs of trial and trait
    n_unrated: int  # pairs of trial and trait
    traits: list[str]  # the traits that were rated
    is_stale: bool


def rate_trials(connection: Connection, results: list[Result]) -> Trials:
    analyses = one_per_trait(results, "anova")
    rows = rows_of(connection, "anova_trials", analyses)
    h2, p = pl.col("h2_cullis"), pl.col("p_value")
    why = pl.concat_str(
        pl.when(h2 < MIN_HERITABILITY).then(pl.lit("low heritability")),
        pl.when(p > ALPHA).then(pl.lit("accessions do not differ")),
        separator="; ",
        ignore_nulls=True,
    )
    rows = rows.with_columns(why=why.replace("", None))
    rated = rows.filter(h2.is_not_null() | p.is_not_null())
    failed = rated.drop_nulls("why").sort("h2_cullis", "trial", maintain_order=True)
    table = Table(
        "Failed trials",
        failed.select("trial", "result", "why", "h2_cullis", "p_value", "cv", "n_plots", "note", "stale"),
        meanings=meanings_of("anova_trials") | {"result": "The trait, and the result's name if it has one."},
        kept="those of lowest heritability",
        source=export_command("anova_trials"),
    )
    traits = [result.run.trait for result in analyses]
    is_stale = any(result.is_stale for result in analyses)
    return Trials(
        table, rows, rated["trial"].n_unique(), len(rated), len(rows) - len(rated), traits, is_stale
    )


def problems_table(findings: Sequence[Mapping[str, Any]]) -> Table:
    schema = dict.fromkeys(PROBLEM_COLUMNS, pl.String) | {"line": pl.Int64}
    rows = pl.DataFrame([{name: finding.get(name) for name in schema} for finding in findings], schema)
    rows = rows.sort(pl.col("level") != "warning", maintain_order=True)
    return Table("Data problems", rows, kept="the warnings first", source="warehouse check --all")


def problem_kinds(problems: Table) -> list[dict[str, Any]]:
    kinds = problems.rows.group_by("kind", "level", maintain_order=True)
    return kinds.agg(pl.len(), pl.first("problem", "fix")).to_dicts()


def count_flagged(connection: Connection, results: list[Result]) -> list[dict[str, Any]]:
    """Count and list the rows that analyses declare as signs of errors in the data."""
    found = []
    for analysis, guide in GUIDES.items():
        if flagged := guide.flagged:
            rows = rows_of(connection, flagged.view, one_per_trait(results, analysis))
            if len(rows := rows.filter(pl.sql_expr(flagged.where))):
                table = Table(
                    f"{flagged.noun.capitalize()}s {flagged.finding}",
                    tidy(rows.with_columns(pl.col("result").replace("", None))).with_columns(rows["run_id"]),
                    meanings=meanings_of(flagged.view),
                    source=export_command(flagged.view),
                )
                about = {"amount": count(len(rows), flagged.noun), "is_stale": table.is_stale}
                found.append({"analysis": analysis, "finding": flagged.finding, "table": table, **about})
    return found
