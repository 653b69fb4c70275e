"""Declares `warehouse run gwas`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Test each SNP against a trait.",
    examples=("--trait hcn", "--trait hcn --condition S16_773999 --name second-signal"),
    needs=("genotypes", "traits"),
    default_study_needs=("both", "numbers"),
    guide=Guide(
        heading="Genome scans",
        reading="Each dot is a SNP, and a peak above a threshold marks a region linked to the trait; in the "
        "QQ plot, dots should follow the line until the true signals leave it.",
        comes_first=True,
        open_tables=("gwas_summary", "gwas_leads"),
        titles={"gwas_results": "SNPs", "gwas_leads": "Lead SNPs", "gwas_class_means": "Means by genotype"},
        scan_table="gwas_results",
    ),
)
