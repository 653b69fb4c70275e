"""Summary and methods text for the statistics of markers."""

import polars as pl

from warehouse.analytics.shared.text import Methods, Run, Tables, shown
from warehouse.analytics.shared.text.filtering import marker_methods
from warehouse.errors import count
from warehouse.genetics.chromosomes import UNPLACED, natural_key

BOTSTEIN = "Botstein D, White RL, Skolnick M, Davis RW (1980) American Journal of Human Genetics 32:314-331."
WIGGINTON = "Wigginton JE, Cutler DJ, Abecasis GR (2005) American Journal of Human Genetics 76:887-893."
FIGURES = ("maf", "observed_het", "expected_het", "fis", "pic", "ts_tv")


def ordered(tables: Tables) -> pl.DataFrame:
    """Return the summary by group and chromosome, each in natural order with its total last."""
    rows = tables("marker_summary")
    names = {*rows["group_name"].drop_nulls(), *rows["chrom"].drop_nulls()}
    order = pl.Enum(sorted(names, key=lambda name: (name == UNPLACED, natural_key(name), name)))
    return rows.sort(pl.col("group_name").cast(order), pl.col("chrom").cast(order), nulls_last=True)


def summary(tables: Tables) -> str:
    rows = ordered(tables).with_columns(pl.col(FIGURES).round(3))
    everyone = rows.filter(pl.col("group_name").is_null())
    total = everyone.filter(pl.col("chrom").is_null()).row(0, named=True)
    span_mb = (pl.col("span") / 1e6).round(2)
    chromosomes = everyone.with_columns(pl.col("chrom").fill_null("all"), span_mb=span_mb)
    heading = (
        f"{count(total['n_snps'], 'SNP')} in {count(total['n_accessions'], 'accession')}: "
        f"{count(total['n_transitions'], 'transition')} and {count(total['n_transversions'], 'transversion')}"
    )
    if total["n_out_of_hwe"] is not None:
        heading += f"; {total['n_out_of_hwe']:,} depart from Hardy-Weinberg at p < 0.05"
    parts = [f"{heading}.\n{shown(chromosomes, 'chrom', 'n_snps', 'span_mb', *FIGURES)}"]
    if len(groups := rows.filter(pl.col("group_name").is_not_null(), pl.col("chrom").is_null())):
        parts.append(shown(groups, "group_name", "n_accessions", "n_polymorphic", *FIGURES))
    return "\n\n".join([*parts, "The views are marker_summary, marker_stats and marker_substitutions."])


def methods(run: Run, tables: Tables) -> Methods:
    total = tables("marker_summary").filter(pl.col("group_name").is_null(), pl.col("chrom").is_null())
    groups = f", and in each group by {run.options['by']}" if run.options["by"] else ""
    text = (
        f"{marker_methods(run)} Minor allele frequency, observed and "
        "expected (2pq) heterozygosity and polymorphism information content (Botstein et al. 1980) were "
        f"computed from the calls present at {count(total['n_snps'].item(), 'SNP')} in "
        f"{count(total['n_accessions'].item(), 'accession')}{groups}."
    )
    if total["n_out_of_hwe"].item() is None:
        return text, [BOTSTEIN]
    test = "Hardy-Weinberg equilibrium was tested by the exact test of Wigginton et al. (2005)."
    return f"{text} {test}", [BOTSTEIN, WIGGINTON]
