"""Declares `warehouse run ld`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Compute linkage disequilibrium, its decay, and recombination rates.",
    examples=("--region 16:500000-1500000 --name peak",),
    needs=("mapped",),
    default_study_needs=("mapped",),
    guide=Guide(
        heading="Linkage disequilibrium",
        reading="The distance over which r² falls off says how far from a peak its gene may lie, and how "
        "dense markers need to be.",
        open_tables=("ld_decay",),
        orders={"ld_pairs": Order("r2", descending=True, kept="those of highest r²")},
    ),
)
