"""Summary and methods text for LD pruning."""

from warehouse.analytics.shared.text import Methods, Run, Tables
from warehouse.analytics.shared.text.filtering import filtering_of
from warehouse.errors import count

PLINK = "Purcell S et al. (2007) American Journal of Human Genetics 81:559-575."


def summary(tables: Tables) -> str:
    rows = tables("snp_sets")
    return (
        f"The set has {count(len(rows), 'SNP')} of {rows['dataset'][0]}, in the view snp_sets. "
        f"Give it to an analysis as --snps {rows['name'][0]}."
    )


def methods(run: Run, tables: Tables) -> Methods:
    rows, options = tables("snp_sets"), run.options
    return (
        f"{filtering_of(run, rows['dataset'][0])} They were pruned as by PLINK's --indep-pairwise (Purcell "
        f"et al. 2007), in windows of {options['window']} SNPs that moved by {options['step']}: of two SNPs "
        f"whose dosages had an r² above {options['max_r2']:g}, the one with the lower minor allele frequency "
        f"was dropped. This left {count(len(rows), 'SNP')}."
    ), [PLINK]
