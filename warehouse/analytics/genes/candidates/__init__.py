"""Declares `warehouse run candidates`."""

from warehouse.schema.declaration import Declaration, Guide

DECLARATION = Declaration(
    summary="List the genes near hits, with functions, effects and expression.",
    examples=("--trait hcn",),
    needs=("genotypes", "traits", "genes"),
    default_study_needs=("both", "numbers", "mapped", "genes"),
    guide=Guide(
        heading="Candidate genes",
        reading="These genes lie near a hit. A relevant function, a changed protein or expression in the "
        "right tissue makes a gene more likely to be the cause, but does not prove it.",
        comes_first=True,
        sheets=("candidate_genes",),
    ),
)
