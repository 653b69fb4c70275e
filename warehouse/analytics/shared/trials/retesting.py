"""Marks the plots after which an accession was kept for another year.

Accessions are kept partly because those plots were lucky. With accessions fixed, their later fall would pass
for a difference between the trials, and so lower the means of all that were discarded.
"""

import polars as pl

from warehouse.analytics.shared.trials import cohorts, model

RETESTED = "retested"
TERM = model.term_of("trial", RETESTED)
MIN_ACCESSIONS = 5  # both kept and discarded, for a trial to have been one of selection


def with_retested(plots: pl.DataFrame) -> pl.DataFrame:
    """Add `retested`, unless it is loaded. It is "no" for checks, and in trials that selected nothing."""
    if RETESTED in plots.columns:
        return plots
    rows = plots.select("trial", pl.col("accession").cast(pl.String), year=cohorts.trial_year())
    if rows["year"].drop_nulls().n_unique() < 2:
        return plots.with_columns(pl.lit("no").alias(RETESTED))
    checks = cohorts.date_accessions(plots, None, []).filter(kind="check")["accession"]
    is_entry = ~pl.col("accession").is_in(checks.implode())
    is_kept = (pl.col("year") < pl.max("year").over("accession")).fill_null(False)
    rows = rows.with_columns(is_kept=is_entry & is_kept, is_discarded=is_entry & ~is_kept)
    counts = (
        pl.col("accession").filter(name).n_unique().over("trial") for name in ("is_kept", "is_discarded")
    )
    is_selected = pl.col("is_kept") & (pl.min_horizontal(counts) >= MIN_ACCESSIONS)
    return plots.hstack(
        rows.select(pl.when(is_selected).then(pl.lit("yes")).otherwise(pl.lit("no")).alias(RETESTED))
    )


def has_selection(plots: pl.DataFrame) -> bool:
    """Whether these plots include both a selection and its later test in another trial."""
    if RETESTED not in plots.columns or not (plots[RETESTED] == "yes").any():
        return False
    return plots["trial"].n_unique() > 1 and plots.select(cohorts.trial_year()).n_unique() > 1
