"""Summary and methods text for correlations."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import FDR
from warehouse.analytics.shared.text.scans import PHENOTYPES
from warehouse.analytics.shared.text.trials import format_p_values
from warehouse.errors import count

MAX_FDR = 0.05


def basis(pairs: pl.DataFrame) -> str:
    """Name what was correlated."""
    kinds = {*pairs["phenotype_1"], *pairs["phenotype_2"]}
    words = " and ".join(words for kind, words in PHENOTYPES.items() if kind in kinds)
    first = pairs.row(0, named=True)
    environment = first["environment_1"] if first["kind"] == "traits" else None
    return f"{words} in {environment}" if environment else words


def summary(tables: Tables) -> str:
    rows, parts = tables("correlations").drop_nulls("pearson"), []
    if len(pairs := rows.filter(kind="traits")):
        top = pairs.sort(-pl.col("pearson").abs(), "trait_1", "trait_2").head(TOP_ROWS)
        top = format_p_values(top, "pearson_p", "spearman_p")
        parts.append(
            f"Between traits, on {basis(pairs)}: {(pairs['pearson_fdr'] < MAX_FDR).sum():,} of "
            f"{count(len(pairs), 'pair')} have an FDR under {MAX_FDR} (Pearson). The strongest:\n"
            + shown(top, "trait_1", "trait_2", "n", "pearson", "pearson_p", "spearman", "spearman_p")
        )
    if len(pairs := rows.filter(kind="environments")):
        by_trait = pairs.group_by(trait="trait_1").agg(
            pairs=pl.len(),
            median_n=pl.median("n"),
            median_pearson=pl.median("pearson"),
            median_spearman=pl.median("spearman"),
            significant=(pl.col("pearson_fdr") < MAX_FDR).sum(),
        )
        parts.append(
            f"Between environments, on {basis(pairs)} (significant: Pearson's FDR under {MAX_FDR}):\n"
            + shown(by_trait.sort("trait"), *by_trait.columns)
        )
    return "\n\n".join([*parts, "All pairs are in the view correlations."])


def methods(run: Run, tables: Tables) -> Methods:
    rows = tables("correlations")
    scopes = [
        f"between {words}, on the accessions' {basis(pairs)}"
        for kind, words in (("traits", "traits"), ("environments", "the environments of each trait"))
        if len(pairs := rows.filter(kind=kind))
    ]
    text = (
        f"Pearson and Spearman correlations were computed {', and '.join(scopes)}, each over the accessions "
        "that had both values. Two-sided p-values came from Student's t or, for Spearman correlations of up "
        "to nine untied accessions, from the exact distribution, and were adjusted within each matrix for "
        "the false discovery rate (Benjamini and Hochberg 1995)."
    )
    return text, [FDR]
