"""Declares `warehouse run meta`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Combine scans of environments or populations, and find G×E loci.",
    examples=("--trait hcn --gwas-name brazil --gwas-name africa",),
    needs=("genotypes", "traits", "two trials"),
    guide=Guide(
        heading="Combined scans",
        reading="A peak of the combined effect is a locus that the scans share; a peak of heterogeneity is "
        "one whose effect differs between them.",
        open_tables=("meta_leads",),
        has_further_loci=True,
    ),
)
