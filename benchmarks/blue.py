"""BLUEs of the Texas maize trials, across trials and in each."""

from functools import partial

import inputs
import polars as pl
from checks import Agreement
from measure import HERE, Job, Side


def same_means(ours, peer):
    """The same means, within 1e-4 of each environment's range, and standard errors within 0.1%."""
    keys, texts = ["environment", "accession"], {"environment": pl.String, "accession": pl.String}
    mine = inputs.table(ours, "select environment, accession, blue, se from blues")
    theirs = pl.read_csv(peer / "blues.csv", schema_overrides=texts)
    mine, theirs = (
        rows.cast(texts).with_columns(pl.col("environment").fill_null("")) for rows in (mine, theirs)
    )
    both = mine.join(theirs, keys, suffix="_peer").drop_nulls()
    if not both.height == mine.height == theirs.height:
        return Agreement(
            False, f"{theirs.height:,} means against our {mine.height:,}, {both.height:,} shared"
        )
    blue = pl.col("blue")
    gap, se_gap = both.select(
        ((blue - pl.col("blue_peer")).abs() / (blue.max() - blue.min()).over("environment")).max(),
        (pl.col("se") / pl.col("se_peer") - 1).abs().max(),
    ).row(0)
    figures = f"{both.height:,} means within {gap:.0e} of their range, standard errors within {se_gap:.0e}"
    return Agreement(gap <= 1e-4 and se_gap <= 1e-3, figures)


def means(work, data):
    command = ["Rscript", HERE / "peers" / "emmeans.R", "plots.csv"]
    peer = Side("lme4 and emmeans", command, partial(inputs.plot_values, work, data, "yield"))
    formula = "y ~ accession + trial + (1|accession:trial) + (1|trial:rep)"  # the peer has one error variance
    arguments = ["run", "blue", "--trait", "yield", "--formula", formula, "--no-plots"]
    ours = inputs.us(partial(inputs.trial_warehouse, work, data), *arguments)
    return Job([peer], ours, same_means)
