"""The decisions to advance, retest or drop, for the report's summary and the workbook's first sheet."""

from dataclasses import dataclass

import polars as pl

from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import Table, export_command, tidy
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

LEADING = ("rank", "accession", "decision", "reason", "caution", "merit")
# The columns of each trait, by the ending of their headings.
OF_EACH_TRAIT = {
    "": pl.col("adjusted_mean").round_sig_figs(4),
    ": % of checks": pl.col("percent_of_checks").round(1),
    ": p better": pl.col("p_better").round(2),
}
ABOUT = "p better is the probability of beating the mean of the checks."


@dataclass(frozen=True)
class Decisions:
    result: Result
    rows: pl.DataFrame  # of `advancement`: those to advance, then to retest, then to drop, each by rank
    sheet: Table
    weights: dict[str, float]  # of the traits in the index
    checks: list[str]
    blups: dict[str, str]  # by trait, the name of the result of `blup` that it used


def read_decisions(connection: Connection, results: list[Result]) -> list[Decisions]:
    return [_decisions(connection, result) for result in of_analysis(results, "advance")]


def _decisions(connection: Connection, result: Result) -> Decisions:
    """The sheet starts with those to advance and the checks, and has columns for each trait."""
    rows, checks, comparisons = (
        rows_of(connection, view, [result])
        for view in ("advancement", "advancement_checks", "check_comparisons")
    )
    sheet = pl.concat([rows, checks.with_columns(decision=pl.lit("check"))], how="diagonal_relaxed")
    order = pl.col("decision").cast(pl.Enum(["advance", "check", "retest", "drop"]))
    sheet = sheet.sort(order, "rank", -pl.col("merit"), "accession", nulls_last=True)
    taken, wide = {*LEADING, "stale"}, sheet.select(*LEADING).with_columns(pl.col("merit").round(2))
    for (trait,), values in comparisons.sort("trait").group_by("trait", maintain_order=True):
        name = f"{trait} (trait)" if trait.casefold() in taken else trait
        columns = (column.alias(name + ending) for ending, column in OF_EACH_TRAIT.items())
        wide = wide.join(values.select("accession", *columns), "accession", "left", maintain_order="left")
    wide = tidy(wide).with_columns(stale=True) if result.is_stale else tidy(wide)
    title = f"Advancement {result.label}".strip()
    ranked = sheet.filter(pl.col("decision") != "check")
    weights = rows_of(connection, "advancement_traits", [result]).select("trait", "weight").drop_nulls()
    table = Table(title, wide, ABOUT, source=export_command("advancement"))
    names = checks["accession"].to_list()
    return Decisions(result, ranked, table, dict(weights.rows()), names, _blups_used(connection, result))


def _blups_used(connection: Connection, result: Result) -> dict[str, str]:
    """With further checks, `advance` reads the BLUPs that it was given, but uses a copy with those checks."""
    read = frame(
        connection,
        "select trait, name from stored.runs where analysis = 'blup' and run_id in "
        f"(select upstream_run_id from stored.run_links where run_id = {result.run_id})",
    )
    return dict(read.sort(pl.col("name") != result.run.options["blup_name"]).rows())
