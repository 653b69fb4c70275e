"""The summary and methods of `candidates`."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.references import FDR
from warehouse.errors import count, listing

ANDERS = "Anders S, Huber W (2010) Genome Biology 11:R106."
HOLM = "Holm S (1979) Scandinavian Journal of Statistics 6:65-70."
MAX_GENES, GENES_OF_SET = 20, 3
WIDTH = 36  # of a description
CAUTION = "A gene near a hit is only a candidate. The cause may be in another gene, or between genes."


def nearest_first(genes: pl.DataFrame, max_genes: int) -> pl.DataFrame:
    """Choose the nearest genes of all hits, up to `max_genes` in total, and sort them by hit."""
    keys = [-pl.col("lead_neg_log10_p"), pl.col("lead")]
    chosen = genes.sort("distance_rank", *keys, nulls_last=True).head(max_genes)
    return chosen.sort("trait", *keys, "distance_rank", nulls_last=True)


def summary(tables: Tables) -> str:
    genes = tables("candidate_genes")
    if genes.is_empty():
        return "There are no candidate genes. `warehouse run locus` decides which hits count."
    text = pl.coalesce("description", "symbol")
    cut = pl.when(text.str.len_chars() > WIDTH).then(text.str.head(WIDTH - 1) + "…").otherwise(text)
    top = nearest_first(genes, MAX_GENES).with_columns(function=cut)
    extras = ["n_protein_changing", "n_deleterious", "top_tissue", "tissue_fdr", "function"]
    columns = (["trait"] if genes["trait"].n_unique() > 1 else []) + ["lead", "gene", "distance"]
    n_hits = genes.select("trait", "lead").n_unique()
    part = f"; the {len(top)} nearest" if len(top) < len(genes) else ""
    views = [f"candidate_{view}" for view in ("genes", "variants", "expression", "contrasts")]
    return (
        f"{count(genes['gene'].n_unique(), 'gene')} around {count(n_hits, 'hit')}{part}:\n"
        f"{shown(top, *columns, *(name for name in extras if top[name].count()))}\n\n"
        f"{_of_sets(genes.with_columns(function=cut))}{CAUTION}\n\n"
        f"The views are {listing(views[:-1])} and {views[-1]}."
    )


def _of_sets(genes: pl.DataFrame) -> str:
    """List the nearest genes of the credible sets that lie apart from their lead."""
    keys = ["trait", "lead", "credible_set"]
    rows = genes.drop_nulls("credible_set").sort(*keys, "set_distance", "gene")
    if (rows := rows.filter(pl.int_range(pl.len()).over(keys) < GENES_OF_SET).head(MAX_GENES)).is_empty():
        return ""
    columns = [*keys[genes["trait"].n_unique() == 1 :], "gene", "set_distance", "function"]
    return f"The nearest genes of further credible sets:\n{shown(rows, *columns)}\n\n"


def describe_interval(run: Run, genes: pl.DataFrame) -> str:
    if run.options["window_kb"] is not None:
        return f"within {run.options['window_kb']:,g} kb of each lead SNP"
    if run.options["interval"] == "ld":
        return "in the interval in LD with each lead SNP"
    size = f" ({(genes['interval_end'] - genes['lead_pos'])[0] / 1000:,.1f} kb)" if len(genes) else ""
    return f"within the genome-wide LD decay distance{size} of each lead SNP"


def methods(run: Run, tables: Tables) -> Methods:
    genes, expression = tables("candidate_genes"), tables("candidate_expression")
    sentences = [
        f"Genes that lay wholly or partly {describe_interval(run, genes)} for {run.trait} were taken as "
        "candidates; where there was none, the nearest gene was listed."
    ]
    if genes["credible_set"].count():
        sentences.append("So were the genes at each credible set that did not hold the lead SNP.")
    references = []
    if len(expression) and expression["expression_unit"][0] == "counts":
        sentences.append(
            "Read counts were scaled by each sample's median of ratios (Anders and Huber 2010), or by its "
            "total if fewer than ten genes had reads in every sample."
        )
        references.append(ANDERS)
    if genes["tissue_p"].count():
        scale = "log expression" if expression["expression_unit"][0] == "log" else "log2(expression + 1)"
        sentences.append(
            f"Differences in {scale} among {expression['tissue'].n_unique()} tissues or conditions were "
            "tested for each gene by one-way ANOVA, with the false discovery rate among the candidates "
            "(Benjamini and Hochberg 1995). Pairs were compared by t-tests on the pooled variance, adjusted "
            "within each gene (Holm 1979)."
        )
        references += [FDR, HOLM]
    return " ".join(sentences), references


def changes(before: Tables, after: Tables) -> list[str]:
    old, new = (set(tables("candidate_genes")["gene"]) for tables in (before, after))
    moved = (("New candidates", new - old), ("No longer candidates", old - new))
    return [f"{what}: {listing(sorted(genes))}." for what, genes in moved if genes]
