"""The covariances that a comparison with the checks needs, which are cheap only while the fit is at hand."""

import polars as pl

from warehouse.analytics.shared.trials.adjusted_means import Covariances
from warehouse.analytics.shared.trials.cohorts import trial_year

MAX_MARKED_CHECKS = 20
SCHEMA = pl.Schema({"accession": pl.String(), "covariances": pl.List(pl.Float64)})


def check_covariances(
    plots: pl.DataFrame, blups: pl.DataFrame, covariances: Covariances, *, are_named: bool
) -> pl.DataFrame:
    """Return a row for every named check, or for the marked checks that were grown most recently."""
    grown = plots.filter("is_check").group_by(pl.col("accession").cast(pl.String))
    checks = grown.agg(year=trial_year().max(), n_plots=pl.len())
    checks = checks.join(blups.select("accession").with_row_index(), "accession")
    if checks.is_empty():
        return pl.DataFrame(schema=SCHEMA)
    checks = checks.sort("year", "n_plots", "accession", descending=[True, True, False], nulls_last=True)
    checks = checks if are_named else checks.head(MAX_MARKED_CHECKS)
    found = covariances(checks["index"].cast(pl.Int64).to_numpy()).T
    return checks.select("accession", covariances=found).cast(SCHEMA)
