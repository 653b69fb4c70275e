"""Declares `warehouse run pca`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="Find the principal components of genotypes or traits.",
    examples=("--by country",),
    needs=("genotypes", "traits"),
    default_study_needs=("genotypes",),
    guide=Guide(
        heading="Principal components",
        reading="Accessions that lie close together are alike, and separate clouds are groups; each axis "
        "says what share of the variation it shows.",
        comes_first=True,
        open_tables=("pca_components",),
    ),
)
