"""The Manhattan plots of several scans, stacked, each with its QQ plot."""

import math
from collections.abc import Iterator

import polars as pl
from matplotlib.figure import Figure

from warehouse.analytics.shared.plots.genome import short
from warehouse.analytics.shared.plots.stacked import Track, stacked
from warehouse.analytics.shared.text import Run, Tables

OTHERS_A_PAGE, MOST_PAGES, MOST_MARKED = 5, 4, 20


def figures(run: Run, tables: Tables) -> Iterator[tuple[str, Figure]]:
    """Each page starts with the scan of the hits."""
    hits = tables("replications").sort("hit_neg_log10_p", descending=True)
    marked = hits["variant_id"].unique(maintain_order=True).head(MOST_MARKED).to_list()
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
    title = f"{short(run.trait, 50)} in other scans" + "; grey lines mark its hits" * bool(marked)
    for page, start in enumerate(range(0, len(others), OTHERS_A_PAGE)[:MOST_PAGES], 1):
        tracks = [first, *others[start : start + OTHERS_A_PAGE]]
        yield "manhattan" + f"-{page}" * (page > 1), stacked(title, tracks, with_qq=True, marked=marked)
