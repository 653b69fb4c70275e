"""The Manhattan plots of several scans, stacked, each with its QQ plot."""

import math

import polars as pl

from warehouse.analytics.shared.plots import style
from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.plots.stacked import Track, stacked
from warehouse.analytics.shared.text import Run, Tables

SCANS_PER_PAGE, MAX_PAGES, MAX_MARKED = 5, 4, 20


def figures(run: Run, tables: Tables) -> style.Figures:
    """Yield the pages. Each starts with the scan that found the hits."""
    hits = tables("replications").sort("hit_neg_log10_p", descending=True)
    marked = hits["variant_id"].unique(maintain_order=True).head(MAX_MARKED).to_list()
    first, *others = (
        Track(
            f"{short(scan['scan'], 50)}: {scan['n_accessions']:,} accessions, {scan['n_snps']:,} SNPs",
            tables("replication_tracks").filter(place=scan["place"]).sort("variant_id"),
            scan,
            hits.clear()
            if scan["place"]
            else hits.filter(pl.col("hit_neg_log10_p") >= -math.log10(scan["bonferroni_p"])),
        )
        for scan in tables("replication_scans").sort("place").to_dicts()
    )
    title = f"{short(run.trait, 50)} in other scans" + ("; grey lines mark its hits" if marked else "")
    for page, start in enumerate(range(0, len(others), SCANS_PER_PAGE)[:MAX_PAGES], 1):
        figure = stacked(title, [first, *others[start : start + SCANS_PER_PAGE]], with_qq=True, marked=marked)
        yield f"manhattan-{page}" if page > 1 else "manhattan", figure
