"""Summary and methods text for the differences between groups."""

import polars as pl

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown, window_size
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.analytics.shared.text.references import WEIR
from warehouse.errors import count

EXCOFFIER = "Excoffier L, Smouse PE, Quattro JM (1992) Genetics 131:479-491."
TOP_WINDOWS = 5


def overall(tables: Tables) -> tuple[dict[str, float], str]:
    """Return the row of all groups, and a phrase with its numbers of groups, accessions and SNPs."""
    rows = tables("fst_summary")
    total = rows.filter(pl.col("group_1").is_null()).row(0, named=True)
    n_groups = rows["group_1"].drop_nulls().n_unique() + 1
    return total, f"{n_groups} groups, {total['n_accessions']:,} accessions, {count(total['n_snps'], 'SNP')}"


def summary(tables: Tables) -> str:
    total, sizes = overall(tables)
    pairs = tables("fst_summary").drop_nulls("group_1")
    top = pairs.sort("weighted_fst", descending=True, nulls_last=True, maintain_order=True).head(TOP_ROWS)
    which = f" The {len(top)} most different of {len(pairs):,} pairs:" if len(top) < len(pairs) else ""
    parts = [
        f"Fst is {total['weighted_fst']:.4f} weighted, {total['mean_fst']:.4f} mean ({sizes}).{which}\n"
        + shown(top, "group_1", "group_2", "n_accessions", "weighted_fst", "mean_fst", "n_informative")
    ]
    if len(amova := tables("amova").sort(pl.col("source") == "total", "source")):
        columns = ("source", "df", "sum_of_squares", "variance", "share", "p_value")
        parts.append(f"AMOVA, in which the share among groups is Phi:\n{shown(amova, *columns)}")
    if len(windows := tables("fst_windows")):
        full = windows.filter(pl.col("n_snps") >= pl.median("n_snps") / 2)
        best = full.sort("weighted_fst", descending=True, maintain_order=True).head(TOP_WINDOWS)
        table = shown(best, "chrom", "start_pos", "end_pos", "n_snps", "weighted_fst")
        parts.append(f"The highest windows, of those with at least half the median number of SNPs:\n{table}")
    views = "The views are fst_summary, fst_snps, fst_windows, amova and informative_snps."
    return "\n\n".join([*parts, views])


def methods(run: Run, tables: Tables) -> Methods:
    options, windows, has_amova = run.options, tables("fst_windows"), len(tables("amova")) > 0
    sentences = [
        marker_methods(run),
        f"Fst between groups by {options['by']} ({overall(tables)[1]}) was estimated after Weir and "
        "Cockerham (1984), per SNP and as a ratio of variances summed over the genome"
        + (f" and over windows of {window_size(windows)}." if len(windows) else "."),
        f"A SNP was informative of ancestry if its allele frequency differed by at least "
        f"{options['min_difference']:g} between two groups with {options['min_calls']} or more calls each.",
    ]
    if has_amova:
        test = f", and tested by {options['permutations']:,} permutations (seed {options['seed']})"
        sentences.append(
            "Squared Euclidean distances between accessions with calls at over half of the SNPs, scaled up "
            "from the SNPs called in both, were partitioned "
            f"by AMOVA (Excoffier et al. 1992){test if tables('amova')['p_value'].count() else ''}."
        )
    return " ".join(sentences), [WEIR, EXCOFFIER] if has_amova else [WEIR]
