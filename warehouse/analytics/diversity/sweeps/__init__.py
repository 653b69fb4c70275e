"""Declares `warehouse run sweeps`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Scan windows of the genome for selective sweeps.",
    examples=("--by status --target landrace --reference wild",),
    needs=("mapped",),
    guide=Guide(
        heading="Selective sweeps",
        reading="Where the target group has both lost diversity and moved away from the reference group, it "
        "may have been selected; drift can leave the same mark.",
        orders={"sweep_windows": Order("is_candidate", descending=True, kept="the candidates first")},
    ),
)
