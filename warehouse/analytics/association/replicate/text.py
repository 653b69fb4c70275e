"""The printed summary and methods paragraph of `replicate`."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count, listing

VERDICTS = ("replicated", "nearby", "opposite", "not replicated", "untested")


def summary(tables: Tables) -> str:
    rows = tables("replications").sort(-pl.col("hit_neg_log10_p"), "variant_id", "scan")
    scans = tables("replication_scans").filter(pl.col("place") > 0).sort("trait", "place")
    counts = rows.group_by("run_id", "scan").agg((pl.col("verdict") == v).sum().alias(v) for v in VERDICTS)
    scans = scans.join(counts, ["run_id", "scan"], "left", maintain_order="left").fill_null(0)
    text = shown(scans, "trait", "scan", "n_accessions", "n_shared", *VERDICTS)
    if rows.is_empty():
        return text
    columns = ("variant", "scan", "hit_effect", "effect", "adjusted_p", "best_variant", "best_adjusted_p")
    first = rows.head(2 * TOP_ROWS)
    title = f"The first {len(first)} of {len(rows):,} look-ups" if len(first) < len(rows) else "Look-ups"
    return f"{text}\n\n{title} (view replications):\n{shown(first, *columns, 'verdict')}"


def methods(run: Run, tables: Tables) -> Methods:
    first, *others = tables("replication_scans").sort("place").to_dicts()
    n_hits, sharing = tables("replications")["variant_id"].n_unique(), [o for o in others if o["n_shared"]]
    names = listing((scan["scan"] for scan in others), 12)
    text = (
        f"The {count(n_hits, 'lead SNP')} of the scan of {first['scan']} past the {run.options['threshold']} "
        f"threshold {'was' if n_hits == 1 else 'were'} looked up in {names}, with effect alleles "
        "aligned. A hit was replicated if the same variant had an effect of the same sign and a two-sided "
        f"p-value of at most {run.options['alpha']:g} after Bonferroni's correction for the number of hits. "
        f"The best SNP within {run.options['window_kb']:,g} kb was also tested, with a further correction "
        "for the number of SNPs in that window."
    )
    if sharing:
        text += f" {len(sharing)} of these scans shared accessions with the first, so were not independent."
    return text, []
