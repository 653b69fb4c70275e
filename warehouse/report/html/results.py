"""The current results, as the report names them."""

from dataclasses import dataclass

import polars as pl

from warehouse.analytics.shared.text import Run
from warehouse.report.html.tables import Table
from warehouse.store.catalog import Connection
from warehouse.store.inputs import rows_of_runs


@dataclass(frozen=True)
class Result:
    run_id: int
    analysis: str
    title: str  # as `status` gives it
    run: Run
    day: str
    reasons: list[str]  # why it is stale
    warnings: list[str]
    notes: list[str]
    better: str | None
    unit: str | None
    limits: str = ""  # how it is limited to some of the plots
    scope: tuple[str, ...] = ()  # notes on what it covers; unlike warnings, they ask for no check

    @property
    def label(self) -> str:
        """The title without the analysis. It says if the result is of only some plots."""
        rest = self.title.removeprefix(self.analysis).strip()
        rest = rest if self.run.trait else rest[1:-1]
        return f"{rest} (chosen plots)".strip() if self.limits else rest

    @property
    def is_stale(self) -> bool:
        return bool(self.reasons)


def of_analysis(results: list[Result], *analyses: str) -> list[Result]:
    return [result for analysis in analyses for result in results if result.analysis == analysis]


def one_per_trait(results: list[Result], analysis: str) -> list[Result]:
    """Keep each trait's first result, which is the unnamed one, so that nothing counts twice."""
    first: dict[str, Result] = {}
    for result in of_analysis(results, analysis):
        first.setdefault(result.run.trait, result)
    return list(first.values())


def results_table(results: list[Result]) -> Table:
    """Return what the page's scripts need to name a result and to show its warnings."""
    rows = [
        (r.run_id, r.analysis, r.run.trait, r.label, r.unit, r.better, r.is_stale, r.warnings, list(r.scope))
        for r in results
    ]
    texts = dict.fromkeys(("analysis", "trait", "label", "unit", "better"), str)
    notes = dict.fromkeys(("warnings", "scope"), pl.List(pl.String))
    table = pl.DataFrame(rows, {"run_id": int, **texts, "stale": bool, **notes}, orient="row")
    return Table("Results", table.with_columns(pl.col(*notes).list.join("\n")))


def rows_of(connection: Connection, view: str, results: list[Result]) -> pl.DataFrame:
    """Return the rows of these results in their order, adding the columns `result` (a label) and `stale`."""
    about = pl.DataFrame(
        [(result.run_id, result.label, result.is_stale) for result in results],
        {"run_id": pl.Int64, "result": pl.String, "stale": pl.Boolean},
        orient="row",
    )
    rows = rows_of_runs(connection, f"stored.{view}", [result.run_id for result in results] or [-1])
    return about.join(rows, "run_id", maintain_order="left_right")
