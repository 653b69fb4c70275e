"""The printed summary and methods paragraph of `permute`."""

from typing import Any

import polars as pl

from warehouse.analytics.shared.text import MAX_TRAITS_IN_FULL, TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count

ABNEY = "Abney M (2015) Genetic Epidemiology 39:249-258."


def summary(tables: Tables) -> str:
    summaries = tables("permute_summary").sort("trait")
    if len(summaries) > MAX_TRAITS_IN_FULL:
        return shown(summaries, "trait", "threshold_p", "bonferroni_p", "effective_tests", "n_significant")
    parts = []
    for row in summaries.to_dicts():
        tests = tables("permute_results").filter(run_id=row["run_id"]).sort("neg_log10_p", descending=True)
        leads = tests.filter("is_lead")
        title = "Lead SNPs" if len(leads) else "The scan has no lead SNP. The best"
        best = leads.head(TOP_ROWS) if len(leads) else tests.head(3)
        columns = ("variant", "chrom", "pos", "neg_log10_p", "family_wise_p", "is_significant")
        parts.append(f"{_heading(row)}\n\n{title} (view permute_results):\n{shown(best, *columns)}")
    return "\n\n".join(parts)


def _heading(row: dict[str, Any]) -> str:
    bounds = row["threshold_low"], row["threshold_high"]
    interval = "" if None in bounds else ", 95% interval {:.2f} to {:.2f}".format(*bounds)
    return (
        f"{row['trait']}: {count(row['n_permutations'], 'permutation')} of the scan {row['gwas_name']}\n"
        f"Threshold at α = {row['alpha']:g}: p = {row['threshold_p']:.3g} "
        f"(-log10 p {row['threshold_neg_log10_p']:.2f}{interval}); Bonferroni p = {row['bonferroni_p']:.3g}\n"
        f"Significant: {row['n_significant']:,} of {count(row['n_snps'], 'SNP')}"
    )


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = pl.concat([before("permute_summary"), after("permute_summary")]).to_dicts()
    return [
        f"Threshold p {old['threshold_p']:.3g} to {new['threshold_p']:.3g}; significant SNPs "
        f"{old['n_significant']:,} to {new['n_significant']:,}."
    ]


def methods(run: Run, tables: Tables) -> Methods:
    row = tables("permute_summary").row(0, named=True)
    model = "regression" if row["model"] == "linear" else "mixed model and its fitted variance ratios"
    loco = ", leaving out the tested chromosome" if row["loco"] else ""
    text = (
        f"The genome-wide threshold for {run.trait} came from {count(row['n_permutations'], 'permutation')} "
        "that preserve relatedness (Abney 2015). The residuals of a mixed model with the scan's covariates "
        f"and the kinship of all SNPs (marker heritability {row['marker_h2']:.2f}) were decorrelated, "
        f"permuted (seed {run.options['seed']}) and given their covariance again. Each such trait was "
        f"scanned with the original {model}{loco}. The "
        f"smallest p-values of these scans gave a threshold of p = {row['threshold_p']:.3g} for a "
        f"family-wise error rate of {row['alpha']:g}."
    )
    return text, [ABNEY]
