"""Declares `warehouse run farmcpu`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Scan with FarmCPU, which fits other loci as covariates.",
    examples=("--trait hcn",),
    needs=("genotypes", "traits"),
    guide=Guide(
        heading="FarmCPU scans",
        reading="Each SNP is tested with the other loci fitted, so a locus shows as one dot, not a peak; "
        "trust most those that the ordinary scan supports.",
        open_tables=("farmcpu_summary", "farmcpu_leads"),
        scan_table="farmcpu_results",
        has_further_loci=True,
    ),
)
