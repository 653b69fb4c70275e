"""The Manhattan and QQ plots of a scan."""

import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.scans import qq, scan_plot, threshold_lines
from warehouse.analytics.shared.text import Run, Tables
from warehouse.analytics.shared.text.scans import coding_name, model_name


def figures(run: Run, tables: Tables) -> style.Figures:
    results, summary = tables("gwas_results"), tables("gwas_summary")
    yield "manhattan", manhattan(results, summary, tables("gwas_leads"))
    yield "qq", qq(results, summary)


def manhattan(results: pl.DataFrame, summary: pl.DataFrame, leads: pl.DataFrame) -> Figure:
    about = summary.row(0, named=True)
    details = model_name(about) + ("" if about["coding"] == "additive" else f", {coding_name(about)}")
    leads = leads.filter(threshold="bonferroni")
    if about["coding"] == "auto":
        name = pl.format("{} ({})", pl.col("variant").str.head(20), "coding")
        results = results.with_columns(label=pl.when(pl.col("coding") != "additive").then(name))
    return scan_plot(results, about, threshold_lines(about), leads, details)
