"""The summary and methods of `effects`."""

import polars as pl

from warehouse.analytics.genes.effects.tables import RANKS
from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count

CSQ = "Danecek P, McCarthy SA (2017) Bioinformatics 33:2037-2039."
VEP = "McLaren W et al. (2016) Genome Biology 17:122."


def tally(rows: pl.DataFrame) -> pl.DataFrame:
    """Count the variants, and their genes, by their most severe consequence."""
    groups = rows.filter("is_most_severe").group_by("consequence", "impact")
    counts = groups.agg(n_variants=pl.len(), n_genes=pl.col("gene").drop_nulls().n_unique())
    return counts.sort(pl.col("consequence").replace_strict(RANKS, default=len(RANKS)))


def summary(tables: Tables) -> str:
    rows = tables("variant_effects")
    counts = tally(rows)
    lines = [
        f"{count(int(counts['n_variants'].sum()), 'variant')} of {rows['dataset'][0]}, by most severe "
        "consequence. Each allele and transcript is in the view variant_effects.",
        shown(counts, "consequence", "impact", "n_variants", "n_genes"),
    ]
    if len(high := rows.filter("is_most_severe", impact="high").sort("variant_id").head(TOP_ROWS)):
        columns = ("variant", "chrom", "pos", "gene", "consequence", "protein_change")
        lines += ["", "The first of high impact:", shown(high, *columns)]
    return "\n".join(lines)


def methods(run: Run, tables: Tables) -> Methods:
    rows = tables("variant_effects")
    known = rows.filter("is_most_severe", pl.col("consequence") != "unknown")
    return (
        f"The consequences of {count(len(known), 'variant')} of {rows['dataset'][0]} were derived from the "
        "gene models and the genome with the standard genetic code, for each allele and transcript and "
        "without regard to neighbouring variants. Terms follow bcftools csq (Danecek and McCarthy 2017): "
        "splice sites are the two bases at each end of an intron, and splice regions reach 8 bases into the "
        "intron and 3 into the exon. Variants outside transcripts were called upstream or downstream within "
        f"{run.options['flank']:,} bases of a primary transcript. Impact classes are those of the Ensembl "
        "Variant Effect Predictor (McLaren et al. 2016)."
    ), [CSQ, VEP]
