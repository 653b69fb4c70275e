"""Summary and methods text for field trends."""

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import CULLIS
from warehouse.analytics.shared.text.trials import SPLINES
from warehouse.errors import count


def strongest_first(tables: Tables) -> pl.DataFrame:
    fitted = tables("spatial_trials").drop_nulls("formula")
    return fitted.sort("trait", "likelihood_ratio", "trial", descending=[False, True, False])


def summary(tables: Tables) -> str:
    trials = strongest_first(tables).with_columns(pl.col("trend_df", "likelihood_ratio").round(1))
    trials = trials.rename(lambda column: column.replace("residual_variance", "residual"))
    if trials["trait"].n_unique() > MAX_TRAITS_IN_FULL:
        means = trials.group_by("trait", maintain_order=True).agg(
            pl.len().alias("n_trials"), pl.mean("h2_no_trend", "h2", "trend_df")
        )
        return "Means over the trials (each is in the view spatial_trials):\n" + shown(means, *means.columns)
    parts = []
    for (trait,), trials_of_trait in trials.group_by("trait", maintain_order=True):
        heading = f"{trait}: {count(len(trials_of_trait), 'trial')} fitted"
        if len(trials_of_trait) > TOP_ROWS:
            heading += "; the clearest trends (all are in the view spatial_trials)"
        if trials_of_trait["formula"].n_unique() == 1:
            heading += f"\n{trials_of_trait['formula'][0]}"
        columns = ("h2_no_trend", "h2", "residual_no_trend", "residual", "trend_df", "likelihood_ratio")
        parts.append(f"{heading}\n{shown(trials_of_trait.head(TOP_ROWS), 'trial', 'n_plots', *columns)}")
    return "\n\n".join([*parts, "Corrected values are in the view spatial_plots."])


def methods(run: Run, tables: Tables) -> Methods:
    trials = strongest_first(tables)
    text = (
        f"Field trend in {run.trait} was estimated separately in {count(len(trials), 'trial')} by a mixed "
        "model with a two-dimensional P-spline ANOVA surface over rows and columns (Rodríguez-Álvarez et al. "
        "2018), whose bilinear part was taken as random. Accessions, replicates, blocks, rows and columns "
        "were random where the design could separate them. All variances, and so the smoothness, were "
        "estimated by REML."
    )
    if not trials["h2"].count():
        return text, [SPLINES]
    before, after = trials.select(pl.mean("h2_no_trend", "h2")).row(0)
    text += (
        f" Generalized heritability (Cullis et al. 2006) averaged {before:.2f} without the surface and "
        f"{after:.2f} with it."
    )
    return text, [SPLINES, CULLIS]
