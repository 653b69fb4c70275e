"""Declares `warehouse run fst`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Measure how groups differ: Fst, AMOVA and fixed differences.",
    examples=("--by country",),
    needs=("genotypes",),
    guide=Guide(
        heading="Differences between groups (Fst)",
        reading="Fst is near 0 if groups have the same allele frequencies, and 1 if they share no alleles; "
        "above about 0.15 they differ a lot.",
        orders={"fst_snps": Order("fst", descending=True, kept="those of highest Fst")},
    ),
)
