"""The data behind the pages of trials and traits."""

import polars as pl

from warehouse.report.html.opening import Trials
from warehouse.report.html.result_tables import meanings_of
from warehouse.report.html.results import Result, of_analysis, one_per_trait, rows_of
from warehouse.report.html.tables import PART_BYTES, Table
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

PLOT_BYTES, BYTES_PER_PLOT = 1_000_000, 4
SPATIAL_BYTES_PER_PLOT = 8
RATINGS = ("n_plots", "n_accessions", "mean", "h2_cullis", "p_value", "cv", "lsd", "why", "note")
TRIALS = """
select trial, year, season, location, design, n_plots, n_accessions
from trials
inner join (
    select trial, count(*) as n_plots, count(distinct accession) as n_accessions from plots group by trial
) using (trial)
order by year desc, trial
"""


def trial_parts(connection: Connection, results: list[Result], rated: Trials) -> dict[str, Table]:
    """Where room is short, trials that failed keep their plots first, and then the latest."""
    trials = frame(connection, TRIALS)
    order = trials.select("trial").sort(
        ~pl.col("trial").is_in(rated.failed.rows["trial"].to_list()), maintain_order=True
    )

    def part(title: str, rows: pl.DataFrame, n_bytes: int, row_bytes: int, view: str = "") -> Table:
        ordered = order.join(rows, "trial", maintain_order="left_right")
        table = Table(title, ordered, meanings=meanings_of(view) if view else {}, digits=4)
        if "key" in rows.columns:
            return table.within(n_bytes, "key", "measured trait", row_bytes)
        return table.within(n_bytes, "trial", "trial", row_bytes)

    plots = frame(
        connection,
        "select trial, trait, rep, block, row, col, accession, value, trait || ' in ' || trial as key "
        "from plot_values order by trial, trait, row, col, rep, accession",
    )
    spatial = (
        rows_of(connection, "spatial_plots", of_analysis(results, "spatial"))
        .select(
            "run_id", "trial", "part", "row", "col", "accession", "value", "trend", "corrected", "residual"
        )
        .sort("run_id", "part", "row", "col")
    )
    ratings = rated.ratings.select("run_id", "trial", *RATINGS)
    return {
        "traits": Table(
            "Traits", frame(connection, "select trait, type, unit, better from traits order by 1")
        ),
        "trial-list": Table("Trials", trials),
        "ratings": part("Ratings", ratings, PART_BYTES, 10, "anova_trials"),
        "plots": part("Plots", plots, PLOT_BYTES, BYTES_PER_PLOT),
        "spatial": part("Field trends", spatial, PLOT_BYTES, SPATIAL_BYTES_PER_PLOT),
        "suspects": _suspects(connection, results),
    }


def _suspects(connection: Connection, results: list[Result]) -> Table:
    """Return the values that screening leaves out, and then the outliers that `describe` flags."""
    described = one_per_trait(results, "describe")
    traits = {result.run_id: result.run.trait for result in described}
    outliers = rows_of(connection, "outliers", described).filter(pl.col("verdict") != "unreplicated")
    outliers = outliers.sort(-pl.col("score").abs(), maintain_order=True).select(
        pl.col("trial", "plot", "accession", "value", "expected", "stale"),
        trait=pl.col("run_id").replace_strict(traits, default=None, return_dtype=pl.String),
        reason="verdict",
        in_analyses=True,
    )
    screened = frame(
        connection,
        "select trial, trait, plot, accession, value, reason, false as in_analyses from suspect_values "
        "order by all",
    )
    rows = pl.concat([screened, outliers], how="diagonal_relaxed")
    return Table("Suspect values", rows).within(PART_BYTES, "trait", "trait", 5)
