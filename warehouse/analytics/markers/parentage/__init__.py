"""Declares `warehouse run parentage`."""

from warehouse.schema.declaration import Declaration, Flagged, Guide

DECLARATION = Declaration(
    summary="Check recorded pedigrees against Mendelian errors.",
    examples=("",),
    needs=("genotypes", "parents"),
    default_study_needs=("genotypes", "parents"),
    guide=Guide(
        heading="Parentage",
        reading="A true parent leaves almost no Mendelian errors in its offspring; where a recorded parent "
        "leaves many, look at the likeliest parent instead.",
        flagged=Flagged("parentage", "verdict = 'rejected'", "recorded parent", "rejected by the markers"),
    ),
)
