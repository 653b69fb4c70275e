"""The accessions' BLUPs with their intervals, and the variance components."""

import textwrap
from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure

from warehouse.report.plots import anova, blue, style
from warehouse.report.texts import Run, Tables


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    variances, h2 = tables("variance_components"), tables("blup_summary")["h2_cullis"][0]
    blups = tables("blups").drop_nulls("blup").sort("blup", "accession", descending=[True, False])
    if (blups["blup"] != 0).any():  # without genetic variance there is no ranking
        yield "ranking", blue.means(run.trait, blups.with_columns(se=pl.col("pev").sqrt()), "blup", "BLUPs")
    if variances["variance"].sum():
        rows = variances.with_columns(share=pl.col("variance") / pl.sum("variance"), p_value=None)
        figure = anova.variance_components(textwrap.fill(run.trait, 70), rows)
        heritability = "" if h2 is None else f". Heritability (Cullis): {h2:.2f}"
        figure.axes[0].set_title(f"Share of the total{heritability}", size=7, color=style.GREY)
        yield "variances", figure
