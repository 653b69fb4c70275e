"""Declares `warehouse run duplicates`."""

from warehouse.schema.declaration import Declaration, Flagged, Guide, ResultList

DECLARATION = Declaration(
    summary="Find identical clones, and propose a unique panel.",
    examples=("",),
    needs=("genotypes",),
    default_study_needs=("genotypes",),
    makes_list=ResultList(stem="unique", view="duplicates", is_member="is_kept"),
    guide=Guide(
        heading="Duplicates",
        reading="Accessions of one group are so alike that they are probably one clone under several names; "
        "the histogram should show a gap between such pairs and all others.",
        hidden_tables=("nearest_accessions",),
        flagged=Flagged(
            "duplicates", "accession != representative", "accession", "found to duplicate another"
        ),
    ),
)
